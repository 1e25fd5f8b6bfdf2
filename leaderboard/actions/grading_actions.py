"""Corrections to a whole version: its answer keys, its embargo and its flags. And calibration."""

from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from datetime import date
from functools import partial

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from heldout.faults import Refused, counted, quoted
from heldout.formats.options import Options
from heldout.suites.calibration import EXPECTED
from leaderboard.actions import cause_actions
from leaderboard.actions.action import Action, Call, Done, Preview, correct
from leaderboard.actions.fields import ActionForm, PublicReason, saved
from leaderboard.diagnostics.suspect_graders import suspects_of
from runs.corrections.keys import change_keys, match_ahead
from runs.corrections.replies import outdated_verdicts, regrade_replies
from runs.corrections.terms import change_embargo, dismiss_flag
from runs.suites.calibration import calibrate
from tasks.embargo import embargo_in_words
from tasks.models import SuiteVersion, VersionTask
from tasks.version_tasks import answer_keys

_CHANGE = ["tasks.change_suiteversion"]
_CHANGE_AND_READ = [*_CHANGE, "tasks.view_prompt"]
_ITS_TASKS = VersionTask.objects.filter(version=OuterRef("pk"), until=None)


class KeyForm(PublicReason):
    counting = forms.ChoiceField(label="The answer that counts", widget=forms.RadioSelect)

    def fit(self, version: SuiteVersion) -> None:
        tasks = answer_keys(version).values()
        now = Counter(keys.counting for keys in tasks)
        names = sorted({name for keys in tasks if keys.names[1:] for name in keys.names})
        notes = {name: f" (counts now, at {counted(count, 'task')})" for name, count in now.items()}
        self.set_choices("counting", [(name, name + notes.get(name, "")) for name in names])


@Action(
    "key",
    "Switch the key",
    effect=["Regrades every task that has an answer of this name. The others keep their first."],
    rights=_CHANGE,
    # Some task has a second answer.
    applies=Q(Exists(_ITS_TASKS.filter(answers__1__isnull=False))),
    form=KeyForm,
    is_previewed=True,
)
def switch_key(call: Call, version: SuiteVersion, counting: str, reason: str) -> Done | Preview:
    change = partial(change_keys, version, call.actor, reason, counting=counting)
    return correct(call, version, change)


@Action(
    "answers",
    "Take a manifest's answers",
    effect=["Grades every answer to the changed tasks again. Earlier rulings on them are dropped."],
    rights=_CHANGE_AND_READ,
    is_previewed=True,
)
def take_answers(
    call: Call,
    version: SuiteVersion,
    answers: Mapping[str, Mapping[str, object]],
    counting: str,
    reason: str,
) -> Done | Preview:
    """For the command alone. In a browser, answers are changed one task at a time."""
    matches = match_ahead(version, answers)
    change = partial(change_keys, version, call.actor, reason, answers=answers, matches=matches)
    return correct(call, version, partial(change, counting=counting))


@Action(
    "replies",
    "Grade the replies again",
    effect=[
        "Reads each stored reply as a new one would be read. Rulings are kept. “Suspect graders” "
        "lists the verdicts that would change."
    ],
    rights=_CHANGE,
    applies=Q(Exists(_ITS_TASKS.exclude(answers=[]))),
    form=PublicReason,
    is_previewed=True,
)
def grade_replies_again(call: Call, version: SuiteVersion, reason: str) -> Done | Preview:
    outdated = outdated_verdicts(version)
    return correct(call, version, partial(regrade_replies, version, outdated, call.actor, reason))


class EmbargoForm(PublicReason):
    per_task = forms.ChoiceField(
        label="This version’s own embargo on per-task results",
        widget=forms.RadioSelect,
        choices=[
            ("public", "None"),
            ("hidden", "Withhold them until I lift it"),
            ("dated", "Withhold them until a date"),
        ],
    )
    until = forms.DateField(
        label="Date", required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d")
    )

    def fit(self, version: SuiteVersion) -> None:
        own = version.rules.per_task
        self.initial = (
            {"per_task": "dated", "until": own} if isinstance(own, date) else {"per_task": own}
        )
        now = embargo_in_words(version, timezone.now().date())
        self.fields["per_task"].help_text = f"As things stand: {now}."

    def clean(self) -> None:
        choice, until = self.cleaned_data.get("per_task"), self.cleaned_data.pop("until", None)
        if choice == "dated" and until:
            self.cleaned_data["per_task"] = until.isoformat()
        elif choice == "dated" and "until" not in self.errors:
            self.add_error("until", "Enter the day from which they are public.")
        elif until and until != self.initial.get("until"):
            self.add_error("until", "Choose “Withhold them until a date”, or clear the date.")


@Action(
    "embargo",
    "Change the embargo",
    effect=[
        "Holds for every revision, and for every version that shares a task with this one. What "
        "visitors have already seen cannot be taken back."
    ],
    rights=_CHANGE,
    form=EmbargoForm,
    is_previewed=True,
)
def set_embargo(call: Call, version: SuiteVersion, per_task: str, reason: str) -> Done | Preview:
    return correct(call, version, partial(change_embargo, version, per_task, call.actor, reason))


class DismissalForm(PublicReason):
    flag = forms.ChoiceField(label="The flag that is a false alarm")

    def fit(self, version: SuiteVersion) -> None:
        # The page lists them too.
        self.suspects = suspects_of(version)
        choices = [
            (f"{each.flag.task} {each.flag.kind}", f"Task {each.flag.task}: {each.sign}")
            for each in self.suspects.flagged
        ]
        self.set_choices("flag", choices)

    def clean_flag(self) -> tuple[str, ...]:
        return tuple(self.cleaned_data["flag"].split())


@Action(
    "suspects",
    "Dismiss the flag",
    title="Suspect graders",
    effect=[
        "To correct a task, use its links above. If its grader is right, dismiss the flag: the "
        "history gives your reason, and not the task."
    ],
    rights=_CHANGE_AND_READ,
    form=DismissalForm,
    is_previewed=True,
)
def dismiss(
    call: Call, version: SuiteVersion, flag: tuple[str, str], reason: str
) -> Done | Preview:
    task_id, kind = flag
    if flag not in {(each.flag.task, each.flag.kind) for each in suspects_of(version).flagged}:
        raise Refused(f"Task {quoted(task_id)} has no open flag {quoted(kind)}.")
    return correct(call, version, partial(dismiss_flag, version, task_id, kind, call.actor, reason))


class CalibrationForm(ActionForm):
    empty = forms.FileField(
        label="Empty solution", required=False, help_text="Must fail. Harbor's nop agent."
    )
    reference = forms.FileField(
        label="Reference solution", required=False, help_text="Must pass. Harbor's oracle agent."
    )
    stale = forms.FileField(
        label="Outdated solution", required=False, help_text="Must fail, on the task's own trap."
    )
    scorer = forms.CharField(required=False, help_text="Which score counts, if there are several.")


@Action(
    "calibrate",
    "Show calibration",
    effect=[
        "Give the results of one or more of these runs, in any format that the site reads. The "
        "files stay private and never rank. The board says how many tasks they calibrate."
    ],
    rights=_CHANGE_AND_READ,
    form=CalibrationForm,
)
def show_calibration(
    call: Call, version: SuiteVersion, scorer: str, **files: UploadedFile | None
) -> Done:
    with ExitStack() as cleanup:
        paths = {
            check: cleanup.enter_context(saved(file))
            for check in EXPECTED
            if (file := files[check])
        }
        done = calibrate(version, paths, Options(scorer=scorer), call.actor)
    return Done(done.summary, warnings=done.warnings)


VERSION_CORRECTIONS = (switch_key, grade_replies_again, set_embargo, cause_actions.rename)
