"""Corrections to one attempt: voiding it, ruling on its answer, failing or labelling it."""

from collections.abc import Callable

from django.contrib.auth.models import User
from django.db import transaction

from heldout.faults import Refused, quoted
from heldout.formats.records import Cause, Outcome
from heldout.suites.answers import NO_MATCH
from heldout.suites.checker import verdict
from runs import journal
from runs.corrections.causes import cause_number
from runs.corrections.cheating import without_cheat
from runs.corrections.replies import outdated_verdicts
from runs.ledger.counterparts import counterparts_of
from runs.ledger.writer import close_attempts, replace_attempts, total_again
from runs.models import Attempt, JournalLine
from tasks.lineage import with_same_answers
from tasks.version_tasks import answer_keys

Action = journal.Action
LOOKED_AT = "The owner looked at the attempt."
_IS_A_CHEAT = "It has failed for cheating. Clear it of that first."
# Changes an attempt in place, at a revision, or raises Refused before it has changed anything.
Edit = Callable[[Attempt, int], None]


def void_attempt(attempt: Attempt, actor: User | None, reason: str) -> JournalLine:
    """Take one attempt off the board. It then counts as never made, and not as failed."""

    def void(own: Attempt, revision: int) -> None:
        close_attempts([own.pk], revision)

    return _correct(attempt, void, Action.VOIDED, actor, reason)


def rule_on_answer(
    attempt: Attempt, gives: str | None, actor: User | None, reason: str
) -> JournalLine:
    """Decide which named answer the attempt gives, or with None that it gives none of them."""

    def rule(own: Attempt, revision: int) -> None:
        if own.cause == Cause.CHEATED:
            raise Refused(_IS_A_CHEAT)
        if own.matched is None:
            raise Refused("The site did not grade this attempt. Regrade its upload, or void it.")
        if own.task_id not in with_same_answers(attempt.entry.version, own.entry.version):
            raise Refused("The task has other answers there.")
        keys = answer_keys(own.entry.version)[own.task_id]
        if gives is not None and gives not in keys.names:
            names = ", ".join(map(quoted, keys.names))
            raise Refused(f"This task has no answer named {quoted(gives)}. It has {names}.")
        matched = NO_MATCH if gives is None else keys.names.index(gives)
        # A ruling may confirm a verdict that would now differ, and so keep it.
        if matched == own.matched and not outdated_verdicts(own.entry.version, only=own.pk):
            raise Refused("The attempt is already graded that way.")
        own.matched = matched
        own.set_verdict(*verdict(keys, matched))
        replace_attempts([own], revision)

    return _correct(attempt, rule, Action.RULED, actor, reason)


def fail_as_cheat(attempt: Attempt, actor: User | None, reason: str) -> JournalLine:
    """Fail an attempt with the cause "cheated". Only `lift_cheat` takes that back."""

    def fail(own: Attempt, revision: int) -> None:
        if own.cause == Cause.CHEATED:
            raise Refused("The attempt has already failed for cheating.")
        own.set_verdict(Outcome.FAILED, None)
        own.cause, own.score = Cause.CHEATED, None if own.score is None else 0
        if own.matched is not None:
            # So that it counts under none of the answer keys, and raises no flag on the grader.
            own.matched, own.gist = NO_MATCH, None
        replace_attempts([own], revision)

    return _correct(attempt, fail, Action.FAILED_AS_CHEAT, actor, reason)


def lift_cheat(attempt: Attempt, actor: User | None, reason: str) -> JournalLine:
    """Give an attempt the verdict that it would have now, had it never failed for cheating."""

    def lift(own: Attempt, revision: int) -> None:
        if own.cause != Cause.CHEATED:
            raise Refused("The attempt has not failed for cheating.")
        replace_attempts([without_cheat(own)], revision)

    return _correct(attempt, lift, Action.CHEAT_LIFTED, actor, reason)


def label_attempt(
    attempt: Attempt,
    actor: User | None,
    reason: str = "",
    *,
    cause: Cause | str | None,
    summary_true: bool | None,
) -> JournalLine:
    """Set why it failed, and whether its summary was true. None is unknown.

    A new name becomes a cause of the suite's own. No rate changes, and "cheated" stays.
    """

    def label(own: Attempt, revision: int) -> None:
        if cause is not None and own.outcome != Outcome.FAILED:
            raise Refused("Only a failed attempt has a cause.")
        number = None if cause is None else cause_number(own.entry.version, cause)
        if number == Cause.CHEATED and own.cause != Cause.CHEATED:
            raise Refused("Fail it for cheating instead, which takes a public reason.")
        if own.cause == Cause.CHEATED and number not in (None, Cause.CHEATED):
            raise Refused(_IS_A_CHEAT)
        labels = (own.cause if own.cause == Cause.CHEATED else number, summary_true)
        if (own.cause, own.summary_true) == labels:
            raise Refused("The attempt is already labelled that way.")
        own.cause, own.summary_true = labels
        replace_attempts([own], revision)

    return _correct(attempt, label, Action.LABELLED, actor, reason.strip() or LOOKED_AT)


@transaction.atomic
def _correct(
    attempt: Attempt, change: Edit, action: journal.Action, actor: User | None, reason: str
) -> JournalLine:
    """One revision in each version where the attempt counts. Returns that of its own."""

    def apply(own: Attempt) -> JournalLine:
        version = journal.lock_version(own.entry.version_id)
        revision = journal.next_revision(version.suite)
        change(own, revision)
        total_again(version, [own.entry_id], revision)
        return journal.record(
            version,
            action,
            actor=actor,
            reason=journal.required_reason(reason),
            profile=own.entry.profile_id,
            tasks=[own.task.public_id],
        )

    journal.lock_version(attempt.entry.version_id)
    current = Attempt.objects.filter(pk=attempt.pk).current().first()
    if current is None:
        raise Refused("This attempt is no longer on the board as it was.")
    counterparts = [each[current.pk] for each in counterparts_of([current]).values()]
    line = apply(current)
    for counterpart in counterparts:
        try:
            apply(counterpart)
        except Refused as refusal:
            label = quoted(counterpart.entry.version.label)
            line.warnings += (f"In version {label}, the attempt stays as it is. {refusal}",)
    return line
