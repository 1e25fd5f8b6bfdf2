"""Grades an agent that breaks its own sandbox, so that it cannot escape a failure that way."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from inspect_ai.event import ModelEvent
from inspect_ai.log import transcript
from inspect_ai.util import OutputLimitExceededError

from heldout.running.bookkeeping.attempt_record import AttemptRecord
from heldout.running.harnesses import AgentFailed, HarnessCrashed
from heldout.running.sandboxes import SandboxDied, end_agent_processes, run_in_sandbox, workspace
from heldout.running.sandboxes.bubblewrap.sandbox import current_bubblewrap
from heldout.running.suite_code import SuiteCodeFailed

# Prints each folder that does not take a quarter of a megabyte.
_PROBE = """
for folder in /tmp /var/tmp "$0" "$HOME"; do
    file=$(mktemp -p "$folder") && head -c 262144 /dev/zero >"$file" || echo "$folder"
    rm -f "$file"
done
"""


@asynccontextmanager
async def catch_damage_to_work(result: AttemptRecord) -> AsyncIterator[None]:
    """Once the model has had its turn, a harness's error ends the work as it stands."""
    try:
        yield
    except HarnessCrashed as crash:
        if not (isinstance(crash, AgentFailed) or _model_has_replied()):
            raise
        await end_agent_processes()
        result.answer = crash.answer or result.answer
        result.damage = await _unwritable_folder() or f"The harness failed: {crash}"
    except OSError:
        if not _model_has_replied():
            raise
        await end_agent_processes()
        result.damage = await _unwritable_folder()
        if not result.damage:
            raise


@asynccontextmanager
async def catch_damage_to_grading(result: AttemptRecord) -> AsyncIterator[None]:
    """Fails the attempt if the grader breaks down in a folder that was already unwritable."""
    unwritable = await _unwritable_folder() if _model_has_replied() else None
    result.damage = result.damage or unwritable
    try:
        yield
    except (SandboxDied, SuiteCodeFailed) as error:
        if not unwritable:
            raise
        result.outcome, result.damage = "failed", unwritable
        result.output = f"{unwritable} So it could not be graded: {error}"


def _model_has_replied() -> bool:
    outputs = (event.output for event in transcript().events if isinstance(event, ModelEvent))
    return any(output.choices for output in outputs)


async def _unwritable_folder() -> str | None:
    # A container shares its disk, which something else may have filled.
    if not current_bubblewrap():
        return None
    # The task's PATH may hold a program of the agent's, which could start processes anew.
    command, system = ["/bin/sh", "-c", _PROBE, workspace()], {"PATH": "/usr/bin:/bin"}
    try:
        probe = await run_in_sandbox(command, variables=system, folder="/", timeout=60)
    except (OSError, OutputLimitExceededError):
        # Only an agent that is root can bring this about.
        return "The agent left the system's shell unusable."
    folders = ", ".join(probe.stdout.split())
    return f"The agent left {folders} full or unwritable." if folders else None
