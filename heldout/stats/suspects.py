"""Patterns of failure that point at a grader. Arrays have an item for each cell."""

from collections.abc import Iterator

import numpy as np

from heldout.stats.arrays import TOLERANCE, Counts, Floats, Mask, ratio

FEWEST_IN_AGREEMENT = 2
# How far the weaker half must lead: in rate, and in standard errors.
SMALLEST_GAP = 0.5
SMALLEST_Z = 2
# For a pass to be unlikely: how much higher others' rates must be, and how often they must fail.
FAR_STRONGER = 0.2
FEWEST_STRONGER, FEWEST_FAILURES = 2, 6


def agreeing_cells(tasks: Counts, answers: Floats) -> Mask:
    """The cells with an answer that most of the task's wrong answers share. NaN is none."""
    agreeing = np.zeros(len(answers), bool)
    for cells in _by_task(tasks, ~np.isnan(answers), FEWEST_IN_AGREEMENT):
        values, counts = np.unique(answers[cells], return_counts=True)
        if counts.max() >= max(FEWEST_IN_AGREEMENT, len(cells) / 2):
            agreeing[cells] = answers[cells] == values[counts.argmax()]
    return agreeing


def inverted_cells(tasks: Counts, values: Floats, sizes: Counts, rates: Floats) -> Mask:
    """The stronger half's failing cells, on tasks where the weaker half does clearly better.

    `sizes` and `rates` have each profile's number of cells, and its rate.
    """
    known, width = rates[~np.isnan(rates)], int(tasks.max(initial=0)) + 1
    middle = np.median(known) if len(known) else np.nan
    strong, weak = (
        np.repeat(half, sizes) & ~np.isnan(values)
        for half in (rates > middle + TOLERANCE, rates < middle - TOLERANCE)
    )
    (strong_sum, strong_n), (weak_sum, weak_n) = (
        (np.bincount(tasks[half], values[half], width), np.bincount(tasks[half], minlength=width))
        for half in (strong, weak)
    )
    gap = ratio(weak_sum, weak_n) - ratio(strong_sum, strong_n)
    pooled = ratio(strong_sum + weak_sum, strong_n + weak_n)
    variance = ratio(pooled * (1 - pooled) * (strong_n + weak_n), strong_n * weak_n)
    inverted = (gap >= SMALLEST_GAP) & (gap**2 >= SMALLEST_Z**2 * variance - TOLERANCE)
    return np.asarray(strong & inverted[tasks] & (values < 1))


def unlikely_passes(
    rows: Counts, tasks: Counts, values: Floats, passed: Counts, failed: Counts
) -> Mask:
    """The cells with a pass, on tasks that all the far stronger profiles always fail.

    Strength is the mean over the other tasks, so that the pass itself does not hide the gap.
    """
    unlikely, valued = np.zeros(len(values), bool), ~np.isnan(values)
    totals, tried = np.bincount(rows, np.nan_to_num(values)), np.bincount(rows, valued)
    contested = (np.bincount(tasks, passed) > 0) & (np.bincount(tasks, failed) >= FEWEST_FAILURES)
    for cells in _by_task(tasks, valued & contested[tasks], 1):
        strength = ratio(totals[rows[cells]] - values[cells], tried[rows[cells]] - 1)
        passers = np.flatnonzero(passed[cells])
        stronger = strength >= strength[passers, np.newaxis] + FAR_STRONGER - TOLERANCE
        unlikely[cells[passers]] = (
            (stronger @ passed[cells] == 0)
            & (stronger.sum(axis=1) >= FEWEST_STRONGER)
            & (stronger @ failed[cells] >= FEWEST_FAILURES)
        )
    return unlikely


def _by_task(tasks: Counts, chosen: Mask, fewest: int) -> Iterator[Counts]:
    """The chosen cells of each task that has so many."""
    cells = np.flatnonzero(chosen)
    cells = cells[np.argsort(tasks[cells], kind="stable")]
    _, starts, sizes = np.unique(tasks[cells], return_index=True, return_counts=True)
    for start, size in zip(starts[sizes >= fewest], sizes[sizes >= fewest], strict=True):
        yield cells[start : start + size]
