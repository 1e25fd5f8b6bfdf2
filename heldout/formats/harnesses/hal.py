"""The Holistic Agent Leaderboard's RUN_ID_UPLOAD.json: one agent's run of one benchmark."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pydantic import Field, ValidationError, model_validator

from heldout.formats.format import Format
from heldout.formats.harnesses.agents import agent_configuration
from heldout.formats.harnesses.documents import JsonFile, load
from heldout.formats.harnesses.many_files import set_by_set
from heldout.formats.harnesses.runs import (
    as_label,
    attempt_id,
    compare_headline,
    set_score,
    with_conditions,
)
from heldout.formats.harnesses.shapes import (
    KEY,
    Amount,
    Count,
    Fold,
    Key,
    Label,
    Maybe,
    Repeat,
    Settings,
    Shape,
    Text,
    Timestamp,
    WithTranscript,
)
from heldout.formats.json_text import keys_of, sketch
from heldout.formats.reading import Reading
from heldout.formats.records import Configuration, Outcome, Reason, Record
from heldout.formats.sources import Source, Unreadable
from heldout.traces.model import Trace, table, tables
from heldout.traces.steps import last_reply, steps_of, trace_of

_RAW = "raw_eval_results"
_PATH = ["raw_logging_results"]
# Their simulated user's calls are logged as if they were the agent's.
_WITH_USER = ("taubench", "colbench")


class Variation(Shape):
    """One wording of a task's prompt, in a run with --prompt_sensitivity."""

    variation_id: Repeat
    score: Amount


class Entry(Shape):
    """A task's result, score, error or variations, or one of SWE-bench's lists."""

    score: Amount = None
    reward: Amount = None
    success_rate: Amount = None
    raised: Text = None
    tasks: Maybe[list[Key]] = None
    variations: Maybe[list[Variation]] = None

    @model_validator(mode="before")
    @classmethod
    def _of_anything(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"raised": value[:100] if value.startswith(("ERROR", "TIMEOUT")) else None}
        if isinstance(value, list):
            return {"tasks": value, "variations": value}
        return value if isinstance(value, dict) else {"score": value}


def verdicts(
    source: Source, reading: Reading, passed: list[str] | None, failed: list[str] | None
) -> list[Record]:
    """A record with a verdict for each task, or a numbered one for each of its variations."""
    is_nested = "eval_result" in keys_of(sketch(source), _RAW)
    path = [_RAW, "eval_result"] if is_nested else [_RAW]
    entries = {}
    for number, (key, entry) in enumerate(
        JsonFile(source.preview(), reading, Shape).entries(path, Entry)
    ):
        reading.limit_attempts(number)
        entries[key or str(number)] = entry
    # HAL's lists give all of a task's variations one verdict, from their mean.
    if (passed is None and failed is None) or any(each.variations for each in entries.values()):
        return _by_scores(entries, reading)
    empty, broken = (entries.get(key, Entry()).tasks for key in ("empty_patch_ids", "error_ids"))
    found = {
        task: Record("failed_tasks", task, outcome=Outcome.FAILED)
        for task in (*(failed or ()), *(empty or ()))
    }
    reasons = dict.fromkeys(broken or (), Reason.OTHER)
    reasons |= {task: _reason(entry.raised) for task, entry in entries.items() if entry.raised}
    for task in found.keys() & reasons.keys():
        found[task].outcome, found[task].reason = Outcome.UNGRADED, reasons[task]
    found |= {
        task: Record("successful_tasks", task, outcome=Outcome.PASSED) for task in passed or ()
    }
    reading.limit_attempts(len(found))
    return [found[task] for task in sorted(found)]


def _by_scores(entries: dict[str, Entry], reading: Reading) -> list[Record]:
    records: list[Record] = []
    for number, (key, entry) in enumerate(entries.items(), 1):
        place = f"{_RAW}, task {number}"
        try:
            task = KEY.validate_python(key)
        except ValidationError:
            raise Unreadable(place, "has no usable task ID") from None
        given = (entry.success_rate, entry.reward, entry.score)
        values: dict[int | None, float | None] = {
            count: variation.score for count, variation in enumerate(entry.variations or (), 1)
        } or {None: next((each for each in given if each is not None), None)}
        reading.limit_attempts(len(records) + len(values))
        for attempt, value in values.items():
            records.append(record := Record(place, task, attempt=attempt))
            if value is None:
                record.outcome, record.reason = Outcome.UNGRADED, _reason(entry.raised)
            elif (score := reading.scale.fraction(value)) is None:
                raise Unreadable(place, f"is {value:g}, {reading.scale.outside}", "score")
            else:
                set_score(record, score)
    if all(record.outcome is Outcome.UNGRADED for record in records):
        raise Unreadable("", "is a HAL upload that gives no verdict or score for any single task")
    return records


def _reason(raised: str | None) -> Reason:
    if not raised:
        return Reason.GRADER
    return Reason.BUDGET if "timed out" in raised or raised.startswith("TIMEOUT") else Reason.OTHER


class Details(Shape):
    cached_tokens: Count = None


class Usage(Shape):
    """In OpenAI's words, Anthropic's, or LiteLLM's mix of the two."""

    prompt_tokens: Count = None
    completion_tokens: Count = None
    prompt_tokens_details: Maybe[Details] = None
    input_tokens: Count = None
    output_tokens: Count = None
    input_tokens_details: Maybe[Details] = None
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
    usage: Maybe[Usage] = None
    ended_at: Timestamp = None


class Length(Fold):
    item = Shape

    count: int = 0

    def add(self, item: Shape) -> None:
        self.count += 1


class Request(Shape):
    messages: Length = Field(default_factory=Length)


class Attributes(Shape):
    weave_task_id: Label = None


class Call(Attributes):
    attributes: Maybe[Attributes] = None
    inputs: Maybe[Request] = None
    output: Maybe[Reply] = None
    call_metadata: Maybe[list[Reply]] = None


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
            if number in wanted:
                reading.attach(wanted[number], _trace_if_any, traced.raw)


def _trace_if_any(call: dict[str, Any]) -> Trace | None:
    trace = _trace(call)
    return trace if trace["steps"] else None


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


class Config(Shape):
    agent_name: Label = None
    agent_version: Label = None
    benchmark_name: Label = None
    run_id: Label = None
    agent_args: Settings = None
    prompt_sensitivity: Maybe[bool] = None


class Latency(Shape):
    total_time: Amount = None


class Results(Shape):
    accuracy: Amount = None
    total_cost: Amount = None
    successful_tasks: list[Key] | None = None
    # ReplicatorBench's name for them.
    passed_tasks: list[Key] | None = None
    failed_tasks: list[Key] | None = None
    latencies: Maybe[dict[str, Latency]] = None


class Upload(Shape):
    config: Config
    results: Results
    wall_clock_times: Maybe[dict[str, Amount]] = None


def recognise(source: Source) -> bool:
    return keys_of(sketch(source), "config") >= {"agent_name", "benchmark_name"} and (
        "results" in keys_of(sketch(source))
    )


def read(source: Source, reading: Reading) -> tuple[str, list[Record]]:
    upload = load(source.preview(), Upload)
    config, results = upload.config, upload.results
    passed = results.passed_tasks or results.successful_tasks
    records = verdicts(source, reading, passed, results.failed_tasks)
    described, benchmark = _configuration(config), config.benchmark_name or ""
    for record in records:
        record.configuration, record.run = described, config.run_id or ""
        if config.run_id:
            own = [record.task, record.attempt] if record.attempt else [record.task]
            record.id = attempt_id(benchmark, config.run_id, *own)
    # Times and calls are logged by task, so those of a prompt's variations cannot be told apart.
    whole = [record for record in records if not record.attempt]
    for record in whole:
        record.wall_seconds = next(filter(None, _times(upload, record.task)), None)
    has_user = benchmark.startswith(_WITH_USER)
    add_calls(source, reading, whole, with_usage=not has_user)
    if has_user:
        reading.warn("HAL logs the simulated user's tokens with the agent's. They are left out.")
    if results.total_cost:
        reading.warn(
            f"HAL gives only the whole run's cost, ${results.total_cost:,.2f}, so that of each "
            "attempt is unknown."
        )
    if any(record.outcome is Outcome.UNGRADED for record in records):
        why = "HAL counts a task that ended in an error as failed, and here it is ungraded"
    else:
        why = "its figure also covers tasks with no result, or partial scores"
    # AppWorld's is a percentage.
    accuracy = results.accuracy and results.accuracy / (100 if results.accuracy > 1 else 1)
    compare_headline(reading, records, accuracy, why)
    return benchmark, records


def _times(upload: Upload, task: str) -> Iterator[float | None]:
    yield (upload.wall_clock_times or {}).get(task)
    # From the first call of the model to the last.
    yield (upload.results.latencies or {}).get(task, Latency()).total_time


def _configuration(config: Config) -> Configuration:
    """The agent's name often ends with its model's, in brackets."""
    arguments = config.agent_args or {}
    agent, _, stated = as_label(config.agent_name or "HAL").partition(" (")
    given = arguments.get("model_name") or arguments.get("agent.model.name")
    model = given if isinstance(given, str) else stated.removesuffix(")")
    described = agent_configuration(agent.strip(), config.agent_version, as_label(model))
    conditions = arguments | {"model_name": None, "benchmark_name": None}
    if config.prompt_sensitivity:
        conditions["prompt_sensitivity"] = True
    return with_conditions(described, conditions)


FORMATS = [Format("hal", "HAL uploads", recognise, set_by_set(read))]
