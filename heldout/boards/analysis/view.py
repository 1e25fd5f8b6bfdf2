"""What the analyses share: the fields that name their board, and paging."""

from math import ceil
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from heldout.boards.refusals import NotFound
from heldout.boards.values import Board, Row
from heldout.stats.arrays import Floats
from heldout.suites.manifest import AttemptRule


class BoardView(BaseModel):
    slug: str
    version: str
    revision: int
    category: str | None = Field(description="The category to which the board was narrowed.")
    metric: Literal["pass_rate", "score"]
    attempts_rule: AttemptRule
    filters: dict[str, str] = Field({}, description="Those that chose the rows that this is about.")


class RatedRow(BaseModel):
    """The fields with which a view's row begins."""

    profile: str
    rank: int | None
    rate: float | None


class Paging(BaseModel):
    page: int
    pages: int
    page_size: int
    total: int = Field(description="The entries on all pages together.")

    @property
    def shown(self) -> slice:
        start = (self.page - 1) * self.page_size
        return slice(start, min(start + self.page_size, self.total))


def view_of(board: Board) -> dict[str, Any]:
    return {
        "slug": board.slug,
        "version": board.version,
        "revision": board.revision,
        "category": board.category,
        "metric": board.rules.metric,
        "attempts_rule": board.rules.attempts,
        "filters": board.filters,
    }


def rated(row: Row) -> dict[str, Any]:
    return {"profile": row.profile.id, "rank": row.rank, "rate": row.rate}


def as_counted(values: Floats, board: Board) -> Floats:
    """Cell values under the board's rule for missing tasks."""
    return np.nan_to_num(values) if board.rules.missing == "fail" else values


def withheld_until(board: Board) -> str:
    until = f" until {board.embargo_ends}" if board.embargo_ends else ", with no end date"
    return (
        f"This board's owner withholds its per-task results{until}, "
        "so that submitters cannot tune for single tasks."
    )


def paging_of(total: int, size: int, page: int, name: str = "page") -> Paging:
    pages = max(1, ceil(total / size))
    if not 1 <= page <= pages:
        raise NotFound(f"There is no such page: '{name}' runs from 1 to {pages}.")
    return Paging(page=page, pages=pages, page_size=size, total=total)
