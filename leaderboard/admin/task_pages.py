"""A version's tasks in the admin."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from heldout.boards import notation
from leaderboard.actions.task_actions import TASK_CORRECTIONS
from leaderboard.admin.display import OPERATOR, lines, link, list_url, pairs, verbatim
from leaderboard.admin.reading_admin import ReadingAdmin
from leaderboard.admin.site import site
from runs.models import Attempt, JournalLine
from tasks.models import VersionTask

# What a change can replace. The private texts are edited in place, and so have no history.
_PARTS = {
    "answers": "answers",
    "answer_key": "answer that counts",
    "calibration": "declared calibration",
    "shown": "shown calibration",
    "changed": "mark as changed",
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

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        """A correction replaces a task's row, and the old address leads to the latest one."""
        named = object_id.isdecimal() and VersionTask.objects.filter(pk=object_id[:18]).first()
        return self.get_queryset(request).filter(pk__in=named.rows).first() if named else None

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> Any:
        use = self.get_object(request, object_id)
        return super().history_view(request, str(use.rows[0].pk) if use else object_id)

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        may_read = request.user.has_perm("tasks.view_prompt")
        secrets = ("prompt_text", "named_answers") if may_read else ("withheld",)
        public = ("public_id", "version", "status", "category", "checks", "its_attempts")
        return [
            ("Public", {"fields": public}),
            ("Private", {"fields": ("key", "group", *secrets)}),
            ("History", {"fields": ("changes",)}),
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

    def changes(self, use: VersionTask) -> str:
        """Newest first. It says which parts changed, and never to what."""
        rows = list(use.rows)
        journal = use.version.suite.journal.filter(revision__in=[row.since for row in rows])
        line_at = {line.revision: line for line in journal.select_related("actor")}
        steps = zip([None, *rows], rows, strict=False)
        return lines(reversed([_change(before, row, line_at[row.since]) for before, row in steps]))

    @admin.display(description="prompt")
    def prompt_text(self, use: VersionTask) -> str:
        return verbatim(use.prompt)

    @admin.display(description="answers")
    def named_answers(self, use: VersionTask) -> str:
        return pairs(use.answers)

    @admin.display(description="prompt and answers")
    def withheld(self, use: VersionTask) -> str:
        return "Shown only with the permission “Can view prompts and answers”."


def _change(before: VersionTask | None, after: VersionTask, line: JournalLine) -> str:
    what = "Added to this version"
    if before:
        parts = [
            word for name, word in _PARTS.items() if getattr(before, name) != getattr(after, name)
        ]
        said = [f"Now {after.get_status_display().lower()}"] * (before.status != after.status)
        what = ". ".join(said + [f"Changed the {', '.join(parts)}"] * bool(parts)) or "Updated"
    when = f"Revision {line.revision}, {notation.day(line.created_at)}"
    reason = f" “{line.reason}”" if line.reason else ""
    return f"{when}, by {line.actor or OPERATOR}: {what}.{reason}"
