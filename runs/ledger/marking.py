"""Sets or removes a version's `changed` marks after it has results."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
from django.contrib.auth.models import User
from django.db.models import CharField
from django.db.models.functions import Cast

from heldout.boards.tasks import natural_order
from heldout.faults import quoted
from heldout.ingest.ledger import LEFT_OUT
from heldout.stats.arrays import Mask
from heldout.suites.missing import listed_keys
from runs import journal
from runs.ledger import writer
from runs.ledger.carrying import carry_on
from runs.ledger.counterparts import find_counterparts
from runs.ledger.earlier_releases import recover_holdings
from runs.ledger.holdings import keys_at, unpack_holding
from runs.ledger.loading import StoredLedger
from runs.models import Entry, Holding, Upload
from tasks.lineage import Lineage
from tasks.models import SuiteVersion
from tasks.version_tasks import settle_status, supersede, tasks_by_key


def set_marks(version: SuiteVersion, marks: Mapping[str, bool], actor: User | None) -> int:
    """Takes off the board the earlier versions' attempts at the tasks that are now marked.

    Returns how many. Those at a task that loses its mark are left for `carry_into`.
    """
    uses = [use for key, use in tasks_by_key(version).items() if key in marks]
    source = tasks_by_key(version.carry_from) if version.carry_from else {}
    for use in uses:
        use.changed = marks[use.task.key]
        # A changed task also loses the calibration that it carried.
        if use.changed and use.task.key in source and use.shown == source[use.task.key].shown:
            use.shown = {}
            settle_status(use, version.rules)
    marked = [use.task_id for use in uses if use.changed]
    ids = {
        name: sorted((use.task.public_id for use in uses if use.changed is mark), key=natural_order)
        for name, mark in (("changed_tasks", True), ("unchanged", False))
    }
    total = 0
    # The marks are saved last, since attempts are no longer linked across versions once they are.
    for each in reversed(Lineage(version.suite_id).followers_of(version)):
        each = journal.lock_version(each.pk)
        revision = journal.next_revision(each.suite)
        entries = each.entries.defer("totals") if marked else ()
        gone = {entry.profile_id: _drop(entry, version, marked, revision) for entry in entries}
        gone = {profile: count for profile, count in gone.items() if count}
        if each == version:
            supersede(uses, revision)
            total = sum(gone.values())
        if gone or each == version:
            action = journal.Action.MARKED_CHANGED
            journal.record(each, action, actor=actor, upload=None, reason="", attempts=gone, **ids)
    return total


def _drop(entry: Entry, version: SuiteVersion, tasks: list[int], revision: int) -> int:
    earlier = [
        (other.own, other.own_rows)
        for other in find_counterparts(entry)
        if other.entry.version_id < version.pk
    ]
    if not earlier:
        return 0
    ledger = earlier[0][0]
    is_old = np.zeros(len(ledger.attempts), bool)
    is_old[np.concatenate([rows for _, rows in earlier])] = True
    is_old &= np.isin(ledger.attempts.attempts["task"], tasks)
    _release(entry, ledger, is_old)
    if len(pks := ledger.pks[is_old & ledger.counts]):
        writer.close_attempts(pks, revision)
        emptied = np.setdiff1d(ledger.run_ids[is_old], ledger.run_ids[~is_old])
        writer.close_runs(entry.runs.filter(pk__in=emptied.tolist()), revision)
        writer.total_again(entry.version, [entry.pk], revision)
    return len(pks)


def _release(entry: Entry, ledger: StoredLedger, is_old: Mask) -> None:
    """Removes the old attempts from their holdings, so that they are not taken for voided."""
    sent_here = set(entry.version.uploads.values_list("pk", flat=True))
    for holding in ledger.holdings:
        if (gone := holding.among(is_old)).any():
            rows = np.where(gone, LEFT_OUT, holding.rows)
            # What a carried upload lacks here is carried afresh if the mark is lifted.
            kept = ~gone | (holding.upload in sent_here)
            keys = keys_at(ledger.attempts.attempts, rows[kept])
            writer.store_holding(entry, holding.upload, holding.sent[kept], keys)


def relink_uploads(version: SuiteVersion, keys: Collection[str], actor: User | None) -> list[str]:
    """Repairs the uploads that lost attempts to a mark that is now removed. Returns warnings.

    Call it after these tasks' attempts have been carried again. The uploads then hold them again,
    so they stay if an earlier upload is withdrawn. What was not carried must be sent again.
    """
    tasks = list(version.suite.tasks.filter(key__in=keys).values_list("pk", flat=True))
    warnings = []
    for each in Lineage(version.suite_id).followers_of(version) if tasks else ():
        if not (uploads := Upload.objects.filter(pk__in=set(_left_short(each, tasks)))):
            continue
        # Changing its `offer` lets the same file be sent again.
        uploads.update(holdings_known=False, offer=Cast("public_id", CharField()))
        recover_holdings(uploads)
        carry_on(each, actor)
        warnings += [
            f"Version {quoted(each.label)} left out attempts of {upload} while "
            f"{listed_keys(set(keys))} had the `changed` mark. Send its file again, to bring back "
            "any attempts or values that were not carried."
            for upload in uploads.order_by("pk")
        ]
    return warnings


def _left_short(version: SuiteVersion, tasks: list[int]) -> Iterator[int]:
    """The version's own uploads that have an attempt at one of the tasks left out."""
    own = Holding.objects.filter(entry__version=version, upload__version=version)
    for holding in own.filter(upload__status=Upload.Status.PUBLISHED).iterator(20):
        held = unpack_holding(holding)
        if np.isin(held.sent["task"][held.keys < 0], tasks).any():
            yield holding.upload_id
