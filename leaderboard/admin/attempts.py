"""The attempts on the boards: voiding one, ruling on its answer, or redacting that."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from heldout.formats.records import Cause
from heldout.suites.answers import AMBIGUOUS
from leaderboard.admin.actions import Action, Done, PublicReason
from leaderboard.admin.base import ReadingAdmin
from leaderboard.admin.correcting import Correction
from leaderboard.admin.display import badge, link, page_url, verbatim
from leaderboard.admin.site import site
from leaderboard.attempts.details import expected_answers
from leaderboard.attempts.forms import CheatForm, ClearForm, ruling_choices
from runs.corrections.attempts import fail_as_cheat, lift_cheat, rule_on_answer, void_attempt
from runs.corrections.redaction import redact_answer, uploads_with_answer
from runs.models import Attempt, JournalLine
from tasks.models import SuiteVersion, VersionTask


def _rows_of(attempt: Attempt) -> QuerySet[Attempt]:
    """The attempt's database rows, oldest first. Each correction adds one."""
    same = Attempt.objects.filter(entry=attempt.entry_id, run=attempt.run_id)
    return same.filter(position=attempt.position).order_by("since", "pk")


def _posed(attempt: Attempt) -> VersionTask | None:
    tasks = VersionTask.objects.filter(version=attempt.entry.version_id, task=attempt.task_id)
    return tasks.current().first()


class AttemptCorrection(Correction[Attempt]):
    @property
    def version(self) -> SuiteVersion:
        return self.subject.entry.version

    def applies(self) -> bool:
        return self.subject.until is None


class Void(AttemptCorrection):
    name, label = "void", "Void the attempt"
    effect = (
        "For an attempt that says nothing of the agent, as when its sandbox was broken. It "
        "then counts as never made. Earlier revisions keep it. Sending it again changes nothing.",
    )

    def correct(self, **given: Any) -> JournalLine:
        return void_attempt(self.subject, self.actor, given["reason"])


class FailAsCheat(AttemptCorrection):
    name, label, effect = "cheat", CheatForm.title, (CheatForm.effect,)

    def applies(self) -> bool:
        return super().applies() and self.subject.cause != Cause.CHEATED

    def correct(self, **given: Any) -> JournalLine:
        return fail_as_cheat(self.subject, self.actor, given["reason"])


class LiftCheat(AttemptCorrection):
    name, label, effect, tone = "clear", ClearForm.title, (ClearForm.effect,), "plain"

    def applies(self) -> bool:
        return super().applies() and self.subject.cause == Cause.CHEATED

    def correct(self, **given: Any) -> JournalLine:
        return lift_cheat(self.subject, self.actor, given["reason"])


class Ruling(PublicReason):
    gives = forms.ChoiceField(label="The answer that it gives", widget=forms.RadioSelect)
    field_order = ("gives", "reason")


class Rule(AttemptCorrection):
    name, label, tone = "rule", "Rule on the answer", "primary"
    effect = ("It passes if it gives the answer that counts, now and after any change of key.",)
    also_needs = ("tasks.view_prompt",)

    def applies(self) -> bool:
        is_open = self.subject.matched is not None and self.subject.cause != Cause.CHEATED
        return super().applies() and is_open

    def make_form(self, *submitted: Any) -> forms.Form:
        form: Any = Ruling(*submitted)
        form.fields["gives"].choices = ruling_choices(expected_answers(_posed(self.subject)))
        return form  # type: ignore[no-any-return]

    def correct(self, **given: Any) -> JournalLine:
        name = None if given["gives"] == "none" else given["gives"][1:]
        return rule_on_answer(self.subject, name, self.actor, given["reason"])


class RedactAnswer(Action[Attempt]):
    name, label, tone = "redact", "Redact the answer", "danger"
    effect = (
        "For an answer that holds a secret. Erases it from this profile's attempts at this task, "
        "in every version, and stops showing their traces. The verdicts stay.",
        "The uploaded files keep the text until you purge them. The next page lists them.",
    )
    form_class = PublicReason

    def applies(self) -> bool:
        return self.subject.answer is not None

    def perform(self, form: PublicReason) -> Done:
        redact_answer(self.subject, self.actor, form.cleaned_data["reason"])
        return Done("The answer is erased from the attempt, and its trace is no longer shown.")


@admin.register(Attempt, site=site)
class AttemptAdmin(ReadingAdmin):
    row_actions = (Rule, LiftCheat, FailAsCheat, Void, RedactAnswer)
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
        "cause",
        "its_upload",
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Attempt]:
        attempts = Attempt.objects.all().current().select_related("entry__version__suite", "task")
        return attempts.defer("entry__totals", "answer")

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        """A correction replaces an attempt's row, and the old address leads to the latest one."""
        named = object_id.isdecimal() and Attempt.objects.filter(pk=object_id[:18]).first()
        return _rows_of(named).last() if named else None

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> Any:
        attempt = self.get_object(request, object_id)
        return super().history_view(request, str(_rows_of(attempt)[0].pk) if attempt else object_id)

    def log_change(self, request: HttpRequest, obj: Attempt, message: Any) -> Any:
        return super().log_change(request, _rows_of(obj)[0], message)

    def heading(self, row: Attempt) -> str:
        return f"Attempt {row.pk}: {row.entry.profile_id} at {row.task}"

    def briefing_context(self, request: HttpRequest, row: Attempt) -> dict[str, Any]:
        task, redacted = _posed(row), bool(row.redacted)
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

    def board(self, attempt: Attempt) -> str:
        return str(attempt.entry.version)

    @admin.display(description="upload")
    def its_upload(self, attempt: Attempt) -> str:
        return link(page_url(attempt.run.upload), attempt.run.upload)
