"""Decorators that keep an analysis of a board for as long as the board lives."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from heldout.boards.values import Board

Value = TypeVar("Value")


def once_per_board(analyse: Callable[[Board], Value]) -> Callable[[Board], Value]:
    """For what must stay the same whichever rows are in view, such as a name or a colour."""
    return _remembered(analyse, lambda board: board.whole)


def once_per_view(analyse: Callable[[Board], Value]) -> Callable[[Board], Value]:
    """For what is said of the rows in view. `analyse` gets them in rank order."""
    return _remembered(analyse, lambda b: b.in_rank_order if b.hides_rows else b.whole)


def _remembered(
    analyse: Callable[[Board], Value], subject_of: Callable[[Board], Board]
) -> Callable[[Board], Value]:
    """A result is kept for as long as its board lives, so it must not refer to the board."""
    results: WeakKeyDictionary[Board, Value] = WeakKeyDictionary()

    @wraps(analyse)
    def remembered(board: Board) -> Value:
        if (subject := subject_of(board)) not in results:
            results[subject] = analyse(subject)
        return results[subject]

    return remembered
