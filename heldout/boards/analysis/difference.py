"""One profile against another, on what they share."""

import numpy as np
from pydantic import BaseModel, Field

from heldout.boards.cells import as_usages
from heldout.boards.ranking import unit_values_of
from heldout.boards.tasks import SMALLEST_EMBARGOED_CATEGORY
from heldout.boards.values import USAGES, Board, known
from heldout.stats.paired_usage import paired_means
from heldout.stats.pairs import Verdict, compare_all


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
