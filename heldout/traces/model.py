"""One shape for every harness's traces. Its steps are those of Harbor's ATIF."""

import json
from typing import Any, Literal, NotRequired, TypedDict

# Of one message or result. The middle of a longer one is left out.
LONGEST_TEXT = 1_000_000


class ToolCall(TypedDict):
    tool_call_id: str
    function_name: str
    arguments: dict[str, Any]


class ToolResult(TypedDict):
    source_call_id: str | None
    content: str
    is_error: bool


class Observation(TypedDict):
    results: list[ToolResult]


class Metrics(TypedDict):
    prompt_tokens: int | None
    completion_tokens: int | None
    cached_tokens: int | None
    cost_usd: float | None


class TraceStep(TypedDict):
    # From 1.
    step_id: int
    source: Literal["system", "user", "agent"]
    message: str
    reasoning_content: str | None
    tool_calls: list[ToolCall]
    observation: Observation | None
    metrics: Metrics | None


class RecordChanges(TypedDict):
    """One collection of one service, by record ID. An update has `before` and `after`."""

    service: str
    collection: str
    added: dict[str, Any]
    updated: dict[str, Any]
    removed: dict[str, Any]


class Changes(TypedDict):
    diff: str | None
    records: list[RecordChanges]


class ContextUse(TypedDict):
    """Whether a part of the profile's context reached the model. None if it has no such part."""

    # The instructions file, which the harness sends unasked.
    loaded: bool | None
    # Any other file, which the agent has to open or search.
    opened: bool | None


class Ending(TypedDict, total=False):
    """What the harness noted of how an attempt went wrong."""

    trap: str
    # Such as "time" or "turns".
    limit: str
    # What broke off the attempt.
    error: str
    # The agent's mistake in words, and then the same in general.
    faults: list[str]


class Trace(TypedDict):
    """None is "not recorded"."""

    steps: list[TraceStep]
    # The agent's final reply.
    answer: str | None
    # What the harness's own file says was expected, and what its grader wrote.
    expected: str | None
    grader_output: str | None
    changes: Changes | None
    context_use: NotRequired[ContextUse]
    ending: NotRequired[Ending]


def prompt_of(trace: Trace) -> str | None:
    return next((step["message"] for step in trace["steps"] if step["source"] == "user"), None)


def results_of(step: TraceStep) -> list[ToolResult]:
    return step["observation"]["results"] if step["observation"] else []


def as_text(value: object) -> str:
    """Any JSON value as text that can be stored and shown."""
    if value is None:
        return ""
    if not isinstance(value, str):
        value = json.dumps(value, ensure_ascii=False, indent=2, default=str)
    if (extra := len(value) - LONGEST_TEXT) > 0:
        half = LONGEST_TEXT // 2
        value = f"{value[:half]}\n[{extra:,} characters left out]\n{value[-half:]}"
    return value.encode(errors="replace").decode().replace("\x00", "\ufffd")


def as_plain(value: object) -> Any:
    """A JSON value without what JSON cannot hold, such as NaN or half of a surrogate pair."""
    text = json.dumps(value, ensure_ascii=False, default=str).encode(errors="replace")
    return json.loads(text, parse_constant=str)


def table(value: object) -> dict[str, Any]:
    """A trace is read from whatever a file holds, so a part of the wrong type counts as empty."""
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
