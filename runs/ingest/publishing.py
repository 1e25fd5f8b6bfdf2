"""Publishes a staged artifact: attempts, totals, journal line and revision in one transaction."""

from collections.abc import Iterator
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from heldout.faults import Code, Refused, quoted
from heldout.formats.reading import Progress, no_progress
from heldout.ingest.additions import AddedCounts, find_additions
from heldout.ingest.staging import Stage
from heldout.limits import Limits
from runs import journal
from runs.ingest.changed_tasks import changed_tasks, digests_of, unchanged_tasks
from runs.ingest.conditions import as_stored, check_agents, on_conditions
from runs.ingest.destination import destination_of
from runs.ingest.writing import AdditionWriter
from runs.lineage.carrying import carry_on
from runs.models import Upload
from runs.scoring.prices import price_new_entries
from tasks.lineage import Lineage
from tasks.lookup import check_open

Action = journal.Action
_SETTLED = (
    *("status", "format", "warnings", "added", "skipped", "filled", "obstacle"),
    *("configurations", "why_review", "reviewer", "task_digests", "checked_against"),
    *("repeats", "resembles", "faults", "ran_with"),
)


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
