"""Options and output that several commands share."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import click

from heldout.disk import writing_to
from heldout.faults import Refused
from heldout.formats.reading import Progress, no_progress
from heldout.formats.scales import parse_scale

Command = TypeVar("Command", bound=Callable[..., Any])

# Existence is ours to check: a missing file is refused input, not wrong usage.
ANY_PATH = click.Path(path_type=Path, readable=False)
artifact_argument = click.argument("path", type=ANY_PATH)
file_argument = click.argument("file", type=ANY_PATH)
suite_option = click.option("--suite", "slug", required=True, metavar="SLUG", help="The suite.")
version_option = click.option(
    "--suite-version", "version", metavar="VERSION", help="Its version; by default the newest."
)
suite_file_option = click.option(
    "--suite-file",
    type=ANY_PATH,
    metavar="FILE",
    callback=lambda _context, _option, path: path and _manifest_file(path),
    help="The manifest, or the folder, of the suite that the results are for.",
)
profile_option = click.option(
    "--profile", default="", metavar="ID", help="The profile, when the file holds only one."
)

same_run_option = click.option(
    "--same-run", is_flag=True, help="The file is a copy of an earlier run, or continues one."
)


def _check_url(_context: click.Context, _option: object, url: str) -> str:
    try:
        parts = urlsplit(url)
        # Reading the port and encoding the host are what checks them.
        host, _ = (parts.hostname or "").encode("idna"), parts.port
    except ValueError:
        host = b""
    if not host or parts.scheme not in ("http", "https") or parts.query or "@" in parts.netloc:
        raise click.BadParameter("Give the site's address, such as https://board.example.org.")
    return url


url_option = click.option(
    "--url", required=True, metavar="URL", callback=_check_url, help="The site."
)


def site_token(how_to_get: str) -> str:
    token = os.environ.get("HELDOUT_TOKEN", "").strip()
    if not token:
        raise Refused(f"HELDOUT_TOKEN is not set. {how_to_get}")
    if not re.fullmatch(r"[!-~]+", token):
        raise Refused("HELDOUT_TOKEN holds a character that no token has.")
    return token


def reading_options(command: Command) -> Command:
    """The command's keyword arguments for these are those of `Options`."""
    return _with_options(
        score_options(command),
        click.option("--run", default="", metavar="LABEL", help="A label that marks a new run."),
        click.option("--task", default="", metavar="KEY", help="The task, if the file names none."),
        click.option(
            "--map",
            "mapping",
            multiple=True,
            metavar="NAME=PROFILE_ID",
            callback=_parsed,
            help="The profile, or SKIP, for a configuration's name or a part of it. Repeatable.",
        ),
    )


def score_options(command: Command) -> Command:
    return _with_options(
        command,
        click.option("--scorer", default="", metavar="NAME", help="The scorer that counts."),
        click.option(
            "--scale",
            default="",
            metavar="MAX",
            callback=_parsed,
            help="The highest score, if it is not 1. Or the range, such as 1..5.",
        ),
        click.option(
            "--column",
            "columns",
            multiple=True,
            metavar="FIELD=NAME",
            callback=_parsed,
            help="The table's column for a field, such as outcome=Verdict. Repeatable.",
        ),
    )


def _with_options(command: Command, *options: Callable[[Command], Command]) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


def _parsed(_context: click.Context, option: click.Parameter, given: Any) -> object:
    from heldout.formats.options import parse_columns, parse_mapping

    try:
        if option.name == "scale":
            return parse_scale(given) and given
        return parse_mapping(given) if option.name == "mapping" else parse_columns(given)
    except Refused as refusal:
        raise click.BadParameter(str(refusal)) from None


def _manifest_file(path: Path) -> Path:
    from heldout.suites.folder import manifest_file

    return manifest_file(path)


def print_bytes(chunks: Iterable[bytes]) -> None:
    with writing_to("The disk of the output"):
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()


def warn(text: str) -> None:
    click.echo(f"Warning: {text}", err=True)


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """A bar on stderr that clears itself. Logs and pipes get none."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as display:
        bar = display.add_task(label, total=None)
        yield lambda done, total: display.update(bar, completed=done, total=total)
