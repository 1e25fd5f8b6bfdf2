"""Groups failures by their symptoms, and finds what sets each group apart."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from heldout.failures.symptoms import DECISIVE, Kind, Symptoms
from heldout.faults import counted, first_of
from heldout.formats.records import Outcome

OTHER = "Other: each in a way of its own"
OTHER_UNGRADED = "Other, not graded: each for a reason of its own"
UNEXPLAINED = "Failed, with no reason recorded"
# More groups of one than this are gathered under OTHER.
MOST_SINGLES = 10
# A pattern is reported if chance would give it less often than this.
CHANCE = 0.05
SHOWN_TASKS = 3
_PLACES: dict[str, int] = {kind: place for place, kind in enumerate(Kind)}


class Tried(NamedTuple):
    """An attempt, whatever came of it."""

    # The caller's own handle on it.
    place: Hashable
    task: str
    profile: str
    run: Hashable
    outcome: int
    symptoms: Symptoms

    @property
    def title(self) -> str:
        """Its most telling symptom."""
        return (
            self.symptoms[min(self.symptoms, key=_PLACES.__getitem__)]
            if self.symptoms
            else UNEXPLAINED
        )


@dataclass
class Group:
    title: str
    attempts: list[Tried]

    @cached_property
    def tasks(self) -> list[tuple[str, int]]:
        """Each with its number of attempts, the most first."""
        return _ranked(each.task for each in self.attempts)

    @cached_property
    def profiles(self) -> list[tuple[str, int]]:
        return _ranked(each.profile for each in self.attempts)

    @cached_property
    def typical(self) -> Tried:
        """One with the commonest details, at the commonest task."""
        titles, tasks = Counter(each.title for each in self.attempts), dict(self.tasks)
        return max(self.attempts, key=lambda each: (titles[each.title], tasks[each.task]))

    @property
    def is_alike(self) -> bool:
        return self.title not in (OTHER, OTHER_UNGRADED, UNEXPLAINED)


class Failures:
    def __init__(
        self, attempts: Sequence[Tried], harnesses: Mapping[str, str], runs: Mapping[Hashable, str]
    ) -> None:
        """`harnesses` is by profile. `runs` has a name for each, the oldest first."""
        self._attempts, self._harnesses, self._runs = attempts, harnesses, runs
        self._order = {run: place for place, run in enumerate(runs)}
        self._by_title = _by_title([each for each in attempts if each.outcome != Outcome.PASSED])

    def groups(self, is_wanted: Callable[[Tried], bool] | None = None) -> list[Group]:
        """The largest first. A part of the attempts is grouped as it is within the whole."""
        found = [
            Group(title, own)
            for title, alike in self._by_title.items()
            if (own := list(filter(is_wanted, alike)))
        ]
        for outcome, title in ((Outcome.FAILED, OTHER), (Outcome.UNGRADED, OTHER_UNGRADED)):
            singles = {
                it.title: it.attempts[0]
                for it in found
                if len(it.attempts) == 1 and it.is_alike and it.attempts[0].outcome == outcome
            }
            if len(singles) > MOST_SINGLES:
                found = [it for it in found if it.title not in singles]
                found.append(Group(title, list(singles.values())))
        return sorted(found, key=lambda it: (-len(it.attempts), not it.is_alike, it.title))

    def patterns(self, group: Group) -> list[str]:
        """What sets it apart, among all the attempts at its tasks."""
        if not group.is_alike:
            return []
        alike = self._by_title[group.title]
        tried = Counter[tuple[str, Hashable]]()
        for task in {each.task for each in alike}:
            tried.update(self._tried[task])
        found = (self._shared(alike), self._confined(alike, tried), self._begun(alike, tried))
        return list(filter(None, found))

    @cached_property
    def _tried(self) -> dict[str, Counter[tuple[str, Hashable]]]:
        """By task, how many attempts each profile made in each run."""
        tried = defaultdict[str, Counter[tuple[str, Hashable]]](Counter)
        for each in self._attempts:
            tried[each.task][each.profile, each.run] += 1
        return tried

    @cached_property
    def _solved(self) -> set[str]:
        return {each.task for each in self._attempts if each.outcome == Outcome.PASSED}

    def _shared(self, alike: list[Tried]) -> str | None:
        profiles = defaultdict[str, set[str]](set)
        for each in alike:
            profiles[each.task].add(each.profile)
        tasks = sorted(
            task
            for task, own in profiles.items()
            if len(own) > 1
            and task not in self._solved
            and own == {profile for profile, _ in self._tried[task]}
        )
        if not tasks:
            return None
        which = "the task" if len(tasks) == 1 else "these tasks"
        return f"Every profile ends this way at {first_of(tasks, SHOWN_TASKS)}: suspect {which}."

    def _confined(self, alike: list[Tried], tried: Counter[tuple[str, Hashable]]) -> str | None:
        profiles = {each.profile for each in alike}
        harness, *others = {self._harnesses.get(profile, "") for profile in profiles}
        by_harness, by_profile = Counter[str](), Counter[str]()
        for (profile, _), count in tried.items():
            by_harness[self._harnesses.get(profile, "")] += count
            by_profile[profile] += count
        # A profile whose harness is unknown may have the same one.
        del by_harness[""]
        suspects = (
            [(f"the harness {harness}", harness, by_harness)] if harness and not others else []
        )
        suspects += [(name, name, by_profile) for name in profiles if len(profiles) == 1]
        for words, name, counts in suspects:
            if _is_unlikely(len(alike), counts[name], counts.total()):
                rest = counted(counts.total() - counts[name], "attempt")
                return f"Only {words} does this. Others made {rest} at the same tasks."
        return None

    def _begun(self, alike: list[Tried], tried: Counter[tuple[str, Hashable]]) -> str | None:
        first = min((each.run for each in alike), key=self._order.__getitem__)
        profiles = {each.profile for each in alike}
        own = [(run, count) for (profile, run), count in tried.items() if profile in profiles]
        since = sum(count for run, count in own if self._order[run] >= self._order[first])
        total = sum(count for _, count in own)
        if not _is_unlikely(len(alike), since, total):
            return None
        return (
            f"It began with {self._runs[first]}. Before that, the same profiles made "
            f"{counted(total - since, 'attempt')} at these tasks without it."
        )


def _is_unlikely(found: int, part: int, total: int) -> bool:
    """Whether so many attempts, drawn from the total, would seldom all fall in the part.

    Repeats are not independent, so one or two attempts on either side never suffice.
    """
    chance = 1.0
    for drawn in range(found):
        chance *= (part - drawn) / (total - drawn)
    return min(found, total - part) > 2 and chance < CHANCE


def _by_title(failures: list[Tried]) -> dict[str, list[Tried]]:
    """Each failure goes by its most telling symptom that another one shares."""
    groups = defaultdict[str, list[Tried]](list)
    shown = set[str]().union(*(each.symptoms for each in failures))
    for kind in filter(shown.__contains__, Kind):
        titles = [each.symptoms.get(kind) for each in failures]
        shared, left = Counter(titles), []
        for each, title in zip(failures, titles, strict=True):
            if title and (kind in DECISIVE or shared[title] > 1 or title in groups):
                groups[title].append(each)
            else:
                left.append(each)
        failures = left
    for each in failures:
        groups[each.title].append(each)
    return groups


def _ranked(names: Iterable[str]) -> list[tuple[str, int]]:
    return sorted(Counter(names).items(), key=lambda pair: (-pair[1], pair[0]))
