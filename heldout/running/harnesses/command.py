"""Any program as a harness. The sandbox's own shell fills in the variables in its settings."""

import re
import shlex
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from inspect_ai.util import ExecResult

from heldout.faults import Refused, quoted
from heldout.running.harnesses.bridged import (
    BRIDGE_KEY,
    FILES,
    BridgedHarness,
    HarnessRound,
    Launch,
    ModelFacts,
)
from heldout.running.harnesses.context import CONTEXT
from heldout.running.harnesses.harness import has_program, program_in
from heldout.running.sandboxes.config import OWN_PYTHON, Program, SandboxConfig
from heldout.running.sandboxes.own_sandbox import OwnSandbox
from heldout.running.sandboxes.sandbox_commands import copy_paths_in

OWN_FILES = f"{FILES}/files"
_OWN_OR_ELSE = 'command -v "$1" >/dev/null || { shift; set -- "$0" "$@"; }; exec "$@"'
_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_VARIABLE = re.compile(rf"\$\$|\$({_NAME})|\$\{{({_NAME})\}}")
INTERPRETER = re.compile(r"python[\d.]*|node|deno|bun|ruby|perl|php|java")
_TAKES_CODE = re.compile(rf"(?:.*/)?(?:(?:ba|da|z|k|a)?sh|{INTERPRETER.pattern})")
_CODE_OPTION = re.compile(r"-[A-Za-z]*[ceErp][A-Za-z]*|--eval|--print")


def with_copies(command: list[str], files: Mapping[str, Path]) -> list[str]:
    return [f"{OWN_FILES}/{part}" if part in files else part for part in command]


class CommandHarness(BridgedHarness):
    def __init__(
        self,
        name: str,
        command: list[str],
        env: Mapping[str, str],
        files: Mapping[str, Path],
        programs: tuple[Program, ...],
        version: str | None,
    ) -> None:
        self.name, self._command, self._env, self._files = name, command, env, files
        self.programs, self.version = programs, version
        self.needs_trial = command[0] not in ("sh", "python", "python3", *files)

    async def fault_in(self, sandbox: OwnSandbox) -> str | None:
        if sandbox.config.copied or await has_program(sandbox, self._command[0]):
            return None
        return f"its image has no {quoted(self._command[0])}, which settings.command runs"

    def _started_in(self, config: SandboxConfig | None) -> list[str]:
        """An image's own interpreter comes first, since it has the image's packages."""
        first, *rest = with_copies(self._command, self._files)
        program = program_in(config, first)
        if config and config.build.image and INTERPRETER.fullmatch(first):
            other = OWN_PYTHON if first in ("python", "python3") else program
            return ["sh", "-c", _OWN_OR_ELSE, other, first, *rest]
        return [program, *rest]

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
            "GOOGLE_GEMINI_BASE_URL": round.url,
            "GEMINI_API_KEY": BRIDGE_KEY,
            "MODEL": round.model.id,
            "PROMPT_FILE": f"{FILES}/prompt.md",
            "AGENT_FILES": OWN_FILES,
        }
        if round.mcp_url:
            variables["MCP_URL"] = round.mcp_url
        if round.has_context:
            variables["AGENT_CONTEXT"] = CONTEXT
        names = {*variables, *round.variables, "MCP_URL", "AGENT_CONTEXT"}
        command = with_variables(self._started_in(round.sandbox), prompt, self._env, names)
        return Launch(command, prompt, variables, {variables["PROMPT_FILE"]: prompt})


def read_env(settings: Mapping[str, Any]) -> dict[str, str]:
    if not isinstance(env := settings.get("env", {}), dict):
        raise Refused('settings.env must be a table, such as { GOOSE_MODEL = "$MODEL" }.')
    for name, value in env.items():
        if not re.fullmatch(_NAME, name):
            raise Refused(f"settings.env: {quoted(name)} cannot be the name of a variable.")
        if type(value) not in (str, int):
            raise Refused(f"settings.env.{name} must be text. Put its value in quotes.")
    return {name: str(value) for name, value in env.items()}


def with_variables(
    command: list[str], prompt: str, env: Mapping[str, str], names: Collection[str]
) -> list[str]:
    """In `command`, only `names` and those of `env` are variables. In the prompt, none is."""
    words = [
        '"$1"' if word == "{prompt}" else _for_shell(word, () if is_code else {*names, *env})
        for word, is_code in zip(command, _code_in(command), strict=True)
    ]
    exports = [f"export {name}={_for_shell(value, None)}" for name, value in env.items()]
    given = [prompt] if "{prompt}" in command else []
    return ["sh", "-c", "\n".join([*exports, f"exec {' '.join(words)}"]), "sh", *given]


def _code_in(command: list[str]) -> list[bool]:
    """Whether each word is a script, as after `sh -c`. There, `$` has a meaning already."""
    found = [False] * len(command)
    for start in (at for at, word in enumerate(command) if _TAKES_CODE.fullmatch(word)):
        options: list[str] = []
        for at, word in enumerate(command[start + 1 :], start + 1):
            is_value = bool(options and re.fullmatch(r"-[a-z]*[oOWX]", options[-1]))
            if not word.startswith("-") and not is_value:
                found[at] = any(map(_CODE_OPTION.fullmatch, options))
                break
            options.append(word)
    return found


def _for_shell(text: str, names: Collection[str] | None) -> str:
    """With no `names`, any name is a variable, and `$$` is one `$`."""
    parts, done = [], 0
    for found in _VARIABLE.finditer(text):
        name = found[1] or found[2]
        if names is None or name in names:
            parts += [shlex.quote(text[done : found.start()]), f'"${{{name}}}"' if name else "'$'"]
            done = found.end()
    return "".join(parts) + shlex.quote(text[done:])
