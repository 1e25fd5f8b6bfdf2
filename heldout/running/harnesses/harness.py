"""What every harness offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from inspect_ai.agent import Agent
from inspect_ai.tool import Tool

from heldout.running.harnesses.context import Context
from heldout.running.sandboxes.config import HARNESS, Program, SandboxConfig
from heldout.running.sandboxes.own_sandbox import OwnSandbox

TRIAL_SECONDS = 120


class HarnessCrashed(RuntimeError):
    """The harness ended with an error, was killed, or could not run."""

    def __init__(self, message: str, answer: str = "") -> None:
        super().__init__(message)
        # What it had answered by then.
        self.answer = answer


class AgentFailed(HarnessCrashed):
    """An attached agent's own fault, whether or not the model has had a turn."""


class Harness(ABC):
    name: str
    version: str | None
    # What the sandbox must have from this machine.
    programs: tuple[Program, ...] = ()
    # Whether an image may lack something that it needs.
    needs_trial = False

    async def fault_in(self, sandbox: OwnSandbox) -> str | None:
        """Why it cannot run there."""
        return None

    def bring_instead(self) -> bool:
        """Stops relying on a copy in the image, if it did."""
        return False

    @abstractmethod
    def agent(
        self,
        *,
        instructions: str = "",
        tools: Sequence[Tool] = (),
        variables: Mapping[str, str] | None = None,
        context: Context | None = None,
    ) -> Agent:
        """An agent for one attempt. Its commands get `variables` in their environment."""


def program_in(config: SandboxConfig | None, name: str) -> str:
    """How a sandbox starts the harness's program."""
    return f"{HARNESS}/{name}" if config and config.copied else name


async def has_program(sandbox: OwnSandbox, name: str) -> bool:
    found = await sandbox.exec(["sh", "-c", 'command -v "$0"', name], timeout=TRIAL_SECONDS)
    return found.success
