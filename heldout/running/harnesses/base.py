"""What every harness offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from inspect_ai.agent import Agent
from inspect_ai.tool import Tool


class HarnessCrashed(RuntimeError):
    """The harness ended with an error, was killed, or could not run."""

    def __init__(self, message: str, answer: str = "") -> None:
        super().__init__(message)
        # What it had answered by then.
        self.answer = answer


class Harness(ABC):
    name: str
    version: str | None
    # What the sandbox must have from this machine.
    programs: tuple[Path, ...] = ()

    @abstractmethod
    def agent(
        self,
        *,
        instructions: str = "",
        tools: Sequence[Tool] = (),
        variables: Mapping[str, str] | None = None,
    ) -> Agent:
        """An agent for one attempt. Its commands get `variables` in their environment."""
