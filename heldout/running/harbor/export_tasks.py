"""`heldout suite export --harbor`: a suite's tasks, for Harbor to run to the same verdicts."""

import json
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from heldout.faults import Refused
from heldout.running.attempts.attempt import START_SECONDS
from heldout.running.attempts.prepared_run import PreparedRun
from heldout.running.calibration import calibrating
from heldout.running.engine.preparing import prepare_run
from heldout.running.events import OnEvent, ignore
from heldout.running.graders import guard_script, guarding, pass_rule_script
from heldout.running.graders.standards import Standard
from heldout.running.harbor.exported_image import PYTHON, SCRIPT, write_environment
from heldout.running.sandboxes.config import AGENT_ID, WORKSPACE
from heldout.running.sandboxes.docker.images import NOTES
from heldout.suites import harbor_task
from heldout.suites.documents import toml_pairs
from heldout.suites.environment import leads_outside
from heldout.suites.folder import LITTER, RunnableTask, SuiteFolder, files_in
from heldout.suites.starter import filling

# What a profile with no limit has.
_AGENT_SECONDS = 3600
# On top of the grader's own time, for putting files back.
_SPARE_SECONDS = 300
_SOLVE = f"""\
#!/bin/bash
set -e
cd {WORKSPACE}
(cd /solution/files && ls -A | tar -cf - -T -) | tar -xpf -
if [ -f /solution/files/solve.sh ]; then bash solve.sh && rm -f solve.sh; fi
"""


@dataclass(frozen=True)
class ExportRequest:
    suite: SuiteFolder
    # A new folder.
    out: Path
    # Where the tasks calibrate, and how many at once.
    sandbox: str | None = None
    parallel: int = 4


@dataclass(frozen=True)
class ExportResult:
    written: int
    # By key, why.
    left_out: dict[str, str]


def export_tasks(request: ExportRequest, on_event: OnEvent = ignore) -> ExportResult:
    suite, folder = request.suite, request.out
    if folder.resolve().is_relative_to(suite.root / "tasks"):
        raise Refused(f"{folder} is among the suite's own tasks. Name a folder outside them.")
    left_out = {key: why for key, task in suite.tasks.items() if (why := _obstacle(suite, task))}
    names, owners = {key: key.replace("/", "-") for key in suite.tasks}, dict[str, str]()
    for key in (key for key in suite.tasks if key not in left_out):
        if (owner := owners.setdefault(names[key], key)) != key:
            left_out[key] = f"would have the same folder as {owner}"
    tasks = [task for key, task in suite.tasks.items() if key not in left_out]
    with filling(folder):
        for task in tasks:
            if task.harbor:
                shutil.copytree(task.harbor.folder, folder / names[task.key], symlinks=True)
        if native := [task for task in tasks if not task.harbor]:
            with prepare_run(
                suite, native, request.sandbox, request.parallel, None, on_event
            ) as prepared:
                left_out |= _write_native(prepared, {k: folder / name for k, name in names.items()})
        lines = [f"{key}: {why}" for key, why in left_out.items()]
        if not (count := len(suite.tasks) - len(left_out)):
            raise Refused("\n  ".join(["No task can be written for Harbor.", *lines]))
    return ExportResult(count, left_out)


def _obstacle(suite: SuiteFolder, task: RunnableTask) -> str | None:
    if suite.manifest.run.inspect_task:
        return "is a sample of an Inspect task"
    if task.harbor:
        return task.spec.reward and "is judged by its `reward`, which a task.toml cannot choose"
    if task.grader is None:
        return "is graded by its reply, which Harbor's verifiers do not get"
    if not task.has_test_script:
        return "has a grade.py, which runs outside the sandbox"
    if task.spec.services:
        return "has services, which Harbor cannot keep from the agent"
    for part in filter(None, map(task.part, ("grader", "solution"))):
        for file in files_in(part.resolve()):
            if leads_outside(file, part) or not file.exists():
                return f"has a link out of {part.name}/, {file.name}, which Harbor refuses"
    return None


def _write_native(prepared: PreparedRun, folders: dict[str, Path]) -> dict[str, str]:
    """Calibration finds the tests that decide. Returns why each task is left out."""
    left_out = prepared.unbuildable(prepared.tasks)
    tasks = [task for task in prepared.tasks if task.key not in left_out]
    found = calibrating.calibrate(prepared, tasks, calibrating.REPEATS, afresh=False)
    for task in tasks:
        standard = found[task.key].standard or Standard()
        if faults := found[task.key].faults:
            said = "; ".join(f"{check}: {fault}" for check, fault in faults.items())
            left_out[task.key] = f"does not calibrate ({said})"
        elif standard.is_abridged:
            left_out[task.key] = "needs solution/, to find the full names of its `must_pass`"
        else:
            _write_task(prepared, task, standard, folders[task.key])
    return left_out


def _write_task(
    prepared: PreparedRun, task: RunnableTask, standard: Standard, folder: Path
) -> None:
    def copy(source: Path, name: str) -> None:
        shutil.copytree(
            source, folder / name, symlinks=True, ignore=shutil.ignore_patterns(*LITTER)
        )

    def script(name: str, text: str) -> None:
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)

    assert task.grader
    manifest, prompt = prepared.suite.manifest, task.spec.prompt
    copy(task.grader.parent, "tests/grader")
    write_environment(task, folder / "environment", Path(mkdtemp(dir=prepared.scratch)))
    # Harbor drops first lines that mention a canary, but none after an empty line.
    prompt = prompt if harbor_task.without_canary(prompt) == prompt else f"\n{prompt}"
    (folder / harbor_task.INSTRUCTION).write_text(f"{prompt}\n", "utf-8")
    (folder / harbor_task.CONFIG).write_text(_config(prepared, task), "utf-8")
    terms = standard.model_dump(exclude={"never_pass", "is_abridged"}) | {
        "task": task.key,
        "threshold": manifest.rules.pass_threshold,
        "seconds": manifest.run.grader_time,
        "keep_running": task.environment.keep_running,
        "rules": guarding.RULES,
    }
    (folder / "tests/terms.json").write_text(json.dumps(terms, indent=1, default=sorted))
    shutil.copyfile(SCRIPT, folder / "tests/verify.py")
    for module in (guard_script, pass_rule_script):
        shutil.copyfile(file := Path(str(module.__file__)), folder / "tests" / file.name)
    script("tests/test.sh", f"#!/bin/bash\nexec {PYTHON} /tests/verify.py\n")
    if solution := task.part("solution"):
        copy(solution, "solution/files")
        script("solution/solve.sh", _SOLVE)


def _config(prepared: PreparedRun, task: RunnableTask) -> str:
    environment, run = task.environment, prepared.suite.manifest.run
    limits = prepared.limits(environment)
    tables: dict[str, dict[str, Any]] = {
        "metadata": {"category": task.spec.category} if task.spec.category else {},
        "environment": {
            "network_mode": "public" if environment.network == "all" else "no-network",
            "build_timeout_sec": 3600,
            "memory_mb": limits.memory_mb,
        },
        "agent": {"user": f"{AGENT_ID}:{AGENT_ID}", "timeout_sec": _AGENT_SECONDS},
        "verifier": {"user": "root", "timeout_sec": run.grader_time + _SPARE_SECONDS},
        "solution": {"env": {"TASK": task.key}},
    }
    if environment.network == "grader":
        tables["verifier"]["network_mode"] = "public"
    if environment.start:
        # Harbor has no other step between the container's start and the agent's.
        command = f"{PYTHON} {NOTES}/task.py start {shlex.quote(task.key)}"
        check = {"command": command, "timeout_sec": START_SECONDS, "retries": 1}
        tables["environment.healthcheck"] = check
    parts = (
        "\n".join([f"[{name}]", *toml_pairs(table)]) for name, table in tables.items() if table
    )
    return "\n\n".join(['schema_version = "1.4"', *parts]) + "\n"
