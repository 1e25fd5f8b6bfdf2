"""`heldout failures`: a result file's failures, grouped by what went wrong."""

import json
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from heldout.cli import common
from heldout.faults import Refused, counted, first_of, quoted
from heldout.formats.options import Options
from heldout.traces.spool import TraceSpool
from heldout.traces.writing import without_controls

if TYPE_CHECKING:
    from heldout.failures.groups import Group

SHOWN_NAMES = 4


@click.command()
@common.artifact_argument
@click.option("--profile", default="", metavar="ID", help="Only this profile or configuration.")
@common.suite_file_option
@click.option("--task", default="", metavar="KEY", help="The task, if the file names none.")
@common.score_options
@click.option("--json", "as_json", is_flag=True, help="Print a list with an object for each group.")
def failures(
    path: Path, profile: str, suite_file: Path | None, as_json: bool, **given: Any
) -> None:
    """Group the failed and ungraded attempts by what went wrong."""
    from heldout.failures.result_file import failures_in
    from heldout.suites.file_totals import lone_checker, terms_at

    name, options = click.format_filename(path), Options(**given).for_path(path)
    with closing(TraceSpool()) as spool, common.progress_bar("Reading") as progress:
        checker = lone_checker(name, terms_at(suite_file), options, progress)
        found, names = failures_in(checker, path, spool)
    if profile and profile not in names:
        known = first_of(map(quoted, names), 10)
        raise Refused(f"{quoted(profile)} has no attempt in {name}. These have: {known}.")
    groups = found.groups(lambda each: profile in ("", each.profile))
    if as_json:
        click.echo(json.dumps([_described(it, found.patterns(it)) for it in groups], indent=2))
        return
    total = sum(len(group.attempts) for group in groups)
    if not total:
        click.echo("No attempt failed, and none is ungraded.")
        return
    click.echo(f"{counted(total, 'attempt')} did not pass, in {counted(len(groups), 'group')}.")
    for group in groups:
        click.echo(without_controls("\n".join(_lines(group, found.patterns(group), total))))


def _described(group: "Group", patterns: list[str]) -> dict[str, Any]:
    typical = group.typical
    return {
        "title": group.title,
        "count": len(group.attempts),
        "tasks": [name for name, _ in group.tasks],
        "profiles": [name for name, _ in group.profiles if name],
        "patterns": patterns,
        "typical": {
            "task": typical.task,
            "profile": typical.profile or None,
            "attempt": typical.place,
        },
    }


def _lines(group: "Group", patterns: list[str], total: int) -> Iterator[str]:
    size, typical, margin = len(group.attempts), group.typical, " " * 14
    yield f"\n{size:6,} {size / total:5.0%}  {group.title}"
    for noun, counts in (("task", group.tasks), ("profile", group.profiles)):
        if names := [name for name, _ in counts if name]:
            yield f"{margin}{counted(len(names), noun)}: {first_of(names, SHOWN_NAMES)}"
    yield from (margin + each for each in patterns)
    if size > 1:
        parts = (typical.task, typical.profile, typical.place and f"attempt {typical.place}")
        yield f"{margin}Typical: {', '.join(map(str, filter(None, parts)))}"
