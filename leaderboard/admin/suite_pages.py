"""The menu's “Suites”: versions, tasks, supporting files and secret links."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Count, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_safe

from heldout.faults import counted
from leaderboard.actions import evaluation_actions, grading_actions, upload_actions, version_actions
from leaderboard.actions.action import Action
from leaderboard.actions.attempt_actions import ATTEMPT_CORRECTIONS
from leaderboard.actions.browser import menu, menus
from leaderboard.actions.task_actions import TASK_CORRECTIONS
from leaderboard.admin.display import NOTHING, badge, link, list_url, page_url, pairs, verbatim
from leaderboard.admin.reading_admin import ReadingAdmin
from leaderboard.admin.site import site
from leaderboard.diagnostics.cheats import flagged_attempts
from leaderboard.diagnostics.holders import holders_of
from leaderboard.diagnostics.suspect_graders import MOST_SHOWN, Suspects
from leaderboard.portal.private_pages import is_owner
from runs.corrections.replies import outdated_verdicts
from runs.models import Attempt, ShareLink, SupportingFile
from tasks.models import SuiteVersion, VersionTask
from tasks.versions import DESCRIPTION


@admin.register(SuiteVersion, site=site)
class VersionAdmin(ReadingAdmin):
    list_actions = (version_actions.import_version,)
    corrections = grading_actions.VERSION_CORRECTIONS
    row_actions = (
        version_actions.launch_board,
        version_actions.make_secret_link,
        *evaluation_actions.WAYS_TO_START,
        grading_actions.dismiss,
        grading_actions.show_calibration,
        *corrections,
        version_actions.edit_descriptions,
        version_actions.close_for_uploads,
        version_actions.open_for_uploads,
        version_actions.make_private,
    )
    list_display = ("name", "title", "seen_by", "state", "its_tasks", "board", "graders")
    ordering = ("suite__slug", "-pk")
    fields = (
        "board",
        "results",
        "seen_by",
        "state",
        "its_tasks",
        "task_quality",
        "holders",
        *DESCRIPTION,
        "counting_rules",
        "created_at",
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[SuiteVersion]:
        versions = super().get_queryset(request).select_related("suite")
        posed = Q(tasks__until=None) & ~Q(tasks__status=VersionTask.Status.RETIRED)
        return versions.annotate(size=Count("tasks", filter=posed))  # type: ignore[no-any-return]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        withheld = () if is_owner(request.user) else ("task_quality", "holders")
        return [name for name in self.fields if name not in withheld]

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
        if action is grading_actions.dismiss:
            return _suspects_page(request, row, form.suspects)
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
        url = reverse("board", args=[version.suite.slug], query={"version": version.label})
        return link(url, "View the board")

    def results(self, version: SuiteVersion) -> str:
        url = reverse("submit", query={"suite": version.suite.slug, "version": version.label})
        return link(url, "Upload results") if version.is_open else NOTHING

    def task_quality(self, version: SuiteVersion) -> str:
        url = reverse("task_quality", args=[version.suite.slug], query={"version": version.label})
        return link(url, "Which tasks earn their place?")

    def holders(self, version: SuiteVersion) -> str:
        return link(page_url(version, "holders"), "Who could have seen these tasks?")

    def graders(self, version: SuiteVersion) -> str:
        return link(page_url(version, grading_actions.dismiss.name), "Suspects")

    @admin.display(description="rules")
    def counting_rules(self, version: SuiteVersion) -> str:
        return pairs(version.rules.model_dump(mode="json", exclude_none=True).items())


def _suspects_page(
    request: HttpRequest, version: SuiteVersion, suspects: Suspects
) -> dict[str, Any]:
    """Each suspect task and attempt, with the corrections that could settle it."""
    cheats, outdated = flagged_attempts(version), outdated_verdicts(version)
    numbers = [each.pk for each, _ in cheats[:MOST_SHOWN]]
    numbers += [each.attempt for each in outdated[:MOST_SHOWN]]
    attempts = menus(
        request, ATTEMPT_CORRECTIONS, Attempt.objects.filter(pk__in=numbers).only("pk")
    )
    tasks = menus(request, TASK_CORRECTIONS, (each.use for each in suspects.flagged))
    return {
        "panel": "admin/heldout/suspects.html",
        "hides_form": not suspects.flagged,
        "suspects": suspects,
        "flagged": [(each, tasks[each.use.pk]) for each in suspects.flagged],
        "cheats": [(each, flags[0], attempts[each.pk]) for each, flags in cheats[:MOST_SHOWN]],
        "cheat_count": len(cheats),
        "outdated": [(each, attempts[each.attempt]) for each in outdated[:MOST_SHOWN]],
        "outdated_count": len(outdated),
        "version_menu": menu(request, grading_actions.VERSION_CORRECTIONS, version),
    }


@admin.register(VersionTask, site=site)
class TaskAdmin(ReadingAdmin):
    row_actions = corrections = TASK_CORRECTIONS
    list_display = ("public_id", "key", "category", "status", "version")
    list_display_links = ("public_id", "key")
    list_filter = ("version__suite",)
    linked_lookups = ("version",)
    search_fields = ("task__public_id", "task__key", "category")
    search_help_text = "By public ID, key or category."
    ordering = ("-version_id", "task__public_id")

    def get_queryset(self, request: HttpRequest) -> QuerySet[VersionTask]:
        tasks = VersionTask.objects.all().current().select_related("task", "version__suite")
        return tasks.defer("prompt", "answers")

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        may_read = request.user.has_perm("tasks.view_prompt")
        secrets = ("prompt_text", "named_answers") if may_read else ("withheld",)
        public = ("public_id", "version", "status", "category", "checks", "its_attempts")
        return [
            ("Public", {"fields": public}),
            ("Private", {"fields": ("key", "group", *secrets)}),
        ]

    def heading(self, row: VersionTask) -> str:
        return f"Task {row.task.public_id}"

    @admin.display(description="public ID", ordering="task__public_id")
    def public_id(self, use: VersionTask) -> str:
        return use.task.public_id

    @admin.display(ordering="task__key")
    def key(self, use: VersionTask) -> str:
        return use.task.key

    @admin.display(description="calibration")
    def checks(self, use: VersionTask) -> str:
        results = use.calibration | use.shown
        return pairs(
            (check, f"{result} ({'shown' if check in use.shown else 'declared'})")
            for check, result in results.items()
        )

    @admin.display(description="attempts")
    def its_attempts(self, use: VersionTask) -> str:
        url = f"{list_url(Attempt)}?entry__version={use.version_id}&task={use.task_id}"
        return link(url, "Those on the board")

    @admin.display(description="prompt")
    def prompt_text(self, use: VersionTask) -> str:
        return verbatim(use.prompt)

    @admin.display(description="answers")
    def named_answers(self, use: VersionTask) -> str:
        return pairs(use.answers)

    @admin.display(description="prompt and answers")
    def withheld(self, use: VersionTask) -> str:
        return "Shown only with the permission “Can view prompts and answers”."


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
