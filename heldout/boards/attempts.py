"""Attempts with their public fields only."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from heldout.boards.tasks import Tasks, task_places
from heldout.boards.totals import BATCH, MEASURES, Attempts
from heldout.boards.values import time_of
from heldout.formats.records import Outcome, Reason, Term


class PublicAttempt(NamedTuple):
    profile: str
    task: str
    group: int | None
    # Its place in its cell, from 1, in the order that the counting rules use.
    attempt: int
    outcome: str
    score: float | None
    reason: str | None
    cause: str | None
    summary_true: bool | None
    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int | None
    total_tokens: int | None
    wall_seconds: float | None
    cost_usd: float | None
    turns: int | None
    tool_calls: int | None
    finished_at: datetime | None
    cache_write_tokens: int | None


def _words(vocabulary: type[Term]) -> Callable[[float], str]:
    words: dict[float, str] = {term.value: term.word for term in vocabulary}
    return words.__getitem__


# From a stored column to the field of the same name.
_CONVERSIONS: dict[str, Callable[[Any], object]] = {
    "outcome": _words(Outcome),
    "score": float,
    "reason": _words(Reason),
    "summary_true": bool,
    **{name: float if name in ("wall_seconds", "cost_usd") else int for name in MEASURES},
    "finished_at": time_of,
}


def as_public(
    profile: str, attempts: Attempts, tasks: Tasks, causes: Mapping[int, str]
) -> Iterator[PublicAttempt]:
    """`causes` has the word for each of the suite's causes."""
    conversions = _CONVERSIONS | {"cause": causes.__getitem__}
    places = task_places(tasks)(attempts["task"])
    order = np.argsort(places, kind="stable")[np.count_nonzero(places < 0) :]
    attempts, places = attempts[order], places[order]
    repeats = np.arange(len(places)) - np.searchsorted(places, places) + 1
    listed = list(tasks.values())
    stored = [name for name in PublicAttempt._fields if name in conversions]
    # A column at a time, and only so many rows, since a profile may have a million.
    for start in range(0, len(attempts), BATCH):
        rows = slice(start, start + BATCH)
        part, own = attempts[rows], [listed[place] for place in places[rows].tolist()]
        yield from map(
            PublicAttempt,
            repeat(profile),
            (task.id for task in own),
            (task.group for task in own),
            repeats[rows].tolist(),
            *(_column(part[name], conversions[name]) for name in stored),
        )


def _column(values: NDArray[Any], convert: Callable[[Any], object]) -> list[object]:
    return [convert(value) if value == value else None for value in values.tolist()]
