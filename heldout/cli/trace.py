"""`heldout trace`: what an agent did, with no server and no database."""

import json
from collections.abc import Callable
from contextlib import closing
from functools import cache
from pathlib import Path
from textwrap import indent
from typing import Any

import click

from heldout import formats
from heldout.cli import common
from heldout.failures.search import first_match
from heldout.faults import Refused, first_of, quoted
from heldout.formats.converting import local_reading
from heldout.formats.options import Options
from heldout.formats.records import Outcome, Record
from heldout.formats.task_keys import KeyMatcher
from heldout.suites.manifest import Rules
from heldout.traces.model import Trace
from heldout.traces.spool import TraceSpool
from heldout.traces.steps import trace_of
from heldout.traces.writing import described, printed

SHOWN_KEYS = 10


@click.command()
@common.artifact_argument
@click.option("--task", "key", default="", metavar="KEY", help="Only this task.")
@click.option("--profile", default="", metavar="NAME", help="Only this profile or configuration.")
@click.option(
    "--search",
    "words",
    default="",
    metavar="TEXT",
    help="Only attempts with this in the grader's output, a reply or a tool call.",
)
@common.score_options
@click.option(
    "--json", "as_json", is_flag=True, help="Print a list with an object for each attempt."
)
def trace(path: Path, key: str, profile: str, words: str, as_json: bool, **given: Any) -> None:
    """Print what the agent said and did in each attempt."""
    with closing(TraceSpool()) as spool:
        records = _attempts_at(path, key, profile, Options(**given), spool)
        if not any(record.trace for record in records):
            common.warn(f"{click.format_filename(path)} holds no trace of these attempts.")
        if words:
            records = [it for it in records if first_match(_trace_of(it, spool), words)]
            if not records:
                common.warn(f"No attempt has {quoted(words)}.")
        attempts = ((record, _trace_of(record, spool)) for record in records)
        if as_json:
            # One at a time, since a whole file's traces may not fit in memory.
            click.echo("[", nl=False)
            for number, attempt in enumerate(attempts):
                text = indent(json.dumps(_described(*attempt), indent=2), "  ")
                click.echo("," * bool(number) + "\n" + text, nl=False)
            click.echo("\n]" if records else "]")
        else:
            for number, (record, found) in enumerate(attempts):
                click.echo("\n" * bool(number) + printed(_heading(record), found))


def _attempts_at(
    path: Path, key: str, profile: str, options: Options, spool: TraceSpool
) -> list[Record]:
    name, matcher, keys = click.format_filename(path), KeyMatcher([key]), dict[str, None]()
    is_wanted = cache(lambda task: not key or bool(matcher.match(task)))
    # By ID, so that an attempt that the file holds twice is printed once.
    found: dict[object, Record] = {}

    def read(only: Callable[[str], bool] | None) -> None:
        with common.progress_bar("Reading") as progress:
            reading = local_reading(name, options, progress)
            reading.transcripts, reading.traces, reading.only = True, spool, only
            for record in formats.read(path, reading):
                keys[record.task] = None
                if is_wanted(record.task):
                    found.setdefault((record.configuration.name, record.id or len(found)), record)

    if key:
        try:
            # Where keys clash, a reader adds a part before or after them once it has seen all.
            read(lambda task: is_wanted(task) or f"/{task}/" in f"/{key}/")
        except Refused:
            found.clear()
    # It takes the whole file to say what is wrong, or which tasks there are.
    if not found:
        keys.clear()
        read(None)
    if key and not found:
        known = first_of(map(quoted, keys), SHOWN_KEYS)
        raise Refused(f"{name} has no attempt at the task {quoted(key)}. It has {known}.")
    names = dict.fromkeys(record.configuration.name for record in found.values())
    if profile and profile not in names:
        known = first_of(map(quoted, names), SHOWN_KEYS)
        where = "at this task" if key else f"in {name}"
        raise Refused(f"{quoted(profile)} has no attempt {where}. These have: {known}.")
    return [record for record in found.values() if profile in ("", record.configuration.name)]


def _trace_of(record: Record, spool: TraceSpool) -> Trace:
    found = spool.trace(record.trace) if record.trace else trace_of([])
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
        **described(found),
    }


def _heading(record: Record) -> str:
    outcome = _outcome(record)
    why = record.reason if outcome is Outcome.UNGRADED else record.cause
    attempt = f"attempt {record.attempt}" if record.attempt else ""
    result = outcome.word + (f" ({why.word})" if why else "")
    return ", ".join(filter(None, (record.task, record.configuration.name, attempt, result)))
