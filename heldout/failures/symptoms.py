"""What one attempt shows of why it failed. Each symptom is a title for a group."""

import re
from collections.abc import Iterator
from enum import StrEnum, auto

from heldout.boards.wording import CAUSES, REASONS
from heldout.failures.grader_output import GraderOutput, masked, shortened, unquoted
from heldout.faults import first_of
from heldout.formats.records import Cause, Reason
from heldout.suites.answers import last_value
from heldout.suites.answers.numbers import as_number
from heldout.traces.model import Ending, Trace, results_of

SHOWN_TESTS = 3
# A longer reply is prose, which no two attempts share.
SHORT_REPLY = 200


class Kind(StrEnum):
    """The most telling first. A `LIKE_` kind is the one before it, with less detail."""

    CHEATED = auto()
    TRAP = auto()
    LIMIT = auto()
    OTHER_KEY = auto()
    ERROR = auto()
    TESTS = auto()
    LIKE_ERROR = auto()
    LIKE_TESTS = auto()
    FAULT = auto()
    LIKE_FAULT = auto()
    ANSWER = auto()
    COMPLAINT = auto()
    LIKE_COMPLAINT = auto()
    TOOL_ERROR = auto()
    LIKE_TOOL_ERROR = auto()
    REPLY = auto()
    CAUSE = auto()
    LIKE_ANSWER = auto()


# One of these explains a failure, even if no other attempt shares it.
DECISIVE = (Kind.CHEATED, Kind.TRAP, Kind.LIMIT)
# A title for each kind that the attempt shows.
Symptoms = dict[str, str]

_OUT_OF_TIME = "Ran out of time"
_LIMITS = {
    "time": _OUT_OF_TIME,
    "working": _OUT_OF_TIME,
    "context": "Filled the model’s context window",
    "refusal": "The model refused",
    "operator": "Was stopped by the operator",
    "token": "Reached the limit on tokens",
    "message": "Reached the limit on messages",
    "turn": "Reached the limit on turns",
}
# Many harnesses do not mark a tool's error, which then shows only in its first words.
_TOOL_ERROR = re.compile(r"\s*(?:Error\b|ERROR\b|Traceback \(most|(?:ba)?sh: )")


def symptoms_in(trace: Trace) -> Symptoms:
    return {kind: shortened(title) for kind, title in _in_trace(trace)}


def _in_trace(trace: Trace) -> Iterator[tuple[Kind, str]]:
    ending, output = trace.get("ending", Ending()), GraderOutput(trace["grader_output"] or "")
    if trap := ending.get("trap"):
        yield Kind.TRAP, f"Fell into the trap “{trap}”"
    if limit := ending.get("limit"):
        yield Kind.LIMIT, _LIMITS.get(limit, f"Reached the limit on {limit}")
    if error := ending.get("error", "").strip().partition("\n")[0] or output.error:
        yield Kind.ERROR, masked(error)
        yield Kind.LIKE_ERROR, unquoted(error)
    if tests := output.failing_tests:
        yield Kind.TESTS, f"Did not pass {first_of(tests, SHOWN_TESTS)}"
        yield Kind.LIKE_TESTS, f"Did not pass {tests[0]}"
    yield from zip((Kind.FAULT, Kind.LIKE_FAULT), ending.get("faults", ()), strict=False)
    reply = None if trace["answer"] is None else " ".join(trace["answer"][:1000].split())
    complaint = None if tests or "faults" in ending else output.complaint
    # Some scorers only repeat the reply.
    if complaint and complaint != reply:
        yield Kind.COMPLAINT, f"The grader said: {masked(complaint)}"
        yield Kind.LIKE_COMPLAINT, f"The grader said: {unquoted(complaint)}"
    if tool_error := _last_tool_error(trace):
        yield Kind.TOOL_ERROR, f"Last tool error: {masked(tool_error)}"
        yield Kind.LIKE_TOOL_ERROR, f"Last tool error: {unquoted(tool_error)}"
    if trace["expected"] and trace["answer"] is not None:
        is_number = as_number(trace["expected"].strip()[:SHORT_REPLY]) is not None
        yield from _in_answer(trace["answer"], is_number)
    elif reply and len(reply) <= SHORT_REPLY:
        yield Kind.REPLY, f"Ended with the reply “{reply.rstrip('.') or reply}”"


def _last_tool_error(trace: Trace) -> str | None:
    """Of a tool that never worked again. An error that the agent got past explains nothing."""
    errors: dict[str | None, str] = {}
    for step in trace["steps"]:
        tools = {call["tool_call_id"]: call["function_name"] for call in step["tool_calls"]}
        for result in results_of(step):
            tool = tools.get(result["source_call_id"] or "")
            errors.pop(tool, None)
            if result["is_error"] or _TOOL_ERROR.match(result["content"]):
                errors[tool] = result["content"]
    if not errors:
        return None
    text = next(reversed(errors.values()))
    output = GraderOutput(text)
    return output.error or output.complaint or text.strip().partition("\n")[0] or "no message"


def symptoms_of_answer(answer: str, other_key: str | None = None) -> Symptoms:
    """Of a reply that was graded against a task's answers. It may give one that does not count."""
    found = {Kind.OTHER_KEY: f"Gave the answer named “{other_key}”"} if other_key else {}
    return {kind: shortened(title) for kind, title in (*found.items(), *_in_answer(answer, True))}


def _in_answer(answer: str, is_value: bool) -> Iterator[tuple[Kind, str]]:
    words = " ".join(answer[:1000].split())
    if not words:
        yield Kind.ANSWER, "Gave no answer"
        return
    if is_value and (value := last_value(answer)):
        yield Kind.ANSWER, f"Answered {value}"
    elif len(words) <= SHORT_REPLY:
        yield Kind.ANSWER, f"Answered “{words.rstrip('.') or words}”"
    yield Kind.LIKE_ANSWER, "Gave an answer that was judged wrong"


def symptoms_of_cause(cause: int | None) -> Symptoms:
    """What the verdict itself says. A suite's own causes say nothing of the evidence."""
    if cause == Cause.CHEATED:
        return {Kind.CHEATED: "Cheated"}
    if cause == Cause.TIMEOUT:
        return {Kind.LIMIT: _OUT_OF_TIME}
    if cause and cause in list(Cause) and cause != Cause.OTHER:
        return {Kind.CAUSE: CAUSES[Cause(cause).word][0].capitalize()}
    return {}


def as_ungraded(symptoms: Symptoms, reason: int | None, is_held: bool = False) -> Symptoms:
    """Ungraded is not failed, so the two never share a title. `is_held` is for a ruling."""
    if is_held:
        return {Kind.LIMIT: "Not graded: the answer needs a ruling"}
    said = "Not graded"
    if reason and reason != Reason.OTHER:
        said += f", {REASONS[Reason(reason).word][0]}"
    kinds = (Kind.LIMIT, Kind.ERROR, Kind.LIKE_ERROR, Kind.COMPLAINT, Kind.LIKE_COMPLAINT)
    found: Symptoms = {
        kind: f"{said}: {symptoms[kind].removeprefix('The grader said: ')}"
        for kind in kinds
        if kind in symptoms
    }
    return {**found, Kind.CAUSE: said}
