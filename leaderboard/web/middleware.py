"""Response headers that protect private answers and cookies, and open the API to other sites."""

import re
from collections.abc import Callable
from http import HTTPStatus

from django.http import HttpRequest, HttpResponseBase, HttpResponsePermanentRedirect
from django.middleware.common import CommonMiddleware

Handler = Callable[[HttpRequest], HttpResponseBase]

HEALTH_CHECKS = ("/healthz", "/readyz")
PRIVATE = "private, no-store"
_IS_PRIVATE = "heldout.is_private"
# Any site's scripts may read these, as a visitor with no account.
_READ_API = re.compile(
    r"/api/v1/(overview|openapi\.json|schema|boards(?!/[^/]+/(uploads|evaluations))(/.*)?)"
)


def private_by_default(get_response: Handler) -> Handler:
    """Some CDNs keep a response that does not say otherwise, so every response says."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if request.META.get(_IS_PRIVATE):
            response["Cache-Control"], response["X-Robots-Tag"] = PRIVATE, "noindex"
        response.setdefault("Cache-Control", PRIVATE)
        if response.status_code == HTTPStatus.NOT_FOUND:
            # These would tell a private board's 404 from that of one that does not exist.
            del response["Vary"], response["X-Robots-Tag"]
        if response.status_code == HTTPStatus.SERVICE_UNAVAILABLE:
            response.setdefault("Retry-After", "5")
        is_for_all = not request.META.get(_IS_PRIVATE) or response.status_code >= 400
        if is_for_all and request.method in ("GET", "HEAD") and _READ_API.fullmatch(request.path):
            response["Access-Control-Allow-Origin"] = "*"
        return response

    return middleware


def keep_private(request: HttpRequest) -> None:
    """The answer depends on who asks, so nothing may keep it, whatever its view says."""
    request.META[_IS_PRIVATE] = True


def is_private(request: HttpRequest) -> bool:
    return _IS_PRIVATE in request.META


def secure_cookies(get_response: Handler) -> Handler:
    """A cookie set over HTTPS never travels without it. Plain HTTP still works, with no setting."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if response.cookies and request.is_secure():
            for cookie in response.cookies.values():
                cookie["secure"] = True
        return response

    return middleware


class Common(CommonMiddleware):
    """A load balancer checks each host by its address, which is none of the site's names."""

    def process_request(self, request: HttpRequest) -> HttpResponsePermanentRedirect | None:
        return None if request.path_info in HEALTH_CHECKS else super().process_request(request)


def gzip_is_in(accept_encoding: str) -> bool:
    return bool(re.search(r"\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|$))", accept_encoding))
