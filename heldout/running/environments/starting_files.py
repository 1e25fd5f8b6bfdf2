"""The workspace as an attempt finds it, read on this machine."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path, PurePosixPath

from heldout.running.sandboxes.overlay_files import files_below, is_folder, shown_at


class StartingFiles:
    def __init__(self, folders: Sequence[Path] = (), copied: Path | None = None) -> None:
        """`folders` are the build's, the top one first. `copied` comes on top in each attempt."""
        self._folders = folders
        self._copied = dict(files_below([copied], ".")) if copied else {}

    def get(self, path: str) -> Path | None:
        shown = [self._copied[path]] if path in self._copied else shown_at(self._folders, path)
        return next((file for file in shown if file.is_symlink() or file.is_file()), None)

    def paths_in(self, folder: str) -> list[str]:
        """What stands right in that folder."""
        shown, top = shown_at(self._folders, folder), PurePosixPath(folder)
        names = {path.name for each in shown if is_folder(shown) for path in each.iterdir()}
        copied = (path for path in self._copied if PurePosixPath(path).parent == top)
        return [*filter(self.get, (str(top / name) for name in names)), *copied]

    def to_look_at(self, changed: Iterable[str]) -> list[str]:
        """The fewest paths that cover what differs from the build, and what was copied."""
        paths = {*changed, *self._copied}
        return sorted(
            path
            for path in paths
            if ".git" not in path.split("/") and paths.isdisjoint(_folders_above(path))
        )

    def below(self, paths: Sequence[str]) -> dict[str, Path]:
        """Each file and link at or below one of these."""
        tops = set(paths)
        built = (each for top in paths for each in files_below(shown_at(self._folders, top), top))
        return dict(built) | {
            path: file
            for path, file in self._copied.items()
            if not tops.isdisjoint((path, *_folders_above(path)))
        }


def _folders_above(path: str) -> Iterable[str]:
    return map(str, PurePosixPath(path).parents)


@cache
def size_and_digest(file: Path) -> tuple[int, str]:
    """As the scripts in the sandbox work them out. A link has the size -1."""
    if file.is_symlink():
        return -1, hashlib.sha256(b"link" + os.fsencode(file.readlink())).hexdigest()
    with file.open("rb") as content:
        return file.stat().st_size, hashlib.file_digest(content, "sha256").hexdigest()
