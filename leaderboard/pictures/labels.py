"""Decides where the labels of a chart's dots go, for the pictures and for Plotly alike."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

Point = tuple[float, float]
# Left, top, right and bottom. Plain tuples, since a page compares very many.
Box = tuple[float, float, float, float]
# Its two ends.
Line = tuple[float, float, float, float]

# How far from its dot a label may be, in units of the font's size, and in which directions.
GAPS = (0.8, 1.6, 2.8, 4.2, 6, 8)
DIRECTIONS = ((1, 0), (-1, 0), (1, -1), (-1, -1), (1, 1), (-1, 1), (0, -1), (0, 1))
_PLACES = [(n, gap, *direction) for n, gap in enumerate(GAPS) for direction in DIRECTIONS]
LINE_HEIGHT = 1.25
# Of the plot's width.
WIDEST = 0.85
# A line through more dots than this could belong to any of them.
MOST_DOTS_CROSSED = 2
# The cost of each flaw of a place. Going out to the next of GAPS costs 1.
LINE_ALONG_THE_WHISKER, LINE_OVER_A_DOT, BESIDE_ANOTHER_DOT = 2, 7, 4
# A name with one of these gives way to a short label.
CROSSES_A_LINE, ON_THE_FRONTIER, OVERLAPS, OUTSIDE = 20, 30, 40, 60


class Label(NamedTuple):
    # The end of the text that is nearest its dot, or the middle for one above or below it.
    x: float
    y: float
    # -1 if the text runs to the left from there, 1 if to the right, and 0 if it is centred.
    side: int
    box: Box
    # Whether it takes a line to tell which dot it belongs to.
    needs_line: bool = False
    # Whether its name had no room.
    is_short: bool = False
    # Whether it is inside the plot, and off every dot, label and step.
    is_clear: bool = True


def place_labels(
    dots: Sequence[Point],
    widths: Mapping[int, float],
    frontier: Sequence[Point],
    area: Box,
    size: float,
    short_width: float,
) -> dict[int, Label]:
    """Gives each label the nearest free place around its dot, all in pixels.

    `widths` has the width of each label by its dot's index, and the first choose first. `size` is
    the font's. One with no free place becomes `short_width` wide, and gets the least bad.
    """
    radius = size * 0.55
    marks = [(x - radius, y - radius, x + radius, y + radius) for x, y in dots]
    steps = [
        step
        for (x, y), (next_x, next_y) in pairwise(sorted(frontier))
        for step in ((x, y - 1, next_x, y + 1), (next_x - 2, next_y, next_x + 2, y))
    ]
    placed: dict[int, Label] = {}
    boxes: list[Box] = []
    lines: list[Line] = []
    for index, width in widths.items():
        x, y = dot = dots[index]
        # Only what is within reach matters, and a large board has hundreds of dots.
        fits = width < (area[2] - area[0]) * WIDEST
        across, up = (
            (width if fits else short_width) + size * (GAPS[-1] + 1),
            size * (GAPS[-1] * 1.2 + LINE_HEIGHT),
        )
        reach = x - across, y - up, x + across, y + up
        near = _overlapping(reach, marks)
        close = _overlapping((x - size, y - size, x + size, y + size), near)
        # A dot that touches this one is beside all of its places alike.
        touching = _overlapping((x - 2, y - 2, x + 2, y + 2), close)
        around = _Surroundings(
            marks=near,
            other_marks=[mark for mark in near if mark not in touching],
            steps=_overlapping(reach, steps),
            labels=_overlapping(reach, boxes),
            lines=lines,
        )
        named = _best_place(dot, width, size, area, around) if fits else None
        is_short = not named or named[0] >= CROSSES_A_LINE
        cost, label = (
            named if named and not is_short else _best_place(dot, short_width, size, area, around)
        )
        placed[index] = label._replace(
            needs_line=cost > 0 or len(close) > 1,
            is_short=is_short,
            is_clear=cost < ON_THE_FRONTIER,
        )
        boxes.append(label.box)
        lines.append((x, y, label.x, label.y))
    return placed


class _Surroundings(NamedTuple):
    """What a label should keep clear of."""

    marks: list[Box]
    other_marks: list[Box]
    steps: list[Box]
    labels: list[Box]
    lines: list[Line]


def _best_place(
    dot: Point, width: float, size: float, area: Box, around: _Surroundings
) -> tuple[float, Label]:
    half, taken = size * LINE_HEIGHT / 2, around.labels + around.marks
    lowest, best = math.inf, None
    for distance, gap, side, down in _PLACES:
        if lowest <= distance:
            break
        x = dot[0] + side * gap * size
        y = dot[1] + down * (gap * size * (0.75 if side else 1.2) + half)
        left = x + (side - 1) * width / 2
        box = left, y - half, left + width, y + half
        if left < area[0] or box[1] < area[1] or box[2] > area[2] or box[3] > area[3]:
            cost = OUTSIDE
        elif obstacle := _first_overlap(box, taken):
            cost = distance + OVERLAPS
            # It is likely to be in the way of the next places too.
            taken.insert(0, obstacle)
        else:
            cost = distance + _flaws(box, (*dot, x, y), size, around)
        if cost < lowest:
            lowest, best = cost, Label(x, y, side, box)
    assert best
    return lowest, best


def _flaws(box: Box, line: Line, size: float, around: _Surroundings) -> int:
    """The cost of a place that overlaps no dot or label. `line` leads to it from its dot."""
    if _first_overlap(box, around.steps):
        return ON_THE_FRONTIER
    if _crossings(around.lines, [box]) or _crossings([line], around.labels):
        return CROSSES_A_LINE
    dots_crossed = _crossings([line], around.other_marks)
    if dots_crossed > MOST_DOTS_CROSSED:
        return CROSSES_A_LINE
    beside = box[0] - size, line[3], box[2] + size, line[3]
    return (
        BESIDE_ANOTHER_DOT * bool(_first_overlap(beside, around.other_marks))
        + LINE_ALONG_THE_WHISKER * (line[0] == line[2])
        + LINE_OVER_A_DOT * bool(dots_crossed)
    )


def _overlapping(box: Box, others: Sequence[Box]) -> list[Box]:
    left, top, right, bottom = box
    return [
        it for it in others if it[1] < bottom and top < it[3] and it[0] < right and left < it[2]
    ]


def _first_overlap(box: Box, others: Sequence[Box]) -> Box | None:
    left, top, right, bottom = box
    for other in others:
        if other[1] < bottom and top < other[3] and other[0] < right and left < other[2]:
            return other
    return None


def _crossings(lines: Sequence[Line], boxes: Sequence[Box]) -> int:
    found = 0
    for x, y, end_x, end_y in lines:
        for left, top, right, bottom in boxes:
            if (y < top and end_y < top) or (y > bottom and end_y > bottom):
                continue
            if (x < left and end_x < left) or (x > right and end_x > right):
                continue
            # Whether the box reaches the line, measured at right angles to it.
            dx, dy = end_x - x, end_y - y
            off = dx * (top + bottom - 2 * y) - dy * (left + right - 2 * x)
            found += abs(off) <= abs(dx) * (bottom - top) + abs(dy) * (right - left)
    return found
