"""`heldout check`: what an artifact holds, with no server and no database."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from heldout.cli.common import (
    artifact_argument,
    progress_bar,
    reading_options,
    suite_file_option,
    warn,
)
from heldout.faults import counted, escaped
from heldout.formats.options import Options
from heldout.formats.records import Outcome
from heldout.suites.file_totals import SUMMED, FileTotals, check_file
from heldout.suites.manifest import manifest_at
from heldout.suites.terms import SuiteTerms

OUTCOMES = (Outcome.PASSED, Outcome.FAILED, Outcome.UNGRADED)
MEASURE_LABELS = dict(
    zip(SUMMED, ("Input tokens", "Output tokens", "Total tokens", "Cost"), strict=True)
)


@click.command()
@artifact_argument
@suite_file_option
@click.option("--json", "as_json", is_flag=True, help="Print the totals as JSON.")
@click.option("--list-tasks", is_flag=True, help="Print the task keys as a manifest to start from.")
@reading_options
def check(
    path: Path, suite_file: Path | None, as_json: bool, list_tasks: bool, **given: Any
) -> None:
    """Read a results file and print its totals. Stores nothing."""
    if as_json and list_tasks:
        raise click.UsageError("--json and --list-tasks cannot be used together.")
    options = Options(**given).for_path(path)
    manifest = manifest_at(suite_file) if suite_file else None
    terms = SuiteTerms.of_manifest(manifest) if manifest else SuiteTerms(is_known=False)
    with progress_bar("Reading") as progress:
        totals = check_file(path, click.format_filename(path), terms, options, progress)
    if as_json:
        click.echo(json.dumps(_as_json(totals), indent=2))
        return
    click.echo("\n".join(_manifest(totals, path) if list_tasks else _report(totals)))
    for warning in totals.reading.warnings:
        warn(warning)


def _as_json(totals: FileTotals) -> dict[str, object]:
    # Rounding takes off only the noise of adding floats.
    sums = {measure: round(total, 10) for measure, total in totals.sums.items()}
    return {
        "format": totals.reading.format,
        "attempts": totals.count(),
        "tasks": len(totals.tasks),
        "configurations": len(totals.outcomes),
        **{outcome.word: totals.count([outcome]) for outcome in OUTCOMES},
        **{measure: sums.get(measure) for measure in SUMMED},
        "warnings": totals.reading.warnings,
    }


def _report(totals: FileTotals) -> Iterator[str]:
    yield (
        f"{totals.reading.name} ({totals.reading.format}): {counted(totals.count(), 'attempt')} at "
        f"{counted(len(totals.tasks), 'task')} by {counted(len(totals.outcomes), 'configuration')}."
    )
    yield ""
    rows = [
        (escaped(name) or "(not named)", *(f"{counts[outcome]:,}" for outcome in OUTCOMES))
        for name, counts in totals.outcomes.items()
    ]
    if len(rows) > 1:
        rows.append(("All", *(f"{totals.count([outcome]):,}" for outcome in OUTCOMES)))
    rows.insert(0, ("Configuration", *(outcome.word.title() for outcome in OUTCOMES)))
    width = max(len(row[0]) for row in rows)
    for name, *counts in rows:
        yield name.ljust(width) + "".join(count.rjust(11) for count in counts)
    yield ""
    for measure, label in MEASURE_LABELS.items():
        yield f"{label:<15}{_sum(totals, measure)}"


def _sum(totals: FileTotals, measure: str) -> str:
    if measure not in totals.sums:
        return "not captured"
    total, covered = totals.sums[measure], totals.captured[measure]
    shown = f"${total:,.{4 if 0 < total < 1 else 2}f}" if measure == "cost_usd" else f"{total:,}"
    if covered < totals.count():
        return f"{shown} (from {covered:,} of {totals.count():,} attempts)"
    return shown


def _manifest(totals: FileTotals, path: Path) -> Iterator[str]:
    slug = "-".join(re.findall(r"[a-z0-9]+", path.stem.lower()))[:100] or "my-suite"
    yield f"slug = {_toml_text(slug)}"
    yield f"title = {_toml_text(slug.replace('-', ' ').capitalize())}"
    for key in totals.tasks:
        yield f"\n[[tasks]]\nkey = {_toml_text(key)}"
        if category := totals.categories.get(key):
            yield f"category = {_toml_text(category)}"


def _toml_text(text: str) -> str:
    inner = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c.isprintable() else f"\\U{ord(c):08X}" for c in inner) + '"'
