"""A board's data as JSON or CSV: the same bytes for the API and for `heldout export`."""

import csv
import hashlib
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import chain, islice
from typing import Any, NamedTuple

import orjson
from django.utils.text import slugify

from heldout.boards.attempts import PublicAttempt
from heldout.boards.cells import Cells
from heldout.boards.document import CELL_COLUMNS, ROW_COLUMNS, board_document, board_row, flattened
from heldout.boards.refusals import BadParameter, Withheld, listed
from heldout.boards.values import Board, cell_at, known
from heldout.stats.rates import wilson
from leaderboard.boards.build import build_board
from leaderboard.boards.gate import state_for
from leaderboard.boards.selection import Selection
from leaderboard.boards.tasks import public_attempts

BATCH = 2000
# A spreadsheet runs a cell that begins with one of these.
FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r", "\n")
_AS_THEY_ARE = {int, float, type(None)}


class ExportTable(NamedTuple):
    columns: Sequence[str]
    rows: Iterable[Sequence[object]]


def export(
    slug: str,
    *,
    what: str = "board",
    format: str = "json",
    version: str | None = None,
    revision: int | None = None,
    category: str | None = None,
    attempts: str | None = None,
) -> Iterator[bytes]:
    """Streams an export. Any refusal is raised by this call, before the first byte."""
    chosen = {"version": version, "revision": revision, "category": category, "attempts": attempts}
    selection = Selection.parse(slug, chosen)
    board = build_board(selection, state_for(selection, is_entrusted=lambda: True))
    tables = {"board": rows_table, "cells": cells_table, "attempts": attempts_table}
    encoders = {"json": as_json, "csv": as_csv}
    if what not in tables:
        raise BadParameter(f"An export is one of {listed(list(tables))}.")
    if format not in encoders:
        raise BadParameter(f"An export's format is one of {listed(list(encoders))}.")
    if (what, format) == ("board", "json"):
        return iter([board_document(board).model_dump_json().encode() + b"\n"])
    return encoders[format](tables[what](board))


def rows_table(board: Board) -> ExportTable:
    return ExportTable(ROW_COLUMNS, (flattened(board_row(row)) for row in board.rows))


def cells_table(board: Board) -> ExportTable:
    return ExportTable(list(CELL_COLUMNS), _cell_rows(board, _released_cells(board)))


def attempts_table(board: Board) -> ExportTable:
    _released_cells(board)
    return ExportTable(PublicAttempt._fields, public_attempts(board))


def flat_table(nested: Iterable[Mapping[str, Any]]) -> ExportTable:
    rows = [_flat(row) for row in nested]
    columns = list(dict.fromkeys(name for row in rows for name in row)) or ["profile"]
    return ExportTable(columns, ([row.get(name) for name in columns] for row in rows))


def as_csv(table: ExportTable) -> Iterator[bytes]:
    for batch in _batches(chain([table.columns], table.rows)):
        text = io.StringIO()
        csv.writer(text).writerows(
            [cell if type(cell) in _AS_THEY_ARE else _csv_cell(cell) for cell in row]
            for row in batch
        )
        yield text.getvalue().encode()


def as_json(table: ExportTable) -> Iterator[bytes]:
    """An array of objects."""
    yield b"["
    for number, batch in enumerate(_batches(table.rows)):
        objects = [dict(zip(table.columns, row, strict=True)) for row in batch]
        yield (b"," if number else b"") + orjson.dumps(objects, option=orjson.OPT_UTC_Z)[1:-1]
    yield b"]\n"


def file_name(selection: Selection, ending: str, revision: int | None = None) -> str:
    """Such as "demo-r4-billing-9c1f20-cells.csv": each view has its own. Safe in a header."""
    revision = selection.revision if revision is None else revision
    left_out = ("a", "b") if revision is None else ("a", "b", "version", "revision")
    chosen = {name: it for name, it in selection.parameters().items() if name not in left_out}
    parts = [selection.slug, "" if revision is None else f"r{revision}", tag_of(chosen), ending]
    return "-".join(filter(None, parts))


def tag_of(chosen: dict[str, str | int]) -> str:
    """The values as a slug, and a hash, since different values can have the same slug."""
    words = slugify(" ".join(map(str, chosen.values())))[:40].strip("-")
    mark = hashlib.sha256(repr(sorted(chosen.items())).encode()).hexdigest()[:6]
    return f"{words}-{mark}".lstrip("-") if chosen else ""


def _flat(fields: Mapping[str, Any], start: str = "") -> dict[str, Any]:
    """A column for each part of a field, such as `cost_usd_per_attempt`."""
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


def _cell_rows(board: Board, cells: Cells) -> Iterator[list[object]]:
    for index, row in enumerate(board.rows):
        own = cells.pick([index])
        own_cells = own.matrices(cells.stored.task[own.starts[0] : own.stops[0]])
        low, high = wilson(own_cells.value[0], own_cells.kept[0])
        for column, place in enumerate(own_cells.tasks.tolist()):
            task, cell = board.tasks[place], cell_at(own_cells, 0, column)
            yield [
                *(row.profile.id, task.id, task.name, task.category, task.group),
                *(cell.rate, known(low[column]), known(high[column]), cell.n),
                *cell.figures.values(),
            ]


def _batches(rows: Iterable[Sequence[object]]) -> Iterator[list[Sequence[object]]]:
    remaining = iter(rows)
    while batch := list(islice(remaining, BATCH)):
        yield batch


def _csv_cell(value: object) -> object:
    match value:
        case str() if value.lstrip(" ").startswith(FORMULA_SIGNS):
            return "'" + value
        case bool():
            return "true" if value else "false"
        case datetime():
            return value.isoformat().replace("+00:00", "Z")
    return value
