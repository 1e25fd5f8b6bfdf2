"""What an attempt must show to pass a test.sh. Calibration finds that out for each task."""

import re
from collections.abc import Collection, Sequence

from pydantic import BaseModel

from heldout.faults import counted, first_of
from heldout.formats.records import Cause, Status
from heldout.running.graders.guarding import named_in
from heldout.running.graders.pass_rule_script import decide
from heldout.running.graders.script_grader import ScriptRun, asks_for_report
from heldout.running.grading import Grade
from heldout.suites.folder import RunnableTask

SHOWN_TESTS = 5
# How Node's runner names a file that did not load.
_FILE_AS_TEST = re.compile(r"\.[cm]?[jt]sx?$")


class Standard(BaseModel, frozen=True):
    # The tests that decide. None for a script that is judged by its exit code.
    must_pass: list[str] | None = None
    # Whether those are as the manifest has them, which may be only their names' ends.
    is_abridged: bool = False
    # Those that pass before anything is changed.
    passed_before: set[str] = set()
    # Whether every other test in a report decides too, as there is no reference to go by.
    is_open: bool = False
    # Tests that may be skipped all the same.
    skipped_before: set[str] = set()
    # Tests that fail with the reference solution too, and so decide nothing.
    never_pass: list[str] = []
    # The runner's files that are a part of the task.
    free: list[str] = []


def standard_of(
    task: RunnableTask, empties: Sequence[ScriptRun], references: Sequence[ScriptRun]
) -> Standard:
    before = set.intersection(*(run.having(Status.PASSED) for run in empties)) if empties else set()
    if not references:
        return _without_reference(task, empties[0], before) if empties else Standard()
    free = sorted({path for run in references for path in run.guarded})
    reported = {name for run in references for name in run.tests or ()}
    if task.spec.must_pass is not None:
        named = _resolved(task.spec.must_pass, reported)
        return Standard(must_pass=named, passed_before=before, free=free)
    if all(run.tests is None and not run.unreadable for run in references):
        return Standard(free=free)
    passing = {name for run in references for name in run.having(Status.PASSED)}
    failing = {name for run in references for name in run.having(Status.FAILED)} - passing
    # A reference that breaks a test, or mends none, is wrong, and does not lower the bar.
    excused = failing - before if passing - before else set()
    return Standard(
        must_pass=sorted(passing | failing - excused),
        passed_before=before,
        never_pass=sorted(excused),
        free=free,
    )


def _without_reference(task: RunnableTask, empty: ScriptRun, before: set[str]) -> Standard:
    free = named_in(task.spec.prompt, task.part("environment"))
    if task.spec.must_pass is not None:
        return Standard(
            must_pass=task.spec.must_pass, is_abridged=True, passed_before=before, free=free
        )
    if empty.tests is None and not asks_for_report(task):
        return Standard(free=free)
    failing = {name for name in empty.having(Status.FAILED) if not _FILE_AS_TEST.search(name)}
    failing = set() if empty.interrupted else failing
    return Standard(
        must_pass=sorted(before | failing),
        passed_before=before,
        is_open=True,
        # If nothing fails at the start, then the skipped tests are what has to change.
        skipped_before=empty.having(Status.SKIPPED) if failing else set(),
        free=free,
    )


def judge(run: ScriptRun, standard: Standard, threshold: float) -> Grade:
    files = first_of((name for name in run.guarded if name not in standard.free), SHOWN_TESTS)
    undone = files and f"Undone before grading, since the test runner reads them: {files}."

    def graded(passed: bool, score: float | None, why: str = "") -> Grade:
        lines = [undone, run.output.rstrip(), why]
        return Grade(passed, score, run.trap, output="\n".join(filter(None, lines)))

    if run.timed_out:
        return Grade(False, cause=Cause.TIMEOUT.word, output=run.output)
    if standard.must_pass is None:
        return graded(run.exit_code == 0, None)
    if run.tests is None:
        return graded(False, 0, run.unreadable or "test.sh wrote no report.")
    terms = dict(standard)
    if standard.is_abridged:
        terms["must_pass"] = _resolved(standard.must_pass, run.tests)
    statuses = {name: status.name.lower() for name, status in run.tests.items()}
    passed, score, lacking, objection = decide(statuses, run.exit_code, terms, threshold)
    if lacking:
        return graded(passed and not run.interrupted, score, _in_words(lacking, run))
    return graded(passed, score, objection)


def _in_words(lacking: Collection[str], run: ScriptRun) -> str:
    states = {name: (run.tests or {}).get(name) for name in sorted(lacking)}
    names = (f"{name} ({own.name.lower() if own else 'missing'})" for name, own in states.items())
    return f"{counted(len(lacking), 'test')} did not pass: {first_of(names, SHOWN_TESTS)}."


def _resolved(given: Sequence[str], reported: Collection[str]) -> list[str]:
    """A manifest may give only a name's end, as `test_pots.py::test_two` or `test_two`."""
    if all(name in reported for name in given):
        return list(given)
    by_ending: dict[str, list[str]] = {}
    for name in reported:
        for form in {name, re.sub(r"(\[.*\])?( #\d+)?$", "", name, count=1, flags=re.DOTALL)}:
            parts = _parts(form)
            for start in range(len(parts)):
                by_ending.setdefault("\0".join(parts[start:]), []).append(name)
    return [
        name
        for each in given
        for name in ([each] if each in reported else by_ending.get("\0".join(_parts(each)), [each]))
    ]


def _parts(name: str) -> list[str]:
    head, bracket, parameters = name.partition("[")
    *first, last = re.split(r"\.py::|::|[./]", head)
    return [*first, last + bracket + parameters]
