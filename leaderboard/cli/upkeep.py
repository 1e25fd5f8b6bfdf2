"""`heldout backup`, `heldout restore` and `heldout verify`."""

import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from heldout.cli.common import file_argument, progress_bar, warn
from heldout.faults import Refused, counted
from leaderboard.cli import bootstrap

if TYPE_CHECKING:
    from runs.backup.archive import BackupManifest


@click.command()
@file_argument
def backup(file: Path) -> None:
    """Save the database and the artifacts in one private file, while the site runs."""
    bootstrap.start_django()
    from runs.backup.writing import back_up

    # As Ctrl-C does, so that a draft is removed on a file system where it needs a name.
    usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    click.get_current_context().call_on_close(lambda: signal.signal(signal.SIGTERM, usual))
    manifest = back_up(file, warn, progress_bar)
    click.echo(f"Saved {_contents(manifest)} in {click.format_filename(file)}.")
    click.echo("It holds private tasks and password hashes, but not the secret key.", err=True)


@click.command()
@file_argument
def restore(file: Path) -> None:
    """Load a backup into an empty site, on SQLite or PostgreSQL."""
    # Not migrated here: the backup says which schema comes first.
    bootstrap.load_settings()
    from runs.backup import restoring

    manifest = restoring.restore(file, progress_bar)
    click.echo(f"Restored {_contents(manifest)}, as of {manifest.created_at:%Y-%m-%d %H:%M} UTC.")


@click.command()
@click.option("--repair", is_flag=True, help="Store wrong totals afresh, from the attempts.")
def verify(repair: bool) -> None:
    """Recheck every artifact, and recompute every board from its attempts."""
    bootstrap.start_django()
    from runs.backup import verification

    found = verification.verify(progress_bar, repair=repair)
    for fault in found.repaired:
        click.echo(f"Repaired {fault}")
    for fault in found.problems:
        click.echo(str(fault))
    for fault in (*found.double_counts, *found.credentials):
        warn(f"{fault}.")
    if found.repaired:
        warn("Restart the running servers: they keep the boards that they have built.")
    checked = f"{counted(found.artifacts, 'artifact')} and {counted(found.entries, 'board row')}"
    if found.problems:
        raise Refused(f"Checked {checked}: {counted(len(found.problems), 'problem')}.")
    click.echo(f"Checked {checked}: no problems{' left' if found.repaired else ''}.")


def _contents(manifest: "BackupManifest") -> str:
    rows = sum(table.rows for table in manifest.tables.values())
    return f"{counted(rows, 'row')} and {counted(len(manifest.artifacts), 'artifact')}"
