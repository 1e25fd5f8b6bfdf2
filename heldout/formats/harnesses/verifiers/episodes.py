"""traces.jsonl, with a row for each episode. In 0.2, a row is an episode's only trace."""

from typing import Any

from pydantic import Field

from heldout.formats.harnesses.documents import json_rows
from heldout.formats.harnesses.runs import configuration, stated
from heldout.formats.harnesses.shapes import (
    Amount,
    Count,
    Fold,
    Label,
    Maybe,
    Settings,
    Shape,
    TaskMetadata,
    WithTranscript,
    category_of,
)
from heldout.formats.harnesses.verifiers.rewards import Rewards
from heldout.formats.harnesses.verifiers.rollouts import Message, Span
from heldout.formats.json_text import keys_of, sketch
from heldout.formats.reading import Reading
from heldout.formats.records import Cause, Configuration, Record
from heldout.formats.sources import Source
from heldout.traces.model import Trace, table, tables
from heldout.traces.steps import last_reply, steps_of, trace_of


class Usage(Shape):
    # Without what was read from the cache.
    prompt_tokens: Count = None
    cached_input_tokens: Count = None
    completion_tokens: Count = None
    cost: Amount = None


class Step(Shape):
    """A call of the model, or a message, which in 0.2 has its call's usage."""

    usage: Maybe[Usage] = None
    sampled: Maybe[bool] = None
    message: Maybe[Message] = None


class Steps(Fold):
    item = Step

    turns: int = 0
    tool_calls: int = 0
    spent: dict[str, float] = Field(default_factory=dict)

    def add(self, item: Step) -> None:
        if item.sampled:
            self.turns += 1
            self.tool_calls += len((item.message and item.message.tool_calls) or ())
        for name, amount in item.usage or ():
            if amount is not None:
                self.spent[name] = self.spent.get(name, 0) + amount


class TaskData(TaskMetadata):
    id: Label = None
    name: Label = None
    idx: Label = None


class Task(Shape):
    data: Maybe[TaskData] = None
    key: Label = None
    hash: Label = None


class Harness(Shape):
    id: Label = None
    version: Label = None


class AgentSettings(Shape):
    model: Label = None
    harness: Maybe[Harness] = None
    sampling: Settings = None
    max_turns: Count = None
    max_input_tokens: Count = None
    max_output_tokens: Count = None
    max_total_tokens: Count = None


class Agent(Shape):
    config: Maybe[AgentSettings] = None
    # False for a judge or a simulated user.
    trainable: bool = True


class Reward(Shape):
    score: float
    weight: float = 1


class Error(Shape):
    type: Label = None


class Timing(Shape):
    agent: Maybe[Span] = None
    generation: Maybe[Span] = None


class AgentTrace(Shape):
    agent: Maybe[Agent] = None
    nodes: Steps = Field(default_factory=Steps)
    calls: Steps = Field(default_factory=Steps)
    rewards: dict[str, Reward | float | None] = Field(default_factory=dict)
    metrics: Maybe[dict[str, float | None]] = None
    ok: bool | None = None
    is_timeout: bool = False
    errors: list[Error] = []
    timing: Maybe[Timing] = None


class Named(Shape):
    id: Label = None


class Episode(AgentTrace):
    id: Label = None
    task: Task
    env: Maybe[Named] = None
    run: Maybe[Named] = None
    traces: list[AgentTrace] | None = None


class TracedEpisode(Episode, WithTranscript):
    raw_keys = ("traces", "nodes", "rewards", "task")


def recognise(source: Source) -> bool:
    sketched = sketch(source)
    keys = keys_of(sketched)
    is_own = keys >= {"traces", "ok"} or keys >= {"nodes", "rewards"}
    return is_own and keys_of(sketched, "task") >= {"type", "data"}


def read(source: Source, reading: Reading) -> tuple[str, list[Record]]:
    rewards, records, environment = Rewards(reading), [], ""
    shape = TracedEpisode if reading.transcripts else Episode
    for place, episode in json_rows(source, reading, shape):
        if not (task := _key(episode.task)):
            reading.faults.add(place, "task", "has no ID, name or key")
            continue
        environment = (episode.env and episode.env.id) or environment
        traces: list[AgentTrace] = [episode] if episode.traces is None else episode.traces
        own = [each for each in traces if not each.agent or each.agent.trainable] or traces
        record = Record(place, task, _configuration(own), id=episode.id)
        record.run = (episode.run and episode.run.id) or ""
        record.category = category_of(episode.task.data)
        _measure(record, own)
        _grade(record, episode, own, rewards)
        if isinstance(episode, TracedEpisode):
            reading.attach(record, _trace, episode.raw)
        records.append(record)
    rewards.finish()
    # An episode that broke before its agent started does not name it.
    if len(named := {record.configuration for record in records} - {Configuration()}) == 1:
        for record in records:
            (record.configuration,) = named
    return environment, records


def _key(task: Task) -> str | None:
    """Its key is a hash of its content, unless the taskset chose another."""
    data = task.data or TaskData()
    chosen = task.key if task.key != task.hash else None
    return chosen or data.id or data.name or data.idx or task.key


def _configuration(traces: list[AgentTrace]) -> Configuration:
    agents = (each.agent.config for each in traces if each.agent and each.agent.config)
    first = min(agents, key=lambda settings: settings.model or "", default=None)
    if not first:
        return Configuration()
    harness = first.harness or Harness()
    variant = stated(dict(first) | {"model": None, "harness": None})
    return configuration(first.model, harness.id or "verifiers", harness.version, variant=variant)


def _measure(record: Record, traces: list[AgentTrace]) -> None:
    def spent(name: str) -> float | None:
        each = ((trace.calls.spent or trace.nodes.spent).get(name) for trace in traces)
        known = [amount for amount in each if amount is not None]
        return sum(known) if known else None

    if (fresh := spent("prompt_tokens")) is not None:
        cached = spent("cached_input_tokens")
        record.input_tokens = int(fresh + (cached or 0))
        record.cached_tokens = None if cached is None else int(cached)
        record.output_tokens = int(spent("completion_tokens") or 0)
    record.cost_usd = spent("cost")
    if traces:
        record.turns = sum(trace.nodes.turns for trace in traces)
        record.tool_calls = sum(trace.nodes.tool_calls for trace in traces)
    spans = [trace.timing.agent or trace.timing.generation for trace in traces if trace.timing]
    record.wall_seconds = sum(span.seconds or 0 for span in spans if span) or None


def _grade(record: Record, episode: Episode, traces: list[AgentTrace], rewards: Rewards) -> None:
    """Where several agents have rewards, the episode's are their means."""
    scored = [parts for parts in map(_rewards_of, traces) if parts]
    totals = [sum(each.score * each.weight for each in parts.values()) for parts in scored]
    named = [
        (trace.metrics or {}) | {name: each.score for name, each in _rewards_of(trace).items()}
        for trace in traces
    ]
    parts = {name: _mean([each.get(name) for each in named]) for each in named for name in each}
    # `errors` also has those of earlier tries, which a retry overcame.
    broken = [e for e in (*traces, episode) if e.ok is False or (e.ok is None and e.errors)]
    names = [(each.errors[-1].type if each.errors else None) or "?" for each in broken]
    if any(each.is_timeout for each in (*traces, episode)):
        record.cause = Cause.TIMEOUT
    rewards.grade(record, _mean([*totals]), parts, " ".join(names))


def _rewards_of(trace: AgentTrace) -> dict[str, Reward]:
    given = ((name, each) for name, each in trace.rewards.items() if each is not None)
    return {name: each if isinstance(each, Reward) else Reward(score=each) for name, each in given}


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def _trace(raw: dict[str, Any]) -> Trace:
    traces = tables(raw["traces"]) or [raw]
    own = [each for each in traces if table(each.get("agent")).get("trainable", True)] or traces
    steps = steps_of(table(n.get("message")) for each in own for n in tables(each.get("nodes")))
    expected = table(table(raw["task"]).get("data")).get("answer")
    said = own[-1].get("rewards") or None
    return trace_of(steps, answer=last_reply(steps), expected=expected, grader_output=said)
