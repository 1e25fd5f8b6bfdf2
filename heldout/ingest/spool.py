"""Keeps an upload's attempts on disk by profile, so that memory need not hold them all."""

import pickle
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heldout.boards.totals import ATTEMPT, Attempts, joined
from heldout.disk import temporary_file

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


class Spool:
    def __init__(self) -> None:
        # Nameless and ours alone, so that unpickling from it is safe.
        self._file = temporary_file()
        self._offsets: dict[str, list[int]] = defaultdict(list)

    def add(self, profile_id: str, batch: AttemptBatch) -> None:
        self._offsets[profile_id].append(self._file.seek(0, 2))
        pickle.dump(batch, self._file, pickle.HIGHEST_PROTOCOL)

    @property
    def profile_ids(self) -> list[str]:
        return list(self._offsets)

    def __iter__(self) -> Iterator[tuple[str, AttemptBatch]]:
        for profile_id, offsets in self._offsets.items():
            yield profile_id, AttemptBatch.join([self._load(offset) for offset in offsets])

    def close(self) -> None:
        self._file.close()

    def _load(self, offset: int) -> AttemptBatch:
        self._file.seek(offset)
        batch: AttemptBatch = pickle.load(self._file)
        return batch
