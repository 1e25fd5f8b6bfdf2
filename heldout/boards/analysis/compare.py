"""One profile against another: on the tasks that they share, and in their settings."""

from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from heldout.boards.analysis.settings import LoadDetails, SettingComparison, compare_settings
from heldout.boards.analysis.view import BoardView, as_counted, view_of, withheld_until
from heldout.boards.cells import as_usages
from heldout.boards.ranking import unit_values_of
from heldout.boards.refusals import NotFound, Withheld, listed
from heldout.boards.tasks import SMALLEST_EMBARGOED_CATEGORY, natural_order
from heldout.boards.values import USAGES, Board, Row, known
from heldout.stats.arrays import TOLERANCE
from heldout.stats.pairs import Verdict, compare_all, paired_means

MOST_TASKS = 5000


class PairedUsage(BaseModel):
    """Means per attempt, averaged by task first. Null is not captured."""

    a: float | None
    b: float | None
    difference: float | None = Field(
        description="a minus b. Null unless both cover the same tasks."
    )
    tasks: int = Field(description="Tasks on which both captured the measure.")
    partial: bool = Field(description="Whether an attempt at a task that both ran lacks it.")


class Difference(BaseModel):
    """From a's side. A unit is a task, or a group of tasks."""

    a: str
    b: str
    shared: int = Field(description="Units on which both have a value.")
    wins: int
    losses: int
    ties: int
    rate_a: float | None = Field(description="On the shared units alone.")
    rate_b: float | None
    difference: float | None = Field(description="Null if no unit is shared.")
    interval: tuple[float, float] | None = Field(description="95%, after Bonett and Price.")
    p_value: float
    verdict: Verdict = Field(description="'undecided' does not mean equal.")
    tokens: PairedUsage
    wall_seconds: PairedUsage
    cost_usd: PairedUsage
    cost_with_estimates: PairedUsage | None = Field(
        None, description="Estimated where it was not captured."
    )


class DifferingTask(BaseModel):
    task: str
    a: float
    b: float


class DifferingTasks(BaseModel):
    total: int
    tasks: list[DifferingTask] = Field(description=f"The {MOST_TASKS} widest gaps at most.")


class DifferingUnit(NamedTuple):
    """A task, or a group that counts as one."""

    tasks: list[str]
    a: float
    b: float


class Comparison(Difference, BoardView):
    rank_ranges_overlap: bool | None = Field(description="Null unless both are ranked.")
    tasks_won: DifferingTasks | None = Field(description="Null while results are withheld.")
    tasks_lost: DifferingTasks | None
    settings: list[SettingComparison]


def fewest_shared_units(board: Board) -> int:
    """Under an embargo, a comparison on a handful of units would give their results away."""
    return min(SMALLEST_EMBARGOED_CATEGORY, len(np.unique(board.units))) if board.embargoed else 1


def difference_of(board: Board, a: int, b: int) -> Difference:
    """`a` and `b` are places among the board's rows."""
    values = unit_values_of(board, [a, b])
    pair = compare_all(values)
    shared, wins, losses = (int(count[0, 1]) for count in (pair.shared, pair.wins, pair.losses))
    totals = values[:, ~np.isnan(values).any(axis=0)].sum(axis=1)
    return Difference(
        a=board.rows[a].profile.id,
        b=board.rows[b].profile.id,
        shared=shared,
        wins=wins,
        losses=losses,
        ties=shared - wins - losses,
        rate_a=totals[0] / shared if shared else None,
        rate_b=totals[1] / shared if shared else None,
        difference=known(pair.difference[0, 1]),
        interval=(pair.low[0, 1], pair.high[0, 1]) if shared else None,
        p_value=pair.p_value[0, 1],
        verdict=pair.verdict(0, 1),
        **_usage(board, [a, b]),
    )


def place_of(board: Board, profile_id: str, parameter: str) -> int:
    profiles = [row.profile.id for row in board.rows]
    if profile_id not in profiles:
        hint = f"It has {listed(profiles)}." if profiles else "It has no results yet."
        raise NotFound(f"The parameter '{parameter}' names no profile of this board. {hint}")
    return profiles.index(profile_id)


def checked_difference(board: Board, a: int, b: int) -> Difference:
    """Raises Withheld where it would undo an embargo."""
    difference = difference_of(board, a, b)
    if 0 < difference.shared < (fewest := fewest_shared_units(board)):
        raise Withheld(
            f"{withheld_until(board)} These two share fewer than {fewest} tasks or groups, "
            "so comparing them would give such results away."
        )
    return difference


def compare_profiles(board: Board, a_id: str, b_id: str, load_details: LoadDetails) -> Comparison:
    a, b = place_of(board, a_id, "a"), place_of(board, b_id, "b")
    return Comparison(
        **view_of(board),
        **dict(checked_difference(board, a, b)),
        rank_ranges_overlap=_overlap(board.rows[a], board.rows[b]),
        tasks_won=differing_tasks(board, a, b, sign=1),
        tasks_lost=differing_tasks(board, a, b, sign=-1),
        settings=compare_settings(board.rows[a].profile, board.rows[b].profile, load_details),
    )


def units_won(board: Board, a: int, b: int) -> list[DifferingUnit]:
    """Exactly what `wins` counts, with the widest gaps first. Empty under an embargo."""
    if board.embargoed:
        return []
    members: dict[int, list[str]] = {unit: [] for unit in np.unique(board.units).tolist()}
    for task, unit in zip(board.tasks, board.units.tolist(), strict=True):
        members[unit].append(task.id)
    values = zip(members.values(), *unit_values_of(board, [a, b]).tolist(), strict=True)
    won = [DifferingUnit(*each) for each in values if each[1] - each[2] > TOLERANCE]
    return sorted(won, key=lambda unit: (round(unit.b - unit.a, 9), natural_order(unit.tasks[0])))


def differing_tasks(board: Board, a: int, b: int, sign: int) -> DifferingTasks | None:
    if board.cells is None:
        return None
    ours, theirs = as_counted(board.cells.pick([a, b]).matrices().value, board)
    gaps = sign * (ours - theirs)
    places = np.flatnonzero(gaps > TOLERANCE)
    widest = places[np.argsort(-gaps[places].round(9), kind="stable")[:MOST_TASKS]]
    tasks = [DifferingTask(task=board.tasks[at].id, a=ours[at], b=theirs[at]) for at in widest]
    return DifferingTasks(total=len(places), tasks=tasks)


def _usage(board: Board, rows: list[int]) -> dict[str, PairedUsage]:
    cells = board.evidence.pick(rows).matrices()
    attempts = cells.outcomes.sum(axis=-1, keepdims=True)
    both_ran = attempts.all(axis=(0, 2))
    means = paired_means(*cells.per_attempt[:, both_ran])
    partial = (as_usages(cells.captured) < attempts)[:, both_ran].any(axis=(0, 1))
    return {
        name: PairedUsage(
            a=known(a),
            b=known(b),
            difference=a - b if tasks else None,
            tasks=tasks,
            partial=lacking,
        )
        for name, a, b, tasks, lacking in zip(
            USAGES, *(each.tolist() for each in (*means, partial)), strict=True
        )
    }


def _overlap(a: Row, b: Row) -> bool | None:
    if a.rank_range is None or b.rank_range is None:
        return None
    return a.rank_range[0] <= b.rank_range[1] and b.rank_range[0] <= a.rank_range[1]
