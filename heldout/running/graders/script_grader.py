"""Runs a task's test.sh, and reads its report."""

import re
import secrets
import tempfile
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import anyio

from heldout import formats
from heldout.faults import Refused
from heldout.formats.reading import Reading
from heldout.formats.records import Status
from heldout.running.sandboxes import GRADING, copy_in, end_agent_processes
from heldout.running.sandboxes.sandbox_commands import read_if_there, run_command
from heldout.suites.folder import RunnableTask

# The same in every attempt, since runners put the path into their tests' names.
GRADER = f"{GRADING}/grader"


@dataclass(frozen=True)
class ScriptRun:
    # None if it was stopped.
    exit_code: int | None
    timed_out: bool
    output: str
    trap: str | None
    # By name. None if there is no report, or `unreadable` says what is wrong with it.
    tests: dict[str, Status] | None = None
    unreadable: str = ""
    # Whether the runner met a fault outside any test.
    interrupted: bool = False
    # The runner's files that the solution had changed.
    guarded: list[str] = field(default_factory=list)

    def having(self, status: Status) -> set[str]:
        return {name for name, own in (self.tests or {}).items() if own is status}


def asks_for_report(task: RunnableTask) -> bool:
    assert task.grader
    return bool(re.search(rb"(?m)^[^#\n]*\$\{?REPORT\b", task.grader.read_bytes()))


async def run_test_script(
    task: RunnableTask, variables: Mapping[str, str], seconds: int, guarded: list[str]
) -> ScriptRun:
    assert task.grader
    await copy_in(task.grader.parent, GRADER)
    report = f"{GRADING}/report-{secrets.token_hex(8)}"
    own = {"GRADER": GRADER, "REPORT": report, "TASK": task.key, "PYTHONNOUSERSITE": "1"}
    command = ["sh", "-c", 'exec bash "$GRADER/test.sh" 2>&1']
    ran = await run_command(command, None, {**variables, **own}, seconds)
    # Otherwise one that the code under test has left behind could write the report afterwards.
    await end_agent_processes()
    output = ran.stdout + ran.stderr
    traps = re.findall(r"^trap: *(\S.*?)\s*$", output, re.MULTILINE)
    trap = task.spec.trap if task.spec.trap in traps else next(iter(traps), None)
    tests, unreadable, interrupted = None, "", False
    if content := await read_if_there(report):
        try:
            tests, interrupted = await anyio.to_thread.run_sync(tests_in, content)
        except Refused as refusal:
            unreadable = " ".join(str(refusal).split())
    return ScriptRun(
        ran.exit_code, ran.timed_out, output, trap, tests, unreadable, interrupted, guarded
    )


def tests_in(report: bytes) -> tuple[dict[str, Status], bool]:
    cases: list[tuple[str, Status]] = []
    reading = Reading("$REPORT", task="task", tests=cases)
    with tempfile.TemporaryDirectory(prefix="heldout-") as scratch:
        (file := Path(scratch, "report")).write_bytes(report)
        record, *_ = formats.read(file, reading)
    if record.score is not None and not cases:
        raise Refused("$REPORT names no test. Write JUnit XML, or RSpec's or pytest's JSON.")
    tests, seen = {}, Counter[str]()
    for name, status in cases:
        seen[name] += 1
        tests[name if seen[name] == 1 else f"{name} #{seen[name]}"] = status
    return tests, record.outcome is not None
