"""A board, its cells and its attempts as flat tables."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from heldout.boards.analysis.categories import category_table
from heldout.boards.analysis.outcomes import outcomes_of
from heldout.boards.analysis.reliability import reliability_of
from heldout.boards.analysis.tradeoffs import progress_of, tradeoffs_of
from heldout.boards.attempts import PublicAttempt
from heldout.boards.cells import Cells
from heldout.boards.document import ROW_COLUMNS, CellRecord, board_row, flattened
from heldout.boards.refusals import Withheld
from heldout.boards.values import Board, cell_at, known
from heldout.stats.rates import wilson
from leaderboard.boards.attempts import public_attempts
from leaderboard.exports.encoding import ExportTable


def rows_table(board: Board) -> ExportTable:
    return ExportTable(ROW_COLUMNS, (flattened(board_row(row)) for row in board.rows))


def cells_table(board: Board) -> ExportTable:
    return ExportTable(CellRecord._fields, _cell_records(board, _released_cells(board)))


def attempts_table(board: Board) -> ExportTable:
    _released_cells(board)
    return ExportTable(PublicAttempt._fields, public_attempts(board))


def _flat_table(rows: Iterable[BaseModel]) -> ExportTable:
    return _table_of([_flat(row.model_dump()) for row in rows])


def _categories(board: Board) -> ExportTable:
    categories = category_table(board).categories
    return _table_of(
        [{"category": it.name} | _flat(dict(row)) for it in categories for row in it.rows]
    )


VIEWS: dict[str, Callable[[Board], ExportTable]] = {
    "tradeoffs": lambda board: _flat_table(tradeoffs_of(board).rows),
    "categories": _categories,
    "reliability": lambda board: _flat_table(reliability_of(board).rows),
    "outcomes": lambda board: _flat_table(outcomes_of(board).rows),
    "progress": lambda board: _flat_table(progress_of(board).rows),
}


def _table_of(rows: list[dict[str, Any]]) -> ExportTable:
    columns = list(dict.fromkeys(name for row in rows for name in row)) or ["profile"]
    return ExportTable(columns, ([row.get(name) for name in columns] for row in rows))


def _flat(fields: Mapping[str, Any], start: str = "") -> dict[str, Any]:
    """A column for each part of a field, named for the way to it."""
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        if name in ("interval", "turns"):
            value = dict(zip(("low", "high"), value or (None, None), strict=True))
        elif name in ("pass_hat_k", "pass_at_k"):
            name, value = name.removesuffix("_k"), dict(enumerate(value, 1))
        elif name == "agreement":
            value = value or {}
        if isinstance(value, dict):
            flat |= _flat(value, f"{start}{name}_")
        else:
            flat[f"{start}{name}"] = " ".join(value) if isinstance(value, list) else value
    return flat


def _released_cells(board: Board) -> Cells:
    if board.cells is None:
        until = f" until {board.embargo_ends}" if board.embargo_ends else ""
        raise Withheld(f"This board's owner withholds its per-task results{until}.")
    return board.cells


def _cell_records(board: Board, cells: Cells) -> Iterator[CellRecord]:
    for index, row in enumerate(board.rows):
        own = cells.pick([index])
        own_cells = own.matrices(cells.stored.task[own.starts[0] : own.stops[0]])
        low, high = wilson(own_cells.value[0], own_cells.kept[0])
        for column, place in enumerate(own_cells.tasks.tolist()):
            task, cell = board.tasks[place], cell_at(own_cells, 0, column)
            yield CellRecord(
                profile=row.profile.id,
                task=task.id,
                task_name=task.name,
                category=task.category,
                group=task.group,
                rate=cell.rate,
                interval_low=known(low[column]),
                interval_high=known(high[column]),
                n=cell.n,
                **cell.figures,
            )
