"""What publishing must know of an entry's earlier attempts. Totals stand in for most of them."""

from typing import NamedTuple

import numpy as np

from heldout.boards.growing_totals import are_settled, grown
from heldout.boards.totals import CELL, CellTotals, total_cells
from heldout.ingest.additions import Addition
from heldout.suites.manifest import Rules
from runs.ledger.loading import load_attempts
from runs.ledger.totals import cells_of
from runs.models import Entry

# Up to this many are asked for by name.
_FEW_TASKS = 900


class Growth(NamedTuple):
    entry: Entry
    # Its `existing` has the entry's attempts at all tasks but those of `settled`.
    addition: Addition
    settled: CellTotals = np.empty(0, CELL)

    def totals(self, rules: Rules) -> CellTotals:
        return grown(self.settled, total_cells(self.addition.merged(), rules), rules)


def growth_of(entry: Entry, addition: Addition, rules: Rules, *, is_last: bool) -> Growth:
    """Loads `addition.existing`. `is_last` if the upload comes after all others that count."""
    if len(addition.existing) or not addition.changes_board:
        return Growth(entry, addition)
    if is_last and not (addition.sifted.rows >= 0).any():
        cells = cells_of(entry, entry.revision, rules)
        # A run is judged only against those that finished before it.
        finished = np.fmax.reduce(addition.fresh.attempts["finished_at"])
        is_settled = are_settled(cells, rules) & ~(cells["last_finished_at"] > finished)
        if is_settled.any() and len(others := cells["task"][~is_settled]) <= _FEW_TASKS:
            addition.existing = load_attempts(entry.pk, entry.revision, others.tolist())
            return Growth(entry, addition, cells[is_settled])
    addition.existing = load_attempts(entry.pk, entry.revision)
    return Growth(entry, addition)
