"""The menu's “Suites”: versions, supporting files and secret links."""

from typing import Any, cast

from django.contrib import admin
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Count, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.utils import timezone
from django.views.decorators.http import require_safe

from heldout.faults import counted
from leaderboard.actions import board_actions, grading_actions, upload_actions, version_actions
from leaderboard.actions.action import Action
from leaderboard.admin import version_page
from leaderboard.admin.attention import view_url
from leaderboard.admin.display import badge, lines, link, list_url, page_url, pairs
from leaderboard.admin.reading_admin import ReadingAdmin
from leaderboard.admin.site import site
from leaderboard.admin.suspects import suspects_context
from leaderboard.diagnostics.holders import holders_of
from leaderboard.portal.private_pages import is_owner
from runs.models import ShareLink, SupportingFile
from tasks.embargo import embargo_in_words
from tasks.models import SuiteVersion, VersionTask
from tasks.versions import DESCRIPTION


@admin.register(SuiteVersion, site=site)
class VersionAdmin(ReadingAdmin):
    list_actions = (board_actions.start_board, version_actions.import_version)
    corrections = grading_actions.VERSION_CORRECTIONS
    row_actions = version_page.ACTIONS
    change_form_template = "admin/heldout/version.html"
    list_display = ("name", "title", "seen_by", "state", "its_tasks", "board", "graders")
    ordering = ("suite__slug", "-pk")
    fields = (
        "its_tasks",
        "state",
        "per_task",
        "task_quality",
        "holders",
        *DESCRIPTION,
        "counting_rules",
        "other_versions",
        "created_at",
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[SuiteVersion]:
        versions = super().get_queryset(request).select_related("suite")
        posed = Q(tasks__until=None) & ~Q(tasks__status=VersionTask.Status.RETIRED)
        return versions.annotate(size=Count("tasks", filter=posed))  # type: ignore[no-any-return]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        withheld = () if is_owner(request.user) else ("task_quality", "holders")
        empty = [name for name in DESCRIPTION if obj and not getattr(obj, name)]
        return [name for name in self.fields if name not in (*withheld, *empty)]

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        context |= version_page.version_context(context["original"], cast(User, request.user))
        return super().render_change_form(request, context, *args, **kwargs)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_safe(self._holders_page))
        own = path("<object_id>/holders/", view, name="tasks_suiteversion_holders")
        return [own, *super().get_urls()]

    def _holders_page(self, request: HttpRequest, object_id: str) -> HttpResponse:
        if not (self.has_view_permission(request) and is_owner(request.user)):
            raise PermissionDenied
        if (version := self.get_object(request, object_id)) is None:
            raise Http404
        context = {
            "title": "Who could have seen these tasks",
            "subtitle": self.heading(version),
            "original": version,
            "holders": holders_of(version),
        }
        return self._page(request, "admin/heldout/holders.html", context)

    def heading(self, row: SuiteVersion) -> str:
        return str(row)

    def action_context(
        self, request: HttpRequest, action: Action, row: Any, form: Any
    ) -> dict[str, Any]:
        if action is version_actions.import_version:
            return {"panel": "admin/heldout/example_manifest.html"}
        if action is board_actions.make_next_version:
            return {"panel": "admin/heldout/next_version.html"}
        if action is grading_actions.dismiss:
            return suspects_context(request, row, form.suspects)
        return {}

    @admin.display(description="version", ordering="suite__slug")
    def name(self, version: SuiteVersion) -> str:
        return str(version)

    @admin.display(description="visibility", ordering="visibility")
    def seen_by(self, version: SuiteVersion) -> str:
        return badge(version.visibility.capitalize())

    @admin.display(description="uploads", ordering="is_open")
    def state(self, version: SuiteVersion) -> str:
        return badge("Open" if version.is_open else "Closed")

    @admin.display(description="tasks")
    def its_tasks(self, version: Any) -> str:
        return link(f"{list_url(VersionTask)}?version={version.pk}", counted(version.size, "task"))

    def board(self, version: SuiteVersion) -> str:
        return link(view_url("board", version), "View the board")

    @admin.display(description="per-task results")
    def per_task(self, version: SuiteVersion) -> str:
        return embargo_in_words(version, timezone.now().date())

    def other_versions(self, version: SuiteVersion) -> str:
        others = version.suite.versions.exclude(pk=version.pk)
        return lines(link(page_url(each), f"Version {each.label}") for each in others)

    def task_quality(self, version: SuiteVersion) -> str:
        return link(view_url("task_quality", version), "Which tasks earn their place?")

    def holders(self, version: SuiteVersion) -> str:
        return link(page_url(version, "holders"), "Who could have seen these tasks?")

    def graders(self, version: SuiteVersion) -> str:
        return link(page_url(version, grading_actions.dismiss.name), "Suspects")

    @admin.display(description="rules")
    def counting_rules(self, version: SuiteVersion) -> str:
        rules = version.rules.model_dump(mode="json", exclude_none=True, exclude={"per_task"})
        return pairs(rules.items())


@admin.register(SupportingFile, site=site)
class SupportingFileAdmin(ReadingAdmin):
    row_actions = upload_actions.SUPPORTING_FILE_ACTIONS
    list_display = fields = ("filename", "purpose", "board", "line")
    ordering = ("-pk",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[SupportingFile]:
        return super().get_queryset(request).select_related("line__version__suite", "artifact")

    def board(self, file: SupportingFile) -> str:
        return str(file.line.version)


@admin.register(ShareLink, site=site)
class ShareLinkAdmin(ReadingAdmin):
    row_actions = (version_actions.revoke_secret_link,)
    list_display = ("__str__", "note", "state", "created_at")
    list_select_related = ("suite",)
    ordering = ("-pk",)
    fields = ("state", "its_suite", "note", "created_at", "revoked_at")

    def heading(self, row: ShareLink) -> str:
        return f"Secret {row}"

    @admin.display(description="status")
    def state(self, link: ShareLink) -> str:
        return badge("Revoked" if link.revoked_at else "Open")

    @admin.display(description="suite")
    def its_suite(self, link: ShareLink) -> str:
        return link.suite.slug
