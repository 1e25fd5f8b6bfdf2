"""What the actions' forms share: a subject, a reason, and files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile

from heldout.disk import temporary_folder
from runs.artifacts.storage import clean_filename
from runs.journal import MAX_REASON_LENGTH

_IS_PUBLIC = "Anyone can read this in the board's history. Name no task and quote no secret."


class ActionForm(forms.Form):
    """Its `cleaned_data` become the keyword arguments of the action's function."""

    def __init__(self, subject: Any, *sent: Any, **options: Any) -> None:
        super().__init__(*sent, **options)
        self.order_fields([name for name in self.fields if name != "reason"])
        self.fit(subject)

    def fit(self, subject: Any) -> None:
        """Sets the choices and the initial values that depend on the subject."""

    def set_choices(self, name: str, choices: list[tuple[str, str]]) -> None:
        field: Any = self.fields[name]
        field.choices = choices


def _reason(label: str, help_text: str, *, required: bool = True) -> forms.CharField:
    return forms.CharField(
        label=label,
        help_text=help_text,
        required=required,
        max_length=MAX_REASON_LENGTH,
        widget=forms.Textarea({"rows": 3}),
    )


class PublicReason(ActionForm):
    reason = _reason("Public reason", _IS_PUBLIC)


class PublicNote(ActionForm):
    reason = _reason("Public note", f"Optional. {_IS_PUBLIC}", required=False)


class PrivateReason(ActionForm):
    reason = _reason("Reason", "Not public: only the submitter and the admins see it.")


class PrivateNote(ActionForm):
    reason = _reason(
        "Reason", "Optional. Only the submitter and the admins see it.", required=False
    )


@contextmanager
def saved(file: UploadedFile) -> Iterator[Path]:
    """Writes an uploaded file to disk under its own name, which some formats read."""
    with temporary_folder() as folder:
        path = Path(folder, "upload", clean_filename(file.name or "")[-60:].strip(".") or "file")
        path.parent.mkdir()
        with path.open("wb") as copy:
            copy.writelines(file.chunks())
        yield path
