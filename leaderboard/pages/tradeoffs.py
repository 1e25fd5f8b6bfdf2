"""Rate against cost, tokens and time, and against release date."""

from django.http import HttpRequest, HttpResponse

from heldout.boards.analysis.tradeoffs import Progress, Tradeoffs, progress_of, tradeoffs_of
from heldout.boards.analysis.verdict import leaders_of
from leaderboard.boards.links import board_url, data_links
from leaderboard.pictures.scatter_data import release_chart, usage_charts
from leaderboard.rendering.endpoints import TableView
from leaderboard.rendering.errors import public_page
from leaderboard.rendering.layout import View, board_page
from leaderboard.rendering.ranking_table import prices_of

TRADEOFFS = TableView(
    "tradeoffs", "Cost, tokens and time per attempt, with their frontiers", Tradeoffs, tradeoffs_of
)
PROGRESS = TableView(
    "progress", "Rate against release date, with its frontier", Progress, progress_of
)


@public_page
def tradeoffs(request: HttpRequest, slug: str) -> HttpResponse:
    return board_page(request, slug, "tradeoffs", "tradeoffs.html", _tradeoffs)


@public_page
def progress(request: HttpRequest, slug: str) -> HttpResponse:
    return board_page(request, slug, "progress", "progress.html", _progress)


def _tradeoffs(view: View) -> dict[str, object]:
    board, selection, _ = view
    charts = list(usage_charts(board))
    pictures = {kind.upper(): board_url(selection, f"cost.{kind}") for kind in ("svg", "png")}
    return {
        "charts": [chart for chart in charts if chart.is_captured],
        "uncaptured": [chart.measure.noun for chart in charts if not chart.is_captured],
        "lead": next((chart for chart in charts if chart.frontier), None),
        "cannot_order": leaders_of(board).finding == "unordered",
        "prices": prices_of(board.ranked),
        "downloads": data_links(selection, "tradeoffs") | pictures,
    }


def _progress(view: View) -> dict[str, object]:
    board, selection, _ = view
    chart, found = release_chart(board), {}
    if steps := chart.frontier:
        first, last = steps[-1], steps[0]
        found = {"first": first, "last": last, "gain": last.rate - first.rate}
        found["has_later"] = any(dot.x > first.x for dot in chart.drawn)
        pair = {"a": last.row.profile.id, "b": first.row.profile.id}
        found["pair_url"] = board_url(selection, "compare", **pair)
    return {"chart": chart, "downloads": data_links(selection, "progress"), **found}
