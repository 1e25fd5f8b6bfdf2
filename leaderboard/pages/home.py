"""The lists of boards: the home page and its JSON, the sitemap and robots.txt."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import reverse
from ninja import Field, Query, Schema
from pydantic_core import to_json

from heldout.boards.analysis.overview import Overview, Summary, overview_of
from leaderboard.boards.build import summaries_of
from leaderboard.boards.gate import listed_states
from leaderboard.boards.links import absolute, board_url
from leaderboard.boards.selection import Selection, SuiteState
from leaderboard.rendering.endpoints import endpoint
from leaderboard.rendering.errors import public_page
from leaderboard.rendering.page_cache import REVALIDATE, cached_response, render_page

MOST_MODELS, MOST_SUITES = 25, 8
MOST_ADDRESSES = 50_000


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


@public_page
def home(request: HttpRequest) -> HttpResponse:
    states, models = listed_states(), sorted(set(request.GET.getlist("model")))

    def render() -> bytes:
        boards, broken = summaries_of(states)
        return render_page("home.html", boards=boards, broken=broken, **_overview(boards, models))

    return cached_response(request, ("home", *models, *states.items()), render)


@endpoint("/boards", "boards", "The listed boards", BoardList)
def boards_json(request: HttpRequest) -> HttpResponseBase:
    states = listed_states()

    def render() -> bytes:
        return to_json(BoardList(boards=list(map(_listed, summaries_of(states)[0])))) + b"\n"

    return cached_response(request, ("boards.json", *states.items()), render, "application/json")


@endpoint("/overview", "overview", "Models against suites", Overview)
def overview_json(request: HttpRequest, query: Query[OverviewQuery]) -> HttpResponseBase:
    states, models = listed_states(), sorted(set(query.model))
    return cached_response(
        request,
        ("overview.json", *models, *states.items()),
        lambda: to_json(overview_of(summaries_of(states)[0], models)) + b"\n",
        "application/json",
    )


@public_page
def sitemap(request: HttpRequest) -> HttpResponse:
    states, content_type = listed_states(), "application/xml; charset=utf-8"
    if "://" not in absolute("/"):
        # A sitemap needs whole addresses, and one made from the Host header must not be kept.
        return HttpResponse(_sitemap(states, request.build_absolute_uri("/")[:-1]), content_type)
    key = ("sitemap", *states.items())
    return cached_response(request, key, lambda: _sitemap(states, ""), content_type)


@public_page
def robots(request: HttpRequest) -> HttpResponse:
    page = render_page("robots.txt", sitemap=absolute(reverse("sitemap")))
    return HttpResponse(page, "text/plain; charset=utf-8", headers={"Cache-Control": REVALIDATE})


def _overview(boards: Sequence[Summary], models: list[str]) -> dict[str, object]:
    """The table of models against suites. By default, only models that are on several suites."""
    everything = overview_of(boards)
    on_several = [row.name for row in everything.rows if len(row.results) > 1]
    if not (compared := models or on_several[:MOST_MODELS]):
        return {}
    overview = overview_of(boards, compared)
    uses = Counter(slug for row in overview.rows for slug in row.results)
    suites = sorted(overview.suites, key=lambda suite: -uses[suite.slug])[:MOST_SUITES]
    return {
        "overview": overview,
        "suites": suites,
        "lines": [(row, [row.results.get(it.slug) for it in suites]) for row in overview.rows],
        "is_chosen": bool(models),
        "other_models": len(everything.rows) - len(overview.rows),
        "other_suites": len(overview.suites) - len(suites),
    }


def _sitemap(states: Mapping[str, SuiteState], start: str) -> bytes:
    boards, _ = summaries_of(states)
    days = dict.fromkeys([reverse("home"), reverse("methodology")])
    for board in boards:
        days |= {
            board_url(Selection(board.slug), it): board.revised_at for it in ("board", "history")
        }
    days |= {reverse("profile", args=[row.profile.id]): None for b in boards for row in b.rows}
    pages = [(start + absolute(path), day) for path, day in days.items()]
    return render_page("sitemap.xml", pages=pages[:MOST_ADDRESSES])


def _listed(board: Summary) -> ListedBoard:
    version = None if board.version == board.versions[-1] else board.version
    derived = {
        "metric": board.rules.metric,
        "profiles": len(board.rows),
        "leaders": board.standing.leaders,
        "url": absolute(board_url(Selection(board.slug, version))),
    }
    return ListedBoard.model_validate(vars(board) | derived)
