"""The start of every command: checks the sandbox and the suite's code, before any model call."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from heldout.faults import Refused
from heldout.running.attempts.attempt import service_specs
from heldout.running.attempts.prepared_run import PreparedRun
from heldout.running.engine import existing_inspect_task
from heldout.running.engine.run_jobs import start_inspect
from heldout.running.events import OnEvent
from heldout.running.host import build_cache
from heldout.running.host.scratch import scratch_folder
from heldout.running.sandboxes import choose_sandbox
from heldout.running.services import check_service
from heldout.running.suite_code import load_function
from heldout.suites.folder import RunnableTask, SuiteFolder


@contextmanager
def prepare_run(
    suite: SuiteFolder,
    tasks: list[RunnableTask],
    sandbox: str | None,
    parallel: int,
    out: Path | None,
    on_event: OnEvent,
    hidden: tuple[Path, ...] = (),
) -> Iterator[PreparedRun]:
    if out and any(
        out.resolve().is_relative_to(suite.root / name)
        for name in ("tasks", "services", "helpers", "docs")
    ):
        raise Refused(f"{out} is among the suite's own files. Give --out another folder.")
    start_inspect()
    choice = choose_sandbox(
        sandbox, hidden=[suite.root, *([out] if out else []), *hidden], on_event=on_event
    )
    with build_cache.in_use(), scratch_folder("heldout-") as scratch:
        prepared = PreparedRun(suite, tasks, choice, parallel, scratch, on_event)
        _check_suite(prepared)
        yield prepared


def _check_suite(prepared: PreparedRun) -> None:
    """Loads the suite's Python, so that a fault in it shows before any model call."""
    suite = prepared.suite
    if suite.manifest.run.inspect_task:
        existing_inspect_task.check_inspect_task(suite, prepared.tasks)
        return
    for task in prepared.tasks:
        if task.grader and task.grader.suffix == ".py":
            load_function(suite.root, task.grader, "grade")
        if task.solver:
            load_function(suite.root, task.solver, "solve")
    if any(service.mcp for service in suite.manifest.services.values()):
        # It is slow to import, and no attempt's clock runs yet.
        import heldout.running.services.mcp_tools  # noqa: F401
    if prepared.sandbox.runs_services_here:
        specs = (spec for task in prepared.tasks for spec in service_specs(suite, task))
        for spec in dict.fromkeys(specs):
            check_service(spec)
