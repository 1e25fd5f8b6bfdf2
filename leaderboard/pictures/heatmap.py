"""The whole board as one picture: configurations down, and tasks across from the hardest."""

from itertools import groupby

import numpy as np

from heldout.boards.analysis.task import hardest_first
from heldout.boards.analysis.view import withheld_until
from heldout.boards.refusals import Withheld
from heldout.boards.values import Board
from heldout.stats.arrays import Floats, ratio

# Beyond these, neighbours share a square, which shows their mean.
MOST_ROWS, MOST_COLUMNS = 250, 500
# From a rate of 0 to a rate of 1, as --heat-0 to --heat-4 in the stylesheet.
LIGHT = ("#f0e2d8", "#bfdade", "#84bcc4", "#4796a2", "#0f6e7c")
DARK = ("#382b27", "#24505a", "#2f7683", "#479eac", "#63c5d3")


def heatmap_picture(board: Board) -> str:
    if board.cells is None:
        raise Withheld(withheld_until(board))
    order = hardest_first(board)
    width, stored = min(len(order), MOST_COLUMNS), board.cells.stored
    column_of = np.argsort(order) * width // max(len(order), 1)
    bands = np.array_split(np.arange(len(board.rows)), min(len(board.rows), MOST_ROWS) or 1)
    strokes: dict[int, list[str]] = {shade: [] for shade in range(len(LIGHT))}
    for y, band in enumerate(bands):
        _, cells = board.cells.pick(band).indexes()
        cells = cells[stored.kept[cells] > 0]
        columns = column_of[stored.task[cells]]
        sums, counts = (
            np.bincount(columns, stored.value[cells], width),
            np.bincount(columns, minlength=width),
        )
        x = 0
        for shade, run in groupby(_shades(ratio(sums, counts))):
            length = len(list(run))
            strokes.get(shade, []).append(f"M{x} {y}h{length}")
            x += length
    light, dark = (
        "".join(f".s{n}{{stroke:{c}}}" for n, c in enumerate(it)) for it in (LIGHT, DARK)
    )
    paths = "".join(f'<path class="s{n}" d="{"".join(own)}"/>' for n, own in strokes.items() if own)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 -0.5 {width} '
        f'{len(bands)}" preserveAspectRatio="none" shape-rendering="crispEdges">'
        f"<style>{light}@media(prefers-color-scheme:dark){{{dark}}}</style>{paths}</svg>"
    )


def _shades(rates: Floats) -> list[int]:
    """The outer two are for exactly 0% and 100%, and -1 is for no result."""
    between = 1 + np.nan_to_num(rates * 3).astype(int)
    return list(np.select([np.isnan(rates), rates <= 0, rates >= 1], [-1, 0, 4], between).tolist())
