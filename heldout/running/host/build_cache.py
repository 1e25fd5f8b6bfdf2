"""The cache of builds. Each entry is a folder, named by a hash of what went into it."""

import fcntl
import hashlib
import json
import os
import secrets
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from heldout.disk import NO_ROOM, writing_to
from heldout.faults import Refused, Unavailable

# In each entry: a few words on what it is. The file's time is that of the entry's last use.
LABEL = "label"
CALIBRATIONS = "calibration"
_IN_USE = "in-use"


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "heldout"


def builds_folder() -> Path:
    return cache_folder() / "builds"


def key_of(*inputs: object) -> str:
    """Short, since one mount option has to name all of an image's layers."""
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:20]


def cached(key: str, label: str, make: Callable[[Path], None]) -> Path:
    """The entry's folder. If there is none, `make` fills an empty one, which is then renamed."""
    entry = builds_folder() / key
    if not entry.is_dir():
        with writing_to(f"The disk of {entry.parent}"), locked(key):
            if not entry.is_dir():
                _make(entry, label, make)
    return used(entry)


def used(entry: Path) -> Path:
    with suppress(OSError):
        (entry / LABEL).touch()
    return entry


def _make(entry: Path, label: str, make: Callable[[Path], None]) -> None:
    remove(draft := entry.with_suffix(".draft"))
    try:
        draft.mkdir()
        make(draft)
        (draft / LABEL).write_text(label, "utf-8")
        draft.rename(entry)
    finally:
        remove(draft)


@contextmanager
def locked(name: str, how: int = fcntl.LOCK_EX) -> Iterator[None]:
    folder = builds_folder()
    try:
        # It holds private tasks' files.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (folder / f"{name}.lock").open("a")
    except OSError as error:
        if error.errno in NO_ROOM:
            raise
        advice = "Set XDG_CACHE_HOME to a folder that can"
        raise Unavailable(f"{folder} cannot be written: {error.strerror}. {advice}.") from None
    with lock:
        fcntl.flock(lock, how)
        yield


@contextmanager
def temporary_folder() -> Iterator[Path]:
    name = secrets.token_hex(8)
    folder = builds_folder() / f"{name}.draft"
    with locked(name):
        try:
            folder.mkdir()
            yield folder
        finally:
            remove(folder)
            folder.with_suffix(".lock").unlink(missing_ok=True)


def remove(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
    if folder.exists():
        # A build or an agent may leave folders that are closed to their owner, or very deep.
        script = 'chmod -R u+rwX "$0"; rm -rf "$0"'
        subprocess.run(["sh", "-c", script, folder], capture_output=True)


@contextmanager
def in_use() -> Iterator[None]:
    """Keeps `clear` away, and removes what killed commands have left."""
    with ExitStack() as stack:
        # A run that builds nothing needs no cache.
        with suppress(OSError, Unavailable):
            stack.enter_context(locked(_IN_USE, fcntl.LOCK_SH))
        for draft in builds_folder().glob("*.draft"):
            with suppress(OSError, Unavailable), locked(draft.stem, fcntl.LOCK_EX | fcntl.LOCK_NB):
                remove(draft)
        yield


def entries() -> list[Path]:
    """The one that was used last comes first."""
    labels = (file for file in builds_folder().glob(f"*/{LABEL}") if not file.parent.suffix)
    return [file.parent for file in sorted(labels, key=lambda file: -file.stat().st_mtime)]


def discard(entry: Path) -> None:
    """Under another name first, so that no half of it can be taken for the whole."""
    with locked(entry.name):
        remove(draft := entry.with_suffix(".draft"))
        with suppress(FileNotFoundError):
            entry.rename(draft)
        remove(draft)


@contextmanager
def cleared() -> Iterator[None]:
    """No run starts until the block has ended."""
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(_IN_USE, fcntl.LOCK_EX | fcntl.LOCK_NB))
        except BlockingIOError:
            raise Refused("A run is using the cache. Clear it once that has ended.") from None
        for entry in entries():
            discard(entry)
        for path in (*builds_folder().iterdir(), cache_folder() / CALIBRATIONS):
            if path.stem != _IN_USE:
                remove(path)
        yield
