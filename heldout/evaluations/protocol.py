"""The messages between a site and `heldout runner`. All go from the runner, under /api/v1/runner/.

    POST claim                      Claim      200 with an Assignment, or 204 if there is none
    POST evaluations/ID/agent       Lease      the archive of an attached agent
    POST evaluations/ID/progress    Report     renews the lease
    POST evaluations/ID/release     Release    gives the evaluation back, unfinished
    POST evaluations/ID/results     a form with `lease` and `file`; safe to send again

All but the first answer 409 once the evaluation is cancelled or another runner has it.
"""

import hashlib
from typing import Annotated, Any
from uuid import UUID

from pydantic import BaseModel, Field

from heldout.suites.documents import Label, Name, Text

MOST_REPEATS = 100
MOST_DOLLARS = 10**6

Count = Annotated[int, Field(ge=0, lt=2**31)]
Dollars = Annotated[float, Field(ge=0, le=10**9, allow_inf_nan=False)]


def hash_of(text: str) -> str:
    """Stands for a task's key or prompt. With a runner's token alone, one can only test guesses."""
    return hashlib.sha256(text.encode()).hexdigest()


class Claim(BaseModel):
    # Made by the runner and kept in its folder, so that it is known again after a restart.
    runner: UUID
    # What the owner sees it as.
    name: Label
    suite: Name
    # Evaluations that it has just given back.
    skip: Annotated[list[UUID], Field(max_length=1000)] = []


class AssignedTask(BaseModel):
    key_hash: str
    # None if the site has no prompt for it.
    prompt_hash: str | None
    # Of its files when the board's attempts at it ran. Empty if no upload has said.
    digests: list[str]
    # A retired task is never wanted, and the runner's folder need not have it.
    is_retired: bool
    is_wanted: bool


class Assignment(BaseModel):
    id: UUID
    lease: UUID
    suite: Name
    version: Label
    tasks: list[AssignedTask]
    # A ProfileSpec, and the fingerprint that the site has registered for it.
    profile: dict[str, Any]
    fingerprint: str
    repeats: Annotated[int, Field(ge=1, le=MOST_REPEATS)]
    # The most that this runner may spend on it in all, with what it spent before a restart.
    budget: Dollars | None
    # How often to report.
    report_seconds: Annotated[float, Field(gt=0, le=3600)]


class Lease(BaseModel):
    lease: UUID


class Report(Lease):
    """Holds no verdict, since the submitter sees it."""

    runner: UUID
    done: Count
    total: Count
    # All that this runner has spent on the evaluation. None if the model has no price.
    spent: Dollars | None


class Release(Lease):
    # For the owner alone, so it may name tasks and quote errors.
    obstacle: Annotated[Text, Field(max_length=10_000)]
