"""Inspect's own agent loop, with the tools that a profile names."""

from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from inspect_ai.agent import Agent, AgentState, agent_with, react
from inspect_ai.model import ChatMessageSystem
from inspect_ai.tool import Tool

from heldout.running.bookkeeping.clock import not_the_agents_time
from heldout.running.harnesses.browser_script import BROWSERS
from heldout.running.harnesses.context import CONTEXT, Context
from heldout.running.harnesses.context_in_sandbox import copy_context
from heldout.running.harnesses.docs_search import DocsIndex, docs_tool
from heldout.running.harnesses.harness import Harness, has_program
from heldout.running.harnesses.tools import browser_tool, editor_tool, terminal_tool
from heldout.running.sandboxes.own_sandbox import OwnSandbox

TOOL_NAMES = ("terminal", "editor", "browser", "docs")
NO_BROWSER = "The browser tool needs Chromium (on Debian: apt install chromium)."


def _skill_list(context: Context) -> str:
    lines = [f"- {s.name}: {s.description} ({CONTEXT}/{s.path})" for s in context.skills]
    start = "You have these skills. When one fits the task, read its file and follow it."
    return "\n".join([start, *lines]) if lines else ""


class React(Harness):
    name = "react"

    def __init__(self, tools: Sequence[str], docs: DocsIndex, browser: Path | None) -> None:
        self._tools, self._docs = tools, docs
        self.version = version("inspect-ai")
        self.programs = (browser,) if browser else ()
        self.needs_trial = "browser" in tools

    async def fault_in(self, sandbox: OwnSandbox) -> str | None:
        found = [name for name in BROWSERS if await has_program(sandbox, name)]
        return None if found else f"its image has no browser. {NO_BROWSER}"

    def agent(
        self,
        *,
        instructions: str = "",
        tools: Sequence[Tool] = (),
        variables: Mapping[str, str] | None = None,
        context: Context | None = None,
    ) -> Agent:
        makers: dict[str, Callable[[], Tool]] = {
            "terminal": lambda: terminal_tool(variables or {}),
            "editor": editor_tool,
            "browser": lambda: browser_tool(variables or {}),
            "docs": lambda: docs_tool(self._docs),
        }
        # With no submit tool, the first reply that calls no tool is the final answer.
        loop = react(
            prompt=None, tools=[*(makers[name]() for name in self._tools), *tools], submit=False
        )

        if context:
            parts = [instructions, context.instructions(), _skill_list(context)]
            instructions = "\n\n".join(filter(None, parts))

        async def execute(state: AgentState) -> AgentState:
            first = state.messages[0]
            if instructions and (first.role, first.text) != ("system", instructions):
                if context:
                    with not_the_agents_time():
                        await copy_context(context)
                state.messages.insert(0, ChatMessageSystem(content=instructions))
            return await loop(state)

        return agent_with(execute, name=self.name, description="Inspect's agent loop")
