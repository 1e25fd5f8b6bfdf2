"""The .evalset_result.json files that Google's Agent Development Kit writes."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

from pydantic import Field

from heldout.formats.format import Format
from heldout.formats.harnesses.documents import JsonFile
from heldout.formats.harnesses.many_files import set_by_set
from heldout.formats.harnesses.runs import attempt_id, compare_if_ungraded, configuration
from heldout.formats.harnesses.shapes import (
    Amount,
    Count,
    Fold,
    Key,
    Label,
    Maybe,
    Present,
    Shape,
    Text,
    WithTranscript,
)
from heldout.formats.json_text import JsonCursor, keys_of, sketch
from heldout.formats.reading import Reading
from heldout.formats.records import Outcome, Reason, Record
from heldout.formats.sources import Source, opening_text
from heldout.traces.model import Ending, Trace, as_text, table, tables
from heldout.traces.steps import last_reply, steps_of, trace_of

_PASSED, _FAILED = 1, 2
_WORDS = {_PASSED: "passed", _FAILED: "failed"}
# For a long time it saved its JSON as one JSON string.
_AS_STRING = re.compile(r'\s*"\{(\s|\\n)*\\"eval_set_result_id\\"')


class Usage(Shape):
    prompt_token_count: Count = None
    tool_use_prompt_token_count: Count = None
    cached_content_token_count: Count = None
    candidates_token_count: Count = None
    thoughts_token_count: Count = None


class Event(Shape):
    model_version: Label = None
    usage_metadata: Maybe[Usage] = None


class Events(Fold):
    item = Event

    # The root agent's, which speaks first.
    model: str | None = None
    calls: int = 0
    sent: int = 0
    cached: int = 0
    written: int = 0

    def add(self, item: Event) -> None:
        self.model = self.model or item.model_version
        if (usage := item.usage_metadata) and usage.prompt_token_count:
            self.calls += 1
            self.sent += usage.prompt_token_count + (usage.tool_use_prompt_token_count or 0)
            self.cached += usage.cached_content_token_count or 0
            self.written += (usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0)


class Session(Shape):
    events: Events = Field(default_factory=Events)


class Case(Shape):
    eval_id: Key
    # 3 is "not evaluated", and 4 is for metrics that only inform.
    final_eval_status: Literal[1, 2, 3, 4]
    overall_eval_metric_results: Maybe[list[Shape]] = None
    eval_metric_results: Present = False
    session_id: Text = None
    session_details: Maybe[Session] = None
    user_id: Present = False


class TracedCase(Case, WithTranscript):
    raw_keys = ("overall_eval_metric_results", "eval_metric_result_per_invocation")


class Header(Shape):
    eval_set_result_id: Text = None
    eval_set_id: Label = None
    creation_timestamp: Amount = None


def recognise(source: Source) -> bool:
    is_object = keys_of(sketch(source)) >= {"eval_set_result_id", "eval_case_results"}
    return is_object or bool(_AS_STRING.match(opening_text(source)))


def read(sources: Sequence[Source], reading: Reading) -> Iterator[Record]:
    """It may write a file for each case, and a case that crashed names no model."""
    records = list(set_by_set(_read_file)(sources, reading))
    named = {each.configuration for each in records if each.configuration.model}
    for record in records:
        own = [each for each in named if each.variant == record.configuration.variant]
        if len(own) == 1:
            record.configuration = own[0]
    return iter(records)


def _read_file(source: Source, reading: Reading) -> tuple[str, list[Record]]:
    document, records, models = JsonFile(_unwrapped(source), reading, Header), [], []
    shape = TracedCase if reading.transcripts else Case
    for place, case in document.rows(["eval_case_results"], shape, "case"):
        records.append(record := _record(place, case))
        models.append((case.session_details or Session()).events.model)
        if isinstance(case, TracedCase):
            reading.attach(record, _trace, case.raw)
    header = document.header
    name, result = header.eval_set_id or "", header.eval_set_result_id or ""
    # A result's ID is its app's name, its set's and a time.
    app = result.rpartition(f"_{name}_")[0]
    described = configuration(next(filter(None, models), None), "google-adk", variant=app)
    when = header.creation_timestamp or 0
    for record in records:
        record.configuration, record.id = described, attempt_id(result, record.id, record.place)
        record.finished_at = when if 10**9 < when < 10**10 else None
    why = "a case that crashed or was not evaluated is ungraded here"
    compare_if_ungraded(reading, records, why)
    return name, records


def _unwrapped(source: Source) -> Source:
    if not _AS_STRING.match(opening_text(source)):
        return source
    cursor = JsonCursor(source, source.limits, plain=True)
    inner = cursor.value()[0].encode(errors="replace")
    cursor.finish()
    return replace(source.preview(), size=len(inner), open=lambda: io.BytesIO(inner))


def _record(place: str, case: Case) -> Record:
    record = Record(place, case.eval_id, id=case.session_id)
    # It marks a user's session as failed, with no metric, if the agent or its provider raised.
    crashed = case.user_id and not (case.overall_eval_metric_results or case.eval_metric_results)
    if case.final_eval_status == _PASSED:
        record.outcome = Outcome.PASSED
    elif case.final_eval_status != _FAILED:
        record.outcome, record.reason = Outcome.UNGRADED, Reason.GRADER
    else:
        record.outcome = Outcome.UNGRADED if crashed else Outcome.FAILED
        record.reason = Reason.OTHER
    if (events := (case.session_details or Session()).events).calls:
        record.input_tokens, record.output_tokens = events.sent, events.written
        record.cached_tokens, record.turns = events.cached, events.calls
    return record


def _trace(raw: dict[str, Any]) -> Trace:
    turns = tables(raw["eval_metric_result_per_invocation"])
    metrics = tables(raw["overall_eval_metric_results"])
    steps = steps_of(it for turn in turns for it in _messages(table(turn.get("actual_invocation"))))
    wanted = table(turns[-1].get("expected_invocation")) if turns else {}
    said = [
        f"{as_text(it.get('metric_name'))} {_WORDS[status]}: {as_text(it.get('score'))}, "
        f"with a threshold of {as_text(it.get('threshold'))}"
        for it in metrics
        if (status := it.get("eval_status")) in (_PASSED, _FAILED)
    ]
    low = [as_text(it.get("metric_name")) for it in metrics if it.get("eval_status") == _FAILED]
    faults = [f"Scored too low on {' and '.join(some)}" for some in (low, low[:1]) if some]
    return trace_of(
        steps,
        answer=last_reply(steps),
        expected=_text(wanted.get("final_response")),
        grader_output="\n".join(said),
        ending=Ending(faults=faults),
    )


def _messages(turn: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield {"role": "user", "content": _text(turn.get("user_content"))}
    between = table(turn.get("intermediate_data"))
    parts = [{"function_call": it} for it in tables(between.get("tool_uses"))]
    parts += [{"function_response": it} for it in tables(between.get("tool_responses"))]
    for event in tables(between.get("invocation_events")):
        parts += tables(table(event.get("content")).get("parts"))
    for part in parts:
        if call := table(part.get("function_call")):
            yield {"tool_calls": [call | {"arguments": call.get("args")}]}
        elif result := table(part.get("function_response")):
            yield {"role": "tool", "id": result.get("id"), "content": result.get("response")}
        elif part.get("text"):
            yield {"reasoning" if part.get("thought") else "content": part["text"]}
    if reply := _text(turn.get("final_response")):
        yield {"content": reply}


def _text(content: object) -> str:
    parts = [it for it in tables(table(content).get("parts")) if not it.get("thought")]
    return "\n".join(as_text(it["text"]) for it in parts if it.get("text"))


FORMATS = [Format("google-adk", "Google ADK", recognise, read)]
