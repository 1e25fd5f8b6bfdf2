"""Rate against usage or release date: as a picture, and as a placeholder for Plotly."""

from itertools import pairwise, product
from typing import NamedTuple

from heldout.boards import notation, wording
from leaderboard.boards.excerpt import Excerpt
from leaderboard.pictures.axes import Plane
from leaderboard.pictures.canvas import PAGE, Canvas, fitted, text_width
from leaderboard.pictures.colours import colours
from leaderboard.pictures.scatter_data import Dot, Scatter
from leaderboard.pictures.slide import HEIGHT, MARGIN, WIDTH, signs_of, slide

MOST_DOTS = 25
# With more dots than this, or long names, each has a number, and a key beside the chart names it.
FEW = 10
KEY = 1030


class Box(NamedTuple):
    """A rectangle, positioned by its centre."""

    x: float
    y: float
    width: float
    height: float

    def overlaps(self, other: "Box") -> bool:
        apart = abs(self.x - other.x) * 2, abs(self.y - other.y) * 2
        return apart[0] < self.width + other.width and apart[1] < self.height + other.height


def scatter_picture(view: Excerpt, chart: Scatter) -> str:
    board, measure = chart.board, chart.measure
    dots = sorted(chart.drawn, key=lambda dot: (not dot.on_frontier, dot.row.rank))[:MOST_DOTS]
    dots.sort(key=lambda dot: dot.row.rank or 0)
    excerpt = view.of([dot.row for dot in dots])
    subject = f"{chart.metric} against {measure.noun} per attempt"
    canvas, top, bottom = slide(excerpt, subject, _note(dots))
    if not dots:
        empty = f"No ranked configuration in this view has a {measure.noun} to draw."
        canvas.text(MARGIN, HEIGHT / 2, empty, 32, style="muted")
        return canvas.svg(board.title)
    names = {dot.row.profile.id: wording.short_names(board)[dot.row.profile.id] for dot in dots}
    is_few = len(dots) <= FEW and all(text_width(name, 21) < 340 for name in names.values())
    shown = chart.with_dots(dots)
    right = WIDTH - MARGIN if is_few else KEY - 36
    plane = Plane(*shown.axes, MARGIN + 52, top, right, bottom - 50)
    _plot(canvas, plane, shown, size=19)
    if is_few:
        labels = [
            name + signs_of(excerpt, dot.row) + " (est.)" * dot.is_estimated
            for name, dot in zip(names.values(), dots, strict=True)
        ]
        _label(canvas, plane, dots, labels, 21)
    else:
        _label(canvas, plane, dots, [str(n) for n in range(1, len(dots) + 1)], 19)
        short = fitted(names, 17, WIDTH - MARGIN - KEY - 228)
        labels = [short[dot.row.profile.id] + signs_of(excerpt, dot.row) for dot in dots]
        _key(canvas, shown, labels, top, bottom)
    return canvas.svg(f"{board.title}. {subject}")


def scatter_stand_in(chart: Scatter) -> str:
    canvas = Canvas(1100, 440, PAGE)
    plane = Plane(*chart.axes, 56, 12, 1084, 392)
    _plot(canvas, plane, chart, size=13)
    named = chart.drawn if len(chart.drawn) <= FEW else [d for d in chart.frontier if d.amount]
    names = {
        dot.row.profile.id: wording.short_names(chart.board)[dot.row.profile.id]
        for dot in named[:FEW]
    }
    _label(canvas, plane, named[:FEW], list(fitted(names, 12, 220).values()), 12)
    return canvas.svg()


def _note(dots: list[Dot]) -> str:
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


def _plot(canvas: Canvas, plane: Plane, chart: Scatter, size: float) -> None:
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


def _label(canvas: Canvas, plane: Plane, dots: list[Dot], labels: list[str], size: float) -> None:
    """Puts each label in the nearest free place, with a line back to its dot."""
    places = [plane.at(dot.x, dot.rate) for dot in dots]
    taken = [Box(x, y, size, size) for x, y in places]
    steps = sorted(place for place, dot in zip(places, dots, strict=True) if dot.on_frontier)
    for (x, y), (next_x, next_y) in pairwise(steps):
        taken.append(Box((x + next_x) / 2, y, next_x - x, 2))
        taken.append(Box(next_x, (y + next_y) / 2, 2, y - next_y))
    sides = ((1, 0), (-1, 0), (1, -1), (-1, -1), (1, 1), (-1, 1), (0, -1), (0, 1))
    for (x, y), label in zip(places, labels, strict=True):
        width, height = text_width(label, size), size * 1.1
        options = [
            (
                Box(x + dx * (gap + width / 2), y + dy * (gap * 0.7 + height / 2), width, height),
                dx,
                gap,
            )
            for gap, (dx, dy) in product([size * n for n in (0.75, 1.6, 2.8, 4.2, 6, 8)], sides)
        ]
        box, dx, gap = next(
            (each for each in options if _is_free(each[0], taken, plane)), options[0]
        )
        taken.append(box)
        edge = box.x - dx * width / 2
        if (
            gap > size
            or sum(abs(x - a) < size * 2 and abs(y - b) < size * 2 for a, b in places) > 1
        ):
            end = (
                (edge - dx * 2, box.y)
                if dx
                else (edge, box.y + (height if y > box.y else -height) / 2)
            )
            canvas.line([(x, y), end], canvas.theme.muted, 1, 0.7)
        canvas.text(edge, box.y, label, size, anchor=("middle", "start", "end")[dx])


def _is_free(box: Box, taken: list[Box], plane: Plane) -> bool:
    across = plane.left + box.width / 2 <= box.x <= plane.right - box.width / 2
    return (
        across
        and plane.top <= box.y <= plane.bottom - box.height / 2
        and not any(map(box.overlaps, taken))
    )


def _key(canvas: Canvas, chart: Scatter, names: list[str], top: int, bottom: int) -> None:
    pitch = min(36, (bottom - top) / len(names))
    for place, (dot, name) in enumerate(zip(chart.drawn, names, strict=True)):
        y = top + pitch * (place + 0.5)
        canvas.text(KEY + 18, y, str(place + 1), 17, anchor="end", style="bold")
        canvas.dot(KEY + 34, y, 7, _colour(canvas, chart, dot), hollow=bool(dot.caveats))
        canvas.text(KEY + 50, y, name, 17)
        canvas.text(WIDTH - MARGIN - 104, y, notation.percent(dot.rate), 17, anchor="end")
        canvas.text(WIDTH - MARGIN, y, dot.amount_text, 17, anchor="end", style="muted")
