"""Adds later attempts to per-cell totals, so that the earlier ones need not be read again."""

import numpy as np

from heldout.boards.totals import CellTotals
from heldout.stats.arrays import Floats, Mask, ratio
from heldout.suites.manifest import ATTEMPT_RULES, Rules

# Fewer attempts than this are quickly read.
FEWEST_SETTLED = 8
ALL, _LATEST = ATTEMPT_RULES.index("all"), ATTEMPT_RULES.index("latest")
_ADDED = (
    *("passed", "failed", "ungraded", "reasons", "causes", "summaries_checked", "summaries_untrue"),
    *("tokenless_failures", "sums", "captured", "unpriced", "unpriced_tokens", "other_answers"),
)
_MEANS = ("value", "floor", "value_without_tokenless")


def are_settled(cells: CellTotals, rules: Rules) -> Mask:
    """The cells with so many attempts that no later one can count under the rule "best"."""
    return np.asarray(_sizes(cells)[-1] >= max(rules.best_of, FEWEST_SETTLED))


def grown(settled: CellTotals, later: CellTotals, rules: Rules) -> CellTotals:
    """`later` may have other tasks too. Its attempts come after `settled`'s in counting order."""
    if not len(settled):
        return later
    _, old, new = np.intersect1d(settled["task"], later["task"], return_indices=True)
    cells = np.concatenate([settled, np.delete(later, new)])
    cells[old] = _together(settled[old], later[new], rules)
    return cells[np.argsort(cells["task"])]


def _together(old: CellTotals, new: CellTotals, rules: Rules) -> CellTotals:
    cells = old.copy()
    for name in _ADDED:
        cells[name] += new[name]
    cells["first_finished_at"] = np.fmin(old["first_finished_at"], new["first_finished_at"])
    cells["last_finished_at"] = np.fmax(old["last_finished_at"], new["last_finished_at"])
    np.copyto(cells["wrong_gist"], new["wrong_gist"], where=~np.isnan(new["wrong_gist"]))

    cells["kept"][:, ALL] += new["kept"][:, ALL]
    for name, extreme in (("fewest_turns", np.fmin), ("most_turns", np.fmax)):
        cells[name][:, ALL] = extreme(old[name][:, ALL], new[name][:, ALL])
        np.copyto(cells[name][:, _LATEST], new[name][:, _LATEST], where=new["kept"][:, ALL] > 0)
    for name, before, after in zip(_MEANS, _sizes(old), _sizes(new), strict=True):
        total = old[name][:, ALL] * before + np.nan_to_num(new[name][:, ALL]) * after
        # A count of passes is whole, and so a pass rate stays exact.
        cells[name][:, ALL] = ratio(
            total if rules.metric == "score" else total.round(), before + after
        )
        np.copyto(cells[name][:, _LATEST], new[name][:, _LATEST], where=after > 0)
    return cells


def _sizes(cells: CellTotals) -> Floats:
    """For each of _MEANS, how many attempts it is over under the rule "all"."""
    kept, every = cells["kept"][:, ALL], cells["passed"] + cells["failed"] + cells["ungraded"]
    return np.array([kept, every, kept - cells["tokenless_failures"]], float)
