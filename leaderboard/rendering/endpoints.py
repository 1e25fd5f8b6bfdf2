"""How a feature declares its routes of the JSON API. `leaderboard.api` lists them all."""

from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Annotated, Any, NamedTuple

from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.utils.text import compress_sequence, slugify
from ninja import Field, Query, Schema
from pydantic import BaseModel, WithJsonSchema
from pydantic_core import to_json

from heldout.boards.analysis.listing import SORTS
from heldout.boards.values import Board
from heldout.suites.manifest import ATTEMPT_RULES
from leaderboard.boards.build import board_in_view
from leaderboard.boards.gate import admit
from leaderboard.exports import ExportTable, as_csv, file_name, flat_table
from leaderboard.rendering.page_cache import REVALIDATE, accepts_gzip, cached_response
from leaderboard.web.turns import InTurns, turn

Handler = Callable[..., HttpResponseBase]
PageNumber = Annotated[str, WithJsonSchema({"type": "integer", "minimum": 1})]
CONTENT_TYPES = {"json": "application/json", "csv": "text/csv; charset=utf-8"}


class Problem(Schema):
    detail: str


class BoardQuery(Schema):
    """Taken as text, so that `Selection` refuses a bad value in the same words as on a page."""

    version: str = Field("", description="By default, the newest.")
    revision: Annotated[str, WithJsonSchema({"type": "integer", "minimum": 0})] = Field(
        default_factory=str, description="Alone, it also names the version that it changed."
    )
    category: str = Field("", description="Count only the tasks of this category.")
    attempts: Annotated[str, WithJsonSchema({"type": "string", "enum": list(ATTEMPT_RULES)})] = (
        Field(default_factory=str, description="By default, the suite's own rule.")
    )


class ListedQuery(BoardQuery):
    organisation: str = Field("", description="Only its rows. Ranks stay as they are.")
    model: str = Field("", description="Only the rows of this model.")
    harness: str = Field("", description="Only the rows of this harness.")
    reviewer: str = Field("", description="Only the rows of this reviewer.")
    verification: Annotated[str, WithJsonSchema({"type": "string", "enum": ["checked"]})] = Field(
        default_factory=str, description="Only the rows that the site's owner ran or verified."
    )
    only: str = Field("", description="Only these profiles: their IDs, with commas between.")
    sort: Annotated[str, WithJsonSchema({"type": "string", "enum": [*SORTS]})] = Field(
        default_factory=str, description="Lowest first, or highest after `-`. Unknown comes last."
    )


class Endpoint(NamedTuple):
    path: str
    # Its URL's name, and its ID in the OpenAPI document.
    name: str
    summary: str
    responses: dict[int, Any]
    handler: Handler
    openapi_extra: dict[str, Any] | None = None
    answers_head: bool = True


def endpoint(
    path: str, name: str, summary: str, schema: Any, *, may_withhold: bool = False
) -> Callable[[Handler], Endpoint]:
    """Decorates a handler that returns `schema`, or 403 under an embargo if `may_withhold`."""
    refusals = (403, 400, 404) if may_withhold else (400, 404)
    return partial(Endpoint, path, name, summary, {200: schema} | dict.fromkeys(refusals, Problem))


def download(
    name: str, format: str, summary: str, schema: Any, write: Callable[[Board], Iterator[bytes]]
) -> Endpoint:
    """A file that is streamed rather than cached, since it can be very large."""

    def handler(request: HttpRequest, slug: str, query: Query[ListedQuery]) -> HttpResponseBase:
        selection, state = admit(request, slug)
        with turn():
            board = board_in_view(selection, state)
            content = write(board)
        headers = {"Cache-Control": REVALIDATE, "Vary": "Accept-Encoding"}
        file = file_name(selection, f"{name}.{format}", board.revision)
        how = "attachment" if format == "csv" else "inline"
        headers["Content-Disposition"] = f'{how}; filename="{file}"'
        if accepts_gzip(request):
            content, headers["Content-Encoding"] = compress_sequence(content), "gzip"
        return StreamingHttpResponse(InTurns(content), CONTENT_TYPES[format], headers=headers)

    path = f"/boards/{{slug}}/{name}.{format}"
    return endpoint(path, f"{name}_{format}", summary, schema, may_withhold=True)(handler)


def csv_download(name: str, summary: str, table: Callable[[Board], ExportTable]) -> Endpoint:
    found = download(name, "csv", f"{summary}, as CSV", None, lambda board: as_csv(table(board)))
    csv = {"description": "OK", "content": {"text/csv": {"schema": {"type": "string"}}}}
    return found._replace(openapi_extra={"responses": {200: csv}})


def _each_row(result: Any) -> Iterator[dict[str, Any]]:
    return (row.model_dump() for row in result.rows)


class TableView(NamedTuple):
    """An analysis of a board that the API serves whole as JSON, and row by row as CSV."""

    name: str
    summary: str
    schema: type[BaseModel]
    analyse: Callable[[Board], BaseModel]
    # From the analysis to the rows of the CSV.
    rows: Callable[[Any], Iterator[dict[str, Any]]] = _each_row

    def json_endpoint(self) -> Endpoint:
        def handler(request: HttpRequest, slug: str, query: Query[ListedQuery]) -> HttpResponseBase:
            return board_json(request, slug, self.analyse, self.name)

        path = f"/boards/{{slug}}/{self.name}"
        return endpoint(path, self.name, self.summary, self.schema)(handler)

    def csv_endpoint(self) -> Endpoint:
        summary = f"The rows of the {self.name} view"
        return csv_download(self.name, summary, lambda it: flat_table(self.rows(self.analyse(it))))


def board_json(
    request: HttpRequest,
    slug: str,
    value: Callable[[Board], object],
    key: Hashable,
) -> HttpResponseBase:
    """`key` names the route, and all that `value` depends on beside the board."""
    selection, state = admit(request, slug)
    response = cached_response(
        request,
        ("json", key, selection, state),
        lambda: to_json(value(board_in_view(selection, state)), inf_nan_mode="null") + b"\n",
        "application/json",
    )
    view = request.path.partition(f"/boards/{slug}")[2].strip("/") or "ranking"
    parts = [slugify(view.replace("/", "-")), *filter(None, (selection.a, selection.b))]
    name = file_name(selection, f"{slugify('-'.join(parts))}.json")
    response["Content-Disposition"] = f'inline; filename="{name}"'
    return response
