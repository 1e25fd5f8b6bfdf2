"""A version's tasks in the admin."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from leaderboard.actions.task_actions import TASK_CORRECTIONS
from leaderboard.admin.display import link, list_url, pairs, verbatim
from leaderboard.admin.reading_admin import ReadingAdmin
from leaderboard.admin.site import site
from runs.models import Attempt
from tasks.models import VersionTask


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
