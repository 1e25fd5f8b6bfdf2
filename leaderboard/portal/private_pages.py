"""What every signed-in page has in common: who sees it, and how it refuses."""

from collections.abc import Callable
from functools import wraps
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.models import AnonymousUser, User
from django.contrib.auth.views import redirect_to_login
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render

from heldout.faults import Refused
from leaderboard.portal.sent_twice import once
from leaderboard.rendering.errors import OUTAGE_RETRY_SECONDS, status_of_store
from runs.access.grants import Forbidden
from runs.artifacts.storage import ArtifactGone, StoreUnavailable
from runs.uploads.submissions import OverQuota

View = Callable[..., HttpResponseBase]
Refusal = Refused | StoreUnavailable
PAGE_SIZE = 25
SIGNED_OUT = "You were signed out, so nothing was done. Sign in, and do it again."


def is_owner(user: AbstractBaseUser | AnonymousUser) -> bool:
    """Staff who may read prompts may see every attempt and its trace."""
    return isinstance(user, User) and user.is_staff and user.has_perm("tasks.view_prompt")


def private(view: View) -> View:
    """No cache may keep the response, and a refusal that the view lets through gets a page."""

    @wraps(view)
    def unstored(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        try:
            response = view(request, **arguments)
        except (Refused, StoreUnavailable) as refusal:
            page = render(request, "portal/refused.html", {"message": explain(refusal)})
            response = with_status_of(refusal, page)
        response["Cache-Control"] = "private, no-store"
        return response

    return unstored


def signed_in(view: View) -> View:
    """A private view that takes the user after the request. Visitors are sent to sign in."""

    @wraps(view)
    def with_user(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        if not isinstance(request.user, User):
            return _to_sign_in(request)
        return view(request, request.user, **arguments)

    return private(once(with_user))


def _to_sign_in(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return redirect_to_login(request.get_full_path())
    # Signing in cannot replay an action, so it leads back to the page that has its button.
    messages.error(request, SIGNED_OUT)
    page = urlsplit(request.headers.get("Referer", ""))
    return redirect_to_login(page.path if page.netloc == request.get_host() else "")


def form_page(
    request: HttpRequest,
    template: str,
    form: BaseForm,
    refusal: Refusal | None = None,
    /,
    **context: object,
) -> HttpResponse:
    """The page with its form, and with the status that the form's errors call for."""
    if refusal:
        form.add_error(None, explain(refusal))
    status = HTTPStatus.BAD_REQUEST if form.errors else HTTPStatus.OK
    page = render(request, template, {"form": form, **context}, status=status)
    return with_status_of(refusal, page) if refusal else page


def posted(request: HttpRequest) -> Any:
    """A form's data. Unlike `request.POST or None`, an empty POST still counts as one."""
    return request.POST if request.method == "POST" else None


def page_of(request: HttpRequest, rows: QuerySet[Any]) -> "Page[Any]":
    return Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))


def explain(refusal: Refusal) -> str:
    if isinstance(refusal, StoreUnavailable):
        return f"{refusal} The fault is the site's, and nothing was changed. Try again later."
    return " ".join([refusal.message, *refusal.details()])


def with_status_of(refusal: Refusal, response: HttpResponse) -> HttpResponse:
    match refusal:
        case StoreUnavailable():
            response.status_code = status_of_store(refusal)
            response["Retry-After"] = OUTAGE_RETRY_SECONDS
        case OverQuota():
            response.status_code = HTTPStatus.TOO_MANY_REQUESTS
            response["Retry-After"] = refusal.retry_after
        case Forbidden():
            response.status_code = HTTPStatus.FORBIDDEN
        case ArtifactGone():
            response.status_code = HTTPStatus.GONE
        case _:
            response.status_code = HTTPStatus.BAD_REQUEST
    return response
