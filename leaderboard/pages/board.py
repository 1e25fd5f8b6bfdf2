"""A board's first page: the verdict, the ranking, a chart and the notes on data health."""

from collections import Counter, defaultdict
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
from heldout.boards.analysis.verdict import leaders_of, sentence_of
from heldout.boards.document import BoardDocument, board_document
from heldout.boards.refusals import BadParameter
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
from leaderboard.rendering.layout import TABS, View, board_page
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
        "opening": _verdict_section(board, selection),
        "falls": fall_notes(board),
        "helped": helped_section(board, selection, MOST_ANSWERS),
        "outsiders_have_held": outsiders_have_held(version),
        "carried": carried_by(board),
        "ranking": Ranking(board, board.rows, marks, can_tick, pair),
        "headings": headings_of(selection),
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


def _verdict_section(board: Board, selection: Selection) -> dict[str, object]:
    standing = leaders_of(board)
    context = {"sentence": sentence_of(board), "standing": standing}
    if len(board.ranked) < 2:
        return context
    leader, cheapest = standing.leaders[0], standing.cheapest
    if cheapest and cheapest.profile != leader:
        other, label = cheapest.profile, "Compare the first with the cheapest"
    else:
        other, label = board.in_rank_order.rows[1].profile.id, "Compare the first two"
    url = board_url(selection, "compare", a=leader, b=other)
    return context | {"compare_url": url, "compare_label": label}


def _marks_by_profile(board: Board, selection: Selection) -> dict[str, list[Mark]]:
    standing, marks = leaders_of(board), defaultdict(list)
    if standing.finding == "contested":
        for peer in standing.peers:
            url = board_url(selection, "compare", a=standing.leaders[0], b=peer)
            marks[peer].append(Mark("not clearly behind", "peer", url))
        if standing.cheapest:
            marks[standing.cheapest.profile] = [Mark("cheapest contender", "pick", "#verdict")]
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
