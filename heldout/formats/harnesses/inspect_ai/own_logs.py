"""The logs that `heldout run` writes, which name their profile and give their own verdicts."""

from collections.abc import Iterator
from typing import TypeVar

from heldout.formats.harnesses.inspect_ai.attempts import Draft
from heldout.formats.harnesses.inspect_ai.log import AttemptNote, Header, RunNote, TaskNote
from heldout.formats.harnesses.runs import attempt_id, finish_run
from heldout.formats.native.values import Answer
from heldout.formats.reading import Reading
from heldout.formats.records import NOT_NEEDED, Cause, Configuration, Outcome, Reason, Record, Term

AnyTerm = TypeVar("AnyTerm", bound=Term)


def note_of(header: Header) -> RunNote | None:
    return header.eval.metadata.heldout if header.eval.metadata else None


class OwnAttempts:
    """One attempt for each output folder, profile, task and repeat, however often it was begun."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._kept: dict[tuple[object, ...], Record] = {}
        self._passed_over = False

    def add(self, note: RunNote, drafts: list[Draft], reading: Reading) -> None:
        if bool(note.check) != reading.calibration:
            self._passed_over = True
            return
        for draft in drafts:
            if draft.own_score or not draft.interrupted:
                record = _record(note, draft)
                record.place = reading.faults.placed(record.place)
                place = (note.folder, record.configuration.name, record.task, record.attempt)
                rule = _latest_first if note.check else _precedence
                self._kept[place] = min(self._kept.get(place, record), record, key=rule)

    def records(self) -> Iterator[Record]:
        if self._passed_over and not self._kept:
            self._reading.warn(
                "It has no calibration logs: write them with `heldout run --calibrate --out DIR`."
                if self._reading.calibration
                else "Calibration logs never rank: give them to `heldout suite calibrate`."
            )
        return finish_run(list(self._kept.values()))


def _latest_first(record: Record) -> tuple[bool, float]:
    return False, -(record.finished_at or 0)


def _precedence(record: Record) -> tuple[bool, float]:
    """A graded try outranks an ungraded one. Otherwise the first stands, as it may be published."""
    return record.outcome is Outcome.UNGRADED, record.finished_at or 0


def _record(note: RunNote, draft: Draft) -> Record:
    record, score, task = draft.record, draft.own_score, draft.task_note or TaskNote()
    needs_no_stale = note.check and task.heldout_checks and "stale" not in task.heldout_checks
    record.configuration = Configuration(
        note.check or note.profile or "",
        note.model or "",
        note.provider or "",
        note.harness or "",
        note.harness_version or "",
        NOT_NEEDED if needs_no_stale else "",
        note.fingerprint or "",
    )
    record.run, record.task_digest = note.folder, task.heldout_digest
    record.agent_digest, record.runner_conditions = note.agent_digest, note.conditions
    record.id = record.id or attempt_id(note.folder, note.profile, record.task, record.attempt)
    # An attempt with no score never had a working sandbox.
    said = (score and score.metadata) or AttemptNote(reason="infrastructure")
    outcome = _term(Outcome, said.outcome)
    record.outcome = Outcome.UNGRADED if outcome is None else outcome
    record.reason = _term(Reason, said.reason) or Reason.OTHER
    record.cause, record.summary_true = _term(Cause, said.cause), said.summary_true
    record.score = None if record.outcome is Outcome.UNGRADED else said.score
    record.wall_seconds, record.tool_calls = said.seconds, said.tool_calls
    if score and score.answer is not None:
        record.answer = Answer().convert(score.answer)
    return record


def _term(kind: type[AnyTerm], word: str | None) -> AnyTerm | None:
    return kind.__members__.get((word or "").upper())
