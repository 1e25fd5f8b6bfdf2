"""Packs a folder into a zip, so that it can be stored as one artifact."""

import io
import shutil
import stat
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from heldout.disk import NO_ROOM, temporary_folder
from heldout.faults import Refused, quoted
from heldout.formats.archives.bundles import walk
from heldout.formats.options import storable
from heldout.formats.sources import Source

# The earliest time that a zip can state.
FIXED_TIME = (1980, 1, 1, 0, 0, 0)
UNIX = 3


@contextmanager
def packed(path: Path) -> Iterator[Path]:
    """A file as it is, or a folder as a temporary zip that bears the folder's name.

    The same names and contents give the same bytes, so that a repeat is the same upload.
    """
    with ExitStack() as cleanup:
        try:
            mode = path.stat().st_mode
            if stat.S_ISDIR(mode):
                scratch = cleanup.enter_context(temporary_folder())
                file = _pack(path.resolve(), scratch)
            elif stat.S_ISREG(mode):
                path.open("rb").close()
                file = path
            else:
                raise Refused(f"{path} is not a regular file.")
        except OSError as error:
            if error.errno in NO_ROOM:
                raise
            failure = f"{error.filename} cannot be read" if error.filename else f"Packing {path}"
            raise Refused(f"{failure}: {error.strerror}.") from None
        yield file


def _pack(folder: Path, scratch: Path) -> Path:
    archive, members = scratch / (folder.name or "root"), {}
    for file in walk(folder):
        # A link may lead out of the folder.
        if file.is_file() and not file.is_symlink():
            name = Path(archive.name, file.relative_to(folder)).as_posix()
            members[name] = file.stat().st_size, partial(io.FileIO, file)
    if not members:
        raise Refused(f"{folder} holds no files.")
    _write(archive, members)
    return archive


def pack_sources(sources: Iterable[Source], archive: Path) -> None:
    _write(archive, {source.name: (source.size, source.open) for source in sources})


def _write(archive: Path, members: Mapping[str, tuple[int, Callable[[], IO[bytes]]]]) -> None:
    with zipfile.ZipFile(archive, "w") as target:
        for name, (size, open_member) in sorted(members.items()):
            if not storable(name):
                raise Refused(f"The name {quoted(name)} is not UTF-8 text. Rename that file.")
            member = zipfile.ZipInfo(name, FIXED_TIME)
            member.create_system, member.external_attr = UNIX, (stat.S_IFREG | 0o644) << 16
            member.compress_type, member.file_size = zipfile.ZIP_DEFLATED, size
            with open_member() as source, target.open(member, "w") as sink:
                shutil.copyfileobj(source, sink)
