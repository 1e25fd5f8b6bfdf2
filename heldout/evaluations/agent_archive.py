"""A submitter's own agent, as a zip or a tar."""

import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from heldout.faults import Code, Refused, first_of, quoted
from heldout.formats.archives.bundles import Bundle, archive_bundle, is_archive
from heldout.formats.archives.streams import Slice, buffered, gunzipped
from heldout.formats.sources import Allowance, Source, Unreadable
from heldout.limits import MOST_AGENT_BYTES, Limits

NAME = "The agent's archive"
MOST_UNPACKED_BYTES = 200 * 2**20
MOST_FILES = 20_000
_LONGEST_NAME, _LONGEST_PATH, _DEEPEST = 255, 1000, 50
# What macOS and Git leave beside the real files.
_LITTER = re.compile(r"__MACOSX|\.git|\.DS_Store|\._.*")
_NAMED_FILE = re.compile(r"""\$\{?AGENT_FILES\}?"?/([\w./-]+)(?=["'\s;]|$)""")


def check_archive(file: IO[bytes], command: object = "") -> list[str]:
    """Returns the paths of its files, or raises Refused. It writes none of them."""
    with _files_in(file) as files:
        for source in files.values():
            for _ in source.chunks():
                pass
    # A submitter sees no error of the run, and would never learn why every attempt failed.
    if (named := _NAMED_FILE.search(str(command))) and not any(
        PurePosixPath(name).is_relative_to(named[1]) for name in files
    ):
        raise Refused(
            f"{NAME} has no {quoted(named[1])}, which the command names. In $AGENT_FILES there "
            f"would be {first_of(map(quoted, sorted(files, key=lambda it: it.count('/'))), 5)}."
        )
    return list(files)


def unpack_archive(file: IO[bytes], folder: Path) -> None:
    """Writes plain files only, so no link or name can lead out of the new folder."""
    with _files_in(file) as files:
        for name, source in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with source.open() as packed, (folder / name).open("xb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
            # Many zips have no modes, so any file may be a program.
            (folder / name).chmod(0o755)


class _AgentBundle(Bundle):
    """Keeps dot-files, and refuses a name that it would have to change."""

    def add(self, source: Source) -> None:
        path = PurePosixPath(source.name.replace("\\", "/"))
        if any(map(_LITTER.fullmatch, path.parts)) or source.name.endswith("\\"):
            return
        if path.is_absolute() or ".." in path.parts:
            why = "leads out of its folder"
        elif not (path.parts and source.name.isprintable()):
            why = "is not a plain name in UTF-8"
        elif (
            len(path.parts) > _DEEPEST
            or len(str(path).encode()) > _LONGEST_PATH
            or any(len(part.encode()) > _LONGEST_NAME for part in path.parts)
        ):
            why = "is too long a name"
        else:
            self.members[str(path)] = source
            return
        raise Refused(f"{NAME} holds {quoted(source.name)}, which {why}.")


@contextmanager
def _files_in(file: IO[bytes]) -> Iterator[dict[str, Source]]:
    usual = Limits.from_environment()
    limits = replace(
        usual,
        unpacked_bytes=min(usual.unpacked_bytes, MOST_UNPACKED_BYTES),
        archive_members=min(usual.archive_members, MOST_FILES),
    )
    if (size := file.seek(0, 2)) > MOST_AGENT_BYTES:
        raise Refused(f"{NAME} is larger than {MOST_AGENT_BYTES // 2**20} MB.")
    whole = Source(NAME, size, partial(_from_start, file, size), Allowance(NAME, limits))
    try:
        if not is_archive(whole := gunzipped(whole)):
            raise Refused(f"{NAME} should be a .zip, a .tar or a .tar.gz.")
        with archive_bundle(whole, _AgentBundle) as bundle:
            if bundle.links:
                raise Refused(
                    f"{NAME} holds a link, {quoted(bundle.links[0])}. Pack the file itself."
                )
            if not bundle.members:
                raise Refused(f"{NAME} holds no files.")
            _check_folders(bundle.members)
            yield _without_top_folder(bundle.members)
    except Unreadable as stop:
        raise Refused(f"{NAME} {stop.fault.message}.") from None
    except Refused as refusal:
        if refusal.code != Code.PAST_LIMIT:
            raise
        # Its own words name a setting, which cannot raise these limits.
        most = f"{limits.unpacked_bytes // 2**20} MB or {limits.archive_members:,} files"
        raise Refused(f"{NAME} unpacks to more than {most}.", code=refusal.code) from None


def _check_folders(names: Collection[str]) -> None:
    folders: set[str] = set()
    for name in names:
        while (name := name.rpartition("/")[0]) and name not in folders:
            if name in names:
                raise Refused(f"{NAME} holds {quoted(name)} both as a file and as a folder.")
            folders.add(name)
        if len(folders) > MOST_FILES:
            raise Refused(f"{NAME} holds more than {MOST_FILES:,} folders.")


def _without_top_folder(files: dict[str, Source]) -> dict[str, Source]:
    """People pack a folder as often as what is in it."""
    top = next(iter(files)).partition("/")[0] + "/"
    if all(name.startswith(top) for name in files):
        return {name.removeprefix(top): source for name, source in files.items()}
    return files


def _from_start(file: IO[bytes], size: int) -> IO[bytes]:
    return buffered(Slice(file, 0, size))
