"""How likely a paired comparison is to be decided, and what it takes to make that likely.

These follow the two checks of `pairs`, and not a textbook's formula, which promises too much of
an exact test on few tasks.
"""

from collections.abc import Callable
from math import ceil, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, bdtrc, ndtr

from heldout.stats import ALPHA
from heldout.stats.arrays import TOLERANCE, Counts, Floats
from heldout.stats.rates import Z

POWER = 0.8
MOST_UNITS = 10**9
MOST_REPEATS = 20
# With fewer units on which the two differ, no p-value is below 5%.
FEWEST_UNEQUAL = 6
# With more, the exact test is as good as the normal one.
MOST_COUNTED = 2000
# The smallest difference is found to a tenth of a percentage point.
STEPS = 1000


class Differences(NamedTuple):
    """What one profile minus the other may come to on a unit, and the chance of each."""

    values: Floats
    chances: Floats

    @classmethod
    def like(cls, observed: Floats) -> "Differences":
        values, counts = np.unique(observed, return_counts=True)
        return cls(values, counts / len(observed))

    @property
    def mean(self) -> float:
        return float(self.values @ self.chances)


def power(differences: Differences, units: int) -> float:
    """The chance that this many units put the better profile ahead."""
    values, chances = differences.values * np.sign(differences.mean), differences.chances
    unequal = (np.abs(values) > TOLERANCE) & (chances > 0)
    if units < FEWEST_UNEQUAL or not unequal.any():
        return 0.0
    sizes, share = np.abs(values[unequal]), min(float(chances[unequal].sum()), 1)
    if units * share > MOST_COUNTED:
        return _normal_power(values, chances, units)
    if np.ptp(sizes) <= TOLERANCE:
        losing = float(chances[unequal & (values < 0)].sum()) / share
        return _exact_power(units, share, losing, float(sizes[0]))
    enough = float(bdtrc(FEWEST_UNEQUAL - 1, units, share))
    return min(_normal_power(values, chances, units), enough)


def units_needed(observed: Floats) -> int | None:
    """If more units differ as these do. None if they show no difference."""
    differences = Differences.like(observed)
    if abs(differences.mean) <= TOLERANCE:
        return None
    return _least_that(lambda units: power(differences, units) >= POWER, MOST_UNITS)


def repeats_needed(observed: Floats, noise_at: Callable[[int], float]) -> int | None:
    """The attempts at each task with which these units would do. None if that is too many.

    `noise_at` gives the part of the differences' variance that is luck between attempts, once
    every task has at least so many. Repeats shrink that part and leave the rest.
    """
    mean, variance = float(observed.mean()), float(observed.var())
    if variance <= TOLERANCE**2 or not (now := noise_at(1)):
        return None
    luck = min(now / variance, 1)

    def suffice(repeats: int) -> bool:
        left = 1 - luck + luck * noise_at(repeats) / now
        steadier = Differences.like(mean + (observed - mean) * sqrt(left))
        return power(steadier, len(observed)) >= POWER

    return _least_that(suffice, MOST_REPEATS)


def repeats_could_suffice(observed: Floats) -> bool:
    """At best, all the spread is luck, and repeats leave the same difference on every unit."""
    return power(Differences.like(observed.mean(keepdims=True)), len(observed)) >= POWER


def smallest_difference(units: int, variance: float, *, all_or_nothing: bool) -> float | None:
    """Between two profiles whose differences have this variance. None if none would show."""

    def at(gap: float) -> Differences:
        if all_or_nothing:
            unequal = min(max(variance + gap**2, gap), 1)
            chances = [(unequal - gap) / 2, 1 - unequal, (unequal + gap) / 2]
            return Differences(np.array([-1.0, 0, 1]), np.array(chances))
        # Three points with the first five moments of a normal distribution.
        return Differences(gap + sqrt(3 * variance) * np.array([-1, 0, 1]), np.array([1, 4, 1]) / 6)

    steps = _least_that(lambda step: power(at(step / STEPS), units) >= POWER, STEPS)
    return None if steps is None else steps / STEPS


def _exact_power(units: int, share: float, losing: float, size: float) -> float:
    """Sums over the number of units on which the two differ, of which some `losing` are lost."""
    reach = 6 * sqrt(units * share * (1 - share)) + 3
    first = max(int(units * share - reach), FEWEST_UNEQUAL)
    unequal = np.arange(first, min(ceil(units * share + reach), units) + 1)
    chances = bdtr(unequal, units, share) - bdtr(unequal - 1, units, share)
    lead = _interval_bar(unequal.astype(float) * size**2, units) / size
    losses = np.minimum(_most_losses(unequal), np.ceil((unequal - lead) / 2).astype(np.int64) - 1)
    return float(chances @ np.where(losses < 0, 0, bdtr(losses.clip(0), unequal, losing)))


def _most_losses(unequal: Counts) -> Counts:
    """The most losses that McNemar's exact test finds significant. The guess may be off by 1."""
    guess = np.floor((unequal - 1 - Z * np.sqrt(unequal)) / 2).astype(np.int64).clip(0)
    fits = (2 * bdtr(guess + step, unequal, 0.5) < ALPHA for step in (0, 1))
    return np.asarray(guess - 1 + sum(fits))


def _normal_power(values: Floats, chances: Floats, units: int) -> float:
    """The sum of differences must clear a bar that rises with their squares: the delta method."""
    squares = units * float(values**2 @ chances)
    test, interval = Z * sqrt(squares), float(_interval_bar(np.array(squares), units))
    bar = max(test, interval)
    slope = bar / (2 * (squares if test > interval else squares + 2))
    margins = values - slope * values**2
    spread = sqrt(units * float((margins - margins @ chances) ** 2 @ chances))
    return float(ndtr((units * float(values @ chances) - bar) / max(spread, TOLERANCE)))


def _interval_bar(squares: Floats, units: int) -> Floats:
    """The sum of differences above which the interval of Bonett and Price excludes zero."""
    return np.asarray(Z * np.sqrt((squares + 2) / (1 + Z**2 / (units + 2))))


def _least_that(suffices: Callable[[int], bool], most: int) -> int | None:
    low, high = 0, 1
    while not suffices(high):
        if high == most:
            return None
        low, high = high, min(2 * high, most)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if suffices(middle) else (middle, high)
    return high
