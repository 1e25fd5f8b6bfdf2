"""Scripted models: a Python function stands in for the model, with no key and no server.

    # scripted.py, in the suite's folder
    from heldout.running.scripted import Call, Turn

    def careful(turn: Turn):
        if turn.reviewing:
            return "ACCEPT"
        if not turn.results:
            return Call("terminal", command="cat notes.txt")
        return f"The notes say: {turn.results[-1]}"

A profile names it with `provider = "scripted"` and `settings.script = "scripted.py:careful"`.
The function returns a reply, a `Call`, or a list of calls. If it raises, the provider has failed.
Its token counts are made up: one token for every four characters.
"""

import json
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from inspect_ai.model import (
    ChatCompletionChoice,
    ChatMessage,
    ChatMessageAssistant,
    GenerateConfig,
    ModelAPI,
    ModelOutput,
    ModelUsage,
    modelapi,
)
from inspect_ai.tool import ToolCall, ToolChoice, ToolInfo

from heldout.faults import Refused
from heldout.running.harnesses.reviewer import NOTES_OPENING, REVIEWER_ROLE
from heldout.running.suite_code import in_thread, load_function

__all__ = ["Call", "Turn"]

PROVIDER = "scripted"


class Call:
    """A tool call, such as `Call("list_invoices", customer="cus_1")`."""

    def __init__(self, tool: str, /, **arguments: Any) -> None:
        self.tool, self.arguments = tool, arguments


class _Pause(BaseException):
    """Stops a script at a call that has no result yet. No `except Exception` of its own sees it."""


@dataclass(frozen=True)
class Turn:
    """All that a model would see."""

    messages: list[ChatMessage]
    # The names of the tools on offer.
    tools: list[str]
    _calls: list[Call] = field(default_factory=list)

    def call(self, tool: str, /, **arguments: Any) -> str:
        """Calls a tool and returns its result, so that a script can be straight-line code.

        The script starts again at each turn, so it must make the same calls in the same order.
        """
        self._calls.append(Call(tool, **arguments))
        if len(self._calls) > len(results := self.results):
            raise _Pause(self._calls[-1])
        return results[len(self._calls) - 1]

    @property
    def prompt(self) -> str:
        """The first user message: the task or, for the reviewer, the task and the work."""
        return next((each.text for each in self.messages if each.role == "user"), "")

    @property
    def reviewing(self) -> bool:
        """Whether this is the reviewer's turn, to which the reply is "ACCEPT" or notes."""
        return any(each.role == "system" and each.text == REVIEWER_ROLE for each in self.messages)

    @property
    def notes(self) -> str | None:
        """What the reviewer wrote, in the round after a review."""
        said = (each.text for each in self.messages if each.role == "user")
        return next((t.split(NOTES_OPENING)[-1].strip() for t in said if NOTES_OPENING in t), None)

    @property
    def results(self) -> list[str]:
        """What the tools have returned in this round, oldest first."""
        found: list[str] = []
        for message in self.messages:
            if message.role == "tool":
                found.append(message.error.message if message.error else message.text)
            elif message.role == "user" and NOTES_OPENING in message.text:
                found.clear()
        return found


Script = Callable[[Turn], str | Call | Sequence[Call]]


def load_script(root: Path, name: str) -> Script:
    file, _, function = name.rpartition(":")
    if not file:
        raise Refused('should be FILE:FUNCTION, such as "scripted.py:careful"')
    return load_function(root, root / file, function)


class ScriptedModel(ModelAPI):
    def __init__(self, model_name: str, *, root: str, script: str, **standard: Any) -> None:
        super().__init__(model_name, config=standard.get("config") or GenerateConfig())
        self._script = load_script(Path(root), script)

    def max_connections(self) -> int:
        return 1000

    def _next_step(self, turn: Turn) -> object:
        try:
            return self._script(turn)
        except _Pause as pause:
            return pause.args[0]

    async def generate(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> ModelOutput:
        turn = Turn(list(input), [tool.name for tool in tools])
        said = await in_thread(lambda: self._next_step(turn))
        if not isinstance(said, str | Call | list | tuple):
            raise TypeError(f"A script returns text, a Call or a list of them, not {said!r}.")
        calls = [] if isinstance(said, str) else [said] if isinstance(said, Call) else said
        message = ChatMessageAssistant(
            content=said if isinstance(said, str) else "",
            tool_calls=[ToolCall(uuid.uuid4().hex, c.tool, c.arguments) for c in calls] or None,
            model=self.model_name,
        )
        sent, written = sum(map(_tokens, input)), _tokens(message)
        choice = ChatCompletionChoice(
            message=message, stop_reason="tool_calls" if calls else "stop"
        )
        usage = ModelUsage(input_tokens=sent, output_tokens=written, total_tokens=sent + written)
        return ModelOutput(model=self.model_name, choices=[choice], usage=usage)


def _tokens(message: ChatMessage) -> int:
    calls = message.tool_calls or [] if message.role == "assistant" else []
    return 1 + (len(message.text) + sum(len(json.dumps(call.arguments)) for call in calls)) // 4


@modelapi(name=PROVIDER)
def _provider() -> type[ModelAPI]:
    return ScriptedModel
