"""`heldout ingest`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from heldout.cli import common
from heldout.faults import Refused, counted, first_of
from heldout.formats.options import Options
from leaderboard.cli.bootstrap import start_django
from leaderboard.cli.notify import notify_afterwards
from leaderboard.cli.visibility import say_if_private

if TYPE_CHECKING:
    from heldout.suites.manifest import Manifest
    from runs.uploads.direct import Ingested

SHOWN_PROFILES = 25


@click.command()
@common.artifact_argument
@common.suite_option
@common.version_option
@common.profile_option
@common.reading_options
@common.same_run_option
@click.option("--create", is_flag=True, help="Make the suite and the profiles if they are missing.")
@click.option("--dry-run", is_flag=True, help="Check everything and store nothing.")
@click.option("--republish", is_flag=True, help="Take attempts even if they were withdrawn.")
@click.option("--reported", is_flag=True, help="Somebody else ran it: show it as self-reported.")
def ingest(
    path: Path,
    slug: str,
    version: str | None,
    create: bool,
    dry_run: bool,
    republish: bool,
    reported: bool,
    **given: Any,
) -> None:
    """Publish a result file, as the site's operator."""
    options = Options(**given)
    start_django(may_create=True)
    if not dry_run:
        notify_afterwards()
    how = {"dry_run": dry_run, "republish": republish, "reported": reported}
    earlier = {} if version else _carried_from(path, slug)
    if earlier and dry_run:
        common.warn(f"It would first publish the earlier versions' logs in {path}, unchecked here.")
    elif earlier:
        from runs.suites.importing import import_manifest

        for folder, manifest in earlier.items():
            if any(folder.glob("*.eval")):
                _publish(folder, slug, options, create=True, **how)
            else:
                import_manifest(manifest)
    _publish(path, slug, options, label=version, create=create or bool(earlier), **how)


def _carried_from(path: Path, slug: str) -> "dict[Path, Manifest]":
    """The folder's earlier versions, if the site lacks the suite. Its own logs rest on theirs."""
    from heldout.suites.results_folder import earlier_versions, read_description
    from tasks.models import Suite

    ran = read_description(path)
    is_new = ran and ran.suite.slug == slug and not Suite.objects.filter(slug=slug).exists()
    return earlier_versions(path) if is_new else {}


def _publish(path: Path, slug: str, options: Options, *, dry_run: bool, **how: Any) -> None:
    """`how` holds the other keyword arguments of `ingest_file`."""
    from runs.uploads.direct import ingest_file

    try:
        with common.progress_bar(path.name) as progress:
            done = ingest_file(path, slug, options, dry_run=dry_run, progress=progress, **how)
    except Refused as refusal:
        raise click.ClickException(f"{refusal}\nNothing was published.") from None
    if done.repeated:
        click.echo(f"Nothing changed: this file is {done.upload}, which is {done.upload.status}.")
        if done.upload.status == "withdrawn":
            click.echo("To bring it back, add --republish.", err=True)
        else:
            click.echo("If you ran it again with the same results, add --run LABEL.", err=True)
        return
    for warning in done.upload.warnings:
        common.warn(warning)
    _report(done, dry_run=dry_run)
    if not dry_run:
        _calibrate(done, path)
        say_if_private(done.upload.version)


def _calibrate(done: "Ingested", path: Path) -> None:
    """The output folder of `heldout run` may hold its calibration too."""
    from heldout.suites.results_folder import CALIBRATION, read_description
    from runs.suites.calibration import calibrate_from_run

    if (path / CALIBRATION).is_dir() and read_description(path):
        try:
            calibrated = calibrate_from_run(done.upload.version, path)
        except Refused as refusal:
            common.warn(f"The calibration in {path} was not taken. {refusal}")
            return
        for warning in calibrated.warnings:
            common.warn(warning)
        if calibrated.revision:
            click.echo(calibrated.summary)


def _report(done: "Ingested", *, dry_run: bool) -> None:
    version, counts = done.upload.version, done.tally
    if done.imported:
        is_first = version.since == 0
        made = f"the suite {version.suite}" if is_first else version
        click.echo(f"{'Would create' if dry_run else 'Created'} {made}.")
        for note in done.imported.notes if version.carry_from and not dry_run else ():
            click.echo(note)
        for warning in done.imported.warnings:
            common.warn(warning)
    if done.new_profiles:
        names = first_of(done.new_profiles, SHOWN_PROFILES)
        click.echo(f"{'Would register' if dry_run else 'Registered'} {names}.")
    what = f"{counted(counts.total_added, 'attempt')} of {counted(len(counts.added), 'profile')}"
    if counts.filled and not counts.added:
        what = f"new values for {counted(counts.total_filled, 'attempt')}"
    if counts.left_out and not counts.changes_board:
        click.echo("Nothing changed: every attempt is on the board already, or is left out.")
    elif not counts.changes_board:
        click.echo("Nothing changed: every attempt is already on the board.")
    elif dry_run:
        click.echo(f"Would publish {what} to {version}. Nothing was stored.")
    else:
        click.echo(f"Published {what} to {version}, as revision {version.suite.revision}.")
