"""Rate against cost, tokens, time or release date: what a chart draws, and what it leaves out."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from heldout.boards import notation, wording
from heldout.boards.analysis.tradeoffs import AttemptUsage, TradeoffRow, progress_of, tradeoffs_of
from heldout.boards.values import Board, Row
from heldout.faults import counted
from leaderboard.pictures.axes import Axis, date_axis, log_axis, rate_axis


class Measure(NamedTuple):
    field: str
    noun: str
    write: Callable[[float | None], str]
    # What follows an amount in a sentence, and what stands around one on an axis.
    unit: str = ""
    tick: str = "{}"


# The most telling first.
MEASURES = (
    Measure("cost_with_estimates", "cost", notation.dollars, tick="${}"),
    Measure("tokens", "tokens", notation.count, unit=" tokens"),
    Measure("wall_seconds", "time", notation.seconds, tick="{} s"),
)
RELEASE = Measure("released", "release date", str)


class Dot(NamedTuple):
    row: Row
    amount: float | None
    # Its place along the axis, if it can be drawn.
    x: float
    amount_text: str
    on_frontier: bool
    caveats: tuple[str, ...] = ()
    is_estimated: bool = False

    @property
    def rate(self) -> float:
        return self.row.rate or 0


@dataclass(frozen=True)
class Scatter:
    board: Board
    measure: Measure
    # One for each ranked profile in view.
    dots: list[Dot]

    @property
    def id(self) -> str:
        return f"{self.measure.noun.split()[0]}-chart"

    @property
    def metric(self) -> str:
        return wording.metric_name(self.board.rules)

    @property
    def is_dated(self) -> bool:
        return self.measure is RELEASE

    @cached_property
    def drawn(self) -> list[Dot]:
        return [dot for dot in self.dots if dot.amount]

    @property
    def rows(self) -> list[Row]:
        return [dot.row for dot in self.drawn]

    @property
    def unknown(self) -> list[Dot]:
        return [dot for dot in self.dots if dot.amount is None]

    @property
    def zero(self) -> list[Dot]:
        return [dot for dot in self.dots if dot.amount == 0]

    @property
    def doubtful(self) -> list[Dot]:
        return [dot for dot in self.drawn if dot.caveats]

    @property
    def has_estimates(self) -> bool:
        return any(dot.is_estimated for dot in self.dots)

    @property
    def frontier(self) -> list[Dot]:
        """From the highest rate down, which is also from the costliest or the newest."""
        return sorted((dot for dot in self.dots if dot.on_frontier), key=lambda dot: -dot.rate)

    @property
    def is_captured(self) -> bool:
        return len(self.unknown) < len(self.dots)

    @cached_property
    def axes(self) -> tuple[Axis, Axis]:
        places, noun = [dot.x for dot in self.drawn], self.measure.noun.capitalize()
        title = f"{noun} per attempt{', partly estimated' * self.has_estimates} (log scale)"
        if all(dot.is_estimated for dot in self.drawn):
            title = title.replace("partly ", "")
        across = date_axis(noun, places) if self.is_dated else log_axis(title, places, self._tick)
        ends = [end for dot in self.drawn for end in dot.row.interval or ()]
        return across, rate_axis(self.metric, ends)

    @cached_property
    def shares(self) -> list[tuple[float, float]]:
        """How far along each axis the drawn dots are, whatever the size of the plot."""
        x, y = self.axes
        return [(x.share(dot.x), y.share(dot.rate)) for dot in self.drawn]

    def _tick(self, amount: float) -> str:
        size, suffix = next(
            it for it in ((1e6, "M"), (1e3, "K"), (1, "")) if amount >= it[0] or not it[1]
        )
        written = f"{amount / size:.9f}".rstrip("0").rstrip(".")
        has_cents = self.measure.tick.startswith("$") and len(written.partition(".")[2]) == 1
        return self.measure.tick.format(written + (suffix or "0" * has_cents))


def usage_charts(board: Board) -> Iterator[Scatter]:
    """In the order of MEASURES, each made only when it is asked for."""
    pairs = zip(board.rows, tradeoffs_of(board).rows, strict=True)
    ranked = [(row, found) for row, found in pairs if row.rank is not None]
    cost, *others = MEASURES
    in_dollars = partial(notation.dollars, places=wording.cost_places(board.rows))
    measures = (cost._replace(write=in_dollars), *others)
    return (Scatter(board, it, [_dot(it, *pair) for pair in ranked]) for it in measures)


def release_chart(board: Board) -> Scatter:
    dots = []
    for row, found in zip(board.rows, progress_of(board).rows, strict=True):
        if row.rank is not None:
            day = found.released.toordinal() if found.released else None
            dots.append(Dot(row, day, day or 0, notation.day(found.released), found.on_frontier))
    return Scatter(board, RELEASE, dots)


def _dot(measure: Measure, row: Row, found: TradeoffRow) -> Dot:
    usage: AttemptUsage = getattr(found, measure.field)
    captured = f"{notation.count(usage.captured)} of {counted(row.attempts, 'attempt')}"
    words = {
        "partly_captured": f"captured on {captured}",
        "tokenless_failures": f"{counted(found.tokenless_failures, 'failure')} used no tokens",
    }
    amount, is_estimated = usage.per_attempt, measure.noun == "cost" and row.is_estimated
    text = measure.write(amount) + " est." * is_estimated
    caveats = tuple(words[caveat] for caveat in usage.caveats)
    x = math.log10(amount) if amount else 0
    return Dot(row, amount, x, text, usage.on_frontier, caveats, is_estimated)
