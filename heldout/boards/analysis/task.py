"""One task's results, and the order of a board's tasks by difficulty."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, Literal, get_type_hints

import numpy as np
from pydantic import BaseModel, Field, create_model

from heldout.boards.analysis.view import (
    BoardView,
    Paging,
    as_counted,
    paging_of,
    view_of,
    withheld_until,
)
from heldout.boards.attempts import PublicAttempt
from heldout.boards.cells import Cells, Matrices
from heldout.boards.memo import once_per_board, once_per_view
from heldout.boards.refusals import NotFound, Withheld, listed
from heldout.boards.values import Board, PublicTask, cell_at, known
from heldout.stats.arrays import Counts, Floats, ratio
from heldout.stats.items import rate_over_profiles
from heldout.stats.rates import wilson

ATTEMPTS_ON_A_PAGE = 50

# Gives these profiles' attempts at the task, in the profiles' order.
LoadAttempts = Callable[[Board, PublicTask, Sequence[str]], Iterator[PublicAttempt]]

# JSON would hold a named tuple as an array.
_FIELDS: dict[str, Any] = {
    name: (kind, ...) for name, kind in get_type_hints(PublicAttempt).items()
}
TaskAttempt = create_model("TaskAttempt", **_FIELDS)


class TaskCell(BaseModel):
    profile: str
    status: Literal["graded", "ungraded", "not_run"]
    rate: float | None
    interval: tuple[float, float] | None = Field(description="The 95% Wilson interval.")
    n: int = Field(description="Attempts that count.")
    passed: int
    graded: int
    ungraded: int
    total_tokens: int | None
    mean_wall_seconds: float | None
    cost_usd: float | None
    attempts_with_tokens: int
    attempts_with_time: int
    attempts_with_cost: int


class TaskResults(BoardView):
    task: PublicTask
    rate: float | None = Field(description="The mean of the cells, each weighing the same.")
    profiles: int = Field(description="Profiles that count in the rate.")
    previous_task: str | None
    next_task: str | None
    rows: list[TaskCell] = Field(description="In the order of the board.")
    paging: Paging = Field(description="Of the attempts.")
    attempts: list[TaskAttempt]


def task_results(
    board: Board,
    task_id: str,
    load_attempts: LoadAttempts,
    page: int = 1,
    page_size: int = ATTEMPTS_ON_A_PAGE,
) -> TaskResults:
    place = place_of_task(board, task_id)
    if board.cells is None:
        raise Withheld(withheld_until(board))
    column = board.cells.matrices([place])
    values, counts = as_counted(column.value, board), column.outcomes[:, 0].sum(axis=1)
    paging = paging_of(int(counts.sum()), page_size, page)
    return TaskResults(
        **view_of(board),
        task=board.tasks[place],
        rate=known(rate_over_profiles(values, board.units[[place]])),
        profiles=np.count_nonzero(~np.isnan(values)),
        previous_task=board.tasks[place - 1].id if place else None,
        next_task=board.tasks[place + 1].id if place + 1 < len(board.tasks) else None,
        rows=_cells(board, column),
        paging=paging,
        attempts=_attempts(board, board.tasks[place], counts, paging.shown, load_attempts),
    )


def place_of_task(board: Board, task_id: str) -> int:
    places = _places_by_id(board)
    if task_id in board.set_aside.retired:
        raise NotFound("That task is retired, and no longer counts. The history says why.")
    if task_id not in places:
        where = "This category" if board.category else "This board"
        hint = f" It has {listed(list(places))}." if places else ""
        raise NotFound(f"{where} has no task with that ID.{hint}")
    return places[task_id]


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


@once_per_board
def _places_by_id(board: Board) -> dict[str, int]:
    return {task.id: place for place, task in enumerate(board.tasks)}


def _cells(board: Board, column: Matrices) -> list[TaskCell]:
    low, high = wilson(column.value[:, 0], column.kept[:, 0])

    def described(index: int) -> TaskCell:
        cell = cell_at(column, index, 0)
        return TaskCell(
            profile=board.rows[index].profile.id,
            status="graded" if cell.graded else "ungraded" if cell.attempts else "not_run",
            rate=cell.rate,
            interval=None if cell.rate is None else (low[index], high[index]),
            n=cell.n,
            **cell.figures,
        )

    return [described(index) for index in range(len(board.rows))]


def _attempts(
    board: Board, task: PublicTask, counts: Counts, shown: slice, load_attempts: LoadAttempts
) -> list[BaseModel]:
    """The cells' counts tell which profiles a page reaches, so only theirs are loaded."""
    ends = np.cumsum(counts)
    starts = ends - counts
    reached = np.flatnonzero((counts > 0) & (ends > shown.start) & (starts < shown.stop))
    if not reached.size:
        return []
    skipped = int(starts[reached[0]])
    attempts = load_attempts(board, task, [board.rows[at].profile.id for at in reached])
    return [
        TaskAttempt(**attempt._asdict())
        for attempt in islice(attempts, shown.start - skipped, shown.stop - skipped)
    ]
