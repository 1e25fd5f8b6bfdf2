"""Public responses, rendered once and kept compressed.

A key holds the revision that its page shows, so nothing is ever purged. Pages are rendered
without the request, so they cannot depend on a visitor's cookies or Host header.
"""

import gzip
import hashlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from threading import Condition
from typing import cast

from cachetools import LRUCache, cached
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.cache import get_conditional_response

from leaderboard.boards.build import cached_summary, shared_board
from leaderboard.boards.falls import standing_fall
from leaderboard.boards.links import STATIC_BUILD
from leaderboard.boards.runs import runs_of, tasks_at
from leaderboard.web.middleware import gzip_is_in
from leaderboard.web.turns import turn

HTML = "text/html; charset=utf-8"
# Browsers ask each time, and a CDN every few seconds.
REVALIDATE = f"public, max-age=0, s-maxage={settings.CDN_SECONDS}, must-revalidate"
FOR_GOOD = "public, max-age=31536000, immutable"
# Allows for the key and the bookkeeping, so that tiny pages are bounded too.
ENTRY_BYTES = 1000
# An SVG that is opened by itself is a document of this site, and could otherwise run scripts.
INERT = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"


@dataclass(frozen=True)
class Page:
    gzipped: bytes
    digest: str


PAGES = LRUCache[Hashable, Page](64 * 2**20, lambda page: len(page.gzipped) + ENTRY_BYTES)


def cached_response(
    request: HttpRequest,
    key: Hashable,
    render: Callable[[], bytes],
    content_type: str = HTML,
    cache_control: str = REVALIDATE,
) -> HttpResponse:
    """`key` must cover all that `render` depends on, and nothing that a visitor can make up."""
    if STATIC_BUILD.get():
        return HttpResponse(render(), content_type)
    page = _page(key, render)
    # Weak, since one tag stands for both encodings.
    etag = f'W/"{page.digest}"'
    headers = {"ETag": etag, "Cache-Control": cache_control, "Vary": "Accept-Encoding"}
    response = HttpResponse(page.gzipped, content_type, headers=headers)
    if (conditional := get_conditional_response(request, etag, response=response)) is not response:
        return cast(HttpResponse, conditional)
    if accepts_gzip(request):
        response["Content-Encoding"] = "gzip"
    else:
        response.content = gzip.decompress(page.gzipped)
    return response


def accepts_gzip(request: HttpRequest) -> bool:
    return gzip_is_in(request.META.get("HTTP_ACCEPT_ENCODING", ""))


def clear() -> None:
    """Forget every page and board. Only needed when the database itself is replaced."""
    _page.cache_clear()
    shared_board.cache_clear()
    cached_summary.cache_clear()
    runs_of.cache_clear()
    tasks_at.cache_clear()
    standing_fall.cache_clear()


def render_page(template: str, **context: object) -> bytes:
    """Without the request, so that the page is the same for everyone."""
    return render_to_string(template, context).encode()


# With a condition, threads that ask for a page while it is being rendered wait for it.
@cached(PAGES, key=lambda key, render: key, condition=Condition())
def _page(key: Hashable, render: Callable[[], bytes]) -> Page:
    with turn():
        content = render()
    return Page(gzip.compress(content, 6, mtime=0), hashlib.sha256(content).hexdigest()[:20])
