"""Where an attempt runs.

Before any model call (both raise `Refused`, with what to do):

    choice = choose_sandbox(name, hidden=[suite_folder, output_folder])  # None: bubblewrap
    spec = choice.spec(limits, services=["payments"], programs=harness.programs)

`spec` goes to Inspect's `Task` or `Sample`. Then, inside the attempt:

    await copy_in(task_folder / "environment", WORKSPACE)
    ...                                  # the agent works
    await end_agent_processes()          # files and services stay
    await copy_in(task_folder / "grader", GRADING)
    await run_in_sandbox(["sh", f"{GRADING}/test.sh"], variables=services.variables)

Commands start in `WORKSPACE`, which is a path inside the sandbox only. `/tmp` and `$HOME` are
writable too, and the agent may have left anything in them. All three functions raise
`SandboxDied` if the sandbox is gone. `run_in_sandbox` also raises `TimeoutError`, and Inspect's
`OutputLimitExceededError` for a command that prints more than the limit.
"""

from heldout.running.sandboxes.choice import SANDBOX_NAMES, SandboxChoice, choose_sandbox
from heldout.running.sandboxes.config import GRADING, WORKSPACE, SandboxDied, SandboxLimits
from heldout.running.sandboxes.sandbox_commands import (
    copy_in,
    copy_paths_in,
    end_agent_processes,
    own_python,
    run_in_sandbox,
    workspace,
)

__all__ = [
    "GRADING",
    "SANDBOX_NAMES",
    "WORKSPACE",
    "SandboxChoice",
    "SandboxDied",
    "SandboxLimits",
    "choose_sandbox",
    "copy_in",
    "copy_paths_in",
    "end_agent_processes",
    "own_python",
    "run_in_sandbox",
    "workspace",
]
