"""Error responses: JSON under /api/, and a page anywhere else."""

import logging
import sys
import time
from collections.abc import Callable
from functools import lru_cache, wraps
from http import HTTPStatus

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse, UnreadablePostError
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe

from heldout.boards.refusals import NotFound, NotShown
from heldout.disk import NO_ROOM, DiskFull
from leaderboard.boards.gate import state_for
from leaderboard.boards.links import board_url
from leaderboard.boards.selection import NO_BOARD, Selection
from leaderboard.rendering.page_cache import render_page
from leaderboard.web.database import database_is_full
from leaderboard.web.logs import LOGGED
from leaderboard.web.upload_handler import TooLarge
from runs.artifacts.storage import StoreUnavailable

logger = logging.getLogger(__name__)

OUTAGE_RETRY_SECONDS = 5
DATABASE_ERRORS = (OperationalError, InterfaceError)
HEADINGS = {
    HTTPStatus.BAD_REQUEST: "That request cannot be answered",
    HTTPStatus.UNAUTHORIZED: "That token does not work",
    HTTPStatus.FORBIDDEN: "Not open to you",
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: "Too large",
    HTTPStatus.NOT_FOUND: "Not found",
    HTTPStatus.INTERNAL_SERVER_ERROR: "Something went wrong",
    HTTPStatus.SERVICE_UNAVAILABLE: "Back in a moment",
    HTTPStatus.INSUFFICIENT_STORAGE: "No room for the file",
}


def public_page(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Marks a view that only reads, and shows its refusals as error pages."""

    @wraps(view)
    def explained(request: HttpRequest, **arguments: str) -> HttpResponse:
        try:
            return view(request, **arguments)
        except NotShown as refusal:
            way_back = _board_url(arguments["slug"]) if "slug" in arguments else None
            return _error(request, refusal.status, refusal.message, way_back)

    return csrf_exempt(require_safe(explained))


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, TooLarge):
        return _error(request, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, str(exception))
    return _error(request, HTTPStatus.BAD_REQUEST, "The site could not make sense of the request.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _error(request, HTTPStatus.FORBIDDEN, "Your account has no permission for this.")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = "The form had expired, or cookies are off. Go back, reload the page and try again."
    return _error(request, HTTPStatus.FORBIDDEN, message)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _error(request, HTTPStatus.NOT_FOUND, "There is nothing at this address.")


def server_error(request: HttpRequest) -> HttpResponse:
    """Outages are told apart here, since they strike in middleware as well as in views."""
    error = sys.exception()
    if isinstance(error, DATABASE_ERRORS):
        return database_unavailable(request, error)
    if isinstance(error, StoreUnavailable):
        return store_unavailable(request, error)
    if isinstance(error, DiskFull):
        return _disk_full(request, str(error))
    if isinstance(error, UnreadablePostError):
        return bad_request(request, error)
    if isinstance(error, OSError) and request.content_type == "multipart/form-data":
        # A form's files go to the temporary folder before any view sees them.
        return store_unavailable(request, StoreUnavailable(error))
    message = "The fault is on our side, and has been logged. Please try again in a moment."
    return _error(request, HTTPStatus.INTERNAL_SERVER_ERROR, message)


def database_unavailable(request: HttpRequest, error: Exception) -> HttpResponse:
    if database_is_full(error):
        return _disk_full(request, "The disk of the site's database is full.")
    # Without the error's own text, which may quote a row.
    cause = f"The database cannot be used: {type(error.__cause__ or error).__name__}"
    message = "The site's database cannot be used just now. Try again in a moment."
    return _outage(request, HTTPStatus.SERVICE_UNAVAILABLE, message, cause)


def store_unavailable(request: HttpRequest, error: StoreUnavailable) -> HttpResponse:
    message = f"{error} Send the file again later."
    return _outage(request, status_of_store(error), message, str(error))


def status_of_store(error: StoreUnavailable) -> HTTPStatus:
    full = error.errno in NO_ROOM
    return HTTPStatus.INSUFFICIENT_STORAGE if full else HTTPStatus.SERVICE_UNAVAILABLE


def _disk_full(request: HttpRequest, cause: str) -> HttpResponse:
    if request.content_type == "multipart/form-data":
        status, advice = HTTPStatus.INSUFFICIENT_STORAGE, "Send the file again later."
    else:
        status, advice = HTTPStatus.SERVICE_UNAVAILABLE, "Try again later."
    return _outage(request, status, f"{cause} {advice}", cause)


def _outage(request: HttpRequest, status: HTTPStatus, message: str, cause: str) -> HttpResponse:
    _log_once(cause, minute=int(time.monotonic() // 60))
    response = _error(request, status, message)
    response["Retry-After"] = OUTAGE_RETRY_SECONDS
    response["Cache-Control"] = "private, no-store"
    # Otherwise Django logs a traceback for every visitor.
    request.META[LOGGED] = True
    return response


@lru_cache(maxsize=16)
def _log_once(cause: str, minute: int) -> None:
    logger.warning("%s", cause)


def _board_url(slug: str) -> str | None:
    """Only if anyone may see such a board, so that a visitor's text is never repeated."""
    try:
        state_for(Selection(slug), is_entrusted=lambda: False)
    except NotFound:
        return None
    return board_url(Selection(slug))


def _error(
    request: HttpRequest, status: HTTPStatus, message: str, way_back: str | None = None
) -> HttpResponse:
    if request.path_info.startswith("/api/"):
        return JsonResponse({"detail": message}, status=status)
    words = {"heading": HEADINGS[status], "message": message}
    # Said of every missing board, so that it tells nothing of this one.
    may_be_private = message == NO_BOARD
    page = render_page(
        "error.html", status=status.value, way_back=way_back, may_be_private=may_be_private, **words
    )
    return HttpResponse(page, status=status)
