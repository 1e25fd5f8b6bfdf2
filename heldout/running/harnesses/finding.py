"""Before any model call: finds a profile's harness, reads its version, and tries it out."""

import json
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import anyio
from inspect_ai.util import ExecResult, OutputLimitExceededError

from heldout.faults import Faults, Refused, quoted
from heldout.running.harnesses.agent_files import own_files
from heldout.running.harnesses.bridged import BridgedHarness, load_bridge
from heldout.running.harnesses.browser_script import BROWSERS
from heldout.running.harnesses.codex import Codex
from heldout.running.harnesses.coding_agents import (
    ClaudeCode,
    CodingAgent,
    OpenCode,
    Pi,
    version_in,
)
from heldout.running.harnesses.command import OWN_FILES, CommandHarness, read_env, with_copies
from heldout.running.harnesses.context import Context
from heldout.running.harnesses.docs_search import DocsIndex
from heldout.running.harnesses.gemini_cli import GeminiCli
from heldout.running.harnesses.harness import Harness
from heldout.running.harnesses.react import NO_BROWSER, TOOL_NAMES, React
from heldout.running.sandboxes import SandboxChoice, SandboxDied
from heldout.running.sandboxes.bubblewrap.sandbox import in_new_sandbox
from heldout.running.sandboxes.config import Build, HarnessProgram, Program, SandboxConfig
from heldout.running.sandboxes.own_sandbox import OwnSandbox
from heldout.running.sandboxes.sandbox_commands import packed
from heldout.running.sandboxes.toolkit import docker_volume
from heldout.running.sandboxes.toolkit_script import package_of

CODING_AGENTS: dict[str, type[CodingAgent]] = {
    "pi": Pi,
    "opencode": OpenCode,
    "claude-code": ClaudeCode,
    "codex": Codex,
    "gemini-cli": GeminiCli,
}
HARNESS_NAMES = ("react", *CODING_AGENTS, "command")
COMMAND_SETTINGS = ("command", "env", "files", "version_command")
# Generation settings that concern tools, and the harnesses on which each has an effect.
_TOOL_SETTINGS = {
    "max_tool_output": ("react", "inspect"),
    "internal_tools": ("inspect", *HARNESS_NAMES),
    "parallel_tool_calls": ("inspect", *HARNESS_NAMES),
}
VERSION_SECONDS = 120
# Every sandbox has these.
BUILT_IN_PROGRAMS = ("python", "python3", "sh", "bash")


def harness_key(name: str, settings: Mapping[str, Any] | None = None) -> str | None:
    """One of HARNESS_NAMES, whatever the case and spaces: "Claude Code" is "claude-code".

    With `settings.command`, any other name is that of a command.
    """
    other = "command" if name and "command" in (settings or {}) else None
    plain = re.sub(r"[\s_-]", "", name).casefold()
    return next((key for key in HARNESS_NAMES if key.replace("-", "") == plain), other)


def find_harness(
    name: str,
    sandbox: SandboxChoice,
    *,
    version: str | None = None,
    chooses_version: bool = True,
    tools: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    docs: Path | None = None,
    folder: Path = Path(),
    private: Iterable[Path] = (),
    has_images: bool = False,
    context: Context | None = None,
) -> Harness:
    """`version` is the one that the profile states. Paths in `settings` start from `folder`.

    `private` are the parts of the suite that `settings.files` may not bring in. With
    `has_images`, every task has an image, which may hold what this machine lacks. Without
    `chooses_version`, `version` only has to match the one that would be used anyway.
    """
    key = harness_key(name, settings)
    if key is None:
        raise Refused(f"There is no harness {quoted(name)}. Choose {', '.join(HARNESS_NAMES)}.")
    refuse_idle_keys(key, tools, settings or {})
    if key == "react":
        harness = _react(sandbox, tools, docs, has_images, context)
    elif key == "command":
        harness = _command(name, sandbox, settings or {}, folder, private, has_images)
    else:
        # Under Kubernetes, nothing is installed.
        chosen = version if chooses_version or sandbox.name == "k8s" else None
        harness = _coding_agent(CODING_AGENTS[key], sandbox, chosen)
    if isinstance(harness, BridgedHarness):
        # Now, while no attempt's clock runs.
        load_bridge()
    if version and harness.version and version.removeprefix("v") != harness.version:
        raise Refused(
            f"The profile says {name} {version}, but {harness.version} is installed. "
            "Install that version, or correct harness_version."
        )
    return harness


def attached_harness(
    name: str, tools: Sequence[str], settings: Mapping[str, Any], agent: Path
) -> Harness:
    """A command with the files in `agent`. No word of it is looked up on this machine."""
    if harness_key(name, settings) != "command":
        raise Refused("needs settings.command, and a name of its own in `harness`")
    refuse_idle_keys("command", tools, settings)
    for key in ("files", "version_command"):
        if key in settings:
            raise Refused(f"cannot be used with settings.{key}")
    load_bridge()
    files = {path.name: path for path in sorted(agent.iterdir())}
    return CommandHarness(name, _command_in(settings), read_env(settings), files, (), None)


def refuse_idle_keys(harness: str, tools: Sequence[str], settings: Mapping[str, Any]) -> None:
    """A board would show such a key as if it had applied."""
    if tools and harness != "react":
        raise Refused(f"`tools` would have no effect on {harness}. Leave it out, or use react.")
    for key in COMMAND_SETTINGS:
        if key in settings and harness != "command":
            raise Refused(
                f"settings.{key} would have no effect on {harness}. Leave it out, or give your "
                "command another name in `harness`."
            )
    for key, harnesses in _TOOL_SETTINGS.items():
        if key in settings and harness not in harnesses:
            raise Refused(f"settings.{key} would have no effect on {harness}. Leave it out.")


def _on_path(program: str) -> Path | None:
    found = shutil.which(program)
    return Path(found).absolute() if found else None


def _react(
    sandbox: SandboxChoice,
    tools: Sequence[str],
    docs: Path | None,
    has_images: bool,
    context: Context | None,
) -> Harness:
    names = list(dict.fromkeys(tool.casefold() for tool in tools))
    for name in names:
        if name not in TOOL_NAMES:
            raise Refused(f"react has no tool {quoted(name)}. Choose {', '.join(TOOL_NAMES)}.")
    if context and context.to_open() and not {"terminal", "editor", "docs"} & {*names}:
        raise Refused(
            f"react could not open the context's {context.to_open()[0]}. "
            "Add terminal, editor or docs to `tools`."
        )
    index = DocsIndex(docs, context) if "docs" in names else DocsIndex(None)
    if "docs" in names and not index.pages:
        raise Refused(f"The docs tool needs .md, .rst or .txt files in {docs or 'docs/'}.")
    browser = None
    if "browser" in names and sandbox.uses_host_programs:
        browser = next(filter(None, map(_on_path, BROWSERS)), None)
        if browser is None and not has_images:
            raise Refused(NO_BROWSER)
    return React(names, index, browser)


@cache
def _read_version(
    command: tuple[str, ...], config: SandboxConfig, files: bytes | None = None
) -> str:
    """Asks in a sandbox like an attempt's, away from the keys. `files` is a tar archive."""

    async def ask(box: OwnSandbox) -> ExecResult[str]:
        if files:
            unpack = 'mkdir -p "$1" && tar -xf - -C "$1"'
            await box.exec(["sh", "-c", unpack, "-", OWN_FILES], input=files)
        variables = {"AGENT_FILES": OWN_FILES}
        return await box.exec(list(command), env=variables, timeout=VERSION_SECONDS)

    try:
        result = in_new_sandbox(config, ask)
    except (OSError, OutputLimitExceededError, SandboxDied) as error:
        raise Refused(f"`{' '.join(command)}` does not run in the sandbox: {error}") from None
    printed = (result.stdout + result.stderr).strip()
    if result.returncode or not (version := version_in(printed)):
        raise Refused(f"`{' '.join(command)}` gave no version. It printed: {printed[:500]}")
    return version


def _coding_agent(kind: type[CodingAgent], sandbox: SandboxChoice, version: str | None) -> Harness:
    program = _on_path(kind.program)
    if sandbox.name == "k8s" and not version:
        raise Refused(
            f"With --sandbox {sandbox.name}, {kind.name} comes from the image. "
            "State its version in harness_version, which each attempt then checks."
        )
    if not sandbox.uses_host_programs:
        version = (version or _packaged_version(program) or kind.tested_version).removeprefix("v")
        if version_in(version) != version:
            raise Refused(f"harness_version must be exact, such as {kind.tested_version}.")
        return kind((), version)
    if program is None:
        package = f"{kind.package}@{version}" if version else kind.package
        raise Refused(f"{kind.program} is not on PATH. Install it: npm install --global {package}")
    config = SandboxConfig(programs=(program,), hidden=sandbox.hidden)
    brought = HarnessProgram(name=kind.program, source=program)
    return kind((brought,), _read_version((kind.program, "--version"), config))


def _packaged_version(program: Path | None) -> str | None:
    """Without running it, which takes a sandbox."""
    with suppress(OSError, ValueError, KeyError):
        if program and (package := package_of(program.resolve())):
            return str(json.loads((package / "package.json").read_bytes())["version"])
    return None


def _words(settings: Mapping[str, Any], key: str, example: str) -> list[str]:
    value = settings.get(key, [])
    if not isinstance(value, list) or not all(isinstance(part, str) for part in value):
        raise Refused(f"settings.{key} must be a list of text, such as {example}.")
    return value


def _command_in(settings: Mapping[str, Any]) -> list[str]:
    example = '["goose", "run", "--text", "{prompt}"]'
    if isinstance(line := settings.get("command"), str) and line.strip():
        return ["sh", "-c", line]
    if not (command := _words(settings, "command", example)):
        raise Refused(f"The command harness needs settings.command, such as {example}.")
    return command


def _command(
    name: str,
    sandbox: SandboxChoice,
    settings: Mapping[str, Any],
    folder: Path,
    private: Iterable[Path],
    has_images: bool,
) -> Harness:
    command, env = _command_in(settings), read_env(settings)
    files = own_files(_words(settings, "files", '["agent.py"]'), folder, private)
    asking = _words(settings, "version_command", '["goose", "--version"]')
    if not sandbox.uses_host_programs:
        if asking:
            raise Refused(
                f"settings.version_command would have no effect with --sandbox {sandbox.name}. "
                "Leave it out, and state harness_version."
            )
        return CommandHarness(name, command, env, files, (), None)

    def mounted(key: str, words: list[str]) -> tuple[list[str], tuple[Program, ...]]:
        if (first := words[0]) in (*BUILT_IN_PROGRAMS, *files):
            return words, ()
        program = _on_path(str(folder.absolute() / first) if "/" in first else first)
        if program is None and has_images and key == "command":
            return words, ()
        if program is None:
            raise Refused(f"settings.{key} runs {quoted(first)}, which is not installed.")
        # What pipx or uv has installed cannot leave this machine's Python.
        is_fixed = (program.resolve().parent.parent / "pyvenv.cfg").exists()
        given = program if is_fixed else HarnessProgram(name=program.name, source=program)
        return [program.name, *words[1:]], (given,)

    (command, programs), version = mounted("command", command), None
    if asking:
        asking, more = mounted("version_command", asking)
        config = SandboxConfig(programs=programs + more, hidden=sandbox.hidden)
        version = _read_version((*with_copies(asking, files),), config, packed(files))
    return CommandHarness(name, command, env, files, programs, version)


def check_in_images(
    harness: Harness, sandbox: SandboxChoice, builds: Mapping[str, Build], parallel: int
) -> None:
    """Refuses a harness that cannot run in one of the builds, whose keys name their tasks."""
    if sandbox.name == "k8s" or not harness.needs_trial:
        return
    # This machine's own system was tried when the harness was found.
    names = {
        build.image: name
        for name, build in reversed([*builds.items()])
        if build.image or not sandbox.uses_host_programs
    }

    async def fault_in(name: str) -> str | None:
        # It needs none of the task's other containers.
        build = builds[name].model_copy(update={"compose": None})
        try:
            async with sandbox.started(SandboxConfig(build=build, programs=programs)) as started:
                return await harness.fault_in(started)
        except (OSError, OutputLimitExceededError, SandboxDied) as error:
            return f"could not be tried: {error}"

    while names:
        programs = harness.programs
        if sandbox.name == "docker":
            # Here, so that a failure to install is told once, and not for each task.
            docker_volume(SandboxConfig(programs=programs), sandbox.on_event)
        with ThreadPoolExecutor(parallel) as threads:
            found = threads.map(lambda name: anyio.run(fault_in, name), names.values())
        faults = Faults()
        for name, fault in zip(names.values(), found, strict=True):
            if fault:
                faults.add(name, "", fault)
        if not faults.count:
            return
        if not harness.bring_instead():
            message = f"No model ran. The {harness.name} harness cannot run everywhere:"
            raise Refused(message, faults.shown, faults.not_shown)
