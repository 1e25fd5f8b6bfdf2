from django.http import HttpRequest, HttpResponseBase
from ninja import Query, Router

from heldout.boards.analysis.tradeoffs import Progress, Tradeoffs, progress_of, tradeoffs_of
from leaderboard.api.reading import ListedQuery, add_route, board_json

router = Router(tags=["boards"])


def tradeoffs(request: HttpRequest, slug: str, query: Query[ListedQuery]) -> HttpResponseBase:
    return board_json(request, slug, tradeoffs_of, "tradeoffs")


def progress(request: HttpRequest, slug: str, query: Query[ListedQuery]) -> HttpResponseBase:
    return board_json(request, slug, progress_of, "progress")


add_route(
    router,
    "/{slug}/progress",
    "progress",
    progress,
    {200: Progress},
    summary="Rate against release date, with its frontier",
)
add_route(
    router,
    "/{slug}/tradeoffs",
    "tradeoffs",
    tradeoffs,
    {200: Tradeoffs},
    summary="Cost, tokens and time per attempt, with their frontiers",
)
