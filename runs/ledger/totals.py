"""Reads each entry's per-cell totals, which spare a board from reading every attempt."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
from django.db.models import Case, OuterRef, Subquery, When

from heldout import zstd
from heldout.boards.answer_keys import AnswerKeyTotals, totals_by_answer_key
from heldout.boards.totals import CELL, Attempts, CellTotals, total_cells
from heldout.suites.manifest import Rules
from heldout.suites.terms import NamedAnswers
from runs.ledger.loading import load_attempts, load_attempts_at_tasks
from runs.models import EarlierTotals, Entry, Run
from tasks.models import SuiteVersion, VersionTask

# Totals stored under another layout are not read: they are computed again from the attempts.
LAYOUT = hashlib.sha256(f"zstd {CELL.descr}".encode()).digest()[:8]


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
            packed = pack_totals(load_attempts(pk, revision), rules)
        if zstd.get_frame_info(packed[len(LAYOUT) :]).decompressed_size:
            found[profile] = packed
    return StoredTotals(found)


def cells_of(entry: Entry, revision: int, rules: Rules) -> CellTotals:
    stored = bytes(entry.totals)
    if entry.revision <= revision and stored.startswith(LAYOUT):
        return _unpacked(stored)
    return total_cells(load_attempts(entry.pk, revision), rules)


def pack_totals(attempts: Attempts, rules: Rules) -> bytes:
    return pack_cells(total_cells(attempts, rules))


def pack_cells(cells: CellTotals) -> bytes:
    return LAYOUT + zstd.compress(cells.tobytes(), 1)


def _unpacked(packed: bytes) -> CellTotals:
    return np.frombuffer(zstd.decompress(packed[len(LAYOUT) :]), CELL)


def load_answer_key_totals(version: SuiteVersion, revision: int) -> list[AnswerKeyTotals]:
    active = VersionTask.objects.filter(version=version, status=VersionTask.Status.ACTIVE)
    several = active.at(revision).filter(answers__1__isnull=False).order_by("task")
    rows = several.values_list("task", "answers", "answer_key")
    answers = {task: NamedAnswers(pairs, preferred) for task, pairs, preferred in rows}
    attempts_at = partial(load_attempts_at_tasks, version, revision)
    return totals_by_answer_key(answers, attempts_at, version.rules)
