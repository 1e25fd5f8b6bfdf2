"""Stands in for any private page whose traces are still being copied from their artifacts."""

from http import HTTPStatus

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render

from leaderboard.web.middleware import Handler
from runs.traces.background import StillCopying, without_waiting

REFRESH_SECONDS = 1


class TraceProgress:
    def __init__(self, get_response: Handler) -> None:
        self._get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        # A posted form would be lost, and a program expects its answer.
        if request.method != "GET" or request.path_info.startswith("/api/"):
            return self._get_response(request)
        with without_waiting():
            return self._get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, StillCopying):
            return None
        context = {"percent": error.percent}
        page = render(request, "attempts/copying.html", context, status=HTTPStatus.ACCEPTED)
        page["Refresh"] = REFRESH_SECONDS
        return page
