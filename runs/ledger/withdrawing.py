"""Takes an upload off its boards. Attempts that another upload also holds pass to that one."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np
from django.contrib.auth.models import User

from heldout.faults import Refused, counted, first_of, quoted
from heldout.ingest.filling import differ, refilled
from heldout.ingest.ledger import AttemptBatch, Holding, Rows, keys_of
from heldout.ingest.matching import content_hash
from runs import journal
from runs.ledger import writer
from runs.ledger.counterparts import find_counterparts
from runs.ledger.earlier_releases import recover_holdings
from runs.ledger.holdings import keys_at
from runs.ledger.loading import StoredLedger, entries_held_by, load_ledger
from runs.models import Attempt, Entry, JournalLine, Upload
from tasks.models import SuiteVersion

Action = JournalLine.Action
Why = Literal["voided", "withdrawn", "task_changed"]
_WHY: dict[str, Why] = {Action.WITHDRAWN: "withdrawn", Action.MARKED_CHANGED: "task_changed"}
SHOWN_HOLDERS = 10


class Withdrawn(NamedTuple):
    removed: int
    # How many of the upload's attempts stay, and the uploads that hold those.
    kept: int = 0
    holders: tuple[str, ...] = ()


class Departure(NamedTuple):
    """Why an attempt is no longer on a board."""

    why: Why
    # The same attempt in another upload's run, where it still counts.
    successor: Attempt | None = None


def withdraw_upload(upload: Upload, actor: User | None, reason: str) -> JournalLine:
    """One revision in each version where its attempts count. Returns the first one's line."""
    journal.lock_version(upload.version_id)
    recover_holdings(upload.version.uploads.all())
    elsewhere = tuple(_sent_to_other_versions(upload))
    lines = [
        _withdraw_in(journal.lock_version(version), list(some), upload, actor, reason)
        for version, some in groupby(entries_held_by(upload), lambda entry: entry.version_id)
    ]
    if not lines:
        raise Refused("This upload has no attempts on the board, so there is nothing to withdraw.")
    lines[0].warnings = (*(each for line in lines for each in line.warnings), *elsewhere)
    return lines[0]


def why_ended(entry: Entry, revision: int) -> Why:
    """Why an attempt or a run left the board at this revision."""
    line = JournalLine.objects.filter(version=entry.version_id, revision=revision).first()
    return _WHY.get(line.action if line else "", "voided")


def departure_of(attempt: Attempt) -> Departure | None:
    """`attempt` is its last row. None if it is on the board."""
    if attempt.until is None:
        return None
    why = why_ended(attempt.entry, attempt.until)
    return Departure(why, _successor(attempt) if why == "withdrawn" else None)


def _sent_to_other_versions(upload: Upload) -> Iterator[str]:
    """Warns of the same attempts in other versions' uploads, which this withdrawal leaves."""
    held = entries_held_by(upload)
    counts, names = Counter[str](), defaultdict[str, list[str]](list)
    for entry in held.filter(version=upload.version_id):
        for other, ours, theirs, own_rows, rows in find_counterparts(entry):
            if (own := ours.holding_of(upload.pk)) and other not in held:
                same = rows[ours.held_by([own])[own_rows] & theirs.counts[rows]]
                counts[other.version.label] += len(same)
                holders = (each.name for each in theirs.standing if np.isin(each.rows, same).any())
                names[other.version.label] += holders
    for label, count in (+counts).items():
        yield (
            f"Version {quoted(label)} keeps {counted(count, 'attempt')} of this upload, sent to it "
            f"in {first_of(dict.fromkeys(names[label]), SHOWN_HOLDERS)}. Withdraw that too."
        )


def _withdraw_in(
    version: SuiteVersion, entries: list[Entry], upload: Upload, actor: User | None, reason: str
) -> JournalLine:
    revision = journal.next_revision(version.suite)
    done = {entry.profile_id: _withdraw_from(entry, upload, revision) for entry in entries}
    writer.total_again(version, [entry.pk for entry in entries], revision)
    kept = {profile: each.kept for profile, each in done.items() if each.kept}
    line = journal.record(
        version,
        journal.Action.WITHDRAWN,
        actor=actor,
        upload=upload,
        reason=reason,
        attempts={profile: each.removed for profile, each in done.items()},
        **({"kept": kept} if kept else {}),
    )
    if kept:
        holders = dict.fromkeys(name for each in done.values() for name in each.holders)
        line.warnings = (
            f"Version {quoted(version.label)} keeps {counted(sum(kept.values()), 'attempt')} of "
            f"this upload, also held by {first_of(holders, SHOWN_HOLDERS)}. They go once no upload "
            "holds them.",
        )
    return line


def _withdraw_from(entry: Entry, upload: Upload, revision: int) -> Withdrawn:
    ledger = load_ledger(entry) if entry.holdings.exists() else None
    removed = writer.close_runs(entry.runs.filter(upload=upload), revision)
    if ledger is None or (own := ledger.holding_of(upload.pk)) is None:
        return Withdrawn(removed)

    stays = ledger.held_by([own]) & ledger.counts
    others = [each for each in ledger.standing if each is not own]
    others = [each for each in others if each.among(stays).any()]
    stays &= ledger.held_by(others)
    attempts = _without(own, others, ledger, stays)
    is_orphan = stays & (ledger.attempts.attempts["upload"] == upload.pk)
    changed = stays & ~is_orphan & differ(attempts.attempts, ledger.attempts.attempts)
    writer.replace_rows(entry, ledger, changed, attempts[changed], revision)
    removed -= int(is_orphan.sum())
    for successor in others:
        inherited = np.flatnonzero(successor.among(is_orphan))
        is_orphan[successor.rows[inherited]] = False
        _hand_over(successor, inherited, attempts, ledger, entry, revision)
    _update_holdings(ledger, attempts, entry)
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
        writer.NewRun(
            successor.upload,
            label,
            members,
            content_hash(successor.sent[whole_runs[label]]),
            continues=ledger.first_part(rows[members[0]]),
            is_verified=bool(is_verified[members].all()),
        )
        for label, members in by_label.items()
    ]
    writer.insert_attempts(writer.create_runs(entry, attempts[rows], runs, revision), revision)


def _update_holdings(ledger: StoredLedger, attempts: AttemptBatch, entry: Entry) -> None:
    """Rewrites each holding that refers to an attempt which has moved to another upload."""
    moved = keys_of(attempts.attempts) != keys_of(ledger.attempts.attempts)
    for holding in ledger.holdings:
        if holding.among(moved).any():
            keys = keys_at(attempts.attempts, holding.rows)
            writer.store_holding(entry, holding.upload, holding.sent, keys)


def _successor(attempt: Attempt) -> Attempt | None:
    if not attempt.entry.holdings.filter(upload=attempt.run.upload_id).exists():
        return None
    ledger = load_ledger(attempt.entry)
    if (holding := ledger.holding_of(attempt.run.upload_id)) is None:
        return None
    same = holding.among(ledger.counts) & (holding.sent.attempts["position"] == attempt.position)
    return Attempt.objects.filter(pk__in=ledger.pks[holding.rows[same]].tolist()).first()
