"""What keeps a version trustworthy: calibration, suspects, the key that counts, the embargo."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

from django import forms
from django.contrib import messages

from heldout.faults import counted
from heldout.formats.options import Options
from heldout.suites.calibration import EXPECTED
from leaderboard.admin.actions import Action, Done, PublicReason
from leaderboard.admin.correcting import Correction, saved
from leaderboard.admin.display import page_url
from leaderboard.diagnostics.cheats import CheatFlag, flagged_attempts
from leaderboard.diagnostics.suspect_graders import Suspects, suspects_of
from runs.corrections.keys import change_keys
from runs.corrections.replies import Outdated, outdated_verdicts, regrade_replies
from runs.corrections.terms import change_embargo, dismiss_flag
from runs.models import Attempt, JournalLine
from runs.suites.calibration import calibrate
from tasks.models import SuiteVersion
from tasks.version_tasks import answer_keys


class CalibrationForm(forms.Form):
    empty = forms.FileField(
        label="Empty solution", required=False, help_text="Must fail. Harbor's nop agent."
    )
    reference = forms.FileField(
        label="Reference solution", required=False, help_text="Must pass. Harbor's oracle agent."
    )
    stale = forms.FileField(
        label="Outdated solution", required=False, help_text="Must fail, on the task's own trap."
    )


class Calibrate(Action[SuiteVersion]):
    name, label = "calibrate", "Show calibration"
    effect = (
        "Give the results of one or more of these runs, in any format that the site reads. The "
        "files stay private and never rank. The board says how many tasks they calibrate.",
    )
    form_class = CalibrationForm
    also_needs = ("tasks.view_prompt",)

    def perform(self, form: CalibrationForm) -> Done:
        files = {check: file for check in EXPECTED if (file := form.cleaned_data[check])}
        with ExitStack() as cleanup:
            paths = {check: cleanup.enter_context(saved(file)) for check, file in files.items()}
            done = calibrate(self.subject, paths, Options(), self.actor)
        for warning in done.warnings:
            messages.warning(self.request, warning)
        return Done(done.summary)


class KeyForm(PublicReason):
    counting = forms.ChoiceField(label="The answer that counts", widget=forms.RadioSelect)
    field_order = ("counting", "reason")


class SwitchKey(Correction[SuiteVersion]):
    name, label, tone = "key", "Switch the key", "plain"
    effect = ("Regrades every task that has an answer of this name. The others keep their first.",)

    @property
    def version(self) -> SuiteVersion:
        return self.subject

    @cached_property
    def names(self) -> list[str]:
        several = (keys.names for keys in answer_keys(self.subject).values() if keys.names[1:])
        return sorted({name for names in several for name in names})

    def applies(self) -> bool:
        return bool(self.names)

    def make_form(self, *submitted: Any) -> forms.Form:
        now = Counter(keys.counting for keys in answer_keys(self.subject).values())
        form: Any = KeyForm(*submitted)
        form.fields["counting"].choices = [
            (name, f"{name} (counts now, at {counted(now[name], 'task')})" if now[name] else name)
            for name in self.names
        ]
        return form  # type: ignore[no-any-return]

    def correct(self, **given: Any) -> JournalLine:
        return change_keys(self.subject, self.actor, given["reason"], counting=given["counting"])


class RegradeReplies(Correction[SuiteVersion]):
    name, label, tone = "replies", "Grade the replies again", "plain"
    effect = (
        "Reads each stored reply as a new one would be read. Rulings are kept. “Suspect graders” "
        "lists the verdicts that would change.",
    )

    @property
    def version(self) -> SuiteVersion:
        return self.subject

    def applies(self) -> bool:
        return self.subject.tasks.current().exclude(answers=[]).exists()

    @contextmanager
    def prepared(self, fields: dict[str, Any]) -> Iterator[dict[str, Any]]:
        yield fields | {"outdated": outdated_verdicts(self.subject)}

    def correct(self, **given: Any) -> JournalLine:
        return regrade_replies(self.subject, given["outdated"], self.actor, given["reason"])


class EmbargoForm(PublicReason):
    per_task = forms.CharField(
        label="Per-task results",
        help_text="public, hidden, or the date from which they are public, such as 2030-01-31.",
    )
    field_order = ("per_task", "reason")


class ChangeEmbargo(Correction[SuiteVersion]):
    name, label, tone = "embargo", "Change the embargo", "plain"
    effect = (
        "Holds for every revision, and for every version that shares a task with this one. What "
        "visitors have already seen cannot be taken back.",
    )
    form_class = EmbargoForm

    @property
    def version(self) -> SuiteVersion:
        return self.subject

    def initial(self) -> dict[str, Any]:
        return {"per_task": str(self.subject.rules.per_task)}

    def correct(self, **given: Any) -> JournalLine:
        return change_embargo(self.subject, given["per_task"], self.actor, given["reason"])


class DismissalForm(PublicReason):
    flag = forms.ChoiceField(label="The flag that is a false alarm")
    field_order = ("flag", "reason")


class ReviewSuspects(Action[SuiteVersion]):
    name, label = "suspects", "Suspect graders"
    button = "Dismiss the flag"
    panel = "admin/heldout/suspects.html"
    effect = (
        "To correct a task, follow its link above. If its grader is right, dismiss the flag: the "
        "history gives your reason, and not the task.",
    )
    also_needs = ("tasks.view_prompt",)

    @cached_property
    def suspects(self) -> Suspects:
        return suspects_of(self.subject)

    @cached_property
    def cheats(self) -> list[tuple[Attempt, list[CheatFlag]]]:
        return flagged_attempts(self.subject)

    @cached_property
    def outdated(self) -> list[Outdated]:
        return outdated_verdicts(self.subject)

    @property
    def regrade_url(self) -> str:
        return page_url(self.subject, RegradeReplies.name)

    def make_form(self, *submitted: Any) -> forms.Form:
        form: Any = DismissalForm(*submitted)
        form.fields["flag"].choices = [
            (f"{each.flag.task} {each.flag.kind}", f"Task {each.flag.task}: {each.sign}")
            for each in self.suspects.flagged
        ]
        return form  # type: ignore[no-any-return]

    @property
    def asks(self) -> bool:
        return bool(self.suspects.flagged)

    def perform(self, form: DismissalForm) -> Done:
        task, kind = form.cleaned_data["flag"].split()
        dismiss_flag(self.subject, task, kind, self.actor, form.cleaned_data["reason"])
        return Done("The flag is dismissed.")
