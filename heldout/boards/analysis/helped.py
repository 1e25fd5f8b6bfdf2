"""Whether context, instructions or MCP tools helped, in one sentence for each pair of profiles."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from heldout.boards import notation, wording
from heldout.boards.analysis.compare import Difference, difference_of, fewest_shared_units
from heldout.boards.analysis.settings import AIDS, LoadDetails, Settings, settings_of
from heldout.boards.analysis.verdict import Name, Sentence
from heldout.boards.values import Board, PublicProfile, Row
from heldout.faults import counted

_NOUNS = {"context": "context", "instructions": "instructions", "mcp": "MCP tools"}


class AidPair(NamedTuple):
    # Places among the board's rows. `b` is the baseline.
    a: int
    b: int
    # What `a` has that `b` does not, such as "context" or "other instructions".
    change: str


class Helped(NamedTuple):
    difference: Difference
    # The answer, such as "Context helped", and what it rests on.
    finding: str
    evidence: Sentence

    @property
    def text(self) -> str:
        return f"{self.finding}: {''.join(self.evidence)}"


def aid_pairs(board: Board, load_details: LoadDetails) -> list[AidPair]:
    """The rows that differ in nothing but AIDS, in the order of the board."""
    # To pair a redacted profile would tell what its hidden field equals.
    profiles = {at: row.profile for at, row in enumerate(board.rows) if not row.profile.redacted}
    # Only profiles that share an agent can be a pair, so only their details are loaded.
    uses = Counter(map(_agent_of, profiles.values()))
    places = [at for at, profile in profiles.items() if uses[_agent_of(profile)] > 1]
    places.sort(key=lambda at: profiles[at].id)
    groups: dict[object, dict[int, Settings]] = defaultdict(dict)
    found = settings_of([profiles[at] for at in places], load_details)
    for at, settings in zip(places, found, strict=True):
        rest = frozenset(item for item in settings.items() if item[0] not in AIDS)
        groups[rest][at] = _aids_of(settings)
    pairs = (pair for group in groups.values() for pair in _pairs_within(group))
    return sorted(pairs, key=lambda pair: sorted(pair[:2]))


def what_helped(board: Board, pairs: list[AidPair], names: Mapping[str, str]) -> Iterator[Helped]:
    """Leaves out a pair that shares no task, or so few that it would undo an embargo."""
    for a, b, change in pairs:
        difference = difference_of(board, a, b)
        if difference.shared >= max(fewest_shared_units(board), 1):
            evidence = _evidence(board, difference, board.rows[a], board.rows[b], names)
            yield Helped(difference, _finding(difference, change), evidence)


def _agent_of(profile: PublicProfile) -> tuple[str | None, ...]:
    return profile.model, profile.harness, profile.reviewer


def _aids_of(settings: Settings) -> Settings:
    """The aids that the agent gets."""
    return {
        name: value
        for name in AIDS
        if (value := settings.get(name, AIDS[name])) not in ("none", "off")
    }


def _pairs_within(group: Mapping[int, Settings]) -> Iterator[AidPair]:
    """Pairs each profile with the one that has one aid fewer, or else with the plainest of all."""
    distinct: dict[frozenset[tuple[str, str]], int] = {}
    for at, aids in group.items():
        distinct.setdefault(frozenset(aids.items()), at)
    pairs = [
        (at, distinct[fewer])
        for at, aids in group.items()
        for aid in aids.items()
        if (fewer := frozenset(aids.items()) - {aid}) in distinct
    ]
    paired = {at for pair in pairs for at in pair}
    by_size = sorted(distinct.values(), key=lambda at: _distance_from_plain(group[at]))
    # One that is unpaired so far must not be left out for being the plainest itself.
    left = [at for at in by_size[1:] if at not in paired] or by_size[1:2] * (
        by_size[0] not in paired
    )
    for a, b in (*pairs, *((at, by_size[0]) for at in left)):
        yield AidPair(a, b, _change(group[a], group[b]))


def _distance_from_plain(aids: Settings) -> tuple[int, bool]:
    return len(aids.keys() - {"mcp"}), "mcp" not in aids


def _change(a: Settings, b: Settings) -> str:
    added = [f"{'other ' * (it in b)}{_NOUNS[it]}" for it in a if a[it] != b.get(it)]
    dropped = [_NOUNS[it] for it in b if it not in a]
    return " in place of ".join(" and ".join(each) for each in (added, dropped) if each)


def _finding(difference: Difference, change: str) -> str:
    if difference.verdict == "undecided":
        return f"It is not clear whether {change} helped"
    verb = "helped" if (difference.difference or 0) > 0 else "hurt"
    doubt = "may have " * (difference.verdict == "borderline")
    return f"{change[0].upper()}{change[1:]} {doubt}{verb}"


def _evidence(board: Board, pair: Difference, a: Row, b: Row, names: Mapping[str, str]) -> Sentence:
    def named(row: Row) -> Sentence:
        source = wording.reported(row.provenance)
        return [Name(names[row.profile.id]), f" ({source})" if source else ""]

    assert pair.difference is not None
    assert pair.interval
    units = counted(pair.shared, "task")
    if any(task.group for task in board.tasks):
        units += " or groups" if pair.shared > 1 else " or group"
    metric, gap = wording.metric_name(board.rules).lower(), notation.signed_gap(pair.difference)
    return [
        f"on {units}, ",
        *named(a),
        f" had a {metric} of {notation.percent(pair.rate_a)} against "
        f"{notation.percent(pair.rate_b)} for ",
        *named(b),
        f", a difference of {gap} points (95% interval {notation.gap_interval(pair.interval)})",
        f"{_usage(pair, is_estimated=a.is_estimated or b.is_estimated)}.",
    ]


def _usage(pair: Difference, *, is_estimated: bool) -> str:
    known, unknown = [], []
    for noun, usage, phrase, write in (
        (
            "cost",
            pair.cost_with_estimates,
            "cost {}" + " by estimate" * is_estimated,
            notation.dollars,
        ),
        ("time", pair.wall_seconds, "took {} time", notation.seconds),
    ):
        if usage is None or usage.difference is None:
            unknown.append(noun)
            continue
        size = abs(usage.difference)
        if size <= (usage.b or 0) * 0.005:
            amount = "about the same"
        elif usage.b and (times := notation.multiple(usage.difference / usage.b)):
            amount = f"{times} as much"
        else:
            amount = notation.share_of(usage.difference / usage.b) if usage.b else write(size)
            amount += " more" if usage.difference > 0 else " less"
        known.append(phrase.format(amount) + " where that was captured" * usage.partial)
    said = f", and an attempt {' and '.join(known)}" if known else ""
    return f"{said}; the change in {' and '.join(unknown)} is unknown" if unknown else said
