"""The listed boards, and models against suites."""

from datetime import datetime
from typing import Literal

from django.http import HttpRequest, HttpResponseBase
from ninja import Field, Query, Router, Schema
from pydantic_core import to_json

from heldout.boards.analysis.overview import Overview, Summary, overview_of
from leaderboard.api.reading import add_route
from leaderboard.boards.gate import listed_states
from leaderboard.boards.selection import Selection
from leaderboard.boards.summaries import summaries_of
from leaderboard.page_cache import cached_response
from leaderboard.pages.links import absolute, board_url

router = Router(tags=["boards"])


class ListedBoard(Schema):
    slug: str
    title: str
    summary: str
    version: str
    revision: int
    metric: Literal["pass_rate", "score"]
    tasks: int
    profiles: int
    attempts: int
    last_run: datetime | None
    leaders: list[str]
    verdict: str
    url: str = Field(description="Of its page.")


class BoardList(Schema):
    boards: list[ListedBoard]


class OverviewQuery(Schema):
    model: list[str] = Field([], description="Compare only these. Repeatable.")


def boards(request: HttpRequest) -> HttpResponseBase:
    states = listed_states()

    def render() -> bytes:
        return to_json(BoardList(boards=list(map(_listed, summaries_of(states)[0])))) + b"\n"

    return cached_response(request, ("boards.json", *states.items()), render, "application/json")


def overview(request: HttpRequest, query: Query[OverviewQuery]) -> HttpResponseBase:
    states, models = listed_states(), sorted(set(query.model))
    return cached_response(
        request,
        ("overview.json", *models, *states.items()),
        lambda: to_json(overview_of(summaries_of(states)[0], models)) + b"\n",
        "application/json",
    )


def _listed(board: Summary) -> ListedBoard:
    return ListedBoard.model_validate(
        vars(board)
        | {
            "metric": board.rules.metric,
            "profiles": len(board.rows),
            "leaders": board.standing.leaders,
        }
        | {
            "url": absolute(
                board_url(
                    Selection(
                        board.slug, None if board.version == board.versions[-1] else board.version
                    )
                )
            )
        }
    )


add_route(router, "/boards", "boards", boards, {200: BoardList}, summary="The listed boards")
add_route(
    router, "/overview", "overview", overview, {200: Overview}, summary="Models against suites"
)
