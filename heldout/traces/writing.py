"""Writes a trace as plain text, or as Harbor's ATIF."""

import json
import re
from collections.abc import Iterator
from textwrap import indent
from typing import Any

from heldout.faults import counted
from heldout.traces.model import Changes, ToolResult, Trace, TraceStep, results_of

# They could move the cursor, or retitle the window.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_AGENT_ONLY = ("reasoning_content", "tool_calls", "metrics")


def printed(heading: str, trace: Trace) -> str:
    return without_controls("\n".join([f"== {heading}", *_lines(trace)]).replace("\r\n", "\n"))


def without_controls(text: str) -> str:
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def _lines(trace: Trace) -> Iterator[str]:
    for step in trace["steps"]:
        yield f"\n[{step['step_id']}] {step['source']}"
        yield from _block("(thinks)", step["reasoning_content"], "    ")
        if step["message"]:
            yield indent(step["message"].rstrip(), "    ")
        for call in step["tool_calls"]:
            arguments = json.dumps(call["arguments"], ensure_ascii=False)
            yield f"    -> {call['function_name']} {arguments}"
        for result in results_of(step):
            label = "<- error" if result["is_error"] else "<-"
            yield from _block(label, result["content"] or "(nothing)", "    ")
    yield from _block("\nAnswer:", trace["answer"])
    yield from _block("\nExpected:", trace["expected"])
    yield from _block("\nGrader:", trace["grader_output"])
    if trace["changes"]:
        yield from _block("\nChanges:", "\n".join(_changes(trace["changes"])) or "None.")


def _block(label: str, text: str | None, margin: str = "") -> Iterator[str]:
    if text:
        yield margin + label
        yield indent(text.rstrip(), margin + "    ")


def _changes(changes: Changes) -> Iterator[str]:
    for each in changes["records"]:
        yield (
            f"{each['service']} {each['collection']}: {counted(len(each['added']), 'record')} "
            f"added, {len(each['updated']):,} updated, {len(each['removed']):,} removed"
        )
    if changes["diff"]:
        yield changes["diff"]


def described(trace: Trace) -> dict[str, Any]:
    """For programs."""
    return {**trace, "steps": list(map(as_atif, trace["steps"]))}


def as_atif(step: TraceStep) -> dict[str, Any]:
    """What has no place in ATIF goes to `extra`."""
    written: dict[str, Any] = dict(step)
    if step["source"] != "agent":
        # A simulated user may think and call tools too.
        if extra := {name: written[name] for name in _AGENT_ONLY if written[name]}:
            written["extra"] = extra
        written |= dict.fromkeys(_AGENT_ONLY)
    if step["observation"]:
        calls = {call["tool_call_id"] for call in written["tool_calls"] or ()}
        written["observation"] = {"results": [_result(each, calls) for each in results_of(step)]}
    return written


def _result(result: ToolResult, calls: set[str]) -> dict[str, Any]:
    call, extra = result["source_call_id"], dict[str, Any](is_error=result["is_error"])
    if call is not None and call not in calls:
        call, extra["source_call_id"] = None, call
    return {"source_call_id": call, "content": result["content"], "extra": extra}
