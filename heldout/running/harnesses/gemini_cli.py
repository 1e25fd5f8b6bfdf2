"""How Gemini CLI is started, and pointed at the bridge."""

import json
from typing import Any, ClassVar

from inspect_ai.util import ExecResult

from heldout.running.harnesses.bridge.mcp import SERVER_NAME
from heldout.running.harnesses.bridged import BRIDGE_KEY, FILES, HarnessRound, Launch
from heldout.running.harnesses.coding_agents import PATIENCE_MS, CodingAgent, events_in
from heldout.running.harnesses.context import CONTEXT
from heldout.running.harnesses.harness import program_in

_HOME = f"{FILES}/gemini"
# It takes any model to have this window, and compresses its history at half of it.
_WINDOW = 1_048_576
_INSTRUCTIONS = "PROFILE_INSTRUCTIONS.md"


class GeminiCli(CodingAgent):
    name = "gemini-cli"
    program = "gemini"
    package = "@google/gemini-cli"
    tested_version = "0.72.0"
    needs_bash = True
    # It would start Node again by a path that a copy of Node may not run from.
    variables: ClassVar = {"GEMINI_CLI_NO_RELAUNCH": "1"}
    own_folder = f"{_HOME}/.gemini"
    instructions_file = "GEMINI.md"

    def launch(self, round: HarnessRound) -> Launch:
        model = round.model
        settings: dict[str, Any] = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "model": {"requestTimeoutMs": PATIENCE_MS},
            "context": {},
        }
        files = {}
        if model.context and not model.id.startswith(("gemini-", "gemma-")):
            settings["model"]["compressionThreshold"] = min(model.context / _WINDOW, 1) / 2
        if round.instructions:
            # It cannot add to its system prompt, except by a file like GEMINI.md.
            files[f"{self.own_folder}/{_INSTRUCTIONS}"] = round.instructions
            settings["context"]["fileName"] = [self.instructions_file, _INSTRUCTIONS]
        if round.has_context:
            # Its file tools reach only the folders that it is told of.
            settings["context"]["includeDirectories"] = [CONTEXT]
        if round.mcp_url:
            settings["mcpServers"] = {SERVER_NAME: {"httpUrl": round.mcp_url, "trust": True}}
        files[f"{self.own_folder}/settings.json"] = json.dumps(settings)
        variables = self.variables | {
            "GEMINI_CLI_HOME": _HOME,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GOOGLE_GEMINI_BASE_URL": round.url,
            "GEMINI_API_KEY": BRIDGE_KEY,
            # A workspace's own settings may ask for its sandbox.
            "GEMINI_SANDBOX": "false",
        }
        command = [program_in(round.sandbox, self.program), "--model", model.id, "--yolo"]
        command += ["--output-format", "stream-json"]
        command += [] if round.is_first else ["--resume", "latest"]
        return Launch(command, round.prompts[-1], variables, files)

    def answer(self, result: ExecResult[str]) -> str:
        if not result.success:
            raise self.crash(result)
        text = ""
        for event in events_in(result.stdout):
            match event:
                case {"type": "tool_use"}:
                    text = ""
                case {"type": "message", "role": "assistant", "content": str(more)}:
                    text += more
        return text.strip()
