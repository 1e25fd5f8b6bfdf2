"""Removes what the agent left for the test runner. Runs inside the sandbox, on any Python 3.

`guarding.py` gives its input, as JSON, and brings back the files that the task started with.
"""

# pathlib takes longer to import than this takes to run.
# ruff: noqa: PTH101, PTH103, PTH106, PTH108, PTH112, PTH114, PTH115, PTH118, PTH119, PTH120
# ruff: noqa: PTH109, PTH113, PTH117, PTH123, PTH208
import hashlib
import json
import os
import re
import stat
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

# Past this many, files that the runner shares with the project are not looked into.
MOST_SHARED = 50
MOST_NAMED = 1000
# What marks a folder as a Python environment.
MARKS = ("pyvenv.cfg", "conda-meta/history")
_RUNNER_SECTION = re.compile(r"test|^(?:jest|mocha|ava|tap|c8|nyc|tox|babel)$")


def with_environments(runner: str, paths: "Iterable[str]") -> str:
    """The runner's pattern, with each Python environment among these files, whatever its name."""
    ends = [f"/{mark}" for mark in MARKS]
    tops = {path[: -len(end)] for path in paths for end in ends if path.endswith(end)}
    return runner + "".join(f"|^{re.escape(top)}(?=/|$)" for top in sorted(tops))


def on_path(variable: str, workspace: str) -> "list[str]":
    """The folders of a PATH. Those in the workspace start from there."""
    folders = (os.path.normpath(os.path.join(workspace, each)) for each in variable.split(":"))
    inside = f"{workspace}/"
    return [os.path.relpath(f, workspace) if f"{f}/".startswith(inside) else f for f in folders]


def runner_section(path: str, content: bytes) -> object:
    """The test runner's part of a file that it shares with the project."""
    import configparser  # It is slow to import, and most attempts do not get here.

    try:
        text = content.decode()
        if path.endswith(".json"):
            table = json.loads(text or "{}")
            table = table | table.get("scripts", {})
        elif path.endswith(".toml"):
            import tomllib  # An exported task's Python may be older than this.

            table = tomllib.loads(text).get("tool", {})
        else:
            (parser := configparser.RawConfigParser(strict=False)).read_string(text)
            table = {name: dict(parser[name]) for name in parser.sections()}
        return {name: value for name, value in table.items() if _RUNNER_SECTION.search(name)}
    except (ValueError, TypeError, AttributeError, RecursionError, ImportError, configparser.Error):
        # The runner may make more of it than we do.
        return content


@contextmanager
def opened(folder: str) -> Iterator[None]:
    """The agent may have closed a folder. Its mode may be a part of the work, so it is kept."""
    mode = stat.S_IMODE(os.lstat(folder).st_mode)
    is_closed = not os.access(folder, os.R_OK | os.W_OK | os.X_OK)
    if is_closed:
        os.chmod(folder, mode | stat.S_IRWXU)
    try:
        yield
    finally:
        if is_closed:
            os.chmod(folder, mode)


def is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def is_agents(path: str) -> bool:
    if os.path.islink(path):
        return os.access(os.path.dirname(path), os.W_OK)
    is_there = os.path.isdir(path) and not os.statvfs(path).f_flag & os.ST_RDONLY
    return is_there and (os.access(path, os.W_OK) or os.lstat(path).st_uid == os.getuid())


def empty(folder: str) -> None:
    with opened(folder):
        for name in os.listdir(folder):
            remove(os.path.join(folder, name))


def remove(path: str) -> None:
    if is_folder(path):
        empty(path)
        os.rmdir(path)
    else:
        os.unlink(path)


def digest_of(path: str) -> "str | None":
    if os.path.islink(path):
        return hashlib.sha256(b"link" + os.fsencode(os.readlink(path))).hexdigest()
    if not stat.S_ISREG(os.lstat(path).st_mode) or not os.access(path, os.R_OK):
        return None
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


class Guard:
    def __init__(self, given: "dict[str, Any]") -> None:
        # By path, the unit and the digest of each guarded file that the task started with.
        self.start: dict[str, list[str]] = given["start"]
        self.above = {path[:at] for path in self.start for at in self.slashes(path)}
        self.runner, self.shared = re.compile(given["runner"]), re.compile(given["shared"])
        self.cache = re.compile(given["cache"])
        self.tests, self.new_tests = re.compile(given["tests"]), given["new_tests"]
        self.free, self.acts = set(given["free"]), given["acts"]
        self.scratch = (*given["scratch"], os.environ.get("HOME", "/tmp"))
        self.changed: set[str] = set()
        self.in_doubt: list[str] = []
        self.seen: set[str] = set()

    @staticmethod
    def slashes(path: str) -> "list[int]":
        return [at for at, letter in enumerate(path) if letter == "/"]

    def take(self, unit: str, path: str) -> bool:
        """Whether it is gone now."""
        if unit in self.free:
            return False
        self.changed.add(unit)
        if self.acts:
            remove(path)
        return bool(self.acts)

    def walk(self, folder: str) -> None:
        with opened(folder or "."):
            for name in os.listdir(folder or "."):
                self.look(os.path.join(folder, name))

    def look(self, path: str) -> None:
        name, found = os.path.basename(path), self.runner.search(path)
        if self.cache.search(path):
            remove(path)
        elif path in self.start:
            unit, digest = self.start[path]
            is_same = digest_of(path) == digest
            if not is_same and self.shared.search(path) and not found:
                self.doubt(path)
            elif is_same or not self.take(unit, path):
                self.seen.add(path)
        elif path in self.above:
            if is_folder(path):
                self.walk(path)
            else:
                self.take(path, path)
        elif found:
            self.take(path[: found.end()], path)
        elif is_folder(path):
            if name != ".git":
                self.walk(path)
        elif self.shared.search(path):
            self.doubt(path)
        elif self.tests.search(path):
            self.take(self.new_tests, path)
        elif os.path.isdir(path) and os.path.realpath(path).startswith(self.scratch):
            # A link to a folder in which nothing is guarded.
            self.take(path, path)

    def doubt(self, path: str) -> None:
        if path in self.free:
            self.seen.add(path)
        elif len(self.in_doubt) < MOST_SHARED and digest_of(path) and not os.path.islink(path):
            self.in_doubt.append(path)
            self.seen.add(path)
        else:
            self.take(path, path)

    def look_outside(self, paths: "list[str]", since: float) -> None:
        """What an image brought is older than the attempt, and stays."""
        for folder in (*self.scratch, "/"):
            names = os.listdir(folder) if os.access(folder, os.R_OK) else []
            own = [name for name in names if self.runner.search(name) or self.shared.search(name)]
            for path in (os.path.join(folder, name) for name in (*own, *paths)):
                if os.path.lexists(path) and path not in self.free:
                    self.prune(path, path, since)

    def look_on_path(self, had: "Collection[str]", since: float) -> None:
        """A program there could stand in for one that the grader runs. `had` are the task's."""
        folders = on_path(os.environ.get("PATH", ""), os.getcwd())
        for at, folder in enumerate(folders):
            if os.path.isabs(folder):
                if is_agents(folder):
                    self.prune(folder, folder, since)
            elif os.path.isdir(folder):
                # In the workspace, a program with a name of its own may well be the work.
                later = [each for each in folders[at:] if each != folder]
                with opened(os.path.realpath(folder)):
                    for name in os.listdir(folder):
                        path = os.path.normpath(os.path.join(folder, name))
                        hides = any(os.path.isfile(os.path.join(each, name)) for each in later)
                        if hides and path not in had and not is_folder(path):
                            self.take(path, path)

    def prune(self, unit: str, path: str, since: float) -> None:
        if is_folder(path):
            with opened(path):
                for name in os.listdir(path):
                    self.prune(unit, os.path.join(path, name), since)
        elif os.lstat(path).st_ctime >= since:
            with opened(os.path.realpath(os.path.dirname(path))):
                self.take(unit, path)

    def missing(self) -> "list[str]":
        """The starting files that are to come back. Their folders are left open for that."""
        paths = [path for path in self.start if path not in self.seen]
        paths = [path for path in paths if self.start[path][0] not in self.free]
        self.changed.update(self.start[path][0] for path in paths)
        folders = {".", *(path[:at] for path in paths for at in self.slashes(path))}
        for folder in sorted(folders) if self.acts and paths else ():
            if is_folder(folder):
                os.chmod(folder, os.lstat(folder).st_mode | stat.S_IRWXU)
        return paths


def main() -> None:
    given = json.load(sys.stdin)
    if os.path.islink(given["grading"]):
        os.unlink(given["grading"])
    os.makedirs(given["grading"], exist_ok=True)
    if not os.access(given["grading"], os.R_OK | os.W_OK | os.X_OK):
        os.chmod(given["grading"], 0o755)
    empty(given["grading"])
    os.chdir(given["workspace"])
    guard = Guard(given)
    for path in given["paths"]:
        if path == ".":
            guard.walk("")
        elif os.path.lexists(path):
            with opened(os.path.dirname(path) or "."):
                guard.look(path)
    guard.look_outside(given["outside"], given["since"])
    guard.look_on_path(set(given["on_path"]), given["since"])
    missing = set(guard.missing())
    # By number, since the names of a whole node_modules are more than a command may print.
    numbers = [number for number, path in enumerate(guard.start) if path in missing]
    print(json.dumps([sorted(guard.changed)[:MOST_NAMED], guard.in_doubt, numbers]))


if __name__ == "__main__":
    main()
