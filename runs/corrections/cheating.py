"""The verdict that an attempt would have, had it not been failed for cheating.

It is read from the attempt's earlier rows, in whichever version and upload they were stored.
"""

from copy import copy

import numpy as np
from django.db.models import Q

from heldout.formats.records import Cause, Outcome
from heldout.suites.answers import AMBIGUOUS, AnswerKeys, gist
from heldout.suites.checker import verdict
from runs.ledger.counterparts import counterparts_of
from runs.ledger.loading import load_ledger
from runs.models import Attempt, Upload
from tasks.models import VersionTask


def without_cheat(attempt: Attempt) -> Attempt:
    """An unsaved copy, graded by the answers that count in its version now."""
    rows = _earlier_rows(attempt)
    # A verdict that a file gave goes before one that another version's answers gave.
    last = max(reversed(rows), key=lambda row: row.matched is None)
    cleared = copy(attempt)
    for name in Attempt.VERDICT:
        setattr(cleared, name, getattr(last, name))
    cleared.matched = None
    cleared.gist = last.gist if attempt.answer is None else gist(attempt.answer)
    use = VersionTask.objects.filter(version=attempt.entry.version_id, task=attempt.task_id)
    if (posed := use.current().first()) and posed.answers:
        _grade(cleared, posed, [row for row in rows if row.matched is not None])
    return cleared


def _grade(attempt: Attempt, posed: VersionTask, graded: list[Attempt]) -> None:
    keys = AnswerKeys(posed.answers, posed.answer_key)
    # These may hold a ruling.
    if same := [row for row in graded if row.pk and _answers_of(row) == posed.answers]:
        attempt.matched, attempt.cause = same[-1].matched, same[-1].cause
    elif attempt.answer is not None:
        attempt.matched = keys.match(attempt.answer)
    elif graded or attempt.outcome == Outcome.PASSED:
        attempt.matched = AMBIGUOUS
    if attempt.matched is not None:
        attempt.score = None
        attempt.set_verdict(*verdict(keys, attempt.matched))


def _answers_of(row: Attempt) -> object:
    """Its task's answers when the row last held."""
    uses = VersionTask.objects.filter(version=row.entry.version_id, task=row.task_id)
    uses = uses.current() if row.until is None else uses.at(max(row.since, row.until - 1))
    return uses.values_list("answers", flat=True).first()


def _earlier_rows(attempt: Attempt) -> list[Attempt]:
    """Those without the cheat, oldest first. If there is none, one with what its file said."""
    same, as_sent = Q(pk=attempt.pk), []
    for each in (
        attempt,
        *(counterparts[attempt.pk] for counterparts in counterparts_of([attempt]).values()),
    ):
        ledger = load_ledger(each.entry)
        for holding in ledger.holdings:
            for sent in holding.sent.attempts[holding.among(ledger.pks == each.pk)]:
                as_sent.append(sent)
                # A file that was withdrawn and sent again has rows under both uploads.
                withdrawn = Q(
                    run__upload__artifact=holding.origin.artifact,
                    run__upload__status=Upload.Status.WITHDRAWN,
                )
                same |= (Q(run__upload=holding.upload) | withdrawn) & Q(position=sent["position"])
    rows = Attempt.objects.filter(
        same, entry__profile=attempt.entry.profile_id, task=attempt.task_id
    )
    stored = list(rows.exclude(cause=Cause.CHEATED).order_by("pk"))
    return stored or [_as_sent(as_sent[0])]


def _as_sent(sent: np.void) -> Attempt:
    row = Attempt(score=None if np.isnan(sent["score"]) else float(sent["score"]))
    for name in ("outcome", "reason", "cause", "matched", "gist"):
        setattr(row, name, None if np.isnan(sent[name]) else int(sent[name]))
    if row.cause == Cause.CHEATED:
        row.cause = None
    return row
