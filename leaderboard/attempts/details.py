"""All that is shown of one attempt. What the viewer may not see never gets into this value."""

from dataclasses import dataclass
from typing import NamedTuple

from django.http import Http404

from heldout.suites.answers import AnswerKeys
from heldout.traces.model import Trace, TraceStep, prompt_of
from heldout.traces.spool import unpacked
from leaderboard.attempts.access import RunAccess
from leaderboard.attempts.changes import ChangedCollection, collections_in, diff_lines
from leaderboard.attempts.steps import Block, block
from leaderboard.attempts.verdicts import WITHHELD, VerdictWords, words_for
from leaderboard.cheats import CheatFlag, cheat_flags
from runs.holdings.leaving import Departure, departure_of
from runs.models import Attempt, Run
from runs.traces.lookup import stored_trace
from tasks.models import VersionTask


class ExpectedAnswer(NamedTuple):
    name: str
    value: str
    counts: bool = False
    is_given: bool = False


@dataclass(frozen=True)
class AttemptDetails:
    access: RunAccess
    attempt: Attempt
    verdict: VerdictWords
    departure: Departure | None
    flags: list[CheatFlag]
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
    posed = VersionTask.objects.filter(version=access.version, task=attempt.task_id).current()
    task, redacted = posed.first(), bool(attempt.redacted)
    stored = None if redacted else stored_trace(access.run, position)
    trace = unpacked(bytes(stored.content)) if stored else None
    changes = trace["changes"] if trace else None
    answer = trace["answer"] if trace and attempt.answer is None else attempt.answer
    prompt = prompt_of(trace) if trace else None
    flags, expected, grader_output = [], [], None
    if access.is_owner:
        own, runs = Attempt.objects.filter(pk=attempt.pk), Run.objects.filter(pk=attempt.run_id)
        flags = cheat_flags(access.version, own, runs, position).get((attempt.run_id, position), [])
        prompt, expected = (task and task.prompt) or prompt, _expected(attempt, task, trace)
        grader_output = trace["grader_output"] if trace else None
    return AttemptDetails(
        access=access,
        attempt=attempt,
        verdict=words_for(attempt) if access.shows_verdict(task) else WITHHELD,
        departure=None if access.is_embargoed else departure_of(attempt),
        flags=[CheatFlag(flag.kind) for flag in flags] if redacted else flags,
        is_redacted=redacted,
        has_trace=trace is not None,
        prompt=_block(prompt),
        answer=_block(answer),
        expected=expected,
        grader_output=_block(grader_output),
        knows_changes=changes is not None,
        collections=collections_in(changes) if changes else [],
        diff=diff_lines(changes) if changes else [],
        steps=trace["steps"] if trace else [],
    )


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
