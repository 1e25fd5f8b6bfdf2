"""Whether a profile's new run is clearly behind its earlier ones, and whether it still is."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from heldout.boards.growing_totals import ALL
from heldout.boards.tasks import SMALLEST_EMBARGOED_CATEGORY, Tasks, task_places, unit_numbers
from heldout.boards.totals import Attempts, CellTotals, attempt_values
from heldout.formats.records import Outcome
from heldout.stats import ALPHA
from heldout.stats.arrays import TOLERANCE, Floats, ratio
from heldout.stats.pairs import compare_all
from heldout.stats.ranks import has_coverage, holm
from heldout.stats.rates import Z, estimate, unit_values, unpaired_interval
from heldout.suites.manifest import Rules


class Fall(NamedTuple):
    """The rates of the earlier runs and of the new one, and how many tasks those are on."""

    was: float
    now: float
    tasks: int


class Trial(NamedTuple):
    """A comparison of two sides. Its p-value is 1 unless it points to a fall."""

    fall: Fall
    p_value: float
    # False if they differ on so few tasks that no result would be clear.
    is_telling: bool = True


class FallTest:
    """Compares runs on one board's tasks.

    Every attempt counts, whatever the suite's rule: the best of many runs would beat any one run.
    """

    def __init__(self, tasks: Tasks, rules: Rules, *, embargoed: bool) -> None:
        self._places, self._units = task_places(tasks), unit_numbers(tasks.values())
        self._rules, self._embargoed = rules, embargoed

    def trial(
        self, earlier: Attempts, new: Attempts, totals: CellTotals | None = None
    ) -> Trial | None:
        """`totals` are of earlier attempts too, at tasks that `earlier` lacks."""
        before = self._cells(_not_after(earlier, new))
        if totals is not None:
            places = self._places(totals["task"])
            posed = totals[places >= 0]
            before[:, places[places >= 0]] = posed["value"][:, ALL], posed["kept"][:, ALL]
        return self._compare(before, self._cells(new))

    def standing(self, earlier: Attempts, new: Attempts, later: Iterable[Attempts]) -> Fall | None:
        """The fall, unless it is no longer clear or one of the `later` runs has made up for it."""
        before, latest = self._cells(_not_after(earlier, new)), self._cells(new)
        first = self._compare(before, latest)
        if first is None or first.p_value >= ALPHA:
            return None
        halfway = (first.fall.was - first.fall.now) / 2 + TOLERANCE
        for run in later:
            # Task by task, so that a run of a few tasks cannot speak for the rest.
            cells = self._cells(_not_before(run, new))
            latest = np.where(cells[1] > 0, cells, latest)
            since = self._compare(before, latest)
            if since and since.p_value >= ALPHA and since.fall.was - since.fall.now <= halfway:
                return None
        return first.fall

    def _cells(self, attempts: Attempts) -> Floats:
        """Two rows: each task's mean value, and its number of attempts."""
        places, size = self._places(attempts["task"]), len(self._units)
        kept = places >= 0
        if self._rules.ungraded == "exclude":
            kept &= attempts["outcome"] != Outcome.UNGRADED
        values = attempt_values(attempts, self._rules)
        counts = np.bincount(places[kept], minlength=size)
        sums = np.bincount(places[kept], values[kept], size).astype(float)
        return np.stack([ratio(sums, counts), counts])

    def _compare(self, before: Floats, after: Floats) -> Trial | None:
        values, counts = np.stack([before, after], axis=1)
        shared = (counts > 0).all(axis=0)
        if not shared.any():
            return None
        if self._embargoed:
            return self._by_rates(values, counts)
        old, new = unit_values(values[:, shared], self._units[shared])
        fall = Fall(float(old.mean()), float(new.mean()), int(shared.sum()))
        if 2.0 ** (1 - np.count_nonzero(np.abs(new - old) > TOLERANCE)) >= ALPHA:
            return Trial(fall, 1.0, is_telling=False)
        # Most runs stop here, which keeps a large ingest quick: the full test asks for no less.
        if (old - new).sum() < Z * np.linalg.norm(old - new):
            return Trial(fall, 1.0)
        pair = compare_all(new[np.newaxis], old[np.newaxis])
        return Trial(fall, float(pair.p_value[0, 0]) if pair.excludes_zero[0, 0] else 1.0)

    def _by_rates(self, values: Floats, counts: Floats) -> Trial | None:
        """A sender chooses the shared tasks, so anything paired would tell of single ones."""
        covered = np.count_nonzero(counts, axis=1)
        enough = has_coverage(covered, len(self._units), self._rules.min_coverage)
        if not enough.all() or covered.min() < SMALLEST_EMBARGOED_CATEGORY:
            return None
        rates = estimate(values, counts.astype(np.int64), self._units)
        (was, now), (old, new) = rates.rate.tolist(), zip(rates.low, rates.high, strict=True)
        fall = Fall(was, now, int(covered[1]))
        if now >= was:
            return Trial(fall, 1.0)
        reach = unpaired_interval(now, new, was, old)[1] - (now - was)
        return Trial(fall, float(2 * ndtr(Z * (now - was) / reach)))


def clear_falls(trials: Mapping[str, Trial]) -> dict[str, Fall]:
    """By profile. Among many that are run again, some would look worse by luck."""
    trials = {name: trial for name, trial in trials.items() if trial.is_telling}
    p_values = np.array([[trial.p_value for trial in trials.values()]])
    clear = holm(p_values, len(trials))[0]
    return {name: trials[name].fall for name, is_so in zip(trials, clear, strict=True) if is_so}


def _not_after(attempts: Attempts, run: Attempts) -> Attempts:
    """An old run that is sent late has not fallen behind those that came after it."""
    after = attempts["finished_at"] > np.fmax.reduce(run["finished_at"], initial=np.nan)
    return attempts[~after] if after.any() else attempts


def _not_before(attempts: Attempts, run: Attempts) -> Attempts:
    before = attempts["finished_at"] < np.fmin.reduce(run["finished_at"], initial=np.nan)
    return attempts[~before] if before.any() else attempts
