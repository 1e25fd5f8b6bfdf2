"""Each profile's rate against what it uses per attempt, or against its release date."""

from datetime import date
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from heldout.boards.analysis.view import BoardView, RatedRow, rated, view_of
from heldout.boards.values import USAGES, Board, Row, Usage
from heldout.stats.ranks import pareto_frontier

Caveat = Literal["partly_captured", "tokenless_failures"]


class AttemptUsage(BaseModel):
    per_attempt: float | None = Field(description="Averaged by task first. Null is unknown.")
    captured: int = Field(description="Attempts that have this measure.")
    caveats: list[Caveat] = Field(description="Why the figure may mislead.")
    on_frontier: bool = Field(description="Only a ranked profile with no caveat can be.")


class TradeoffRow(RatedRow):
    interval: tuple[float, float] | None
    attempts: int
    tokenless_failures: int = Field(description="Failed attempts that used no tokens.")
    cost_usd: AttemptUsage
    tokens: AttemptUsage
    wall_seconds: AttemptUsage
    cost_with_estimates: AttemptUsage = Field(description="Estimated where it was not captured.")


class Tradeoffs(BoardView):
    rows: list[TradeoffRow] = Field(description="In the board's order.")


class ProgressRow(RatedRow):
    interval: tuple[float, float] | None
    released: date | None
    on_frontier: bool = Field(description="Ranked, and beaten by no model released by then.")


class Progress(BoardView):
    rows: list[ProgressRow] = Field(description="In the board's order.")


def tradeoffs_of(board: Board) -> Tradeoffs:
    measured = {name: _usage_of_rows(board, name) for name in USAGES}
    rows = [
        TradeoffRow(
            **rated(row),
            interval=row.interval,
            attempts=row.attempts,
            tokenless_failures=row.breakdown.tokenless_failures,
            **{name: measured[name][index] for name in USAGES},
        )
        for index, row in enumerate(board.rows)
    ]
    return Tradeoffs(**view_of(board), rows=rows)


def progress_of(board: Board) -> Progress:
    dates = [row.profile.released for row in board.rows]
    days = np.array([each.toordinal() if each else np.nan for each in dates], float)
    rates = np.array([row.rate if row.rank else None for row in board.rows], float)
    frontier = pareto_frontier(rates, days, ~np.isnan(days + rates))
    rows = [
        ProgressRow(
            **rated(row),
            interval=row.interval,
            released=row.profile.released,
            on_frontier=is_on,
        )
        for row, is_on in zip(board.rows, frontier.tolist(), strict=True)
    ]
    return Progress(**view_of(board), rows=rows)


def _usage_of_rows(board: Board, name: str) -> list[AttemptUsage]:
    usages: list[Usage] = [getattr(row, name) for row in board.rows]
    caveats = list(map(_caveats, board.rows, usages))
    sound = [
        row.rank is not None and not found for row, found in zip(board.rows, caveats, strict=True)
    ]
    rates = np.array([row.rate for row in board.rows], float)
    amounts = np.array([usage.per_attempt for usage in usages], float)
    frontier = pareto_frontier(rates, amounts, np.array(sound, bool) & ~np.isnan(amounts))
    return [
        AttemptUsage(
            per_attempt=usage.per_attempt,
            captured=usage.captured,
            caveats=caveats[index],
            on_frontier=bool(frontier[index]),
        )
        for index, usage in enumerate(usages)
    ]


def _caveats(row: Row, usage: Usage) -> list[Caveat]:
    tokenless = row.breakdown.tokenless_failures
    applies: dict[Caveat, bool] = {
        "partly_captured": usage.is_partial,
        # An attempt that never reached the model pulls time and cost down too.
        "tokenless_failures": bool(tokenless and row.tokens.total and usage.captured),
    }
    return [caveat for caveat, holds in applies.items() if holds]
