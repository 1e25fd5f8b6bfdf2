"""The files of a folder, a zip or a tar. None is ever written out under its own name."""

import os
import shutil
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from posixpath import commonpath, normpath
from typing import IO

from heldout.disk import temporary_file
from heldout.faults import Refused
from heldout.formats.archives import zips
from heldout.formats.archives.streams import DAMAGED, Slice, buffered
from heldout.formats.sources import Allowance, Source, Unreadable

# tarfile reads a member's long name or extended header into memory whole.
_LONGEST_TAR_HEADER = 2**16
# Other hidden files are what macOS, Git and editors leave beside the real ones.
_HIDDEN_RESULTS = {
    ".aider.results.json",
    ".aider.chat.history.md",
    ".latest_test_run.json",
    ".latest_run_full.json",
}
_NEVER_RESULTS = {"__MACOSX", ".git"}


@dataclass
class Bundle:
    members: dict[str, Source] = field(default_factory=dict)
    links: list[str] = field(default_factory=list)

    def add(self, source: Source) -> None:
        name = "".join(filter(str.isprintable, source.name.replace("\\", "/")))
        name = normpath(name).lstrip("/")
        path = PurePosixPath(name)
        if _is_shown(path.name) and _NEVER_RESULTS.isdisjoint(path.parts):
            self.members[name] = replace(source, name=name)

    def drop_hidden_folders(self) -> None:
        """As `walk` does, so that an archive reads like the folder that it was made from."""
        top = len(PurePosixPath(commonpath(self.members)).parts) if self.members else 0
        for name, source in list(self.members.items()):
            if any(part.startswith(".") and part != ".." for part in source.path.parts[top:-1]):
                del self.members[name]


def _is_shown(file_name: str) -> bool:
    return not file_name.startswith(".") or file_name in _HIDDEN_RESULTS


def walk(top: Path) -> Iterator[Path]:
    """Without hidden folders, such as caches and backups, unless one holds all that there is."""
    only_way = top
    for parent, folders, files in os.walk(top, onerror=_refuse_unreadable):
        folders[:] = sorted(set(folders) - {".git"})
        ways = set(folders) - _NEVER_RESULTS
        if Path(parent) == only_way and len(ways) == 1 and not any(map(_is_shown, files)):
            only_way = Path(parent, *ways)
        else:
            folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(parent, name) for name in [*folders, *sorted(files)])


def is_archive(source: Source) -> bool:
    return zips.is_zip(source) or source.head[257:262] == b"ustar"


@contextmanager
def archive_bundle(source: Source, kind: type[Bundle] = Bundle) -> Iterator[Bundle]:
    bundle = kind()
    if zips.is_zip(source):
        with zips.members_of(source, bundle.links) as members:
            for member in members.values():
                bundle.add(member)
            yield bundle
    else:
        # A packed tar can only be read from its start, so its members go to one nameless file.
        with temporary_file() as spool:
            _spool_tar(source, spool, bundle)
            yield bundle


def folder_bundle(folder: Path, allowance: Allowance) -> Bundle:
    """Names begin with the folder's own, as they do in a zip of it."""
    bundle = Bundle()
    top = folder.resolve()
    for path in walk(top):
        name = path.relative_to(top.parent).as_posix()
        if path.is_symlink():
            bundle.links.append(name)
        elif path.is_file():
            size = path.stat().st_size
            allowance.take(members=1, size=size)
            bundle.add(Source(name, size, partial(open_file, path), allowance))
    return bundle


def open_file(path: Path) -> IO[bytes]:
    try:
        return path.open("rb")
    except (FileNotFoundError, PermissionError) as error:
        raise Unreadable("", f"cannot be read: {error.strerror}") from None


def _refuse_unreadable(error: OSError) -> None:
    raise Refused(f"{error.filename} cannot be read: {error.strerror}.")


class _Header(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> "_Header":
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            # tarfile takes a cut or broken header for the end, and would drop the rest unseen.
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError from None

    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        is_plain = self.type in (tarfile.REGTYPE, tarfile.AREGTYPE)
        if self.size < 0 or (self.size > _LONGEST_TAR_HEADER and not is_plain):
            raise tarfile.ReadError
        return super()._proc_member(archive)  # type: ignore[misc,no-any-return]


def _spool_tar(source: Source, spool: IO[bytes], bundle: Bundle) -> None:
    allowance = source.allowance
    try:
        with source.open() as stream, tarfile.open(None, "r|", stream, tarinfo=_Header) as archive:
            for member in archive:
                # Its bytes are counted as the gzip around it, if any, unpacks them.
                allowance.take(members=1)
                allowance.check(size=member.size)
                if member.issym() or member.islnk():
                    bundle.links.append(member.name)
                elif member.isreg() and not member.issparse():
                    opener = partial(_slice, spool, spool.tell(), member.size)
                    shutil.copyfileobj(archive.extractfile(member) or stream, spool)
                    bundle.add(Source(member.name, member.size, opener, allowance))
    except (tarfile.TarError, RecursionError, ValueError, IndexError):
        raise Unreadable("", DAMAGED) from None


def _slice(spool: IO[bytes], start: int, size: int) -> IO[bytes]:
    return buffered(Slice(spool, start, size))
