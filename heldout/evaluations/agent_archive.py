"""A submitter's own agent, as a zip or a tar."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from heldout.faults import Refused, quoted
from heldout.formats.archives.bundles import archive_bundle, is_archive
from heldout.formats.archives.streams import Slice, buffered, gunzipped
from heldout.formats.sources import Allowance, Source, Unreadable
from heldout.limits import MOST_AGENT_BYTES, Limits

NAME = "The agent's archive"
MOST_UNPACKED_BYTES = 200 * 2**20
MOST_FILES = 20_000


def check_archive(file: IO[bytes]) -> list[str]:
    """Returns the paths of its files, or raises Refused. It writes none of them."""
    with _files_in(file) as files:
        for source in files.values():
            for _ in source.chunks():
                pass
        return list(files)


def unpack_archive(file: IO[bytes], folder: Path) -> None:
    """Writes plain files only, so no link or name can lead out of the new folder."""
    with _files_in(file) as files:
        for name, source in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with source.open() as packed, (folder / name).open("xb") as unpacked:
                shutil.copyfileobj(packed, unpacked)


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
        with archive_bundle(whole) as bundle:
            if bundle.links:
                raise Refused(
                    f"{NAME} holds a link, {quoted(bundle.links[0])}. Pack the file itself."
                )
            for name in bundle.members:
                if ".." in PurePosixPath(name).parts:
                    raise Refused(f"{NAME} holds {quoted(name)}, which leads out of its folder.")
            if not bundle.members:
                raise Refused(f"{NAME} holds no files.")
            yield bundle.members
    except Unreadable as stop:
        raise Refused(f"{NAME} {stop.fault.message}.") from None


def _from_start(file: IO[bytes], size: int) -> IO[bytes]:
    return buffered(Slice(file, 0, size))
