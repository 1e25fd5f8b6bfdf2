"""The ranking as a picture."""

from collections.abc import Callable

from heldout.boards import notation, wording
from heldout.boards.analysis.verdict import sentence_of
from heldout.boards.values import Board, Row
from leaderboard.boards.excerpt import Excerpt
from leaderboard.pictures.canvas import WIDER, Canvas, fitted, text_width
from leaderboard.pictures.colours import colours
from leaderboard.pictures.slide import HEIGHT, MARGIN, WIDTH, footnote_marks, slide

MOST_ROWS = 25
# Where the names begin, the furthest that the bars may begin, and where they end.
NAMES, LAST_START, FIGURES = MARGIN + 52, 800, 1230


def ranking_picture(view: Excerpt, most: int = MOST_ROWS, height: int = HEIGHT) -> str:
    rows = view.board.ranked[:most]
    excerpt = view.of(rows)
    board = excerpt.board
    note = "Whiskers are 95% Wilson intervals: a small gap between two rows may be chance."
    canvas, top, bottom = slide(excerpt, wording.metric_name(board.rules), note, height)
    floor = bottom - 24
    if not rows:
        empty = "No configuration in this view is ranked."
        empty = empty if view.board.rows else "".join(sentence_of(view.board))
        canvas.text(MARGIN, height / 2, empty, 32, style="muted")
        return canvas.svg(board.title)
    pitch = min(88, (floor - top) / len(rows))
    floor = round(top + pitch * len(rows))
    size = min(28, pitch * 0.68)
    middles = [top + pitch * (place + 0.5) for place in range(len(rows))]
    start = NAMES + _draw_names(canvas, board, rows, middles, size, on_two_lines=pitch >= 60) + 24

    def along(rate: float) -> float:
        return start + rate * (FIGURES - start)

    for quarter in range(5):
        x = along(quarter / 4)
        canvas.line([(x, top), (x, floor)], canvas.theme.line, 1.5)
        canvas.text(x, floor + 18, f"{quarter * 25}%", 18, anchor="middle", style="muted")
    for row, y in zip(rows, middles, strict=True):
        canvas.text(NAMES - 18, y, str(row.rank), size, anchor="end", style="muted")
        _draw_bar(
            canvas,
            row,
            along,
            y,
            min(pitch * 0.62, 36),
            canvas.theme.palette[colours(board)[row.profile.id]],
        )
        canvas.text(FIGURES + 124, y, notation.percent(row.rate), size, anchor="end", style="bold")
        if signs := footnote_marks(excerpt, row):
            canvas.text(FIGURES + 128, y, signs, size)
        interval = notation.interval(row.interval)
        canvas.text(WIDTH - MARGIN, y, interval, min(size, 21), anchor="end", style="muted")
    return canvas.svg(f"{board.title}. {''.join(sentence_of(board))}")


def _draw_names(
    canvas: Canvas,
    board: Board,
    rows: list[Row],
    middles: list[float],
    size: float,
    on_two_lines: bool,
) -> float:
    """Returns the width that they take."""
    alike, room = wording.lookalikes(board), LAST_START - NAMES - 24
    profiles = [row.profile for row in rows]
    setups = {p.id: p.id if p.id in alike else " / ".join(wording.setup(p)) for p in profiles}
    if not on_two_lines:
        setups = fitted(
            {key: text and f" / {text}" for key, text in setups.items()}, size, room / 2
        )
        left = room - max(text_width(text, size) for text in setups.values())
        models = fitted({p.id: p.model_name for p in profiles}, size, left)
        whole = {key: models[key] + setups[key] for key in models}
        for name, y in zip(whole.values(), middles, strict=True):
            canvas.text(NAMES, y, name, size)
        return min(room, max(text_width(name, size) for name in whole.values()))
    models = fitted({p.id: p.model_name for p in profiles}, size * WIDER, room)
    under = {p.id: " · ".join(filter(None, [p.organisation, setups[p.id]])) for p in profiles}
    for model, setup, y in zip(
        models.values(), fitted(under, 20, room).values(), middles, strict=True
    ):
        canvas.text(NAMES, y - 12 * bool(setup), model, size, style="bold")
        canvas.text(NAMES, y + 17, setup, 20, style="muted")
    widths = [text_width(models[p.id], size * WIDER) for p in profiles]
    return min(room, max(*widths, *(text_width(text, 20) for text in under.values())))


def _draw_bar(
    canvas: Canvas, row: Row, along: Callable[[float], float], y: float, height: float, colour: str
) -> None:
    rate, (low, high) = along(row.rate or 0), map(along, row.interval or (0, 0))
    canvas.box(along(0), y - height / 2, rate - along(0), height, colour, 0.38)
    canvas.box(rate - 2, y - height / 2, 4, height, colour)
    canvas.line([(low, y), (high, y)], canvas.theme.ink, 1.5)
    for end in (low, high):
        canvas.line([(end, y - height / 4), (end, y + height / 4)], canvas.theme.ink, 1.5)
