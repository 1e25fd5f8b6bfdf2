"""The admin site: its login, its menu, and an index that starts with what is waiting."""

import re
from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any, NamedTuple

from allauth.account.decorators import secure_admin_login
from django.apps import apps
from django.conf import settings
from django.contrib import admin
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import Group, User
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import Resolver404, resolve
from django.utils.decorators import method_decorator

from heldout.faults import first_of
from leaderboard.actions.upload_actions import ASKED_TO_WITHDRAW
from leaderboard.admin.display import list_url, page_url
from runs.models import (
    Attempt,
    Entry,
    Evaluation,
    Grant,
    Invitation,
    JournalLine,
    ModelCard,
    Profile,
    ProfileRequest,
    RequestStatus,
    Run,
    Runner,
    ShareLink,
    SupportingFile,
    Token,
    Upload,
)
from tasks.models import SuiteVersion, VersionTask

MENU = {
    "Results": (Upload, Run, Attempt, JournalLine),
    "Evaluations": (Evaluation, Runner),
    "Suites": (SuiteVersion, VersionTask, SupportingFile, ShareLink),
    "Profiles": (Profile, ModelCard, ProfileRequest),
    "People": (Grant, Invitation, Token, User, Group),
}
SHOWN_OF_A_QUEUE = 4
SHOWN_VERSIONS = 5
# Users' text is escaped by now, so this finds only links of our own.
_LINK = re.compile(r'<a href="(/admin/[^"?#]*)[^"]*"[^>]*>(.*?)</a>')


class Site(admin.AdminSite):
    site_header = settings.SITE_NAME
    site_title = f"{settings.SITE_NAME} admin"
    index_title = "Administration"
    index_template = "admin/heldout/index.html"
    empty_value_display = "–"

    @method_decorator([login_not_required, secure_admin_login])
    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """Only signed-in staff get here. The stock form has no rate limit, so nobody gets that."""
        return redirect("admin:index")

    def index(self, request: HttpRequest, extra_context: Any = None) -> TemplateResponse:
        versions = SuiteVersion.objects.select_related("suite").order_by("-pk")
        may_see = self.get_model_admin(SuiteVersion).has_view_permission(request)
        context = {
            "queues": _queues_for(request, self),
            "first_steps": _first_steps(versions),
            "versions": versions[:SHOWN_VERSIONS] if may_see else (),
        }
        return super().index(request, context)

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        @wraps(view)
        def with_open_links(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            response = view(request, *args, **kwargs)
            if isinstance(response, TemplateResponse):
                response.add_post_render_callback(partial(_unlink_closed_pages, self, request))
            return response

        return super().admin_view(with_open_links, cacheable)

    def app_index(self, request: HttpRequest, app_label: str, extra_context: Any = None) -> Any:
        return redirect("admin:index")

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        """Grouped by an owner's jobs, and not by the package that holds the model."""
        apps = super().get_app_list(request)
        allowed = {entry["model"]: entry for app in apps for entry in app["models"]}
        return [
            {"name": name, "models": entries}
            for name, models in MENU.items()
            if (entries := [allowed[model] for model in models if model in allowed])
        ]


site = Site()


def _first_steps(versions: QuerySet[SuiteVersion]) -> dict[str, Any] | None:
    """How far the first board has come. None once visitors can open one that has results."""
    filled = versions.filter(Exists(Entry.objects.filter(version=OuterRef("pk"))))
    if filled.exclude(visibility="private").exists():
        return None
    ready = filled.first()
    return {"version": ready or versions.first(), "has_results": ready is not None}


class Queue(NamedTuple):
    title: str
    url: str
    size: int
    # The address and description of each.
    oldest: list[tuple[str, str]]


def _queues_for(request: HttpRequest, site: Site) -> list[Queue]:
    uploads = Upload.objects.select_related("submitter", "version__suite")
    in_review = uploads.filter(status=Upload.Status.IN_REVIEW)
    access = Grant.objects.filter(status=RequestStatus.REQUESTED).select_related("user", "suite")
    profiles = ProfileRequest.objects.filter(status=RequestStatus.REQUESTED).select_related("user")
    evaluations = Evaluation.objects.filter(status=Evaluation.Status.REQUESTED)
    evaluations = evaluations.select_related("requester", "profile")
    requested = "status__exact=requested"
    queues: list[tuple[str, QuerySet[Any], str, Callable[[Any], str]]] = [
        ("Uploads in review", in_review, "status__exact=in_review", _described),
        ("Evaluation requests", evaluations, requested, "{0.spec.id}, for {0.requester}".format),
        ("Withdrawal requests", uploads.filter(ASKED_TO_WITHDRAW), "withdrawal=asked", _described),
        ("Access requests", access, requested, "{0.user} to {0.suite}".format),
        ("Profile requests", profiles, requested, "{0}, for {0.user}".format),
    ]
    return [
        Queue(
            title,
            f"{list_url(rows.model)}?{query}",
            rows.count(),
            [(page_url(row), describe(row)) for row in rows.order_by("pk")[:SHOWN_OF_A_QUEUE]],
        )
        for title, rows, query, describe in queues
        if site.get_model_admin(rows.model).has_view_permission(request)
    ]


def _described(upload: Upload) -> str:
    profiles = first_of(upload.profile_ids, 2)
    return f"{upload.filename} ({profiles}), from {upload.submitter} to {upload.version}"


def _unlink_closed_pages(site: Site, request: HttpRequest, response: HttpResponse) -> None:
    """Turns a link to a page that the user may not open into plain text.

    It is done to the finished page, since Django links every foreign key by itself.
    """

    @cache
    def is_open(path: str) -> bool:
        try:
            app, model, page = (resolve(path).url_name or "").split("_", 2)
            pages: Any = site.get_model_admin(apps.get_model(app, model))
        except (Resolver404, ValueError, LookupError):
            return True
        actions = getattr(pages, "all_actions", ())
        needs = [right for action in actions if action.name == page for right in action.rights]
        return bool(pages.has_view_permission(request) and request.user.has_perms(needs))

    if not request.user.is_superuser:
        response.content = _LINK.sub(
            lambda link: link[0] if is_open(link[1]) else link[2], response.text
        )
