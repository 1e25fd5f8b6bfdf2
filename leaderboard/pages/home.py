"""The lists of boards: the home page, the sitemap and robots.txt."""

from collections import Counter
from collections.abc import Mapping, Sequence

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from heldout.boards.analysis.overview import Summary, overview_of
from leaderboard.boards.gate import listed_states
from leaderboard.boards.selection import Selection, SuiteState
from leaderboard.boards.summaries import summaries_of
from leaderboard.page_cache import REVALIDATE, cached_response
from leaderboard.pages.errors import public_page
from leaderboard.pages.links import absolute, board_url
from leaderboard.pages.rendering import render_page

MOST_MODELS, MOST_SUITES = 25, 8
MOST_ADDRESSES = 50_000


@public_page
def home(request: HttpRequest) -> HttpResponse:
    states, models = listed_states(), sorted(set(request.GET.getlist("model")))

    def render() -> bytes:
        boards, broken = summaries_of(states)
        return render_page("home.html", boards=boards, broken=broken, **_overview(boards, models))

    return cached_response(request, ("home", *models, *states.items()), render)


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


@public_page
def sitemap(request: HttpRequest) -> HttpResponse:
    states, content_type = listed_states(), "application/xml; charset=utf-8"
    if "://" not in absolute("/"):
        # A sitemap needs whole addresses, and one made from the Host header must not be kept.
        return HttpResponse(_sitemap(states, request.build_absolute_uri("/")[:-1]), content_type)
    key = ("sitemap", *states.items())
    return cached_response(request, key, lambda: _sitemap(states, ""), content_type)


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


@public_page
def robots(request: HttpRequest) -> HttpResponse:
    page = render_page("robots.txt", sitemap=absolute(reverse("sitemap")))
    return HttpResponse(page, "text/plain; charset=utf-8", headers={"Cache-Control": REVALIDATE})
