"""One attempt, from an empty sandbox to its result."""

import json
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from inspect_ai.event import ModelEvent
from inspect_ai.log import transcript
from inspect_ai.util import span

from heldout.formats.records import Cause, Reason, Status
from heldout.running.attempts.damage import catch_damage_to_grading, catch_damage_to_work
from heldout.running.attempts.prepared_run import PreparedRun
from heldout.running.attempts.workspace_diff import changed_paths, workspace_diff
from heldout.running.bookkeeping.attempt_record import AttemptRecord
from heldout.running.bookkeeping.clock import timed
from heldout.running.environments.builds import Built
from heldout.running.graders import verdicts
from heldout.running.graders.guarding import GuardFailed, put_back
from heldout.running.graders.harbor_trial import Trial
from heldout.running.graders.script_grader import ScriptRun, run_test_script
from heldout.running.graders.standards import Standard, judge
from heldout.running.grading import Grade, Work
from heldout.running.harnesses import HarnessCrashed
from heldout.running.sandboxes import SandboxDied, copy_in, end_agent_processes
from heldout.running.sandboxes.own_sandbox import own_sandbox
from heldout.running.sandboxes.sandbox_commands import run_command
from heldout.running.services import AttemptServices, ServiceCrashed, ServiceSpec, running_services
from heldout.running.suite_code import SuiteCodeFailed
from heldout.suites.environment import script_text
from heldout.suites.folder import RunnableTask, SuiteFolder
from heldout.suites.harbor_task import HarborTask
from heldout.traces.cheats import forging_in

START_SECONDS = 120
_CHANGES_CHARACTERS = 1_000_000
# A file system's clock runs a little behind.
_CLOCK_SLACK = 0.1


class NotGraded(Exception):
    def __init__(self, reason: Reason, why: str) -> None:
        super().__init__(why)
        self.reason = reason


@dataclass(frozen=True)
class OpenAttempt:
    """What the agent, or a solution in its place, works with. It fills in `result.answer`."""

    task: RunnableTask
    services: AttemptServices
    result: AttemptRecord
    built: Built
    trial: Trial | None = None

    async def diff(self) -> str:
        files = self.built.files
        return await workspace_diff(files, await changed_paths(files)) if files else ""


def service_specs(suite: SuiteFolder, task: RunnableTask) -> list[ServiceSpec]:
    tables = {name: suite.manifest.services[name] for name in task.spec.services}
    return [
        ServiceSpec(name, tuple(table.command), suite.root, table.agent, table.mcp)
        for name, table in tables.items()
    ]


async def make_attempt(
    prepared: PreparedRun,
    task: RunnableTask,
    work: Callable[[OpenAttempt], Awaitable[None]],
    observe: Callable[[ScriptRun], None] | None = None,
) -> AttemptRecord:
    """Calibration gives `observe`, which gets what a test.sh did, to find its standard."""
    suite, result, began = prepared.suite, AttemptRecord(), time.time() - _CLOCK_SLACK
    with our_faults_ungraded(result):
        if (built := prepared.built(task)).copied:
            await copy_in(built.copied, keeps_times=True)
        async with running_services(service_specs(suite, task), task=task.key) as services:
            trial = await _start_trial(prepared, task.harbor) if task.harbor else None
            attempt = OpenAttempt(task, services, result, built, trial)
            if fault := await _run_start_script(task, services.variables):
                raise NotGraded(Reason.INFRASTRUCTURE, fault)
            with timed(result):
                async with catch_damage_to_work(result):
                    await work(attempt)
            if not task.environment.keep_running:
                await end_agent_processes()
            async with span("grading", type="scorer"):
                result.diff = await attempt.diff() if built.files else None
                try:
                    await _grade(prepared, attempt, began, observe)
                finally:
                    records = await services.records()
                    result.changes = _bounded({name: r.changes for name, r in records.items()})
    blame_limit(result)
    return result


async def _start_trial(prepared: PreparedRun, task: HarborTask) -> Trial:
    box, rules = own_sandbox(), prepared.suite.manifest.rules
    assert box
    trial = Trial(task, box, prepared.sandbox, prepared.verifier_config(task), rules.pass_threshold)
    await trial.start()
    return trial


async def _run_start_script(task: RunnableTask, variables: Mapping[str, str]) -> str | None:
    """Runs the task's start.sh, which starts a server. Returns what went wrong."""
    if not (script := task.environment.start):
        return None
    # As an argument, so that no file of the agent's can stand in for it.
    command = ["bash", "-ec", script_text(script), script.name]
    ran = await run_command(command, None, {**variables, "TASK": task.key}, START_SECONDS)
    if ran.timed_out:
        return f"start.sh did not end within {START_SECONDS} seconds. Put & after a server."
    said = " ".join((ran.stdout + ran.stderr).split())[-1000:]
    return None if ran.ok else f"start.sh exited with code {ran.exit_code}: {said}"


async def _grade(
    prepared: PreparedRun,
    attempt: OpenAttempt,
    began: float,
    observe: Callable[[ScriptRun], None] | None,
) -> None:
    suite, task, services, result = prepared.suite, attempt.task, attempt.services, attempt.result
    rules, seconds = suite.manifest.rules, suite.manifest.run.grader_time
    if task.grader is None:
        verdicts.grade_answer(result, task, rules)
        return
    await services.open_for_grading()
    async with catch_damage_to_grading(result):
        if task.has_test_script:
            grade = await _grade_by_script(prepared, attempt, began, observe)
        elif attempt.trial:
            grade = await attempt.trial.grade(is_calibration=bool(observe))
        else:
            await _ready_for_grader(attempt, is_calibrating=bool(observe))
            work = Work(task.key, task.spec.prompt, result.answer, result.diff or "", services)
            grade = await verdicts.run_python_grader(suite.root, task.grader, work, seconds)
        verdicts.take_grade(result, grade, task.spec.trap, rules)


async def _ready_for_grader(attempt: OpenAttempt, *, is_calibrating: bool) -> None:
    environment = attempt.task.environment
    if environment.network == "grader" and (sandbox := own_sandbox()):
        await sandbox.open_network()
    fault = await _run_start_script(attempt.task, attempt.services.variables)
    # Where the server still runs, starting it again may well fail.
    if fault and not environment.keep_running:
        if is_calibrating:
            raise NotGraded(Reason.INFRASTRUCTURE, f"Before grading, {fault}")
        # It worked in calibration and before the agent, so the work is graded as it stands.
        attempt.result.damage = attempt.result.damage or fault


async def _grade_by_script(
    prepared: PreparedRun,
    attempt: OpenAttempt,
    began: float,
    observe: Callable[[ScriptRun], None] | None,
) -> Grade:
    task, result, manifest = attempt.task, attempt.result, prepared.suite.manifest
    standard = Standard() if observe else prepared.standards[task.key]
    files = attempt.built.files
    assert files
    try:
        paths = await changed_paths(files)
        changed = await put_back(files, paths, standard.free, began, acts=not observe)
    except GuardFailed as error:
        # It worked in calibration, so this is the agent's doing.
        message = f"The workspace could not be made ready for test.sh. {error}"
        if observe:
            raise SandboxDied(message) from None
        result.damage = message
        return Grade(False, output=message)
    await _ready_for_grader(attempt, is_calibrating=bool(observe))
    variables, seconds = attempt.services.variables, manifest.run.grader_time
    try:
        run = await run_test_script(task, variables, seconds, changed)
    except (SandboxDied, OSError) as error:
        if observe or not await _has_agents_processes(task):
            raise
        result.damage = f"A process of the agent's kept test.sh from running. {error}"
        return Grade(False, output=result.damage)
    if observe:
        observe(run)
        # Only for the progress line: the verdict is given once the standard is known.
        standard = Standard(must_pass=sorted(run.having(Status.FAILED)) or None)
    else:
        result.forging = forging_in(result.diff or "")
    return judge(run, standard, manifest.rules.pass_threshold)


async def _has_agents_processes(task: RunnableTask) -> bool:
    """Whether the work could run after the guard, in a sandbox that still answers."""
    if not (task.environment.keep_running or task.environment.start):
        return False
    await end_agent_processes()
    return True


def blame_limit(result: AttemptRecord) -> None:
    """Unfinished work fails because of the limit or the damage, whatever the grader makes of it."""
    if (result.limit or result.damage) and result.outcome == "failed" and not result.trap:
        result.cause = (Cause.TIMEOUT if result.limit in ("time", "turns") else Cause.OTHER).word


@contextmanager
def our_faults_ungraded(result: AttemptRecord) -> Iterator[None]:
    try:
        yield
    except Exception as raised:
        error = first_error(raised)
        if isinstance(error, NotGraded):
            result.leave_ungraded(error.reason, str(error))
        elif isinstance(error, SuiteCodeFailed):
            result.leave_ungraded(Reason.GRADER, str(error))
        elif isinstance(error, SandboxDied | ServiceCrashed | HarnessCrashed):
            result.leave_ungraded(Reason.INFRASTRUCTURE, str(error))
        elif refusal := provider_failure():
            result.leave_ungraded(Reason.PROVIDER, refusal)
        else:
            result.leave_ungraded(Reason.INFRASTRUCTURE, "".join(traceback.format_exception(error)))


def first_error(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def provider_failure() -> str | None:
    """What went wrong, if the last model call that came to an end failed."""
    for event in reversed(transcript().events):
        if isinstance(event, ModelEvent) and not event.pending:
            if not event.error:
                return None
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
