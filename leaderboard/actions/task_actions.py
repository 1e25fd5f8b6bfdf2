"""Corrections to one task: its answers, or its place on the board."""

import json
from functools import partial

from django import forms
from django.db.models import Q

from heldout.suites.documents import parse_toml
from leaderboard.actions.action import Action, Call, Done, Preview, correct
from leaderboard.actions.fields import PublicReason
from runs.corrections.keys import change_keys, match_ahead
from runs.corrections.terms import restore_task, retire_task
from tasks.models import VersionTask

_CHANGE = ["tasks.change_versiontask"]
_RETIRED = Q(status=VersionTask.Status.RETIRED)


class AnswersForm(PublicReason):
    answers = forms.CharField(
        widget=forms.Textarea({"rows": 4, "class": "code", "spellcheck": "false"}),
        help_text='A line for each, such as net = "1,239,948". Names are public, and values never.',
    )

    def fit(self, task: VersionTask) -> None:
        lines = ([json.dumps(text, ensure_ascii=False) for text in pair] for pair in task.answers)
        self.initial = {"answers": "\n".join(map(" = ".join, lines))}


@Action(
    "answers",
    "Change the answers",
    effect=["Grades every answer to this task again. Earlier rulings on it are dropped."],
    rights=[*_CHANGE, "tasks.view_prompt"],
    applies=~_RETIRED,
    form=AnswersForm,
    is_previewed=True,
)
def change_answers(call: Call, task: VersionTask, answers: str, reason: str) -> Done | Preview:
    version, by_key = task.version, {task.task.key: parse_toml(answers, "The answer key")}
    matches = match_ahead(version, by_key)
    change = partial(change_keys, version, call.actor, reason, answers=by_key, matches=matches)
    return correct(call, version, change)


@Action(
    "retire",
    "Retire the task",
    effect=[
        "For a task that has leaked or is broken. It leaves this version's board for every "
        "profile, and stays off in new versions. Earlier revisions keep it, and uploads may "
        "still hold it."
    ],
    rights=_CHANGE,
    applies=~_RETIRED,
    form=PublicReason,
    tone="danger",
    is_previewed=True,
)
def retire(call: Call, task: VersionTask, reason: str) -> Done | Preview:
    change = partial(retire_task, task.version, task.task.public_id, call.actor, reason)
    return correct(call, task.version, change)


@Action(
    "restore",
    "Bring the task back",
    effect=["It returns to this version's board, with the attempts that it has here."],
    rights=_CHANGE,
    applies=_RETIRED,
    form=PublicReason,
    is_previewed=True,
)
def bring_back(call: Call, task: VersionTask, reason: str) -> Done | Preview:
    change = partial(restore_task, task.version, task.task.public_id, call.actor, reason)
    return correct(call, task.version, change)


TASK_CORRECTIONS = (change_answers, retire, bring_back)
