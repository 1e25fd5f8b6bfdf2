"""Reliability: how often a profile passes a task every time, with pass^k and pass@k."""

from typing import NamedTuple

from django.http import HttpRequest, HttpResponse

from heldout.boards import notation
from heldout.boards.analysis.reliability import Reliability, ReliabilityRow, reliability_of
from heldout.boards.values import Board, Row
from leaderboard.boards.links import data_links
from leaderboard.pictures.axes import Axis, rate_axis
from leaderboard.pictures.colours import colours
from leaderboard.pictures.curves import SHAPES, curves_stand_in, k_axis, parted, widest_tie
from leaderboard.pictures.scatter_labels import label_names
from leaderboard.rendering.endpoints import TableView
from leaderboard.rendering.errors import public_page
from leaderboard.rendering.layout import View, board_page
from leaderboard.rendering.ranking_table import prices_of
from leaderboard.templatetags.charts import chart_html, series_of

# More cannot be told apart. A visitor ticks others to draw those.
MOST_CURVES = len(SHAPES)
LARGEST_DRAWN_K = 50
MOST_COLUMNS = 6
# Above and below the curves, so that the axis has a length even if they are all flat.
HEADROOM = 0.02


RELIABILITY = TableView(
    "reliability",
    "Tasks passed every attempt, pass^k, pass@k and cost per pass",
    Reliability,
    reliability_of,
)


class ReliabilityLine(NamedTuple):
    row: Row
    found: ReliabilityRow


@public_page
def reliability(request: HttpRequest, slug: str) -> HttpResponse:
    return board_page(request, slug, "reliability", "reliability.html", _context)


def _context(view: View) -> dict[str, object]:
    board, selection, _ = view
    lines = list(map(ReliabilityLine, board.rows, reliability_of(board).rows))
    curved = [line for line in lines if len(line.found.pass_hat_k) > 1]
    return {
        "lines": lines,
        "has_repeats": any(line.found.tasks_repeated for line in lines),
        "has_cost": any(row.cost_with_estimates.captured for row in board.rows),
        "spend_places": notation.money_places(row.cost_with_estimates.total for row in board.rows),
        "pass_places": notation.money_places(it.cost_per_pass_with_estimates for _, it in lines),
        "prices": prices_of(board.rows),
        "downloads": data_links(selection, "reliability"),
        "steadiest": _steadiest(lines),
        "curves": _curves(curved, board) if curved else None,
        "without_curve": len(lines) - len(curved),
    }


def _steadiest(lines: list[ReliabilityLine]) -> list[ReliabilityLine]:
    """Of the ranked profiles that repeated a task, those that most often passed every attempt."""
    repeated = [line for line in lines if line.row.rank and line.found.tasks_repeated]
    best = max((line.found.share or 0 for line in repeated), default=0)
    return [line for line in repeated if line.found.share == best]


def _curves(lines: list[ReliabilityLine], board: Board) -> dict[str, object]:
    drawn = lines[: MOST_CURVES if len(lines) <= MOST_CURVES else MOST_CURVES // 2]
    largest = max(len(line.found.pass_hat_k) for line in lines)
    columns = sorted({*range(1, min(largest, MOST_COLUMNS)), largest})
    # One scale for both charts, so that they can be compared.
    rates = [rate for _, it in drawn for rate in (*it.pass_hat_k, *it.pass_at_k)]
    y = rate_axis("", [max(min(rates) - HEADROOM, 0), max(rates) + HEADROOM])
    return {
        "drawn": [
            (line.row, label_names(board)[line.row.profile.id], shape.sign)
            for line, shape in zip(drawn, SHAPES, strict=False)
        ],
        "every": _chart(drawn, "every", "pass_hat_k", "pass^", board, y),
        "any": _chart(drawn, "any", "pass_at_k", "pass@", board, y),
        "cut_at": LARGEST_DRAWN_K if largest > LARGEST_DRAWN_K else None,
        "columns": columns,
        "table": [(line.row, [(k, _at(line.found, k)) for k in columns]) for line in lines],
    }


def _at(found: ReliabilityRow, k: int) -> tuple[float, float] | None:
    return (found.pass_hat_k[k - 1], found.pass_at_k[k - 1]) if k <= len(found.pass_at_k) else None


def _chart(
    lines: list[ReliabilityLine], name: str, field: str, symbol: str, board: Board, y: Axis
) -> str:
    curves = parted([getattr(line.found, field)[:LARGEST_DRAWN_K] for line in lines], y)
    series = [
        {
            **series_of(board, line.row),
            **curve._asdict(),
            "shape": shape.name,
            "hollow": shape.is_hollow,
            "details": [
                f"{symbol}{k}: {notation.percent(rate)}" for k, rate in enumerate(curve.rates, 1)
            ],
        }
        for line, curve, shape in zip(lines, curves, SHAPES, strict=False)
    ]
    x = k_axis(curves)
    data = {"curves": series, "x": x._asdict(), "y": y._asdict(), "widestTie": widest_tie(curves)}
    picture = curves_stand_in(curves, y, [colours(board)[line.row.profile.id] for line in lines])
    label = f"{symbol}k against k. The arrow keys go from mark to mark."
    return chart_html(f"{name}-chart", "curves", label, picture, data)
