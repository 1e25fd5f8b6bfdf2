"""How Codex CLI is started, and pointed at the bridge."""

import re
from typing import Any, ClassVar

import tomlkit

from heldout.running.harnesses.bridge.mcp import SERVER_NAME
from heldout.running.harnesses.bridged import BRIDGE_KEY, HarnessRound, Launch, ModelFacts
from heldout.running.harnesses.coding_agents import OTHER_PROVIDER, PATIENCE_MS, CodingAgent
from heldout.running.harnesses.harness import program_in


class Codex(CodingAgent):
    name = program = "codex"
    package = "@openai/codex"
    tested_version = "0.177.4"
    variables: ClassVar = {}
    listing = ("debug", "models", "--bundled")
    # With its folder under /tmp, it would make no `apply_patch` command.
    own_folder = "/var/tmp/.codex"

    def knows(self, model: ModelFacts) -> bool:
        return bool(re.search(rf'"slug":\s*"{re.escape(model.id)}"', self._listed or ""))

    def launch(self, round: HarnessRound) -> Launch:
        # Under the name "OpenAI", it would ask the provider to compact its history.
        provider = {
            "name": OTHER_PROVIDER,
            "base_url": f"{round.url}/v1",
            "experimental_bearer_token": BRIDGE_KEY,
            "stream_idle_timeout_ms": PATIENCE_MS,
        }
        config: dict[str, Any] = {
            "model": round.model.id,
            "model_provider": OTHER_PROVIDER,
            "model_providers": {OTHER_PROVIDER: provider},
            "web_search": "disabled",
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "features": {"plugins": False},
            # A login shell would lose the task's PATH.
            "allow_login_shell": False,
            # A service's variable may have KEY or TOKEN in its name.
            "shell_environment_policy": {"ignore_default_excludes": True},
        }
        if round.model.context and not self.knows(round.model):
            config["model_context_window"] = round.model.context
        if round.instructions:
            config["developer_instructions"] = round.instructions
        if round.mcp_url:
            server = {"url": round.mcp_url, "required": True, "startup_timeout_sec": 120}
            config["mcp_servers"] = {SERVER_NAME: server}
        command = [program_in(round.sandbox, self.program), "exec"]
        command += [] if round.is_first else ["resume", "--last"]
        command += ["--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox", "-"]
        files = {f"{self.own_folder}/config.toml": tomlkit.dumps(config)}
        return Launch(command, round.prompts[-1], {"CODEX_HOME": self.own_folder}, files)
