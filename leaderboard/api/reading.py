"""What the read-only routes of a board share."""

from collections.abc import Callable, Hashable
from typing import Annotated, Any

from django.http import HttpRequest, HttpResponseBase
from django.utils.text import slugify
from ninja import Field, Router, Schema
from pydantic import WithJsonSchema
from pydantic_core import to_json

from heldout.boards.analysis.listing import SORTS
from heldout.boards.values import Board
from heldout.suites.manifest import ATTEMPT_RULES
from leaderboard.api.problems import Problem
from leaderboard.boards.build import board_in_view
from leaderboard.boards.gate import admit
from leaderboard.exports.names import file_name
from leaderboard.page_cache import cached_response

View = Callable[..., HttpResponseBase]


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
    only: str = Field("", description="Only these profiles: their IDs, with commas between.")
    sort: Annotated[str, WithJsonSchema({"type": "string", "enum": [*SORTS]})] = Field(
        default_factory=str, description="Lowest first, or highest after `-`. Unknown comes last."
    )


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


def add_route(
    router: Router, path: str, name: str, view: View, responses: dict[int, Any], **options: Any
) -> None:
    """For GET and HEAD."""
    responses = {**responses, 400: Problem, 404: Problem}
    router.get(path, response=responses, operation_id=name, url_name=name, **options)(view)
    router.api_operation(["HEAD"], path, url_name=name, include_in_schema=False)(view)
