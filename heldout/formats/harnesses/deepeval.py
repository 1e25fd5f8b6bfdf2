"""DeepEval's test runs, in which each test case is an attempt."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pydantic import Field, StrictBool

from heldout.faults import first_of, quoted
from heldout.formats.format import Format, one_by_one
from heldout.formats.harnesses.documents import JsonFile
from heldout.formats.harnesses.runs import (
    attempt_id,
    compare_if_ungraded,
    configuration,
    finish_run,
    number_repeats,
    short_hash,
    stated,
)
from heldout.formats.harnesses.shapes import (
    Amount,
    Count,
    Facts,
    Label,
    Maybe,
    Present,
    Settings,
    Shape,
    WithTranscript,
    category_of,
)
from heldout.formats.json_text import keys_of, sketch
from heldout.formats.reading import Reading
from heldout.formats.records import MAX_LABEL_LENGTH, Configuration, Outcome, Reason, Record
from heldout.formats.sources import Source, Unreadable
from heldout.traces.model import Trace, as_text, tables
from heldout.traces.steps import last_reply, steps_of, trace_of

_LISTS = {"testCases": "test case", "conversationalTestCases": "conversation"}
# .latest_test_run.json has the run under this key.
_WRAPPER = "testRunData"
# Given to a case that has no name, by its place in the run.
_UNNAMED = re.compile(r"(conversational_)?test_case_\w{1,10}")
_KEY_DIGITS, _SHOWN_NAMES = 16, 10


class Metric(Shape):
    name: Label = None
    success: StrictBool | None = None
    score: Maybe[float] = None
    error: Present = False
    # Such a metric decides nothing.
    flaky: bool = False


class Turn(Shape):
    role: Label = None
    content: Any = None


class Case(Shape):
    name: Label = None
    input: Any = None
    expected: Any = Field(None, alias="expectedOutput")
    scenario: Any = None
    turns: Maybe[list[Turn]] = None
    success: StrictBool | None = None
    metrics: list[Metric] | None = Field(None, alias="metricsData")
    expectations: Present = Field(False, alias="expectationsData")
    classifications: Present = False
    tools: Maybe[list[Shape | str]] = Field(None, alias="toolsCalled")
    input_tokens: Count = Field(None, alias="inputTokenCount")
    output_tokens: Count = Field(None, alias="outputTokenCount")
    cost: Amount = Field(None, alias="tokenCost")
    seconds: Amount = Field(None, alias="completionTime")
    # How long the metrics took, which tells one run of a case from another.
    grading_seconds: Amount = Field(None, alias="runDuration")
    metadata: Facts = None
    old_metadata: Facts = Field(None, alias="additionalMetadata")

    @property
    def digest(self) -> str:
        """Of what was asked, and not of the reply."""
        opening = next((turn.content for turn in self.turns or () if turn.role == "user"), None)
        return short_hash([self.input or self.scenario or opening, self.expected], _KEY_DIGITS)


class TracedCase(Case, WithTranscript):
    raw_keys = ("input", "actualOutput", "expectedOutput", "toolsCalled", "turns", "metricsData")


class Run(Shape):
    hyperparameters: Settings = None
    seconds: Amount = Field(None, alias="runDuration")


class Header(Run):
    wrapped: Run | None = Field(None, alias=_WRAPPER)


def recognise(source: Source) -> bool:
    sketched, outer = sketch(source), _outer(source)
    keys = keys_of(sketched, *outer)
    case = keys_of(sketched, *outer, "testCases", 0)
    marks = {"conversationalTestCases", "metricsScores"}
    return "testCases" in keys and bool(keys & marks or case & {"metricsData", "actualOutput"})


def _outer(source: Source) -> list[str]:
    return [_WRAPPER] if _WRAPPER in keys_of(sketch(source)) else []


def read(source: Source, reading: Reading) -> Iterator[Record]:
    records, marks, digests = [], [], defaultdict(set)
    metrics: dict[str, None] = {}
    for key, noun in _LISTS.items():
        document = JsonFile(source, reading, Header)
        shape = TracedCase if reading.transcripts else Case
        for place, case in document.rows([*_outer(source), key], shape, noun):
            records.append(record := _record(place, case))
            _grade(record, case, reading)
            marks.append((digest := case.digest, case.grading_seconds))
            digests[record.task].add(digest)
            metrics |= dict.fromkeys(each.name for each in case.metrics or () if each.name)
            if isinstance(case, TracedCase):
                reading.attach(record, _trace, case.raw)
    if reading.scorer and metrics.keys().isdisjoint(reading.scorers):
        choices = first_of(map(quoted, metrics), _SHOWN_NAMES)
        raise Unreadable("", f"has no metric {quoted(reading.scorer)}; choose from {choices}")
    run = document.header.wrapped or document.header
    described = _configuration(run.hyperparameters or {})
    for record, (digest, _) in zip(records, marks, strict=True):
        record.configuration = described
        # One pytest function may assert several cases.
        if len(digests[record.task]) > 1:
            record.task = f"{record.task}/{digest}"
    number_repeats(records)
    # DeepEval saves a run in several files, and gives it no ID.
    identity = short_hash([run.seconds, marks, [r.outcome for r in records]], 32)
    for record in records:
        record.id = attempt_id(identity, record.task, record.attempt)
    if not reading.scorer:
        why = "DeepEval counts a metric's error as a failure, and here it is ungraded"
        compare_if_ungraded(reading, records, why)
    return finish_run(records)


def _configuration(given: dict[str, Any]) -> Configuration:
    key = next((key for key in given if key.lower() in ("model", "model_name", "llm")), "")
    name = given.get(key)
    model = "".join(filter(str.isprintable, name)) if isinstance(name, str) else ""
    variant = stated(given | {key: None} if model else given)
    return configuration(model[:MAX_LABEL_LENGTH].strip(), "deepeval", variant=variant)


def _record(place: str, case: Case) -> Record:
    is_named = case.name and not _UNNAMED.fullmatch(case.name)
    return Record(
        place,
        case.name if case.name and is_named else case.digest,
        input_tokens=case.input_tokens,
        output_tokens=case.output_tokens,
        cost_usd=case.cost,
        wall_seconds=case.seconds,
        turns=sum(turn.role == "assistant" for turn in case.turns) if case.turns else None,
        tool_calls=None if case.tools is None else len(case.tools),
        category=category_of(case.metadata or case.old_metadata),
    )


def _grade(record: Record, case: Case, reading: Reading) -> None:
    metrics, success = [each for each in case.metrics or () if not each.flaky], case.success
    if reading.scorer:
        by_name = {each.name: each for each in case.metrics or ()}
        metrics = [by_name[name] for name in reading.scorers if name in by_name][:1]
        success = metrics[0].success if metrics else None
    elif case.metrics == [] and not (case.expectations or case.classifications):
        success = None
    # One true failure decides, whatever became of the other metrics.
    failed = any(each.success is False and not each.error for each in metrics)
    if success is None or (any(each.error for each in metrics) and not failed):
        record.outcome, record.reason = Outcome.UNGRADED, Reason.GRADER
        return
    record.outcome = Outcome.PASSED if success else Outcome.FAILED
    score = metrics[0].score if metrics and reading.scorer else None
    if score is not None and not math.isnan(score):
        record.score = reading.scale.fraction(score)


def _trace(raw: dict[str, Any]) -> Trace:
    turns = tables(raw["turns"]) or [
        {"role": "user", "content": raw["input"]},
        {"content": raw["actualOutput"], "toolsCalled": raw["toolsCalled"]},
    ]
    steps = steps_of(message for turn in turns for message in _messages(turn))
    said = "\n".join(map(_finding, tables(raw["metricsData"])))
    return trace_of(
        steps, answer=last_reply(steps), expected=raw["expectedOutput"], grader_output=said
    )


def _finding(metric: dict[str, Any]) -> str:
    found = metric.get("error") or metric.get("reason") or metric.get("score")
    return f"{as_text(metric.get('name'))}: {as_text(found)}"


def _messages(turn: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for number, tool in enumerate(tables(turn.get("toolsCalled"))):
        call = {"id": number, "name": tool.get("name"), "arguments": tool.get("inputParameters")}
        yield {"tool_calls": [call]}
        if "output" in tool:
            yield {"role": "tool", "tool_call_id": number, "content": tool["output"]}
    yield {"role": turn.get("role"), "content": turn.get("content")}


FORMATS = [Format("deepeval", "DeepEval", recognise, one_by_one(read))]
