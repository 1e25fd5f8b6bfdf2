"""Draws rate against usage or release date as a picture."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

from heldout.boards import notation
from leaderboard.boards.excerpt import Excerpt
from leaderboard.pictures.axes import Plane
from leaderboard.pictures.canvas import PAGE, Canvas, fitted, text_width
from leaderboard.pictures.colours import colours
from leaderboard.pictures.labels import Label
from leaderboard.pictures.scatter_data import Dot, Scatter
from leaderboard.pictures.scatter_labels import (
    full_names,
    label_names,
    letters_of,
    place_on,
    positions,
    to_label,
)
from leaderboard.pictures.slide import HEIGHT, MARGIN, WIDTH, footnote_marks, slide

MOST_DOTS = 25
# Up to so many dots are named in larger type, and in the picture that stands in for Plotly's.
FEW = 10
# The key's font size, the room for its names at most, and the room for all else in it.
KEY_SIZE, KEY_NAMES, KEY_REST = 17, 600, 236


def scatter_picture(view: Excerpt, chart: Scatter) -> str:
    """Every dot has its name beside it. If one has no room, all have letters and a key."""
    board, measure = chart.board, chart.measure
    dots = sorted(chart.drawn, key=lambda dot: (not dot.on_frontier, dot.row.rank))[:MOST_DOTS]
    dots.sort(key=lambda dot: dot.row.rank or 0)
    excerpt = view.of([dot.row for dot in dots])
    subject = f"{chart.metric} against {measure.noun} per attempt"
    canvas, top, bottom = slide(excerpt, subject, _footnote(chart, dots))
    if not dots:
        empty = f"No ranked configuration in this view has a {measure.noun} to draw."
        canvas.text(MARGIN, HEIGHT / 2, empty, 32, style="muted")
        return canvas.svg(board.title)
    shown, size = replace(chart, dots=dots), 21 if len(dots) <= FEW else 17
    names = [label_names(board)[dot.row.profile.id] for dot in dots]
    signs = [footnote_marks(excerpt, dot.row) for dot in dots]
    texts = {
        at: names[at] + signs[at] + " (est.)" * dots[at].is_estimated for at in to_label(shown)
    }
    plane = Plane(*shown.axes, MARGIN + 52, top, WIDTH - MARGIN, bottom - 50)
    placed = place_on(plane, shown, {at: text_width(it, size) for at, it in texts.items()}, size)
    if any(label.is_short for label in placed.values()):
        texts = letters_of(shown, texts)
        short = fitted({str(at): names[at] for at in texts}, KEY_SIZE, KEY_NAMES)
        key = [(it, dots[at], short[str(at)] + signs[at]) for at, it in texts.items()]
        plane = plane._replace(right=_draw_key(canvas, shown, key, top, bottom) - 36)
        placed = place_on(plane, shown, dict.fromkeys(placed, math.inf), size)
    _draw_dots(canvas, plane, shown, size=19)
    _draw_labels(canvas, plane, shown, texts, placed, size)
    return canvas.svg(f"{board.title}. {subject}")


def scatter_stand_in(chart: Scatter) -> str:
    canvas, names = Canvas(1100, 440, PAGE), label_names(chart.board)
    plane = Plane(*chart.axes, 56, 12, 1084, 392)
    texts = {at: names[chart.drawn[at].row.profile.id] for at in to_label(chart)[:FEW]}
    placed = place_on(plane, chart, {at: text_width(it, 12) for at, it in texts.items()}, 12)
    _draw_dots(canvas, plane, chart, size=13)
    _draw_labels(
        canvas, plane, chart, texts, {at: it for at, it in placed.items() if not it.is_short}, 12
    )
    return canvas.svg()


def _footnote(chart: Scatter, dots: list[Dot]) -> str:
    noun = chart.measure.noun
    notes = [
        f"Upright lines are 95% intervals. The steps join the best rates shown for their {noun}."
    ]
    if len(dots) < len(chart.drawn):
        notes.append("The other dots are the highest ranked.")
    prices = [dot.row.price for dot in dots if dot.is_estimated and dot.row.price]
    if prices:
        day = notation.day(max(price.date for price in prices))
        notes.append(f"Est. is from tokens, at prices up to {day}.")
    if any(dot.caveats for dot in dots):
        notes.append("A hollow dot is in doubt.")
    return " ".join(notes)


def _draw_dots(canvas: Canvas, plane: Plane, chart: Scatter, size: float) -> None:
    plane.draw(canvas, size)
    is_crowded = len(chart.drawn) > 2 * MOST_DOTS
    steps = [plane.at(dot.x, dot.rate) for dot in reversed(chart.frontier) if dot.amount]
    for (x, y), (next_x, next_y) in pairwise(steps):
        canvas.line([(x, y), (next_x, y), (next_x, next_y)], canvas.theme.muted, size / 12)
    for dot in chart.frontier if is_crowded else chart.drawn:
        ends = [plane.at(dot.x, end) for end in dot.row.interval or ()] if dot.amount else []
        canvas.line(ends, _colour(canvas, chart, dot), size / 9, 0.35)
    names = full_names(chart.board)
    radius = size * (0.3 if is_crowded else 0.45)
    for dot, place in zip(chart.drawn[::-1], positions(plane, chart)[::-1], strict=True):
        canvas.dot(
            *place,
            radius,
            _colour(canvas, chart, dot),
            hollow=bool(dot.caveats),
            name=names[dot.row.profile.id],
        )


def _colour(canvas: Canvas, chart: Scatter, dot: Dot) -> str:
    return canvas.theme.palette[colours(chart.board)[dot.row.profile.id]]


def _draw_labels(
    canvas: Canvas,
    plane: Plane,
    chart: Scatter,
    texts: Mapping[int, str],
    placed: Mapping[int, Label],
    size: float,
) -> None:
    """`texts` and `placed` are by their dots' places in `chart.drawn`."""
    dots = positions(plane, chart)
    for place, label in placed.items():
        (x, y), (left, top, right, bottom) = dots[place], label.box
        # A whisker behind it fades, but can still be followed.
        canvas.box(left, top + 2, right - left, bottom - top - 4, canvas.theme.paper, 0.7)
        # A name that is not level with its dot may be nearer to another.
        if label.needs_line or label.y != y:
            end = label.x - label.side * 2, label.y if label.side else min(max(y, top), bottom)
            share = size / 2 / math.dist((x, y), end)
            edge = x + (end[0] - x) * share, y + (end[1] - y) * share
            canvas.line([edge, end], canvas.theme.muted, 1, 0.8)
        anchor = ("middle", "start", "end")[label.side]
        style = "bold" * chart.drawn[place].on_frontier
        canvas.text(label.x, label.y, texts[place], size, anchor=anchor, style=style)


def _draw_key(
    canvas: Canvas, chart: Scatter, lines: list[tuple[str, Dot, str]], top: int, bottom: int
) -> float:
    """A line is a letter, its dot and its name. Returns where the key begins."""
    pitch, right = min(36, (bottom - top) / len(lines)), WIDTH - MARGIN
    left = right - KEY_REST - max(text_width(name, KEY_SIZE) for _, _, name in lines)
    for place, (letter, dot, name) in enumerate(lines):
        y = top + pitch * (place + 0.5)
        canvas.text(left + 8, y, letter, KEY_SIZE, anchor="middle", style="bold")
        canvas.dot(left + 34, y, 7, _colour(canvas, chart, dot), hollow=bool(dot.caveats))
        canvas.text(left + 50, y, name, KEY_SIZE)
        canvas.text(right - 104, y, notation.percent(dot.rate), KEY_SIZE, anchor="end")
        canvas.text(right, y, dot.amount_text, KEY_SIZE, anchor="end", style="muted")
    return left
