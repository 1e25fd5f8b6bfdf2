"""A workspace's git history. The agent gets the commit that is checked out, and its past."""

import os
import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from heldout.faults import Refused
from heldout.running.environments.starting_files import StartingFiles

# Shorter lines, such as `return None`, are in any history.
_TELLING_LINE = 12
_OWNER_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def cleaned_histories(environment: Path | None, scratch: Path) -> dict[str, Path]:
    """By its path in the workspace, a copy of each `.git` with nothing that HEAD does not reach."""
    copies: dict[str, Path] = {}
    for folder, folders, files in os.walk(environment) if environment else ():
        if ".git" in (*folders, *files):
            folders[:] = [name for name in folders if name != ".git"]
            name = os.path.relpath(Path(folder, ".git"), environment)
            copies[name] = scratch / str(len(copies))
            copy_past(Path(folder, ".git"), copies[name])
    return copies


def git(repository: Path, *arguments: str, given: bytes = b"", may_fail: bool = False) -> bytes:
    variables = {name: text for name, text in os.environ.items() if not name.startswith("GIT_")}
    command = ["git", "--no-replace-objects", f"--git-dir={repository}", *arguments]
    try:
        done = subprocess.run(
            command, input=given, capture_output=True, env=variables | _OWNER_SETTINGS
        )
    except FileNotFoundError:
        raise Refused(f"{repository} is a git repository. Install git to run its task.") from None
    if done.returncode and not may_fail:
        said = done.stderr.decode(errors="replace").strip()[:300]
        raise Refused(f"{repository} cannot be read: {said}. Repair it, or remove it.")
    return done.stdout


def copy_past(source: Path, copy: Path) -> None:
    """Starts from nothing, so that no branch, reflog, stash or loose object can be overlooked."""

    def ask(*arguments: str, may_fail: bool = False) -> str:
        return os.fsdecode(git(source, *arguments, may_fail=may_fail)).strip()

    hashes = ask("rev-parse", "--show-object-format")
    copy.mkdir(parents=True)
    git(copy, "init", "--quiet", "--template=", f"--object-format={hashes}")
    settings = {name: ask("config", name, may_fail=True) for name in ("user.name", "user.email")}
    for name, value in {**settings, "core.bare": "false", "core.logAllRefUpdates": "true"}.items():
        if value:
            git(copy, "config", name, value)
    if branch := ask("symbolic-ref", "--quiet", "HEAD", may_fail=True):
        git(copy, "symbolic-ref", "HEAD", branch)
    for name in ("shallow", "info/exclude"):
        with suppress(FileNotFoundError):
            (copy / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(ask("rev-parse", "--git-path", name), copy / name)
    if not (head := ask("rev-parse", "--quiet", "--verify", "HEAD", may_fail=True)):
        return
    tags = ask("for-each-ref", "--merged=HEAD", "--format=%(objectname) %(refname)", "refs/tags")
    refs = [f"{head} {branch or 'HEAD'}", *tags.splitlines()]
    tips = "".join(f"{line.split()[0]}\n" for line in refs).encode()
    pack = git(source, "pack-objects", "--quiet", "--revs", "--stdout", given=tips)
    git(copy, "index-pack", "--stdin", given=pack)
    updates = "".join("update {1} {0}\n".format(*line.split()) for line in refs)
    git(copy, "update-ref", "--no-deref", "--stdin", given=os.fsencode(updates))
    git(copy, "read-tree", "HEAD")
    shutil.rmtree(copy / "logs", ignore_errors=True)


class _Hunk(NamedTuple):
    # The lines that it adds, and all of its lines as they are afterwards.
    added: list[str]
    after: list[str]
    size: int


def solution_in_history(
    diff: str, files: StartingFiles, histories: Mapping[str, Path]
) -> str | None:
    """A file whose mended form can be read there, if that holds for half of the solution."""
    if not histories:
        return None
    readable, total, first = 0, 0, None
    for path, hunks in _hunks(diff).items():
        file = files.get(path)
        start = file.read_text(errors="replace") if file and file.is_file() else ""
        texts = [text for copy in histories.values() for text in _earlier_texts(copy, path)]
        for hunk in hunks:
            total += hunk.size
            if _can_be_read(hunk, start, texts):
                readable, first = readable + hunk.size, first or path
    return first if 2 * readable >= total else None


def _can_be_read(hunk: _Hunk, start: str, texts: list[str]) -> bool:
    lines = [line.strip() for line in hunk.added]
    telling = [line for line in lines if len(line) >= _TELLING_LINE and line not in start]
    after = "\n".join(hunk.after)
    return any(
        (telling and all(line in text for line in telling))
        or (after in text and after not in start)
        for text in texts
    )


def _earlier_texts(copy: Path, path: str) -> Iterator[str]:
    """The commits' messages, and each form of the file and of any with its name."""
    yield git(copy, "log", "--format=%B", may_fail=True).decode(errors="replace")
    name = re.sub(r"[\\*?\[]", r"\\\g<0>", PurePosixPath(path).name)
    options = ("--format=", "--raw", "--no-abbrev", "--full-history", "-m", "--root")
    log = git(copy, "log", *options, "--", f":(glob)**/{name}", may_fail=True)
    blobs = set(re.findall(rb"(?m)^:\d+ 1\d+ \w+ (\w+)", log))
    stored = git(copy, "cat-file", "--batch=\1%(objectname)", given=b"\n".join(blobs))
    yield from stored.decode(errors="replace").split("\1")


def _hunks(diff: str) -> dict[str, list[_Hunk]]:
    hunks = defaultdict(list)
    for path, changes in re.findall(r"(?ms)^\+\+\+ b/([^\n]*)\n(.*?)(?=^--- (?:a/|/dev)|\Z)", diff):
        for hunk in re.split(r"(?m)^@@ .*\n", changes)[1:]:
            lines = hunk.splitlines()
            added, after = (
                [line[1:] for line in lines if line[:1] in kinds] for kinds in ("+", "+ ")
            )
            size = sum(line[:1] in ("+", "-") for line in lines)
            hunks[path].append(_Hunk(added, after, size))
    return hunks
