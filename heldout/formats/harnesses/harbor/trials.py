"""One Harbor trial as one attempt: its configuration, its measures and its verdict."""

import math
from collections.abc import Iterable
from pathlib import PureWindowsPath
from typing import NamedTuple, TypeVar

from heldout.faults import first_of, quoted
from heldout.formats.harnesses.agents import agent_configuration, seconds_between
from heldout.formats.harnesses.harbor.shapes import AgentSettings, Model, SourceTrial, Trial
from heldout.formats.harnesses.harbor.traces import cache_writes, trial_trace
from heldout.formats.harnesses.runs import refined, set_score
from heldout.formats.reading import Reading
from heldout.formats.records import MAX_MEASURE, Cause, Configuration, Outcome, Reason, Record
from heldout.formats.sources import Source, Unreadable
from heldout.traces.model import as_text

Number = TypeVar("Number", int, float)
REWARDS = "verifier_result.rewards"
_SHOWN_REWARDS = 5
_TIMEOUT = "AgentTimeout"
# Parts of an exception's class name: Harbor's own, and LiteLLM's. The first that fits decides.
_REASONS = {
    Reason.BUDGET: (
        f"{_TIMEOUT} ContextLength ContextWindow OutputLength OutputToken BudgetExceeded"
    ),
    Reason.GRADER: "Verifier Reward TestsDir Regrade",
    Reason.INFRASTRUCTURE: (
        "Environment Setup Sandbox Healthcheck Network Docker Memory Infrastructure Image Compose "
        "SSH GKE Daytona Vercel Sbx RuntimeRequest ServiceOperations MissingExtra ImportError "
        "FileNotFound Download Transfer Cancelled"
    ),
    Reason.PROVIDER: (
        "Api API RateLimit Throttled Authentication Model ServiceUnavailable InternalServer "
        "BadGateway BadRequest Unprocessable UnsupportedParams PermissionDenied ContentPolicy "
        "SafetyRefusal"
    ),
}
# Too short to look for in other names.
_PROVIDERS_OWN = {"Timeout", "NotFoundError"}


class Attempt(NamedTuple):
    record: Record
    source: Source
    started_at: float
    # The name under which the job's summary gives this trial's mean.
    summary_key: str
    name: str | None
    reward_names: tuple[str, ...]
    # The trial whose work this one only grades again.
    regrades: SourceTrial | None
    # Whether it was read from its job's result, and so has no folder.
    is_listed: bool
    # Where its job ran, and its configuration without any settings.
    job_folder: str | None
    agent: Configuration


def attempt_of(trial: Trial, source: Source, reading: Reading, listed_at: str = "") -> Attempt:
    record = Record(
        reading.faults.placed(listed_at) if listed_at else source.name,
        trial.task_name,
        _configuration(trial),
        id=trial.id,
        run=trial.settings.job_id or "",
        finished_at=trial.finished_at,
    )
    grade(record, trial, reading)
    _time(record, trial)
    if trial.settings.user_agent:
        reading.warn(
            "With a simulated user, Harbor records that user's tokens and cost, and not the "
            "agent's. They are left out."
        )
    else:
        _measure(record, trial)
    agent = trial.agent_info
    if not listed_at and record.input_tokens and record.cached_tokens is not None:
        record.cache_write_tokens = _sum(cache_writes(source, trial.stages))
    if reading.transcripts and not listed_at:
        reading.attach(record, trial_trace, source, agent.name, trial.stages, _error(trial))
    names = (agent.name, (agent.model_info or Model()).name, trial.source or "adhoc")
    return Attempt(
        record,
        source,
        trial.started_at or math.inf,
        "__".join(filter(None, names)),
        trial.trial_name,
        tuple(rewards_of(trial)),
        trial.settings.source_trial,
        bool(listed_at),
        trial.settings.trials_dir,
        _agent(trial),
    )


def _error(trial: Trial) -> str:
    raised = (part.exception_info for part in trial.parts if part.exception_info)
    return "\n".join(f"{it.exception_type}: {as_text(it.exception_message)}" for it in raised)


def last_part(path: str) -> str:
    """Of a path from any system. The rest differs from one machine to the next."""
    return PureWindowsPath(path).name


def _agent(trial: Trial) -> Configuration:
    agent, reported = trial.agent_info, trial.agent_info.model_info or Model()
    asked_for = trial.settings.agent or AgentSettings()
    model = asked_for.model_name or "/".join(filter(None, (reported.provider, reported.name)))
    version = None if agent.version == "unknown" else agent.version
    return agent_configuration(agent.name, version, model)


def _configuration(trial: Trial) -> Configuration:
    settings, agent = trial.settings, _agent(trial)
    asked_for, version = settings.agent or AgentSettings(), agent.harness_version
    time_factor = settings.agent_timeout_multiplier or settings.timeout_multiplier
    conditions = {
        "agent": _conditions(asked_for, version) | {"name": None, "model_name": None},
        "user": settings.user_agent and _conditions(settings.user_agent, None),
        "resources": settings.environment and settings.environment.model_dump(),
        "time": None if time_factor == 1 else time_factor,
        "instructions": settings.extra_instructions,
        "instruction_files": list(map(last_part, settings.extra_instruction_paths or ())),
    }
    return refined(agent, conditions)


def _conditions(agent: AgentSettings, version: str | None) -> dict[str, object]:
    # Asking for a version is no other condition than getting it.
    pairs = (agent.arguments or {}).items()
    return dict(agent) | {
        "arguments": {name: value for name, value in pairs if not (version and name == "version")},
        "skills": sorted(map(last_part, agent.skills or ())),
        "resume_trajectory": agent.resume_trajectory or None,
    }


def _measure(record: Record, trial: Trial) -> None:
    """A trial with several steps has its usage in those."""
    parts = [trial] if trial.agent_result else trial.parts
    usages = [part.agent_result for part in parts if part.agent_result]
    record.input_tokens = _sum(usage.n_input_tokens for usage in usages)
    record.cached_tokens = _sum(usage.n_cache_tokens for usage in usages)
    record.output_tokens = _sum(usage.n_output_tokens for usage in usages)
    record.cost_usd = _sum(usage.cost_usd for usage in usages)
    record.turns = _sum(usage.turns for usage in usages)


def _time(record: Record, trial: Trial) -> None:
    timed = [trial] if trial.agent_execution else trial.parts
    spans = [part.agent_execution for part in timed if part.agent_execution]
    record.wall_seconds = _sum(seconds_between(span.started_at, span.finished_at) for span in spans)


def _sum(values: Iterable[Number | None]) -> Number | None:
    known = [value for value in values if value is not None]
    return sum(known) if known and sum(known) <= MAX_MEASURE else None


def rewards_of(trial: Trial) -> dict[str, float | None]:
    rewards = trial.verifier_result.rewards if trial.verifier_result else None
    return rewards if rewards and trial.reward_valid is not False else {}


def grade(record: Record, trial: Trial, reading: Reading) -> None:
    raised = [p.exception_info.exception_type or "?" for p in trial.parts if p.exception_info]
    rewards = rewards_of(trial)
    score = _score(rewards, reading) if rewards else None
    if score is None:
        record.outcome, record.reason = Outcome.UNGRADED, _reason(raised)
    else:
        set_score(record, score)
        record.cause = Cause.TIMEOUT if _TIMEOUT in " ".join(raised) else None


def no_such_reward(name: str, known: list[str]) -> Unreadable:
    choices = first_of(map(quoted, known), _SHOWN_REWARDS)
    cause = f"has no {quoted(name)}; choose a reward with --scorer, such as {choices}"
    return Unreadable("", cause, REWARDS)


def _reason(raised: list[str]) -> Reason:
    names = " ".join(raised)
    for reason, words in _REASONS.items():
        if any(word in names for word in words.split()):
            return reason
    if not _PROVIDERS_OWN.isdisjoint(raised):
        return Reason.PROVIDER
    return Reason.OTHER if raised else Reason.GRADER


def _score(rewards: dict[str, float | None], reading: Reading) -> float | None:
    """Each task names its own rewards, so one that lacks the chosen name keeps its usual one."""
    usual = next(iter(rewards)) if len(rewards) == 1 else "reward"
    name = next((name for name in (*reading.scorers, usual) if name in rewards), None)
    if name is None and not reading.scorer:
        raise no_such_reward(usual, list(rewards))
    if reading.scorer and name not in reading.scorers:
        instead = f"their {quoted(name)} counts" if name else "they are ungraded"
        reading.warn(
            f"Some trials have no reward {quoted(reading.scorer)}, so {instead}. "
            "--scorer takes several names, parted by commas."
        )
    reward = None if name is None else rewards[name]
    if reward is None or math.isnan(reward):
        return None
    if (score := reading.scale.fraction(reward)) is None:
        raise Unreadable("", f"{quoted(name)} is {reward:g}, {reading.scale.outside}", REWARDS)
    return score
