"""Draws rate against usage or release date as a picture, and lays out the labels for Plotly."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from heldout.boards import notation, wording
from leaderboard.boards.excerpt import Excerpt
from leaderboard.pictures.axes import Plane
from leaderboard.pictures.canvas import PAGE, Canvas, fitted, text_width
from leaderboard.pictures.colours import colours
from leaderboard.pictures.labels import Point, place_labels
from leaderboard.pictures.scatter_data import Dot, Scatter
from leaderboard.pictures.slide import HEIGHT, MARGIN, WIDTH, footnote_marks, slide

MOST_DOTS = 25
# With more dots than this, or long names, each has a number, and a key beside the chart names it.
FEW = 10
# Where that key begins.
KEY_LEFT = 1030
# The font size of Plotly's labels, as in scatter.js, and how much wider they are in bold.
LABEL_SIZE, BOLD = 11, 1.1


class Screen(NamedTuple):
    """The sizes of Plotly's plot, without its margins, as charts.css and scatter.js make it."""

    is_narrow: bool
    height: int
    widths: tuple[int, ...]
    # With more dots than this, only the frontier is named.
    most_named: int


SCREENS = (
    Screen(True, 292, (230, 270, 320, 410, 520), 8),
    Screen(False, 340, (510, 760, 940, 1070), 40),
)


def scatter_picture(view: Excerpt, chart: Scatter) -> str:
    board, measure = chart.board, chart.measure
    dots = sorted(chart.drawn, key=lambda dot: (not dot.on_frontier, dot.row.rank))[:MOST_DOTS]
    dots.sort(key=lambda dot: dot.row.rank or 0)
    excerpt = view.of([dot.row for dot in dots])
    subject = f"{chart.metric} against {measure.noun} per attempt"
    canvas, top, bottom = slide(excerpt, subject, _footnote(dots))
    if not dots:
        empty = f"No ranked configuration in this view has a {measure.noun} to draw."
        canvas.text(MARGIN, HEIGHT / 2, empty, 32, style="muted")
        return canvas.svg(board.title)
    names = {dot.row.profile.id: wording.short_names(board)[dot.row.profile.id] for dot in dots}
    is_few = len(dots) <= FEW and all(text_width(name, 21) < 340 for name in names.values())
    shown = replace(chart, dots=dots)
    right = WIDTH - MARGIN if is_few else KEY_LEFT - 36
    plane = Plane(*shown.axes, MARGIN + 52, top, right, bottom - 50)
    _draw_dots(canvas, plane, shown, size=19)
    if is_few:
        labels = [
            name + footnote_marks(excerpt, dot.row) + " (est.)" * dot.is_estimated
            for name, dot in zip(names.values(), dots, strict=True)
        ]
        _draw_labels(canvas, plane, shown, dict(enumerate(labels)), 21)
    else:
        _draw_labels(canvas, plane, shown, {n: str(n + 1) for n in range(len(dots))}, 19)
        short = fitted(names, 17, WIDTH - MARGIN - KEY_LEFT - 228)
        labels = [short[dot.row.profile.id] + footnote_marks(excerpt, dot.row) for dot in dots]
        _draw_key(canvas, shown, labels, top, bottom)
    return canvas.svg(f"{board.title}. {subject}")


def scatter_stand_in(chart: Scatter) -> str:
    canvas = Canvas(1100, 440, PAGE)
    plane = Plane(*chart.axes, 56, 12, 1084, 392)
    _draw_dots(canvas, plane, chart, size=13)
    places = {chart.drawn[at].row.profile.id: at for at in _to_name(chart, FEW)[:FEW]}
    names = fitted({key: wording.short_names(chart.board)[key] for key in places}, 12, 220)
    _draw_labels(canvas, plane, chart, {places[key]: names[key] for key in places}, 12)
    return canvas.svg()


def label_layouts(chart: Scatter, names: Sequence[str]) -> list[dict[str, object]]:
    """Where Plotly puts the names of `chart.drawn`, for each of several sizes of the plot.

    A layout also serves any wider plot: stretching moves dots and labels apart, never together.
    Each label is its dot's index, its offset from that dot, its side, and its width.
    """
    layouts: list[dict[str, object]] = []
    # The dots on a plot of 1 by 1 pixels.
    unit = _positions(Plane(*chart.axes, 0, 0, 1, 1), chart)
    for screen in SCREENS:
        widths = {
            at: _label_width(names[at], is_bold=chart.drawn[at].on_frontier)
            for at in _to_name(chart, screen.most_named)
        }
        for width in screen.widths:
            dots = [(x * width, y * screen.height) for x, y in unit]
            area = 0, 0, width, screen.height
            placed = place_labels(
                dots, widths, _frontier(chart, dots), area, LABEL_SIZE, leave_out=True
            )
            labels = [
                [at, round(it.x - dots[at][0]), round(it.y - dots[at][1]), it.side, widths[at]]
                for at, it in placed.items()
            ]
            layouts.append({"narrow": screen.is_narrow, "width": width, "labels": labels})
            if len(placed) == len(widths) and not any(it.needs_line for it in placed.values()):
                break  # A wider one could be no better.
    return layouts


def _label_width(name: str, *, is_bold: bool) -> int:
    return math.ceil(text_width(name, LABEL_SIZE) * (BOLD if is_bold else 1)) + 4


def _to_name(chart: Scatter, most: int) -> list[int]:
    """Places in `chart.drawn`: the frontier, and then the rest unless there are too many dots."""
    frontier = [at for at, dot in enumerate(chart.drawn) if dot.on_frontier]
    rest = [at for at, dot in enumerate(chart.drawn) if not dot.on_frontier]
    return frontier + rest if len(chart.drawn) <= most else frontier


def _footnote(dots: list[Dot]) -> str:
    notes = [
        "Upright lines are 95% intervals. The steps join those that no other shown beats on both."
    ]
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
    for dot in reversed(chart.drawn):
        radius = size * (0.3 if is_crowded else 0.45)
        canvas.dot(
            *plane.at(dot.x, dot.rate),
            radius,
            _colour(canvas, chart, dot),
            hollow=bool(dot.caveats),
        )


def _colour(canvas: Canvas, chart: Scatter, dot: Dot) -> str:
    return canvas.theme.palette[colours(chart.board)[dot.row.profile.id]]


def _draw_labels(
    canvas: Canvas, plane: Plane, chart: Scatter, texts: Mapping[int, str], size: float
) -> None:
    """`texts` are by their dots' places in `chart.drawn`."""
    widths = {place: text_width(text, size) for place, text in texts.items()}
    dots, area = _positions(plane, chart), (plane.left, plane.top, plane.right, plane.bottom)
    placed = place_labels(dots, widths, _frontier(chart, dots), area, size, leave_out=False)
    for place, label in placed.items():
        if label.needs_line:
            (x, y), (_, top, _, bottom) = dots[place], label.box
            end_y = label.y if label.side else min(max(y, top), bottom)
            canvas.line([(x, y), (label.x - label.side * 2, end_y)], canvas.theme.muted, 1, 0.7)
        anchor = ("middle", "start", "end")[label.side]
        canvas.text(label.x, label.y, texts[place], size, anchor=anchor)


def _positions(plane: Plane, chart: Scatter) -> list[Point]:
    return [plane.at(dot.x, dot.rate) for dot in chart.drawn]


def _frontier(chart: Scatter, positions: Sequence[Point]) -> list[Point]:
    return [at for at, dot in zip(positions, chart.drawn, strict=True) if dot.on_frontier]


def _draw_key(canvas: Canvas, chart: Scatter, names: list[str], top: int, bottom: int) -> None:
    pitch = min(36, (bottom - top) / len(names))
    for place, (dot, name) in enumerate(zip(chart.drawn, names, strict=True)):
        y = top + pitch * (place + 0.5)
        canvas.text(KEY_LEFT + 18, y, str(place + 1), 17, anchor="end", style="bold")
        canvas.dot(KEY_LEFT + 34, y, 7, _colour(canvas, chart, dot), hollow=bool(dot.caveats))
        canvas.text(KEY_LEFT + 50, y, name, 17)
        canvas.text(WIDTH - MARGIN - 104, y, notation.percent(dot.rate), 17, anchor="end")
        canvas.text(WIDTH - MARGIN, y, dot.amount_text, 17, anchor="end", style="muted")
