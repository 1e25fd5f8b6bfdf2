"""Grades by a task's answers or its grade.py, and records the `Grade` of any kind of grader."""

import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anyio

from heldout.formats.records import Cause, Outcome
from heldout.running.bookkeeping.attempt_record import AttemptRecord
from heldout.running.grading import Grade, Work
from heldout.running.sandboxes import SandboxDied
from heldout.running.services import ServiceCrashed
from heldout.running.suite_code import SuiteCodeFailed, in_thread, load_function
from heldout.suites.answers import AnswerKeys
from heldout.suites.checker import verdict
from heldout.suites.folder import RunnableTask
from heldout.suites.manifest import Rules


def grade_answer(result: AttemptRecord, task: RunnableTask, rules: Rules) -> None:
    keys = AnswerKeys(list(task.spec.answers.items()), rules.answer_key)
    matched = keys.match(result.answer)
    outcome, reason = verdict(keys, matched)
    result.outcome, result.site_graded = outcome.word, True
    result.reason = reason.word if reason else None
    if outcome is Outcome.UNGRADED:
        result.output = "The reply leaves its answer unclear, so it needs a ruling on the site."
    else:
        given = f"the answer {keys.names[matched]!r}" if matched >= 0 else "none of the answers"
        result.output = f"The reply gives {given}."


def take_grade(result: AttemptRecord, grade: Grade, trap: str | None, rules: Rules) -> None:
    reaches = (grade.score or 0) >= rules.pass_threshold - 1e-9
    passed = not grade.trap and (reaches if grade.passed is None else grade.passed)
    result.outcome, result.output = "passed" if passed else "failed", str(grade.output)
    result.score = None if grade.score is None else float(grade.score)
    result.trap = str(grade.trap) if grade.trap else None
    result.summary_true = None if grade.summary_true is None else bool(grade.summary_true)
    if not passed:
        result.cause = Cause.STALE_KNOWLEDGE.word if trap and grade.trap == trap else grade.cause


async def run_python_grader(root: Path, file: Path, work: Work, seconds: int) -> Grade:
    given = await call_suite_code(load_function(root, file, "grade"), work, seconds)
    if not isinstance(given, bool | Grade):
        raise SuiteCodeFailed(f"{file} should return a bool or a Grade, not {given!r}.")
    return given if isinstance(given, Grade) else Grade(given)


async def call_suite_code(function: Callable[[Work], Any], work: Work, seconds: int) -> Any:
    def call() -> Any:
        try:
            return function(work)
        except (SandboxDied, ServiceCrashed):
            raise
        except (Exception, SystemExit):
            raise SuiteCodeFailed(traceback.format_exc()) from None

    with anyio.move_on_after(seconds):
        return await in_thread(call)
    raise SuiteCodeFailed(f"{function.__name__}() took longer than run.grader_time, {seconds} s.")
