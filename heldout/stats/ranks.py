"""Who is ranked, in what place, which places the evidence leaves open, and who is unbeaten."""

import numpy as np

from heldout.stats import ALPHA
from heldout.stats.arrays import TOLERANCE, Counts, Floats, Mask
from heldout.stats.pairs import Comparisons


def has_coverage(covered: Counts, tasks: int, min_coverage: float) -> Mask:
    return (covered > 0) & (covered >= (min_coverage - TOLERANCE) * tasks)


def ranks(rates: Floats) -> Counts:
    """1 plus the number of higher rates, so that ties share a rank."""
    return np.asarray(1 + len(rates) - np.sort(rates).searchsorted(rates + TOLERANCE, "right"))


def rank_ranges(comparisons: Comparisons, rank: Counts) -> tuple[Counts, Counts]:
    """The best and the worst rank that each profile could hold. `rank` follows the rows."""
    everyone = comparisons.p_value.shape[1]
    p_values = np.where(comparisons.excludes_zero, comparisons.p_value, 1.0)
    decided = holm(p_values, tests=everyone - 1)
    best = 1 + (decided & (comparisons.difference < 0)).sum(axis=1)
    worst = everyone - (decided & (comparisons.difference > 0)).sum(axis=1)
    return np.minimum(best, rank), np.maximum(worst, rank)


def pareto_frontier(rates: Floats, amounts: Floats, eligible: Mask) -> Mask:
    """The eligible profiles that no eligible one matches on both counts and beats on one."""
    their_rates, their_amounts = rates[eligible], amounts[eligible]
    frontier = eligible.copy()
    for first in range(0, len(rates), 200):
        rows = slice(first, first + 200)
        gain, saving = their_rates - rates[rows, None], amounts[rows, None] - their_amounts
        no_worse = (gain >= -TOLERANCE) & (saving >= -TOLERANCE)
        frontier[rows] &= ~(no_worse & ((gain > TOLERANCE) | (saving > TOLERANCE))).any(axis=1)
    return frontier


def holm(p_values: Floats, tests: int) -> Mask:
    """Holm's (1979) step-down test, row by row. A profile's p of 1 against itself sorts last."""
    order = np.argsort(p_values, axis=1)[:, :tests]
    small_enough = np.take_along_axis(p_values, order, axis=1) * np.arange(tests, 0, -1) < ALPHA
    decided = np.zeros(p_values.shape, bool)
    np.put_along_axis(decided, order, np.logical_and.accumulate(small_enough, axis=1), axis=1)
    return decided
