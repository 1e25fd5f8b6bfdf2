"""Item analysis: what each task tells about profiles. Profiles are down, and tasks across."""

import numpy as np
from scipy.special import stdtrit

from heldout.stats import ALPHA
from heldout.stats.arrays import TOLERANCE, Counts, Floats, ratio
from heldout.stats.rates import unit_values

FEWEST_PROFILES = 5


def task_rates(values: Floats) -> Floats:
    return ratio(np.nansum(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0))


def rate_over_profiles(values: Floats, units: Counts) -> float:
    """Each task's mean over the profiles with a value on it, averaged by unit. NaN if none."""
    by_unit = unit_values(task_rates(values)[np.newaxis], units)
    found = by_unit[~np.isnan(by_unit)]
    return float(found.mean()) if found.size else np.nan


def discrimination(values: Floats, units: Counts) -> tuple[Floats, Floats]:
    """Each task's correlation with strength elsewhere, and how far from zero chance could put it.

    Strength is the mean lead over the other profiles, so that skipping hard tasks gains nothing.
    It leaves out the task's own unit, which would otherwise correlate with itself.
    """
    leads = unit_values(values - task_rates(values), units)
    tried, leads = ~np.isnan(leads), np.nan_to_num(leads)
    elsewhere = ratio(leads.sum(1, keepdims=True) - leads, tried.sum(1, keepdims=True) - tried)
    strength = elsewhere[:, np.unique(units, return_inverse=True)[1]]
    both = ~np.isnan(values + strength)
    x, y = (np.where(both, each, np.nan) for each in (values, strength))
    x, y = (np.nan_to_num(each - task_rates(each)) for each in (x, y))
    spreads, profiles = np.sqrt([(x * x).sum(0), (y * y).sum(0)]), both.sum(0)
    is_known = (profiles >= FEWEST_PROFILES) & (spreads > TOLERANCE).all(axis=0)
    correlation = ratio((x * y).sum(0), np.where(is_known, spreads.prod(axis=0), 0))
    freedom = np.maximum(profiles - 2, 1)
    t = stdtrit(freedom, 1 - ALPHA)
    return correlation.clip(-1, 1), t / np.sqrt(freedom + t**2)


def flakiness(passed: Counts, failed: Counts) -> Floats:
    """The chance that two of one profile's attempts disagree, over the profiles that have two."""
    graded = (passed + failed).astype(float)
    return task_rates(ratio(2.0 * passed * failed, graded * (graded - 1)))
