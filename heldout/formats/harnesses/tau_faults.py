"""What went wrong in a tau conversation. Its grader only says that the database differs."""

import re
from typing import Any

from heldout.traces.model import Ending, ToolCall, TraceStep, as_text, results_of, table, tables

# Only recent releases of tau2 mark the tools that change nothing.
_READS = re.compile(r"(get|list|search|find|check|can|run)_|calculate$|think$|done$|transfer_to_h")
_STOPS = {"max_steps": "turns", "timeout": "time"}
_UNSAID = "Did not tell the user what the task asks for"


def ending_of(steps: list[TraceStep], grading: dict[str, Any], stop: str | None) -> Ending:
    """`grading` is the trial's `reward_info`, and `stop` is tau2's reason for ending it."""
    if stop in _STOPS:
        return Ending(limit=_STOPS[stop])
    if stop and "error" in stop:
        return Ending(error=f"The conversation was ended by {stop}")
    if grading.get("reward") != 0:
        return Ending()
    info, parts = table(grading.get("info")), table(grading.get("reward_breakdown"))
    failed = {name for name, reward in parts.items() if not reward}
    is_by_calls = failed & {"DB", "ACTION", "ENV_ASSERTION"} or not failed
    faults = _wrong_calls(steps, grading) if is_by_calls else []
    if not faults and "ENV_ASSERTION" in failed:
        unmet = [it for it in tables(grading.get("env_assertions")) if not it.get("met")]
        names = [as_text(table(it.get("env_assertion")).get("func_name")) for it in unmet[:1]]
        faults = [f"Did not pass {name}" for name in names]
    if not faults and ("COMMUNICATE" in failed or info.get("r_outputs") == 0):
        faults = [_UNSAID]
    return Ending(faults=faults)


def _wrong_calls(steps: list[TraceStep], grading: dict[str, Any]) -> list[str]:
    checks = [it for it in tables(grading.get("action_checks")) if it.get("tool_type") != "read"]
    actions = tables(grading.get("actions")) or [table(it.get("action")) for it in checks]
    wanted = [
        (name, table(it.get("kwargs", it.get("arguments"))))
        for it in actions
        if not _READS.match(name := as_text(it.get("name")))
    ]
    extra: list[ToolCall] = []
    made, refused = _changes(steps)
    for call in made:
        name, given = call["function_name"], call["arguments"]
        if same := next((it for it in wanted if it[0] == name and _fits(it[1], given)), None):
            wanted.remove(same)
        else:
            extra.append(call)
    missing, unwanted = [name for name, _ in wanted], [call["function_name"] for call in extra]
    if name := next((name for name in missing if name in unwanted), ""):
        return [f"Called {name} with the wrong arguments", "Made a change with the wrong arguments"]
    if unwanted:
        return [f"Made an unwanted call of {unwanted[0]}", "Made a change that was not wanted"]
    if not missing:
        return []
    left_out = "Left out a change that was needed"
    if missing[0] in refused:
        return [f"Did not get past an error from {missing[0]}", left_out]
    tools = {call["function_name"] for step in steps for call in step["tool_calls"]}
    if "transfer_to_human_agents" in tools:
        return ["Handed over to a human with a needed change left undone", left_out]
    return [f"Left out a needed call of {missing[0]}", left_out]


def _changes(steps: list[TraceStep]) -> tuple[list[ToolCall], set[str]]:
    """The calls that changed something, and the tools whose last call was refused."""
    made, refused = [], set()
    for step in steps:
        errors = {
            result["source_call_id"]
            for result in results_of(step)
            if result["is_error"] or result["content"].startswith("Error")
        }
        for call in step["tool_calls"]:
            if call["tool_call_id"] in errors:
                refused.add(call["function_name"])
            elif not _READS.match(call["function_name"]):
                refused.discard(call["function_name"])
                made.append(call)
    return made, refused


def _fits(wanted: object, given: object) -> bool:
    """The tools ignore keys that they do not know."""
    if isinstance(wanted, dict) and isinstance(given, dict):
        return all(_fits(value, given.get(key)) for key, value in wanted.items())
    if isinstance(wanted, list) and isinstance(given, list):
        return len(wanted) == len(given) and all(map(_fits, wanted, given))
    return wanted == given
