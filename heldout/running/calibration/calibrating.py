"""Runs each task's empty, reference and stale solutions, and says which tasks are wrong."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from inspect_ai.solver import TaskState

from heldout.faults import Faults, counted, first_of, quoted
from heldout.formats.records import NOT_NEEDED, Cause
from heldout.running.attempts.attempt import OpenAttempt, make_attempt
from heldout.running.attempts.prepared_run import PreparedRun
from heldout.running.bookkeeping.attempt_record import AttemptRecord, last_line
from heldout.running.bookkeeping.job import Job
from heldout.running.bookkeeping.output_folder import JobHistory, read_logs
from heldout.running.calibration.calibration_cache import Calibration, remember, remembered
from heldout.running.engine.inspect_tasks import calibration_task
from heldout.running.engine.run_jobs import run_jobs
from heldout.running.environments.git_history import cleaned_histories, solution_in_history
from heldout.running.events import ignore
from heldout.running.graders import verdicts
from heldout.running.graders.script_grader import ScriptRun, asks_for_report
from heldout.running.graders.standards import SHOWN_TESTS, Standard, judge, standard_of
from heldout.running.grading import Work
from heldout.running.sandboxes import copy_in
from heldout.running.sandboxes.network import NO_NETWORK
from heldout.running.sandboxes.sandbox_commands import run_command
from heldout.running.suite_code import SuiteCodeFailed, load_function
from heldout.suites.calibration import EXPECTED
from heldout.suites.folder import RunnableTask

REPEATS = 3
_FOLDERS = {"reference": "solution", "stale": "stale"}
Calibrations = Mapping[str, Calibration]
# One run of a solution. For a test.sh, the verdict waits until all of the task's runs are known.
_Try = tuple[AttemptRecord, ScriptRun | None]
_CANNOT_START = re.compile(
    r"(?m)^.*(?:: (?:command|bash:) not found|No module named '?(?:pytest|unittest|nose2?|tox)\b"
    r"|: error: unrecognized arguments|: bad option|test\.sh: line \d+: (?:syntax error|unexpected)"
    r"|(?:Cannot find module|can't open file|Could not find) '/grading/).*$"
)


def calibrate(
    prepared: PreparedRun, tasks: list[RunnableTask], repeats: int, *, afresh: bool
) -> dict[str, Calibration]:
    """By key, of the tasks that have anything to run. Unless `afresh`, what is known stands."""
    prepared.build_all(tasks)
    tasks, found = [task for task in tasks if _checks(task)], {}
    for task in () if afresh else tasks:
        if (known := remembered(prepared, task)) and known.repeats >= repeats:
            found[task.key] = known
    waiting = [task for task in tasks if task.key not in found]
    tries: dict[str, dict[str, list[_Try]]] = {task.key: defaultdict(list) for task in waiting}
    try:
        _run_solutions(prepared, waiting, repeats, tries, _checks)
    finally:
        # Also after Ctrl-C, so that the next command goes on from here.
        for task in waiting:
            own = tries[task.key]
            if all(len(own[check]) >= _runs(task, check, repeats) for check in _checks(task)):
                found[task.key] = _assess(prepared, task, own, repeats)
                remember(prepared, task, found[task.key])
    return found


def try_once(prepared: PreparedRun) -> dict[str, str | None]:
    """By key, what goes wrong with a task's reference solution, or else with its empty one."""

    def one_check(task: RunnableTask) -> list[str]:
        return _checks(task)[-1:]

    prepared.build_all(prepared.tasks)
    tries: dict[str, dict[str, list[_Try]]] = {
        task.key: defaultdict(list) for task in prepared.tasks
    }
    _run_solutions(prepared, prepared.tasks, 1, tries, one_check)
    return {
        task.key: _fault(check, task, tries[task.key][check][0][0])
        for task in prepared.tasks
        for check in one_check(task)
    }


def _checks(task: RunnableTask) -> list[str]:
    """With no reference, a test.sh must still show that it starts, and which tests it has."""
    if task.lacks("reference"):
        return ["empty"] if task.has_test_script or task.harbor else []
    return [check for check in task.checks if not task.lacks(check)]


def _runs(task: RunnableTask, check: str, repeats: int) -> int:
    return 1 if task.lacks("reference") or _is_plain_reply(task, check) else repeats


def _is_plain_reply(task: RunnableTask, check: str) -> bool:
    """Whether no code runs, so that it takes no sandbox and always ends the same."""
    is_stated = task.spec.reference is not None and not task.spec.services
    return task.grader is None and (check == "empty" or (check == "reference" and is_stated))


def _run_solutions(
    prepared: PreparedRun,
    tasks: list[RunnableTask],
    repeats: int,
    tries: Mapping[str, dict[str, list[_Try]]],
    checks: Callable[[RunnableTask], list[str]],
) -> None:
    async def attempt(check: str, state: TaskState, task: RunnableTask) -> AttemptRecord:
        work = partial(_work_as_solution, check, prepared.suite.manifest.run.grader_time)
        runs: list[ScriptRun] = []
        record = await make_attempt(prepared, task, work, runs.append)
        tries[task.key][check].append((record, runs[0] if runs else None))
        return record

    jobs = []
    for check in EXPECTED:
        own = [task for task in tasks if check in checks(task)]
        for task in (task for task in own if _is_plain_reply(task, check)):
            record = AttemptRecord(answer=task.spec.reference if check == "reference" else "")
            verdicts.grade_answer(record, task, prepared.suite.manifest.rules)
            tries[task.key][check].append((record, None))
        own = [task for task in own if not _is_plain_reply(task, check)]
        job = Job(check, {"folder": "", "check": check}, own, JobHistory(), repeats)
        job.waiting = {
            (task.key, n + 1) for task in own for n in range(_runs(task, check, repeats))
        }
        jobs.append(job)
    logs = Path(mkdtemp(dir=prepared.scratch))
    run_jobs(
        jobs,
        lambda job: calibration_task(prepared, job, partial(attempt, job.name)),
        logs,
        prepared.parallel,
        prepared.on_event,
    )
    # An attempt whose sandbox did not start has only what Inspect logged.
    for job in jobs:
        for (key, _), logged in job.attempts.items():
            own_tries = tries[key][job.name]
            if len(own_tries) < _runs(prepared.suite.tasks[key], job.name, repeats):
                own_tries.append((AttemptRecord(reason=logged.reason, output=logged.output), None))


async def _work_as_solution(check: str, seconds: int, attempt: OpenAttempt) -> None:
    task, result = attempt.task, attempt.result
    if check == "empty":
        return
    if attempt.trial:
        await attempt.trial.solve()
    elif folder := task.part(_FOLDERS[check]):
        await copy_in(folder)
        if (folder / "solve.sh").is_file():
            variables = {**attempt.services.variables, "TASK": task.key}
            # The script is no part of the work that is graded.
            command = ["sh", "-c", "bash solve.sh && rm -f solve.sh"]
            ran = await run_command(command, None, variables, seconds)
            if not ran.ok:
                raise SuiteCodeFailed(f"{folder.name}/solve.sh failed: {ran.stderr}")
            result.answer = ran.stdout.strip()
    elif task.solver:
        work = Work(task.key, task.spec.prompt, "", "", attempt.services)
        reply = await verdicts.call_suite_code(
            load_function(task.root, task.solver, "solve"), work, seconds
        )
        result.answer = "" if reply is None else str(reply)
    else:
        result.answer = task.spec.reference or ""


def _assess(
    prepared: PreparedRun, task: RunnableTask, tries: Mapping[str, list[_Try]], repeats: int
) -> Calibration:
    rules, found = prepared.suite.manifest.rules, Calibration(records={}, repeats=repeats)
    runs = {check: [run for _, run in tries[check] if run] for check in EXPECTED}
    if task.has_test_script:
        found.standard = standard = standard_of(task, runs["empty"], runs["reference"])
        for record, run in (each for check in EXPECTED for each in tries[check]):
            if run:
                grade = judge(run, standard, rules.pass_threshold)
                verdicts.take_grade(record, grade, task.spec.trap, rules)
    for check in _checks(task):
        records = [record for record, _ in tries[check]]
        wrong = [record for record in records if _fault(check, task, record)]
        found.records[check] = record = (wrong or records)[0]
        if wrong and len(wrong) < len(records):
            count = f"in {len(wrong)} of {counted(len(records), 'run')}"
            found.faults[check] = f"is flaky: {count} it {_fault(check, task, record)}"
        elif fault := _fault(check, task, record):
            found.faults[check] = fault + _network_hint(task, record)
        if check == "stale" and task.spec.trap and record.trap != task.spec.trap:
            # A failure with another cause does not show that the trap works, so tell the site.
            record.cause = Cause.GRADER_MISMATCH.word
    if task.lacks("reference"):
        # Doing nothing may be right. It is only shown that the grader starts.
        if runs["empty"]:
            fault = _does_not_start(task, runs["empty"][0])
            found.faults = {"grader": fault} if fault else {}
    elif "reference" not in found.faults and (path := _in_history(prepared, task, found)):
        found.faults["reference"] = (
            f"can be read in the workspace's git history, in {quoted(path)}; give the "
            "workspace a history that ends before the fix"
        )
    return found


def _in_history(prepared: PreparedRun, task: RunnableTask, found: Calibration) -> str | None:
    files, environment = prepared.built(task).files, task.environment
    if environment.whole_history or not files:
        return None
    diff = found.records["reference"].diff or ""
    with TemporaryDirectory(dir=prepared.scratch) as folder:
        return solution_in_history(diff, files, cleaned_histories(environment.files, Path(folder)))


def _network_hint(task: RunnableTask, attempt: AttemptRecord) -> str:
    if task.environment.network == "all" or not NO_NETWORK.search(attempt.output):
        return ""
    needed = "all" if "solve.sh failed" in attempt.output else "grader"
    script = "its Dockerfile" if task.harbor else "setup.sh"
    advice = f'install what it needs in {script}, or give the task network = "{needed}"'
    return "" if task.environment.network == needed else f". It seems to need the network: {advice}"


def _fault(check: str, task: RunnableTask, attempt: AttemptRecord) -> str | None:
    said = f" ({last_line(attempt.output)})" if attempt.output.strip() else ""
    if attempt.outcome == "ungraded":
        return f"was not graded, for the reason {attempt.reason!r}{said}"
    if attempt.outcome != EXPECTED[check]:
        if cannot_start := check == "reference" and _CANNOT_START.search(attempt.output):
            said = f" ({last_line(cannot_start[0])})"
        return f"{attempt.outcome}, and should have {EXPECTED[check]}{said}"
    if check == "reference" and task.has_test_script and attempt.score not in (None, 1):
        return f"reached only a score of {attempt.score:.0%}{said}"
    if check == "stale" and task.spec.trap and attempt.trap != task.spec.trap:
        sprang = f"the trap {quoted(attempt.trap)}" if attempt.trap else "no trap"
        return f"failed on {sprang}, and should spring {quoted(task.spec.trap)}{said}"
    if check == "stale" and attempt.cause == "timeout":
        return "ran out of time, which shows nothing about the grader"
    return None


def _does_not_start(task: RunnableTask, run: ScriptRun) -> str | None:
    advice = f"If that is as it should be, add tasks/{task.key}/solution/ to show it"
    if run.tests is not None:
        return None
    if found := _CANNOT_START.search(run.output):
        return f"test.sh does not seem to start ({last_line(found[0])}). {advice}"
    if asks_for_report(task):
        said = run.unreadable or last_line(run.output)
        return f"test.sh writes no report when nothing is changed ({said}). {advice}"
    return None


def write_logs(prepared: PreparedRun, found: Calibrations, path: Path) -> None:
    """For a board to show. What the folder already says of a task is not written again."""

    async def attempt(check: str, state: TaskState, task: RunnableTask) -> AttemptRecord:
        return found[task.key].records[check]

    logs, jobs = read_logs(path), []
    for check in EXPECTED:
        tasks = [
            task for task in prepared.tasks if task.key in found and not task.lacks("reference")
        ]
        tasks = [task for task in tasks if check in found[task.key].records]
        job = Job(check, {"folder": logs.id, "check": check}, tasks, logs.of(check))
        for task in tasks:
            earlier, now = job.history.attempts.get((task.key, 1)), found[task.key].records[check]
            said = earlier and (earlier.digest, earlier.outcome, earlier.cause, earlier.trap)
            if said != (prepared.suite.digest(task), now.outcome, now.cause, now.trap):
                job.waiting.add((task.key, 1))
        jobs.append(job)
    task_of = partial(calibration_task, prepared, in_sandbox=False)
    # Its events would read as if the solutions ran a second time.
    run_jobs(jobs, lambda job: task_of(job, partial(attempt, job.name)), path, 100, ignore)


def faults_of(tasks: list[RunnableTask], found: Calibrations, *, needs_all: bool) -> Faults:
    """With `needs_all`, a solution that a task lacks is a fault too."""
    faults = Faults()
    for task in tasks:
        own = found[task.key].faults if task.key in found else {}
        lacking = {check: task.lacks(check) for check in task.checks} if needs_all else {}
        for check in (*EXPECTED, "grader"):
            if fault := lacking.get(check) or own.get(check):
                faults.add(f"task {quoted(task.key)}", check, fault)
    return faults


def warnings_of(found: Calibrations) -> Iterator[str]:
    for key, calibration in found.items():
        if never := (calibration.standard or Standard()).never_pass:
            yield (
                f"The reference solution of {quoted(key)} also fails "
                f"{counted(len(never), 'test')}, which no agent need pass: "
                f"{first_of(never, SHOWN_TESTS)}."
            )


def outcomes_of(task: RunnableTask, found: Calibrations) -> dict[str, str]:
    """By check, in a few words."""
    return {check: _outcome(found, check, task) for check in EXPECTED}


def _outcome(found: Calibrations, check: str, task: RunnableTask) -> str:
    if check not in task.checks:
        return NOT_NEEDED
    if task.lacks(check):
        return "missing (wrong)"
    if not (attempt := task.key in found and found[task.key].records.get(check)):
        return "not run"
    if fault := found[task.key].faults.get(check):
        return f"{'flaky' if fault.startswith('is flaky') else attempt.outcome} (wrong)"
    return f"failed on {attempt.trap}" if check == "stale" and attempt.trap else attempt.outcome
