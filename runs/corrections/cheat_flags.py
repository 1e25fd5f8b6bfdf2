"""Dismissing an attempt's signs of cheating, and taking that back. No verdict changes.

The flags are private, so the journal names neither the profile nor the task.
"""

from collections.abc import Collection

from django.contrib.auth.models import User
from django.db import transaction

from heldout.faults import Refused
from runs import journal
from runs.models import Attempt, CheatDismissal, JournalLine
from tasks.models import SpannedQuerySet


def dismissals_of(attempt: Attempt) -> SpannedQuerySet[CheatDismissal]:
    """Those that were taken back too."""
    own = CheatDismissal.objects.filter(upload__runs=attempt.run_id, position=attempt.position)
    return own.order_by("since")


@transaction.atomic
def dismiss_cheat_flags(
    attempt: Attempt, kinds: Collection[str], actor: User | None, reason: str = ""
) -> JournalLine:
    """It holds in every version that has the attempt."""
    reason = journal.optional_reason(reason)
    version = journal.lock_version(attempt.entry.version_id)
    dismissed = {kind for each in dismissals_of(attempt).current() for kind in each.kinds}
    if not (still_open := set(kinds) - dismissed):
        raise Refused("This attempt has no open flag.")
    CheatDismissal.objects.create(
        upload_id=attempt.run.upload_id,
        position=attempt.position,
        kinds=sorted(still_open),
        since=journal.next_revision(version.suite),
    )
    return journal.record(version, journal.Action.CHEAT_FLAG_DISMISSED, actor=actor, reason=reason)


@transaction.atomic
def reopen_cheat_flags(attempt: Attempt, actor: User | None, reason: str = "") -> JournalLine:
    reason = journal.optional_reason(reason)
    version = journal.lock_version(attempt.entry.version_id)
    if not dismissals_of(attempt).current().update(until=journal.next_revision(version.suite)):
        raise Refused("This attempt has no dismissed flag.")
    return journal.record(version, journal.Action.CHEAT_FLAG_REOPENED, actor=actor, reason=reason)
