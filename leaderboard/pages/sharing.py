"""Sharing a board: the embed, tables and a citation to copy, and secret links."""

import re
from dataclasses import replace
from functools import partial
from html import escape
from typing import cast

from csp.decorators import csp_replace
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseNotFound
from django.shortcuts import redirect
from django.views.decorators.clickjacking import xframe_options_exempt

from heldout.boards import notation, wording
from heldout.boards.analysis.verdict import headline_of
from heldout.boards.refusals import NotFound
from heldout.boards.values import Board, Row
from leaderboard.boards.build import cached_board
from leaderboard.boards.excerpt import Excerpt
from leaderboard.boards.falls import fall_notes
from leaderboard.boards.gate import LINKS, admit
from leaderboard.boards.links import STATIC_BUILD, board_url, to_copy
from leaderboard.boards.selection import Selection, whole_number
from leaderboard.rendering.errors import public_page
from leaderboard.rendering.layout import View, board_page, live_selection, scope_words
from leaderboard.rendering.page_cache import render_page
from leaderboard.rendering.ranking_table import Mark, Ranking
from leaderboard.web.middleware import is_private
from runs.access.grants import digest_of
from runs.models import ShareLink

EMBEDDED_ROWS = 10
# In pixels, with room for a phone.
ROW_HEIGHT, NOTE_HEIGHT, NOTICE_HEIGHT, OTHER_HEIGHT = 48, 24, 110, 360
_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "–": "--"},
}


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


@public_page
def secret_link(request: HttpRequest, secret: str) -> HttpResponse:
    """Remembers the link in the session, so that its secret stays out of every later address."""
    link = ShareLink.objects.filter(digest=digest_of(secret)).select_related("suite").first()
    versions = list(link.suite.versions.all()) if link else []
    drafts = [version for version in versions if version.visibility == "private"]
    if link and drafts and not link.revoked_at:
        request.session[LINKS] = sorted({*request.session.get(LINKS, []), link.pk})
        label = drafts[-1].label if len(versions) > 1 else None
        return redirect(board_url(Selection(link.suite.slug, label)))
    # A colleague's bookmark still works after the launch.
    if link and any(version.visibility == "public" for version in versions):
        return redirect(board_url(Selection(link.suite.slug)))
    raise NotFound("This link has been revoked, or never existed. Ask for another.")


def downloads_of(board: Board, selection: Selection) -> dict[str, str]:
    selection = replace(selection, a=None, b=None)
    routes = {"Ranking CSV": "ranking_csv", "Ranking JSON": "board"}
    if board.cells is not None and board.rows:
        for what in ("cells", "attempts"):
            routes |= {
                f"{what.capitalize()} {it.upper()}": f"{what}_{it}" for it in ("csv", "json")
            }
    return {label: board_url(selection, f"api:{route}") for label, route in routes.items()}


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
        "current_url": board_url(live_selection(board, view.selection)),
        "excerpt": excerpt,
        "ranking": Ranking(board, board.rows, marks),
        "left_out": len(view.board.rows) - len(board.rows),
        "headline": headline_of(board),
        "falls": fall_notes(board),
        "is_embed": True,
    }


def _share(view: View) -> dict[str, object]:
    board, selection = view.board, replace(view.selection, a=None, b=None)
    pinned = (
        selection
        if STATIC_BUILD.get()
        else replace(selection, version=None, revision=board.revision)
    )
    # A frame cannot grow, so it asks for no more rows than its height has room for.
    source, rows = to_copy(board_url(pinned)), min(max(len(board.rows), 3), EMBEDDED_ROWS)
    embed_url = board_url(live_selection(board, selection), "embed", rows=rows)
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
        f'height="{_frame_height(excerpt.of(board.rows[:rows]), rows)}" '
        'style="border: 0" loading="lazy"></iframe>',
        "markdown": _as_markdown(excerpt, source),
        "latex": _as_latex(excerpt, source),
        "bibtex": _as_bibtex(board, source),
        "source_url": source,
        "downloads": downloads_of(board, selection),
    }


def _frame_height(excerpt: Excerpt, rows: int) -> int:
    board = excerpt.board
    says_source = not Ranking(board, board.rows).source
    notes = sum(
        says_source + bool(excerpt.fewer_tasks(row)) + row.provenance.mixed_conditions
        for row in board.rows
    )
    notices = bool(fall_notes(board).shown) + any(row.price for row in board.rows)
    return OTHER_HEIGHT + ROW_HEIGHT * rows + NOTE_HEIGHT * notes + NOTICE_HEIGHT * notices


def _as_markdown(excerpt: Excerpt, url: str) -> str:
    headings, *rows = ([_in_markdown(cell) for cell in line] for line in _text_table(excerpt))
    rule = ["--:", ":--", *["--:"] * (len(headings) - 2)]
    lines = [f"| {' | '.join(cells)} |" for cells in (headings, rule, *rows)]
    return "\n".join([*lines, "", f"{_in_markdown(_caption(excerpt))} Source: <{url}>", ""])


def _as_latex(excerpt: Excerpt, url: str) -> str:
    table = _text_table(excerpt)
    headings, *rows = (" & ".join(map(_in_latex, line)) + r" \\" for line in table)
    columns = "rl" + "r" * (len(table[0]) - 2)
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}",
        r"\centering",
        rf"\begin{{tabular}}{{{columns}}}",
        *(r"\toprule", headings, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
        rf"\caption{{{_in_latex(_caption(excerpt))} Source: \texttt{{{_in_latex(url)}}}}}",
        r"\end{table}",
    ]
    return "\n".join([*lines, ""])


def _as_bibtex(board: Board, url: str) -> str:
    texts = {"title": board.title, "author": settings.SITE_NAME, "note": _edition(board)}
    fields = {
        # BibTeX counts braces, escaped or not.
        name: _in_latex(text).replace(r"\{", "(").replace(r"\}", ")")
        for name, text in texts.items()
    }
    return (
        f"@misc{{{board.slug}-r{board.revision},\n"
        f"  title  = {{{{{fields['title']}}}}},\n"
        f"  author = {{{{{fields['author']}}}}},\n"
        f"  year   = {{{board.revised_at:%Y}}},\n"
        f"  note   = {{{fields['note']}}},\n"
        f"  url    = {{{url}}}\n}}\n"
    )


def _text_table(excerpt: Excerpt) -> list[list[str]]:
    board = excerpt.board
    has_cost, alike = "cost" in Ranking(board, board.rows).measures, wording.lookalikes(board)
    places = wording.cost_places(board.rows)

    def line(row: Row) -> list[str]:
        name = wording.full_name(row.profile) + f" ({row.profile.id})" * (row.profile.id in alike)
        if reported := excerpt.reported(row):
            name += f" ({reported})"
        tasks = f"only {fewer}" if (fewer := excerpt.fewer_tasks(row)) else f"{row.tasks:,}"
        figures = [notation.percent(row.rate), notation.interval(row.interval), tasks]
        return [
            str(row.rank or notation.NO_RATE),
            name,
            *figures,
            *[wording.cost_of(row, places)] * has_cost,
        ]

    headings = ["Rank", "Configuration", wording.metric_name(board.rules), "95% interval", "Tasks"]
    return [[*headings, *["Cost per attempt"] * has_cost], *map(line, board.rows)]


def _caption(excerpt: Excerpt) -> str:
    board = excerpt.board
    title = f"{board.title}: {board.category}" if board.category else board.title
    prices = [row.price.date for row in board.rows if row.price]
    estimate = (
        f"Est. is from tokens, at prices up to {notation.day(max(prices))}." if prices else ""
    )
    notes = [excerpt.choice, excerpt.all_reported, wording.why_unranked(board), estimate]
    parts = [f"{title}, {excerpt.counting}.", *notes, f"{_edition(board)}.", excerpt.correction]
    return " ".join(filter(None, parts))


def _edition(board: Board) -> str:
    return f"Version {board.version}, revision {board.revision}, {notation.day(board.revised_at)}"


def _in_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#@!:])", r"\\\1", " ".join(text.split()))


def _in_latex(text: str) -> str:
    return "".join(_LATEX.get(sign, sign) for sign in " ".join(text.split()))
