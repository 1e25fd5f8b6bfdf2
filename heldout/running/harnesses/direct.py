"""The harness `direct`: one model call with no tools. Files in the reply go to the workspace."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from inspect_ai.agent import Agent, AgentState, agent_with
from inspect_ai.model import ChatMessageSystem, get_model
from inspect_ai.util import sandbox
from markdown_it import MarkdownIt

from heldout.running.sandboxes import WORKSPACE, workspace
from heldout.suites.folder import LITTER, files_in

HOW_TO_WRITE = (
    "To write a file, give its whole content in a fenced code block, with its path after the "
    "language, as in ```python app.py"
)
_SHOWN_CHARACTERS = 100_000
_MOST_FILES = 100
_PATH = r"[\w./-]*\w\.[A-Za-z]\w*|[\w./-]*(?:Makefile|Dockerfile|Gemfile)"


def direct_agent(instructions: str, *, writes_files: bool) -> Agent:
    async def execute(state: AgentState) -> AgentState:
        if instructions and state.messages[0].text != instructions:
            state.messages.insert(0, ChatMessageSystem(content=instructions))
        state.output = await get_model().generate(state.messages)
        state.messages.append(state.output.message)
        files = fenced_files(state.output.completion) if writes_files else {}
        for path, content in list(files.items())[:_MOST_FILES]:
            # Such as a path that is a folder: the grader then finds the file missing.
            with suppress(OSError):
                await sandbox().write_file(f"{workspace()}/{path}", content)
        return state

    return agent_with(execute, name="direct", description="One model call")


def with_workspace(prompt: str, environment: Path | None) -> str:
    """With no tools, the model can see the workspace only in its prompt."""
    return "\n\n".join(
        [prompt, *(_shown(environment.resolve()) if environment else ()), HOW_TO_WRITE]
    )


def _shown(environment: Path) -> Iterator[str]:
    room = _SHOWN_CHARACTERS
    yield "The workspace holds these files."
    for file in files_in(environment, without=(*LITTER, ".git")):
        name = file.relative_to(environment)
        content = b"\0" if file.is_symlink() or file.stat().st_size > room else file.read_bytes()
        if b"\0" in content:
            yield f"{name} (not shown)"
        else:
            room -= len(content)
            text = content.decode(errors="replace")
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            yield f"{fence}{file.suffix[1:] or 'text'} {name}\n{text.rstrip()}\n{fence}"


def fenced_files(reply: str) -> dict[str, str]:
    """A block's path follows its language, or ends the line before it."""
    files, before = {}, ""
    for token in MarkdownIt().parse(reply):
        if token.type == "fence":
            info = token.info.strip()[:300]
            named = re.search(rf"(?:^|[\s:=])[\"']?({_PATH})[\"']?$", info) or re.search(
                rf"(?:^|[\s`*])({_PATH})[`*:\s]*$", before[-300:]
            )
            path = PurePosixPath(named[1].removeprefix(f"{WORKSPACE}/")) if named else None
            if path and not path.is_absolute() and ".." not in path.parts:
                files[str(path)] = token.content
            before = ""
        elif token.type == "inline":
            before = token.content
    return files
