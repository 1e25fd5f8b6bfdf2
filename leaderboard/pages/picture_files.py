"""The routes of a board's pictures."""

from collections.abc import Callable
from functools import partial

from django.http import HttpRequest, HttpResponse

from leaderboard.boards.build import board_in_view
from leaderboard.boards.excerpt import Excerpt
from leaderboard.boards.gate import admit
from leaderboard.exports import file_name
from leaderboard.pictures.bars import ranking_picture
from leaderboard.pictures.heatmap import heatmap_picture
from leaderboard.pictures.scatter import scatter_picture
from leaderboard.pictures.scatter_data import usage_charts
from leaderboard.pictures.slide import as_png
from leaderboard.rendering.errors import public_page
from leaderboard.rendering.page_cache import INERT, cached_response

TYPES = {"svg": "image/svg+xml; charset=utf-8", "png": "image/png"}


def _cost(excerpt: Excerpt) -> str:
    """Where no cost is known, tokens or time stand in, and the picture says so."""
    charts = list(usage_charts(excerpt.board))
    return scatter_picture(excerpt, next((chart for chart in charts if chart.drawn), charts[0]))


# By the name in its address: how it is drawn, and its width as a PNG.
PICTURES: dict[str, tuple[Callable[[Excerpt], str], int]] = {
    "chart": (ranking_picture, 2400),
    "cost": (_cost, 2400),
    # 1200 by 630, as link previews expect.
    "preview": (partial(ranking_picture, most=6, height=840), 1200),
    "heatmap": (lambda excerpt: heatmap_picture(excerpt.board), 0),
}
FILES = ("chart.svg", "chart.png", "cost.svg", "cost.png", "preview.png", "heatmap.svg")


@public_page
def picture(request: HttpRequest, slug: str, file: str) -> HttpResponse:
    selection, state = admit(request, slug)
    name, _, kind = file.partition(".")
    draw, width = PICTURES[name]

    def render() -> bytes:
        svg = draw(Excerpt(board_in_view(selection, state), state))
        return as_png(svg, width) if kind == "png" else svg.encode()

    key = (file, selection.whole, selection.listing, state)
    response = cached_response(request, key, render, TYPES[kind])
    response["Content-Security-Policy"] = INERT
    response["Content-Disposition"] = f'inline; filename="{file_name(selection, file)}"'
    return response
