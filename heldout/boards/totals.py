"""Attempts as NumPy columns, and their totals for each cell.

The columns are compact enough to hold a whole upload. The totals are all that a board needs to
know of one profile's attempts at each task.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from heldout.formats.records import FIRST_OWN_CAUSE, Cause, Outcome, Reason
from heldout.stats.arrays import Floats, Mask
from heldout.suites.manifest import ATTEMPT_RULES, Rules

MEASURES = (
    "input_tokens",
    "output_tokens",
    "cached_tokens",
    "total_tokens",
    "wall_seconds",
    "cost_usd",
    "turns",
    "tool_calls",
    "cache_write_tokens",
)

# Every column that may be unknown is a float, with NaN for unknown.
ATTEMPT = np.dtype(
    [
        ("upload", "i8"),
        ("task", "i8"),
        ("position", "i4"),
        ("number", "f8"),
        ("outcome", "i1"),
        ("score", "f8"),
        ("reason", "f2"),
        ("cause", "f2"),
        ("summary_true", "f2"),
        ("matched", "f2"),
        ("gist", "f8"),
        ("redacted", "f2"),
        *((measure, "f8") for measure in MEASURES),
        ("finished_at", "f8"),
    ]
)

COLUMNS: tuple[str, ...] = ATTEMPT.names or ()

Attempts = NDArray[np.void]

BATCH = 20_000


_UNKNOWN = np.array(tuple(np.nan if ATTEMPT[name].kind == "f" else 0 for name in COLUMNS), ATTEMPT)
# NumPy copies structured rows field by field, and these whole.
_BYTES = np.dtype((np.void, ATTEMPT.itemsize))


def unknown_attempts(count: int) -> Attempts:
    return _UNKNOWN.repeat(count)


def joined(parts: Iterable[Attempts]) -> Attempts:
    return np.concatenate([part.view(_BYTES) for part in parts]).view(ATTEMPT)


def in_counting_order(attempts: Attempts) -> Attempts:
    """By task, then by upload, finish time, repeat number and row. Unknown comes first."""
    keys = ("position", "number", "finished_at", "upload", "task")
    order = np.lexsort([np.nan_to_num(attempts[key], nan=-np.inf) for key in keys])
    # Quicker than indexing, which copies structured rows field by field.
    return attempts.take(order)


PER_RULE = (len(ATTEMPT_RULES),)

CELL = np.dtype(
    [
        ("task", "<i8"),
        # Counts over every attempt, whichever the rules keep.
        ("passed", "<i4"),
        ("failed", "<i4"),
        ("ungraded", "<i4"),
        # Indexed by the term's number; 0 is "not given". A suite's own causes count as "other".
        ("reasons", "<i4", (len(Reason) + 1,)),
        ("causes", "<i4", (len(Cause) + 1,)),
        ("summaries_checked", "<i4"),
        ("summaries_untrue", "<i4"),
        ("tokenless_failures", "<i4"),
        # Indexed as MEASURES: the sum of what is known, and how many attempts it covers.
        ("sums", "<f8", (len(MEASURES),)),
        ("captured", "<i4", (len(MEASURES),)),
        # Attempts with no cost whose tokens could be priced, and those tokens: fresh input, input
        # read from a cache, input written to one, and output.
        ("unpriced", "<i4"),
        ("unpriced_tokens", "<f8", (4,)),
        ("first_finished_at", "<f8"),
        ("last_finished_at", "<f8"),
        # Failures that give one of the task's other answers, and the latest failure's gist.
        ("other_answers", "<i4"),
        ("wrong_gist", "<f8"),
        # Indexed as ATTEMPT_RULES, over the attempts that the rule keeps. NaN where it keeps none.
        ("kept", "<i4", PER_RULE),
        ("value", "<f8", PER_RULE),
        ("fewest_turns", "<f8", PER_RULE),
        ("most_turns", "<f8", PER_RULE),
        # The value if every ungraded attempt had failed.
        ("floor", "<f8", PER_RULE),
        # The value without the failures that used no tokens.
        ("value_without_tokenless", "<f8", PER_RULE),
    ]
)

CellTotals = NDArray[np.void]


def total_cells(attempts: Attempts, rules: Rules) -> CellTotals:
    """One cell for each task among the attempts, which must be in counting order."""
    if not len(attempts):
        return np.empty(0, CELL)
    by_task = _ByTask(attempts, rules)
    cells = np.zeros(len(by_task.starts), CELL)
    cells["task"] = attempts["task"][by_task.starts]

    failed = attempts["outcome"] == Outcome.FAILED
    ungraded = attempts["outcome"] == Outcome.UNGRADED
    tokenless = failed & (attempts["total_tokens"] == 0)
    cells["passed"] = by_task.count(~failed & ~ungraded)
    cells["failed"] = by_task.count(failed)
    cells["ungraded"] = by_task.count(ungraded)
    cells["tokenless_failures"] = by_task.count(tokenless)
    for field, column, among in (("reasons", "reason", ungraded), ("causes", "cause", failed)):
        terms = np.nan_to_num(attempts[column][among]).astype(int)
        terms[terms >= FIRST_OWN_CAUSE] = Cause.OTHER
        np.add.at(cells[field], (by_task.cell[among], terms), 1)
    cells["summaries_checked"] = by_task.count(~np.isnan(attempts["summary_true"]))
    cells["summaries_untrue"] = by_task.count(attempts["summary_true"] == 0)

    for index, measure in enumerate(MEASURES):
        cells["sums"][:, index] = by_task.sum(np.nan_to_num(attempts[measure]))
        cells["captured"][:, index] = by_task.count(~np.isnan(attempts[measure]))
    _total_unpriced(cells, attempts, by_task)
    cells["first_finished_at"] = np.fmin.reduceat(attempts["finished_at"], by_task.starts)
    cells["other_answers"] = by_task.count(failed & (attempts["matched"] >= 0))
    latest_wrong = by_task.keep(failed & ~np.isnan(attempts["gist"]), "latest")
    gists = np.where(latest_wrong, attempts["gist"], np.nan)
    cells["wrong_gist"] = np.fmax.reduceat(gists, by_task.starts)
    cells["last_finished_at"] = np.fmax.reduceat(attempts["finished_at"], by_task.starts)

    everything = np.ones(len(attempts), bool)
    valued = everything if rules.ungraded == "fail" else ~ungraded
    for index, rule in enumerate(ATTEMPT_RULES):
        kept = by_task.keep(valued, rule)
        turns = np.where(kept, attempts["turns"], np.nan)
        cells["kept"][:, index] = by_task.count(kept)
        cells["value"][:, index] = by_task.mean_value(kept)
        cells["fewest_turns"][:, index] = np.fmin.reduceat(turns, by_task.starts)
        cells["most_turns"][:, index] = np.fmax.reduceat(turns, by_task.starts)
        cells["floor"][:, index] = by_task.mean_value(by_task.keep(everything, rule))
        with_tokens = by_task.keep(valued & ~tokenless, rule)
        cells["value_without_tokenless"][:, index] = by_task.mean_value(with_tokens)
    return cells


def attempt_values(attempts: Attempts, rules: Rules) -> Floats:
    """What each is worth under the suite's metric. An ungraded one is worth 0, if it counts."""
    values: Floats = (attempts["outcome"] == Outcome.PASSED).astype(float)
    if rules.metric == "score":
        scored = ~np.isnan(attempts["score"]) & (attempts["outcome"] != Outcome.UNGRADED)
        values[scored] = attempts["score"][scored]
    return values


def _total_unpriced(cells: CellTotals, attempts: Attempts, by_task: "_ByTask") -> None:
    """Input and output have different prices, so a total alone cannot be priced."""
    sent, written = attempts["input_tokens"], attempts["output_tokens"]
    unpriced = np.isnan(attempts["cost_usd"]) & ~np.isnan(sent + written)
    if not unpriced.any():
        return
    read, stored = (np.nan_to_num(attempts[n]) for n in ("cached_tokens", "cache_write_tokens"))
    cells["unpriced"] = by_task.count(unpriced)
    for index, tokens in enumerate(((sent - read - stored).clip(0), read, stored, written)):
        cells["unpriced_tokens"][:, index] = by_task.sum(np.where(unpriced, tokens, 0))


class _ByTask:
    """Sums and choices within each task's stretch of the attempts."""

    def __init__(self, attempts: Attempts, rules: Rules) -> None:
        _, self.starts, self.cell = np.unique(
            attempts["task"], return_index=True, return_inverse=True
        )
        self.best_of = rules.best_of
        self.turns = np.nan_to_num(attempts["turns"], nan=np.inf)
        self.values = attempt_values(attempts, rules)

    def sum(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts)

    def count(self, chosen: Mask) -> NDArray[np.intp]:
        return np.bincount(self.cell[chosen], minlength=len(self.starts))

    def mean_value(self, kept: Mask) -> Floats:
        with np.errstate(invalid="ignore"):
            return self.sum(self.values * kept) / self.count(kept)

    def keep(self, eligible: Mask, rule: str) -> Mask:
        if rule == "all":
            return eligible
        running = np.cumsum(eligible)
        nth: NDArray[np.intp] = running - (running - eligible)[self.starts][self.cell]
        if rule == "latest":
            return np.asarray(eligible & (nth == self.count(eligible)[self.cell]))
        candidates = np.flatnonzero(eligible & (nth <= self.best_of))
        keys = (self.turns[candidates], -self.values[candidates].round(9), self.cell[candidates])
        ranked = candidates[np.lexsort(keys)]
        _, winners = np.unique(self.cell[ranked], return_index=True)
        kept = np.zeros(len(eligible), bool)
        kept[ranked[winners]] = True
        return kept
