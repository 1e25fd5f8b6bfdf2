"""One attempt, from an empty sandbox to its result."""

import json
import traceback
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from inspect_ai.event import ModelEvent
from inspect_ai.log import transcript
from inspect_ai.util import span

from heldout.formats.records import Cause, Reason
from heldout.running import graders
from heldout.running.clock import timed
from heldout.running.damage import grading_may_be_wrecked, work_may_be_wrecked
from heldout.running.diffs import workspace_diff
from heldout.running.grading import Work
from heldout.running.harnesses import HarnessCrashed
from heldout.running.record import AttemptRecord
from heldout.running.sandboxes import SandboxDied, copy_in, end_agent_processes
from heldout.running.services import (
    AttemptServices,
    ServiceCrashed,
    ServiceSpec,
    running_services,
)
from heldout.suites.folder import RunnableTask, SuiteFolder

_CHANGES_CHARACTERS = 1_000_000


class NotGraded(Exception):
    def __init__(self, reason: Reason, why: str) -> None:
        super().__init__(why)
        self.reason = reason


@dataclass(frozen=True)
class Underway:
    """What the agent, or a solution in its place, works with. It fills in `result.answer`."""

    task: RunnableTask
    services: AttemptServices
    result: AttemptRecord


def service_specs(suite: SuiteFolder, task: RunnableTask) -> list[ServiceSpec]:
    tables = {name: suite.manifest.services[name] for name in task.spec.services}
    return [
        ServiceSpec(name, tuple(table.command), suite.root, table.agent, table.mcp)
        for name, table in tables.items()
    ]


async def make_attempt(
    suite: SuiteFolder, task: RunnableTask, work: Callable[[Underway], Awaitable[None]]
) -> AttemptRecord:
    result = AttemptRecord()
    with our_faults_ungraded(result):
        if environment := task.part("environment"):
            await copy_in(environment)
        async with running_services(service_specs(suite, task), task=task.key) as services:
            with timed(result):
                async with work_may_be_wrecked(result):
                    await work(Underway(task, services, result))
            await end_agent_processes()
            async with span("grading", type="scorer"):
                result.diff = await workspace_diff(environment)
                try:
                    await _grade(suite, task, services, result)
                finally:
                    records = await services.records()
                    result.changes = _bounded({name: r.changes for name, r in records.items()})
    blame_limit(result)
    return result


async def _grade(
    suite: SuiteFolder, task: RunnableTask, services: AttemptServices, result: AttemptRecord
) -> None:
    rules, seconds = suite.manifest.rules, suite.manifest.run.grader_time
    if task.grader is None:
        graders.grade_answer(result, task, rules)
        return
    await services.open_for_grading()
    async with grading_may_be_wrecked(result):
        if task.grader.suffix == ".sh":
            grade = await graders.run_test_script(task, services.variables, seconds)
        else:
            work = Work(task.key, task.spec.prompt, result.answer, result.diff or "", services)
            grade = await graders.run_python_grader(suite.root, task.grader, work, seconds)
        graders.take_grade(result, grade, task.spec.trap, rules)


def blame_limit(result: AttemptRecord) -> None:
    """Unfinished work fails because of the limit or the damage, whatever the grader makes of it."""
    if (result.limit or result.damage) and result.outcome == "failed" and not result.trap:
        result.cause = (Cause.TIMEOUT if result.limit in ("time", "turns") else Cause.OTHER).word


@contextmanager
def our_faults_ungraded(result: AttemptRecord) -> Iterator[None]:
    try:
        yield
    except Exception as raised:
        error: BaseException = raised
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, NotGraded):
            result.leave_ungraded(error.reason, str(error))
        elif isinstance(error, graders.OwnerCodeFailed):
            result.leave_ungraded(Reason.GRADER, str(error))
        elif isinstance(error, SandboxDied | ServiceCrashed | HarnessCrashed):
            result.leave_ungraded(Reason.INFRASTRUCTURE, str(error))
        elif refusal := provider_failure():
            result.leave_ungraded(Reason.PROVIDER, refusal)
        else:
            result.leave_ungraded(Reason.INFRASTRUCTURE, "".join(traceback.format_exception(error)))


def provider_failure() -> str | None:
    """What went wrong, if the last model call that came to an end was refused."""
    for event in reversed(transcript().events):
        if isinstance(event, ModelEvent) and not event.pending:
            if not event.error:
                filtered = event.output.choices and event.output.stop_reason == "content_filter"
                return "The provider's content filter refused the call." if filtered else None
            if "cancel" not in event.error[:100].lower():
                return " ".join(event.error.split())
    return None


def _bounded(changes: dict[str, Any]) -> dict[str, Any]:
    """Past the limit, only the records' IDs are kept."""
    changes = {name: own for name, own in changes.items() if own}
    if len(json.dumps(changes)) <= _CHANGES_CHARACTERS:
        return changes
    return {
        name: {
            collection: {kind: dict.fromkeys(records) for kind, records in kinds.items()}
            for collection, kinds in own.items()
        }
        for name, own in changes.items()
    }
