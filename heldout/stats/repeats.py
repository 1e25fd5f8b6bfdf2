"""How far results hold when a task is tried again, or put in other words."""

from collections.abc import Callable

import numpy as np

from heldout.stats.arrays import Counts, Floats, ratio


def pass_curves(passed: Counts, graded: Counts, units: Counts) -> tuple[Floats, Floats]:
    """One profile's pass^k (Yao et al., 2024) and pass@k (Chen et al., 2021), from k = 1."""
    tried = graded > 0
    if not tried.any():
        return np.empty(0), np.empty(0)
    passed, graded = passed[tried], graded[tried]
    _, unit, sizes = np.unique(units[tried], return_inverse=True, return_counts=True)
    weights = 1 / sizes[unit]

    def mean(chances: Floats) -> Floats:
        return np.asarray(np.average(chances, axis=0, weights=weights).clip(0, 1))

    return mean(_all_drawn_from(passed, graded)), 1 - mean(_all_drawn_from(graded - passed, graded))


def _all_drawn_from(some: Counts, among: Counts) -> Floats:
    """C(some, k) / C(among, k) with k across, as a running product that cannot overflow."""
    drawn = np.arange(among.min())
    return np.cumprod((some[:, None] - drawn).clip(0) / (among[:, None] - drawn), axis=1)


def group_verdicts(passed: Counts, graded: Counts, units: Counts) -> Counts:
    """For each profile, the groups in which every task passed, none did, and only some did.

    A task passes here if most of its graded attempts did. A group needs two graded tasks.
    """
    order = np.argsort(units, kind="stable")
    _, starts = np.unique(units[order], return_index=True)
    tried, passing = (
        np.add.reduceat(tasks[:, order].astype(int), starts, axis=1)
        for tasks in (graded > 0, 2 * passed > graded)
    )
    kinds = (passing == tried, passing == 0, (passing > 0) & (passing < tried))
    return np.stack([np.count_nonzero(kind & (tried > 1), axis=1) for kind in kinds], axis=1)


def luck_in_units(values: Floats, kept: Counts, units: Counts) -> Callable[[int], float] | None:
    """The variance that luck between attempts gives one profile's mean unit, as a function of the
    fewest attempts at a task. For passes and failures. None unless half its tasks were repeated.
    """
    values, tried = values[kept > 0], kept[kept > 0]
    repeated = tried > 1
    if not repeated.any() or 2 * repeated.sum() < len(tried):
        return None
    of_one_attempt = ratio(values * (1 - values) * tried, tried - 1)
    of_one_attempt[~repeated] = of_one_attempt[repeated].mean()
    _, unit, sizes = np.unique(units, return_inverse=True, return_counts=True)
    weighted = of_one_attempt / sizes[unit[kept > 0]] ** 2 / len(sizes)
    return lambda fewest: float(weighted @ (1 / np.maximum(tried, fewest)))
