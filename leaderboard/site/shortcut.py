"""Answers the commonest requests, a board's page and its JSON, before Django is entered.

It repeats Django's own last response for as long as the suite's revision, its outsiders' uploads
and the date stay the same, at the cost of at most one query. A request for another view, or any
doubt, goes to Django.
"""

import re
import threading
import time
from collections.abc import Iterable
from datetime import UTC, date, datetime
from typing import Any, NamedTuple
from wsgiref.types import StartResponse, WSGIApplication

from django.db import Error, connection
from django.http import HttpResponse

from heldout.suites.documents import NAME_PATTERN
from leaderboard.web.middleware import gzip_is_in
from runs.suites.holders import OUTSIDE_UPLOADS

# Under load, requests this close together share one query. So no answer is staler than this.
SHARED_SECONDS = 0.01
_BOARD = re.compile(rf"/boards/({NAME_PATTERN})/|/api/v1/boards/({NAME_PATTERN})")
# What a newsletter or a social site adds to a link. No page reads it.
TRACKING = re.compile(r"(?:(?:utm_\w+|mc_\w+|fbclid|gclid|ref)=[^&]*(?:&|$))*")
# All of a request that Django's checks of the host and of HTTPS depend on.
_ORIGIN = ("HTTP_HOST", "HTTP_X_FORWARDED_PROTO", "wsgi.url_scheme")


class _Answer(NamedTuple):
    valid_for: tuple[object, date, list[str | None]]
    headers: list[tuple[str, str]]
    body: bytes


class Shortcut:
    """Holds at most four responses for each suite."""

    def __init__(self, django: WSGIApplication) -> None:
        self._django = django
        self._answers: dict[tuple[str, bool], _Answer] = {}
        # By slug: when the last query began, and the revision that it found.
        self._revisions: dict[str, tuple[float, object]] = {}
        self._asking = threading.Lock()

    def __call__(self, environ: dict[str, Any], start_response: StartResponse) -> Iterable[bytes]:
        board = _is_plain(environ) and _BOARD.fullmatch(environ["PATH_INFO"])
        revision = self._revision(board[1] or board[2]) if board else None
        if revision is None:
            return self._django(environ, start_response)
        key = environ["PATH_INFO"], gzip_is_in(environ.get("HTTP_ACCEPT_ENCODING", ""))
        # Read before the response is made, which can only make that look older than it is.
        now = revision, datetime.now(UTC).date(), [environ.get(name) for name in _ORIGIN]
        if (answer := self._answers.get(key)) and answer.valid_for == now:
            start_response("200 OK", list(answer.headers))
            return [answer.body]
        response = self._django(environ, start_response)
        # Only what the gate has let any cache keep.
        if isinstance(response, HttpResponse) and response["Cache-Control"].startswith("public"):
            self._answers[key] = _Answer(now, list(response.items()), response.content)
        return response

    def _revision(self, slug: str) -> object:
        arrived = time.monotonic()
        with self._asking:
            if (last := self._revisions.get(slug)) and arrived - last[0] < SHARED_SECONDS:
                return last[1]
            began = time.monotonic()
            if (revision := _revision_of(slug)) is not None:
                self._revisions[slug] = began, revision
            return revision


def _is_plain(environ: dict[str, Any]) -> bool:
    if not TRACKING.fullmatch(environ.get("QUERY_STRING", "")) or "HTTP_IF_NONE_MATCH" in environ:
        return False
    return bool(environ["REQUEST_METHOD"] == "GET")


def _revision_of(slug: str) -> object:
    """Through the driver itself, since the ORM takes longer than the rest of the request."""
    database = connection.connection
    if database is None:
        return None
    marker = "?" if connection.vendor == "sqlite" else "%s"
    try:
        with connection.wrap_database_errors:
            query = f"SELECT revision, ({OUTSIDE_UPLOADS}) FROM tasks_suite WHERE slug = {marker}"
            rows = database.execute(query, [slug]).fetchall()
    except Error:
        connection.close()
        return None
    return rows[0] if rows else None
