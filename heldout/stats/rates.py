"""From cells to rates and their 95% intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot

import numpy as np
from scipy.special import ndtri

from heldout.stats import ALPHA
from heldout.stats.arrays import Counts, Floats, ratio

Z = float(ndtri(1 - ALPHA / 2))


@dataclass(frozen=True)
class Estimates:
    """One rate for each profile, NaN for a profile with no value at all."""

    unit_values: Floats
    rate: Floats
    effective_n: Floats
    low: Floats
    high: Floats


def wilson(rate: Floats, n: Floats | Counts) -> tuple[Floats, Floats]:
    """The score interval of Wilson (1927). `n` need not be whole."""
    pull = ratio(np.full_like(rate, Z**2), n)
    centre = rate + pull / 2
    reach = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    low, high = (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
    # Rounding must not leave 0% or 100% just outside its own interval.
    return np.clip(low, 0, rate), np.clip(high, rate, 1)


def unpaired_interval(
    a: float, around_a: tuple[float, float], b: float, around_b: tuple[float, float]
) -> tuple[float, float]:
    """For a minus b, from each rate's own interval and nothing else (Newcombe, 1998)."""
    down, up = hypot(a - around_a[0], around_b[1] - b), hypot(around_a[1] - a, b - around_b[0])
    return a - b - down, a - b + up


def estimate(values: Floats, kept: Counts, units: Counts) -> Estimates:
    """Rates from cell values, the attempts kept in each cell, and each task's unit number."""
    valued = ~np.isnan(values)
    by_unit = unit_values(values, units)
    tasks_in_unit = _sum_by_unit(valued.astype(float), units)
    noise = _sum_by_unit(np.where(valued, 1 / np.maximum(kept, 1), 0), units)
    count = np.count_nonzero(tasks_in_unit, axis=1)
    if_independent = ratio(count**2, np.nansum(ratio(noise, tasks_in_unit**2), axis=1))
    n = np.minimum(_n_from_spread(by_unit, count), if_independent)
    rate = _mean(by_unit)
    return Estimates(by_unit, rate, n, *wilson(rate, n))


def fail_missing(values: Floats, kept: Counts) -> tuple[Floats, Counts]:
    """The cells after each task without a value is given one failed attempt."""
    return np.nan_to_num(values), np.maximum(kept, 1)


def unit_values(values: Floats, units: Counts) -> Floats:
    """The mean of each unit's cells, with units in the order of their numbers."""
    totals = _sum_by_unit(np.nan_to_num(values), units)
    return ratio(totals, _sum_by_unit((~np.isnan(values)).astype(float), units))


def mean_of_rates(
    rates: Sequence[float], intervals: Sequence[tuple[float, float]]
) -> tuple[float, tuple[float, float]]:
    """The plain mean, with a 95% interval recovered from each rate's own (Zou, Huang and Zhang,
    2009). Suites have different tasks, so their errors are independent."""
    count, mean = len(rates), sum(rates) / len(rates)
    below = hypot(*(rate - low for rate, (low, _) in zip(rates, intervals, strict=True)))
    above = hypot(*(high - rate for rate, (_, high) in zip(rates, intervals, strict=True)))
    return mean, (mean - below / count, mean + above / count)


def _n_from_spread(by_unit: Floats, count: Counts) -> Floats:
    # An added 0 and 1 keep the variance steady near 0% and 100%.
    mean = (np.nansum(by_unit, axis=1) + 1) / (count + 2)
    variance = (np.nansum(by_unit**2, axis=1) + 1) / (count + 2) - mean**2
    return ratio(count * mean * (1 - mean), variance)


def _sum_by_unit(matrix: Floats, units: Counts) -> Floats:
    order = np.argsort(units, kind="stable")
    _, starts = np.unique(units[order], return_index=True)
    return np.add.reduceat(matrix[:, order], starts, axis=1)


def _mean(matrix: Floats) -> Floats:
    return ratio(np.nansum(matrix, axis=1), np.count_nonzero(~np.isnan(matrix), axis=1))
