"""An SVG badge with one profile's result on a board."""

from dataclasses import replace
from unicodedata import east_asian_width

from django.http import HttpRequest, HttpResponse

from heldout.boards import notation, wording
from heldout.boards.refusals import NotFound
from heldout.boards.values import Board, Row
from leaderboard.boards.build import cached_board
from leaderboard.boards.gate import admit
from leaderboard.boards.selection import Selection, SuiteState
from leaderboard.pictures.canvas import NOT_IN_XML
from leaderboard.rendering.errors import public_page
from leaderboard.rendering.page_cache import cached_response, render_page

PADDING = 7


@public_page
def badge(request: HttpRequest, slug: str, profile_id: str) -> HttpResponse:
    selection, state = admit(request, slug)
    return cached_response(
        request,
        ("badge", selection.whole, state, profile_id),
        lambda: _render(_board_with(profile_id, selection.whole, state), profile_id),
        "image/svg+xml; charset=utf-8",
    )


def _board_with(profile_id: str, selection: Selection, state: SuiteState) -> Board:
    """With no version named, the newest that has the profile, so that a badge outlives one."""
    board = cached_board(selection, state)
    is_free = (selection.version, selection.revision) == (None, None)
    for label in board.versions[-2::-1] if is_free else ():
        if any(row.profile.id == profile_id for row in board.rows):
            break
        board = cached_board(replace(selection, version=label), state)
    return board


def _render(board: Board, profile_id: str) -> bytes:
    row = next((row for row in board.rows if row.profile.id == profile_id), None)
    if row is None:
        raise NotFound("This board has no such profile. Its ranking lists those that it has.")
    scope = [wording.clipped(text, 36) for text in (board.title, board.category) if text]
    if board.version != board.versions[-1]:
        scope[0] += f" (version {wording.clipped(board.version, 20)})"
    name = wording.short_names(board)[profile_id]
    texts = [NOT_IN_XML.sub(" ", text) for text in (": ".join(scope), name, _result(board, row))]
    fills = ["#2a3336", "#535e61", "#0f6e7c" if row.rank else "#697679"]
    parts, left = [], 0
    for text, fill in zip(texts, fills, strict=True):
        length = _length(text)
        parts.append({"text": text, "fill": fill, "left": left, "length": length})
        left += length + 2 * PADDING
    label = ", ".join(texts)
    return render_page("board/badge.svg", parts=parts, width=left, padding=PADDING, label=label)


def _result(board: Board, row: Row) -> str:
    if row.rate is None:
        return "no graded attempts"
    parts = [f"{notation.percent(row.rate)} ({notation.interval(row.interval)})"]
    if board.rules.attempts != "all":
        parts.append(wording.attempts_name(board.rules.attempts, board.rules.best_of))
    if row.tasks < len(board.tasks):
        parts.append(f"{row.tasks:,} of {len(board.tasks):,} tasks")
    place = f"rank {notation.rank_range(row.rank_range)} of {len(board.ranked):,}"
    return " · ".join(
        filter(None, [*parts, place if row.rank else "unranked", wording.reported(row.provenance)])
    )


def _length(text: str) -> int:
    """An estimate in pixels, to which the viewer fits the text, whatever its font."""

    def width(sign: str) -> float:
        if east_asian_width(sign) in ("W", "F") or sign in "%mwMW…":
            return 11
        return 3.8 if sign in " .,:·()-/fijlrtI" else 7.6 if sign.isupper() else 6.8

    return round(sum(map(width, text)))
