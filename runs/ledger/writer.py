"""Writes attempts far faster than `bulk_create` does: by COPY on PostgreSQL."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from django.db import connection
from numpy.typing import NDArray

from runs.models import Attempt
from heldout.formats.records import Outcome
from heldout.formats.records import Reason
from heldout.ingest.ledger import AttemptBatch
from runs.ledger.loading import load_attempts
from runs.ledger.totals import store_totals
from runs.models import Entry
from tasks.models import SuiteVersion
from heldout.boards.totals import BATCH
from heldout.boards.totals import COLUMNS

_AT_ONCE = 900
_FRACTIONAL = {"score", "wall_seconds", "cost_usd", "finished_at"}
_TRUE_OR_FALSE = {"summary_true", "redacted"}
VERDICT = ("outcome", "score", "reason", "cause")


class NewRows(NamedTuple):
    batch: AttemptBatch
    run_ids: NDArray[np.int64]
    entry_id: int

    def columns(self, since: int) -> dict[str, NDArray[Any]]:
        attempts = self.batch.attempts
        return {
            "entry_id": np.full(len(attempts), self.entry_id),
            "since": np.full(len(attempts), since),
            "run_id": self.run_ids,
            "task_id": attempts["task"],
            "source_id": self.batch.ids,
            "answer": self.batch.answers,
            **{name: attempts[name] for name in COLUMNS if name not in ("upload", "task")},
        }


@contextmanager
def inserting(parts: Sequence[NewRows], since: int) -> Iterator[None]:
    """PostgreSQL indexes the rows while the block runs, so the block must make no query."""
    parts = [part for part in parts if len(part.batch)]
    if not parts:
        yield
        return
    tables = [part.columns(since) for part in parts]
    known = [name for name in tables[0] if not all(_is_unknown(each[name]) for each in tables)]
    rows = chain.from_iterable(
        zip(*(_as_stored(name, table[name][some]) for name in known), strict=True)
        for part, table in zip(parts, tables, strict=True)
        for some in np.split(_writing_order(part.batch), range(BATCH, len(part.batch), BATCH))
    )
    quote = connection.ops.quote_name
    target = f"{quote(Attempt._meta.db_table)} ({', '.join(map(quote, known))})"
    # The driver's own cursor: Django's has no COPY, and would log private texts under DEBUG.
    cursor = connection.connection.cursor()
    with connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN (FORMAT BINARY)") as copy:
                types = {each.column: each.db_type(connection) for each in Attempt._meta.fields}
                copy.set_types([str(types[name]).partition("(")[0] for name in known])
                for row in rows:
                    copy.write_row(row)
                yield
        else:
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join('?' * len(known))})", rows)
            yield


def insert_attempts(
    batch: AttemptBatch, run_ids: NDArray[np.int64], entry_id: int, since: int
) -> None:
    with inserting([NewRows(batch, run_ids, entry_id)], since):
        pass


def close_attempts(pks: NDArray[np.int64], until: int) -> None:
    for start in range(0, len(pks), _AT_ONCE):
        Attempt.objects.filter(pk__in=pks[start : start + _AT_ONCE].tolist()).update(until=until)


def set_ids(pks: NDArray[np.int64], ids: list[str]) -> None:
    """In place, since no board shows an ID."""
    mark = "%s" if connection.vendor == "postgresql" else "?"
    statement = f"UPDATE {Attempt._meta.db_table} SET source_id = {mark} WHERE id = {mark}"
    with connection.wrap_database_errors:
        connection.connection.cursor().executemany(statement, zip(ids, pks.tolist(), strict=True))


def _writing_order(batch: AttemptBatch) -> NDArray[np.intp]:
    """PostgreSQL indexes IDs sooner in their own order. `position` keeps that of the file."""
    if connection.vendor == "postgresql" and None not in (ids := batch.ids.tolist()):
        return np.array(sorted(range(len(ids)), key=ids.__getitem__), np.intp)
    return np.arange(len(batch))


def _is_unknown(column: NDArray[Any]) -> bool:
    if column.dtype == object:
        return bool(column[0] is None and column.tolist().count(None) == len(column))
    return bool(np.isnan(column).all())


def _as_stored(name: str, column: NDArray[Any]) -> list[object]:
    if column.dtype.kind != "f":
        return list(column.tolist())
    kind = float if name in _FRACTIONAL else bool if name in _TRUE_OR_FALSE else int
    unknown = np.isnan(column)
    values: list[object] = np.where(unknown, 0, column).astype(kind).tolist()
    for row in np.flatnonzero(unknown).tolist():
        values[row] = None
    return values


def set_verdict(attempt: Attempt, outcome: Outcome, reason: Reason | None) -> None:
    attempt.outcome, attempt.reason = outcome, reason
    if outcome is not Outcome.FAILED:
        attempt.cause = None


def replace_attempts(corrected: Sequence[Attempt], revision: int) -> None:
    """The copies keep their run and position, and so their place in the counting order."""
    for start in range(0, len(corrected), _AT_ONCE):
        old = [attempt.pk for attempt in corrected[start : start + _AT_ONCE]]
        Attempt.objects.filter(pk__in=old).update(until=revision)
    for attempt in corrected:
        attempt.pk, attempt.since = None, revision
    Attempt.objects.bulk_create(corrected, batch_size=_AT_ONCE)


def total_again(version: SuiteVersion, entry_ids: Collection[int], revision: int) -> None:
    for entry in Entry.objects.filter(pk__in=entry_ids).defer("totals"):
        store_totals(entry, revision, load_attempts(entry.pk, revision), version.rules)
