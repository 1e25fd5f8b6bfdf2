"""A board elsewhere: the page of things to copy, and the ranking for another site's frame."""

from dataclasses import replace
from functools import partial
from html import escape
from typing import cast

from csp.decorators import csp_replace
from django.http import HttpRequest, HttpResponse, HttpResponseNotFound
from django.views.decorators.clickjacking import xframe_options_exempt

from heldout.boards.analysis.verdict import sentence_of
from heldout.boards.refusals import NotFound
from heldout.boards.values import Board
from leaderboard.boards.build import cached_board
from leaderboard.boards.gate import admit
from leaderboard.boards.selection import Selection, whole_number
from leaderboard.exports.text_tables import as_bibtex, as_latex, as_markdown
from leaderboard.pages.errors import public_page
from leaderboard.pages.excerpt import Excerpt
from leaderboard.pages.layout import View, board_page, following, scope_words
from leaderboard.pages.links import STATIC_BUILD, board_url, to_copy
from leaderboard.pages.ranking import Mark, Ranking
from leaderboard.pages.rendering import render_page
from leaderboard.web.middleware import is_private

EMBEDDED_ROWS = 10


@public_page
def share(request: HttpRequest, slug: str) -> HttpResponse:
    return board_page(request, slug, "share", "share.html", _share)


@public_page
def embed(request: HttpRequest, slug: str) -> HttpResponse:
    most = whole_number(request.GET, "rows") or None
    selection, state = admit(request, slug)
    try:
        # As text, since a page leaves a 1 out of its address.
        own = {"rows": most and str(most)}
        page = board_page(request, slug, "embed", "embed.html", partial(_embed, most), **own)
    except NotFound:
        # A row can be withdrawn, or a category dropped, long after the frame was pasted.
        whole = Selection(slug, selection.version, selection.revision)
        board = cached_board(whole, state)
        content = render_page("embed.html", board=board, board_url=board_url(whole), is_gone=True)
        page = HttpResponseNotFound(content)
    if is_private(request):
        return page
    framable = xframe_options_exempt(csp_replace({"frame-ancestors": None})(lambda _: page))
    return cast(HttpResponse, framable(request))


def _embed(most: int | None, view: View) -> dict[str, object]:
    excerpt = Excerpt(view.board, view.state).of(view.board.rows[:most])
    board, url = excerpt.board, board_url(view.selection)
    marks = {
        row.profile.id: [Mark(f"only {fewer} tasks", "caution", url)]
        for row in board.rows
        if (fewer := excerpt.fewer_tasks(row))
    }
    return {
        **scope_words(board),
        "board": board,
        "board_url": url,
        "current_url": board_url(following(board, view.selection)),
        "excerpt": excerpt,
        "ranking": Ranking(board, board.rows, marks),
        "left_out": len(view.board.rows) - len(board.rows),
        "sentence": sentence_of(board),
        "is_embed": True,
    }


def downloads_of(board: Board, selection: Selection) -> dict[str, str]:
    selection = replace(selection, a=None, b=None)
    routes = {"Ranking CSV": "ranking_csv", "Ranking JSON": "board"}
    if board.cells is not None and board.rows:
        for what in ("cells", "attempts"):
            routes |= {
                f"{what.capitalize()} {it.upper()}": f"{what}_{it}" for it in ("csv", "json")
            }
    return {label: board_url(selection, f"api:{route}") for label, route in routes.items()}


def _share(view: View) -> dict[str, object]:
    board, selection = view.board, replace(view.selection, a=None, b=None)
    pinned = (
        selection
        if STATIC_BUILD.get()
        else replace(selection, version=None, revision=board.revision)
    )
    source, rows = to_copy(board_url(pinned)), min(len(board.rows), EMBEDDED_ROWS)
    embed_url = board_url(following(board, selection), "embed", rows=EMBEDDED_ROWS)
    frame, excerpt = to_copy(embed_url), Excerpt(board, view.state)
    has_usage = Ranking(board, board.ranked).measures
    pictures = {"chart": "The ranking"} | ({"cost": "Rate against cost"} if has_usage else {})
    return {
        "pictures": [
            (label, board_url(selection, f"{name}.svg"), board_url(selection, f"{name}.png"))
            for name, label in pictures.items()
        ],
        "embed_url": embed_url,
        "frame": f'<iframe src="{escape(frame)}" title="{escape(board.title)}" width="100%" '
        f'height="{300 + 50 * rows}" style="border: 0" loading="lazy"></iframe>',
        "markdown": as_markdown(excerpt, source),
        "latex": as_latex(excerpt, source),
        "bibtex": as_bibtex(board, source),
        "source_url": source,
        "downloads": downloads_of(board, selection),
    }
