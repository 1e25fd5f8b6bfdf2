"""The backup file: a zip of a mark, one JSON Lines file a table, the artifacts and a manifest."""

import hashlib
import json
import lzma
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime
from pathlib import Path
from typing import IO, Annotated
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pydantic import BaseModel, StringConstraints

from heldout.faults import Refused, Unavailable, quoted
from heldout.formats.reading import Progress, no_progress
from heldout.whole_files import whole_file

FORMAT = 1
MANIFEST = "manifest.json"
# The first member. It tells a backup that lost its end from any other file.
MARK = "heldout-backup"
_FIRST_NAME_AT = 30
_CHUNK = 2**20
_DAMAGE = (BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)
Digest = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
# Given a stage's label, watches that stage.
Stages = Callable[[str], AbstractContextManager[Progress]]


class SavedTable(BaseModel):
    columns: list[str]
    rows: int
    sha256: Digest


class BackupManifest(BaseModel):
    format: int
    release: str
    created_at: datetime
    migrations: list[tuple[str, str]]
    tables: dict[str, SavedTable]
    # Each one's name, and the hash of the bytes found under it: the same, unless it was damaged.
    artifacts: dict[Digest, Digest]

    def checksums(self) -> dict[str, str]:
        tables = {table_member(name): table.sha256 for name, table in self.tables.items()}
        return tables | {artifact_member(name): found for name, found in self.artifacts.items()}


def table_member(table: str) -> str:
    return f"tables/{table}.jsonl"


def artifact_member(sha256: str) -> str:
    return f"artifacts/{sha256}"


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    while chunk := file.read(_CHUNK):
        yield chunk


@contextmanager
def new_archive(path: Path) -> Iterator[ZipFile]:
    """The file appears whole or not at all, and only its owner can read it."""
    try:
        if path.exists() and not (path.is_file() and (_is_marked(path) or not path.stat().st_size)):
            raise Refused(f"{path} exists, and is not an earlier backup. Choose another name.")
        with (
            whole_file(path, 0o600) as file,
            ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            archive.writestr(MARK, b"")
            yield archive
    except OSError as error:
        raise Unavailable(f"{path} was not written: {error.strerror or error}.") from None


def add_member(archive: ZipFile, name: str, chunks: Iterable[bytes]) -> str:
    """Returns its SHA-256."""
    digest = hashlib.sha256()
    with archive.open(name, "w", force_zip64=True) as member:
        for chunk in chunks:
            digest.update(chunk)
            member.write(chunk)
    return digest.hexdigest()


def open_archive(path: Path) -> ZipFile:
    try:
        if not _is_marked(path):
            raise Refused(f"{path} is not a Heldout backup.")
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}.") from None
    try:
        return ZipFile(path)
    except _DAMAGE:
        raise Refused(f"{path} is cut short, or damaged at its end. Copy it again.") from None


def read_manifest(archive: ZipFile) -> BackupManifest:
    with _reading(archive, MANIFEST):
        stated = json.loads(archive.read(MANIFEST))
        number = stated.get("format") if isinstance(stated, dict) else None
        if isinstance(number, int) and number > FORMAT:
            raise Refused(
                f"{archive.filename} has format {number}, from a newer Heldout. Upgrade first."
            )
        return BackupManifest.model_validate(stated)


def check_members(archive: ZipFile, manifest: BackupManifest, progress: Progress) -> None:
    done, total = 0, sum(member.file_size for member in archive.infolist())
    for name, expected in manifest.checksums().items():
        digest = hashlib.sha256()
        with _reading(archive, name), archive.open(name) as member:
            for chunk in chunks_of(member):
                digest.update(chunk)
                progress(done := done + len(chunk), total)
        if digest.hexdigest() != expected:
            raise damaged(archive, name, "does not match its checksum")


def damaged(archive: ZipFile, member: str, cause: str) -> Refused:
    return Refused(f"{archive.filename} is damaged: {quoted(member)} {cause}.")


@contextmanager
def _reading(archive: ZipFile, member: str) -> Iterator[None]:
    try:
        yield
    except KeyError:
        raise damaged(archive, member, "is missing") from None
    except _DAMAGE:
        raise damaged(archive, member, "cannot be read") from None


def _is_marked(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(_FIRST_NAME_AT + len(MARK))
    return start.startswith(b"PK") and start[_FIRST_NAME_AT:] == MARK.encode()


def no_stages(_label: str) -> AbstractContextManager[Progress]:
    return nullcontext(no_progress)
