"""The private store of artifacts, each under its SHA-256."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import Error, transaction
from django.db.models import ProtectedError

from heldout.faults import Code, Refused, Unavailable
from heldout.whole_files import whole_file
from runs.models import Artifact

PURGED = "An admin purged this file because it held a secret. Remove that, and send it again."


class ArtifactGone(Refused):
    """The artifact's bytes are not in the store."""


class StoreUnavailable(Unavailable):
    def __init__(self, error: OSError) -> None:
        super().__init__(f"The artifact store cannot be used: {error.strerror}.")
        self.errno = error.errno


class AtomicFileStorage(FileSystemStorage):
    """A file appears whole or not at all. Its name is its hash, so overwriting is harmless."""

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: "File[Any]") -> str:
        target = Path(self.path(name))
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with whole_file(target, 0o600, prefix=".draft-") as file:
            file.writelines(content.chunks())
        return name

    def probe(self) -> None:
        """Raises OSError unless a file could be stored now."""
        Path(self.location).mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryFile(prefix=".draft-", dir=self.location, buffering=0) as file:
            file.write(b"\0")


def describe_artifact(file: IO[bytes]) -> Artifact:
    """The artifact that these bytes are, not yet stored."""
    file.seek(0)
    digest = hashlib.sha256()
    while chunk := file.read(2**20):
        digest.update(chunk)
    return Artifact(sha256=digest.hexdigest(), size=file.tell())


def store_bytes(artifact: Artifact, file: IO[bytes]) -> bool:
    """False if the store had them already."""
    name = stored_name(artifact)
    try:
        if is_new := not default_storage.exists(name):
            default_storage.save(name, File(file))
    except OSError as error:
        raise StoreUnavailable(error) from error
    return is_new


def open_bytes(artifact: Artifact) -> "File[bytes]":
    if artifact.purged_at:
        raise ArtifactGone(PURGED, code=Code.PURGED)
    try:
        return default_storage.open(stored_name(artifact))
    except FileNotFoundError:
        message = "The site has lost this file. Please send it again."
        raise ArtifactGone(message, code=Code.TRY_AGAIN) from None
    except OSError as error:
        raise StoreUnavailable(error) from error


@contextmanager
def local_copy(artifact: Artifact) -> Iterator[Path]:
    """A path at which readers can open the artifact as often as they need."""
    # What a store opens is on this host: the artifact itself, or a download that closing deletes.
    with open_bytes(artifact) as file:
        yield Path(str(file.name))


def delete_bytes(artifact: Artifact) -> None:
    try:
        default_storage.delete(stored_name(artifact))
    except OSError as error:
        raise StoreUnavailable(error) from error


def store_is_usable() -> bool:
    try:
        cast(AtomicFileStorage, default_storage).probe()
    except OSError:
        return False
    return True


def stored_name(artifact: Artifact) -> str:
    return f"{artifact.sha256[:2]}/{artifact.sha256}"


@contextmanager
def stored_ahead(artifact: Artifact, file: IO[bytes]) -> Iterator[None]:
    """Copies the bytes before any lock is taken. Removes them unless the block saves the row."""
    check_not_purged(artifact.sha256)
    is_new = store_bytes(artifact, file)
    try:
        yield
    finally:
        # In an outage the bytes stay, unused. The block's own error matters more.
        with suppress(Error, Unavailable):
            if is_new and not Artifact.objects.filter(pk=artifact.pk, purged_at=None).exists():
                _discard(artifact)


def save_artifact(artifact: Artifact, file: IO[bytes] | None) -> None:
    """With `file`, stores the bytes again if another sender of the same has just discarded them."""
    check_not_purged(artifact.sha256)
    Artifact.objects.get_or_create(sha256=artifact.sha256, defaults={"size": artifact.size})
    if file:
        store_bytes(artifact, file)


def forget_if_unused(artifact: Artifact) -> None:
    """Deletes it, unless a row still refers to it. Call this in a transaction."""
    with suppress(ProtectedError):
        Artifact.objects.filter(pk=artifact.pk, purged_at=None).delete()
        transaction.on_commit(partial(_discard, artifact), robust=True)


def check_not_purged(sha256: str) -> None:
    """A purged secret must not come back with a retry."""
    if Artifact.objects.filter(pk=sha256, purged_at__isnull=False).exists():
        raise Refused(PURGED, code=Code.PURGED)


@transaction.atomic
def _discard(artifact: Artifact) -> None:
    # While this row exists, `save_artifact` waits, and so finds the bytes gone.
    row, created = Artifact.objects.get_or_create(pk=artifact.pk, defaults={"size": artifact.size})
    if created or row.purged_at:
        delete_bytes(artifact)
    transaction.set_rollback(True)


def clean_filename(name: str) -> str:
    return "".join(filter(str.isprintable, name))[-255:] or "upload"
