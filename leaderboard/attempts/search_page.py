"""Searches the grader's output, the replies and the tool calls of a version's attempts."""

from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from heldout.formats.records import Outcome
from leaderboard.attempts.details import words_for
from leaderboard.attempts.scope import scope_of
from leaderboard.attempts.searches import search_of, to_results
from leaderboard.diagnostics.search import attempts_with, matches_in
from leaderboard.portal.private_pages import signed_in
from runs.causes import cause_names

ATTEMPTS_A_PAGE = 25


@signed_in
@require_http_methods(["GET", "HEAD", "POST"])
def search_page(request: HttpRequest, user: User, slug: str) -> HttpResponse:
    scope = scope_of(request, user, slug)
    if request.method == "POST":
        return to_results(request)
    search, causes = search_of(request), cause_names(scope.version.suite_id)
    found = attempts_with(search.words, scope.version, scope.runs) if search.words else []
    page = Paginator(found, ATTEMPTS_A_PAGE).get_page(request.GET.get("page"))
    outcomes = [(it.word, sum(each.outcome == it for each in found)) for it in Outcome]
    context = {
        "scope": scope,
        "search": search,
        "page": page,
        "outcomes": [(word, count) for word, count in outcomes if count],
        "rows": [
            (attempt, words_for(attempt, causes), match)
            for attempt, match in matches_in(page, search.words)
        ],
    }
    return render(request, "attempts/search.html", context)
