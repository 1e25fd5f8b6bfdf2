"""Read-only routes for a board, its cells and its attempts."""

from typing import Any, get_type_hints

from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.utils.text import compress_sequence
from ninja import Query, Router
from pydantic import create_model

from heldout.boards.attempts import PublicAttempt
from heldout.boards.document import BoardDocument, CellRecord, board_document
from leaderboard.api.problems import Problem
from leaderboard.api.reading import ListedQuery, View, add_route, board_json
from leaderboard.boards.build import board_in_view
from leaderboard.boards.gate import admit
from leaderboard.exports import export_board
from leaderboard.exports.names import file_name
from leaderboard.exports.tables import VIEWS
from leaderboard.page_cache import REVALIDATE, accepts_gzip
from leaderboard.web.turns import InTurns, turn

CONTENT_TYPES = {"json": "application/json", "csv": "text/csv; charset=utf-8"}

router = Router(tags=["boards"])


def board(request: HttpRequest, slug: str, query: Query[ListedQuery]) -> HttpResponseBase:
    return board_json(request, slug, board_document, "board")


def _download(what: str, format: str) -> View:
    def view(request: HttpRequest, slug: str, query: Query[ListedQuery]) -> HttpResponseBase:
        selection, state = admit(request, slug)
        with turn():
            board = board_in_view(selection, state)
            content = export_board(board, what, format)
        headers = {"Cache-Control": REVALIDATE, "Vary": "Accept-Encoding"}
        name = file_name(selection, f"{what}.{format}", board.revision)
        how = "attachment" if format == "csv" else "inline"
        headers["Content-Disposition"] = f'{how}; filename="{name}"'
        if accepts_gzip(request):
            content, headers["Content-Encoding"] = compress_sequence(content), "gzip"
        return StreamingHttpResponse(InTurns(content), CONTENT_TYPES[format], headers=headers)

    return view


def _add_table(what: str, record: type, summary: str) -> None:
    fields: dict[str, Any] = {name: (kind, ...) for name, kind in get_type_hints(record).items()}
    objects = list[create_model(record.__name__, **fields)]  # type: ignore[misc,valid-type]
    add_route(
        router,
        f"/{{slug}}/{what}.json",
        f"{what}_json",
        _download(what, "json"),
        {200: objects, 403: Problem},
        summary=summary,
    )
    _add_csv(what, summary)


def _add_csv(what: str, summary: str) -> None:
    csv = {"description": "OK", "content": {"text/csv": {"schema": {"type": "string"}}}}
    add_route(
        router,
        f"/{{slug}}/{what}.csv",
        f"{what}_csv",
        _download(what, "csv"),
        {200: None, 403: Problem},
        summary=f"{summary}, as CSV",
        openapi_extra={"responses": {200: csv}},
    )


add_route(router, "/{slug}", "board", board, {200: BoardDocument}, summary="A board's ranking")
_add_table("cells", CellRecord, "Every cell that has an attempt")
_add_table("attempts", PublicAttempt, "Every attempt")
_add_csv("ranking", "A board's ranking")
for name in VIEWS:
    _add_csv(name, f"The rows of the {name} view")
