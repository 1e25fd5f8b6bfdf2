"""Every profile's rate in every category."""

from collections import defaultdict

import numpy as np
from pydantic import BaseModel, Field

from heldout.boards.analysis.task import task_means
from heldout.boards.analysis.view import BoardView, view_of
from heldout.boards.cells import Cells
from heldout.boards.ranking import rates_of
from heldout.boards.tasks import SMALLEST_EMBARGOED_CATEGORY
from heldout.boards.values import Board, known
from heldout.stats.arrays import Counts
from heldout.stats.items import rate_over_profiles
from heldout.stats.ranks import ranks


class CategoryResult(BaseModel):
    profile: str
    rank: int | None = Field(description="In the category. Null by the same rules as a board's.")
    rate: float | None
    interval: tuple[float, float] | None
    tasks: int = Field(description="Tasks with an attempt that counts.")
    attempts: int = Field(description="Every attempt, graded or not.")
    turns: tuple[int, int] | None = Field(description="Fewest and most, of attempts that count.")


class Category(BaseModel):
    name: str | None = Field(description="Null for the tasks that have no category.")
    tasks: int
    rate: float | None = Field(description="Over the rows in view, averaged by task first.")
    rows: list[CategoryResult] = Field(description="In the order of the board.")


class Categories(BoardView):
    categories: list[Category]
    tasks_withheld: int = Field(description="In categories too small to show under an embargo.")


def category_table(board: Board) -> Categories:
    places = defaultdict(list)
    for place, task in enumerate(board.tasks):
        places[task.category].append(place)
    names: list[str | None] = [name for name in board.categories if name in places]
    if len(places[None]) >= (SMALLEST_EMBARGOED_CATEGORY if board.embargoed else 1):
        names.append(None)
    parts = zip(names, board.evidence.split([places[name] for name in names]), strict=True)
    categories = [_category(board, name, cells, board.units[places[name]]) for name, cells in parts]
    withheld = len(board.tasks) - sum(category.tasks for category in categories)
    return Categories(**view_of(board), categories=categories, tasks_withheld=withheld)


def _category(board: Board, name: str | None, cells: Cells, units: Counts) -> Category:
    rates = rates_of(cells, units, board.rules)
    rank = np.zeros(len(cells), np.int64)
    is_ranked = rates.is_ranked & ~np.array([row.is_apart for row in board.rows], bool)
    rank[is_ranked] = ranks(rates.rate[is_ranked])
    by_block = [
        (
            block.outcomes.sum(axis=(1, 2)),
            np.fmin.reduce(block.turns[..., 0], axis=1),
            np.fmax.reduce(block.turns[..., 1], axis=1),
        )
        for block in cells.blocks()
    ]
    columns = (
        *(rank, rates.rate, rates.low, rates.high, rates.covered),
        *map(np.concatenate, zip(*by_block, strict=True)),
    )
    rows = [
        CategoryResult(
            profile=row.profile.id,
            rank=place or None,
            rate=known(rate),
            interval=None if known(rate) is None else (low, high),
            tasks=tasks,
            attempts=attempts,
            turns=None if known(fewest) is None else (int(fewest), int(most)),
        )
        for row, place, rate, low, high, tasks, attempts, fewest, most in zip(
            board.rows, *(column.tolist() for column in columns), strict=True
        )
    ]
    means = task_means(cells, missing_fails=board.rules.missing == "fail")
    overall = rate_over_profiles(means[np.newaxis], units)
    return Category(name=name, tasks=cells.tasks, rate=known(overall), rows=rows)
