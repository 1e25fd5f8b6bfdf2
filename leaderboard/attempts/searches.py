"""Keeps a search's words in the session, since they must not get into addresses and their logs."""

import secrets
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

LONGEST_SEARCH = 200
KEPT_SEARCHES = 20


class Search(NamedTuple):
    # What stands for the words in an address.
    key: str
    words: str


def search_of(request: HttpRequest) -> Search:
    """No words if the address has no search, or one that is forgotten."""
    key = request.GET.get("search", "")
    words = dict(request.session.get("searches", ())).get(key)
    return Search(key, words) if words else Search("", "")


def to_results(request: HttpRequest) -> HttpResponse:
    """Answers a posted search with an address that Back and Reload can fetch."""
    words = request.POST.get("search", "").replace("\x00", "").strip()[:LONGEST_SEARCH]
    key, query = secrets.token_hex(4), request.GET.copy()
    earlier = request.session.get("searches", [])
    request.session["searches"] = [*earlier, [key, words]][-KEPT_SEARCHES:]
    query["search"] = key
    return redirect(f"{request.path}?{query.urlencode()}")
