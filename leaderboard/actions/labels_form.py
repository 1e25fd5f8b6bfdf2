"""The fields that say how a result file is read, for every form that takes one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms

from heldout.faults import Refused
from heldout.formats.options import Options, parse_columns
from heldout.formats.records import MAX_KEY_LENGTH, MAX_LABEL_LENGTH

LABELS = ("run", "task", "scorer", "scale", "columns")


@contextmanager
def _as_field_error() -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        causes = [fault.message for fault in refusal.faults]
        raise forms.ValidationError([*causes] or [refusal.message]) from None


class LabelsForm(forms.Form):
    run = forms.CharField(
        label="Run label",
        required=False,
        max_length=MAX_LABEL_LENGTH // 2,
        help_text="Says that this is a new run, even if its results are the same. Never public.",
    )
    task = forms.CharField(
        label="Task key",
        required=False,
        max_length=MAX_KEY_LENGTH,
        help_text="The task of attempts that name none.",
    )
    scorer = forms.CharField(
        required=False,
        max_length=MAX_LABEL_LENGTH,
        help_text="Which score counts, if the file holds several.",
    )
    scale = forms.CharField(
        label="Highest score",
        required=False,
        max_length=60,
        help_text="If scores do not run from 0 to 1: such as 10, or 1..5.",
    )
    columns = forms.CharField(
        required=False,
        max_length=10_000,
        widget=forms.Textarea({"rows": 3, "spellcheck": "false"}),
        help_text="For a table that is misread: one FIELD=NAME on each line, such as task=Case. "
        "Repeat outcome=NAME for each model's column. With no name, as in model=, the field is "
        "left unread.",
    )

    def clean_scale(self) -> str:
        with _as_field_error():
            return Options(scale=self.cleaned_data["scale"]).scale

    def clean_columns(self) -> dict[str, list[str]]:
        lines = filter(str.strip, self.cleaned_data["columns"].splitlines())
        with _as_field_error():
            return Options(columns=parse_columns(lines)).columns

    def has_labels(self) -> bool:
        return any(field.errors or field.value() for field in self.label_fields())

    def label_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in LABELS]

    def labels(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in LABELS}
