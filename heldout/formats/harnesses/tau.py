"""What tau-bench and tau2-bench share: rewards, and conversations with a simulated user."""

from typing import Annotated

from pydantic import Field

from heldout.formats.harnesses.shapes import Count, Fold, Label, Maybe, Shape
from heldout.formats.harnesses.tau_faults import ending_of
from heldout.formats.records import Outcome, Reason, Record
from heldout.traces.model import Trace, table, tables
from heldout.traces.steps import last_reply, steps_of, trace_of

_TOLERANCE = 1e-6

Reward = Annotated[float, Field(ge=0, le=1 + _TOLERANCE)]


class Usage(Shape):
    prompt_tokens: Count = None
    completion_tokens: Count = None


class Message(Shape):
    role: Label = None
    usage: Maybe[Usage] = None
    tool_calls: Maybe[list[Shape]] = None


class Messages(Fold):
    """The agent's side. The user's messages carry the simulator's usage."""

    item = Message

    seen: bool = False
    turns: int = 0
    tool_calls: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None

    def add(self, item: Message) -> None:
        scripted_greeting = not (self.seen or item.usage or item.tool_calls)
        if not self.seen:
            self.seen = True
        if item.role != "assistant" or scripted_greeting:
            return
        self.turns += 1
        self.tool_calls += len(item.tool_calls or ())
        if item.usage and item.usage.prompt_tokens is not None:
            self.input_tokens = (self.input_tokens or 0) + item.usage.prompt_tokens
        if item.usage and item.usage.completion_tokens is not None:
            self.output_tokens = (self.output_tokens or 0) + item.usage.completion_tokens


def tau_trace(messages: object, grading: object, stop: str | None = None) -> Trace:
    """A message that holds several results is taken apart."""
    single = (
        each
        for message in tables(messages)
        for each in tables(message.get("tool_messages")) or [message]
    )
    steps = steps_of(single)
    ending = ending_of(steps, table(grading), stop)
    return trace_of(steps, answer=last_reply(steps), grader_output=grading or None, ending=ending)


def grade(record: Record, reward: float | None) -> None:
    if reward is None:
        record.outcome, record.reason = Outcome.UNGRADED, Reason.GRADER
    elif reward >= 1 - _TOLERANCE:
        record.outcome, record.score = Outcome.PASSED, 1.0
    else:
        record.outcome, record.score = Outcome.FAILED, reward
