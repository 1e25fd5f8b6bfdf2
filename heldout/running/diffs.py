"""The workspace's diff.

The starting files come from the suite's folder, and the final ones are read by the sandbox's
read-only Python once the agent's processes are gone. No file of the agent's, such as a Git
index or .gitignore, has a say.
"""

import ast
import difflib
import hashlib
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import anyio

from heldout.running.grading import run_command
from heldout.running.workspace_scan import FILE_BYTES
from heldout.suites.folder import files_in

DIFF_CHARACTERS = 200_000
# Comparing takes time that grows with the square of this.
_MOST_LINES = 3000
_SCAN = Path(__file__).with_name("workspace_scan.py").read_text()


async def workspace_diff(environment: Path | None) -> str:
    listing = await anyio.to_thread.run_sync(_listing, environment) if environment else b""
    # -I and -S keep the agent's files off Python's path.
    scan = await run_command(["python3", "-I", "-S", "-c", _SCAN], listing, {}, timeout=120)
    if not scan.ok:
        # Graded all the same, or an agent could escape a failure by wrecking its workspace.
        return f"# The workspace could not be read: {scan.stderr.strip()[-200:]!a}\n"
    changes, more = ast.literal_eval(scan.stdout)
    if not changes:
        return ""
    return await anyio.to_thread.run_sync(_render, environment, changes, more)


@cache
def starting_files(environment: Path | None) -> dict[str, Path]:
    top = environment.resolve() if environment else None
    # `copy_in` leaves out the first, and the second is no part of the work.
    files = files_in(top, without=("__pycache__", ".git")) if top else ()
    return {os.path.relpath(file, top): file for file in files}


@cache
def _listing(environment: Path | None) -> bytes:
    listing = []
    for name, file in starting_files(environment).items():
        content = os.fsencode(file.readlink()) if file.is_symlink() else file.read_bytes()
        size = -1 if file.is_symlink() else len(content)
        listing.append(f"{name}\0{size}\0{hashlib.sha256(content).hexdigest()}\0")
    return os.fsencode("".join(listing))


def _render(environment: Path | None, changes: list[list[str]], more: int) -> str:
    parts, room = [], DIFF_CHARACTERS
    for path, kind, text in changes:
        if kind == "folder":
            parts.append(f"# {path if path.isprintable() else ascii(path)}/: {text}\n")
            continue
        before = starting_files(environment).get(path)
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
