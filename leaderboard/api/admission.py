"""Lets an upload in: first the token and the right, and only then the body."""

from collections.abc import Callable, Collection
from http import HTTPStatus

from django.db.models import Q
from django.http import HttpRequest, UnreadablePostError
from ninja.errors import HttpError
from ninja.security import HttpBearer

from heldout.faults import Refused, quoted
from heldout.formats.options import storable
from leaderboard.boards.gate import ADDRESSED
from leaderboard.web.upload_handler import CountingUploadHandler
from runs.access import tokens
from runs.access.visibility import suites_entrusted_to
from runs.artifacts.storage import StoreUnavailable
from runs.models import Token
from tasks.models import Suite


class TokenRequest(HttpRequest):
    auth: Token


class ApiToken(HttpBearer):
    def __init__(self, admit: Callable[[HttpRequest, Token], None] | None = None) -> None:
        """`admit` runs here because ninja reads the form before it calls a view."""
        super().__init__()
        self._admit = admit

    def authenticate(self, request: HttpRequest, token: str) -> Token:
        known = tokens.authenticate(token.strip())
        if self._admit:
            self._admit(request, known)
        return known


def check_right(token: Token, slug: str) -> None:
    is_open = Q(versions__visibility__in=ADDRESSED)
    known = Suite.objects.filter(is_open | Q(pk__in=suites_entrusted_to(token.user)))
    suite = known.filter(slug=slug).first() if storable(slug) else None
    if suite is None:
        raise HttpError(HTTPStatus.NOT_FOUND, "There is no such suite.")
    tokens.check_scope(token, suite)


def read_form(request: HttpRequest, fields: Collection[str]) -> None:
    """What is not understood is refused: a misspelt `dry_run` must not publish."""
    if "Transfer-Encoding" in request.headers or not request.META.get("CONTENT_LENGTH"):
        cause = "Send the body with a Content-Length, not in chunks."
        raise HttpError(HTTPStatus.LENGTH_REQUIRED, cause)
    if request.content_type != "multipart/form-data":
        raise Refused("Send the body as multipart/form-data, with the results in the field `file`.")
    request.encoding = "utf-8"
    if request.GET:
        raise Refused("Send options as form fields, not in the address.")
    request.upload_handlers = [CountingUploadHandler(request, admitted=True)]
    try:
        texts, files = request.POST, request.FILES
    except UnreadablePostError:
        raise
    except OSError as error:
        raise StoreUnavailable(error) from error
    if unknown := [name for name in texts if name not in {"file", *fields}]:
        known = ", ".join(["file", *fields])
        raise Refused(f"There is no field {quoted(unknown[0])}. The fields are: {known}.")
    if set(files) - {"file"} or len(files.getlist("file")) > 1:
        raise Refused("Send one file, in the field `file`.")
