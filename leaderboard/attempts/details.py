"""All that is shown of one attempt. What the viewer may not see never gets into this value."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.http import Http404

from heldout.boards.wording import REASONS
from heldout.formats.records import Outcome, Reason
from heldout.suites.answers import AMBIGUOUS, AnswerKeys
from heldout.traces.model import Changes, RecordChanges, Trace, TraceStep, prompt_of, table
from heldout.traces.spool import unpacked
from leaderboard.actions.attempt_actions import task_of
from leaderboard.attempts.numbering import PlaceInCell, places_in_cells
from leaderboard.attempts.run_access import RunAccess
from leaderboard.attempts.steps import Block, block
from leaderboard.diagnostics.cheats import MEANINGS, CheatFlag, flags_on
from runs.causes import cause_names
from runs.corrections.cheat_flags import dismissals_of
from runs.ledger.withdrawing import Departure, departure_of
from runs.models import Attempt, JournalLine
from runs.traces import stored_trace
from tasks.models import VersionTask

SHOWN_RECORDS = 100
SHOWN_LINES = 5000


class VerdictWords(NamedTuple):
    # Also its CSS class.
    outcome: str
    why: str = ""
    score: float | None = None
    summary_true: bool | None = None


WITHHELD = VerdictWords("withheld")


class ChangedCollection(NamedTuple):
    name: str
    added: int
    updated: int
    removed: int
    # The first few, each as its kind of change, its ID and its fields.
    records: list[tuple[str, str, str]]

    @property
    def not_shown(self) -> int:
        return self.added + self.updated + self.removed - len(self.records)


class ExpectedAnswer(NamedTuple):
    name: str
    value: str
    counts: bool = False
    is_given: bool = False


class DismissedFlags(NamedTuple):
    meanings: list[str]
    dismissal: JournalLine
    reopening: JournalLine | None


@dataclass(frozen=True)
class AttemptDetails:
    access: RunAccess
    attempt: Attempt
    verdict: VerdictWords
    departure: Departure | None
    flags: list[CheatFlag]
    dismissed: list[DismissedFlags]
    place: PlaceInCell | None
    # Then the whole trace is withheld, since a secret in the answer is seldom only there.
    is_redacted: bool
    has_trace: bool
    prompt: Block | None
    answer: Block | None
    expected: list[ExpectedAnswer]
    grader_output: Block | None
    knows_changes: bool
    collections: list[ChangedCollection]
    diff: list[tuple[str, str]]
    steps: list[TraceStep]


def details_of(access: RunAccess, position: int) -> AttemptDetails:
    attempt = access.history.filter(position=position).order_by("since").last()
    if attempt is None:
        raise Http404
    # Spares a query, which would load the entry's totals.
    attempt.entry, attempt.run = access.run.entry, access.run
    task, redacted = task_of(attempt), bool(attempt.redacted)
    stored = None if redacted else stored_trace(access.run, position)
    trace = unpacked(bytes(stored.content)) if stored else None
    changes = trace["changes"] if trace else None
    answer = trace["answer"] if trace and attempt.answer is None else attempt.answer
    prompt = prompt_of(trace) if trace else None
    verdict = words_for(attempt, cause_names(access.version.suite_id))
    flags, dismissed, expected, grader_output, place = [], [], [], None, None
    if access.is_owner:
        flags, dismissed = flags_on(attempt), _dismissed(attempt, access)
        place = places_in_cells(access.version, [attempt]).get(attempt.pk)
        prompt, expected = (task and task.prompt) or prompt, _expected(attempt, task, trace)
        grader_output = trace["grader_output"] if trace else None
    return AttemptDetails(
        access=access,
        attempt=attempt,
        verdict=verdict if access.shows_verdict(task) else WITHHELD,
        departure=None if access.is_embargoed else departure_of(attempt),
        flags=[CheatFlag(flag.kind) for flag in flags] if redacted else flags,
        dismissed=dismissed,
        place=place,
        is_redacted=redacted,
        has_trace=trace is not None,
        prompt=_block(prompt),
        answer=_block(answer),
        expected=expected,
        grader_output=_block(grader_output),
        knows_changes=changes is not None,
        collections=_collections(changes) if changes else [],
        diff=_diff_lines(changes) if changes else [],
        steps=trace["steps"] if trace else [],
    )


def _dismissed(attempt: Attempt, access: RunAccess) -> list[DismissedFlags]:
    lines = access.version.suite.journal.select_related("actor")
    return [
        DismissedFlags(
            [MEANINGS[kind] for kind in each.kinds],
            lines.get(revision=each.since),
            None if each.until is None else lines.get(revision=each.until),
        )
        for each in dismissals_of(attempt)
    ]


def words_for(attempt: Attempt, causes: Mapping[int, str]) -> VerdictWords:
    """`causes` are the suite's `cause_names`."""
    why = ""
    if attempt.matched == AMBIGUOUS:
        why = "needs a ruling"
    elif attempt.cause:
        why = causes[attempt.cause]
    elif attempt.reason:
        why = REASONS[Reason(attempt.reason).word][0]
    partial = None if attempt.score in (0, 1) else attempt.score
    return VerdictWords(Outcome(attempt.outcome).word, why, partial, attempt.summary_true)


def expected_answers(task: VersionTask | None, matched: int | None = None) -> list[ExpectedAnswer]:
    if not task or not task.answers:
        return []
    counting = AnswerKeys(task.answers, task.answer_key).counting
    return [
        ExpectedAnswer(name, value, name == counting, index == matched)
        for index, (name, value) in enumerate(task.answers)
    ]


def _expected(
    attempt: Attempt, task: VersionTask | None, trace: Trace | None
) -> list[ExpectedAnswer]:
    in_the_file = (
        [ExpectedAnswer("In the file", trace["expected"])] if trace and trace["expected"] else []
    )
    return expected_answers(task, attempt.matched) or in_the_file


def _block(text: str | None) -> Block | None:
    return None if text is None else block("message", "", text)


def _collections(changes: Changes) -> list[ChangedCollection]:
    return [
        ChangedCollection(
            f"{each['service']} {each['collection']}".strip(),
            added=len(each["added"]),
            updated=len(each["updated"]),
            removed=len(each["removed"]),
            records=_records(each),
        )
        for each in changes["records"]
    ]


def _diff_lines(changes: Changes) -> list[tuple[str, str]]:
    """Each with its CSS class. Past a limit, the rest is one plain piece."""
    lines = (changes["diff"] or "").rstrip("\n").split("\n", SHOWN_LINES) if changes["diff"] else []
    return [(_line_class(line) if at < SHOWN_LINES else "", line) for at, line in enumerate(lines)]


def _line_class(line: str) -> str:
    if line.startswith(("+++ ", "--- ", "@@", "diff ")):
        return "place"
    return {"+": "added", "-": "removed"}.get(line[:1], "")


def _records(changed: RecordChanges) -> list[tuple[str, str, str]]:
    kinds = {
        "added": changed["added"],
        "updated": changed["updated"],
        "removed": changed["removed"],
    }
    return [
        (kind, key, _difference(table(record)) if kind == "updated" else _fields(record))
        for kind, records in kinds.items()
        for key, record in list(records.items())[:SHOWN_RECORDS]
    ]


def _fields(record: Any) -> str:
    if not isinstance(record, dict):
        return "" if record is None else _value(record)
    return ", ".join(f"{name}: {_value(value)}" for name, value in record.items() if name != "id")


def _difference(update: dict[str, Any]) -> str:
    before, after = table(update.get("before")), table(update.get("after"))
    return ", ".join(
        f"{name}: {_value(before.get(name))} → {_value(after.get(name))}"
        for name in before | after
        if before.get(name) != after.get(name)
    )


def _value(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
