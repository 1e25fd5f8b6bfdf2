"""Makes a backup while the site runs."""

from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from zipfile import ZipFile

from django.apps import apps
from django.utils import timezone

from runs.artifacts.storage import ArtifactGone, open_bytes
from runs.backup import archive
from runs.backup.archive import BackupManifest, SavedTable, Stages, add_member, no_stages
from runs.backup.rows import Model, dump_rows, fields_of, kept_tables, snapshot
from runs.backup.schema import applied_migrations
from runs.models import Artifact


def back_up(path: Path, warn: Callable[[str], None], stage: Stages = no_stages) -> BackupManifest:
    """A lost or damaged artifact is a warning: it must not keep all else from being saved."""
    with archive.new_archive(path) as file:
        with snapshot():
            migrations, moment = sorted(applied_migrations()), timezone.now()
            tables = _add_tables(file, stage)
            artifacts = list(Artifact.objects.filter(purged_at=None).order_by("pk"))
        manifest = BackupManifest(
            format=archive.FORMAT,
            release=version("heldout"),
            created_at=moment,
            migrations=migrations,
            tables=tables,
            # These never change, so the snapshot need not last while they are copied.
            artifacts=_add_artifacts(file, artifacts, warn, stage),
        )
        file.writestr(archive.MANIFEST, manifest.model_dump_json(indent=1))
    return manifest


def _add_tables(file: ZipFile, stage: Stages) -> dict[str, SavedTable]:
    models = kept_tables(apps)
    counts = {name: model._base_manager.count() for name, model in models.items()}
    done, total = 0, sum(counts.values())

    def chunks(model: Model) -> Iterator[bytes]:
        nonlocal done
        for lines in dump_rows(model):
            yield b"".join(lines)
            progress(done := done + len(lines), total)

    with stage("Saving the database") as progress:
        return {
            name: SavedTable(
                columns=list(fields_of(model)),
                rows=counts[name],
                sha256=add_member(file, archive.table_member(name), chunks(model)),
            )
            for name, model in models.items()
        }


def _add_artifacts(
    file: ZipFile, artifacts: list[Artifact], warn: Callable[[str], None], stage: Stages
) -> dict[str, str]:
    saved = {}
    done, total = 0, sum(artifact.size for artifact in artifacts)
    with stage("Saving artifacts") as progress:
        for artifact in artifacts:
            name = artifact.sha256
            try:
                with open_bytes(artifact) as stored:
                    member = archive.artifact_member(name)
                    saved[name] = add_member(file, member, archive.chunks_of(stored))
            except ArtifactGone:
                warn(f"Artifact {name} is not in the backup: it is lost, or was purged just now.")
            if saved.get(name, name) != name:
                warn(f"Artifact {name} is damaged in the store, and so in the backup.")
            progress(done := done + artifact.size, total)
    return saved
