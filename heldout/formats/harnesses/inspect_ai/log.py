"""The parts of an Inspect log that are read."""

from typing import Annotated, Any

from pydantic import Field

from heldout.formats.harnesses.inspect_ai.usage import Events, Usage
from heldout.formats.harnesses.shapes import (
    Amount,
    Count,
    Key,
    Label,
    Maybe,
    Present,
    Settings,
    Shape,
    TaskMetadata,
    Text,
    Timestamp,
)
from heldout.formats.records import MAX_ATTEMPT_NUMBER

# The scorer of `heldout run`.
SCORER = "heldout"


class Packages(Shape):
    inspect_ai: Label = None


class RunNote(Shape):
    """What `heldout run` says of a whole log. It has either a profile or a check."""

    folder: Key
    profile: Label = None
    fingerprint: Label = None
    agent_digest: Label = None
    conditions: Count = None
    check: Label = None
    model: Label = None
    provider: Label = None
    harness: Label = None
    harness_version: Label = None


class LogMetadata(Shape):
    heldout: RunNote | None = None


class Limits(Shape):
    message_limit: Amount = None
    # Its name in the first releases.
    max_messages: Amount = None
    token_limit: Amount = None
    token_limit_type: Label = None
    turn_limit: Amount = None
    time_limit: Amount = None
    working_limit: Amount = None
    cost_limit: Amount = None


class Helper(Shape):
    model: Label = None
    config: Settings = None
    args: Settings = None


class Evaluation(Shape):
    metadata: Maybe[LogMetadata] = None
    task: Key
    run_id: Label = None
    task_id: Label = None
    created: Timestamp = None
    model: Label = None
    packages: Maybe[Packages] = None
    task_args: Settings = None
    model_generate_config: Settings = None
    model_args: Settings = None
    model_roles: Maybe[dict[str, Helper | list[Helper]]] = None
    config: Maybe[Limits] = None


class Step(Shape):
    solver: Label = None
    params: Settings = None


class Plan(Shape):
    steps: list[Step] = []
    config: Settings = None


class Metric(Shape):
    value: Amount = None


class Summary(Shape):
    """`name` is the scorer's, or a key of its score."""

    name: Label = None
    scorer: Label = None
    metrics: Maybe[dict[str, Metric]] = None


class Headline(Shape):
    scorer: Label = None
    score: Label = None


class Results(Shape):
    headline: Maybe[Headline] = None
    scores: Maybe[list[Summary]] = None


class Header(Shape):
    eval: Evaluation
    status: Label = None
    plan: Maybe[Plan] = None
    results: Maybe[Results] = None


class AttemptNote(Shape):
    """What `heldout run` says of one attempt."""

    outcome: Label = None
    score: Maybe[Annotated[float, Field(ge=0, le=1)]] = None
    reason: Label = None
    cause: Label = None
    summary_true: Maybe[bool] = None
    site_graded: bool = False
    seconds: Amount = None
    tool_calls: Count = None


class Score(Shape):
    value: Any = None
    answer: Text = None
    metadata: Maybe[AttemptNote] = None


class TaskNote(TaskMetadata):
    heldout_digest: Label = None
    heldout_checks: Maybe[list[str]] = None


class Error(Shape):
    message: Text = None


class Limit(Shape):
    type: Label = None


class Sample(Shape):
    id: Key
    epoch: Annotated[int, Field(ge=1, le=MAX_ATTEMPT_NUMBER)] = 1
    uuid: Label = None
    metadata: Maybe[TaskNote] = None
    scores: dict[str, Score | None] | None = None
    # The first releases had one scorer.
    score: Score | None = None
    error: Maybe[Error] = None
    limit: Maybe[Limit] = None
    invalidation: Present = False
    model_usage: Maybe[dict[str, Usage]] = None
    role_usage: Maybe[dict[str, Usage]] = None
    events: Events = Field(default_factory=Events)
    total_time: Amount = None
    turn_count: Count = None
    completed_at: Timestamp = None
