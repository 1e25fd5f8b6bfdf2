"""An action that changes published numbers, and so shows its effect before it is confirmed."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from django import forms
from django.core.files.uploadedfile import UploadedFile

from heldout.disk import temporary_folder
from leaderboard.actions.consequences import Consequence, carry_out, try_out
from leaderboard.admin.actions import Action, Done, PublicReason, Subject
from runs.artifacts.storage import clean_filename, describe_artifact
from runs.models import JournalLine
from tasks.models import SuiteVersion


class Correction(Action[Subject]):
    form_class: ClassVar[type[forms.Form]] = PublicReason
    tone = "danger"
    shows_effect = True
    # Once the effect is on the page: what it is, and what the next request must still match.
    consequence: Consequence | None = None
    shown = ""

    @property
    def version(self) -> SuiteVersion:
        raise NotImplementedError

    def correct(self, **given: Any) -> JournalLine:
        """Makes the correction, from the values that `prepared` returned."""
        raise NotImplementedError

    @contextmanager
    def prepared(self, fields: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """The form's fields, and the results of any slow work, done before the suite is locked."""
        yield fields

    def perform(self, form: Any) -> Done | None:
        # With other input, or after another change to the board, the effect is shown afresh.
        given = [_identity(value) for value in form.cleaned_data.values()]
        shown = hashlib.sha256(repr([self.version.suite.revision, given]).encode()).hexdigest()
        with self.prepared(form.cleaned_data) as fields:
            correct = partial(self.correct, **fields)
            if self.request.POST.get("shown") != shown:
                self.consequence, self.shown = try_out(self.version, correct), shown
                return None
            revision = carry_out(self.version, correct).after.revision
        line = self.version.suite.journal.get(revision=revision)
        return Done(f"Done, as revision {revision}.", line)


@contextmanager
def saved(file: UploadedFile) -> Iterator[Path]:
    """Under its own name, which some formats read."""
    with temporary_folder() as folder:
        path = Path(folder, "upload", clean_filename(file.name or "")[-60:].strip(".") or "file")
        path.parent.mkdir()
        with path.open("wb") as copy:
            copy.writelines(file.chunks())
        yield path


def _identity(value: Any) -> object:
    return describe_artifact(value).sha256 if isinstance(value, UploadedFile) else value
