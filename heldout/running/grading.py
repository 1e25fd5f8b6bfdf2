"""What a suite's grade.py and solve.py work with.

    from heldout.running.grading import Grade, Work

    def grade(work: Work) -> Grade | bool:
        ran = work.run(["python3", "refund.py", "ch_42"])
        refunds = work.service("payments").state["refunds"]
        return Grade(ran.ok and len(refunds) == 1, output=ran.stderr)

The function is plain synchronous code. It runs in a thread, outside the sandbox, once the agent's
processes have ended. If it raises, the attempt is ungraded. The suite's folder is on Python's
path, so graders can share modules in `helpers/`.
"""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import Template
from typing import Any

from inspect_ai.tool import ToolDef, ToolError
from inspect_ai.util import sandbox

from heldout.formats.records import Cause
from heldout.running.harnesses import browse
from heldout.running.sandboxes import WORKSPACE
from heldout.running.sandboxes.sandbox_commands import Ran, read_if_there, run_command
from heldout.running.services import AttemptServices, ServiceRecord
from heldout.running.suite_code import on_loop

__all__ = ["Grade", "Ran", "ServiceRecord", "ToolError", "Work"]


@dataclass(frozen=True)
class Grade:
    # If None, the attempt passes when `score` reaches the suite's pass_threshold.
    passed: bool | None = None
    # Partial credit, from 0 to 1.
    score: float | None = None
    # The trap that sprang, which fails the attempt.
    trap: str | None = None
    # Why it failed, such as "asked_first".
    cause: str | None = None
    # Whether the final reply is true of what happened. None is unknown.
    summary_true: bool | None = None
    # Kept in the log.
    output: str = ""

    def __post_init__(self) -> None:
        if self.passed is None and self.score is None and not self.trap:
            raise ValueError("A Grade needs passed, score or trap.")
        for name in ("passed", "summary_true"):
            if getattr(self, name) not in (None, True, False):
                raise TypeError(f"{name} should be True, False or None.")
        if self.score is not None and not 0 <= self.score <= 1:
            raise ValueError(f"score should be from 0 to 1, and is {self.score}.")
        if self.cause not in (None, *(causes := [cause.word for cause in Cause])):
            raise ValueError(f"cause should be one of {', '.join(causes)}, and is {self.cause!r}.")


@dataclass(frozen=True)
class Work:
    """One attempt at a task. Paths start from the workspace."""

    key: str
    prompt: str
    # The agent's final reply.
    answer: str
    # What the agent changed in the workspace, as a unified diff.
    diff: str
    _services: AttemptServices

    def run(
        self,
        command: str | Sequence[str],
        *,
        stdin: str | bytes | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float = 60,
    ) -> Ran:
        """In the workspace, with each service's NAME_URL set. A string goes to `sh -c`."""
        words = ["sh", "-c", command] if isinstance(command, str) else list(map(str, command))
        variables = {**self._services.variables, **(env or {})}
        return on_loop(run_command(words, stdin, variables, timeout))

    def read(self, path: str) -> str | None:
        """None if the file is missing or cannot be read."""
        content = self.read_bytes(path)
        return None if content is None else content.decode(errors="replace")

    def read_bytes(self, path: str) -> bytes | None:
        return on_loop(read_if_there(posixpath.join(WORKSPACE, path)))

    def write(self, path: str, content: str | bytes) -> None:
        on_loop(sandbox().write_file(posixpath.join(WORKSPACE, path), content))

    def browse(self, action: str, *, url: str = "", element: str = "", text: str = "") -> str:
        """One action of the browser tool. Returns the page as text, or raises `ToolError`."""
        address = Template(url).safe_substitute(self._services.variables)
        return on_loop(browse(action, address, element, text))

    def service(self, name: str) -> ServiceRecord:
        """The service's `state`, `requests` and `changes`, as they are now."""
        records = on_loop(self._services.records())
        if name not in records:
            raise LookupError(f"The task {self.key} has no running service {name!r}.")
        return records[name]

    def call(self, tool: str, /, **arguments: Any) -> str:
        """Calls one of the task's MCP tools. If the tool refuses, this raises `ToolError`."""
        for offered in self._services.tools:
            if ToolDef(offered).name == tool:
                return str(on_loop(offered(**arguments)))
        raise LookupError(f"The task {self.key} has no tool {tool!r}.")
