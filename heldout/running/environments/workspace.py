"""The files of a task's workspace: which of them its build gets, and how they get there."""

import os
import shutil
import stat
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from heldout.faults import Refused, quoted
from heldout.running.environments.git_history import copy_past
from heldout.running.host.build_cache import key_of
from heldout.suites.environment import Environment
from heldout.suites.folder import entries_in, file_digest

# Up to this much is copied into each attempt, which is as quick as a layer and needs no cache.
MOST_COPIED_FILES = 300
MOST_COPIED_BYTES = 8_000_000


@dataclass(frozen=True)
class Files:
    """Files, links and folders by their paths, with each folder before what is in it."""

    entries: Mapping[str, os.DirEntry[str]]
    whole_history: bool = False

    @classmethod
    def of(cls, folder: Path | None, whole_history: bool = False) -> "Files":
        entries = entries_in(folder.resolve(), without=("__pycache__",)) if folder else ()
        return cls(dict(entries), whole_history)

    @property
    def is_small(self) -> bool:
        if len(self.entries) > MOST_COPIED_FILES:
            return False
        sizes = (entry.stat(follow_symlinks=False).st_size for entry in self.entries.values())
        return sum(sizes) <= MOST_COPIED_BYTES

    @property
    def key(self) -> str:
        listing = [
            (
                path,
                entry.stat(follow_symlinks=False).st_mode,
                _is_folder(entry) or file_digest(entry),
            )
            for path, entry in self.entries.items()
        ]
        return key_of(listing, self.whole_history)

    def split(self, environment: Environment) -> tuple["Files", "Files"]:
        """What the build gets, and the rest."""
        patterns = environment.setup_inputs
        if not environment.reads_workspace:
            return Files({}), self
        if patterns is None:
            return self, Files({})
        taken: set[str] = set()
        for pattern in patterns:
            plain = pattern.removeprefix("./").rstrip("/")
            forms = {plain, plain.replace("**/", "")}
            forms |= {f"{form}/*" for form in forms}
            found = [path for path in self.entries if any(fnmatchcase(path, f) for f in forms)]
            # The suite's list is for all of its tasks, which may differ.
            if not found and environment.has_own_inputs:
                raise Refused(f"setup_inputs has {quoted(pattern)}, which is not in environment/.")
            taken.update(found)
        above = {path[:at] for path in taken for at, letter in enumerate(path) if letter == "/"}
        needed = taken | above
        inputs = {path: each for path, each in self.entries.items() if path in needed}
        rest = {path: each for path, each in self.entries.items() if path not in taken}
        return Files(inputs, self.whole_history), Files(rest, self.whole_history)

    def write(self, folder: Path) -> Path:
        """With each git history cleaned, and with their modes, as the agent is to get them."""
        folder.mkdir(parents=True)
        folders = []
        for path, entry in self.entries.items():
            parts = path.split("/")
            if ".git" in parts and not self.whole_history:
                if parts.index(".git") == len(parts) - 1:
                    copy_past(Path(entry), folder / path)
            elif _is_folder(entry):
                (folder / path).mkdir()
                folders.append((folder / path, entry))
            elif entry.is_symlink() or entry.is_file():
                shutil.copy2(entry, folder / path, follow_symlinks=False)
                if not entry.is_symlink():
                    (folder / path).chmod(_mode(entry))
        for copy, entry in reversed(folders):
            copy.chmod(_mode(entry))
        return folder


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir(follow_symlinks=False)


def _mode(entry: os.DirEntry[str]) -> int:
    # An installed suite may be read-only. Its copy is there to be changed.
    is_locked = not Path(entry).parent.stat().st_mode & stat.S_IWUSR
    return entry.stat().st_mode & 0o777 | (stat.S_IWUSR if is_locked else 0)
