"""A board's data as JSON or CSV: the same bytes for the API and for `heldout export`."""

from collections.abc import Iterator

from heldout.boards.document import board_document
from heldout.boards.refusals import BadParameter, listed
from heldout.boards.values import Board
from leaderboard.boards.build import build_board
from leaderboard.boards.gate import state_for
from leaderboard.boards.selection import Selection
from leaderboard.exports.encoding import as_csv, as_json
from leaderboard.exports.tables import VIEWS, attempts_table, cells_table, rows_table

TABLES = {"board": rows_table, "cells": cells_table, "attempts": attempts_table}
TABLES |= {"ranking": rows_table, **VIEWS}
ENCODERS = {"json": as_json, "csv": as_csv}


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
    return export_board(board, what, format)


def export_board(board: Board, what: str, format: str) -> Iterator[bytes]:
    if what not in TABLES:
        raise BadParameter(f"An export is one of {listed(list(TABLES))}.")
    if format not in ENCODERS:
        raise BadParameter(f"An export's format is one of {listed(list(ENCODERS))}.")
    if (what, format) == ("board", "json"):
        return iter([board_document(board).model_dump_json().encode() + b"\n"])
    return ENCODERS[format](TABLES[what](board))
