"""Attempts as NumPy columns: compact enough to hold a whole upload, and quick to total."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

MEASURES = (
    "input_tokens",
    "output_tokens",
    "cached_tokens",
    "total_tokens",
    "wall_seconds",
    "cost_usd",
    "turns",
    "tool_calls",
    "cache_write_tokens",
)

# Every column that may be unknown is a float, with NaN for unknown.
ATTEMPT = np.dtype(
    [
        ("upload", "i8"),
        ("task", "i8"),
        ("position", "i4"),
        ("number", "f8"),
        ("outcome", "i1"),
        ("score", "f8"),
        ("reason", "f2"),
        ("cause", "f2"),
        ("summary_true", "f2"),
        ("matched", "f2"),
        ("gist", "f8"),
        ("redacted", "f2"),
        *((measure, "f8") for measure in MEASURES),
        ("finished_at", "f8"),
    ]
)

COLUMNS: tuple[str, ...] = ATTEMPT.names or ()

Attempts = NDArray[np.void]

BATCH = 20_000


_UNKNOWN = np.array(tuple(np.nan if ATTEMPT[name].kind == "f" else 0 for name in COLUMNS), ATTEMPT)
# NumPy copies structured rows field by field, and these whole.
_BYTES = np.dtype((np.void, ATTEMPT.itemsize))


def unknown_attempts(count: int) -> Attempts:
    return _UNKNOWN.repeat(count)


def joined(parts: Iterable[Attempts]) -> Attempts:
    return np.concatenate([part.view(_BYTES) for part in parts]).view(ATTEMPT)


def in_counting_order(attempts: Attempts) -> Attempts:
    """By task, then by upload, finish time, repeat number and row. Unknown comes first."""
    keys = ("position", "number", "finished_at", "upload", "task")
    order = np.lexsort([np.nan_to_num(attempts[key], nan=-np.inf) for key in keys])
    # Quicker than indexing, which copies structured rows field by field.
    return attempts.take(order)
