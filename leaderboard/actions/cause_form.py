"""Choosing why attempts failed: a cause that the suite has, or a new one in the owner's words."""

from typing import Any

from django import forms

from heldout.formats.records import Cause
from leaderboard.actions.fields import PublicNote
from runs.causes import cause_names, cause_words
from runs.models import OwnCause


def cause_name_field(label: str, *, required: bool) -> forms.CharField:
    return forms.CharField(
        label=label,
        required=required,
        max_length=OwnCause.LONGEST_NAME,
        help_text="The board shows this name. Name no task and quote no secret.",
        widget=forms.TextInput({"autocomplete": "off"}),
    )


class CauseForm(PublicNote):
    """Its subject is a version. In `cleaned_data`, `cause` is the one chosen or the one typed."""

    cause = forms.ChoiceField(label="Why they failed", required=False)
    new_cause = cause_name_field("Or a new cause", required=False)

    # What the empty choice is called, if it may be left so.
    no_cause = ""

    def fit(self, version: Any) -> None:
        words, names = cause_words(version.suite_id), cause_names(version.suite_id)
        choices = [(word, names[each]) for each, word in words.items() if each != Cause.CHEATED]
        self.set_choices("cause", [("", self.no_cause or "Choose a cause"), *choices])

    def clean(self) -> dict[str, Any]:
        if typed := self.cleaned_data.pop("new_cause", ""):
            self.cleaned_data["cause"] = typed
        elif not (self.cleaned_data.get("cause") or self.no_cause or self.errors):
            self.add_error("cause", "Choose a cause, or name a new one.")
        return self.cleaned_data
