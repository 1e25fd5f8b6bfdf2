"""How much more it would take to tell two profiles apart, and how small a gap a board can show."""

from math import ceil
from typing import Literal

import numpy as np
from pydantic import Field

from heldout.boards.analysis.compare import checked_difference, fewest_shared_units, place_of
from heldout.boards.analysis.view import BoardView, as_counted, view_of
from heldout.boards.cells import Matrices
from heldout.boards.memo import once_per_view
from heldout.boards.ranking import unit_values_of
from heldout.boards.values import Board, Row
from heldout.stats import power
from heldout.stats.arrays import Floats, Mask
from heldout.stats.pairs import Verdict
from heldout.stats.repeats import luck_in_units

MOST_VALUES = 500_000

Repeats = Literal["enough", "not_enough", "unknown", "not_averaged"]


class Plan(BoardView):
    """For an 80% chance of a verdict at two-sided 5%, if the true difference is as observed."""

    a: str
    b: str
    verdict: Verdict
    difference: float | None = Field(description="a minus b. Null if no task is shared.")
    shared_tasks: int = Field(description="Tasks on which both have a value.")
    tasks_needed: int | None = Field(
        None, description="In all, not in addition. Null if there is no difference to show."
    )
    more_tasks: int | None = Field(None, description="Those of them that are still to be run.")
    more_tasks_cost_usd: float | None = Field(
        None, description="Of running both on those. Null if either's cost is unknown."
    )
    more_repeats: Repeats | None = Field(
        None,
        description="Whether repeating the shared tasks would do instead. 'unknown' without "
        "repeated passes and failures to judge by; 'not_averaged' where one attempt counts. "
        "Null unless more tasks are needed.",
    )
    repeats_needed: int | None = Field(None, description="Attempts at each task, if 'enough'.")
    more_repeats_cost_usd: float | None = None
    cost_is_estimated: bool = Field(description="Whether either's cost comes partly from prices.")

    @property
    def is_out_of_reach(self) -> bool:
        """Nobody would write so many more tasks, and a forecast that far out means little."""
        return (self.tasks_needed or 0) > max(10 * self.shared_tasks, 1000)


def plan_for(board: Board, a_id: str, b_id: str) -> Plan:
    places = [place_of(board, a_id, "a"), place_of(board, b_id, "b")]
    pair, rows = checked_difference(board, *places), [board.rows[place] for place in places]
    cells = board.evidence.pick(places).matrices()
    shared = ~np.isnan(as_counted(cells.value, board).sum(axis=0))
    observed, tasks = differences_on_units(board, *places), int(shared.sum())
    plan = Plan(
        **view_of(board),
        a=a_id,
        b=b_id,
        verdict=pair.verdict,
        difference=pair.difference,
        shared_tasks=tasks,
        cost_is_estimated=any(row.is_estimated for row in rows),
    )
    if not pair.shared or (units := power.units_needed(observed)) is None:
        return plan
    # Two profiles can share a group and none of its tasks.
    plan.tasks_needed = ceil(units * max(tasks, pair.shared) / pair.shared)
    plan.more_tasks = max(plan.tasks_needed - tasks, 0)
    attempts = [plan.more_tasks * _attempts_at_a_task(row, board) for row in rows]
    plan.more_tasks_cost_usd = _cost(rows, attempts)
    if plan.more_tasks:
        plan.more_repeats, plan.repeats_needed = _repeats(board, cells, shared, observed)
    if plan.repeats_needed:
        lacking = (plan.repeats_needed - cells.kept[:, shared]).clip(0)
        plan.more_repeats_cost_usd = _cost(rows, lacking.sum(axis=1).tolist())
    return plan


def differences_on_units(board: Board, a: int, b: int) -> Floats:
    differences = np.subtract(*unit_values_of(board, [a, b]))
    return np.asarray(differences[~np.isnan(differences)])


@once_per_view
def smallest_difference_of(board: Board) -> float | None:
    """Between two ranked profiles that disagree as much as neighbours in its ranking do."""
    # A sample of neighbours gives much the same medians, and bounds the work.
    ranked, most = len(board.ranked), max(MOST_VALUES // max(len(board.tasks), 1), 20)
    firsts = np.arange(0, ranked - 1, ceil(ranked / most) or 1)
    gaps = unit_values_of(board, firsts) - unit_values_of(board, firsts + 1)
    shared = np.count_nonzero(~np.isnan(gaps), axis=1)
    usable = shared >= fewest_shared_units(board)
    if not usable.any():
        return None
    return power.smallest_difference(
        int(np.median(shared[usable])),
        float(np.median(np.nanvar(gaps[usable], axis=1))),
        all_or_nothing=not np.nan_to_num(gaps % 1).any(),
    )


def _repeats(
    board: Board, cells: Matrices, shared: Mask, observed: Floats
) -> tuple[Repeats, int | None]:
    if board.rules.attempts != "all":
        return "not_averaged", None
    if not power.repeats_could_suffice(observed):
        return "not_enough", None
    a, b = (
        luck_in_units(cells.value[place, shared], cells.kept[place, shared], board.units[shared])
        for place in (0, 1)
    )
    # A cell keeps only the mean of its scores, which does not tell how far they were apart.
    if a is None or b is None or board.rules.metric == "score":
        return "unknown", None
    needed = power.repeats_needed(observed, lambda fewest: a(fewest) + b(fewest))
    return "enough" if needed else "not_enough", needed


def _attempts_at_a_task(row: Row, board: Board) -> float:
    """How many attempts to plan for a new task: as many as so far, if the rule counts them."""
    so_far = row.attempts / max(row.tasks, 1)
    return min(so_far, {"latest": 1, "best": board.rules.best_of}.get(board.rules.attempts, so_far))


def _cost(rows: list[Row], attempts: list[float]) -> float | None:
    a, b = (row.cost_with_estimates.per_attempt for row in rows)
    return None if a is None or b is None else a * attempts[0] + b * attempts[1]
