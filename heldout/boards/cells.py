"""A board's cells. Only those with an attempt are kept, so memory follows the attempts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heldout.stats.arrays import Counts, Floats, ratio

# About how many cells are laid out at once.
BLOCK = 150_000
Rows = Sequence[int] | Counts


@dataclass(frozen=True, eq=False)
class CellValues:
    """One item for each cell, profile by profile and then in the order of the tasks."""

    # Its task's place on the board.
    task: Counts
    # The mean of the attempts that count, and how many those are. NaN and 0 if there is none.
    value: Floats
    kept: Counts
    # Along the last axis: the fewest and the most turns of the attempts that count.
    turns: Floats
    # The rest cover every attempt. Along the last axis: passed, failed and ungraded.
    outcomes: Counts
    # Along the last axis: tokens, wall time, captured cost and estimated cost.
    sums: Floats
    captured: Counts
    has_untrue_summary: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Cells:
    tasks: int
    stored: CellValues
    # Where each row's cells begin and end. Rows are picked by these alone, with no copy.
    starts: Counts
    stops: Counts

    def __len__(self) -> int:
        return len(self.starts)

    def pick(self, rows: Rows) -> "Cells":
        places = np.asarray(rows, int)
        return replace(self, starts=self.starts[places], stops=self.stops[places])

    def indexes(self) -> tuple[Counts, Counts]:
        """For each cell of these rows: its row, and its index in `stored`."""
        sizes = self.stops - self.starts
        rows = np.repeat(np.arange(len(self)), sizes)
        return rows, np.arange(len(rows)) + (self.starts - (np.cumsum(sizes) - sizes))[rows]

    def matrices(self, tasks: Rows | None = None) -> "Matrices":
        """For a few rows or a few tasks. By default with a column for every task."""
        if tasks is None:
            rows, cells = self.indexes()
            return Matrices(self, np.arange(self.tasks), rows, self.stored.task[cells], cells)
        wanted, task = np.asarray(tasks, int), self.stored.task
        found = np.zeros((len(self), len(wanted)), int)
        for row, (start, stop) in enumerate(
            zip(self.starts.tolist(), self.stops.tolist(), strict=True)
        ):
            found[row] = start + task[start:stop].searchsorted(wanted.astype(task.dtype))
        rows, columns = np.nonzero(found < self.stops[:, np.newaxis])
        hit = task[found[rows, columns]] == wanted[columns]
        return Matrices(self, wanted, rows[hit], columns[hit], found[rows, columns][hit])

    def blocks(self, *, every_task: bool = False) -> Iterator["Matrices"]:
        """All rows, some at a time. A block may leave out tasks that none of its rows ran."""
        first, ends = 0, np.cumsum(self.stops - self.starts)
        is_full = every_task or len(self) * self.tasks <= 4 * int(ends[-1:].sum()) + BLOCK
        while True:
            widths = np.minimum(ends[first:] - (ends[first - 1] if first else 0), self.tasks)
            sizes = np.arange(1, len(widths) + 1) * (self.tasks if is_full else widths)
            last = min(len(self), first + max(1, int(sizes.searchsorted(BLOCK, "right"))))
            part = self.pick(range(first, last))
            yield part.matrices() if is_full else part._without_empty_tasks()
            if (first := last) == len(self):
                return

    def split(self, groups: Sequence[Sequence[int]]) -> Iterator["Cells"]:
        """For each group of tasks, in rising order, the cells of a board with only those."""
        group_of, place = np.full(self.tasks, len(groups), np.int32), np.zeros(self.tasks, np.int32)
        for number, tasks in enumerate(groups):
            group_of[list(tasks)], place[list(tasks)] = number, range(len(tasks))
        rows, cells = self.indexes()
        found = group_of[self.stored.task[cells]]
        order = np.argsort(found, kind="stable")
        bounds = found[order].searchsorted(np.arange(len(groups) + 1))
        for number, tasks in enumerate(groups):
            own = order[bounds[number] : bounds[number + 1]]
            parts = {
                it.name: getattr(self.stored, it.name)[cells[own]] for it in fields(CellValues)
            }
            parts["task"] = place[parts["task"]]
            edges = rows[own].searchsorted(np.arange(len(self) + 1))
            yield Cells(len(tasks), CellValues(**parts), edges[:-1], edges[1:])

    def sum_by_task(self, values: NDArray[Any]) -> Floats:
        """`values` has one number for each stored cell. Only these rows' are added up."""
        _, cells = self.indexes()
        return np.bincount(self.stored.task[cells], values[cells], self.tasks).astype(float)

    @property
    def size_in_bytes(self) -> int:
        return sum(values.nbytes for values in vars(self.stored).values())

    def _without_empty_tasks(self) -> "Matrices":
        rows, cells = self.indexes()
        # With the first task, so that there is always a column.
        tasks, columns = np.unique(np.append(self.stored.task[cells], 0), return_inverse=True)
        return Matrices(self, tasks, rows, columns[:-1], cells)


class Matrices:
    """Some cells with rows down and tasks across, each made when it is first asked for."""

    def __init__(
        self, of: Cells, tasks: Counts, rows: Counts, columns: Counts, cells: Counts
    ) -> None:
        # The place on the board of each column's task.
        self.tasks = tasks
        self._shape, self._stored = (len(of), len(tasks)), of.stored
        self._places, self._cells = rows * len(tasks) + columns, cells

    def spread(self, values: NDArray[Any], blank: float = 0) -> NDArray[Any]:
        """`values` has an item for each stored cell."""
        flat = np.full((self._shape[0] * self._shape[1], *values.shape[1:]), blank, values.dtype)
        flat[self._places] = values.take(self._cells, axis=0)
        return flat.reshape(*self._shape, *values.shape[1:])

    @cached_property
    def value(self) -> Floats:
        return self.spread(self._stored.value, np.nan)

    @cached_property
    def kept(self) -> Counts:
        return self.spread(self._stored.kept)

    @cached_property
    def turns(self) -> Floats:
        return self.spread(self._stored.turns, np.nan)

    @cached_property
    def outcomes(self) -> Counts:
        return self.spread(self._stored.outcomes)

    @cached_property
    def sums(self) -> Floats:
        return self.spread(self._stored.sums)

    @cached_property
    def captured(self) -> Counts:
        return self.spread(self._stored.captured)

    @cached_property
    def per_attempt(self) -> Floats:
        return cell_means(self.sums, self.captured)


def joined(parts: Sequence[Cells]) -> Cells:
    """The rows of several boards that have the same tasks."""
    chosen = [(vars(part.stored), part.indexes()[1]) for part in parts]
    values = {name: np.concatenate([own[name][at] for own, at in chosen]) for name in chosen[0][0]}
    sizes = np.concatenate([part.stops - part.starts for part in parts])
    return Cells(parts[0].tasks, CellValues(**values), np.cumsum(sizes) - sizes, np.cumsum(sizes))


def as_usages(amounts: NDArray[Any]) -> NDArray[Any]:
    """`sums` or `captured` as USAGES has them: the last is all cost, estimated or not."""
    merged = amounts.copy()
    merged[..., 3] += merged[..., 2]
    return merged


def cell_means(sums: Floats, captured: Counts) -> Floats:
    """Each of USAGES per attempt at one task, or NaN. A profile's is the mean of these."""
    return ratio(as_usages(sums), as_usages(captured))
