"""`heldout compare`: whether new results are worse than old ones, with no site."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from heldout.cli import common
from heldout.formats.options import Options

if TYPE_CHECKING:
    from heldout.boards.analysis.change import Change

REGRESSION = 3

format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "markdown"]),
    default="text",
    show_default=True,
    help="How to write the comparison. Markdown is for a pull request.",
)


@click.command()
@click.argument("new", type=common.ANY_PATH)
@click.argument("old", type=common.ANY_PATH)
@common.suite_file_option
@format_option
@click.option("--show-keys", is_flag=True, help="In Markdown, name tasks by their private keys.")
@click.option("--new-profile", default="", metavar="ID", help="The one to take, if NEW has more.")
@click.option("--old-profile", default="", metavar="ID", help="The one to take, if OLD has more.")
@common.score_options
def compare(
    new: Path,
    old: Path,
    suite_file: Path | None,
    form: str,
    show_keys: bool,
    new_profile: str,
    old_profile: str,
    **given: Any,
) -> None:
    """Compare two result files task by task. Exits 3 if NEW is clearly worse than OLD."""
    from heldout.ingest.comparing import ResultFile, compare_files, without_keys
    from heldout.suites.manifest import manifest_at

    # A pull request and its logs may have readers who are not to know the keys.
    hide_keys = form == "markdown" and not show_keys
    with without_keys("The manifest") if hide_keys else nullcontext():
        manifest = manifest_at(suite_file) if suite_file else None
    change = compare_files(
        ResultFile(new, click.format_filename(new), new_profile),
        ResultFile(old, click.format_filename(old), old_profile),
        manifest,
        Options(**given),
        common.warn,
        hide_keys=hide_keys,
    )
    conclude(change, form)


def conclude(change: "Change", form: str) -> None:
    from heldout.cli.change_report import report

    click.echo(report(change, form))
    if change.regression:
        raise click.exceptions.Exit(REGRESSION)
