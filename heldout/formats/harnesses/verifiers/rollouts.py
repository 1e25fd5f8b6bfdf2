"""results.jsonl, with a row for each rollout, and the metadata.json that names its model."""

import json
from contextlib import suppress
from typing import Any

from heldout.formats.harnesses.companions import load_beside
from heldout.formats.harnesses.documents import json_rows
from heldout.formats.harnesses.runs import configuration, short_hash, stated
from heldout.formats.harnesses.shapes import (
    Amount,
    Count,
    Facts,
    Fold,
    Key,
    Label,
    Maybe,
    Settings,
    Shape,
    Text,
    WithNumbers,
    WithTranscript,
    category_of,
)
from heldout.formats.harnesses.verifiers.rewards import NO_ANSWER, Rewards
from heldout.formats.json_text import keys_of, sketch
from heldout.formats.native.column_names import describes_attempts
from heldout.formats.reading import Reading
from heldout.formats.records import Configuration, Record
from heldout.formats.sources import Source
from heldout.traces.model import Trace, tables
from heldout.traces.steps import last_reply, steps_of, trace_of

METADATA = "metadata.json"
_KEY_DIGITS = 16
# A row's other numbers are its rewards and metrics, by their functions' names.
_NOT_REWARDS = {
    *("id", "example_id", "answer", "task", "reward", "average_reward", "advantage"),
    *("is_completed", "is_truncated", "generation_ms", "scoring_ms", "total_ms"),
}


class Message(Shape):
    role: Label = None
    tool_calls: Maybe[list[Shape | str]] = None


class Completion(Fold):
    item = Message

    turns: int = 0
    tool_calls: int = 0

    def add(self, item: Message) -> None:
        if item.role == "assistant":
            self.turns += 1
            self.tool_calls += len(item.tool_calls or ())


class Span(Shape):
    start: Amount = None
    end: Amount = None

    @property
    def seconds(self) -> float | None:
        return round(self.end - self.start, 6) if self.start and self.end else None


class Timing(Shape):
    generation_ms: Amount = None
    generation: Maybe[Span] = None


class Usage(Shape):
    input_tokens: Count = None
    output_tokens: Count = None


class Error(Shape):
    error: Text = None
    error_chain_repr: Text = None


class Rollout(WithNumbers):
    example_id: Key | None = None
    id: Key | None = None
    prompt: Any = None
    completion: Completion | None = None
    reward: float | None
    metrics: Maybe[dict[str, float | None]] = None
    error: Error | str | None = None
    info: Facts = None
    timing: Maybe[Timing] = None
    generation_ms: Amount = None
    token_usage: Maybe[Usage] = None


class TracedRollout(Rollout, WithTranscript):
    raw_keys = ("prompt", "completion", "answer", "metrics", "error")


class Versions(Shape):
    vf_version: Label = None


class Metadata(Shape):
    env_id: Label = None
    # Its name in the first releases.
    env: Label = None
    model: Label = None
    env_args: Settings = None
    sampling_args: Settings = None
    version_info: Maybe[Versions] = None

    @property
    def described(self) -> Configuration:
        if not self.model:
            return Configuration()
        variant = stated({"sampling": self.sampling_args, "environment": self.env_args})
        version = (self.version_info or Versions()).vf_version
        return configuration(self.model, "verifiers", version, variant=variant)


def recognise(source: Source) -> bool:
    sketched = sketch(source)
    keys = keys_of(sketched) or keys_of(sketched, 0)
    if not keys >= {"prompt", "completion", "reward"}:
        return False
    # Its own `task` and `answer` are the environment's name and the right answer.
    others = keys - {"task", "answer"}
    is_table = describes_attempts(others) or not others.isdisjoint({"outcome", "model", "profile"})
    return "example_id" in keys or not (is_table or keys.isdisjoint({"answer", "info"}))


def read(source: Source, reading: Reading) -> tuple[str, list[Record]]:
    metadata, rewards, records = load_beside(source, Metadata, METADATA), Rewards(reading), []
    described, shape = metadata.described, TracedRollout if reading.transcripts else Rollout
    for place, row in json_rows(source, reading, shape):
        records.append(record := _record(place, row, described))
        parts = row.metrics or {k: n for k, n in row.numbers.items() if k not in _NOT_REWARDS}
        rewards.grade(record, row.reward, parts, _class_of(row.error))
        if isinstance(row, TracedRollout):
            reading.attach(record, _trace, row.raw)
    rewards.finish()
    return metadata.env_id or metadata.env or "", records


def _class_of(error: Error | str | None) -> str:
    if isinstance(error, Error):
        name, said = error.error or "?", error.error_chain_repr or ""
    else:
        name = said = error or ""
    # As when it thinks until its tokens run out. The class also covers a provider's empty reply.
    if name.startswith("EmptyModelResponse") and "no content and did not call" in said:
        return NO_ANSWER
    return name.partition("(")[0][:100]


def _record(place: str, row: Rollout, described: Configuration) -> Record:
    task = row.example_id or row.id or short_hash(row.prompt, _KEY_DIGITS)
    usage, timing = row.token_usage or Usage(), row.timing or Timing()
    record = Record(place, task, described, category=category_of(row.info))
    record.input_tokens, record.output_tokens = usage.input_tokens, usage.output_tokens
    if milliseconds := timing.generation_ms or row.generation_ms:
        record.wall_seconds = milliseconds / 1000
    elif timing.generation:
        record.wall_seconds = timing.generation.seconds
    if row.completion and row.completion.turns:
        record.turns, record.tool_calls = row.completion.turns, row.completion.tool_calls
    return record


def _trace(raw: dict[str, Any]) -> Trace:
    asked, said = _messages(raw["prompt"], "user"), _messages(raw["completion"], "assistant")
    return trace_of(
        steps_of([*asked, *said]),
        answer=last_reply(steps_of(said)),
        expected=raw["answer"],
        grader_output=raw["error"] or raw["metrics"] or None,
    )


def _messages(given: object, role: str) -> list[dict[str, Any]]:
    """A base model has plain text. Each tool call is saved as JSON text of its own."""
    if isinstance(given, str):
        return [{"role": role, "content": given}]
    return [
        each | {"tool_calls": list(map(_decoded, calls))}
        if isinstance(calls := each.get("tool_calls"), list)
        else each
        for each in tables(given)
    ]


def _decoded(call: Any) -> object:
    with suppress(TypeError, ValueError, RecursionError):
        return json.loads(call)
    return call
