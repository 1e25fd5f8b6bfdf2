"""One profile's attempts on one board, and which uploads hold each of them."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from heldout.boards.totals import ATTEMPT, Attempts, joined
from heldout.formats.records import Cause
from heldout.stats.arrays import Mask

# In place of a row number: NEW if the ledger lacks the attempt, LEFT_OUT if it must not count.
NEW, LEFT_OUT = -1, -2
Rows = NDArray[np.intp]


@dataclass(frozen=True)
class AttemptBatch:
    """Attempts in file order: their numbers as columns, and their texts beside them."""

    attempts: Attempts
    places: NDArray[np.object_]
    ids: NDArray[np.object_]
    labels: NDArray[np.object_]
    answers: NDArray[np.object_]

    @staticmethod
    def empty() -> "AttemptBatch":
        return AttemptBatch(np.empty(0, ATTEMPT), *(np.empty(0, object) for _ in range(4)))

    @property
    def has_id(self) -> NDArray[np.bool_]:
        return np.asarray(self.ids != None)  # noqa: E711 (element by element)

    def __len__(self) -> int:
        return len(self.attempts)

    def __getitem__(self, rows: NDArray[Any] | slice) -> "AttemptBatch":
        return AttemptBatch(*(column[rows] for column in vars(self).values()))

    def where(self, wanted: NDArray[np.bool_]) -> "AttemptBatch":
        """Makes no copy in the usual case, that all are wanted."""
        return self if wanted.all() else self[wanted]

    @staticmethod
    def join(batches: list["AttemptBatch"]) -> "AttemptBatch":
        if len(batches) == 1:
            return batches[0]
        attempts, *texts = zip(*(vars(batch).values() for batch in batches), strict=True)
        return AttemptBatch(joined(attempts), *(np.concatenate(parts) for parts in texts))

    def rows_by_label(self) -> dict[str, Rows]:
        if len(labels := set(self.labels.tolist())) == 1:
            return {labels.pop(): np.arange(len(self))}
        rows = defaultdict(list)
        for row, label in enumerate(self.labels):
            rows[label].append(row)
        return {label: np.array(members) for label, members in rows.items()}


@dataclass(frozen=True)
class Origin:
    """What is known of an upload apart from its rows, to tell a copy from a new run."""

    upload: int
    # When it was sent, in seconds. None if that was before senders were asked about copies.
    submitted: float | None
    # The SHA-256 of its file.
    artifact: str = ""
    # The sender's options of the same names.
    run: str = ""
    same_run: bool = False
    other_than: Collection[int] = ()
    # The uploads with which it has been found to share attempts.
    repeats: Collection[int] = ()

    @property
    def order(self) -> tuple[float, int]:
        return self.submitted or 0, self.upload

    def shares_with(self, other: "Origin") -> bool:
        return other.upload in self.repeats or self.upload in other.repeats


@dataclass(frozen=True)
class Holding:
    """All the attempts in one upload, including those that the board already had."""

    origin: Origin
    # What messages call the upload.
    name: str
    # As the file gave them, in its order.
    sent: AttemptBatch
    # Each one's row in the ledger, or LEFT_OUT.
    rows: Rows
    is_withdrawn: bool = False
    # True if the new file's sender may not see these results, and so may not test guesses at them.
    is_private: bool = False

    @property
    def upload(self) -> int:
        return self.origin.upload

    def where(self, wanted: Rows | Mask) -> "Holding":
        return replace(self, sent=self.sent[wanted], rows=self.rows[wanted])

    def among(self, marked: Mask) -> Mask:
        """Turns a mask over the ledger's rows into a mask over this upload's attempts."""
        found = self.rows >= 0
        found[found] = marked[self.rows[found]]
        return found

    def at_tasks(self, tasks: Collection[int]) -> "Holding":
        return self.where(np.isin(self.sent.attempts["task"], list(tasks)))

    def runs(self) -> dict[str, "Holding"]:
        """Splits it by run label, and drops the attempts that are left out."""
        held = self.where(self.rows >= 0)
        return {label: held.where(rows) for label, rows in held.sent.rows_by_label().items()}


@dataclass
class Ledger:
    # The latest state of each attempt. Its upload and its position in that file identify it.
    attempts: AttemptBatch
    # Whether each is on the board, and whether it was voided. If neither, it was withdrawn.
    counts: Mask
    voided: Mask
    # Oldest first.
    holdings: list[Holding]
    # Earlier states that corrections have replaced, and the ledger row of each.
    superseded: tuple[AttemptBatch, Rows] = field(
        default_factory=lambda: (AttemptBatch.empty(), np.empty(0, np.intp))
    )
    # Under an embargo, a clash of IDs is not reported, since it would reveal a private result.
    is_embargoed: bool = False

    @classmethod
    def empty(cls) -> Self:
        return cls(AttemptBatch.empty(), np.empty(0, bool), np.empty(0, bool), [])

    @classmethod
    def of(cls, holding: Holding) -> Self:
        """A ledger that has only this upload."""
        counts = np.ones(len(holding.sent), bool)
        return cls(holding.sent, counts, ~counts, [holding])

    @cached_property
    def standing(self) -> list[Holding]:
        return [holding for holding in self.holdings if not holding.is_withdrawn]

    def held_by(self, holdings: list[Holding]) -> Mask:
        held = np.zeros(len(self.attempts), bool)
        for holding in holdings:
            held[holding.rows[holding.rows >= 0]] = True
        return held

    def rows_by_id(self, holdings: list[Holding]) -> dict[str, int]:
        rows = np.flatnonzero(self.held_by(holdings) & self.attempts.has_id)
        return dict(zip(self.attempts.ids[rows].tolist(), rows.tolist(), strict=True))

    def take_former_ids(self, batch: AttemptBatch, former_ids: Mapping[str, str]) -> None:
        """Where the first release stored an attempt under another ID, gives it that ID."""
        known = self.rows_by_id(self.holdings)
        for row, own in enumerate(batch.ids.tolist()):
            if own not in known and former_ids.get(own) in known:
                batch.ids[row] = former_ids[own]


def keys_of(attempts: Attempts) -> Rows:
    """Upload and position as one number, which no two attempts of an entry share."""
    return np.asarray(attempts["upload"] << 32 | attempts["position"])


def rows_with_keys(attempts: Attempts, keys: Rows) -> Rows:
    """The row of the attempt with each key, or LEFT_OUT."""
    own = keys_of(attempts)
    if not len(own):
        return np.full(len(keys), LEFT_OUT)
    order = np.argsort(own)
    rows = order[np.minimum(np.searchsorted(own, keys, sorter=order), len(own) - 1)]
    return np.where(own[rows] == keys, rows, LEFT_OUT)


def was_corrected(now: Attempts, sent: Attempts) -> Mask:
    """Row by row, whether the verdict is no longer the one that the file gave."""
    is_own = np.isnan(now["matched"]) & np.isnan(sent["matched"])
    differs = (now["outcome"] != sent["outcome"]) | (np.abs(now["score"] - sent["score"]) > 0.01)
    cheated = (now["cause"] == Cause.CHEATED) & (sent["cause"] != Cause.CHEATED)
    return np.asarray((is_own & differs) | cheated)
