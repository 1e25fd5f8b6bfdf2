"""The failures of one result file, with no site."""

import math
from collections.abc import Hashable
from pathlib import Path

from heldout.failures.groups import Failures, Tried
from heldout.failures.symptoms import (
    Symptoms,
    as_ungraded,
    symptoms_in,
    symptoms_of_answer,
    symptoms_of_cause,
)
from heldout.formats.records import Outcome, Record
from heldout.suites.answers import AMBIGUOUS
from heldout.suites.checker import FileChecker
from heldout.suites.file_totals import counted_attempts
from heldout.traces.spool import TraceSpool


def failures_in(checker: FileChecker, path: Path, spool: TraceSpool) -> tuple[Failures, list[str]]:
    """Also gives the file's configurations. A failure's place is its attempt's number."""
    checker.reading.transcripts, checker.reading.traces = True, spool
    attempts, harnesses, began = [], dict[str, str](), dict[Hashable, float]()
    for _, record in counted_attempts(checker, path):
        name, outcome = record.configuration.name, record.outcome
        outcome = Outcome.UNGRADED if outcome is None else outcome
        symptoms = {} if outcome is Outcome.PASSED else _symptoms(record, checker, spool)
        attempts.append(Tried(record.attempt, record.task, name, record.run, outcome, symptoms))
        harnesses[name] = record.configuration.harness
        began[record.run] = min(began.get(record.run, math.inf), record.finished_at or math.inf)
    # Runs with no times keep the file's order.
    runs = {run: f"the run “{run}”" for run in sorted(began, key=began.__getitem__)}
    return Failures(attempts, harnesses, runs), list(harnesses)


def _symptoms(record: Record, checker: FileChecker, spool: TraceSpool) -> Symptoms:
    found = symptoms_in(spool.trace(record.trace)) if record.trace else {}
    matched = None
    if record.answer is not None:
        keys = checker.terms.answer_keys[record.task] if checker.answer_to_grade(record) else None
        matched = keys.match(record.answer) if keys else -1
        other_key = keys.names[matched] if keys and matched >= 0 else None
        # Beside a grader's own words, an answer that nothing was compared with says little.
        if keys or not found:
            found |= symptoms_of_answer(record.answer, other_key)
    if record.outcome is Outcome.FAILED:
        return symptoms_of_cause(record.cause) | found
    return as_ungraded(found, record.reason, matched == AMBIGUOUS)
