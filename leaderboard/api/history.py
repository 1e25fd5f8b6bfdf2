"""The journal of a suite."""

from django.http import HttpRequest, HttpResponseBase
from ninja import Router
from pydantic import TypeAdapter

from leaderboard.api.problems import Problem
from leaderboard.boards.gate import admit
from leaderboard.boards.history import History, load_history
from leaderboard.page_cache import cached_response

router = Router(tags=["boards"])


@router.get(
    "/{slug}/history",
    response={200: History, 404: Problem, 422: Problem},
    operation_id="history",
    url_name="history",
    summary="A suite's revisions, newest first",
)
def history(request: HttpRequest, slug: str, page: int = 1, version: str = "") -> HttpResponseBase:
    """With the `version` of one that is private or unlisted, its revisions are listed too."""
    _, state = admit(request, slug)
    return cached_response(
        request,
        ("history.json", slug, page, state),
        lambda: TypeAdapter(History).dump_json(load_history(slug, state, page)),
        "application/json",
    )
