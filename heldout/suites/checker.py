"""Checks attempts against a suite. Every way in goes through here, so all of them agree.

`FileChecker` has the rules for one attempt, and `ProfileChecker` those for a profile's attempts
together. Neither needs NumPy, so `heldout check` starts quickly.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from heldout import formats
from heldout.faults import Code, Fault, Faults, Refused, counted, first_of, quoted
from heldout.formats.options import SKIP, InFile, Options
from heldout.formats.reading import Progress, no_progress
from heldout.formats.records import Configuration, Outcome, Reason, Record
from heldout.formats.task_keys import KeyMatcher
from heldout.suites.answers import AMBIGUOUS, AnswerKeys
from heldout.suites.attribution import Attribution, Unattributed
from heldout.suites.conditions import RanWith, refuse_other_code
from heldout.suites.terms import SuiteTerms

SHOWN_NAMES = 10


class FileChecker:
    def __init__(
        self,
        name: str,
        terms: SuiteTerms,
        options: Options,
        attribution: Attribution | None = None,
        progress: Progress = no_progress,
    ) -> None:
        """With no `attribution`, a configuration's name stands for its profile."""
        self.terms = terms
        self.reading = options.reading(name, terms.keys, progress)
        self.reading.transcripts = bool(terms.answers)
        self._claims_a_pass: bool | None = None
        # The file's tasks, numbered in the order in which they appear.
        self.keys: dict[str, int] = {}
        # Each configuration's profile, or why it has none.
        self.configurations: dict[Configuration, str | Unattributed] = {}
        # By key, where the file has them: the hashes of a task's files.
        self.task_digests: dict[str, set[str]] = {}
        # By profile, for the attempts that `heldout run` made.
        self.ran_with: dict[str, RanWith] = defaultdict(RanWith)
        self._options = options
        self._attribution = attribution
        self._matcher = None if terms.keys is None else KeyMatcher(terms.keys)
        self._keys_as_sent: dict[str, str] = {}
        self._why_skipped = ""
        self._profiles = {SKIP}

    def read(self, path: Path) -> Iterator[tuple[str, Record]]:
        """Yields each attempt with its profile, and raises Refused at the end if any had a fault.

        A record has the suite's spelling of its key, and an outcome. One whose answer is for
        Heldout to grade is ungraded so far.
        """
        faults, threshold = self.reading.faults, self.terms.rules.pass_threshold
        keys, profiles, graded_here = self._keys_as_sent, self.configurations, self.terms.answers
        in_file = formats.configurations_in(path, self.reading)
        last: Configuration | None = None
        try:
            for record in formats.read(path, self.reading):
                # Usually the same as the last, and slow to hash.
                if record.configuration is not last:
                    last = record.configuration
                    profile = profiles.get(last) or self._find_profile(record, in_file)
                if profile == SKIP and self._attribution:
                    continue
                key = keys.get(record.task) or self._find_task(record)
                if record.outcome is None:
                    record.outcome = record.outcome_at(threshold)
                    if record.outcome is Outcome.PASSED:
                        record.cause = None
                if key in graded_here:
                    if record.answer is None and self._needs_grading(record, path):
                        record.answer = record.final_answer
                    self._set_claim_aside(record)
                elif record.outcome is None and key:
                    self._lacks_verdict(record)
                if isinstance(profile, Unattributed):
                    faults.add(record.place, "profile", str(profile), Code.NO_PROFILE)
                elif key and not faults.count:
                    record.task = key
                    if record.task_digest:
                        self.task_digests.setdefault(key, set()).add(record.task_digest)
                    if record.configuration.fingerprint:
                        self.ran_with[profile].add(record)
                    yield profile, record
        except Refused as refusal:
            raise self._naming_unused_mappings(refusal) from None
        refuse_other_code(self.reading.name, self.ran_with, {})
        if self._attribution and (names := list(dict.fromkeys(self._attribution.left_out))):
            shown = first_of(map(quoted, names), SHOWN_NAMES)
            self._why_skipped = f"{shown} {'are' if names[1:] else 'is'} left out, as you asked."
            if self._attribution.warns:
                self.reading.warn(self._why_skipped)
        if self._attribution and set(profiles.values()) == {SKIP}:
            raise Refused(f"{self.reading.name} has nothing to count. {self._why_skipped}")
        for message in self._unused_mappings():
            self.reading.warn(f"{message}.")

    def answer_to_grade(self, record: Record) -> str | None:
        return record.answer if record.task in self.terms.answers else None

    def grade(self, record: Record) -> None:
        if (answer := self.answer_to_grade(record)) is not None:
            keys = self.terms.answer_keys[record.task]
            record.outcome, record.reason = verdict(keys, keys.match(answer))
            if record.outcome is not Outcome.FAILED:
                record.cause = None

    def _find_task(self, record: Record) -> str | None:
        faults, limits = self.reading.faults, self.reading.limits
        key = self._matcher.match(record.task) if self._matcher else record.task
        if self._matcher and key is None:
            message = self._matcher.why_unmatched(record.task)
            faults.add(record.place, "task", message, Code.UNKNOWN_TASK)
        elif self._matcher is None and len(self.keys) >= limits.tasks:
            faults.add(record.place, "task", f"is past {limits.describe('tasks')}", Code.PAST_LIMIT)
        elif key is not None:
            self.keys.setdefault(key, len(self.keys))
            self._keys_as_sent[record.task] = key
        return self._keys_as_sent.get(record.task)

    def _find_profile(self, record: Record, in_file: InFile) -> str | Unattributed:
        found: str | Unattributed = record.configuration.name
        if self._attribution:
            try:
                found = self._attribution.profile_for(record.configuration, in_file)
            except Unattributed as why_not:
                found = why_not.with_traceback(None)
            if found == SKIP and self._attribution.warnings:
                self._why_skipped = self._attribution.warnings[-1]
            while self._attribution.warns and self._attribution.warnings:
                self.reading.warn(self._attribution.warnings.pop(0))
        self.configurations[record.configuration] = found
        self._profiles.add(found if isinstance(found, str) else SKIP)
        if self._attribution and len(self._profiles) - 1 > self.reading.limits.profiles:
            limit = self.reading.limits.describe("profiles")
            raise Refused(
                f"{self.reading.name} has more profiles than {limit}.", code=Code.PAST_LIMIT
            )
        return found

    def _needs_grading(self, record: Record, path: Path) -> bool:
        """Whether a harness's final answer takes the place of its verdict.

        A file that claims only failures has always been accepted as it is, and keeps them.
        """
        if record.final_answer is None:
            return False
        if record.outcome is Outcome.UNGRADED:
            return record.reason in (None, Reason.GRADER)
        if _is_claim(record):
            self._claims_a_pass = True
        elif self._claims_a_pass is None:
            self._claims_a_pass = self._look_for_a_claim(path)
        return self._claims_a_pass

    def _look_for_a_claim(self, path: Path) -> bool:
        reading = self._options.reading(self.reading.name, self.reading.roster)
        # The pass that is under way reports whatever is wrong with the file.
        with suppress(Refused):
            for record in formats.read(path, reading):
                key = self._matcher.match(record.task) if self._matcher else record.task
                if key in self.terms.answers and record.answer is None and _is_claim(record):
                    return True
        return False

    def _set_claim_aside(self, record: Record) -> None:
        if record.answer is not None:
            record.outcome, record.score, record.reason = Outcome.UNGRADED, None, Reason.GRADER
        elif _is_claim(record):
            message = (
                "is missing; the site grades this task, and takes no claim of a pass or a score"
            )
            self.reading.faults.add(record.place, "answer", message, Code.NO_ANSWER)

    def _lacks_verdict(self, record: Record) -> None:
        record.outcome = Outcome.UNGRADED
        if record.answer is not None and self.terms.is_known:
            message = "the site does not grade this task, so give an outcome or a score"
            self.reading.faults.add(record.place, "answer", message, Code.NO_VERDICT)

    def _unused_mappings(self) -> list[str]:
        parts = self._attribution.parts if self._attribution else ()
        return self._options.unused_mappings(self.configurations, parts)

    def _naming_unused_mappings(self, refusal: Refused) -> Refused:
        """A misspelt name in a mapping is the likeliest reason for a missing profile."""
        if all(fault.code != Code.NO_PROFILE for fault in refusal.faults):
            return refusal
        names = first_of((quoted(each.name) for each in self.configurations), SHOWN_NAMES)
        unused = [
            Fault("", "map", f"{message}; it holds {names}", Code.UNUSED_MAPPING)
            for message in self._unused_mappings()[:SHOWN_NAMES]
        ]
        count = counted(self.reading.faults.count + len(unused), "fault")
        return Refused(
            f"{self.reading.name} has {count}.", [*unused, *refusal.faults], refusal.more
        )


class AttemptResult(NamedTuple):
    """What must stay the same when an attempt's ID is sent again."""

    task: str
    outcome: int | None
    score: float | None
    # Only where Heldout grades it.
    answer: str | None

    def agrees_with(self, other: "AttemptResult") -> bool:
        # An earlier release published this attempt without reading its answer.
        if self.answer is None and other.answer is not None and self.outcome != Outcome.PASSED:
            return self.task == other.task
        # Comparing the site's verdicts instead would tell a submitter what they are.
        if self.answer is not None or other.answer is not None:
            return (self.task, self.answer) == (other.task, other.answer)
        if (self.task, self.outcome) != (other.task, other.outcome):
            return False
        if self.score is None or other.score is None:
            return True
        return math.isclose(self.score, other.score, abs_tol=1e-6)


# Every result that each ID has had on the board. None agrees with any result.
ResultsById = Mapping[str, Sequence[AttemptResult | None]]


class ProfileChecker:
    def __init__(self, profile_id: str, terms: SuiteTerms, faults: Faults) -> None:
        # What the board already has of this profile.
        self.published: ResultsById = {}
        self.attempts_at: Counter[str] = Counter()
        self._profile_id, self._terms, self._faults = profile_id, terms, faults
        self._first_with_id: dict[str, tuple[AttemptResult, str]] = {}
        self._covered: set[str] = set()

    def is_repeat(self, place: str, attempt_id: str, result: AttemptResult) -> bool:
        """Whether the ID has been counted. It is a fault if it came with another result."""
        if attempt_id in self.published:
            earlier, first_place = self.published[attempt_id], ""
        elif attempt_id in self._first_with_id:
            first, first_place = self._first_with_id[attempt_id]
            earlier = [first]
        else:
            self._first_with_id[attempt_id] = result, place
            return False
        if not any(each is None or each.agrees_with(result) for each in earlier):
            where = f"in {first_place}" if first_place else "on the board"
            message = f"{quoted(attempt_id)} is already {where}, with another task or result"
            self._faults.append(
                Fault(place, "id", message, Code.ID_CONFLICT, refers_to=first_place)
            )
        return True

    def count(self, place: str, key: str) -> None:
        """Takes one new attempt."""
        self._covered.add(key)
        self.attempts_at[key] += 1
        if (limit := self._terms.most_attempts(key)) and self.attempts_at[key] > limit:
            message = (
                f"would be this profile's attempt {self.attempts_at[key]} here; "
                f"max_attempts is {limit}"
            )
            self._faults.add(place, "task", message, Code.TOO_MANY_ATTEMPTS)

    def finish(self) -> None:
        required = self._terms.required
        if lacking := sum(key not in self._covered for key in required):
            message = (
                f"has no new attempt at {lacking:,} of the {len(required):,} tasks; while per-task "
                "results are under embargo, an upload must cover every task"
            )
            self._faults.add(f"profile {quoted(self._profile_id)}", "", message, Code.MISSING_TASKS)


def _is_claim(record: Record) -> bool:
    return record.outcome is Outcome.PASSED or bool(record.score)


def verdict(keys: AnswerKeys, matched: int) -> tuple[Outcome, Reason | None]:
    if matched == AMBIGUOUS:
        return Outcome.UNGRADED, Reason.GRADER
    return (Outcome.PASSED if keys.passes(matched) else Outcome.FAILED), None
