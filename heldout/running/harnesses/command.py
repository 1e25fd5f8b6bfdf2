"""Any program as a harness."""

from collections.abc import Mapping
from pathlib import Path

from inspect_ai.util import ExecResult

from heldout.running.harnesses.bridged import (
    BRIDGE_KEY,
    FILES,
    BridgedHarness,
    HarnessRound,
    Launch,
)
from heldout.running.harnesses.model_facts import ModelFacts
from heldout.running.sandboxes.commands import copy_paths_in

OWN_FILES = f"{FILES}/files"


def with_copies(command: list[str], files: Mapping[str, Path]) -> list[str]:
    return [f"{OWN_FILES}/{part}" if part in files else part for part in command]


class CommandHarness(BridgedHarness):
    name = "command"

    def __init__(
        self,
        command: list[str],
        files: Mapping[str, Path],
        programs: tuple[Path, ...],
        version: str | None,
    ) -> None:
        self._command, self._files = command, files
        self.programs, self.version = programs, version

    async def prepare(self, model: ModelFacts) -> None:
        if self._files:
            await copy_paths_in(self._files, OWN_FILES)

    def answer(self, result: ExecResult[str]) -> str:
        if not result.success:
            raise self.crash(result, result.stdout.strip())
        return result.stdout.strip()

    def launch(self, round: HarnessRound) -> Launch:
        # The program remembers no earlier round, so it gets everything each time.
        prompt = "\n\n".join(filter(None, [round.instructions, *round.prompts]))
        variables = {
            "OPENAI_BASE_URL": f"{round.url}/v1",
            "OPENAI_API_KEY": BRIDGE_KEY,
            "ANTHROPIC_BASE_URL": round.url,
            "ANTHROPIC_API_KEY": BRIDGE_KEY,
            "MODEL": round.model.id,
            "PROMPT_FILE": f"{FILES}/prompt.md",
            "AGENT_FILES": OWN_FILES,
        }
        if round.mcp_url:
            variables["MCP_URL"] = round.mcp_url
        parts = with_copies(self._command, self._files)
        command = [prompt if part == "{prompt}" else part for part in parts]
        return Launch(command, prompt, variables, {variables["PROMPT_FILE"]: prompt})
