"""pass^k or pass@k against k: a shape for each curve, and room for those that tie."""

from collections.abc import Sequence
from itertools import count, product
from typing import NamedTuple

from leaderboard.pictures.axes import Axis, Plane
from leaderboard.pictures.canvas import PAGE, Canvas

# Marks this close would overlap, and lines this close would hide each other. Shares of the axis.
MARKS_MEET, LINES_MEET = 0.05, 0.008
# In pixels: from one tied line to the next, and across all of them.
LINE_PITCH, WIDEST_BAND = 3, 14


class Shape(NamedTuple):
    # As Plotly calls it.
    name: str
    is_hollow: bool
    sign: str


_NAMES = ("circle", "square", "diamond", "triangle-up", "triangle-down", "star")
SHAPES = [
    Shape(name, is_hollow, sign)
    for (is_hollow, name), sign in zip(product((False, True), _NAMES), "●■◆▲▼★○□◇△▽☆", strict=True)
]


class Curve(NamedTuple):
    """Each list begins at k = 1."""

    rates: Sequence[float]
    # How many marks' widths to the right of its k a mark is drawn. Its height is never changed.
    aside: list[float]
    # How many pixels above a mark's middle the line passes.
    lift: list[float]


def parted(rates: Sequence[Sequence[float]], y: Axis) -> list[Curve]:
    """Marks that would overlap go side by side, and tied lines run alongside each other."""
    curves = [Curve(own, [], []) for own in rates]
    marks_meet, lines_meet = (share * (y.high - y.low) for share in (MARKS_MEET, LINES_MEET))
    # The upper of two tied lines moves the way that raises it, or the move would undo its lift.
    way = -1 if any(own[-1] < own[0] for own in rates) else 1
    for at in range(max(map(len, rates))):
        here = [curve for curve in curves if at < len(curve.rates)]
        for group in _groups(here, at, marks_meet):
            columns: list[int] = []
            for curve in group:
                taken = {
                    column
                    for column, other in zip(columns, group, strict=False)
                    if abs(other.rates[at] - curve.rates[at]) < marks_meet
                }
                columns.append(next(column for column in count() if column not in taken))
            for curve, column in zip(group, columns, strict=True):
                curve.aside.append(way * (column - max(columns) / 2))
        for group in _groups(here, at, lines_meet):
            pitch = min(LINE_PITCH, WIDEST_BAND / len(group))
            for place, curve in enumerate(group):
                curve.lift.append(round(((len(group) - 1) / 2 - place) * pitch, 1))
    return curves


def _groups(curves: list[Curve], at: int, gap: float) -> list[list[Curve]]:
    """From the highest down, split wherever the next is `gap` or more below."""
    groups: list[list[Curve]] = []
    for curve in sorted(curves, key=lambda curve: -curve.rates[at]):
        if not groups or groups[-1][-1].rates[at] - curve.rates[at] >= gap:
            groups.append([])
        groups[-1].append(curve)
    return groups


def widest_tie(curves: Sequence[Curve]) -> float:
    """The most marks that are side by side."""
    return 1 + 2 * max(steps for curve in curves for steps in curve.aside)


def k_axis(curves: Sequence[Curve]) -> Axis:
    largest = max(len(curve.rates) for curve in curves)
    ticks = [(float(k), str(k)) for k in range(1, largest + 1, -(-largest // 10))]
    room = 0.45 if widest_tie(curves) > 4 or largest > 4 else 0.25
    return Axis("Attempts (k)", 1 - room, largest + room, ticks)


def curves_stand_in(curves: Sequence[Curve], y_axis: Axis, colours: Sequence[int]) -> str:
    """Shown until Plotly has loaded."""
    canvas = Canvas(560, 320, PAGE)
    plane = Plane(k_axis(curves), y_axis, 44, 14, 548, 276)
    plane.draw(canvas, 13)
    pitch = min(12, 0.8 * (plane.at(2, 0)[0] - plane.at(1, 0)[0]) / widest_tie(curves))
    for curve, colour, shape in zip(curves, colours, SHAPES, strict=False):
        places = [plane.at(k, rate) for k, rate in enumerate(curve.rates, 1)]
        marks = [(x + steps * pitch, y) for (x, y), steps in zip(places, curve.aside, strict=True)]
        line = [(x, y - lift) for (x, y), lift in zip(marks, curve.lift, strict=True)]
        canvas.line(line, PAGE.palette[colour], 1.75)
        for x, y in marks:
            canvas.text(x, y, shape.sign, 13, anchor="middle", colour=PAGE.palette[colour])
    return canvas.svg()
