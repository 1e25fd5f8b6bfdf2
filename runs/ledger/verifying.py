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
from runs.models import Entry, Run, Upload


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
        if count := len({part.continues_id or part.pk for part in fresh}):
            profiles = Entry.objects.filter(pk__in={part.entry_id for part in fresh})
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
    entries = entries_held_by(upload).filter(pk__in=unverified_runs(upload).values("entry"))
    parts = (part for entry in entries for part in _parts(entry, upload, None))
    return any(is_whole and part.verified_since is None for part, is_whole in parts)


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
