"""Corrections to one attempt."""

from functools import partial

from django import forms
from django.db.models import Q

from heldout.faults import first_of
from heldout.formats.records import Cause, Outcome
from heldout.suites.answers import AnswerKeys
from leaderboard.actions.action import Action, Call, Done, Preview, correct, correct_at_once
from leaderboard.actions.cause_form import CauseForm
from leaderboard.actions.fields import PublicReason
from runs.causes import cause_words
from runs.corrections.attempts import (
    fail_as_cheat,
    label_attempt,
    lift_cheat,
    rule_on_answer,
    void_attempt,
)
from runs.corrections.redaction import redact_answer, uploads_with_answer
from runs.models import Attempt
from tasks.models import VersionTask

_CHANGE = ["runs.change_attempt"]
# Nobody can judge an attempt without reading it.
TO_JUDGE = [*_CHANGE, "tasks.view_prompt"]
_ON_THE_BOARD, _CHEATED = Q(until=None), Q(cause=Cause.CHEATED)
SUMMARY_WORDS = {"": None, "true": True, "untrue": False}


def task_of(attempt: Attempt) -> VersionTask | None:
    """The attempt's task, as its version has it now."""
    tasks = VersionTask.objects.filter(version=attempt.entry.version_id, task=attempt.task_id)
    return tasks.current().first()


class LabelForm(CauseForm):
    summary = forms.ChoiceField(
        label="Its summary is",
        required=False,
        choices=[(word, word or "not checked") for word in SUMMARY_WORDS],
    )

    no_cause = "not given"

    def fit(self, attempt: Attempt) -> None:
        super().fit(attempt.entry.version)
        self.initial = labels_of(attempt)
        self.fields["cause"].label = "Why it failed"
        if attempt.outcome != Outcome.FAILED or attempt.cause == Cause.CHEATED:
            del self.fields["cause"], self.fields["new_cause"]


def labels_of(attempt: Attempt) -> dict[str, str]:
    """Its present labels, in the words that `label` takes."""
    summary = next(word for word, truth in SUMMARY_WORDS.items() if truth is attempt.summary_true)
    cause = cause_words(attempt.entry.version.suite_id)[attempt.cause] if attempt.cause else ""
    return {"cause": cause, "summary": summary}


@Action(
    "label",
    "Label",
    effect=["No rate changes. The board counts causes and untrue summaries."],
    rights=TO_JUDGE,
    applies=_ON_THE_BOARD,
    form=LabelForm,
)
def label(call: Call, attempt: Attempt, summary: str, reason: str, cause: str = "") -> Done:
    why, truth = cause or None, SUMMARY_WORDS[summary]
    change = partial(label_attempt, attempt, call.actor, reason, cause=why, summary_true=truth)
    return correct_at_once(attempt.entry.version, change)


class RulingForm(PublicReason):
    gives = forms.ChoiceField(label="The answer that it gives", widget=forms.RadioSelect)

    def fit(self, attempt: Attempt) -> None:
        named = []
        if (task := task_of(attempt)) and task.answers:
            counting = AnswerKeys(task.answers, task.answer_key).counting
            # With "=" first, an answer that is named "none" stays distinct from the last choice.
            named = [
                (f"={name}", f"{name}: {value}" + " (counts)" * (name == counting))
                for name, value in task.answers
            ]
        self.set_choices("gives", [*named, ("none", "None of them")])

    def clean_gives(self) -> str | None:
        choice: str = self.cleaned_data["gives"]
        return None if choice == "none" else choice[1:]


@Action(
    "rule",
    "Rule on the answer",
    effect=["It passes if it gives the answer that counts, now and after any change of key."],
    rights=TO_JUDGE,
    applies=_ON_THE_BOARD & Q(matched__isnull=False) & ~_CHEATED,
    form=RulingForm,
    tone="primary",
    is_previewed=True,
)
def rule(call: Call, attempt: Attempt, gives: str | None, reason: str) -> Done | Preview:
    change = partial(rule_on_answer, attempt, gives, call.actor, reason)
    return correct(call, attempt.entry.version, change)


@Action(
    "cheat",
    "Fail for cheating",
    effect=["It counts as failed, with the cause “cheated”. No regrade or ruling changes that."],
    rights=TO_JUDGE,
    applies=_ON_THE_BOARD & ~_CHEATED,
    form=PublicReason,
    tone="danger",
    is_previewed=True,
)
def fail_for_cheating(call: Call, attempt: Attempt, reason: str) -> Done | Preview:
    return correct(call, attempt.entry.version, partial(fail_as_cheat, attempt, call.actor, reason))


@Action(
    "clear",
    "Clear of cheating",
    effect=["It gets the verdict that it would have now, had it never failed for cheating."],
    rights=TO_JUDGE,
    applies=_ON_THE_BOARD & _CHEATED,
    form=PublicReason,
    is_previewed=True,
)
def clear_of_cheating(call: Call, attempt: Attempt, reason: str) -> Done | Preview:
    return correct(call, attempt.entry.version, partial(lift_cheat, attempt, call.actor, reason))


@Action(
    "void",
    "Void the attempt",
    effect=[
        "For an attempt that says nothing of the agent, as when its sandbox was broken. It "
        "then counts as never made. Earlier revisions keep it. Sending it again changes nothing."
    ],
    rights=_CHANGE,
    applies=_ON_THE_BOARD,
    form=PublicReason,
    tone="danger",
    is_previewed=True,
)
def void(call: Call, attempt: Attempt, reason: str) -> Done | Preview:
    return correct(call, attempt.entry.version, partial(void_attempt, attempt, call.actor, reason))


@Action(
    "redact",
    "Redact the answer",
    effect=[
        "For an answer that holds a secret. Erases it from this profile's attempts at this task, "
        "in every version, and stops showing their traces. The verdicts stay.",
        "The uploaded files keep the text until you purge them.",
    ],
    rights=_CHANGE,
    applies=Q(answer__isnull=False),
    form=PublicReason,
    tone="danger",
)
def redact(call: Call, attempt: Attempt, reason: str) -> Done:
    redact_answer(attempt, call.actor, reason)
    holders = first_of(map(str, uploads_with_answer(attempt)), 10)
    return Done(
        "The answer is erased from the attempt, and its trace is no longer shown.",
        warnings=[f"To remove the text from the files too, purge {holders}."] if holders else [],
    )


ATTEMPT_CORRECTIONS = (label, rule, clear_of_cheating, fail_for_cheating, void, redact)
