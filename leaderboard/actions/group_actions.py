"""Giving a group of failures its cause."""

import hashlib
from functools import partial
from typing import Any

from django import forms

from heldout.faults import counted
from leaderboard.actions.action import Action, Call, Done, correct_at_once
from leaderboard.actions.cause_form import CauseForm
from runs.corrections.causes import give_cause
from runs.traces import AttemptPlace
from tasks.models import SuiteVersion

CHANGED = "Nothing was done, because this group has changed since you opened it. Look again."


class GroupCauseForm(CauseForm):
    # Of the attempts that the page showed.
    digest = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, version: SuiteVersion, data: Any, places: list[AttemptPlace]) -> None:
        self._places, self._digest = places, hashlib.sha256(str(places).encode()).hexdigest()
        self._is_stale = data is not None and data.get("digest") != self._digest
        # Shown again, the form stands for the group as it is now.
        super().__init__(version, data if data is None else data.dict() | {"digest": self._digest})
        self.initial["digest"] = self._digest

    def clean(self) -> dict[str, Any]:
        if self._is_stale:
            raise forms.ValidationError(CHANGED)
        given = super().clean()
        del given["digest"]
        return given | {"places": self._places}


@Action(
    "name-group",
    "Name the cause of a group",
    effect=["The board counts causes, and no rate changes."],
    rights=["runs.change_attempt", "tasks.view_prompt"],
)
def name_group(
    call: Call, version: SuiteVersion, places: list[AttemptPlace], cause: str, reason: str
) -> Done:
    done = correct_at_once(version, partial(give_cause, version, places, cause, call.actor, reason))
    said = f"Saved the cause of {counted(len(places), 'failed attempt')}."
    return Done(said, warnings=done.warnings)
