"""The profiles that no other beats on both usage and rate."""

from heldout.stats.arrays import Floats, Mask
from heldout.stats.basics import TOLERANCE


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
