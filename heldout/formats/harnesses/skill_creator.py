"""skill-creator's benchmark.json: runs of each eval, with a skill and without it."""

import re

from pydantic import StrictBool

from heldout.formats.format import Format, Kind
from heldout.formats.harnesses.documents import JsonFile
from heldout.formats.harnesses.many_files import set_by_set
from heldout.formats.harnesses.runs import as_label, configuration, set_score, short_hash
from heldout.formats.harnesses.shapes import Amount, Count, Key, Label, Maybe, Repeat, Shape, Text
from heldout.formats.json_text import keys_of, sketch
from heldout.formats.reading import Reading
from heldout.formats.records import Configuration, Outcome, Reason, Record
from heldout.formats.sources import Source
from heldout.traces.model import Ending, Trace
from heldout.traces.steps import trace_of

_ITERATION = re.compile(r"iteration-\d+")
# Its script leaves these for someone to fill in.
_PLACEHOLDER = re.compile(r"<.*>")


class Result(Shape):
    """Not `tokens`: where the script finds no count, it puts the output's characters there."""

    pass_rate: Amount = None
    passed: Count = None
    total: Count = None
    time_seconds: Amount = None
    tool_calls: Count = None


class Expectation(Shape):
    text: Text = None
    passed: Maybe[StrictBool] = None
    evidence: Text = None


class Run(Shape):
    eval_id: Key
    configuration: Key
    run_number: Repeat = None
    result: Result
    expectations: Maybe[list[Expectation]] = None


class Metadata(Shape):
    skill_name: Label = None
    executor_model: Label = None


class Header(Shape):
    metadata: Maybe[Metadata] = None


def recognise(source: Source) -> bool:
    return keys_of(sketch(source), "runs", 0) >= {"eval_id", "configuration", "result"}


def _read_file(source: Source, reading: Reading) -> tuple[str, list[Record]]:
    document, found = JsonFile(source, reading, Header), []
    for place, run in document.rows(["runs"], Run, "run"):
        found.append((record := _record(place, run, reading), run.configuration))
        if reading.traces:
            record.trace = reading.keep(_trace(run.expectations or []))
    metadata = document.header.metadata or Metadata()
    skill, model = (
        "" if _PLACEHOLDER.fullmatch(text or "") else text or ""
        for text in (metadata.skill_name, metadata.executor_model)
    )
    for record, label in found:
        record.configuration = _configuration(model, label, source)
    reading.warn("skill-creator's tokens may be a count of characters, so they are left out.")
    return skill, [record for record, _ in found]


def _configuration(model: str, label: str, source: Source) -> Configuration:
    """The skill is edited between iterations, so each one's is another configuration."""
    folder = source.path.parent.name
    if _ITERATION.fullmatch(folder) and label != "without_skill":
        label = f"{label} {folder}"
    described = configuration(model, "skill-creator")
    return described._replace(name=as_label(f"{label} {model}"), variant=short_hash(label))


def _record(place: str, run: Run, reading: Reading) -> Record:
    result, record = run.result, Record(place, run.eval_id, attempt=run.run_number or None)
    # The script writes 0 for whatever it did not find.
    record.wall_seconds, record.tool_calls = result.time_seconds or None, result.tool_calls or None
    checks = [each.passed for each in run.expectations or () if each.passed is not None]
    if result.total and result.passed is not None:
        share: float | None = result.passed / result.total
    elif result.pass_rate or result.total is None:
        share = result.pass_rate
    else:
        share = None
    if share is None and checks:
        share = sum(checks) / len(checks)
    if share is None:
        record.outcome, record.reason = Outcome.UNGRADED, Reason.GRADER
    elif share > 1:
        reading.faults.add(place, "result", "has more passes than checks")
    else:
        set_score(record, share)
    return record


def _trace(expectations: list[Expectation]) -> Trace | None:
    words = {True: "Met", False: "Not met", None: "Not judged"}
    lines = [f"{words[it.passed]}: {it.text or ''}\n    {it.evidence or ''}" for it in expectations]
    unmet = [f"Did not meet: {it.text}" for it in expectations if it.passed is False]
    ending = Ending(faults=unmet[:1])
    return trace_of([], grader_output="\n".join(lines), ending=ending) if lines else None


FORMATS = [
    Format("skill-creator", "skill-creator", recognise, set_by_set(_read_file), Kind.RUN_FOLDER)
]
