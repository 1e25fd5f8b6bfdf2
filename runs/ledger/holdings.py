"""The stored form of a holding: all the attempts in one upload, new to the board or not."""

import io
from typing import NamedTuple

import numpy as np

from heldout.boards.totals import Attempts, unknown_attempts
from heldout.ingest.ledger import LEFT_OUT, AttemptBatch, Rows, keys_of
from runs.models import Holding


class UnpackedHolding(NamedTuple):
    sent: Attempts
    labels: list[str]
    # For each attempt, the stored one that it is, as `keys_at` gives it.
    keys: Rows


def pack(**arrays: np.ndarray) -> bytes:
    packed = io.BytesIO()
    np.savez_compressed(packed, allow_pickle=False, **arrays)
    return packed.getvalue()


def unpack(content: bytes | memoryview) -> dict[str, np.ndarray]:
    with np.load(io.BytesIO(content)) as packed:
        return {name: _in_this_layout(array) for name, array in packed.items()}


def pack_holding(sent: AttemptBatch, keys: Rows) -> bytes:
    """No answer or ID is kept here, so that a redaction has one place to reach."""
    numbers = {label: number for number, label in enumerate(sent.rows_by_label())}
    label_of = np.array([numbers[label] for label in sent.labels.tolist()], np.int32)
    return pack(sent=sent.attempts, labels=np.array([*numbers]), label_of=label_of, names=keys)


def unpack_holding(holding: Holding) -> UnpackedHolding:
    found = unpack(holding.content)
    labels = found["labels"][found["label_of"]].tolist()
    return UnpackedHolding(found["sent"], labels, found["names"])


def keys_at(attempts: Attempts, rows: Rows) -> Rows:
    """The `keys_of` these rows, with LEFT_OUT for a row that is not in the ledger."""
    keys = np.full(len(rows), LEFT_OUT, np.int64)
    keys[rows >= 0] = keys_of(attempts)[rows[rows >= 0]]
    return keys


def _in_this_layout(stored: np.ndarray) -> np.ndarray:
    """Attempts are copied by name, so that a column added since then is simply unknown."""
    if stored.dtype.names is None:
        return stored
    attempts = unknown_attempts(len(stored))
    for name in stored.dtype.names:
        attempts[name] = stored[name]
    return attempts
