"""What the pages of one board share: the gate, the cache, the heading, the tabs and the menus."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse

from heldout.boards import wording
from heldout.boards.analysis.verdict import sentence_of
from heldout.boards.analysis.view import Paging
from heldout.boards.memo import once_per_board
from heldout.boards.values import Board
from leaderboard.boards.build import board_in_view, cached_summary, last_with_results
from leaderboard.boards.excerpt import Excerpt
from leaderboard.boards.gate import admit
from leaderboard.boards.history import later_corrections
from leaderboard.boards.links import STATIC_BUILD, absolute, board_url
from leaderboard.boards.selection import Selection, SuiteState
from leaderboard.pictures.colours import colours
from leaderboard.rendering.menus import Address, menus_of, unfiltered, version_url
from leaderboard.rendering.page_cache import cached_response, render_page

TABS = {
    "board": "Ranking",
    "tasks": "Tasks",
    "compare": "Compare",
    "tradeoffs": "Cost and time",
    "categories": "Categories",
    "reliability": "Reliability",
    "outcomes": "Outcomes",
    "progress": "Over time",
    "history": "History",
    "share": "Share",
}
# A copy has a file for every page, so what it shows more than once has to end somewhere.
CELLS_REPEATED, FEWEST_REPEATED = 12_500, 25


class View(NamedTuple):
    """What a page is made from."""

    board: Board
    selection: Selection
    state: SuiteState


Context = Callable[[View], Mapping[str, object]]


class Tab(NamedTuple):
    label: str
    url: str
    is_current: bool


class PageLinks(NamedTuple):
    """The previous and next links of a paged list."""

    noun: str
    first: int
    last: int
    total: int
    previous_url: str | None
    next_url: str | None


def board_page(
    request: HttpRequest,
    slug: str,
    route: str,
    template: str,
    context: Context,
    *path: str,
    **own: str | int | None,
) -> HttpResponse:
    """Answers with a page of a board, from the cache if it can.

    `path` and `own` are the page's own path arguments and query parameters. They are part of the
    cache's key, so `context` must depend on nothing else but its `View`.
    """
    selection, state = admit(request, slug)
    given = {name: value for name, value in own.items() if value not in (None, 1)}

    def render() -> bytes:
        view = View(board_in_view(selection, state), selection, state)
        shared = _layout_context(view, route, path, given)
        return render_page(template, **{**shared, **context(view)})

    holders = state.outside_uploads if route == "board" else None
    key = (template, selection, state, holders, path, *given.items())
    return cached_response(request, key, render)


def scope_words(board: Board) -> dict[str, str]:
    """Words for notes: `shown` if rows are filtered out, and `in_view` if rows or tasks are."""
    return {
        "shown": " shown" * board.hides_rows,
        "in_view": " in this view" * bool(wording.scope_of(board)),
    }


def live_selection(board: Board, selection: Selection) -> Selection:
    """The same view with no revision pinned, so that it shows later changes too."""
    is_newest = board.version == board.versions[-1]
    is_default = is_newest and (board.visibility == "public" or len(board.versions) == 1)
    return replace(selection, version=None if is_default else board.version, revision=None)


def rows_in_copy(view: View) -> int | None:
    """How many leading rows a copy has on a task's page, and in a category's table of tasks."""
    if not STATIC_BUILD.get():
        return None
    whole = board_in_view(replace(view.selection, category=None), view.state)
    return most_repeated(len(whole.tasks))


def most_repeated(tasks: int) -> int:
    """A board with more rows than this is a large one, to a copy."""
    return max(FEWEST_REPEATED, CELLS_REPEATED // max(1, tasks))


def is_abridged(view: View) -> bool:
    """Whether this is a category of a large board in a copy, which has few of its views."""
    most = rows_in_copy(view) if view.selection.category else None
    return most is not None and most < len(view.board.rows)


def page_links(noun: str, paging: Paging, url: Callable[[int], str]) -> PageLinks | None:
    if paging.pages == 1:
        return None
    return PageLinks(
        noun,
        first=paging.shown.start + 1,
        last=paging.shown.stop,
        total=paging.total,
        previous_url=url(paging.page - 1) if paging.page > 1 else None,
        next_url=url(paging.page + 1) if paging.page < paging.pages else None,
    )


def navigation(
    view: View, route: str, path: tuple[str, ...], own: Mapping[str, Any]
) -> dict[str, object]:
    """The tabs and the menus."""
    board, selection, _ = view

    def from_start(other: Selection) -> str:
        """Back at page 1, and at the list of tasks if the category changes on a task's page."""
        if path and other.category not in (None, selection.category):
            return board_url(other, "tasks")
        kept = {name: value for name, value in own.items() if not name.endswith("page")}
        return board_url(other, route, *path, **kept)

    return {
        "tabs": _tabs(board, selection, _tab_of(route)),
        "menus": [
            menu
            for menu in menus_of(board, selection, from_start, route, _tab_of(route))
            if not (menu.name == "Sort" and is_abridged(view))
        ],
        "unfiltered_url": selection.listing.filters and from_start(unfiltered(selection)),
    }


def _tab_of(route: str) -> str:
    return {"task": "tasks", "embed": "board"}.get(route, route)


def _layout_context(
    view: View, route: str, path: tuple[str, ...], own: Mapping[str, Any]
) -> dict[str, object]:
    board, selection, _ = view

    def here(other: Selection) -> str:
        return board_url(other, route, *path, **own)

    picture = absolute(board_url(replace(selection, a=None, b=None), "preview.png"))
    return {
        "board": board,
        "selection": selection,
        "permalink": here(replace(selection, version=None, revision=board.revision)),
        "here": here(selection),
        **navigation(view, route, path, own),
        # What the page is about. Filters do not apply to the history, or to a pair.
        "covered": board.whole if route == "history" else board,
        **scope_words(board),
        "lookalikes": wording.lookalikes(board),
        "short_names": wording.short_names(board),
        "colours": colours(board),
        "feed_url": board_url(Selection(board.slug, selection.version), "feed"),
        "link_preview": {
            "description": _description(Excerpt(board, view.state)),
            "url": absolute(here(selection)),
            "image": picture,
        },
        **_notices(view, here, _tab_of(route)),
    }


def _description(excerpt: Excerpt) -> str:
    rule = f"{excerpt.counting.capitalize()}." * (excerpt.board.rules.attempts != "all")
    parts = [excerpt.correction, "".join(sentence_of(excerpt.board)), excerpt.choice, rule]
    return " ".join(filter(None, parts))


def _notices(view: View, here: Address, tab: str) -> dict[str, object]:
    """Says if the page is an old revision or version. Only its own version can outdate it."""
    board, selection, state = view
    is_newest = board.version == board.versions[-1]
    current = live_selection(board, selection)
    found: dict[str, object] = {
        "current_url": here(current),
        "last_with_results": last_with_results(cached_summary(selection.whole, state), state),
        "newest_url": not is_newest and version_url(selection, board.versions[-1], tab),
    }
    if selection.revision is not None:
        later = state.lines(board.slug).filter(revision__gt=board.revision)
        history = Selection(board.slug, current.version)
        found["is_outdated"] = later.filter(version__label=board.version).exists()
        found["corrections"] = [
            (revision, f"{board_url(history, 'history', page=page)}#revision-{revision}")
            for revision, page in later_corrections(board, state)
        ]
    return found


def _tabs(board: Board, selection: Selection, current: str) -> list[Tab]:
    offered = _tabs_with_content(board)
    return [
        Tab(label, board_url(selection, route), route == current)
        for route, label in TABS.items()
        if offered.get(route, True) or route == current
    ]


@once_per_board
def _tabs_with_content(board: Board) -> dict[str, bool]:
    """Whether each tab has something to show."""
    rows = board.rows
    usages = (it for row in rows for it in (row.cost_usd, row.tokens, row.wall_seconds))
    return {
        "tasks": bool(rows) and not board.embargoed,
        "compare": len(rows) > 1,
        "tradeoffs": any(usage.captured for usage in usages),
        "categories": bool(rows and board.categories),
        "reliability": bool(rows),
        "outcomes": bool(rows),
        "progress": any(row.profile.released for row in board.ranked),
    }
