"""Data-health notes: what may mislead in a board's figures. They change none of them."""

from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from heldout.boards.memo import once_per_view
from heldout.boards.values import Board, Row
from heldout.stats.arrays import Mask

UsageName = Literal["tokens", "time", "cost"]


class TokenlessFailures(BaseModel):
    """Failures that used 0 tokens, of a profile whose other attempts used some."""

    profile: str
    failures: int
    rate_without: float | None = Field(description="The rate if they had never been run.")
    passed: int
    graded_without: int


class UnevenCoverage(BaseModel):
    """A profile with no result on a task for which another has one."""

    profile: str
    tasks: int = Field(description="Tasks with an attempt that counts.")


class PartialUsage(BaseModel):
    profile: str
    measures: list[UsageName] = Field(description="Captured for only some of its attempts.")


class DataHealth(BaseModel):
    tokenless_failures: list[TokenlessFailures]
    uneven_coverage: list[UnevenCoverage]
    partial_usage: list[PartialUsage]
    tasks_nobody_passes: list[str] | None = Field(
        description="Of the tasks graded for two profiles or more. Null under an embargo."
    )
    tasks_everybody_passes: list[str] | None = Field(description="Likewise, on every attempt.")

    @property
    def doubtful_usage(self) -> set[str]:
        return {note.profile for note in self.tokenless_failures} | {
            note.profile for note in self.partial_usage
        }

    @property
    def tokenless_total(self) -> int:
        return sum(note.failures for note in self.tokenless_failures)

    @property
    def kinds(self) -> int:
        """How many kinds of note the board has."""
        return sum(map(bool, vars(self).values()))


@once_per_view
def health_of(board: Board) -> DataHealth:
    nobody, everybody = _unanimous_tasks(board)
    return DataHealth(
        tokenless_failures=_tokenless_failures(board),
        uneven_coverage=_uneven_coverage(board),
        partial_usage=[
            PartialUsage(profile=row.profile.id, measures=measures)
            for row in board.rows
            if (measures := _partly_captured(row))
        ],
        tasks_nobody_passes=nobody,
        tasks_everybody_passes=everybody,
    )


def _tokenless_failures(board: Board) -> list[TokenlessFailures]:
    return [
        TokenlessFailures(
            profile=row.profile.id,
            failures=failures,
            rate_without=row.breakdown.rate_without_tokenless,
            passed=row.passed,
            graded_without=row.graded - failures,
        )
        for row in board.rows
        if (failures := row.breakdown.tokenless_failures) and row.tokens.total
    ]


def _uneven_coverage(board: Board) -> list[UnevenCoverage]:
    # Against every row, since a rank is, and so that no filter takes the note off.
    everyone = board.whole.evidence
    covered_by_any = np.count_nonzero(everyone.sum_by_task(everyone.stored.kept))
    return [
        UnevenCoverage(profile=row.profile.id, tasks=row.tasks)
        for row in board.rows
        if row.tasks < covered_by_any
    ]


def _partly_captured(row: Row) -> list[UsageName]:
    names: tuple[UsageName, ...] = ("tokens", "time", "cost")
    usages = (row.tokens, row.wall_seconds, row.cost_with_estimates)
    return [name for name, usage in zip(names, usages, strict=True) if usage.is_partial]


def _unanimous_tasks(board: Board) -> tuple[list[str] | None, list[str] | None]:
    if board.cells is None:
        return None, None
    passed, failed = (board.cells.stored.outcomes[:, outcome] > 0 for outcome in (0, 1))
    contested = board.cells.sum_by_task(passed | failed) > 1

    def without(outcome: Mask) -> list[str]:
        never = board.evidence.sum_by_task(outcome) == 0
        return [board.tasks[task].id for task in np.flatnonzero(contested & never)]

    return without(passed), without(failed)
