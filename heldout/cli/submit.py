"""`heldout submit`: an upload from a submitter's machine, with no Django and no data folder."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from heldout.cli import common
from heldout.cli.compare import conclude, format_option
from heldout.faults import Code, Refused, counted
from heldout.formats.converting import Converted, converted, local_reading
from heldout.formats.options import Options, column_pairs, storable
from heldout.formats.packing import packed

if TYPE_CHECKING:
    from heldout.cli.client import Client, UploadStatus


@click.command()
@common.artifact_argument
@common.url_option
@common.suite_option
@common.version_option
@common.profile_option
@common.reading_options
@common.same_run_option
@click.option("--dry-run", is_flag=True, help="Check and preview, and publish nothing.")
@click.option(
    "--against",
    metavar="ID",
    help="With --dry-run: compare with this profile's row, and exit 3 if clearly worse.",
)
@format_option
@click.option("--show-keys", is_flag=True, help="With Markdown, show messages that name tasks.")
@click.option("--raw", is_flag=True, help="Send the original, and not only its results.")
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    default=900,
    show_default=True,
    metavar="S",
    help="The most seconds to keep retrying, and then to wait for the result.",
)
def submit(
    path: Path,
    url: str,
    slug: str,
    version: str | None,
    dry_run: bool,
    against: str | None,
    form: str,
    show_keys: bool,
    raw: bool,
    timeout: float,
    **given: Any,
) -> None:
    """Upload the results in a file or folder with HELDOUT_TOKEN, and wait for the outcome."""
    from heldout.cli.client import Client, printable

    if against is not None and not (against and dry_run):
        raise click.UsageError("--against needs a profile's ID, and --dry-run.")
    if form != "text" and not against:
        raise click.UsageError("--format needs --against.")
    if not storable(f"{slug}{version}"):
        raise Refused("The suite or its version holds a character that is not text.")
    options = Options(**given).for_path(path)
    # Converted rows carry their task and score themselves.
    for_site = options if raw else replace(options, task="", scorer="", scale="", columns={})
    fields = _form(for_site, version, dry_run=dry_run)
    with ExitStack() as stack:
        client = stack.enter_context(
            closing(
                Client(url, common.site_token("Get a token at the site's /submit/ page."), timeout)
            )
        )
        # A pull request's logs may have readers who are not to know the keys.
        if hide_keys := form == "markdown" and not show_keys:
            from heldout.ingest.comparing import keyless, without_keys

            stack.enter_context(without_keys("The upload"))

        def warn(warnings: list[str]) -> None:
            for warning in keyless(warnings) if hide_keys else warnings:
                common.warn(printable(warning))

        @cache
        def site_grades() -> bool:
            if grades := client.grades_answers(slug, version):
                click.echo("The site grades this suite, so final answers are sent too.", err=True)
            return grades

        with _prepared(path, options, site_grades, warn, raw=raw) as sent:
            report, repeated = _send(client, slug, sent.file, fields)
            if against and any(fault.code == Code.SAME_RUN_OR_NEW for fault in report.faults):
                # Nothing is published, and an unchanged result is just what a gate hopes for.
                report, repeated = _send(client, slug, sent.file, fields | {"run": "--against"})
        warn(report.warnings)
        if report.status not in ("published", "checked", "in_review"):
            errors = [f"The upload was {report.status}.", *_errors(report, sent)]
            raise Refused("\n  ".join(map(printable, errors)))
        if repeated:
            click.echo("Nothing changed. The outcome of the first upload stands:")
        for line in _outcome(report):
            click.echo(printable(line), err=bool(against))
        if against:
            conclude(client.compare(report, against), form)


def _send(
    client: "Client", slug: str, file: Path, fields: dict[str, Any]
) -> tuple["UploadStatus", bool]:
    """Gives the outcome, and whether the site had the upload already."""
    from heldout.cli.client import printable

    with common.progress_bar(f"Sending {file.name}") as progress:
        report, repeated = client.send(slug, file, fields, progress)
    news = "The site has this file already, as" if repeated else "Sent as"
    click.echo(printable(f"{news} upload {report.id}."), err=True)
    with common.progress_bar("Waiting for the result"):
        return client.wait_for(report), repeated


@contextmanager
def _prepared(
    path: Path,
    options: Options,
    site_grades: Callable[[], bool],
    warn: Callable[[list[str]], None],
    *,
    raw: bool,
) -> Iterator[Converted]:
    if raw:
        with packed(path) as file:
            yield Converted(file)
        return
    with ExitStack() as cleanup:
        with common.progress_bar("Reading") as progress:
            name = click.format_filename(path)
            reading = local_reading(name, options, progress)
            sent = cleanup.enter_context(converted(path, reading, site_grades))
        warn(reading.warnings)
        yield sent


def _form(options: Options, version: str | None, *, dry_run: bool) -> dict[str, Any]:
    form = {**vars(options), "version": version, "dry_run": dry_run}
    form["map"] = [f"{name}={profile}" for name, profile in form.pop("mapping").items()]
    form["column"] = column_pairs(form.pop("columns"))
    return {name: value for name, value in form.items() if value}


def _errors(report: "UploadStatus", sent: Converted) -> list[str]:
    """The site's texts, in which each fault names its place in the submitter's own file."""
    reworded = {str(fault): str(sent.in_original(fault)) for fault in report.faults}
    return [reworded.get(error, error) for error in report.errors]


def _outcome(report: "UploadStatus") -> Iterator[str]:
    board = f"{report.suite}, {'private ' * report.private}version {report.version}"
    what = f"{counted(report.added, 'attempt')} to {board}"
    if report.filled and not report.added:
        what = f"new values for {counted(report.filled, 'attempt')} to {board}"
    if report.obstacle:
        yield from ("It could not be published now:", *report.obstacle)
    elif not (report.added or report.filled):
        yield "Nothing new: the file adds no attempt to the board."
    elif report.status == "published":
        yield f"Published {what}, as revision {report.revision}."
    elif report.status == "checked":
        yield f"Checked: it would add {what}. Nothing was published."
    else:
        yield f"In review: once an admin approves, it adds {what}."
    if (report.added or report.filled) and report.why_review:
        yield report.why_review
    for row in report.preview:
        size = f"{counted(row['attempts'], 'attempt')} at {counted(row['tasks'], 'task')}"
        yield f"  {row['profile']}: {size}, {_rate(row['rate'], row['interval'])}"


def _rate(rate: float | None, interval: list[float] | None) -> str:
    if rate is None:
        return "none graded"
    return f"{rate:.1%}" + (
        " (95% interval {:.1%} to {:.1%})".format(*interval) if interval else ""
    )
