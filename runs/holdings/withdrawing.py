"""Takes an upload out of an entry. The attempts that another upload holds pass to that one."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from heldout.ingest.filling import differ, refilled
from heldout.ingest.ledger import Holding, names_of
from heldout.ingest.matching import content_hash
from heldout.ingest.spool import AttemptBatch, Rows
from runs.holdings.ledger import StoredLedger, load_ledger
from runs.holdings.stored import names_at, store_holding
from runs.ingest.bulk import close_attempts, insert_attempts
from runs.models import Attempt, Entry, JournalLine, Run, Upload

Action = JournalLine.Action


class Withdrawn(NamedTuple):
    removed: int
    # How many of the upload's attempts stay, and the uploads that hold those.
    kept: int = 0
    holders: tuple[str, ...] = ()


def withdraw_from(entry: Entry, upload: Upload, revision: int) -> Withdrawn:
    ledger = load_ledger(entry) if entry.holdings.exists() else None
    removed = (
        Attempt.objects.filter(entry=entry, run__upload=upload).current().update(until=revision)
    )
    entry.runs.filter(upload=upload, until=None).update(until=revision)
    if ledger is None or (own := ledger.holding_of(upload.pk)) is None:
        return Withdrawn(removed)

    stays = ledger.held_by([own]) & ledger.counts
    others = [each for each in ledger.standing if each is not own]
    others = [each for each in others if each.among(stays).any()]
    stays &= ledger.held_by(others)
    attempts = _without(own, others, ledger, stays)
    is_orphan = stays & (ledger.attempts.attempts["upload"] == upload.pk)
    changed = stays & ~is_orphan & differ(attempts.attempts, ledger.attempts.attempts)
    close_attempts(ledger.pks[changed], revision)
    insert_attempts(attempts[changed], ledger.run_ids[changed], entry.pk, revision)
    removed -= int(is_orphan.sum())
    for successor in others:
        inherited = np.flatnonzero(successor.among(is_orphan))
        is_orphan[successor.rows[inherited]] = False
        _hand_over(successor, inherited, attempts, ledger, entry, revision)
    _rename(ledger, attempts, entry)
    return Withdrawn(removed, int(stays.sum()), tuple(each.name for each in others))


def _without(
    own: Holding, others: list[Holding], ledger: StoredLedger, stays: np.ndarray
) -> AttemptBatch:
    """The ledger's attempts, with the others' measures in place of the withdrawn upload's."""
    attempts = ledger.attempts.attempts.copy()
    mine = own.where(own.among(stays))
    place = np.full(len(attempts), -1)
    place[mine.rows] = np.arange(len(mine.rows))
    shared = (each.where(each.among(stays)) for each in others)
    theirs = ((place[each.rows], each.sent.attempts) for each in shared)
    attempts[mine.rows] = refilled(attempts[mine.rows], mine.sent.attempts, theirs)
    return replace(ledger.attempts, attempts=attempts)


def _hand_over(
    successor: Holding,
    inherited: Rows,
    attempts: AttemptBatch,
    ledger: StoredLedger,
    entry: Entry,
    revision: int,
) -> None:
    """Moves attempts to the successor, at their places in its file. They keep corrections."""
    rows, sent = successor.rows[inherited], successor.sent[inherited]
    attempts.attempts["upload"][rows] = successor.upload
    attempts.attempts["position"][rows] = sent.attempts["position"]
    is_verified = np.isin(
        ledger.run_ids[rows], [pk for pk, run in ledger.runs.items() if run.verified_since]
    )
    # The mark stays with an attempt, unless it now has values that nobody has checked.
    if not JournalLine.objects.filter(upload=successor.upload, action=Action.VERIFIED).exists():
        is_verified &= ~differ(attempts.attempts[rows], ledger.attempts.attempts[rows])
    whole_runs, by_label = successor.sent.rows_by_label(), sent.rows_by_label()
    runs = [
        Run(
            entry=entry,
            upload_id=successor.upload,
            label=label,
            content_hash=content_hash(successor.sent[whole_runs[label]]),
            size=len(members),
            since=revision,
            continues_id=ledger.first_part(rows[members[0]]),
            verified_since=revision if is_verified[members].all() else None,
        )
        for label, members in by_label.items()
    ]
    run_ids = np.empty(len(rows), np.int64)
    for run in Run.objects.bulk_create(runs, batch_size=1000):
        run_ids[by_label[run.label]] = run.pk
    insert_attempts(attempts[rows], run_ids, entry.pk, revision)


def _rename(ledger: StoredLedger, attempts: AttemptBatch, entry: Entry) -> None:
    """Rewrites each holding that refers to an attempt which has moved to another upload."""
    moved = names_of(attempts.attempts) != names_of(ledger.attempts.attempts)
    for holding in ledger.holdings:
        if holding.among(moved).any():
            names = names_at(attempts.attempts, holding.rows)
            store_holding(entry.pk, holding.upload, holding.sent, names)
