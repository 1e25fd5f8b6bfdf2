"""Every cell of a board: a table paged both ways, a heatmap that leads into it, and downloads."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from html import escape
from typing import Any, NamedTuple, get_type_hints

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.safestring import SafeString
from pydantic import create_model

from heldout.boards import wording
from heldout.boards.analysis.task import hardest_first
from heldout.boards.analysis.view import Paging, paging_of
from heldout.boards.attempts import PublicAttempt
from heldout.boards.document import CELL_COLUMNS
from heldout.boards.refusals import BadParameter, NotFound, listed
from heldout.boards.values import Board, Cell, PublicTask, Row, cell_at
from leaderboard.boards.build import board_in_view
from leaderboard.boards.gate import admit
from leaderboard.boards.links import STATIC_BUILD, board_url
from leaderboard.boards.selection import asked_page
from leaderboard.exports import ExportTable, as_json, attempts_table, cells_table
from leaderboard.rendering.endpoints import Endpoint, csv_download, download
from leaderboard.rendering.errors import public_page
from leaderboard.rendering.layout import (
    PageLinks,
    View,
    board_page,
    is_abridged,
    page_links,
    rows_in_copy,
)
from leaderboard.rendering.menus import MOST_CHOICES, Menu, links_menu

TASKS_A_PAGE = 25
PROFILES_A_PAGE = 12
# Beyond these, a part of the heatmap covers several pages, and opens the first.
MOST_ACROSS, MOST_DOWN = 20, 17
MOST_NAMED = 40


@dataclass(frozen=True)
class TablePage:
    task_page: int = 1
    profile_page: int = 1
    # "hardest", or None for the order of their IDs.
    order: str | None = None

    @classmethod
    def parse(cls, parameters: Mapping[str, object]) -> "TablePage":
        if (order := parameters.get("order") or None) not in (None, "hardest"):
            raise BadParameter("The parameter 'order' should be 'hardest', or left out.")
        pages = (asked_page(parameters, name) for name in ("task_page", "profile_page"))
        return cls(*pages, order=order and "hardest")  # type: ignore[misc,arg-type]

    def parameters(self) -> dict[str, str | int]:
        return {name: value for name, value in vars(self).items() if value not in (None, 1)}


class TaskTable(NamedTuple):
    columns: list[Row]
    lines: list[tuple[PublicTask, str, list[tuple[Cell, str | None]]]]
    pager: PageLinks | None
    menus: list[Menu]
    # Where a copy has the columns that it leaves out here.
    whole_url: str
    # Where no attempt captured a measure, the page says so once instead of in every cell.
    has_tokens: bool
    has_time: bool

    @property
    def is_packed(self) -> bool:
        """So many columns fit a wide page only in smaller type."""
        return len(self.columns) > 8


class Heatmap(NamedTuple):
    picture_url: str
    # Each with how many rows it stands beside.
    labels: list[tuple[str, int]]
    rows: int
    parts: SafeString
    table_url: str


@public_page
def tasks(request: HttpRequest, slug: str) -> HttpResponse:
    if wanted := request.GET.get("find", "").strip():
        return _go_to_task(request, slug, wanted)
    page = TablePage.parse(request.GET)

    def context(view: View) -> dict[str, object]:
        other = TablePage(order=None if page.order else "hardest")
        return {
            "table": _table(view, page, "tasks"),
            "is_by_difficulty": bool(page.order),
            "other_order_url": board_url(view.selection, "tasks", **other.parameters()),
            "downloads": {
                k.upper(): board_url(view.selection, f"api:cells_{k}") for k in ("csv", "json")
            },
        }

    return board_page(request, slug, "tasks", "tasks.html", context, **vars(page))


def _go_to_task(request: HttpRequest, slug: str, wanted: str) -> HttpResponse:
    """By its ID, with or without its leading zeros, or by its name where that is public."""
    selection, state = admit(request, slug)
    tasks = board_in_view(replace(selection, category=None), state).tasks

    def plain(text: str | None) -> str | None:
        return text.casefold().lstrip("0") if text else None

    found = [task for task in tasks if plain(wanted) in (plain(task.id), plain(task.name))]
    if not found:
        raise NotFound(f"This board has no such task. It has {listed([it.id for it in tasks])}.")
    task = next((task for task in found if task.id == wanted), found[0])
    category = selection.category if selection.category == task.category else None
    return redirect(board_url(replace(selection, category=category), "task", task.id))


def _downloads(
    name: str,
    summary: str,
    model: str,
    columns: Mapping[str, Any],
    table: Callable[[Board], ExportTable],
) -> tuple[Endpoint, Endpoint]:
    fields: dict[str, Any] = {column: (kind, ...) for column, kind in columns.items()}
    objects = list[create_model(model, **fields)]  # type: ignore[misc,valid-type]
    return (
        download(name, "json", summary, objects, lambda board: as_json(table(board))),
        csv_download(name, summary, table),
    )


DOWNLOADS = (
    *_downloads("cells", "Every cell that has an attempt", "CellRecord", CELL_COLUMNS, cells_table),
    *_downloads(
        "attempts", "Every attempt", "PublicAttempt", get_type_hints(PublicAttempt), attempts_table
    ),
)


def breakdown(view: View, page: TablePage, route: str) -> dict[str, object]:
    """A small board shows the table, and so does an address that names one of its pages."""
    board = view.board
    is_small = len(board.tasks) <= TASKS_A_PAGE and len(board.rows) <= PROFILES_A_PAGE
    if is_small or page.parameters() or board.embargoed:
        return {"table": _table(view, page, route)}
    return {"heatmap": _heatmap(view)}


def _table(view: View, page: TablePage, route: str) -> TaskTable | None:
    board, selection, _ = view

    def address(name: str, number: int) -> str:
        return board_url(selection, route, **page.parameters() | {name: number}) + "#tasks"

    tasks = paging_of(len(board.tasks), TASKS_A_PAGE, page.task_page, "task_page")
    profiles = paging_of(_columns(view), PROFILES_A_PAGE, page.profile_page, "profile_page")
    if (cells := board.cells) is None or not board.rows:
        return None
    places = range(len(board.rows))[profiles.shown]
    order = hardest_first(board).tolist() if page.order else range(len(board.tasks))
    is_live = not STATIC_BUILD.get()
    shown = cells.pick(places).matrices(order[tasks.shown])

    def line(column: int, place: int) -> tuple[PublicTask, str, list[tuple[Cell, str | None]]]:
        task = board.tasks[place]
        # Where the owner finds a cell's attempts. Anyone else is sent on to the task's page.
        start = board_url(selection, "task_attempts", task.id, profile="")
        own = [
            (cell_at(shown, n, column), start + board.rows[row].profile.id if is_live else None)
            for n, row in enumerate(places)
        ]
        return task, board_url(selection, "task", task.id), own

    def task_span(first: int, last: int) -> str:
        if page.order:
            return f"{first + 1:,}–{last + 1:,}"
        return " to ".join(dict.fromkeys(board.tasks[at].id for at in (first, last)))

    def profile_span(first: int, last: int) -> str:
        return "–".join(dict.fromkeys(f"{at + 1:,}" for at in (first, last)))

    menus = (
        _page_menu("Tasks", tasks, TASKS_A_PAGE, task_span, partial(address, "task_page")),
        _page_menu(
            "Columns", profiles, PROFILES_A_PAGE, profile_span, partial(address, "profile_page")
        ),
    )
    return TaskTable(
        columns=[board.rows[row] for row in places],
        lines=[line(*each) for each in enumerate(order[tasks.shown])],
        pager=page_links("Tasks", tasks, partial(address, "task_page")),
        menus=[menu for menu in menus if menu],
        whole_url=board_url(replace(selection, category=None), "tasks") * is_abridged(view),
        has_tokens=any(row.tokens.captured for row in board.rows),
        has_time=any(row.wall_seconds.captured for row in board.rows),
    )


def _columns(view: View) -> int:
    most = (is_abridged(view) and rows_in_copy(view)) or 0
    # Whole pages only.
    return most - most % PROFILES_A_PAGE or len(view.board.rows)


def _page_menu(
    name: str, paging: Paging, size: int, span: Callable[[int, int], str], url: Callable[[int], str]
) -> Menu | None:
    """A long list offers every so many of its pages, and those beside the current one."""

    def label(page: int) -> str:
        return span((page - 1) * size, min(page * size, paging.total) - 1)

    spread = range(1, paging.pages + 1, -(-paging.pages // MOST_CHOICES))
    near = range(max(paging.page - 1, 1), min(paging.page + 1, paging.pages) + 1)
    urls = {label(page): url(page) for page in sorted({*spread, *near, paging.pages})}
    return links_menu(name, label(paging.page), urls, is_default=True)


def _heatmap(view: View) -> Heatmap:
    board, selection, _ = view
    across = _page_spans(len(board.tasks), TASKS_A_PAGE, MOST_ACROSS)
    down = _page_spans(len(board.rows), PROFILES_A_PAGE, MOST_DOWN)
    start = escape(board_url(selection, "tasks", order="hardest"))
    columns = _columns(view)
    # Keyboard users follow the link below the heatmap instead.
    rows = "".join(
        f'<div style="flex:{height}">'
        + "".join(
            f'<a href="{start}&amp;task_page={x}&amp;profile_page={y}" style="flex:{width}" '
            'rel="nofollow" tabindex="-1"></a>'
            for x, width in across
            if (y - 1) * PROFILES_A_PAGE < columns
        )
        + "</div>"
        for y, height in down
    )
    if len(board.rows) <= MOST_NAMED:
        names = wording.shortened(wording.short_names(board), 40)
        labels = [(names[row.profile.id], 1) for row in board.rows]
    else:
        firsts = [((page - 1) * PROFILES_A_PAGE, size) for page, size in down]
        labels = [(f"Rows {first + 1}–{first + size}", size) for first, size in firsts]
    return Heatmap(
        board_url(replace(selection, a=None, b=None), "heatmap.svg"),
        labels,
        len(board.rows),
        SafeString(rows),
        board_url(selection, "tasks", order="hardest"),
    )


def _page_spans(total: int, page_size: int, most: int) -> list[tuple[int, int]]:
    """Cuts the pages into at most `most` spans: the first page of each, and its number of items."""
    size = page_size * max(1, -(-total // (page_size * most)))
    return [(first // page_size + 1, min(size, total - first)) for first in range(0, total, size)]
