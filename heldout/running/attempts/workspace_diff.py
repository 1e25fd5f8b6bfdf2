"""The workspace's diff.

The starting files come from the task's build, and the final ones are read by Heldout's own
read-only Python once the agent's processes are gone. No file of the agent's, such as a Git
index or .gitignore, has a say.
"""

import ast
import difflib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import anyio

from heldout.running.attempts.workspace_diff_script import FILE_BYTES
from heldout.running.environments.starting_files import StartingFiles, size_and_digest
from heldout.running.sandboxes import own_python, workspace
from heldout.running.sandboxes.own_sandbox import own_sandbox
from heldout.running.sandboxes.sandbox_commands import run_command

DIFF_CHARACTERS = 200_000
# Comparing takes time that grows with the square of this.
_MOST_LINES = 3000
# A harness's own files, and a profile's context. A Harbor task may work in /tmp or /root.
_HARNESSES = ("/tmp/.harness/", "/var/tmp/.codex/", "/root/.claude/", "/root/.config/opencode/")
_SCAN = Path(__file__).with_name("workspace_diff_script.py").read_text()


async def changed_paths(files: StartingFiles) -> list[str]:
    """All that differs from the workspace's start is at or below one of these."""
    return files.to_look_at(await own.changed_paths() if (own := own_sandbox()) else ["."])


async def workspace_diff(files: StartingFiles, paths: Sequence[str]) -> str:
    if not paths:
        return ""
    given = await anyio.to_thread.run_sync(_listing, files, paths)
    scan = await run_command([own_python(), "-ISc", _SCAN], given, {}, timeout=120)
    if not scan.ok:
        # Graded all the same, or an agent could escape a failure by wrecking its workspace.
        return f"# The workspace could not be read: {scan.stderr.strip()[-200:]!a}\n"
    changes, more = ast.literal_eval(scan.stdout)
    changes = [each for each in changes if not f"{workspace()}/{each[0]}".startswith(_HARNESSES)]
    if not changes:
        return ""
    return await anyio.to_thread.run_sync(_render, files, changes, more)


def _listing(files: StartingFiles, paths: Sequence[str]) -> bytes:
    before = ((path, *size_and_digest(file)) for path, file in files.below(paths).items())
    fields = [len(paths), *paths, *(field for each in before for field in each)]
    return os.fsencode("".join(f"{field}\0" for field in fields))


def _render(files: StartingFiles, changes: list[list[str]], more: int) -> str:
    parts, room = [], DIFF_CHARACTERS
    for path, kind, text in changes:
        if kind == "folder":
            parts.append(f"# {path if path.isprintable() else ascii(path)}/: {text}\n")
            continue
        before = files.get(path)
        part = "".join(_one_file(path, before, kind, text))
        if len(part) > room:
            part = "".join(_one_file(path, before, "removed large" if not text else "large", ""))
        if len(part) > room:
            more += 1
        else:
            parts.append(part)
            room -= len(part)
    return "".join(parts) + (f"# {more:,} more changed files are not shown\n" if more else "")


def _one_file(path: str, before: Path | None, kind: str, text: str) -> Iterator[str]:
    # A line break in a file's name must not start a line of the diff.
    name = path if path.isprintable() else ascii(path)
    yield f"--- a/{name}\n" if before else "--- /dev/null\n"
    yield "+++ /dev/null\n" if kind.startswith("removed") else f"+++ b/{name}\n"
    old, new = _lines(_text_of(before)), _lines(text)
    if kind == "link":
        yield f"# a link to {text!a}\n"
    elif kind not in ("text", "removed"):
        yield f"# not shown: {kind}\n"
    elif old and new and len(old) + len(new) > 2 * _MOST_LINES:
        yield "# not shown: large\n"
    else:
        for line in list(difflib.unified_diff(old, new))[2:]:
            yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _text_of(file: Path | None) -> str:
    if file is None or file.is_symlink() or file.stat().st_size > FILE_BYTES:
        return ""
    content = file.read_bytes()
    return "" if b"\0" in content else content.decode(errors="replace")


def _lines(text: str) -> list[str]:
    *whole, last = text.split("\n")
    return [f"{line}\n" for line in whole] + ([last] if last else [])
