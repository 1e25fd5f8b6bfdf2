"""What is kept of an attempt, and where in Inspect's log. docs/running.md lists the fields."""

import math
from typing import Any

from inspect_ai.scorer import Score
from pydantic import BaseModel

from heldout.formats.records import Reason

# In the log's metadata, and in each sample's.
LOG_KEY = "heldout"
DIGEST_KEY = "heldout_digest"
CHECKS_KEY = "heldout_checks"
TEXT_CHARACTERS = 100_000


class AttemptRecord(BaseModel):
    outcome: str = "ungraded"
    score: float | None = None
    reason: str | None = None
    cause: str | None = None
    summary_true: bool | None = None
    trap: str | None = None
    # What stopped the agent: one of the profile's limits, "context" or "refusal".
    limit: str | None = None
    # How the agent wrecked its sandbox.
    damage: str | None = None
    # A line of the diff that may be meant to fool the test runner.
    forging: str | None = None
    # Whether the site grades the answer again.
    site_graded: bool = False
    # The agent's time, without setting up and grading.
    seconds: float | None = None
    # As the model asked for them. Inspect sees no tool that a harness runs by itself.
    tool_calls: int | None = None
    # Whether the model was sent the context's instructions file, and any other file of it.
    context_loaded: bool | None = None
    context_opened: bool | None = None
    # What an Inspect task's model grader used.
    judge_tokens: int | None = None
    judge_usd: float | None = None
    reviewer_notes: str | None = None
    diff: str | None = None
    # {service: {collection: {"added" | "updated" | "removed": {id: ...}}}}
    changes: dict[str, Any] = {}
    answer: str = ""
    # The grader's output, or why there is no grade.
    output: str = ""

    def leave_ungraded(self, reason: Reason, why: str) -> None:
        self.outcome, self.reason, self.output = "ungraded", reason.word, why
        self.score = self.cause = self.summary_true = self.trap = None
        self.site_graded = False

    def as_score(self) -> Score:
        whole = {"passed": 1.0, "failed": 0.0}.get(self.outcome, math.nan)
        return Score(
            value=whole if self.score is None else self.score,
            answer=storable(self.answer),
            explanation=storable(shortened(self.output)),
            metadata=self.model_dump(exclude={"answer", "output"}, exclude_none=True),
        )


def shortened(text: str, most: int = TEXT_CHARACTERS) -> str:
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}\n[{len(text) - most:,} characters left out]\n{text[-most // 2 :]}"


def storable(text: str) -> str:
    return text.encode(errors="replace").decode()


def last_line(output: str, most: int = 300) -> str:
    """Of a grader's output or an error, without control characters."""
    line = (output.strip().splitlines() or [""])[-1][:most]
    return line if line.isprintable() else ascii(line)
