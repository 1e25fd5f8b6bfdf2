"""Which dots of a chart are labelled, and whether by name or by a letter that a key explains."""

import math
from collections.abc import Collection, Mapping, Sequence
from string import ascii_uppercase
from typing import NamedTuple

from heldout.boards import wording
from heldout.boards.memo import once_per_board
from heldout.boards.values import Board
from leaderboard.pictures.axes import Plane
from leaderboard.pictures.canvas import text_width
from leaderboard.pictures.labels import Label, Point, place_labels
from leaderboard.pictures.scatter_data import Scatter

# With more dots than the first, only the frontier is labelled, and no more of it than the second.
MOST_LABELLED, MOST_OF_FRONTIER = 40, 20
# Names that would cover more of the plot than this cannot be matched to their dots.
MOST_COVERED = 0.25
# The font size of Plotly's labels, as in scatter.js, and how much wider they are in bold.
LABEL_SIZE, BOLD = 11, 1.1
# Not numbers, which would read as ranks. An I would be taken for a whisker.
_ALPHABET = [letter for letter in ascii_uppercase if letter != "I"]
LETTERS = [*_ALPHABET, *(f"A{letter}" for letter in _ALPHABET)]


class Screen(NamedTuple):
    """The sizes of Plotly's plot, without its margins, as charts.css and scatter.js make it."""

    is_narrow: bool
    height: int
    widths: tuple[int, ...]


SCREENS = (Screen(True, 292, (230, 270, 320, 480)), Screen(False, 340, (510, 780, 1040)))


@once_per_board
def full_names(board: Board) -> Mapping[str, str]:
    alike, profiles = wording.lookalikes(board), [row.profile for row in board.rows]
    return {p.id: wording.full_name(p) + f" ({p.id})" * (p.id in alike) for p in profiles}


@once_per_board
def label_names(board: Board) -> Mapping[str, str]:
    """By ID, and never cut: one that is too long for the plot goes in the key."""
    full = full_names(board)
    return {key: full[key] if "…" in it else it for key, it in wording.short_names(board).items()}


def to_label(chart: Scatter) -> list[int]:
    """Places in `chart.drawn`, the frontier first."""
    frontier = [at for at, dot in enumerate(chart.drawn) if dot.on_frontier]
    if len(chart.drawn) <= MOST_LABELLED:
        return frontier + [at for at, dot in enumerate(chart.drawn) if not dot.on_frontier]
    if len(frontier) <= MOST_OF_FRONTIER:
        return frontier
    frontier.sort(key=lambda at: -chart.drawn[at].rate)
    step = (len(frontier) - 1) / (MOST_OF_FRONTIER - 1)
    return [frontier[round(n * step)] for n in range(MOST_OF_FRONTIER)]


def letters_of(chart: Scatter, places: Collection[int]) -> dict[int, str]:
    """From left to right, so that a letter from the key is easy to find."""
    return dict(zip(sorted(places, key=lambda at: chart.drawn[at].x), LETTERS, strict=False))


def place_on(
    plane: Plane, chart: Scatter, widths: Mapping[int, float], size: float
) -> dict[int, Label]:
    """`widths` are by places in `chart.drawn`. A label that is short has room for a letter."""
    dots = positions(plane, chart)
    frontier = [at for at, dot in zip(dots, chart.drawn, strict=True) if dot.on_frontier]
    area = plane.left, plane.top, plane.right, plane.bottom
    return place_labels(dots, widths, frontier, area, size, _letter_width(len(widths), size))


def positions(plane: Plane, chart: Scatter) -> list[Point]:
    _, _, left, top, right, bottom = plane
    return [(left + x * (right - left), bottom - y * (bottom - top)) for x, y in chart.shares]


def label_layouts(chart: Scatter) -> list[dict[str, object]]:
    """Where Plotly puts the labels, for each of several sizes of the plot.

    A layout also serves any wider plot: stretching moves dots and labels apart, never together.
    """
    names, layouts = label_names(chart.board), []
    widths = {
        at: text_width(names[dot.row.profile.id], LABEL_SIZE) * (BOLD if dot.on_frontier else 1) + 4
        for at in to_label(chart)
        for dot in [chart.drawn[at]]
    }
    for screen in SCREENS:
        for width in screen.widths:
            plane = Plane(*chart.axes, 0, 0, width, screen.height)
            placed = _names_if_they_fit(plane, chart, widths)
            if placed is None and width == screen.widths[0]:
                placed = place_on(plane, chart, dict.fromkeys(widths, math.inf), LABEL_SIZE)
            if placed is not None:
                labels = _offsets(plane, chart, placed)
                layouts.append({"narrow": screen.is_narrow, "width": width, "labels": labels})
                if not any(it.needs_line or it.is_short for it in placed.values()):
                    break  # A wider one could be no better.
    return layouts


def _names_if_they_fit(
    plane: Plane, chart: Scatter, widths: Mapping[int, float]
) -> dict[int, Label] | None:
    """A few may still be letters."""
    if sum(widths.values()) * LABEL_SIZE * 1.25 > MOST_COVERED * plane.right * plane.bottom:
        return None
    placed = place_on(plane, chart, widths, LABEL_SIZE)
    return placed if all(label.is_clear for label in placed.values()) else None


def _offsets(plane: Plane, chart: Scatter, placed: Mapping[int, Label]) -> list[Sequence[object]]:
    """Each label's dot, its offset from that dot, its side, its width, and any letter."""
    letters = letters_of(chart, [at for at, label in placed.items() if label.is_short])
    found: list[Sequence[object]] = []
    for at, label in placed.items():
        x, y = plane.at(chart.drawn[at].x, chart.drawn[at].rate)
        width = round(label.box[2] - label.box[0])
        offset = round(label.x - x), round(label.y - y)
        found.append([at, *offset, label.side, width, letters.get(at, "")])
    return found


def _letter_width(labels: int, size: float) -> float:
    return size * (1.05 if labels <= len(_ALPHABET) else 1.6)
