"""What the coding agents share, and how pi, OpenCode and Claude Code are started."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from inspect_ai.util import ExecResult

from heldout.running.harnesses.bridge.mcp import SERVER_NAME
from heldout.running.harnesses.bridged import (
    BRIDGE_KEY,
    FILES,
    NATIVE_PROVIDERS,
    BridgedHarness,
    HarnessRound,
    Launch,
    ModelFacts,
)
from heldout.running.harnesses.context import Context
from heldout.running.harnesses.context_in_sandbox import link_context
from heldout.running.harnesses.harness import TRIAL_SECONDS, HarnessCrashed, has_program, program_in
from heldout.running.sandboxes import run_in_sandbox
from heldout.running.sandboxes.config import HarnessProgram, Program
from heldout.running.sandboxes.own_sandbox import NOT_FOUND, OwnSandbox
from heldout.running.sandboxes.sandbox_commands import own_config

INSTRUCTIONS = f"{FILES}/instructions.md"
# A model may think, or wait for its provider, for longer than a harness would wait by itself.
PATIENCE_MS = 24 * 60 * 60 * 1000
# The name in a harness's settings for any provider that is not native.
OTHER_PROVIDER = "bridge"


def version_in(printed: str) -> str | None:
    found = re.search(r"\d+(?:\.\d+)+(?:-[\w.]+)?", printed)
    return found and found[0]


def events_in(printed: str) -> Iterator[Any]:
    for line in printed.split("\n"):
        with suppress(ValueError):
            yield json.loads(line)


def _known(**facts: Any) -> dict[str, Any]:
    return {name: value for name, value in facts.items() if value is not None}


class CodingAgent(BridgedHarness):
    program: str
    package: str
    tested_version: str
    needs_trial = True
    # Always set, so that it asks for nothing over the network.
    variables: ClassVar[dict[str, str]]
    # The arguments that make it list the models that it knows.
    listing: tuple[str, ...] = ()
    # The others make do with sh.
    needs_bash = False
    # Where it looks for its user's own instructions file and skills/.
    own_folder: str
    instructions_file = "AGENTS.md"

    def __init__(self, programs: tuple[Program, ...], version: str) -> None:
        self.programs, self.version = programs, version
        self._listed: str | None = None

    async def fault_in(self, sandbox: OwnSandbox) -> str | None:
        command = [program_in(sandbox.config, self.program), "--version"]
        result = await sandbox.exec(command, env=self.variables, timeout=TRIAL_SECONDS)
        printed = (result.stdout + result.stderr).strip()
        if result.returncode == NOT_FOUND and "not found" in printed:
            return "its image lacks glibc for this machine's processor, as Alpine does"
        if not result.success or version_in(printed) != self.version:
            return (
                f"`{self.program} --version` should give {self.version}, and says: {printed[:500]}"
            )
        if self.needs_bash and not await has_program(sandbox, "bash"):
            return "its image has no bash"
        return None

    def bring_instead(self) -> bool:
        if self.programs:
            return False
        self.programs = (
            HarnessProgram(name=self.program, package=f"{self.package}@{self.version}"),
        )
        return True

    async def prepare(self, model: ModelFacts) -> None:
        if not self.programs:
            await self._check_version()
        if self.listing and model.provider and self._listed is None:
            keys = {f"{name.upper()}_API_KEY": BRIDGE_KEY for name in NATIVE_PROVIDERS}
            # In a home of its own, so that this attempt starts as all the others do.
            script = 'HOME=$(mktemp -d); cd; "$@"; rm -rf "$HOME"'
            command = [
                "sh",
                "-ec",
                script,
                "-",
                program_in(own_config(), self.program),
                *self.listing,
            ]
            result = await run_in_sandbox(command, variables=self.variables | keys, timeout=300)
            if not result.success:
                raise self.crash(result)
            self._listed = f"{result.stdout}\n{result.stderr}\n"

    async def give(self, context: Context) -> None:
        await super().give(context)
        await link_context(context, self.own_folder, self.instructions_file)

    def knows(self, model: ModelFacts) -> bool:
        """If so, it goes by its own facts about the model, as it does when run alone."""
        line = rf"^{model.provider}[/ ]+{re.escape(model.id)}\s"
        return bool(re.search(line, self._listed or "", re.MULTILINE))

    async def _check_version(self) -> None:
        """An image's own copy must be the version that goes on record."""
        result = await run_in_sandbox([self.program, "--version"])
        found = version_in(result.stdout + result.stderr) if result.success else None
        if found != self.version:
            raise HarnessCrashed(
                f"The image has {f'{self.name} {found}' if found else f'no {self.name}'}. "
                f"Add to it: npm install --global {self.package}@{self.version}"
            )


class Pi(CodingAgent):
    name = program = "pi"
    package = "@mariozechner/pi-coding-agent"
    tested_version = "0.73.1"
    variables: ClassVar = {"PI_OFFLINE": "1"}
    listing = ("--list-models",)
    own_folder = f"{FILES}/pi"

    def launch(self, round: HarnessRound) -> Launch:
        model, name = round.model, round.model.provider or OTHER_PROVIDER
        api, path = {
            "anthropic": ("anthropic-messages", ""),
            "openai": ("openai-responses", "/v1"),
            OTHER_PROVIDER: ("openai-completions", "/v1"),
        }[name]
        provider: dict[str, Any] = {"baseUrl": round.url + path, "apiKey": BRIDGE_KEY}
        if not self.knows(model):
            facts = _known(
                contextWindow=model.context,
                maxTokens=model.output,
                reasoning=model.reasoning,
                input=["text", "image"] if model.provider else None,
            )
            provider |= {"api": api, "models": [{"id": model.id} | facts]}
        settings = {"retry": {"provider": {"timeoutMs": PATIENCE_MS}}}
        files = {
            f"{self.own_folder}/models.json": json.dumps({"providers": {name: provider}}),
            f"{self.own_folder}/settings.json": json.dumps(settings),
        }
        variables = self.variables | {"PI_CODING_AGENT_DIR": self.own_folder}
        command = [
            program_in(round.sandbox, self.program),
            "--print",
            "--provider",
            name,
            "--model",
            model.id,
        ]
        if not round.is_first:
            command.append("--continue")
        if round.instructions:
            files[INSTRUCTIONS] = round.instructions
            command += ["--append-system-prompt", INSTRUCTIONS]
        if round.mcp_url:
            files[f"{FILES}/mcp.js"] = Path(__file__).with_name("pi_mcp.js").read_text("utf-8")
            variables["MCP_URL"] = round.mcp_url
            command += ["--extension", f"{FILES}/mcp.js"]
        return Launch(command, round.prompts[-1], variables, files)


class OpenCode(CodingAgent):
    name = program = "opencode"
    package = "opencode-ai"
    tested_version = "1.19.5"
    variables: ClassVar = {
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "npm_config_offline": "true",
    }
    listing = ("models",)
    own_folder = "${XDG_CONFIG_HOME:-$HOME/.config}/opencode"

    def launch(self, round: HarnessRound) -> Launch:
        model, name = round.model, round.model.provider or OTHER_PROVIDER
        provider: dict[str, Any] = {"options": {"baseURL": f"{round.url}/v1", "apiKey": BRIDGE_KEY}}
        if not model.provider:
            provider["npm"] = "@ai-sdk/openai-compatible"
        if not self.knows(model):
            facts = _known(
                # To OpenCode, 0 is unknown.
                limit={"context": model.context or 0, "output": model.output or 0},
                reasoning=model.reasoning,
                modalities={"input": ["text", "image"], "output": ["text"]}
                if model.provider
                else None,
            )
            provider["models"] = {model.id: facts}
        config: dict[str, Any] = {
            "provider": {name: provider},
            "model": f"{name}/{model.id}",
            "permission": "allow",
            "autoupdate": False,
            "snapshot": False,
            "share": "disabled",
        }
        files = {}
        if round.instructions:
            files[INSTRUCTIONS] = round.instructions
            config["instructions"] = [INSTRUCTIONS]
        if round.mcp_url:
            server = {"type": "remote", "url": round.mcp_url, "oauth": False, "timeout": 120_000}
            config["mcp"] = {SERVER_NAME: server}
        variables = self.variables | {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}
        if round.sandbox and round.sandbox.network == "all":
            # The agent's own npm would get it too.
            del variables["npm_config_offline"]
        # A given title saves the model call that would write one.
        session = ["--title", "Task"] if round.is_first else ["--continue"]
        command = [program_in(round.sandbox, self.program), "run", "--format", "json", *session]
        return Launch(command, round.prompts[-1], variables, files)

    def answer(self, result: ExecResult[str]) -> str:
        texts: list[str] = []
        failure = None
        for event in events_in(result.stdout):
            match event:
                case {"type": "step_start"}:
                    texts, failure = [], None
                case {"type": "text", "part": {"text": str(text)}}:
                    texts.append(text)
                case {"type": "error", "error": error}:
                    failure = error
        if failure:
            raise HarnessCrashed(f"opencode reported an error: {str(failure)[:2000]}")
        # It exits with 1 after an overflow, even if it then compacted and finished.
        if not result.success and not (result.returncode == 1 and texts):
            raise self.crash(result)
        return "\n".join(texts).strip()


class ClaudeCode(CodingAgent):
    name = "claude-code"
    program = "claude"
    package = "@anthropic-ai/claude-code"
    tested_version = "2.1.358"
    needs_bash = True
    own_folder = "${CLAUDE_CONFIG_DIR:-$HOME/.claude}"
    instructions_file = "CLAUDE.md"
    variables: ClassVar = {
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        # Lets it work without asking where the user is root, as in most images.
        "IS_SANDBOX": "1",
        "API_TIMEOUT_MS": str(PATIENCE_MS),
        "CLAUDE_STREAM_IDLE_TIMEOUT_MS": str(PATIENCE_MS),
    }

    def launch(self, round: HarnessRound) -> Launch:
        model = round.model
        variables = self.variables | {
            "ANTHROPIC_BASE_URL": round.url,
            "ANTHROPIC_API_KEY": BRIDGE_KEY,
            # Every call goes to the profile's model, so a subagent's must be written for it too.
            "CLAUDE_CODE_SUBAGENT_MODEL": model.id,
            "ANTHROPIC_DEFAULT_HAIKU_MODEL": model.id,
        }
        if model.provider != "anthropic" and model.context:
            variables["CLAUDE_CODE_MAX_CONTEXT_TOKENS"] = str(model.context)
        command = [program_in(round.sandbox, self.program), "--print", "--model", model.id]
        command += ["--permission-mode", "bypassPermissions"]
        files = {}
        if not round.is_first:
            command.append("--continue")
        if round.instructions:
            files[INSTRUCTIONS] = round.instructions
            command += ["--append-system-prompt-file", INSTRUCTIONS]
        if round.mcp_url:
            servers = {SERVER_NAME: {"type": "http", "url": round.mcp_url, "alwaysLoad": True}}
            command += ["--mcp-config", json.dumps({"mcpServers": servers})]
        return Launch(command, round.prompts[-1], variables, files)
