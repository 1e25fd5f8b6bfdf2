"""promptfoo's JSON output, in which each pair of a provider and a prompt is a configuration."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from pydantic import Field, StrictBool

from heldout.faults import counted
from heldout.formats.format import Format
from heldout.formats.harnesses.documents import JsonFile, json_rows
from heldout.formats.harnesses.many_files import each_once
from heldout.formats.harnesses.runs import (
    compare_headline,
    configuration,
    content_label,
    finish_run,
    number_repeats,
    refined,
    short_hash,
)
from heldout.formats.harnesses.shapes import (
    Amount,
    Count,
    Facts,
    Label,
    Maybe,
    Present,
    Repeat,
    Settings,
    Shape,
    Text,
    WithTranscript,
    category_of,
)
from heldout.formats.json_text import keys_of, sketch
from heldout.formats.reading import Reading
from heldout.formats.records import Outcome, Reason, Record, by_total
from heldout.formats.scales import Scale
from heldout.formats.sources import Source
from heldout.traces.model import Trace, as_text, table, tables
from heldout.traces.steps import steps_of, trace_of

_ASSERTION_FAILED, _ERROR = 1, 2
_KEY_DIGITS, _ID_DIGITS = 16, 32
# Any other provider ID is an address, a path or a command, and may hold a key.
_MODEL_ID = re.compile(r"(?!(exec|python|golang|ruby|file|webhook):)[\w.-]+(:[\w@][\w.@/-]*)*")
_NO_OUTPUT = "No output"
# Before `graderError`, only its words told a judge's outage from its verdict.
_JUDGED = re.compile(r"rubric|model-graded|g-eval|factuality|relevance|context-|select-best")
_OUTAGE = re.compile(
    r"API (call )?error|Could not extract JSON|No output$|Rate limit(ed| exceeded)"
)


class Provider(Shape):
    id: Text = None
    label: Text = None


class Prompt(Shape):
    label: Text = None
    display: Text = None


class Details(Shape):
    cache_read: Count = Field(None, alias="cacheReadInputTokens")
    cache_write: Count = Field(None, alias="cacheCreationInputTokens")
    reasoning: Count = None


class Tokens(Shape):
    prompt: Count = None
    completion: Count = None
    total: Count = None
    details: Maybe[Details] = Field(None, alias="completionDetails")


class Response(Shape):
    output: Any = None
    error: Present = False
    cached: Maybe[bool] = None
    cost: Amount = None
    tokens: Maybe[Tokens] = Field(None, alias="tokenUsage")


class Case(Shape):
    vars: Any = None
    description: Any = None
    assertions: Any = Field(None, alias="assert")
    threshold: Present = False
    metadata: Facts = None


class Assertion(Shape):
    type: Label = None


class Marks(Shape):
    grader_error: Maybe[bool] = Field(None, alias="graderError")


class Check(Shape):
    """An assertion's result. That of a set of them has parts, which are listed beside it too."""

    passed: Maybe[bool] = Field(None, alias="pass")
    reason: Text = None
    assertion: Maybe[Assertion] = None
    metadata: Maybe[Marks] = None
    parts: Maybe[list["Check | None"]] = Field(None, alias="componentResults")

    def failures(self) -> Iterator["Check"]:
        if not self.passed:
            inner = [each for part in self.parts or () if part for each in part.failures()]
            yield from inner or [self]

    @property
    def is_outage(self) -> bool:
        if self.metadata and self.metadata.grader_error:
            return True
        kind = (self.assertion and self.assertion.type) or ""
        return bool(_JUDGED.search(kind) and _OUTAGE.match(self.reason or ""))


class Row(Shape):
    success: StrictBool
    id: Label = None
    score: Amount = None
    failure: Count = Field(None, alias="failureReason")
    error: Any = None
    grading: Maybe[Check] = Field(None, alias="gradingResult")
    case: Case | None = Field(None, alias="testCase")
    vars: Any = None
    provider: Maybe[Provider | str] = None
    prompt: Maybe[Prompt] = None
    column: Count = Field(None, alias="promptIdx")
    repeat: Repeat = Field(None, alias="repeatIndex")
    response: Maybe[Response] = None
    cost: Amount = None
    milliseconds: Amount = Field(None, alias="latencyMs")


class TracedRow(Row, WithTranscript):
    raw_keys = ("prompt", "response", "gradingResult", "error")


class Metadata(Shape):
    version: Label = Field(None, alias="promptfooVersion")


class ProviderSettings(Provider):
    config: Settings = None


class Config(Shape):
    providers: Maybe[list[ProviderSettings | str]] = None


class Header(Shape):
    config: Maybe[Config] = None
    eval_id: Label = Field(None, alias="evalId")
    metadata: Maybe[Metadata] = None


class Column(NamedTuple):
    model: str
    # A hash of what else sets it apart.
    variant: str
    provider: str
    label: str


class Reply(NamedTuple):
    record: Record
    # The same for a reply and for each replay of it.
    mark: str
    is_replay: bool


def recognise(source: Source) -> bool:
    is_row = keys_of(sketch(source)) >= {"testIdx", "promptIdx", "testCase", "success"}
    return is_row or _path_to_rows(source) is not None


def read(sources: Sequence[Source], reading: Reading) -> Iterator[Record]:
    """A replay from promptfoo's cache is no new attempt, so it stands in for its original only."""
    replies: dict[int, Reply] = {}
    records = list(each_once(partial(_read_file, replies))(sources, reading))
    graded_first = sorted(
        (replies[id(record)] for record in records),
        key=lambda reply: (reply.is_replay, reply.record.outcome is Outcome.UNGRADED),
    )
    seen: set[str] = set()
    copies: set[int] = set()
    for record, mark, is_replay in graded_first:
        if is_replay and mark in seen and not reading.with_replaced:
            copies.add(id(record))
        elif is_replay and record.id:
            # promptfoo gives each replay a new ID, by which every upload would add it again.
            record.id, record.former_id = mark, record.id
        if is_replay or record.outcome is not Outcome.UNGRADED:
            seen.add(mark)
    if copies:
        reading.warn(f"Left out {counted(len(copies), 'replay')} of results that are here already.")
    if alone := sum(reply.is_replay for reply in graded_first) - len(copies):
        reading.warn(
            f"promptfoo replayed {counted(alone, 'result')} from its cache. A replay stands in for "
            "its original, so do not send that too. For new attempts, run with --no-cache."
        )
    return (record for record in records if id(record) not in copies)


def _read_file(replies: dict[int, Reply], source: Source, reading: Reading) -> Iterator[Record]:
    document, path = JsonFile(source, reading, Header), _path_to_rows(source)
    columns: dict[Column, list[Record]] = defaultdict(list)
    corrections: list[tuple[Record, Outcome]] = []
    outputs: dict[int, tuple[str, bool]] = {}
    shape = TracedRow if reading.transcripts else Row
    rows = document.rows(path, shape, "result") if path else json_rows(source, reading, shape)
    for place, row in rows:
        columns[_column(row)].append(record := _record(place, row, reading.scale))
        if (outcome := _corrected(row)) is not None:
            corrections.append((record, outcome))
        if isinstance(row, TracedRow):
            reading.attach(record, _trace, row.raw)
        response = row.response or Response()
        outputs[id(record)] = short_hash(response.output, _ID_DIGITS), bool(response.cached)
    header = document.header
    version = header.metadata.version if header.metadata else None
    for column, records in columns.items():
        described = configuration(column.model, "promptfoo", version, variant=column.variant)
        described = refined(described, _settings_of(column, header))
        number_repeats(records)
        # Before the corrections, so that a stored run keeps its label.
        label = content_label(records)
        for record in records:
            record.configuration = described
            record.run = header.eval_id or ("" if record.id else label)
            output, is_replay = outputs[id(record)]
            mark = short_hash([described.variant, record.task, record.attempt, output], _ID_DIGITS)
            replies[id(record)] = Reply(record, mark, is_replay)
    for record, outcome in corrections:
        record.outcome, record.reason, record.score = outcome, Reason.GRADER, None
    for records in columns.values():
        _compare(records, reading)
        yield from finish_run(records)


def _path_to_rows(source: Source) -> list[str] | None:
    """The command wraps the summary that the library writes bare."""
    sketched = sketch(source)
    for outer in (["results"], []):
        summary, row = keys_of(sketched, *outer), keys_of(sketched, *outer, "results", 0)
        own_row = "prompt" in row and not row.isdisjoint({"testCase", "vars", "promptIdx"})
        if (own_row and row & {"success", "latencyMs", "gradingResult"}) or (
            "results" in summary and keys_of(sketched, *outer, "stats") >= {"successes", "failures"}
        ):
            return [*outer, "results"]
    return ["results", "results"] if keys_of(sketched) >= {"evalId", "results"} else None


def _column(row: Row) -> Column:
    """A prompt's label is its text."""
    provider = row.provider if isinstance(row.provider, Provider) else Provider(id=row.provider)
    prompt, name = row.prompt or Prompt(), provider.id or ""
    model = name if len(name) <= 100 and _MODEL_ID.fullmatch(name) else "custom provider"
    variant = short_hash([name, provider.label or "", prompt.label or prompt.display, row.column])
    return Column(model, variant, name, provider.label or "")


def _settings_of(column: Column, header: Header) -> dict[str, Any]:
    """Such as the temperature, which only the file's copy of the configuration has."""
    for given in (header.config and header.config.providers) or ():
        if isinstance(given, Provider) and (given.id, given.label or "") == column[2:]:
            return given.config or {}
    return {}


def _record(place: str, row: Row, scale: Scale) -> Record:
    response = row.response or Response()
    tokens = response.tokens or Tokens()
    record = Record(
        place,
        _task(row),
        id=row.id,
        attempt=None if row.repeat is None else row.repeat + 1,
        cost_usd=row.cost or response.cost or None,
        category=category_of(row.case.metadata if row.case else None),
    )
    if tokens.prompt or tokens.completion:
        _charge(record, tokens)
    record.total_tokens = tokens.total or None
    if row.milliseconds is not None and not response.cached:
        record.wall_seconds = row.milliseconds / 1000
    if _is_error(row, response):
        record.outcome = Outcome.UNGRADED
        record.reason = Reason.PROVIDER if response.error else Reason.OTHER
    else:
        record.outcome = Outcome.PASSED if row.success else Outcome.FAILED
        record.score = None if row.score is None else scale.fraction(row.score)
    return record


def _charge(record: Record, tokens: Tokens) -> None:
    details, counts = tokens.details or Details(), (tokens.prompt, tokens.completion)
    record.cached_tokens, record.cache_write_tokens = details.cache_read, details.cache_write
    cache = (details.cache_read or 0) + (details.cache_write or 0)
    if tokens.prompt is not None and tokens.total:
        given = (tokens.prompt, tokens.completion or 0, tokens.total)
        counts = by_total(*given, cache=cache, thinking=details.reasoning or 0) or counts
    record.input_tokens, record.output_tokens = counts


def _corrected(row: Row) -> Outcome | None:
    """Where promptfoo's fields for an error and for a failure mislead."""
    if row.success or row.failure == _ERROR:
        return None
    if row.error == _NO_OUTPUT and not row.grading and not (row.response and row.response.error):
        return Outcome.FAILED
    outages = [check.is_outage for check in row.grading.failures()] if row.grading else []
    # One true failure decides, unless a threshold lets the other assertions make up for it.
    enough = any if row.case and row.case.threshold else all
    return Outcome.UNGRADED if outages and enough(outages) else None


def _trace(raw: dict[str, Any]) -> Trace:
    """The prompt may be a whole chat as JSON, and the output may be tool calls."""
    prompt, output = table(raw["prompt"]).get("raw"), table(raw["response"]).get("output")
    messages = [{"role": "user", "content": prompt}]
    with suppress(TypeError, ValueError, RecursionError):
        messages = [each for each in tables(json.loads(prompt or "")) if "role" in each] or messages
    calls = [
        each for each in tables(output) if "function" in each or each.get("type") == "tool_use"
    ]
    if calls or "tool_calls" in table(output):
        messages.append({"tool_calls": calls} if calls else table(output) | {"role": "assistant"})
    elif output is not None:
        messages.append({"role": "assistant", "content": output})
    grading = table(raw["gradingResult"])
    parts = tables(grading.get("componentResults")) or [grading]
    reasons = [as_text(part.get("reason")) for part in parts]
    said = "\n".join(filter(None, reasons)) or raw["error"]
    return trace_of(steps_of(messages), answer=output, grader_output=said)


def _is_error(row: Row, response: Response) -> bool:
    if row.success or row.failure == _ASSERTION_FAILED:
        return False
    # A failed assertion sets `error` too, so older files are told by their lack of a grading.
    return row.failure == _ERROR or (not row.grading and (row.error is not None or response.error))


def _task(row: Row) -> str:
    if not (case := row.case):
        return short_hash(row.vars or {}, _KEY_DIGITS)
    parts = {"vars": case.vars, "description": case.description, "assert": case.assertions}
    return short_hash(parts, _KEY_DIGITS)


def _compare(records: list[Record], reading: Reading) -> None:
    rate = sum(record.outcome is Outcome.PASSED for record in records) / len(records)
    if any(record.outcome is Outcome.UNGRADED for record in records):
        why = "promptfoo counts a provider's or judge's error as a failure, and here it is ungraded"
    else:
        why = "tests with the same content are one task here, and every task weighs the same"
    compare_headline(reading, records, rate, why)


FORMATS = [Format("promptfoo", "promptfoo", recognise, read)]
