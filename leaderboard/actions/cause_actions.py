"""Renaming one of a suite's own causes of failure."""

from functools import partial

from django import forms
from django.db.models import Exists, OuterRef, Q

from leaderboard.actions.action import Action, Call, Done, correct_at_once
from leaderboard.actions.cause_form import cause_name_field
from leaderboard.actions.fields import PublicNote
from runs.causes import own_causes
from runs.corrections.causes import rename_cause
from runs.models import OwnCause
from tasks.models import SuiteVersion


class RenamingForm(PublicNote):
    old = forms.ChoiceField(label="Cause")
    new = cause_name_field("Its new name", required=True)

    def fit(self, version: SuiteVersion) -> None:
        self.set_choices("old", [(name, name) for name in own_causes(version.suite_id).values()])


@Action(
    "cause",
    "Rename a cause",
    effect=["Every version and revision shows the new name, and the old one is not kept."],
    rights=["tasks.change_suiteversion"],
    applies=Q(Exists(OwnCause.objects.filter(suite=OuterRef("suite")))),
    form=RenamingForm,
)
def rename(call: Call, version: SuiteVersion, old: str, new: str, reason: str) -> Done:
    return correct_at_once(version, partial(rename_cause, version, old, new, call.actor, reason))
