"""Reads each entry's per-cell totals, which spare a board from reading every attempt."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
from django.db import transaction
from django.db.models import Case, OuterRef, Subquery, When

from heldout import zstd
from heldout.boards.totals import CELL
from heldout.boards.totals import CellTotals
from heldout.boards.totals import total_cells
from heldout.suites.manifest import Rules
from runs.journal import lock_version
from runs.models import EarlierTotals
from runs.models import Entry
from runs.models import Run
from tasks.models import SuiteVersion
from heldout.boards.answer_keys import AnswerKeyTotals
from heldout.boards.answer_keys import totals_by_answer_key
from heldout.suites.terms import NamedAnswers
from runs.ledger.loading import load_attempts
from runs.ledger.loading import load_attempts_at_tasks
from tasks.models import VersionTask
from heldout.boards.totals import Attempts

# Totals stored under another layout are not read: they are computed again from the attempts.
LAYOUT = hashlib.sha256(f"zstd {CELL.descr}".encode()).digest()[:8]
# Totals that are replaced are kept for earlier revisions, up to about 10,000 cells an entry.
LARGEST_KEPT = 2**19


class StoredTotals(Mapping[str, CellTotals]):
    """By profile. Each is unpacked when it is asked for, so that only one need be in memory."""

    def __init__(self, packed: dict[str, bytes]) -> None:
        self._packed = packed

    def __getitem__(self, profile: str) -> CellTotals:
        return _unpacked(self._packed[profile])

    def __iter__(self) -> Iterator[str]:
        return iter(self._packed)

    def __len__(self) -> int:
        return len(self._packed)


def cells_by_profile(version: SuiteVersion, revision: int) -> StoredTotals:
    """The totals of each profile that had an attempt at that revision."""
    entries = version.entries.filter(
        pk__in=Run.objects.filter(entry__version=version, since__lte=revision).values("entry")
    )
    earlier = EarlierTotals.objects.filter(entry=OuterRef("pk")).at(revision).values("totals")
    then = Case(When(revision__lte=revision, then="totals"), default=Subquery(earlier[:1]))
    found, rules = {}, version.rules
    for pk, profile, stored in entries.order_by("pk").values_list("pk", "profile", then):
        packed = bytes(stored or b"")
        if not packed.startswith(LAYOUT):
            packed = _packed(load_attempts(pk, revision), rules)
        if zstd.get_frame_info(packed[len(LAYOUT) :]).decompressed_size:
            found[profile] = packed
    return StoredTotals(found)


def cells_of(entry: Entry, revision: int, rules: Rules) -> CellTotals:
    stored = bytes(entry.totals)
    if entry.revision <= revision and stored.startswith(LAYOUT):
        return _unpacked(stored)
    return total_cells(load_attempts(entry.pk, revision), rules)


def refresh_totals() -> None:
    """Store again what has an older layout, and would otherwise be recomputed at each read."""
    for pk, version_id in Entry.objects.values_list("pk", "version"):
        with transaction.atomic():
            rules, entry = lock_version(version_id).rules, Entry.objects.get(pk=pk)
            if not bytes(entry.totals).startswith(LAYOUT):
                store_totals(entry, entry.revision, load_attempts(pk, entry.revision), rules)


def store_totals(entry: Entry, revision: int, attempts: Attempts, rules: Rules) -> None:
    """Record that the entry changed in this revision, and now has exactly these attempts."""
    keep_earlier_totals(entry, revision)
    set_totals(entry, revision, attempts, rules)
    entry.save(update_fields=["revision", "totals"])


def keep_earlier_totals(entry: Entry, revision: int) -> None:
    if entry.revision < revision and 0 < len(entry.totals) <= LARGEST_KEPT:
        entry.earlier_totals.create(since=entry.revision, until=revision, totals=entry.totals)


def set_totals(entry: Entry, revision: int, attempts: Attempts, rules: Rules) -> None:
    """Makes no query, so that it can run during a COPY."""
    entry.revision, entry.totals = revision, _packed(attempts, rules)


def _packed(attempts: Attempts, rules: Rules) -> bytes:
    return LAYOUT + zstd.compress(total_cells(attempts, rules).tobytes(), 1)


def _unpacked(packed: bytes) -> CellTotals:
    return np.frombuffer(zstd.decompress(packed[len(LAYOUT) :]), CELL)


def load_answer_key_totals(version: SuiteVersion, revision: int) -> list[AnswerKeyTotals]:
    active = VersionTask.objects.filter(version=version, status=VersionTask.Status.ACTIVE)
    several = active.at(revision).filter(answers__1__isnull=False).order_by("task")
    rows = several.values_list("task", "answers", "answer_key")
    answers = {task: NamedAnswers(pairs, preferred) for task, pairs, preferred in rows}
    attempts_at = partial(load_attempts_at_tasks, version, revision)
    return totals_by_answer_key(answers, attempts_at, version.rules)
