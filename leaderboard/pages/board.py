"""A board's first page: the verdict, the ranking, a chart and the notes on data health."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from ninja import Query

from heldout.boards import notation, wording
from heldout.boards.analysis.compare import place_of
from heldout.boards.analysis.health import DataHealth, health_of
from heldout.boards.analysis.plan import smallest_difference_of
from heldout.boards.analysis.verdict import headline_of, leaders_of
from heldout.boards.document import BoardDocument, board_document
from heldout.boards.refusals import BadParameter, NotFound, Withheld
from heldout.boards.values import Board
from heldout.faults import counted
from leaderboard.boards.build import board_in_view
from leaderboard.boards.falls import fall_notes
from leaderboard.boards.gate import admit
from leaderboard.boards.history import carried_by
from leaderboard.boards.links import STATIC_BUILD, board_url
from leaderboard.boards.selection import Selection
from leaderboard.exports import rows_table
from leaderboard.pages.compare import helped_section
from leaderboard.pages.sharing import downloads_of
from leaderboard.pages.task_table import TablePage, breakdown
from leaderboard.pictures.scatter_data import usage_charts
from leaderboard.rendering.endpoints import ListedQuery, board_json, csv_download, endpoint
from leaderboard.rendering.errors import public_page
from leaderboard.rendering.layout import TABS, View, board_page, is_abridged
from leaderboard.rendering.menus import headings_of
from leaderboard.rendering.ranking_table import Mark, Ranking
from runs.suites.holders import outsiders_have_held
from tasks.models import SuiteVersion

# More would push the ranking off the screen.
MOST_ANSWERS = 2
MOST_LISTED = 12
ranking_csv = csv_download("ranking", "A board's ranking", rows_table)


class ShortList(NamedTuple):
    """The start of a list, and how much of it is left."""

    shown: list[tuple[str, str]]
    rest: int


@public_page
def board(request: HttpRequest, slug: str) -> HttpResponse:
    page = TablePage.parse(request.GET)
    return board_page(request, slug, "board", "board.html", partial(_context, page), **vars(page))


@public_page
def ticked(request: HttpRequest, slug: str) -> HttpResponse:
    """Redirects the ranking's checkbox form to the address of the chosen view."""
    selection, state = admit(request, slug)
    route, chosen = _asked_tab(request), list(dict.fromkeys(request.GET.getlist("ticked")))
    board = board_in_view(selection, state).whole
    for profile_id in chosen:
        place_of(board, profile_id, "ticked")
    if route == "compare" and 0 < len(chosen) <= 2:
        return redirect(board_url(replace(selection, a=chosen[0], b=[*chosen, None][1]), route))
    listing = replace(selection.listing, only=",".join(chosen) or None)
    return redirect(board_url(replace(selection, listing=listing), route))


@public_page
def switch(request: HttpRequest, slug: str) -> HttpResponse:
    """Redirects to a tab of another version, with each of the choices that still shows rows."""
    (asked, state), route = admit(request, slug), _asked_tab(request)
    kept = Selection(slug, asked.version)
    present = {row.profile.id for row in board_in_view(kept, state).rows}
    only = ",".join(each for each in (asked.listing.only or "").split(",") if each in present)
    for name, value in (asked.parameters() | {"only": only}).items():
        tried = Selection.parse(slug, kept.parameters() | {name: value})
        with suppress(NotFound, BadParameter, Withheld):
            kept = tried if board_in_view(tried, state).rows else kept
    return redirect(board_url(kept, route))


def _asked_tab(request: HttpRequest) -> str:
    if (route := request.GET.get("to", "")) not in TABS:
        raise BadParameter("The parameter 'to' should name one of the board's pages.")
    return route


@endpoint("/boards/{slug}", "board", "A board's ranking", BoardDocument)
def ranking_json(request: HttpRequest, slug: str, query: Query[ListedQuery]) -> HttpResponseBase:
    return board_json(request, slug, board_document, "board")


def _context(page: TablePage, view: View) -> dict[str, object]:
    board, selection, _ = view
    can_tick = len(board.rows) > 1 and not STATIC_BUILD.get()
    marks, pair = _marks_by_profile(board, selection), (selection.a, selection.b)
    charts = usage_charts(board)
    version = SuiteVersion.objects.get(suite__slug=board.slug, label=board.version)
    # Prefer a chart that draws most profiles over one with a more useful measure.
    chart = next((it for it in charts if len(it.drawn) >= max(2, len(it.dots) / 2)), None)
    return {
        "headline": headline_of(board),
        "opening": _first_comparison(board, selection),
        "falls": fall_notes(board),
        "helped": helped_section(board, selection, MOST_ANSWERS),
        "outsiders_have_held": outsiders_have_held(version),
        "carried": carried_by(board),
        "ranking": Ranking(board, board.rows, marks, can_tick, pair),
        "headings": {} if is_abridged(view) else headings_of(selection),
        "health": _health_section(board, selection),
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


def _first_comparison(board: Board, selection: Selection) -> dict[str, str]:
    if not (value := headline_of(board).value):
        return {}
    first, second = (row.profile.id for row in board.in_rank_order.rows[:2])
    other = second if value.profile in (None, first) else value.profile
    return {
        "compare_url": board_url(selection, "compare", a=first, b=other),
        "compare_label": "Compare the top two" if other == second else "Compare with best value",
    }


def _marks_by_profile(board: Board, selection: Selection) -> dict[str, list[Mark]]:
    standing, marks = leaders_of(board), defaultdict(list)
    if standing.finding == "contested":
        for peer in standing.peers:
            url = board_url(selection, "compare", a=standing.leaders[0], b=peer)
            marks[peer].append(Mark("not clearly behind", "peer", url))
    if (value := headline_of(board).value) and value.profile:
        marks[value.profile] = [Mark("best value", "pick", "#verdict")]
    health = health_of(board)
    flagged = [
        *(
            (n.profile, f"{counted(n.failures, 'failure')} with no tokens")
            for n in health.tokenless_failures
        ),
        *((note.profile, "uneven coverage") for note in health.uneven_coverage),
        *((note.profile, "partial usage") for note in health.partial_usage),
    ]
    for profile, label in flagged:
        marks[profile].append(Mark(label, "caution", "#health"))
    return marks


def _health_section(board: Board, selection: Selection) -> dict[str, object]:
    health = health_of(board)
    names = wording.short_names(board)

    def of_profiles(details: dict[str, str]) -> ShortList:
        noted = [row.profile.id for row in board.rows if row.profile.id in details][:MOST_LISTED]
        return ShortList(
            [(names[each], details[each]) for each in noted], len(details) - len(noted)
        )

    def of_tasks(tasks: list[str] | None) -> ShortList:
        links = [(task, board_url(selection, "task", task)) for task in (tasks or [])[:MOST_LISTED]]
        return ShortList(links, len(tasks or []) - len(links))

    return {
        "notes": health,
        "nobody": of_tasks(health.tasks_nobody_passes),
        "everybody": of_tasks(health.tasks_everybody_passes),
        **{kind: of_profiles(details) for kind, details in _health_details(health, board).items()},
    }


def _health_details(health: DataHealth, board: Board) -> dict[str, dict[str, str]]:
    tasks = counted(len(board.tasks), "task")
    return {
        "tokenless": {
            note.profile: f"{notation.percent(note.rate_without)} "
            f"({note.passed:,}/{note.graded_without:,} passed)"
            for note in health.tokenless_failures
        },
        "coverage": {n.profile: f"{n.tasks:,} of {tasks}" for n in health.uneven_coverage},
        "usage": {note.profile: ", ".join(note.measures) for note in health.partial_usage},
    }
