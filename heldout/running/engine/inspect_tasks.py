"""Makes an Inspect task of each job."""

from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import Any

from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.solver import TaskState
from inspect_ai.util import EarlyStop, SandboxEnvironmentSpec

from heldout.faults import quoted
from heldout.running.attempts.agent_rounds import work_as_profile
from heldout.running.attempts.attempt import make_attempt
from heldout.running.attempts.prepared_run import PreparedRun
from heldout.running.attempts.runnable_profiles import RunnableProfile
from heldout.running.bookkeeping.attempt_record import (
    CHECKS_KEY,
    DIGEST_KEY,
    LOG_KEY,
    AttemptRecord,
)
from heldout.running.bookkeeping.job import Job
from heldout.running.engine import existing_inspect_task
from heldout.running.engine.solver_and_scorer import attempt_steps
from heldout.running.harnesses import check_in_images
from heldout.running.sandboxes.config import Build, Program
from heldout.suites.environment import Environment, environment_of
from heldout.suites.folder import RunnableTask
from heldout.suites.manifest import TaskSpec


def calibration_task(
    prepared: PreparedRun,
    job: Job,
    attempt: Callable[[TaskState, RunnableTask], Awaitable[AttemptRecord]],
    *,
    in_sandbox: bool = True,
) -> Task:
    return _suite_task(prepared, job, attempt, () if in_sandbox else None, model="none/none")


def profile_task(prepared: PreparedRun, job: Job, profile: RunnableProfile) -> Task:
    def programs_for(builds: dict[str, Build]) -> tuple[Program, ...]:
        if not profile.harness:
            return ()
        check_in_images(profile.harness, prepared.sandbox, builds, prepared.parallel)
        return profile.harness.programs

    if prepared.suite.manifest.run.inspect_task:
        # Its samples share one sandbox, which has what the suite's own files and keys give.
        suite = prepared.suite
        environment = environment_of(TaskSpec(key="-"), suite.manifest.run, suite.root, None)
        build = prepared.builds.of(environment, "the suite").build
        sandbox = _sandbox(prepared, environment, build, (), programs_for({"the suite": build}))
        return existing_inspect_task.task_for(prepared, job, profile, sandbox, _common(job))

    async def attempt(state: TaskState, task: RunnableTask) -> AttemptRecord:
        return await make_attempt(prepared, task, partial(work_as_profile, job, profile, state))

    programs = programs_for({f"task {quoted(t.key)}": prepared.built(t).build for t in job.tasks})
    return _suite_task(prepared, job, attempt, programs, model=profile.model)


def _suite_task(
    prepared: PreparedRun,
    job: Job,
    attempt: Callable[[TaskState, RunnableTask], Awaitable[AttemptRecord]],
    programs: Iterable[Program] | None,
    model: Any,
) -> Task:
    """With `programs` of None, there is no sandbox."""
    waiting = {key for key, _ in job.waiting}
    samples = [
        Sample(
            task.spec.prompt,
            id=task.key,
            metadata={DIGEST_KEY: prepared.suite.digest(task), CHECKS_KEY: task.checks},
            sandbox=None
            if programs is None
            else _sandbox(
                prepared, task.environment, prepared.built(task).build, task.spec.services, programs
            ),
        )
        for task in job.tasks
        if task.key in waiting
    ]
    solver, scorer = attempt_steps(
        lambda state, _: attempt(state, prepared.suite.tasks[str(state.sample_id)])
    )
    return Task(samples, solver=solver, scorer=scorer, model=model, **_common(job))


def _common(job: Job) -> dict[str, Any]:
    return {
        "name": job.name,
        "metadata": {LOG_KEY: job.note},
        "epochs": job.repeats,
        "early_stopping": SkipFinished(job),
    }


def _sandbox(
    prepared: PreparedRun,
    environment: Environment,
    build: Build,
    services: Iterable[str],
    programs: Iterable[Program],
) -> SandboxEnvironmentSpec:
    return prepared.sandbox.spec(
        prepared.limits(environment),
        services=services,
        programs=programs,
        build=build,
        network=environment.network,
    )


class SkipFinished:
    """Inspect's `EarlyStopping`, by which it leaves out the attempts that are not waiting."""

    def __init__(self, job: Job) -> None:
        self._job = job

    async def start_task(self, task: object, samples: object, epochs: int) -> str:
        return "heldout"

    async def schedule_sample(self, id: str | int, epoch: int) -> EarlyStop | None:
        if (str(id), epoch) in self._job.waiting:
            return None
        return EarlyStop(id=id, epoch=epoch, reason="in an earlier log")

    async def complete_sample(self, id: str | int, epoch: int, scores: object) -> None:
        return None

    async def complete_task(self) -> dict[str, Any]:
        return {}
