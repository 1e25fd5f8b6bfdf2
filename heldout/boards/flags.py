"""Signs that a task's grader, and not the agents, may be at fault. Only their number is public."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from heldout.boards.grid import Grid
from heldout.boards.tasks import Tasks
from heldout.stats.arrays import Floats, Mask
from heldout.stats.suspects import agreeing_cells, inverted_cells

Kind = Literal["same_wrong_answer", "other_answer", "strong_fail", "grader_mismatch"]


@dataclass(frozen=True)
class Flag:
    # The task's public ID.
    task: str
    kind: Kind
    # Those whose failures raise it.
    profiles: tuple[str, ...]


def open_flags(
    dismissed: Collection[tuple[int, str]],
    tasks: Tasks,
    profiles: Sequence[str],
    grid: Grid,
    rates: Floats,
) -> list[Flag]:
    """`profiles` and `rates` follow the grid's rows. A profile with no rank has no rate here."""
    listed, flags = list(tasks.items()), []
    for kind, raised in _flagged_cells(grid, rates):
        cells = np.flatnonzero(raised)
        rows = grid.cells.stops.searchsorted(cells, "right")
        by_task = defaultdict(list)
        for place, row in zip(grid.cells.stored.task[cells].tolist(), rows.tolist(), strict=True):
            by_task[place].append(profiles[row])
        flags += [
            Flag(listed[place][1].id, kind, tuple(by_task[place]))
            for place in sorted(by_task)
            if (listed[place][0], kind) not in dismissed
        ]
    return flags


def _flagged_cells(grid: Grid, rates: Floats) -> Iterator[tuple[Kind, Mask]]:
    """For each kind of flag, the stored cells that raise it."""
    cells = grid.cells.stored
    # Agreeing on another of the task's own answers is the next kind, and not a second flag.
    unexplained = np.where(grid.other_answer, np.nan, grid.wrong_gist)
    yield "same_wrong_answer", agreeing_cells(cells.task, unexplained)
    yield "other_answer", grid.other_answer
    sizes = grid.cells.stops - grid.cells.starts
    yield "strong_fail", inverted_cells(cells.task, cells.value, sizes, rates)
    yield "grader_mismatch", grid.grader_mismatch
