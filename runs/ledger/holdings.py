"""The stored form of a holding: all the attempts in one upload, new to the board or not.

An upload whose attempts were all new and stored unchanged has no holding row. It needs none,
since each attempt records the upload that brought it.
"""

import io
from typing import NamedTuple

import numpy as np

from heldout.ingest.ledger import LEFT_OUT
from heldout.ingest.ledger import names_of
from runs.models import Holding
from heldout.ingest.ledger import AttemptBatch
from heldout.ingest.ledger import Rows
from heldout.boards.totals import Attempts
from heldout.boards.totals import unknown_attempts


class Held(NamedTuple):
    sent: Attempts
    labels: list[str]
    # As `names_of` gives them, or LEFT_OUT.
    names: Rows


def pack(**arrays: np.ndarray) -> bytes:
    packed = io.BytesIO()
    np.savez_compressed(packed, allow_pickle=False, **arrays)
    return packed.getvalue()


def unpack(content: bytes | memoryview) -> dict[str, np.ndarray]:
    with np.load(io.BytesIO(content)) as packed:
        return {name: _in_this_layout(array) for name, array in packed.items()}


def read_held(holding: Holding) -> Held:
    found = unpack(holding.content)
    return Held(found["sent"], found["labels"][found["label_of"]].tolist(), found["names"])


def store_holding(entry_id: int, upload_id: int, sent: AttemptBatch, names: Rows) -> None:
    """No answer or ID is kept here, so that a redaction has one place to reach."""
    numbers = {label: number for number, label in enumerate(sent.rows_by_label())}
    label_of = np.array([numbers[label] for label in sent.labels.tolist()], np.int32)
    content = pack(sent=sent.attempts, labels=np.array([*numbers]), label_of=label_of, names=names)
    Holding.objects.filter(entry=entry_id, upload=upload_id).delete()
    size = int((names >= 0).sum())
    Holding.objects.create(entry_id=entry_id, upload_id=upload_id, size=size, content=content)


def names_at(attempts: Attempts, rows: Rows) -> Rows:
    names = np.full(len(rows), LEFT_OUT, np.int64)
    names[rows >= 0] = names_of(attempts)[rows[rows >= 0]]
    return names


def _in_this_layout(stored: np.ndarray) -> np.ndarray:
    """Attempts are copied by name, so that a column added since then is simply unknown."""
    if stored.dtype.names is None:
        return stored
    attempts = unknown_attempts(len(stored))
    for name in stored.dtype.names:
        attempts[name] = stored[name]
    return attempts
