"""Runs a suite's profiles or its calibration, from checking the request to the result."""

import shlex
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from inspect_ai import Task

from heldout.faults import Faults, Refused, counted, first_of, quoted
from heldout.running.attempts.prepared_run import PreparedRun
from heldout.running.attempts.runnable_profiles import (
    GivenProfile,
    RunnableProfile,
    load_runnable_profiles,
)
from heldout.running.bookkeeping.job import Job
from heldout.running.bookkeeping.output_folder import LogFolder, locked, ran_with, read_logs
from heldout.running.calibration import calibrating
from heldout.running.engine.inspect_tasks import profile_task
from heldout.running.engine.preparing import prepare_run
from heldout.running.engine.run_jobs import run_jobs
from heldout.running.events import Notice, OnEvent, ignore
from heldout.running.harnesses import harness_key
from heldout.running.runner.earlier_versions import lacking_tasks, move_to_version
from heldout.running.runner.run_result import CalibrationResult, RunResult, result_of
from heldout.suites.answers import MOST_GUESSES
from heldout.suites.conditions import OTHER_CODE, mixed_conditions
from heldout.suites.folder import RunnableTask, SuiteFolder
from heldout.suites.results_folder import CALIBRATION, write_description


@dataclass(frozen=True, kw_only=True)
class _Request:
    suite: SuiteFolder
    # The keys of the tasks to run. With none, all of them.
    tasks: tuple[str, ...] = ()
    # "bubblewrap", which is the default, "docker" or "k8s".
    sandbox: str | None = None
    # Attempts at once.
    parallel: int = 4
    # Folders that no agent may see, beside the suite's and `out`.
    hidden: tuple[Path, ...] = ()


@dataclass(frozen=True, kw_only=True)
class CalibrationRequest(_Request):
    # The folder for the logs. With none, they are not kept.
    out: Path | None = None
    # Runs of each solution.
    repeats: int = calibrating.REPEATS


@dataclass(frozen=True, kw_only=True)
class RunRequest(_Request):
    # The profiles file, and the IDs of those to run. With none, all of them.
    profiles: Path | GivenProfile
    only: tuple[str, ...] = ()
    # The folder for the logs. Attempts that it already holds are not made again.
    out: Path
    # Attempts at each task.
    repeats: int = 1
    # The most dollars for each profile.
    budget: float | None = None
    # What each is known to have spent on this folder. The logs lack attempts that were killed.
    spent: float = 0
    # A file with models' prices.
    models: Path | None = None
    # A file from `heldout suite missing --json`. Only what it lists is run.
    missing: Path | None = None


def calibrate_suite(request: CalibrationRequest, on_event: OnEvent = ignore) -> CalibrationResult:
    """Runs every solution afresh. A wrong task is a part of the result, and is not raised."""
    out, manifest = request.out, request.suite.manifest
    with _prepare(request, out, on_event) as prepared:
        if manifest.run.inspect_task:
            raise Refused("This suite points at an Inspect task, which has no solutions to run.")
        with _writing(prepared, out or prepared.scratch / "out"):
            found = calibrating.calibrate(prepared, prepared.tasks, request.repeats, afresh=True)
            if out:
                write_description(out, manifest, [])
                calibrating.write_logs(prepared, found, out / CALIBRATION)
    return CalibrationResult(
        {task.key: calibrating.outcomes_of(task, found) for task in prepared.tasks},
        tuple(calibrating.warnings_of(found)),
        _refusal(calibrating.faults_of(prepared.tasks, found, needs_all=True), out),
    )


def run_profiles(request: RunRequest, on_event: OnEvent = ignore) -> RunResult:
    """Calibrates what has not calibrated before, and then makes the attempts that `out` lacks."""
    with _prepare(request, request.out, on_event) as prepared:
        loaded = load_runnable_profiles(
            prepared, request.profiles, request.only, request.models, request.budget
        )
        profiles = {profile.spec.id: profile for profile in loaded}
        for warning in _warnings(prepared, loaded, request.repeats):
            on_event(Notice(warning, is_warning=True))
        with _writing(prepared, request.out):
            jobs = _plan_jobs(prepared, request, profiles)
            for notice in _notices(prepared, jobs, request.out):
                on_event(notice)

            def task_of(job: Job) -> Task:
                return profile_task(prepared, job, profiles[job.name])

            for retry in range(1 + max(profile.limits.retries for profile in loaded)):
                for job in jobs:
                    may_retry = retry <= profiles[job.name].limits.retries
                    job.waiting = job.missing() if may_retry else set()
                run_jobs(jobs, task_of, request.out, request.parallel, on_event)
    return result_of(jobs, request.out)


def _prepare(
    request: _Request, out: Path | None, on_event: OnEvent
) -> AbstractContextManager[PreparedRun]:
    tasks = request.suite.chosen(request.tasks)
    return prepare_run(
        request.suite, tasks, request.sandbox, request.parallel, out, on_event, request.hidden
    )


@contextmanager
def _writing(prepared: PreparedRun, out: Path) -> Iterator[None]:
    with locked(out):
        move_to_version(out, prepared.suite.manifest, prepared.on_event)
        yield


def _plan_jobs(
    prepared: PreparedRun, request: RunRequest, profiles: dict[str, RunnableProfile]
) -> list[Job]:
    """One for each profile, at tasks that have calibrated."""
    suite, out = prepared.suite, request.out
    logs = read_logs(out)
    _check_unchanged(prepared, logs, profiles)
    lacking = lacking_tasks(suite, out, request.missing, profiles, prepared.on_event)
    tasks = {name: _among(prepared.tasks, lacking.get(name)) for name in profiles}
    if not suite.manifest.run.inspect_task:
        _calibrate_first(prepared, {task.key for own in tasks.values() for task in own}, out)
    write_description(out, suite.manifest, [profile.spec for profile in profiles.values()])
    for name in profiles:
        logs.of(name).spent = max(logs.of(name).spent, request.spent)
    return [
        Job(name, each.note(logs.id), tasks[name], logs.of(name), request.repeats, request.budget)
        for name, each in profiles.items()
    ]


def _among(tasks: list[RunnableTask], keys: Collection[str] | None) -> list[RunnableTask]:
    wanted = None if keys is None else set(keys)
    return [task for task in tasks if wanted is None or task.key in wanted]


def _calibrate_first(prepared: PreparedRun, keys: Collection[str], out: Path) -> None:
    is_required = prepared.suite.manifest.rules.calibration == "required"
    tasks = _among(prepared.tasks, None if is_required else keys)
    found = calibrating.calibrate(prepared, tasks, calibrating.REPEATS, afresh=False)
    calibrating.write_logs(prepared, found, out / CALIBRATION)
    for warning in calibrating.warnings_of(found):
        prepared.on_event(Notice(warning, is_warning=True))
    faults = calibrating.faults_of(tasks, found, needs_all=is_required)
    if refusal := _refusal(faults, out, "No model ran. "):
        raise refusal
    prepared.standards.update({key: it.standard for key, it in found.items() if it.standard})


def _refusal(faults: Faults, out: Path | None, opening: str = "") -> Refused | None:
    if not faults.count:
        return None
    view = ["inspect", "view", "--log-dir", str(out / CALIBRATION)] if out else []
    advice = f"See {shlex.join(view)}" if out else "With --out DIR, the logs are kept"
    message = f"{opening}Calibration found {counted(faults.count, 'fault')}. {advice}:"
    return Refused(message, faults.shown, faults.not_shown)


def _warnings(
    prepared: PreparedRun, profiles: Iterable[RunnableProfile], repeats: int
) -> Iterator[str]:
    """What would otherwise come to light only after the attempts were paid for."""
    most = prepared.suite.manifest.rules.max_attempts
    if most is None and any(task.spec.answers for task in prepared.tasks):
        most = MOST_GUESSES
    if most and repeats > most:
        yield (
            f"a board takes {counted(most, 'attempt')} of a profile at a task here. "
            "For more, set rules.max_attempts."
        )
    # A board shows a profile as it is written, and that cannot change once it has results.
    for profile in profiles:
        spec, version = profile.spec, profile.harness_version
        if version and not spec.harness_version and harness_key(spec.harness or "") != "react":
            yield (
                f"{spec.id} does not state its harness's version, so no board will show it. "
                f'Add harness_version = "{version}" before its first run.'
            )
    if marked := [task.key for task in prepared.tasks if task.spec.review]:
        have = "still has" if len(marked) == 1 else "still have"
        yield (
            f"{counted(len(marked), 'task')} {have} `review` in the manifest, and may be "
            f"unfair to every agent: {first_of(marked, 3)}."
        )


def _notices(prepared: PreparedRun, jobs: list[Job], out: Path) -> Iterator[Notice]:
    """What earlier runs mean for this one."""
    if carried := sum(len(prepared.tasks) - len(job.tasks) for job in jobs):
        left = counted(sum(len(job.slots) for job in jobs), "attempt")
        skipped = f"Skipping {carried:,} of the profiles' tasks, which have results"
        yield Notice(f"{skipped}. That leaves {left}.")
    if kept := sum(len(job.slots) - len(job.missing()) for job in jobs):
        yield Notice(f"{out} already holds {counted(kept, 'attempt')} of this run.")
    going_on = {job.name: ran_with(job.note) for job in jobs if job.missing()}
    for warning in mixed_conditions(going_on, {job.name: job.history.ran_with for job in jobs}):
        yield Notice(warning, is_warning=True)


def _check_unchanged(
    prepared: PreparedRun, logs: LogFolder, profiles: dict[str, RunnableProfile]
) -> None:
    """One folder must not mix two meanings of a profile's ID or of a task's key."""
    faults, changed = Faults(), set()
    for name, history in logs.histories.items():
        ran_as = history.note.get("fingerprint")
        if ran_as and name in profiles and ran_as != profiles[name].spec.fingerprint:
            faults.add(f"profile {quoted(name)}", "", "has changed since it ran")
        elif name in profiles and not profiles[name].has_code_of(history.ran_with):
            faults.add(f"profile {quoted(name)}", "", OTHER_CODE)
        was = history.note.get("harness_version")
        if was and name in profiles and was != (now := profiles[name].harness_version):
            cause = (
                f"ran with version {quoted(was)} of its harness, and now has {quoted(now or '')}"
            )
            faults.add(f"profile {quoted(name)}", "", cause)
        for (key, _), attempt in history.attempts.items():
            task = prepared.suite.tasks.get(key)
            if attempt.is_final and task and attempt.digest != prepared.suite.digest(task):
                changed.add(key)
    for task in prepared.tasks:
        if task.key in changed:
            faults.add(f"task {quoted(task.key)}", "", "has changed since it ran")
    if faults.count:
        message = f"{logs.path} holds results that no longer fit. Give --out a new folder."
        if changed:
            message += (
                f' To keep the other results, give the manifest a new `version`, `carry_from = "'
                f'{prepared.suite.manifest.version}"`, and `changed = true` for each changed task.'
            )
        raise Refused(message, faults.shown, faults.not_shown)
