"""Adds a title, small print and source to a chart, and converts it to PNG."""

from importlib.resources import files
from typing import NamedTuple

import resvg_py
from django.conf import settings

from heldout.boards import notation
from heldout.boards.values import Board, Row
from heldout.faults import counted
from leaderboard.boards.excerpt import Excerpt
from leaderboard.boards.links import absolute, board_url
from leaderboard.boards.selection import Selection
from leaderboard.pictures.canvas import FONT, WIDER, Canvas, fit, fitted, text_width
from leaderboard.pictures.colours import colour_key

WIDTH, HEIGHT, MARGIN = 1600, 900, 64
ROOM = WIDTH - 2 * MARGIN
SIGNS = {"self-reported": "†", "partly self-reported": "‡"}


class Slide(NamedTuple):
    canvas: Canvas
    # What is left for the chart.
    top: int
    bottom: int


def slide(excerpt: Excerpt, subject: str, note: str, height: int = HEIGHT) -> Slide:
    """`excerpt` has the rows that are drawn. The small print wraps, so none of it is cut."""
    canvas, board = Canvas(WIDTH, height), excerpt.board
    title = f"{board.title}: {board.category}" if board.category else board.title
    size = max(30, min(46, int(ROOM / max(text_width(title, 1), 1))))
    canvas.text(MARGIN, 72, fit(title, size, ROOM), size, style="bold")
    scope = f"{subject} on {counted(len(board.tasks), 'task')}, {excerpt.counting}."
    above = [(line, "muted") for it in (scope, excerpt.choice) for line in _wrapped([it], 24)]
    above += [(line, "bold") for line in _wrapped([excerpt.correction], 24)]
    for number, (line, style) in enumerate(above):
        canvas.text(MARGIN, 124 + 32 * number, line, 24, style=style)
    below = [
        *_wrapped([note], 18),
        *_wrapped(_legend(excerpt), 18),
        fit(_source_line(board), 18, ROOM),
    ]
    bottom = height - 14 - 28 * len(below)
    for number, line in enumerate(below):
        canvas.text(MARGIN, bottom + 28 * number, line, 18, style="muted")
    return Slide(canvas, 138 + 32 * len(above), _draw_colour_key(canvas, board, bottom) - 40)


def _draw_colour_key(canvas: Canvas, board: Board, above: int) -> int:
    """Returns where its first line is."""
    if not (key := colour_key(board, board.rows)):
        return above
    names = fitted({name: name for _, name in key.entries}, 18, ROOM / 3)
    x, line, places = MARGIN + text_width(key.meaning, 18 * WIDER), 0, []
    for name in names.values():
        width = 30 + text_width(name, 18 * WIDER)
        if x + width > WIDTH - MARGIN:
            x, line = MARGIN, line + 1
        places.append((x, line))
        x += width
    top = above - 28 * (line + 1)
    canvas.text(MARGIN, top, key.meaning, 18, style="muted")
    for (colour, name), (x, line) in zip(key.entries, places, strict=True):
        canvas.dot(x + 7, top + 28 * line, 7, canvas.theme.palette[colour])
        canvas.text(x + 20, top + 28 * line, names[name], 18, style="muted")
    return top


def footnote_marks(excerpt: Excerpt, row: Row) -> str:
    """What follows a row's name or rate. The slide explains each."""
    return "*" * bool(excerpt.fewer_tasks(row)) + SIGNS.get(excerpt.reported(row), "")


def _legend(excerpt: Excerpt) -> list[str]:
    used = "".join(footnote_marks(excerpt, row) for row in excerpt.board.rows)
    meanings = {"*": f"Rests on fewer than all {len(excerpt.board.tasks):,} tasks"}
    meanings |= {sign: label.capitalize() for label, sign in SIGNS.items()}
    return [
        *(f"{sign} {it}." for sign, it in meanings.items() if sign in used),
        excerpt.all_reported,
    ]


def _wrapped(sentences: list[str], size: float) -> list[str]:
    lines: list[str] = []
    for word in " ".join(sentences).split():
        if lines and text_width(f"{lines[-1]} {word}", size * WIDER) <= ROOM:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def _source_line(board: Board) -> str:
    address = absolute(board_url(Selection(board.slug))).partition("://")[2]
    site = ", ".join(filter(None, [settings.SITE_NAME, address]))
    draft = " · Private draft" * (board.visibility == "private")
    day = notation.day(board.revised_at)
    return f"Source: {site} · Version {board.version}, revision {board.revision}, {day}{draft}"


def as_png(svg: str, width: int) -> bytes:
    """The machine's own fonts fill in for the scripts that ours lacks."""
    folder = files("font_source_sans_pro") / "files"
    fonts = [str(folder / f"SourceSansPro-{weight}.ttf") for weight in ("Regular", "Semibold")]
    return bytes(resvg_py.svg_to_bytes(svg, width=width, font_files=fonts, font_family=FONT))
