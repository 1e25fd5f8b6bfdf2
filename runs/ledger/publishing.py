"""Publishes a staged artifact: attempts, totals, journal line and revision in one transaction."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from heldout.faults import Code, Refused, quoted
from heldout.formats.reading import Progress, no_progress
from heldout.ingest.additions import AddedCounts, Addition, find_additions
from heldout.ingest.ledger import NEW, keys_of
from heldout.ingest.staging import Stage
from heldout.limits import Limits
from runs import journal
from runs.ledger import writer
from runs.ledger.carrying import carry_on
from runs.ledger.comparability import (
    changed_tasks,
    check_agents,
    digests_of,
    on_conditions,
    stored_conditions,
    unchanged_tasks,
)
from runs.ledger.destination import destination_of
from runs.ledger.falls import FallWatch
from runs.ledger.growth import Growth, growth_of
from runs.ledger.holdings import keys_at
from runs.ledger.loading import StoredLedger
from runs.ledger.prices import price_new_entries
from runs.models import Run, Upload
from tasks.lineage import Lineage
from tasks.lookup import check_open

Action = journal.Action
_SETTLED = (
    *("status", "format", "warnings", "added", "skipped", "filled", "obstacle"),
    *("configurations", "why_review", "reviewer", "task_digests", "checked_against"),
    *("repeats", "resembles", "faults", "ran_with"),
)
# Profiles share a COPY until this many attempts wait in memory. PostgreSQL idles between two.
MOST_WAITING = 50_000


class NeedsReview(Exception):
    """The upload would change the board in a way that no admin has seen. Nothing was written."""


@transaction.atomic
def publish(
    upload: Upload,
    stage: Stage,
    actor: User | None = None,
    progress: Progress = no_progress,
    *,
    dry_run: bool = False,
) -> AddedCounts:
    """An upload that adds nothing new is settled too, but makes no revision.

    `dry_run` says that the caller will roll it back.
    """
    version = upload.version = journal.lock_version(upload.version_id)
    check_open(version)
    check_agents(upload, stage)
    revision = journal.next_revision(version.suite)
    counts, watch = AddedCounts(), FallWatch(version, revision, dry_run=dry_run)
    additions = find_additions(stage, destination_of(upload, stage), counts)
    for group in _groups(_with_entries(additions, upload, revision)):
        _write(group, upload, revision)
        for growth in group:
            watch.look_at(growth.addition, growth.settled)
        progress(counts.total_added + counts.skipped, stage.size)
    if counts.changes_board and _is_unreviewed(upload, counts):
        raise NeedsReview
    if counts.changes_board:
        price_new_entries(upload.version, revision)
        action = Action.PUBLISHED if counts.added else Action.FILLED_IN
        more: dict[str, Any] = {"filled": counts.filled} if counts.filled else {}
        if falls := watch.falls():
            more["falls"] = {profile: fall._asdict() for profile, fall in falls.items()}
            counts.warnings[:0] = watch.warnings(falls)
        journal.record(version, action, actor=actor, upload=upload, attempts=counts.added, **more)
    # Saved now, because carrying reads it.
    _add_repeats(upload, counts)
    upload.save(update_fields=["repeats"])
    for carried in carry_on(version, actor, stage.spool.profile_ids):
        counts.warnings += carried.warnings
    settle(upload, Upload.Status.PUBLISHED, stage, counts)
    return counts


def settle(upload: Upload, status: Upload.Status, stage: Stage, counts: AddedCounts) -> None:
    upload.status, upload.obstacle = status, []
    upload.resembles, upload.faults = [], []
    _add_repeats(upload, counts)
    upload.format = stage.reading.format
    upload.task_digests = digests_of(upload, stage)
    upload.ran_with = stored_conditions(stage)
    on_tasks = filter(None, _warnings_on_tasks(upload, stage, counts) if counts.added else ())
    upload.warnings = [*on_tasks, *stage.reading.warnings, *counts.warnings]
    upload.added, upload.skipped = counts.total_added, counts.skipped
    upload.filled = counts.total_filled
    upload.save(update_fields=_SETTLED)


def _add_repeats(upload: Upload, counts: AddedCounts) -> None:
    upload.repeats = sorted({*upload.repeats, *counts.repeats})


def _warnings_on_tasks(upload: Upload, stage: Stage, counts: AddedCounts) -> Iterator[str | None]:
    yield changed_tasks(upload, stage)
    yield from on_conditions(upload, stage)
    if not counts.left_out:
        yield unchanged_tasks(upload, stage)
    for later in Lineage(upload.version.suite_id).carried_into(upload.version)[-1:]:
        yield (
            f"Version {quoted(later.label)} carries this version's attempts, so these count there "
            "too, at the tasks that have not changed."
        )


def _is_unreviewed(upload: Upload, counts: AddedCounts) -> bool:
    if upload.reviewer is None:
        return bool(upload.submitter and (upload.why_review or counts.withdrawn))
    approved_at = upload.checked_against.get("revision", upload.version.suite.revision)
    since = upload.version.journal.filter(revision__gt=approved_at)
    return since.filter(action__in=[Action.KEYS_CHANGED, Action.VERSION_MENDED]).exists()


def _with_entries(additions: Iterator[Addition], upload: Upload, revision: int) -> Iterator[Growth]:
    """A profile gets an entry with its first attempt."""
    version, rules = upload.version, upload.version.rules
    is_last = not Run.objects.filter(upload__gte=upload.pk, entry__version=version).exists()
    entries = {entry.profile_id: entry for entry in version.entries.defer("totals")}
    limits = Limits.from_environment()
    for addition in additions:
        profile = addition.profile_id
        if profile in entries:
            yield growth_of(entries[profile], addition, rules, is_last=is_last)
        elif addition.changes_board:
            if len(entries) >= limits.profiles:
                message = f"{version} would have more profiles than {limits.describe('profiles')}."
                raise Refused(message, code=Code.PAST_LIMIT)
            entries[profile] = writer.create_entry(version, profile, revision)
            yield Growth(entries[profile], addition)


def _groups(growths: Iterator[Growth]) -> Iterator[list[Growth]]:
    """As many profiles as memory should hold at once. Each list is emptied for the next."""
    group, size = [], 0
    for growth in growths:
        group.append(growth)
        addition = growth.addition
        sent, known = addition.sifted.sent, addition.sifted.ledger.attempts
        size += len(sent) + len(known) + len(addition.existing) + len(growth.settled)
        # Answers may be long, so memory holds only one profile's.
        if size >= MOST_WAITING or any(sent.answers) or any(known.answers):
            yield group
            group.clear()
            size = 0
    yield group


def _write(group: list[Growth], upload: Upload, revision: int) -> None:
    changes, rules = [], upload.version.rules
    for growth in group:
        entry, addition = growth.entry, growth.addition
        sifted, fresh, continued = addition.sifted, addition.fresh, {}
        fresh.attempts["upload"] = upload.pk
        if isinstance(ledger := sifted.ledger, StoredLedger):
            named, ids = sifted.gained_ids()
            writer.set_ids(ledger.pks[named], ids)
            writer.replace_rows(entry, ledger, sifted.filled_rows, sifted.filled, revision)
            continued = {to: ledger.first_part(row) for to, row in sifted.continued_rows().items()}
        if addition.needs_holding:
            keys = keys_at(ledger.attempts.attempts, sifted.rows)
            keys[sifted.rows == NEW] = keys_of(fresh.attempts)
            writer.store_holding(entry, upload.pk, sifted.sent, keys)
        if addition.changes_board:
            hashes = addition.content_hashes
            runs = [
                writer.NewRun(upload.pk, label, rows, hashes[label], continued.get(label))
                for label, rows in fresh.rows_by_label().items()
            ]
            new = writer.create_runs(entry, fresh, runs, revision)
            changes.append((new, partial(growth.totals, rules)))
    writer.insert_with_totals(changes, revision)
