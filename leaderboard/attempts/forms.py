"""The corrections that can be made from an attempt's page."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from django import forms

from heldout.boards.wording import CAUSES
from heldout.formats.records import Cause, Outcome
from leaderboard.attempts.details import AttemptDetails, ExpectedAnswer
from runs.corrections.attempts import (
    fail_as_cheat,
    label_attempt,
    lift_cheat,
    rule_on_answer,
    void_attempt,
)
from runs.journal import MAX_REASON_LENGTH
from runs.models import JournalLine

_TRUTH = {"": None, "true": True, "untrue": False}


def ruling_choices(expected: list[ExpectedAnswer]) -> list[tuple[str, str]]:
    """Names are prefixed, so that none can be taken for "none"."""
    named = [
        (f"={each.name}", f"{each.name}: {each.value}" + " (counts)" * each.counts)
        for each in expected
    ]
    return [*named, ("none", "None of them")]


class AttemptForm(forms.Form):
    action: ClassVar[str]
    title: ClassVar[str]
    effect: ClassVar[str]
    # Whether it can change a rate, and so shows its effect before it is confirmed.
    is_previewed = True

    reason = forms.CharField(label="Public reason", max_length=MAX_REASON_LENGTH)

    def __init__(self, details: AttemptDetails, data: Any = None) -> None:
        super().__init__(data, prefix=self.action, label_suffix="")
        self.attempt = details.attempt
        self.prepare(details)
        self.order_fields([name for name in self.fields if name != "reason"])

    def prepare(self, details: AttemptDetails) -> None:
        """Fits the fields to the attempt."""

    def applies(self) -> bool:
        return True

    def service(self) -> Callable[..., JournalLine]:
        """With all of its arguments but `actor` and `reason`."""
        raise NotImplementedError


class LabelForm(AttemptForm):
    action, title, is_previewed = "label", "Label", False
    effect = "No rate changes. The board counts causes and untrue summaries."

    cause = forms.ChoiceField(label="Why it failed", required=False)
    summary = forms.ChoiceField(
        label="Its summary is",
        required=False,
        choices=[(word, word or "not checked") for word in _TRUTH],
    )

    def prepare(self, details: AttemptDetails) -> None:
        attempt = self.attempt
        causes = [each for each in Cause if each is not Cause.CHEATED]
        fields: Any = self.fields
        fields["reason"].required = False
        fields["cause"].choices = [
            ("", "not given"),
            *((c.word, CAUSES[c.word][0]) for c in causes),
        ]
        self.initial["cause"] = Cause(attempt.cause).word if attempt.cause else ""
        self.initial["summary"] = next(w for w, v in _TRUTH.items() if v is attempt.summary_true)
        if attempt.outcome != Outcome.FAILED or attempt.cause == Cause.CHEATED:
            del self.fields["cause"]

    def service(self) -> Callable[..., JournalLine]:
        word, summary = self.cleaned_data.get("cause"), self.cleaned_data["summary"]
        cause = Cause[word.upper()] if word else None
        return partial(label_attempt, self.attempt, cause=cause, summary_true=_TRUTH[summary])


class RulingForm(AttemptForm):
    action, title = "rule", "Rule on the answer"
    effect = "It passes if it gives the answer that counts, now and after any change of key."

    gives = forms.ChoiceField(label="It gives")

    def prepare(self, details: AttemptDetails) -> None:
        fields: Any = self.fields
        fields["gives"].choices = ruling_choices(details.expected)

    def applies(self) -> bool:
        return self.attempt.matched is not None and self.attempt.cause != Cause.CHEATED

    def service(self) -> Callable[..., JournalLine]:
        gives = self.cleaned_data["gives"]
        return partial(rule_on_answer, self.attempt, None if gives == "none" else gives[1:])


class CheatForm(AttemptForm):
    action, title = "cheat", "Fail for cheating"
    effect = "It counts as failed, with the cause “cheated”. No regrade or ruling changes that."

    def applies(self) -> bool:
        return self.attempt.cause != Cause.CHEATED

    def service(self) -> Callable[..., JournalLine]:
        return partial(fail_as_cheat, self.attempt)


class ClearForm(AttemptForm):
    action, title = "clear", "Clear of cheating"
    effect = "It gets the verdict that it would have now, had it never failed for cheating."

    def applies(self) -> bool:
        return self.attempt.cause == Cause.CHEATED

    def service(self) -> Callable[..., JournalLine]:
        return partial(lift_cheat, self.attempt)


class VoidForm(AttemptForm):
    action, title = "void", "Void"
    effect = "For an attempt that says nothing of the agent. It then counts as never made."

    def service(self) -> Callable[..., JournalLine]:
        return partial(void_attempt, self.attempt)


FORMS = {form.action: form for form in (LabelForm, RulingForm, CheatForm, ClearForm, VoidForm)}
