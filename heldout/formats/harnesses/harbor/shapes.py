"""The parts of a Harbor trial's result that are read."""

from typing import Annotated, Any

from pydantic import Field, StrictBool

from heldout.formats.harnesses.shapes import (
    Amount,
    Count,
    Key,
    Label,
    Maybe,
    Settings,
    Shape,
    Text,
    Timestamp,
)

Names = Maybe[list[str]]


class Metadata(Shape):
    n_episodes: Count = None
    api_request_times_msec: Maybe[list[float]] = None


class Usage(Shape):
    n_input_tokens: Count = None
    n_cache_tokens: Count = None
    n_output_tokens: Count = None
    cost_usd: Amount = None
    metadata: Maybe[Metadata] = None

    @property
    def turns(self) -> int | None:
        """A trial that timed out has 0 episodes, but still lists its requests."""
        known = self.metadata or Metadata()
        return known.n_episodes or len(known.api_request_times_msec or ()) or None


class Timing(Shape):
    started_at: Timestamp = None
    finished_at: Timestamp = None


class Raised(Shape):
    exception_type: Label = None
    exception_message: Any = None


class Step(Shape):
    step_name: Label = None
    agent_result: Maybe[Usage] = None
    agent_execution: Maybe[Timing] = None
    exception_info: Maybe[Raised] = None


class Verdict(Shape):
    rewards: dict[str, float | None] | None = None


class Model(Shape):
    name: Label = None
    provider: Label = None


class Agent(Shape):
    name: Label = None
    version: Label = None
    model_info: Maybe[Model] = None


class AgentSettings(Shape):
    """All that Harbor's lock file holds of an agent, but for what only paces or logs a run."""

    name: Label = None
    model_name: Label = None
    base_url: Text = None
    arguments: Annotated[Settings, Field(alias="kwargs")] = None
    env: Settings = None
    skills: Names = None
    mcp_servers: Any = None
    override_timeout_sec: Amount = None
    max_timeout_sec: Amount = None
    resume_trajectory: Maybe[bool] = None
    extra_allowed_hosts: Names = None


class Resources(Shape):
    override_cpus: Amount = None
    override_memory_mb: Amount = None
    override_storage_mb: Amount = None
    override_gpus: Amount = None


class SourceTrial(Shape):
    trial_id: Label = None
    path: Text = None


class TrialSettings(Shape):
    job_id: Label = None
    trials_dir: Text = None
    agent: Maybe[AgentSettings] = None
    user_agent: Maybe[AgentSettings] = None
    environment: Maybe[Resources] = None
    timeout_multiplier: Amount = None
    agent_timeout_multiplier: Amount = None
    extra_instructions: Names = None
    extra_instruction_paths: Names = None
    source_trial: Maybe[SourceTrial] = None


class Trial(Step, Timing):
    id: Label = None
    task_name: Key
    trial_name: Label = None
    source: Label = None
    config: Maybe[TrialSettings] = None
    agent_info: Agent
    verifier_result: Verdict | None = None
    reward_valid: StrictBool | None = None
    step_results: Maybe[list[Step]] = None

    @property
    def settings(self) -> TrialSettings:
        return self.config or TrialSettings()

    @property
    def parts(self) -> list[Step]:
        return [self, *(self.step_results or ())]

    @property
    def stages(self) -> list[str]:
        """The names of its steps, each of which has a folder like a trial's."""
        return [step.step_name for step in self.step_results or () if step.step_name]
