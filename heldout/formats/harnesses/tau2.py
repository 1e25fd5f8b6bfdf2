"""tau2-bench's results: one file, or for voice runs one beside a folder of simulations."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import Field

from heldout.faults import counted
from heldout.formats.format import Format, unless_half_written, within
from heldout.formats.harnesses.documents import JsonFile, load
from heldout.formats.harnesses.runs import configuration, finish_run, refined, short_hash
from heldout.formats.harnesses.shapes import (
    Amount,
    Count,
    Fold,
    Key,
    Label,
    Maybe,
    Repeat,
    Shape,
    Timestamp,
    WithTranscript,
)
from heldout.formats.harnesses.tau import Message, Messages, Reward, grade, tau_trace
from heldout.formats.json_text import keys_of, sketch
from heldout.formats.reading import Reading
from heldout.formats.records import MAX_KEY_LENGTH, Cause, Configuration, Outcome, Reason, Record
from heldout.formats.sources import Source

_FOLDER = "simulations"
# Simulations in which the simulated user went wrong, and which tau2 ran again.
_DISCARDED = "hallucination_discarded"
# What tau2 uses unless it is told otherwise, in one release or another.
_USUAL_USERS = (None, "gpt-4.1", "gpt-4.1-2025-04-14")
_USUAL_STEPS, _USUAL_ERRORS = (None, 100, 200), (None, 10)
_SIMULATION_KEYS = {"id", "task_id", "start_time", "termination_reason"}
_CAUSES = {"max_steps": Cause.TIMEOUT, "timeout": Cause.TIMEOUT, "too_many_errors": Cause.TOOL_USE}
_SHORT_COMMIT = 7


class Tick(Shape):
    agent_chunk: Message


class Ticks(Fold):
    item = Tick

    chunks: Messages = Field(default_factory=Messages)

    def add(self, item: Tick) -> None:
        self.chunks.add(item.agent_chunk)


class RewardInfo(Shape):
    reward: Reward | None = None


class Simulation(Shape):
    """Also reads an entry of a voice run's index, where `reward` is a top-level field."""

    id: Label = None
    task_id: Key
    trial: Repeat = None
    termination_reason: Label = None
    reward_info: RewardInfo | None = None
    reward: Reward | None = None
    agent_cost: Amount = None
    duration: Amount = None
    end_time: Timestamp = None
    messages: Messages = Field(default_factory=Messages)
    ticks: Ticks = Field(default_factory=Ticks)


class TracedSimulation(Simulation, WithTranscript):
    raw_keys = ("messages", "reward_info")


class Agent(Shape):
    implementation: Label = None
    llm: Label = None
    llm_args: Maybe[dict[str, Any]] = None


class Voice(Shape):
    provider: Label = None
    model: Label = None


class Environment(Shape):
    domain_name: Key


class Info(Shape):
    environment_info: Environment
    agent_info: Maybe[Agent] = None
    audio_native_config: Maybe[Voice] = None
    retrieval_config: Label = None
    git_commit: Label = None
    user_info: Maybe[Agent] = None
    max_steps: Count = None
    max_errors: Count = None


class Header(Shape):
    info: Info
    timestamp: Label = None
    simulation_index: list[Simulation] | None = None


def recognise(source: Source) -> bool:
    sketched = sketch(source)
    return (
        not keys_of(sketched, "info").isdisjoint({"agent_info", "environment_info"})
        or keys_of(sketched, "simulations", 0) >= {"task_id", "termination_reason"}
        or _is_simulation(source)
    )


def read(sources: Sequence[Source], reading: Reading) -> Iterator[Record]:
    runs, apart = [], defaultdict(list)
    for source in sources:
        if _DISCARDED in source.path.parts and not reading.with_replaced:
            reading.warn(f"Left out {_DISCARDED}/, whose simulations tau2 ran again.")
        elif _is_simulation(source.fresh()):
            apart[source.path.parent].append(source)
        else:
            runs.append(source)
    for source in runs:
        with within(source, reading) as inner:
            document = JsonFile(source.fresh(), inner, Header)
            rows = document.rows(["simulations"], _shape(reading), "simulation")
            records = [_record(inner.faults.placed(place), row, reading) for place, row in rows]
            header = document.header
            if not records:
                records = _read_apart(apart.pop(source.path.parent / _FOLDER, []), reading)
                records += _only_in_index(header, records, inner)
            yield from _finish(header, records, reading)
    for folder in apart:
        reading.faults.add(str(folder), "", "has no results.json beside it to name the domain")


def _shape(reading: Reading) -> type[Simulation]:
    return TracedSimulation if reading.transcripts else Simulation


def _is_simulation(source: Source) -> bool:
    return source.path.parent.name == _FOLDER and keys_of(sketch(source)) >= _SIMULATION_KEYS


def _read_apart(sources: list[Source], reading: Reading) -> list[Record]:
    records = []
    for source in sources:
        with within(source, reading), unless_half_written(source, reading):
            records.append(_record(source.name, load(source.fresh(), _shape(reading)), reading))
    return records


def _only_in_index(header: Header, found: list[Record], reading: Reading) -> list[Record]:
    known = {record.id for record in found}
    records = [
        _record(reading.faults.placed(f"index entry {number}"), entry, reading)
        for number, entry in enumerate(header.simulation_index or (), 1)
        if entry.id not in known
    ]
    if records:
        reading.warn(
            f"Read {counted(len(records), 'simulation')} from the run's index, which has no "
            "tokens. For those, send the run's whole folder, with every file in simulations/."
        )
    return records


def _record(place: str, simulation: Simulation, reading: Reading) -> Record:
    messages = simulation.messages
    spoken = messages if messages.seen else simulation.ticks.chunks
    record = Record(
        place,
        simulation.task_id,
        id=simulation.id,
        attempt=None if simulation.trial is None else simulation.trial + 1,
        cause=_CAUSES.get(simulation.termination_reason or ""),
        input_tokens=spoken.input_tokens,
        output_tokens=spoken.output_tokens,
        # 0 is what a failed look-up of the price writes.
        cost_usd=simulation.agent_cost or None,
        wall_seconds=simulation.duration,
        turns=messages.turns if messages.seen else None,
        tool_calls=messages.tool_calls if messages.seen else None,
        finished_at=simulation.end_time,
    )
    if isinstance(simulation, TracedSimulation) and (said := simulation.raw["messages"]):
        grading, stop = simulation.raw["reward_info"], simulation.termination_reason
        reading.attach(record, tau_trace, said, grading, stop)
    if simulation.termination_reason == "infrastructure_error":
        record.outcome, record.reason = Outcome.UNGRADED, Reason.INFRASTRUCTURE
    else:
        grade(record, (simulation.reward_info or simulation).reward)
    return record


def _finish(header: Header, records: list[Record], reading: Reading) -> Iterator[Record]:
    described, domain = _configuration(header.info), header.info.environment_info.domain_name
    run = short_hash([header.timestamp, domain]) if header.timestamp else ""
    for record in records:
        record.task, record.configuration, record.run = f"{domain}/{record.task}", described, run
        if len(record.task) > MAX_KEY_LENGTH:
            reading.faults.add(record.place, "task_id", "is too long to follow its domain's name")
    if domain.startswith("telecom"):
        reading.warn("tau2's telecom task IDs give away the answer, so keep them private.")
    return finish_run(records)


def _configuration(info: Info) -> Configuration:
    agent, voice = info.agent_info or Agent(), info.audio_native_config or Voice()
    # Another key is not another agent.
    settings = {key: value for key, value in (agent.llm_args or {}).items() if key != "api_key"}
    commit = "" if info.git_commit == "unknown" else (info.git_commit or "")[:_SHORT_COMMIT]
    variant = [agent.implementation, settings, info.retrieval_config]
    described = configuration(
        voice.model or agent.llm,
        "tau2",
        commit.strip(),
        voice.provider,
        variant if any(variant) else None,
    )
    user = (info.user_info or Agent()).llm
    conditions = {
        "user": None if user in _USUAL_USERS else user,
        "steps": None if info.max_steps in _USUAL_STEPS else info.max_steps,
        "errors": None if info.max_errors in _USUAL_ERRORS else info.max_errors,
    }
    return refined(described, conditions)


FORMATS = [Format("tau2", "tau2-bench", recognise, read)]
