"""Publishes a staged artifact: attempts, totals, journal line and revision in one transaction."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction

from heldout.faults import Code, Refused, quoted
from heldout.formats.reading import Progress, no_progress
from heldout.ingest.additions import AddedCounts, Addition, find_additions
from heldout.ingest.ledger import NEW, names_of
from heldout.ingest.staging import Stage
from heldout.limits import Limits
from heldout.suites.manifest import Rules
from runs import journal
from runs.ledger.carrying import carry_on
from runs.ledger.comparability import (
    as_stored,
    changed_tasks,
    check_agents,
    digests_of,
    on_conditions,
    unchanged_tasks,
)
from runs.ledger.destination import destination_of
from runs.ledger.holdings import names_at, store_holding
from runs.ledger.loading import StoredLedger
from runs.ledger.prices import price_new_entries
from runs.ledger.totals import keep_earlier_totals, set_totals
from runs.ledger.writer import NewRows, close_attempts, insert_attempts, inserting, set_ids
from runs.models import Entry, Run, Upload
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
    upload: Upload, stage: Stage, actor: User | None = None, progress: Progress = no_progress
) -> AddedCounts:
    """An upload that adds nothing new is settled too, but makes no revision."""
    version = upload.version = journal.lock_version(upload.version_id)
    check_open(version)
    check_agents(upload, stage)
    revision = journal.next_revision(version.suite)
    entries = {entry.profile_id: entry for entry in version.entries.defer("totals")}
    counts, limits = AddedCounts(), Limits.from_environment()
    writer = AdditionWriter(upload.pk, revision, version.rules)
    for addition in find_additions(stage, destination_of(upload, stage), counts):
        entry = entries.get(addition.profile_id)
        if entry is None and addition.changes_board:
            if len(entries) >= limits.profiles:
                message = f"{version} would have more profiles than {limits.describe('profiles')}."
                raise Refused(message, code=Code.PAST_LIMIT)
            entry = version.entries.create(profile_id=addition.profile_id, revision=revision)
            entries[addition.profile_id] = entry
        if entry:
            writer.add(addition, entry)
        progress(counts.total_added + counts.skipped, stage.size)
    writer.flush()
    if counts.changes_board and _is_unreviewed(upload, counts):
        raise NeedsReview
    if counts.changes_board:
        price_new_entries(upload.version, revision)
        action = Action.PUBLISHED if counts.added else Action.FILLED_IN
        filled: dict[str, Any] = {"filled": counts.filled} if counts.filled else {}
        journal.record(version, action, actor=actor, upload=upload, attempts=counts.added, **filled)
    # Carrying goes by what the upload was found to repeat.
    _note_repeats(upload, counts)
    upload.save(update_fields=["repeats"])
    for carried in carry_on(version, actor, stage.spool.profile_ids):
        counts.warnings += carried.warnings
    settle(upload, Upload.Status.PUBLISHED, stage, counts)
    return counts


def settle(upload: Upload, status: Upload.Status, stage: Stage, counts: AddedCounts) -> None:
    upload.status, upload.obstacle = status, []
    upload.resembles, upload.faults = [], []
    _note_repeats(upload, counts)
    upload.format = stage.reading.format
    upload.task_digests = digests_of(upload, stage)
    upload.ran_with = as_stored(stage)
    on_tasks = filter(None, _on_tasks(upload, stage, counts) if counts.added else ())
    upload.warnings = [*on_tasks, *stage.reading.warnings, *counts.warnings]
    upload.added, upload.skipped = counts.total_added, counts.skipped
    upload.filled = counts.total_filled
    upload.save(update_fields=_SETTLED)


def _note_repeats(upload: Upload, counts: AddedCounts) -> None:
    upload.repeats = sorted({*upload.repeats, *counts.repeats})


def _on_tasks(upload: Upload, stage: Stage, counts: AddedCounts) -> Iterator[str | None]:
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


class AdditionWriter:
    def __init__(self, upload_id: int, revision: int, rules: Rules) -> None:
        self._upload_id, self._revision, self._rules = upload_id, revision, rules
        self._waiting: list[tuple[Addition, Entry]] = []
        self._size = 0

    def add(self, addition: Addition, entry: Entry) -> None:
        self._waiting.append((addition, entry))
        sent, known = addition.sifted.sent, addition.sifted.ledger.attempts
        self._size += len(sent) + len(known) + len(addition.existing)
        # Answers may be long, so memory holds only one profile's.
        if self._size >= MOST_WAITING or any(sent.answers) or any(known.answers):
            self.flush()

    def flush(self) -> None:
        changed, parts = [], []
        for addition, entry in self._waiting:
            continued = self._update_known(addition, entry)
            if addition.changes_board:
                keep_earlier_totals(entry, self._revision)
                changed.append((addition, entry))
                parts.append(self._create_runs(addition, entry, continued))
        with inserting(parts, self._revision):
            for addition, entry in changed:
                set_totals(entry, self._revision, addition.merged(), self._rules)
        for _, entry in changed:
            entry.save(update_fields=["revision", "totals"])
        self._waiting, self._size = [], 0

    def _update_known(self, addition: Addition, entry: Entry) -> dict[str, int]:
        """Returns, by label, the first part of each run that goes on."""
        sifted, fresh = addition.sifted, addition.fresh
        ledger, continued = sifted.ledger, {}
        fresh.attempts["upload"] = self._upload_id
        if isinstance(ledger, StoredLedger):
            named, ids = sifted.gained_ids()
            set_ids(ledger.pks[named], ids)
            filled = sifted.filled_rows
            close_attempts(ledger.pks[filled], self._revision)
            insert_attempts(sifted.filled, ledger.run_ids[filled], entry.pk, self._revision)
            continued = {to: ledger.first_part(row) for to, row in sifted.continued_rows().items()}
        # Otherwise the attempts' own first rows say what it holds.
        if fresh is not sifted.sent:
            names = names_at(ledger.attempts.attempts, sifted.rows)
            names[sifted.rows == NEW] = names_of(fresh.attempts)
            store_holding(entry.pk, self._upload_id, sifted.sent, names)
        return continued

    def _create_runs(self, addition: Addition, entry: Entry, continued: dict[str, int]) -> NewRows:
        rows_by_label = addition.fresh.rows_by_label()
        runs = [
            Run(
                entry=entry,
                upload_id=self._upload_id,
                label=label,
                content_hash=addition.content_hashes[label],
                size=len(rows),
                since=self._revision,
                continues_id=continued.get(label),
            )
            for label, rows in rows_by_label.items()
        ]
        run_ids = np.empty(len(addition.fresh), np.int64)
        for run in Run.objects.bulk_create(runs, batch_size=1000):
            run_ids[rows_by_label[run.label]] = run.pk
        return NewRows(addition.fresh, run_ids, entry.pk)
