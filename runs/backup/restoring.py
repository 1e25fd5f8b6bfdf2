"""Loads a backup into the schema that it was made in, and migrates from there."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile

from django.contrib.contenttypes.models import ContentType
from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, ProgrammingError, connection, transaction
from django.db.models import F
from django.db.models.functions import Greatest
from django.utils import timezone

from heldout.faults import Refused, quoted
from runs.artifacts.storage import store_bytes
from runs.backup import archive, schema
from runs.backup.archive import BackupManifest, Stages, no_stages
from runs.backup.rows import BATCH, Model, fields_of, kept_tables, load_rows
from runs.models import Artifact, Recipient, Upload


def restore(path: Path, stage: Stages = no_stages) -> BackupManifest:
    with archive.open_archive(path) as file:
        manifest = archive.read_manifest(file)
        models = _models_of(file, manifest)
        with stage("Checking the backup") as progress:
            archive.check_members(file, manifest, progress)
        # SQLite changes a schema within a transaction only if its checks were off beforehand.
        with connection.constraint_checks_disabled(), transaction.atomic(durable=True):
            schema.prepare_empty_site(set(manifest.migrations))
            _load_tables(file, manifest, models, stage)
            with stage("Migrating"):
                _finish_tables(list(models.values()))
                call_command("migrate", verbosity=0, skip_checks=True)
            _release_uploads()
            # To an address that knew this site empty, all of the backup would be news.
            Recipient.objects.all().delete()
            # Last, since a rollback does not reach the store.
            _store_artifacts(file, manifest, stage)
    return manifest


def _models_of(file: ZipFile, manifest: BackupManifest) -> dict[str, Model]:
    if unknown := set(manifest.migrations) - schema.known_migrations():
        raise Refused(
            f"{file.filename} is from a newer Heldout, {quoted(manifest.release)}: this one lacks "
            f"the migration {quoted('.'.join(min(unknown)))}. Upgrade first."
        )
    models = kept_tables(schema.models_after(set(manifest.migrations)))
    expected = {name: sorted(fields_of(model)) for name, model in models.items()}
    listed = {name: sorted(table.columns) for name, table in manifest.tables.items()}
    if not listed or listed != expected:
        raise archive.damaged(file, archive.MANIFEST, "does not list the tables of its migrations")
    return models


def _load_tables(
    file: ZipFile, manifest: BackupManifest, models: dict[str, Model], stage: Stages
) -> None:
    done, total = 0, sum(table.rows for table in manifest.tables.values())

    def lines(member: str) -> Iterator[bytes]:
        nonlocal done
        # The zip's own line reading is several times slower.
        with file.open(member) as raw, io.BufferedReader(raw) as buffered:  # type: ignore[type-var]
            for line in buffered:
                yield line
                if (done := done + 1) % BATCH == 0:
                    progress(done, total)

    with stage("Loading the database") as progress:
        for name, table in manifest.tables.items():
            member = archive.table_member(name)
            with _refusing(f"The table {name}"):
                load_rows(models[name], table.columns, lines(member))
            if models[name]._base_manager.count() != table.rows:
                raise archive.damaged(file, member, f"does not have its {table.rows:,} rows")


def _finish_tables(models: list[Model]) -> None:
    # Now, because PostgreSQL alters no table that has checks waiting.
    with _refusing("A reference between tables"):
        connection.check_constraints()
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
        if connection.vendor == "postgresql":
            # Or a migration that changes rows would leave checks waiting for the next one.
            cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
            tables = (connection.ops.quote_name(model._meta.db_table) for model in models)
            cursor.execute(f"ANALYZE {', '.join(tables)}")
    ContentType.objects.clear_cache()


def _release_uploads() -> None:
    """No worker here holds their leases, and the try that was cut off is not the file's fault."""
    Upload.objects.filter(status=Upload.Status.PROCESSING).update(
        status=Upload.Status.RECEIVED,
        lease=None,
        due_at=timezone.now(),
        tries=Greatest(F("tries") - 1, 0),
    )


def _store_artifacts(file: ZipFile, manifest: BackupManifest, stage: Stages) -> None:
    kept = Artifact.objects.filter(purged_at=None)
    artifacts = [artifact for artifact in kept if artifact.sha256 in manifest.artifacts]
    done, total = 0, sum(artifact.size for artifact in artifacts)
    with stage("Storing artifacts") as progress:
        for artifact in artifacts:
            with file.open(archive.artifact_member(artifact.sha256)) as member:
                store_bytes(artifact, member)
            progress(done := done + artifact.size, total)


@contextmanager
def _refusing(place: str) -> Iterator[None]:
    try:
        yield
    except (
        *(DataError, IntegrityError, ProgrammingError),
        *(ValidationError, ValueError, TypeError, LookupError, OverflowError),
    ) as error:
        # Later lines quote the row, which may be private.
        cause = str(error).partition("\n")[0].rstrip(".")
        raise Refused(f"{place} cannot be loaded: {cause}. Nothing was changed.") from None
