"""Closes attempts and opens corrected copies, so that earlier revisions keep their numbers."""

from collections.abc import Collection, Sequence

from heldout.formats.records import Outcome, Reason
from runs.models import Attempt, Entry
from runs.scoring.attempts import load_attempts
from runs.scoring.totals import store_totals
from tasks.models import SuiteVersion

VERDICT = ("outcome", "score", "reason", "cause")
_AT_ONCE = 500


def set_verdict(attempt: Attempt, outcome: Outcome, reason: Reason | None) -> None:
    attempt.outcome, attempt.reason = outcome, reason
    if outcome is not Outcome.FAILED:
        attempt.cause = None


def replace_attempts(corrected: Sequence[Attempt], revision: int) -> None:
    """The copies keep their run and position, and so their place in the counting order."""
    for start in range(0, len(corrected), _AT_ONCE):
        old = [attempt.pk for attempt in corrected[start : start + _AT_ONCE]]
        Attempt.objects.filter(pk__in=old).update(until=revision)
    for attempt in corrected:
        attempt.pk, attempt.since = None, revision
    Attempt.objects.bulk_create(corrected, batch_size=_AT_ONCE)


def total_again(version: SuiteVersion, entry_ids: Collection[int], revision: int) -> None:
    for entry in Entry.objects.filter(pk__in=entry_ids).defer("totals"):
        store_totals(entry, revision, load_attempts(entry.pk, revision), version.rules)
