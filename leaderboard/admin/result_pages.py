"""The menu's “Results”: uploads, their runs and attempts, and the journal."""

from typing import Any, cast

from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest
from django.template.defaultfilters import filesizeformat
from django.urls import reverse

from heldout.boards import notation
from heldout.faults import counted, first_of
from heldout.suites.answers import AMBIGUOUS
from leaderboard.actions import profile_actions, upload_actions, version_actions
from leaderboard.actions.action import Action, rows_of
from leaderboard.actions.attempt_actions import ATTEMPT_CORRECTIONS, task_of
from leaderboard.actions.flag_actions import EVERY_CORRECTION
from leaderboard.admin.display import (
    NOTHING,
    OPERATOR,
    badge,
    lines,
    link,
    list_url,
    page_url,
    pairs,
    verbatim,
)
from leaderboard.admin.reading_admin import ReadingAdmin
from leaderboard.admin.site import site
from leaderboard.boards.preview import preview_for_staff
from runs.causes import cause_names
from runs.corrections.redaction import uploads_with_answer
from runs.models import Attempt, JournalLine, Run, Upload


class WithdrawalFilter(admin.SimpleListFilter):
    title = parameter_name = "withdrawal"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("asked", "Asked for")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Upload]) -> QuerySet[Upload]:
        return queryset.filter(upload_actions.ASKED_TO_WITHDRAW) if self.value() else queryset


@admin.register(Upload, site=site)
class UploadAdmin(ReadingAdmin):
    row_actions = (
        upload_actions.approve_upload,
        upload_actions.reject_upload,
        profile_actions.register_for_upload,
        upload_actions.verify_upload,
        upload_actions.regrade,
        upload_actions.withdraw_upload,
        upload_actions.keep_upload,
        upload_actions.download,
        upload_actions.purge,
    )
    corrections = upload_actions.UPLOAD_CORRECTIONS
    briefing = "admin/heldout/upload.html"
    list_display = (
        *("short_id", "state", "filename", "its_profiles"),
        *("sender", "version", "new_attempts", "received"),
    )
    list_filter = ("status", WithdrawalFilter, "version__suite")
    search_fields = ("public_id", "submitter__username", "filename")
    search_help_text = "By ID, submitter or file name."
    ordering = ("-pk",)
    fields = (
        *("public_id", "received", "format", "stored", "chosen_options", "configurations_found"),
        *("new_attempts", "skipped", "its_runs", "its_attempts", "reviewer"),
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Upload]:
        related = ("version__suite", "submitter", "artifact")
        runs = Run.objects.select_related("entry").only("upload", "entry__profile")
        return (
            super()
            .get_queryset(request)
            .select_related(*related)
            .prefetch_related(Prefetch("runs", runs))
        )

    def heading(self, row: Upload) -> str:
        return f"Upload {self.short_id(row)}"

    def briefing_context(self, request: HttpRequest, row: Upload) -> dict[str, Any]:
        preview = preview_for_staff(row, cast(User, request.user)) if row.is_waiting else None
        return {"review": preview, "state": self.state(row), "sender": self.sender(row)}

    def action_context(
        self, request: HttpRequest, action: Action, row: Upload, form: Any
    ) -> dict[str, Any]:
        if action is not upload_actions.approve_upload:
            return {}
        return {"shown": upload_actions.review_token(row, cast(User, request.user))}

    @admin.display(description="upload")
    def short_id(self, upload: Upload) -> str:
        return str(upload.public_id)[:8]

    @admin.display(description="status", ordering="status")
    def state(self, upload: Upload) -> str:
        is_asked = upload.status == Upload.Status.PUBLISHED and upload.withdrawal_request
        return badge("Withdrawal asked for" if is_asked else upload.state)

    @admin.display(description="profiles")
    def its_profiles(self, upload: Upload) -> str:
        # `heldout ingest` notes no configurations.
        found = upload.profile_ids or sorted({run.entry.profile_id for run in upload.runs.all()})
        return first_of(found, 3) or NOTHING

    @admin.display(description="submitter", ordering="submitter__username")
    def sender(self, upload: Upload) -> str:
        return str(upload.submitter or OPERATOR)

    @admin.display(ordering="added")
    def new_attempts(self, upload: Upload) -> str:
        count = f"{notation.count(upload.added)}{' when checked' if upload.is_outdated else ''}"
        return NOTHING if upload.is_unfinished else count

    @admin.display(ordering="created_at")
    def received(self, upload: Upload) -> str:
        return f"{notation.day(upload.created_at)}, {upload.created_at:%H:%M} UTC"

    @admin.display(description="artifact")
    def stored(self, upload: Upload) -> str:
        artifact = upload.artifact
        purged = [f"Purged on {notation.day(artifact.purged_at)}"] if artifact.purged_at else []
        return lines([*purged, filesizeformat(artifact.size), f"SHA-256 {artifact.sha256}"])

    @admin.display(description="options")
    def chosen_options(self, upload: Upload) -> str:
        return pairs((name, value) for name, value in upload.options.items() if value)

    @admin.display(description="configurations")
    def configurations_found(self, upload: Upload) -> str:
        return lines(
            f"{found['name'] or 'unnamed'} → {found['profile'] or 'no profile'}"
            for found in upload.configurations
        )

    @admin.display(description="attempts")
    def its_attempts(self, upload: Upload) -> str:
        url = f"{list_url(Attempt)}?entry__version={upload.version_id}&run__upload={upload.pk}"
        return link(url, "Those on the board") if upload.status == "published" else NOTHING

    @admin.display(description="runs")
    def its_runs(self, upload: Upload) -> str:
        runs = upload.runs.filter(entry__version=upload.version_id)
        if not (count := runs.count()):
            return NOTHING
        verified = runs.exclude(verified_since=None).count()
        text = f"{counted(count, 'run')}, {verified:,} verified"
        return link(f"{list_url(Run)}?upload={upload.pk}", text)


@admin.register(Run, site=site)
class RunAdmin(ReadingAdmin):
    row_actions = (upload_actions.verify_run,)
    list_display = ("id", "profile", "state", "board", "upload", "label", "size")
    list_display_links = ("id", "profile")
    list_filter = ("entry__version__suite",)
    linked_lookups = ("upload",)
    search_fields = ("entry__profile__id", "label")
    search_help_text = "By profile or run label."
    ordering = ("-pk",)
    fields = ("profile", "state", "board", "upload", "label", "size")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        runs = super().get_queryset(request).select_related("entry__version__suite", "upload")
        return runs.defer("entry__totals")

    def heading(self, row: Run) -> str:
        return f"Run {row.pk} of {row.entry.profile_id}"

    @admin.display(ordering="entry__profile")
    def profile(self, run: Run) -> str:
        return run.entry.profile_id

    def board(self, run: Run) -> str:
        return str(run.entry.version)

    @admin.display(description="status")
    def state(self, run: Run) -> str:
        if run.until is not None:
            return badge("Withdrawn")
        return badge("Self-reported" if run.verified_since is None else "Verified")


@admin.register(Attempt, site=site)
class AttemptAdmin(ReadingAdmin):
    row_actions, corrections = EVERY_CORRECTION, ATTEMPT_CORRECTIONS
    list_display = ("id", "profile", "task_id_shown", "state", "board")
    list_display_links = ("id", "profile")
    list_filter = ("outcome", "entry__version__suite")
    linked_lookups = ("entry__version", "task", "run__upload", "matched")
    search_fields = ("entry__profile__id__exact", "task__public_id__exact")
    search_help_text = "By profile ID and public task ID."
    ordering = ("-pk",)
    show_full_result_count = False
    briefing = "admin/heldout/attempt.html"
    fields = (
        "board",
        "profile",
        "task_id_shown",
        "state",
        "score",
        "reason",
        "its_cause",
        "its_upload",
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Attempt]:
        attempts = Attempt.objects.all().current().select_related("entry__version__suite", "task")
        return attempts.defer("entry__totals", "answer")

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        """A correction replaces an attempt's row, and the old address leads to the latest one."""
        named = object_id.isdecimal() and Attempt.objects.filter(pk=object_id[:18]).first()
        return rows_of(named).last() if named else None

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> Any:
        attempt = self.get_object(request, object_id)
        return super().history_view(request, str(rows_of(attempt)[0].pk) if attempt else object_id)

    def heading(self, row: Attempt) -> str:
        return f"Attempt {row.pk}: {row.entry.profile_id} at {row.task}"

    def briefing_context(self, request: HttpRequest, row: Attempt) -> dict[str, Any]:
        task, redacted = task_of(row), bool(row.redacted)
        holders = uploads_with_answer(row) if redacted else []
        return {
            "is_redacted": redacted,
            "holders": [link(page_url(upload), upload) for upload in holders],
            "answer": row.answer is not None and verbatim(row.answer),
            "prompt": task and task.prompt and verbatim(task.prompt),
        }

    def profile(self, attempt: Attempt) -> str:
        return attempt.entry.profile_id

    @admin.display(description="task")
    def task_id_shown(self, attempt: Attempt) -> str:
        return attempt.task.public_id

    @admin.display(description="outcome")
    def state(self, attempt: Attempt) -> str:
        if attempt.until is not None:
            return badge("Off the board")
        waiting = attempt.matched == AMBIGUOUS
        return badge("Needs a ruling" if waiting else attempt.get_outcome_display().capitalize())

    @admin.display(description="cause")
    def its_cause(self, attempt: Attempt) -> str:
        return cause_names(attempt.entry.version.suite_id).get(attempt.cause or 0, NOTHING)

    def board(self, attempt: Attempt) -> str:
        return str(attempt.entry.version)

    @admin.display(description="upload")
    def its_upload(self, attempt: Attempt) -> str:
        return link(page_url(attempt.run.upload), attempt.run.upload)


@admin.register(JournalLine, site=site)
class JournalAdmin(ReadingAdmin):
    row_actions = (version_actions.redact_journal_line,)
    list_display = ("line", "event", "who", "reason", "created_at")
    list_filter = ("suite",)
    search_fields = ("reason",)
    search_help_text = "By reason."
    ordering = ("-pk",)
    fields = ("event", "version", "who", "upload", "reason", "facts", "created_at", "public_page")

    def get_queryset(self, request: HttpRequest) -> QuerySet[JournalLine]:
        return super().get_queryset(request).select_related("suite", "actor")

    def heading(self, row: JournalLine) -> str:
        return f"Revision {row.revision} of {row.suite}"

    @admin.display(description="revision")
    def line(self, line: JournalLine) -> str:
        return f"{line.suite}, revision {line.revision}"

    @admin.display(ordering="action")
    def event(self, line: JournalLine) -> str:
        return line.action.replace("_", " ").capitalize()

    @admin.display(description="by")
    def who(self, line: JournalLine) -> str:
        return str(line.actor or OPERATOR)

    @admin.display(description="details")
    def facts(self, line: JournalLine) -> str:
        return pairs(line.details.items())

    def public_page(self, line: JournalLine) -> str:
        return link(reverse("history", args=[line.suite.slug]), "The board's history")
