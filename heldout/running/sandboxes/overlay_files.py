"""Reads folders that are laid over each other, as the kernel's overlay file system shows them."""

import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

# In a cache entry that is a layer: what it adds to the root, and to this machine's /usr/local.
ROOT, LOCAL = "root", "local"
# On a folder that hides the folders of its name below it.
OPAQUE = "user.overlay.opaque"


def roots_of(layers: Sequence[Path]) -> list[Path]:
    return [layer / ROOT for layer in layers]


def shown_at(folders: Sequence[Path], path: str) -> list[Path]:
    """One file or link, or the folders that merge there, or nothing. Links are never followed."""
    found = list(folders)
    for name in PurePosixPath(path.lstrip("/")).parts:
        found = _shown_in(found, name) if is_folder(found) else []
    return found


def is_folder(shown: Sequence[Path]) -> bool:
    return bool(shown) and stat.S_ISDIR(shown[0].lstat().st_mode)


def _shown_in(folders: Sequence[Path], name: str) -> list[Path]:
    found: list[Path] = []
    for path in (folder / name for folder in folders):
        try:
            status = path.lstat()
        except FileNotFoundError:
            continue
        if not stat.S_ISDIR(status.st_mode):
            # A device marks what has been removed.
            return found if found or stat.S_ISCHR(status.st_mode) else [path]
        found.append(path)
        if _is_opaque(path):
            break
    return found


def _is_opaque(folder: Path) -> bool:
    try:
        return os.getxattr(folder, OPAQUE) == b"y"
    except (OSError, AttributeError):  # macOS has neither the function nor overlays.
        return False


def files_below(shown: Sequence[Path], path: str) -> Iterator[tuple[str, Path]]:
    """Each file and link by its path, given what shows at `path`. A `.git` is left out."""
    if not is_folder(shown):
        yield from ((path, file) for file in shown if file.is_symlink() or file.is_file())
        return
    for name in sorted({entry.name for folder in shown for entry in folder.iterdir()} - {".git"}):
        yield from files_below(_shown_in(shown, name), f"{path}/{name}".removeprefix("./"))


def changed_in(top: Path, below: Sequence[Path], path: str = ".") -> Iterator[str]:
    """Where the top folder differs from those below it. This reads only what has been written."""
    status, wanted = top.lstat(), stat.S_IRUSR | stat.S_IXUSR
    is_open = stat.S_ISDIR(status.st_mode) and status.st_mode & wanted == wanted
    if not (is_open and is_folder(below)) or _is_opaque(top):
        yield path
        return
    for entry in top.iterdir():
        inner = f"{path}/{entry.name}".removeprefix("./")
        yield from changed_in(entry, _shown_in(below, entry.name), inner)
