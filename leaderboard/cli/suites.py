"""`heldout suite`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from heldout.cli.common import ANY_PATH, file_argument, version_option, warn
from heldout.faults import counted
from heldout.formats.options import Options
from leaderboard.cli.bootstrap import load_version, start_django
from leaderboard.cli.correct import described
from leaderboard.cli.suite_listings import attempts, missing, quality, suspects, tasks, uploads
from leaderboard.cli.visibility import hide, launch, say_if_private, share

slug_argument = click.argument("slug")
sandbox_option = click.option(
    "--sandbox", metavar="NAME", help="Where to calibrate: bubblewrap (the default) or docker."
)


@click.group(commands=[attempts, hide, launch, missing, quality, share, suspects, tasks, uploads])
def suite() -> None:
    """Manage suites and their versions."""


@suite.command("new")
@click.argument("folder", metavar="DIR", type=ANY_PATH)
@click.option("--example", metavar="NAME", help="Copy a larger example, such as crm-replica.")
@click.option("--from-harbor", type=ANY_PATH, metavar="PATH", help="Make it of Harbor's tasks.")
@sandbox_option
def new_suite(
    folder: Path, example: str | None, from_harbor: Path | None, sandbox: str | None
) -> None:
    """Write a small suite that runs and calibrates, to start your own from."""
    if from_harbor and example:
        raise click.UsageError("Give --example or --from-harbor, and not both.")
    if sandbox and not from_harbor:
        raise click.UsageError("--sandbox is only for --from-harbor.")
    if from_harbor:
        from heldout.cli.suite_making import import_from_harbor

        import_from_harbor(from_harbor, folder, sandbox)
        return
    from heldout.suites.starter import write_example, write_starter
    from leaderboard.web.paths import RESOURCES

    if example is None:
        click.echo(write_starter(folder))
    else:
        click.echo(write_example(folder, example, RESOURCES / "examples"))


@suite.command("mine")
@click.argument("repository", metavar="REPO", type=ANY_PATH)
@click.option("--out", type=ANY_PATH, required=True, metavar="DIR", help="The suite's folder.")
@click.option("--setup", metavar="COMMAND", help="Installs the dependencies.")
@click.option("--test", metavar="COMMAND", help="Runs the files in $TESTS, and writes $REPORT.")
@click.option("--since", metavar="REV", help="Only the changes after this commit or tag.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Stop at this many tasks.")
@click.option("--describe", metavar="MODEL", help="Have this model draft each prompt.")
@sandbox_option
def mine_suite(repository: Path, out: Path, **options: Any) -> None:
    """Make a calibrated suite from a git repository's history.

    The same command later adds the new changes, as the suite's next version.
    """
    from heldout.cli.suite_making import mine_repository

    mine_repository(repository, out, **options)


@suite.command("export")
@click.argument("folder", metavar="SUITE_DIR", type=ANY_PATH)
@click.option("--harbor", type=ANY_PATH, required=True, metavar="DIR", help="A new folder.")
@sandbox_option
def export_suite(folder: Path, harbor: Path, sandbox: str | None) -> None:
    """Write a suite's tasks for Harbor, and name those that it cannot express."""
    from heldout.cli.suite_making import export_to_harbor

    export_to_harbor(folder, harbor, sandbox)


@suite.command("import")
@file_argument
@click.option("--dry-run", is_flag=True, help="Say what it would do, and store nothing.")
def import_suite(file: Path, dry_run: bool) -> None:
    """Create a suite version from a TOML manifest or a suite's folder."""
    from heldout.suites.folder import digests_in, read_manifest

    manifest = read_manifest(file)
    digests = digests_in(file) if manifest.carry_from else {}
    start_django(may_create=True)
    from leaderboard.actions.manifest_import import import_and_report
    from runs.journal import rehearsal
    from runs.suites.still_to_run import still_to_run
    from tasks.version_tasks import count_pending

    with rehearsal() if dry_run else nullcontext():
        report = import_and_report(manifest, digests=digests)
        version = report.done.version
        click.echo("\n".join([report.summary, *report.done.notes]))
        if dry_run:
            click.echo(report.exposure)
        if dry_run and (change := report.consequence):
            heading = f"Compared with version {change.before.version} as it stands:"
            click.echo("\n  ".join([heading, *described(change)]))
        if version.carry_from and (left := sum(map(bool, still_to_run(version).profiles.values()))):
            command = f"heldout suite missing {manifest.slug}"
            click.echo(f"There is more to run for {counted(left, 'profile')}: see `{command}`.")
        for warning in report.warnings:
            warn(warning)
        if pending := count_pending(version):
            tasks = counted(pending, "task")
            warn(f"Off the board until `heldout suite calibrate` shows them: {tasks}.")
    if dry_run:
        click.echo("This was a dry run. Nothing was stored.")
    else:
        say_if_private(version)


@suite.command()
@slug_argument
@click.argument("folder", metavar="[DIR]", type=ANY_PATH, required=False)
@version_option
@click.option("--empty", type=ANY_PATH, help="Results of an empty solution, which must fail.")
@click.option("--reference", type=ANY_PATH, help="Those of the reference, which must pass.")
@click.option("--stale", type=ANY_PATH, help="Those of an outdated solution, which must fail.")
@click.option("--scorer", default="", metavar="NAME", help="The scorer that counts.")
def calibrate(
    slug: str, folder: Path | None, version: str | None, scorer: str, **paths: Path | None
) -> None:
    """Show by artifacts that the graders tell right solutions from wrong ones.

    DIR is the output of `heldout run --calibrate`. The options take other harnesses' files.
    """
    given = {check: path for check, path in paths.items() if path}
    if folder and (given or scorer):
        raise click.UsageError("DIR cannot be used with --empty, --reference, --stale or --scorer.")
    found = load_version(slug, version)
    from runs.suites import calibration

    if folder:
        done = calibration.calibrate_from_run(found, folder)
    else:
        done = calibration.calibrate(found, given, Options(scorer=scorer))
    for warning in done.warnings:
        warn(warning)
    click.echo(done.summary)


@suite.command("close")
@slug_argument
@version_option
@click.option("--reopen", is_flag=True, help="Take uploads again.")
def close_version(slug: str, version: str | None, reopen: bool) -> None:
    """Take no more uploads to a version. Its board stays."""
    found = load_version(slug, version)
    from runs.suites.importing import set_open

    set_open(found, is_open=reopen)
    click.echo(f"{found} is {'open' if reopen else 'closed'} for uploads.")
