from collections import Counter
from dataclasses import replace
from functools import partial

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from heldout.boards.analysis.compare import place_of
from heldout.boards.analysis.plan import smallest_difference_of
from heldout.boards.refusals import BadParameter
from leaderboard.boards.build import board_in_view
from leaderboard.boards.gate import admit
from leaderboard.boards.lineage import carried_by
from leaderboard.pages.board_notes import health_section, helped_section, marks_by_profile, opening
from leaderboard.pages.errors import public_page
from leaderboard.pages.layout import TABS, View, board_page
from leaderboard.pages.links import STATIC_BUILD, board_url
from leaderboard.pages.menus import headings_of
from leaderboard.pages.ranking import Ranking
from leaderboard.pages.scatter import usage_charts
from leaderboard.pages.sharing import downloads_of
from leaderboard.pages.task_table import TablePage, breakdown

# More would push the ranking off the screen.
MOST_ANSWERS = 2


@public_page
def board(request: HttpRequest, slug: str) -> HttpResponse:
    page = TablePage.parse(request.GET)
    return board_page(request, slug, "board", "board.html", partial(_context, page), **vars(page))


@public_page
def ticked(request: HttpRequest, slug: str) -> HttpResponse:
    """Redirects the ranking's checkbox form to the address of the chosen view."""
    selection, state = admit(request, slug)
    route, chosen = request.GET.get("to", ""), list(dict.fromkeys(request.GET.getlist("ticked")))
    if route not in TABS:
        raise BadParameter("The parameter 'to' should name one of the board's pages.")
    board = board_in_view(selection, state).whole
    for profile_id in chosen:
        place_of(board, profile_id, "ticked")
    if route == "compare" and 0 < len(chosen) <= 2:
        return redirect(board_url(replace(selection, a=chosen[0], b=[*chosen, None][1]), route))
    listing = replace(selection.listing, only=",".join(chosen) or None)
    return redirect(board_url(replace(selection, listing=listing), route))


def _context(page: TablePage, view: View) -> dict[str, object]:
    board, selection, _ = view
    can_tick = len(board.rows) > 1 and not STATIC_BUILD.get()
    marks, pair = marks_by_profile(board, selection), (selection.a, selection.b)
    charts = usage_charts(board)
    # Prefer a chart that draws most profiles over one with a more useful measure.
    chart = next((it for it in charts if len(it.drawn) >= max(2, len(it.dots) / 2)), None)
    return {
        "opening": opening(board, selection),
        "helped": helped_section(board, selection, MOST_ANSWERS),
        "carried": carried_by(board),
        "ranking": Ranking(board, board.rows, marks, can_tick, pair),
        "headings": headings_of(selection),
        "health": health_section(board, selection),
        "chart": chart,
        "smallest_difference": smallest_difference_of(board),
        "tradeoffs_url": board_url(selection, "tradeoffs"),
        **breakdown(view, page, "board"),
        "calibration": dict(Counter(task.calibrated for task in board.tasks)),
        "site_graded": sum(task.site_graded for task in board.tasks),
        "reading_lines": [
            (row, [reading.rates[row.profile.id] for reading in board.readings])
            for row in board.rows
        ],
        "has_groups": any(task.group for task in board.tasks),
        "has_names": any(task.name for task in board.tasks),
        "downloads": downloads_of(board, selection),
        "share_url": board_url(selection, "share"),
        "history_url": board_url(selection, "history"),
    }
