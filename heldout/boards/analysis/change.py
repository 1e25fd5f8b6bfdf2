"""New results against old ones: did a change make the agent worse?"""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from heldout.boards.analysis.compare import (
    DifferingTasks,
    PairedUsage,
    difference_of,
    differing_tasks,
)
from heldout.boards.analysis.plan import differences_on_units
from heldout.boards.cells import joined
from heldout.boards.refusals import BadParameter
from heldout.boards.values import Board, PublicRules
from heldout.faults import counted
from heldout.stats.pairs import Verdict
from heldout.stats.power import smallest_difference
from heldout.stats.ranks import has_coverage
from heldout.stats.rates import unpaired_interval


class Side(NamedTuple):
    # What the report calls it.
    name: str
    board: Board
    # Its place among the board's rows.
    place: int


class Change(BaseModel):
    """`a` is the new side, and `b` the old. Under an embargo, all from `p_value` on is null."""

    a: str
    b: str
    regression: bool = Field(description="Whether the verdict is 'behind'.")
    verdict: Verdict
    metric: Literal["pass_rate", "score"]
    paired: bool = Field(description="False under an embargo, where only two rates are compared.")
    has_groups: bool = Field(description="If so, `shared`, `wins` and `losses` count a group once.")
    rate_a: float
    rate_b: float
    difference: float
    interval: tuple[float, float]
    p_value: float | None = None
    shared: int | None = None
    wins: int | None = None
    losses: int | None = None
    ties: int | None = None
    only_a: int | None = Field(None, description="Tasks with a result on the new side alone.")
    only_b: int | None = None
    missing_count_as_failed: bool | None = None
    smallest_difference: float | None = Field(
        None, description="The smallest true fall that these tasks would show 80% of the time."
    )
    tasks_won: DifferingTasks | None = None
    tasks_lost: DifferingTasks | None = None
    tokens: PairedUsage | None = None
    wall_seconds: PairedUsage | None = None
    cost_usd: PairedUsage | None = None


def change_between(new: Side, old: Side) -> Change:
    """The two boards must have the same tasks and rules."""
    board = _side_by_side(new, old)
    for side, row in zip((new, old), board.rows, strict=True):
        if not row.tasks:
            raise BadParameter(f"{side.name!r} has no graded attempt, so nothing can be compared.")
    figures = _by_rates(board) if board.embargoed else _task_by_task(board)
    # A clear fall on the tasks that do have results is a regression all the same.
    if figures["verdict"] != "behind":
        for side, row in zip((new, old), board.rows, strict=True):
            check_coverage(f"{side.name!r} has", row.tasks, len(board.tasks), board.rules)
        if not board.embargoed:
            shared = int((board.evidence.matrices().kept > 0).all(axis=0).sum())
            check_coverage("Both sides have", shared, len(board.tasks), board.rules)
    return Change.model_validate(
        {
            **figures,
            "a": new.name,
            "b": old.name,
            "regression": figures["verdict"] == "behind",
            "metric": board.rules.metric,
            "paired": not board.embargoed,
            "has_groups": any(task.group for task in board.tasks),
        }
    )


def check_coverage(who_has: str, covered: int, tasks: int, rules: PublicRules) -> None:
    if not has_coverage(np.array(covered), tasks, rules.min_coverage):
        raise BadParameter(
            f"{who_has} a graded result for only {covered:,} of {counted(tasks, 'task')}, and a "
            f"comparison needs {rules.min_coverage * 100:.4g}% (min_coverage in the manifest's "
            "rules). Run or grade the rest."
        )


def _task_by_task(board: Board) -> dict[str, object]:
    pair, observed = difference_of(board, 0, 1), differences_on_units(board, 0, 1)
    if not pair.shared:
        raise BadParameter("No task has a result on both sides, so nothing can be compared.")
    has_new, has_old = board.evidence.matrices().kept > 0
    return {
        **dict(pair),
        "only_a": int((has_new & ~has_old).sum()),
        "only_b": int((has_old & ~has_new).sum()),
        "missing_count_as_failed": board.rules.missing == "fail",
        "smallest_difference": smallest_difference(
            pair.shared, float(observed.var()), all_or_nothing=not (observed % 1).any()
        ),
        "tasks_won": differing_tasks(board, 0, 1, sign=1),
        "tasks_lost": differing_tasks(board, 0, 1, sign=-1),
    }


def _by_rates(board: Board) -> dict[str, object]:
    """Compares rates only. Under an embargo, a paired test would reveal per-task results."""
    (new, around_new), (old, around_old) = (
        (row.rate, row.interval) for row in board.rows if row.rate is not None and row.interval
    )
    low, high = unpaired_interval(new, around_new, old, around_old)
    return {
        "verdict": "ahead" if low > 0 else "behind" if high < 0 else "undecided",
        "rate_a": new,
        "rate_b": old,
        "difference": new - old,
        "interval": (low, high),
    }


def _side_by_side(*sides: Side) -> Board:
    return replace(
        sides[0].board,
        rows=tuple(side.board.rows[side.place] for side in sides),
        evidence=joined([side.board.evidence.pick([side.place]) for side in sides]),
    )
