"""One profile's runs on a board."""

import re
from typing import Annotated

from django.http import HttpRequest, HttpResponseBase
from ninja import Field, Query, Router
from pydantic import WithJsonSchema
from pydantic_core import to_json

from heldout.boards.analysis.runs import ProfileRuns
from heldout.boards.refusals import NotFound
from heldout.suites.documents import NAME_PATTERN
from leaderboard.api.reading import BoardQuery, add_route
from leaderboard.boards.gate import admit
from leaderboard.boards.runs import runs_of
from leaderboard.boards.selection import asked_page
from leaderboard.page_cache import cached_response

router = Router(tags=["boards"])


class RunsQuery(BoardQuery):
    page: Annotated[str, WithJsonSchema({"type": "integer", "minimum": 1})] = Field(
        default_factory=str
    )


def runs(
    request: HttpRequest, slug: str, profile_id: str, query: Query[RunsQuery]
) -> HttpResponseBase:
    selection, state = admit(request, slug)
    key = (selection.whole, state, profile_id, asked_page(vars(query)))

    def render() -> bytes:
        if not (found := re.fullmatch(NAME_PATTERN, profile_id) and runs_of(*key)):
            raise NotFound("This board has no run of such a profile.")
        return to_json(found) + b"\n"

    return cached_response(request, ("runs.json", *key), render, "application/json")


add_route(
    router,
    "/{slug}/profiles/{profile_id}/runs",
    "runs",
    runs,
    {200: ProfileRuns},
    summary="One profile's runs over time",
)
