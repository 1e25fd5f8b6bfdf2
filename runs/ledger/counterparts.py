"""Finds an entry's attempts in the suite's other versions, so that a correction reaches them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from heldout.ingest.carrying import linked_rows
from heldout.ingest.ledger import Rows
from runs.ledger.loading import StoredLedger, load_ledger
from runs.models import Attempt, Entry
from tasks.lineage import Lineage


class Counterpart(NamedTuple):
    """The profile's entry in another version, and the attempts that both entries have."""

    entry: Entry
    own: StoredLedger
    other: StoredLedger
    # Pairs of rows of the two ledgers that are the same attempt.
    own_rows: Rows
    rows: Rows


def find_counterparts(entry: Entry, own: StoredLedger | None = None) -> Iterator[Counterpart]:
    """`own` is the entry's ledger, if it is at hand."""
    others = Entry.objects.filter(version__suite=entry.version.suite_id, profile=entry.profile_id)
    others = others.exclude(pk=entry.pk).select_related("version").defer("totals")
    if not (entries := list(others.order_by("version"))):
        return
    lineage, own = Lineage(entry.version.suite_id), own or load_ledger(entry)
    for each in entries:
        other = load_ledger(each)
        links = linked_rows(own, other, lineage.same_tasks(entry.version, each.version))
        linked = np.flatnonzero(links >= 0)
        yield Counterpart(each, own, other, linked, links[linked])


def counterparts_of(attempts: Sequence[Attempt]) -> dict[int, dict[int, Attempt]]:
    """By version, oldest first, and by each attempt's primary key: the same one on that board."""
    found: dict[int, dict[int, Attempt]] = {}
    wanted = [attempt.pk for attempt in attempts]
    for entry in Entry.objects.filter(pk__in={each.entry_id for each in attempts}).defer("totals"):
        for other, ours, theirs, own_rows, rows in find_counterparts(entry):
            asked = np.isin(ours.pks[own_rows], wanted) & theirs.counts[rows]
            own_pks, pks = ours.pks[own_rows[asked]].tolist(), theirs.pks[rows[asked]].tolist()
            stored = other.attempts.in_bulk(pks)
            for own_pk, pk in zip(own_pks, pks, strict=True):
                found.setdefault(other.version_id, {})[own_pk] = stored[pk]
    return dict(sorted(found.items()))
