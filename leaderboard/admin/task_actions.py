"""Corrections to one task: its answers, or its place on the board."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms

from heldout.suites.documents import parse_toml
from leaderboard.admin.actions import PublicReason
from leaderboard.admin.correcting import Correction
from runs.corrections.keys import change_keys, match_ahead
from runs.corrections.terms import restore_task, retire_task
from runs.models import JournalLine
from tasks.models import SuiteVersion, VersionTask


class TaskCorrection(Correction[VersionTask]):
    @property
    def version(self) -> SuiteVersion:
        return self.subject.version

    def applies(self) -> bool:
        return self.subject.status != VersionTask.Status.RETIRED


class AnswersForm(PublicReason):
    answers = forms.CharField(
        widget=forms.Textarea({"rows": 4, "class": "code", "spellcheck": "false"}),
        help_text='A line for each, such as net = "1,239,948". Names are public, and values never.',
    )
    field_order = ("answers", "reason")


class ChangeAnswers(TaskCorrection):
    name, label, tone = "answers", "Change the answers", "plain"
    effect = ("Grades every answer to this task again. Earlier rulings on it are dropped.",)
    form_class = AnswersForm
    also_needs = ("tasks.view_prompt",)

    def initial(self) -> dict[str, Any]:
        lines = (
            [json.dumps(text, ensure_ascii=False) for text in pair] for pair in self.subject.answers
        )
        return {"answers": "\n".join(map(" = ".join, lines))}

    @contextmanager
    def prepared(self, fields: dict[str, Any]) -> Iterator[dict[str, Any]]:
        answers = {self.subject.task.key: parse_toml(fields["answers"], "The answer key")}
        yield fields | {"answers": answers, "matches": match_ahead(self.version, answers)}

    def correct(self, **given: Any) -> JournalLine:
        return change_keys(self.version, self.actor, **given)


class RetireTask(TaskCorrection):
    name, label = "retire", "Retire the task"
    effect = (
        "For a task that has leaked or is broken. It leaves this version's board for every "
        "profile, and stays off in new versions. Earlier revisions keep it, and uploads may "
        "still hold it.",
    )

    def correct(self, **given: Any) -> JournalLine:
        return retire_task(self.version, self.subject.task.public_id, self.actor, given["reason"])


class RestoreTask(TaskCorrection):
    name, label, tone = "restore", "Bring the task back", "plain"
    effect = ("It returns to this version's board, with the attempts that it has here.",)

    def applies(self) -> bool:
        return not super().applies()

    def correct(self, **given: Any) -> JournalLine:
        return restore_task(self.version, self.subject.task.public_id, self.actor, given["reason"])
