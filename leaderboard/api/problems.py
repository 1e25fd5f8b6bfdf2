"""Turns whatever stops a request into JSON with one sentence of cause."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.http import HttpRequest, HttpResponse, JsonResponse, UnreadablePostError
from django.http.multipartparser import MultiPartParserError
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError

from heldout.boards import refusals
from heldout.faults import Refused
from leaderboard.rendering import errors
from leaderboard.web.middleware import PRIVATE
from leaderboard.web.upload_handler import TooLarge
from runs.access.grants import Forbidden
from runs.access.tokens import Unauthenticated
from runs.artifacts.storage import StoreUnavailable
from runs.uploads.submissions import OverQuota

CHALLENGE = {"WWW-Authenticate": "Bearer"}
NO_TOKEN = "Send an API token, in the header `Authorization: Bearer TOKEN`."
BAD_FORM = "The body is cut short, or is not a multipart form with one file and a few fields."


def explain_errors(api: NinjaAPI) -> None:
    """The handler of an error's nearest class answers."""
    answers: dict[type[Exception], Callable[[Any], HttpResponse]] = {
        Refused: lambda error: _problem(400, " ".join([error.message, *_sentences(error)])),
        refusals.NotShown: lambda error: _problem(error.status, error.message),
        HttpError: lambda error: _problem(error.status_code, error.message),
        AuthenticationError: lambda error: _problem(401, NO_TOKEN, CHALLENGE),
        Unauthenticated: lambda error: _problem(401, error.message, CHALLENGE),
        Forbidden: lambda error: _problem(403, error.message),
        TooLarge: lambda error: _problem(413, str(error)),
        RequestDataTooBig: lambda error: _problem(413, "The form's text fields are too large."),
        ValidationError: _invalid_fields,
        OverQuota: lambda error: _problem(
            429, error.message, {"Retry-After": str(error.retry_after)}
        ),
        MultiPartParserError: lambda error: _problem(400, BAD_FORM),
        SuspiciousOperation: lambda error: _problem(400, BAD_FORM),
        UnreadablePostError: _unreadable,
    }
    for kind, answer in answers.items():
        api.add_exception_handler(kind, _handler(answer))
    outages: dict[type[Exception], Callable[[HttpRequest, Any], HttpResponse]] = {
        StoreUnavailable: errors.store_unavailable,
        **dict.fromkeys(errors.DATABASE_ERRORS, errors.database_unavailable),
    }
    for kind, respond in outages.items():
        api.add_exception_handler(kind, respond)


def _handler(answer: Callable[[Any], HttpResponse]) -> Callable[[HttpRequest, Any], HttpResponse]:
    return lambda request, error: answer(error)


def _problem(status: int, detail: str, headers: dict[str, str] | None = None) -> HttpResponse:
    headers = {"Cache-Control": PRIVATE, **(headers or {})}
    return JsonResponse({"detail": detail}, status=status, headers=headers)


def _sentences(refusal: Refused) -> list[str]:
    return [f"{detail}." for detail in refusal.details()]


def _invalid_fields(error: ValidationError) -> HttpResponse:
    causes = [f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors]
    return _problem(
        HTTPStatus.UNPROCESSABLE_ENTITY, " ".join(["The request is not valid.", *causes])
    )


def _unreadable(error: UnreadablePostError) -> HttpResponse:
    if isinstance(error.__cause__, TimeoutError):
        return _problem(HTTPStatus.REQUEST_TIMEOUT, "The body came too slowly, or stopped coming.")
    return _problem(HTTPStatus.BAD_REQUEST, BAD_FORM)
