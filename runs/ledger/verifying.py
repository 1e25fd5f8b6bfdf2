"""Says in public that the site's owner has checked some attempts, whichever upload brought them."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet

from runs import journal
from runs.ledger.earlier_releases import recover_holdings
from runs.ledger.loading import entries_held_by, load_ledger
from runs.ledger.writer import mark_verified
from runs.models import Entry, Holding, JournalLine, Run, Upload
from tasks.models import SuiteVersion


class Verified(NamedTuple):
    # A run that came in several uploads counts once.
    runs: int
    # The uploads that brought more attempts of these runs, which are still not verified.
    rest_in: list[Upload]


@transaction.atomic
def verify(
    upload: Upload, actor: User | None, reason: str = "", only: Run | None = None
) -> Verified:
    """All that the upload holds, or `only` one of its runs, in every version that carries it."""
    journal.lock_version(upload.version_id)
    recover_holdings(Upload.objects.filter(pk=upload.pk))
    entries = entries_held_by(upload)
    if only:
        entries = entries.filter(profile=only.entry.profile_id)
    label = only.label if only else None
    changed, touched = 0, set[int]()
    for version_id, some in groupby(entries, lambda entry: entry.version_id):
        version = journal.lock_version(version_id)
        parts = [part for entry in some for part in _parts(entry, upload, label)]
        fresh = [part for part, is_whole in parts if is_whole and part.verified_since is None]
        mark_verified(fresh, journal.next_revision(version.suite))
        # What it has filled in may be of runs that were verified before.
        filled = reported_fills(version, version.suite.revision, upload)
        told = fresh + [part for part, _ in parts if filled and part.entry.profile_id in filled]
        if count := len({part.continues_id or part.pk for part in told}):
            profiles = Entry.objects.filter(pk__in={part.entry_id for part in told})
            journal.record(
                version,
                journal.Action.VERIFIED,
                actor=actor,
                upload=upload,
                reason=reason,
                profiles=sorted(profiles.values_list("profile", flat=True)),
                runs=count,
            )
        changed = max(changed, count)
        touched |= {part.continues_id or part.pk for part, _ in parts}
    rest = unverified_runs(upload).filter(Q(pk__in=touched) | Q(continues__in=touched))
    return Verified(changed, list(Upload.objects.filter(runs__in=rest).distinct().order_by("pk")))


def unverified_runs(upload: Upload) -> QuerySet[Run]:
    """On the boards and of the profiles where the upload holds attempts."""
    return Run.objects.filter(entry__in=entries_held_by(upload), verified_since=None).current()


def has_any_to_verify(upload: Upload) -> bool:
    if upload.status != Upload.Status.PUBLISHED:
        return False
    if reported_fills(upload.version, upload.version.suite.revision, upload):
        return True
    entries = entries_held_by(upload).filter(pk__in=unverified_runs(upload).values("entry"))
    parts = (part for entry in entries for part in _parts(entry, upload, None))
    return any(is_whole and part.verified_since is None for part, is_whole in parts)


def reported_fills(version: SuiteVersion, revision: int, only: Upload | None = None) -> set[str]:
    """The profiles with values that a self-reported upload has filled in, and nobody verified.

    Those stay in the run that they complete, so that run's own mark cannot speak for them.
    """
    lines = JournalLine.objects.filter(suite=version.suite_id, revision__lte=revision)
    lines = lines.filter(upload=only) if only else lines.filter(upload__by_owner=False)
    fills = lines.filter(details__has_key="filled").values_list("upload", "details")
    found = {(upload, profile) for upload, details in fills for profile in details["filled"]}
    if not found or (only and only.by_owner):
        return set()
    uploads = {upload for upload, _ in found}
    held = Holding.objects.filter(entry__version=version, upload__in=uploads)
    found &= set(held.values_list("upload", "entry__profile"))
    # A version may have begun to carry the values after they were verified in another.
    carried = version.journal.filter(action=journal.Action.CARRIED, revision__lte=revision).last()
    is_seen = Q(version=version) | Q(revision__lt=carried.revision if carried else 0)
    for line in lines.filter(is_seen, upload__in=uploads):
        if line.action == journal.Action.VERIFIED:
            found -= {(line.upload_id, profile) for profile in line.details["profiles"]}
        elif line.action == journal.Action.WITHDRAWN:
            found -= {(line.upload_id, profile) for profile in line.details["attempts"]}
    return {profile for _, profile in found}


def _parts(entry: Entry, upload: Upload, label: str | None) -> Iterator[tuple[Run, bool]]:
    """The stored runs in which the upload holds attempts, and whether it holds all of each."""
    if not entry.holdings.filter(upload=upload).exists():
        own = entry.runs.filter(upload=upload, until=None)
        yield from ((run, True) for run in own if label in (None, run.label))
        return
    ledger = load_ledger(entry)
    runs = holding.runs() if (holding := ledger.holding_of(upload.pk)) else {}
    held = ledger.held_by([run for name, run in runs.items() if label in (None, name)])
    partly = set(ledger.run_ids[ledger.counts & ~held].tolist())
    for pk in np.unique(ledger.run_ids[ledger.counts & held]).tolist():
        yield ledger.runs[pk], pk not in partly
