"""Categories: every profile's rate in every category."""

from functools import partial

from django.http import HttpRequest, HttpResponse

from heldout.boards.analysis.categories import Categories, Category, category_table
from heldout.boards.analysis.view import paging_of
from heldout.stats.arrays import TOLERANCE
from leaderboard.boards.links import board_url, data_links
from leaderboard.boards.selection import Selection, asked_page
from leaderboard.rendering.endpoints import TableView
from leaderboard.rendering.errors import public_page
from leaderboard.rendering.layout import View, board_page, page_links

PAGE_SIZES = {"category_page": 12, "profile_page": 50}


CATEGORIES = TableView(
    "categories",
    "Every profile's rate in every category",
    Categories,
    category_table,
    rows=lambda table: (
        {"category": it.name} | dict(row) for it in table.categories for row in it.rows
    ),
)


@public_page
def categories(request: HttpRequest, slug: str) -> HttpResponse:
    pages = {name: asked_page(request.GET, name) for name in PAGE_SIZES}
    context = partial(_context, pages)
    return board_page(request, slug, "categories", "categories.html", context, **pages)


def _context(pages: dict[str, int], view: View) -> dict[str, object]:
    board, selection, _ = view

    def url(**changed: int) -> str:
        return board_url(selection, "categories", **(pages | changed)) + "#by-category"

    table = category_table(board)
    across, down = (
        paging_of(total, PAGE_SIZES[name], pages[name], name)
        for name, total in zip(PAGE_SIZES, (len(table.categories), len(board.rows)), strict=True)
    )
    shown = table.categories[across.shown]
    lines = [
        (row, [(category, category.rows[index]) for category in shown])
        for index, row in list(enumerate(board.rows))[down.shown]
    ]
    results = [result for _, cells in lines for _, result in cells]
    eligible = [result for row, cells in lines if not row.is_apart for _, result in cells]
    return {
        **_extremes(table.categories),
        "table": table,
        "has_categories": any(task.category for task in board.tasks),
        "columns": [(category, _ranking_url(category, selection)) for category in shown],
        "lines": lines,
        "places": 2 if board.rules.metric == "score" else 1,
        "has_turns": any(result.turns for result in results),
        "has_incomplete": any(each.rank is None and each.rate is not None for each in eligible),
        "pagers": [
            page_links("Configurations", down, lambda page: url(profile_page=page)),
            page_links("Categories", across, lambda page: url(category_page=page)),
        ],
        "downloads": data_links(selection, "categories"),
    }


def _extremes(categories: list[Category]) -> dict[str, object]:
    rated = [(each.rate, each) for each in categories if each.name and each.rate is not None]
    if not rated:
        return {}
    rated.sort(key=lambda entry: entry[0])
    (lowest, hardest), (highest, easiest) = rated[0], rated[-1]
    return {"hardest": hardest, "easiest": easiest, "has_spread": highest - lowest > TOLERANCE}


def _ranking_url(category: Category, selection: Selection) -> str | None:
    return board_url(selection, category=category.name) if category.name else None
