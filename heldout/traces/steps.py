"""Makes steps of chat messages, as OpenAI, Anthropic, Inspect and tau write them, or of ATIF."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, Literal, cast

from heldout.traces.model import (
    Changes,
    Ending,
    Metrics,
    ToolCall,
    ToolResult,
    Trace,
    TraceStep,
    as_plain,
    as_text,
    results_of,
    table,
    tables,
)

_SOURCES: dict[str, Literal["system", "user", "agent"]] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
}
_REASONING_PARTS = ("reasoning", "thinking", "redacted_thinking")


def trace_of(
    steps: list[TraceStep],
    *,
    answer: object = None,
    expected: object = None,
    grader_output: object = None,
    changes: Changes | None = None,
    ending: Ending | None = None,
) -> Trace:
    trace = Trace(
        steps=steps,
        answer=None if answer is None else as_text(answer),
        expected=as_text(expected) or None,
        grader_output=as_text(grader_output) or None,
        changes=changes,
    )
    if ending:
        trace["ending"] = ending
    return trace


def noted(**given: object) -> Ending:
    """An ending from a file's own values, of which most are empty."""
    return cast(Ending, {name: as_text(value) for name, value in given.items() if value})


def last_reply(steps: list[TraceStep]) -> str | None:
    said = (step["message"] for step in reversed(steps) if step["source"] == "agent")
    return next(filter(None, said), None)


def steps_of(messages: Iterable[dict[str, Any]]) -> list[TraceStep]:
    """A tool's result joins the step that called it."""
    steps: list[TraceStep] = []
    # Some harnesses use an ID again, so a result goes to its latest call.
    callers: dict[str | None, TraceStep] = {}

    def add_result(call_id: object, content: object, is_error: object) -> None:
        result = _result(call_id, content, is_error)
        if not steps:
            steps.append(_step(1, {"role": "system"}))
        step = callers.get(result["source_call_id"], steps[-1])
        step["observation"] = step["observation"] or {"results": []}
        if step["observation"]:
            step["observation"]["results"].append(result)

    for message in messages:
        content, error = message.get("content"), message.get("error")
        # R's vitals gives a result no role.
        role = message.get("role") or ("tool_call_id" in message and "tool")
        if role in ("tool", "function"):
            said = text_of(content) or table(error).get("message")
            add_result(message.get("tool_call_id", message.get("id")), said, error)
            continue
        results = [part for part in tables(content) if part.get("type") == "tool_result"]
        for part in results:
            add_result(part.get("tool_use_id"), part.get("content"), part.get("is_error"))
        if not results or text_of(content):
            steps.append(step := _step(len(steps) + 1, message))
            callers |= {call["tool_call_id"]: step for call in step["tool_calls"]}
    for step in steps:
        _pair_by_order(step)
    return steps


def _pair_by_order(step: TraceStep) -> None:
    """verifiers and Terminus have saved results without their calls' IDs."""
    calls, results = step["tool_calls"], results_of(step)
    if len(calls) == len(results) and not any(each["source_call_id"] for each in results):
        for call, result in zip(calls, results, strict=True):
            result["source_call_id"] = call["tool_call_id"] or None


def with_subagents(steps: object, subagents: object) -> Iterator[dict[str, Any]]:
    """ATIF's steps, each followed by those of the subagents that it started. Others come last."""
    waiting = dict(enumerate(tables(subagents)))
    places = {as_text(each.get("trajectory_id")): place for place, each in waiting.items()}

    def steps_at(place: int) -> Iterable[dict[str, Any]]:
        own = waiting.pop(place, None)
        return with_subagents(own.get("steps"), own.get("subagent_trajectories")) if own else ()

    for step in tables(steps):
        if not step.get("is_copied_context"):
            yield step
        for result in tables(table(step.get("observation")).get("results")):
            for reference in tables(result.get("subagent_trajectory_ref")):
                yield from steps_at(places.get(as_text(reference.get("trajectory_id")), -1))
    for place in list(waiting):
        yield from steps_at(place)


def text_of(content: object) -> str:
    """Pictures and other files are only named, so that a trace never loads anything."""
    parts = tables(content)
    if not parts or not all(isinstance(part.get("type"), str) for part in parts):
        return as_text(content or None if isinstance(content, list) else content)
    return as_text(
        "\n".join(
            as_text(part["text"]) if part.get("text") is not None else f"[{part['type'][:40]}]"
            for part in parts
            if part["type"] not in (*_REASONING_PARTS, "tool_use", "tool_result")
        )
    )


def metrics_of(usage: dict[str, Any], cost: object = None) -> Metrics | None:
    counts = [usage.get(name) for name in ("prompt_tokens", "completion_tokens", "cached_tokens")]
    sent, written, cached = (n if type(n) is int and 0 <= n < 10**12 else None for n in counts)
    cost = usage.get("cost_usd", cost)
    dollars = float(cost) if isinstance(cost, int | float) and 0 < cost < 10**12 else None
    if sent is None and written is None and dollars is None:
        return None
    return Metrics(
        prompt_tokens=sent, completion_tokens=written, cached_tokens=cached, cost_usd=dollars
    )


def _step(number: int, message: dict[str, Any]) -> TraceStep:
    """ATIF's names and those of chat messages do not clash, so this takes either."""
    content = message.get("content", message.get("message"))
    parts = tables(content)
    calls = tables(message.get("tool_calls")) + [p for p in parts if p.get("type") == "tool_use"]
    thoughts = [message.get("reasoning_content"), message.get("reasoning")] + [
        part.get("summary") if part.get("redacted") else part.get("reasoning", part.get("thinking"))
        for part in parts
        if part.get("type") in _REASONING_PARTS
    ]
    results = [
        _result(each.get("source_call_id"), each.get("content"), _is_error(each, message))
        for each in tables(table(message.get("observation")).get("results"))
    ]
    usage = table(message.get("metrics", message.get("usage")))
    return TraceStep(
        step_id=number,
        source=_SOURCES.get(str(message.get("role", message.get("source"))), "agent"),
        message=text_of(content),
        reasoning_content=as_text("\n".join(map(as_text, filter(None, thoughts)))) or None,
        tool_calls=list(map(_call, calls)),
        observation={"results": results} if results else None,
        metrics=metrics_of(usage, message.get("cost")),
    )


def _is_error(result: dict[str, Any], step: dict[str, Any]) -> bool:
    """ATIF has no field for it, so each of Harbor's agents has its own among the extras."""
    extra = table(result.get("extra"))
    marks = (result.get("is_error"), table(step.get("extra")).get("tool_result_is_error"))
    return any(marks) or any(map(extra.get, ("is_error", "tool_result_is_error", "error")))


def _call(call: dict[str, Any]) -> ToolCall:
    own = table(call.get("function")) or call
    arguments = own.get("arguments", own.get("input"))
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except (ValueError, RecursionError):
            # What the model wrote is the very thing that an owner wants to see.
            arguments = {"unparsed": arguments}
    if not isinstance(arguments, dict):
        arguments = {} if arguments is None else {"value": arguments}
    return ToolCall(
        tool_call_id=as_text(call.get("tool_call_id", call.get("id"))),
        function_name=as_text(own.get("function_name") or own.get("name") or own.get("function")),
        arguments=as_plain(arguments),
    )


def _result(call_id: object, content: object, is_error: object) -> ToolResult:
    return ToolResult(
        source_call_id=as_text(call_id) or None, content=text_of(content), is_error=bool(is_error)
    )
