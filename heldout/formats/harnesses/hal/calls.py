"""The model's calls, as Weave logged them: one by one, or in later releases summed up by task."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

from pydantic import Field

from heldout.formats.harnesses.documents import JsonFile
from heldout.formats.harnesses.folds import Fold
from heldout.formats.harnesses.shapes import Count, Label, Lenient, Shape, Timestamp, WithTranscript
from heldout.formats.reading import Reading
from heldout.formats.records import Record
from heldout.formats.sources import Source
from heldout.traces.model import Trace, table, tables
from heldout.traces.steps import last_reply, steps_of, trace_of

_PATH = ["raw_logging_results"]


class Details(Shape):
    cached_tokens: Count = None


class Usage(Shape):
    """In OpenAI's words, Anthropic's, or LiteLLM's mix of the two."""

    prompt_tokens: Count = None
    completion_tokens: Count = None
    prompt_tokens_details: Annotated[Details | None, Lenient] = None
    input_tokens: Count = None
    output_tokens: Count = None
    input_tokens_details: Annotated[Details | None, Lenient] = None
    cache_read_input_tokens: Count = None
    cache_creation_input_tokens: Count = None

    def charge(self, record: Record) -> None:
        details = self.prompt_tokens_details or self.input_tokens_details or Details()
        read, kept = self.cache_read_input_tokens, self.cache_creation_input_tokens
        sent = self.prompt_tokens
        if sent is None and self.input_tokens is not None:
            sent = self.input_tokens + (read or 0) + (kept or 0)
        amounts = {
            "input_tokens": sent,
            "output_tokens": self.completion_tokens or self.output_tokens,
            "cached_tokens": read or details.cached_tokens,
            "cache_write_tokens": kept,
            "turns": 1,
        }
        for field, amount in amounts.items():
            if amount is not None:
                setattr(record, field, (getattr(record, field) or 0) + amount)


class Reply(Shape):
    id: Label = None
    usage: Annotated[Usage | None, Lenient] = None
    ended_at: Timestamp = None


class Length(Fold):
    item: ClassVar[type[Shape]] = Shape

    count: int = 0

    def add(self, item: Shape) -> None:
        self.count += 1


class Request(Shape):
    messages: Length = Field(default_factory=Length)


class Attributes(Shape):
    weave_task_id: Label = None


class Call(Attributes):
    attributes: Annotated[Attributes | None, Lenient] = None
    inputs: Annotated[Request | None, Lenient] = None
    output: Annotated[Reply | None, Lenient] = None
    call_metadata: Annotated[list[Reply] | None, Lenient] = None


class TracedCall(Call, WithTranscript):
    raw_keys = ("inputs", "output", "messages")


def add_calls(source: Source, reading: Reading, records: list[Record], *, with_usage: bool) -> None:
    by_task = {record.task: record for record in records}
    replies: defaultdict[str, set[str | None]] = defaultdict(set)
    # The call with the most messages has the whole conversation.
    longest: dict[str, tuple[int, int]] = {}
    for number, (key, call) in enumerate(JsonFile(source, reading, Shape).entries(_PATH, Call)):
        task = key or call.weave_task_id or (call.attributes and call.attributes.weave_task_id)
        if not task or task not in by_task:
            continue
        length = call.inputs.messages.count if call.inputs else 0
        longest[task] = max(longest.get(task, (0, 0)), (length, number))
        for reply in _outermost(call.call_metadata or ([call.output] if call.output else [])):
            # A call through LiteLLM is logged again by the client below it.
            if with_usage and reply.usage and not (reply.id and reply.id in replies[task]):
                replies[task].add(reply.id)
                reply.usage.charge(by_task[task])
    if reading.transcripts:
        wanted = {number: by_task[task] for task, (_, number) in longest.items()}
        calls = JsonFile(source.preview(), reading, Shape).entries(_PATH, TracedCall)
        for number, (_, traced) in enumerate(calls):
            if number in wanted and (trace := _trace(traced.raw))["steps"]:
                reading.attach(wanted[number], trace)


def _outermost(replies: list[Reply]) -> Iterator[Reply]:
    """These have no IDs. They are in order of their start, and a copy ends within its original."""
    ends: dict[tuple[int | None, int | None], float] = {}
    for reply in replies:
        usage = reply.usage or Usage()
        tokens = (
            usage.prompt_tokens or usage.input_tokens,
            usage.completion_tokens or usage.output_tokens,
        )
        if reply.ended_at is None or reply.ended_at > ends.get(tokens, 0):
            ends[tokens] = reply.ended_at or 0
            yield reply


def _trace(raw: dict[str, Any]) -> Trace:
    output = table(raw["output"])
    replies = [table(choice.get("message")) for choice in tables(output.get("choices"))[:1]]
    if not replies and output.get("role"):
        replies = [output]
    steps = steps_of(tables(raw["messages"] or table(raw["inputs"]).get("messages")) + replies)
    return trace_of(steps, answer=last_reply(steps))
