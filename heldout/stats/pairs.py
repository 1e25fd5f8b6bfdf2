"""Paired comparisons, on the units that two profiles share."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import comb
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import bdtr, ndtr

from heldout.stats import ALPHA
from heldout.stats.arrays import TOLERANCE, Counts, Floats, Mask, ratio
from heldout.stats.rates import Z

Verdict = Literal["ahead", "behind", "borderline", "undecided"]
# About how many pairs are compared at once, and how many values are multiplied.
PAIRS_AT_ONCE = VALUES_AT_ONCE = 250_000


@dataclass(frozen=True)
class Comparisons:
    """Matrices in which [a, b] is profile a against profile b, from a's side."""

    shared: Counts
    wins: Counts
    losses: Counts
    difference: Floats
    low: Floats
    high: Floats
    p_value: Floats

    @property
    def excludes_zero(self) -> Mask:
        return (self.low > TOLERANCE) | (self.high < -TOLERANCE)

    def verdict(self, a: int, b: int) -> Verdict:
        significant, apart = self.p_value[a, b] < ALPHA, self.excludes_zero[a, b]
        if significant and apart:
            return "ahead" if self.difference[a, b] > 0 else "behind"
        return "borderline" if significant or apart else "undecided"


class PairedMeans(NamedTuple):
    """One value for each measure."""

    a: Floats
    b: Floats
    # The tasks on which both captured the measure.
    tasks: Counts


def compare_in_blocks(values: Floats) -> Iterator[tuple[slice, Comparisons]]:
    """Some rows at a time against all rows, since a large board has millions of pairs."""
    step = max(1, PAIRS_AT_ONCE // max(len(values), 1))
    for first in range(0, len(values), step):
        rows = slice(first, first + step)
        yield (
            rows,
            compare_all(values) if step >= len(values) else compare_all(values[rows], values),
        )


def compare_all(unit_values: Floats, others: Floats | None = None) -> Comparisons:
    """Each row against each of the others, or else against each row."""
    theirs = unit_values if others is None else others
    wins = _wins(unit_values, theirs)
    losses = wins.T if others is None else _wins(theirs, unit_values).T
    count, total, squares, fourths = _power_sums(unit_values, theirs)
    shared = count.astype(np.int64)
    # Differences between passes and failures are all of one size.
    ours_whole, theirs_whole = (~(it > np.floor(it)).any(axis=1) for it in (unit_values, theirs))
    one_size = np.logical_and.outer(ours_whole, theirs_whole)
    # By Cauchy-Schwarz, any others can only be so where this gap closes. Those few pairs are
    # worked out one by one, which also spares tiny differences the rounding of the sums above.
    gap = (wins + losses) * fourths - squares**2
    for a, b in np.argwhere((gap < 1e-4) & ~one_size & (wins + losses > 0)):
        differences = unit_values[a] - theirs[b]
        sizes = np.abs(differences[np.abs(differences) > TOLERANCE])
        one_size[a, b] = sizes.max(initial=0) - sizes.min(initial=1) <= TOLERANCE
        squares[a, b] = sizes @ sizes
    # Bonett and Price (2012): the interval is that of the differences with +1 and -1 added.
    centre = total / (shared + 2)
    reach = Z * np.sqrt(((squares + 2) / (shared + 2) - centre**2) / (shared + 2))
    return Comparisons(
        shared=shared,
        wins=wins,
        losses=losses,
        difference=ratio(total, shared),
        low=np.maximum(centre - reach, -1),
        high=np.minimum(centre + reach, 1),
        p_value=_sign_flip(wins, losses, total, squares, one_size),
    )


def paired_means(a: Floats, b: Floats) -> PairedMeans:
    """From means per attempt, with tasks down, measures across and NaN for unknown.

    Where no task has a measure from both, each side keeps the mean of its own tasks.
    """
    both = ~np.isnan(a) & ~np.isnan(b)
    tasks = both.sum(axis=0)
    counted = both | (tasks == 0)
    return PairedMeans(_mean(a, counted), _mean(b, counted), tasks)


def _wins(ours: Floats, theirs: Floats) -> Counts:
    # Counted in whole steps of the tolerance, since small integers compare fastest.
    steps = np.fmax(np.rint(ours / TOLERANCE), -1).astype(np.int32, order="C")
    to_beat = np.fmin(np.rint(theirs / TOLERANCE) + 1, 2**31 - 1).astype(np.int32, order="C")
    wins = np.zeros((len(ours), len(theirs)), np.int64)
    for a, row in enumerate(steps):
        wins[a] = np.bitwise_count(np.packbits(row > to_beat, axis=1)).sum(axis=1)
    return wins


def _power_sums(ours: Floats, theirs: Floats) -> Floats:
    """Over shared units, the sums of (a - b) to the 0th, 1st, 2nd and 4th, as matrix products."""
    sums, step = (
        np.zeros((4, len(ours), len(theirs))),
        max(1, VALUES_AT_ONCE // max(len(theirs), 1)),
    )
    for first in range(0, ours.shape[1], step):
        a, b = (_powers(values[:, first : first + step]) for values in (ours, theirs))
        for total, power in zip(sums, (0, 1, 2, 4), strict=True):
            for k in range(power + 1):
                total += (-1) ** k * comb(power, k) * (a[power - k] @ b[k].T)
    return sums


def _powers(values: Floats) -> list[Floats]:
    """From the 0th to the 4th, and 0 where there is no value."""
    powers, plain = [(~np.isnan(values)).astype(float)], np.nan_to_num(values)
    for _ in range(4):
        powers.append(powers[-1] * plain)
    return powers


def _sign_flip(
    wins: Counts, losses: Counts, total: Floats, squares: Floats, one_size: Mask
) -> Floats:
    """Two-sided p-values: exact (McNemar's) for differences of one size, else a normal tail."""
    unequal, exact = wins + losses, np.ones(wins.shape)
    exact[one_size] = 2 * bdtr(np.minimum(wins, losses)[one_size], unequal[one_size], 0.5)
    normal = np.maximum(
        2 * ndtr(-ratio(np.abs(total), np.sqrt(squares.clip(0)))), 2.0 ** (1 - unequal)
    )
    return np.where(unequal == 0, 1.0, np.minimum(np.where(one_size, exact, normal), 1))


def _mean(values: Floats, counted: Mask) -> Floats:
    counted = counted & ~np.isnan(values)
    return ratio(np.where(counted, values, 0).sum(axis=0), counted.sum(axis=0))
