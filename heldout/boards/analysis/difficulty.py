"""The order of a board's tasks by how hard they are."""

import numpy as np

from heldout.boards.analysis.memo import once_per_view
from heldout.boards.cells import Cells
from heldout.boards.values import Board
from heldout.stats.arrays import Counts, Floats
from heldout.stats.basics import ratio


@once_per_view
def hardest_first(board: Board) -> Counts:
    """Places among the tasks, by their mean over the rows in view. Any with none come last."""
    return np.argsort(task_means(board.evidence).round(9), kind="stable")


def task_means(cells: Cells, *, missing_fails: bool = False) -> Floats:
    """Over the rows with a value on each. NaN where there is none."""
    values = cells.stored.value
    counts = (
        np.full(cells.tasks, len(cells)) if missing_fails else cells.sum_by_task(~np.isnan(values))
    )
    return ratio(cells.sum_by_task(np.nan_to_num(values)), counts)
