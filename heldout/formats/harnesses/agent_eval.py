"""Vercel's agent-eval: EXPERIMENT/TIME/TASK/run-N/result.json. Only the path names the task."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from pydantic import Field

from heldout.formats.format import Format, Kind, unless_half_written, within
from heldout.formats.harnesses.companions import load_beside, text_beside
from heldout.formats.harnesses.documents import load
from heldout.formats.harnesses.runs import (
    as_label,
    attempt_id,
    compare_if_ungraded,
    configuration,
    finish_run,
)
from heldout.formats.harnesses.shapes import Amount, Count, Label, Maybe, Shape, Text
from heldout.formats.json_text import keys_of, sketch
from heldout.formats.reading import Reading
from heldout.formats.records import Cause, Outcome, Reason, Record
from heldout.formats.sources import Source, Unreadable
from heldout.traces.model import Trace, table, tables
from heldout.traces.steps import last_reply, noted, steps_of, trace_of

_RUN = re.compile(r"run-([1-9][0-9]{0,7})")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(\.\d+)?Z")
_CLASSIFICATION = "../classification.json"
# It stands for the model where the agent chose its own and did not say which.
_NO_MODEL = "native-default"


class Activity(Shape):
    turns: Count = Field(None, alias="totalTurns")
    tool_calls: Count = Field(None, alias="totalToolCalls")


class Outputs(Shape):
    scripts: Maybe[dict[str, str]] = None


class Result(Shape):
    status: Literal["passed", "failed"]
    error: Text = None
    duration: Amount = None
    model: Label = None
    activity: Maybe[Activity] = Field(None, alias="o11y")
    outputs: Maybe[Outputs] = Field(None, alias="outputPaths")

    @property
    def timed_out(self) -> bool:
        return (self.error or "").startswith("Eval timed out")


class Classification(Shape):
    kind: Label = Field(None, alias="failureType")


class Transcript(Shape):
    events: Any = None


class Found(NamedTuple):
    record: Record
    model: str | None


def recognise(source: Source) -> bool:
    keys = keys_of(sketch(source))
    is_own = _RUN.fullmatch(source.path.parent.name) or keys & {"o11y", "outputPaths"}
    return keys >= {"status", "duration"} and "task" not in keys and bool(is_own)


def read(sources: Sequence[Source], reading: Reading) -> Iterator[Record]:
    experiments = defaultdict[tuple[str, ...], list[Found]](list)
    for source in sources:
        with within(source, reading), unless_half_written(source, reading):
            experiment, time, task = _split(source.path.parts[:-2])
            result = load(source.fresh(), Result)
            record = _record(source, result, as_label(task) or reading.task, time)
            if reading.transcripts:
                reading.attach(record, _trace, source, result)
            experiments[experiment].append(Found(record, result.model))
    # Without the folders that all of them are in, which depend on how they were packed.
    shared = 0
    while len({it[shared : shared + 1] for it in experiments}) == 1 and all(
        len(it) > shared + 1 for it in experiments
    ):
        shared += 1
    for experiment, found in experiments.items():
        records = sorted(_described(found, as_label("/".join(experiment[shared:]))), key=_order)
        why = "agent-eval counts a run that broke as failed, and here it is ungraded"
        compare_if_ungraded(reading, records, why)
        _warn_of_early_exit(records, reading)
        yield from finish_run(records)


def _split(folders: Sequence[str]) -> tuple[tuple[str, ...], str, str]:
    """The experiment, the time and the task. The first and the last may be nested folders."""
    for at, name in enumerate(folders):
        if _TIME.fullmatch(name):
            return tuple(folders[:at]), name, "/".join(folders[at + 1 :])
    return (), "", "".join(folders[-1:])


def _record(source: Source, result: Result, task: str, time: str) -> Record:
    if not task:
        raise Unreadable("", "names no task; send the experiment's whole folder")
    number, activity = _RUN.fullmatch(source.path.parent.name), result.activity or Activity()
    record = Record(source.name, task, run=time, attempt=int(number[1]) if number else None)
    record.id = attempt_id(task, record.attempt, result.duration, time)
    record.wall_seconds = result.duration
    record.turns, record.tool_calls = activity.turns, activity.tool_calls
    record.outcome = Outcome.PASSED if result.status == "passed" else Outcome.FAILED
    if record.outcome is Outcome.PASSED:
        return record
    if result.timed_out:
        record.cause = Cause.TIMEOUT
    elif load_beside(source, Classification, _CLASSIFICATION).kind == "infra":
        record.outcome, record.reason = Outcome.UNGRADED, Reason.INFRASTRUCTURE
    elif result.error and not result.outputs:
        record.outcome, record.reason = Outcome.UNGRADED, Reason.OTHER
    return record


def _described(found: list[Found], experiment: str) -> Iterator[Record]:
    models = Counter(model for _, model in found if model not in (None, _NO_MODEL))
    usual = max(models, key=models.__getitem__, default=None)
    for record, model in found:
        described = configuration(model if model in models else usual, "agent-eval")
        name = f"{experiment} {described.model}" if len(models) > 1 else experiment
        record.configuration = described._replace(name=as_label(name) or described.name)
        yield record


def _order(record: Record) -> tuple[str, str, int]:
    return record.run, record.task, record.attempt or 0


def _warn_of_early_exit(records: list[Record], reading: Reading) -> None:
    tries = defaultdict[tuple[str, str], list[bool]](list)
    for record in records:
        tries[record.run, record.task].append(record.outcome is Outcome.PASSED)
    is_uneven = len(set(map(len, tries.values()))) > 1
    if is_uneven and not any(any(passes[:-1]) for passes in tries.values()):
        reading.warn(
            "Each task seems to have been tried only until it passed, which flatters the pass "
            "rate. For a fair one, run agent-eval with earlyExit: false."
        )


def _trace(source: Source, result: Result) -> Trace:
    events = []
    # A broken transcript costs the steps, and not the result.
    with suppress(Unreadable):
        events = tables(load_beside(source, Transcript, "transcript.json").events)
    scripts = (result.outputs.scripts if result.outputs else None) or {}
    names = [f"outputs/scripts/{name}.txt" for name in scripts if "/" not in name]
    said = [*(text_beside(source, name) for name in [*names, "outputs/eval.txt"]), result.error]
    steps = steps_of(map(_message, events))
    return trace_of(
        steps,
        answer=last_reply(steps),
        grader_output="\n".join(filter(None, said)),
        ending=noted(limit="time") if result.timed_out else noted(error=result.error),
    )


def _message(event: dict[str, Any]) -> dict[str, Any]:
    tool, content = table(event.get("tool")), event.get("content")
    match event.get("type"):
        case "tool_call":
            return {"tool_calls": [{"name": tool.get("originalName"), "input": tool.get("args")}]}
        case "tool_result":
            failed = tool.get("success") is False
            return {"role": "tool", "content": tool.get("result", content), "error": failed}
        case "thinking":
            return {"reasoning": content}
        case "error":
            return {"role": "system", "content": content}
    return {"role": event.get("role"), "content": content}


FORMATS = [
    Format(
        "agent-eval",
        "Vercel's agent-eval",
        recognise,
        read,
        Kind.RUN_FOLDER,
        ("../summary.json", _CLASSIFICATION),
    )
]
