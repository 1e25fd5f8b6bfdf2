"""`heldout trace`: what an agent did at one task, with no server and no database."""

import json
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from heldout import formats
from heldout.cli import common
from heldout.faults import Refused, first_of, quoted
from heldout.formats.converting import local_reading
from heldout.formats.options import Options
from heldout.formats.records import Outcome, Record
from heldout.formats.task_keys import KeyMatcher
from heldout.suites.manifest import Rules
from heldout.traces.model import Trace
from heldout.traces.spool import TraceSpool, unpacked
from heldout.traces.steps import trace_of
from heldout.traces.writing import as_atif, printed

SHOWN_KEYS = 10


@click.command()
@common.artifact_argument
@click.option("--task", "key", required=True, metavar="KEY", help="The task.")
@click.option("--profile", default="", metavar="NAME", help="Only this profile or configuration.")
@common.score_options
@click.option(
    "--json", "as_json", is_flag=True, help="Print a list with an object for each attempt."
)
def trace(path: Path, key: str, profile: str, as_json: bool, **given: Any) -> None:
    """Print what the agent said and did in each attempt at a task."""
    with closing(TraceSpool()) as spool:
        records = _attempts_at(path, key, profile, Options(**given), spool)
        if not any(record.trace for record in records):
            common.warn(f"{click.format_filename(path)} holds no trace of these attempts.")
        attempts = ((record, _trace_of(record, spool)) for record in records)
        if as_json:
            click.echo(json.dumps([_described(*attempt) for attempt in attempts], indent=2))
        else:
            for number, (record, found) in enumerate(attempts):
                click.echo("\n" * bool(number) + printed(_heading(record), found))


def _attempts_at(
    path: Path, key: str, profile: str, options: Options, spool: TraceSpool
) -> list[Record]:
    matcher, keys = KeyMatcher([key]), dict[str, None]()
    # By ID, so that an attempt that the file holds twice is printed once.
    found: dict[object, Record] = {}
    with common.progress_bar("Reading") as progress:
        reading = local_reading(click.format_filename(path), options, progress)
        reading.transcripts, reading.traces = True, spool
        for record in formats.read(path, reading):
            keys[record.task] = None
            if matcher.match(record.task):
                found.setdefault((record.configuration.name, record.id or len(found)), record)
    if not found:
        known = first_of(map(quoted, keys), SHOWN_KEYS)
        raise Refused(f"{reading.name} has no attempt at the task {quoted(key)}. It has {known}.")
    names = dict.fromkeys(record.configuration.name for record in found.values())
    if profile and profile not in names:
        known = first_of(map(quoted, names), SHOWN_KEYS)
        raise Refused(f"{quoted(profile)} has no attempt at this task. These have: {known}.")
    return [record for record in found.values() if profile in ("", record.configuration.name)]


def _trace_of(record: Record, spool: TraceSpool) -> Trace:
    found = unpacked(spool.read(record.trace)) if record.trace else trace_of([])
    given = (record.answer, found["answer"], record.final_answer)
    found["answer"] = next((answer for answer in given if answer is not None), None)
    return found


def _outcome(record: Record) -> Outcome:
    outcome = record.outcome_at(Rules().pass_threshold)
    return Outcome.UNGRADED if outcome is None else outcome


def _described(record: Record, found: Trace) -> dict[str, Any]:
    return {
        "task": record.task,
        "profile": record.configuration.name or None,
        "attempt": record.attempt,
        "outcome": _outcome(record).word,
        "score": record.score,
        **found,
        "steps": list(map(as_atif, found["steps"])),
    }


def _heading(record: Record) -> str:
    outcome = _outcome(record)
    why = record.reason if outcome is Outcome.UNGRADED else record.cause
    attempt = f"attempt {record.attempt}" if record.attempt else ""
    result = outcome.word + (f" ({why.word})" if why else "")
    return ", ".join(filter(None, (record.task, record.configuration.name, attempt, result)))
