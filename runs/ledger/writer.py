"""The one writer of entries, runs, attempts, holdings and totals.

A published row is never changed. It is closed at a revision and a new row takes its place, so
earlier boards can be computed again. Callers hold the suite's lock, and write the journal line.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from django.db import connection
from django.db.models import QuerySet
from numpy.typing import NDArray

from heldout.boards.totals import BATCH, COLUMNS, CellTotals
from heldout.ingest.ledger import AttemptBatch, Rows
from heldout.stats.arrays import Mask
from runs.ledger.holdings import pack_holding
from runs.ledger.loading import StoredLedger, load_attempts
from runs.ledger.totals import pack_cells, pack_totals
from runs.models import Attempt, Entry, Holding, Run
from tasks.models import SuiteVersion

# Totals that are replaced are kept for earlier revisions, up to about 10,000 cells an entry.
LARGEST_KEPT = 2**19
_AT_ONCE = 900
_FRACTIONAL = {"score", "wall_seconds", "cost_usd", "finished_at"}
_TRUE_OR_FALSE = {"summary_true", "redacted"}


@dataclass
class NewRun:
    upload: int
    label: str
    # Its attempts' rows, in the batch that comes with it.
    rows: Rows
    content_hash: str
    # The run's first part, if this is a later one: a stored run's key, or another new run.
    continues: "int | NewRun | None" = None
    is_verified: bool = False
    # Set once it is stored.
    pk: int | None = None


class NewAttempts(NamedTuple):
    entry: Entry
    batch: AttemptBatch
    run_ids: Rows
    # Voided attempts are stored already closed, so that a later copy of them is recognised.
    voided: Mask | None = None


def create_entry(version: SuiteVersion, profile_id: str, revision: int) -> Entry:
    return version.entries.create(profile_id=profile_id, revision=revision)


def create_runs(
    entry: Entry, batch: AttemptBatch, runs: Sequence[NewRun], revision: int
) -> NewAttempts:
    """Returns the batch with each attempt's run, ready for `insert_attempts`."""
    stored = [
        Run(
            entry=entry,
            upload_id=run.upload,
            label=run.label,
            content_hash=run.content_hash,
            size=len(run.rows),
            since=revision,
            continues_id=None if isinstance(run.continues, NewRun) else run.continues,
            verified_since=revision if run.is_verified else None,
        )
        for run in runs
    ]
    run_ids = np.empty(len(batch), np.int64)
    for run, row in zip(runs, Run.objects.bulk_create(stored, batch_size=1000), strict=True):
        run_ids[run.rows] = run.pk = row.pk
        if isinstance(run.continues, NewRun):
            Run.objects.filter(pk=row.pk).update(continues=run.continues.pk)
    return NewAttempts(entry, batch, run_ids)


def close_runs(runs: QuerySet[Run], revision: int) -> int:
    """Takes runs off the board, and returns how many attempts went with them."""
    closed = Attempt.objects.filter(entry__in=runs.values("entry"), run__in=runs)
    count = closed.current().update(until=revision)
    runs.filter(until=None).update(until=revision)
    return count


def mark_verified(runs: Sequence[Run], revision: int) -> None:
    for run in runs:
        run.verified_since = revision
    Run.objects.bulk_update(runs, ["verified_since"], batch_size=200)


def set_content_hashes(hashes: dict[int, str]) -> None:
    """By run. In place, since no board shows a hash."""
    runs = [Run(pk=pk, content_hash=digest) for pk, digest in hashes.items()]
    Run.objects.bulk_update(runs, ["content_hash"], batch_size=200)


def insert_attempts(new: NewAttempts, revision: int) -> None:
    with _inserting([new], revision):
        pass


def insert_with_totals(
    changes: Sequence[tuple[NewAttempts, Callable[[], CellTotals]]], revision: int
) -> None:
    """Each function gives its entry's new totals. It is called during the insert."""
    entries = [new.entry for new, _ in changes]
    for entry in entries:
        _keep_earlier_totals(entry, revision)
    with _inserting([new for new, _ in changes], revision):
        for entry, (_, totals) in zip(entries, changes, strict=True):
            entry.revision, entry.totals = revision, pack_cells(totals())
    for entry in entries:
        entry.save(update_fields=["revision", "totals"])


def close_attempts(pks: Rows | Sequence[int], revision: int) -> None:
    for start in range(0, len(pks), _AT_ONCE):
        some = list(map(int, pks[start : start + _AT_ONCE]))
        Attempt.objects.filter(pk__in=some).update(until=revision)


def replace_rows(
    entry: Entry, ledger: StoredLedger, rows: Rows | Mask, batch: AttemptBatch, revision: int
) -> None:
    """Gives some of a ledger's attempts new values. Each stays in its run."""
    close_attempts(ledger.pks[rows], revision)
    insert_attempts(NewAttempts(entry, batch, ledger.run_ids[rows]), revision)


def replace_attempts(corrected: Sequence[Attempt], revision: int) -> None:
    """Stores edited attempts as new rows. Each keeps its run and its position."""
    close_attempts([attempt.pk for attempt in corrected], revision)
    for attempt in corrected:
        attempt.pk, attempt.since = None, revision
    Attempt.objects.bulk_create(corrected, batch_size=500)


def set_aside(regraded: list[Attempt]) -> None:
    """Stores verdicts that count only if a cheat is lifted, in rows that are on no board.

    Replace each attempt's own row next, so that it is the last one again.
    """
    for row in regraded:
        row.pk, row.source_id, row.until = None, None, row.since
    Attempt.objects.bulk_create(regraded)


def erase_answers(pks: Collection[int]) -> None:
    """In place and in every revision, since the text is a leaked secret."""
    Attempt.objects.filter(pk__in=pks).update(answer=None, redacted=True)


def set_ids(pks: NDArray[np.int64], ids: list[str]) -> None:
    """In place, since no board shows an ID."""
    mark = "%s" if connection.vendor == "postgresql" else "?"
    statement = f"UPDATE {Attempt._meta.db_table} SET source_id = {mark} WHERE id = {mark}"
    with connection.wrap_database_errors:
        connection.connection.cursor().executemany(statement, zip(ids, pks.tolist(), strict=True))


def store_holding(entry: Entry, upload_id: int, sent: AttemptBatch, keys: Rows) -> None:
    """`keys` says which stored attempt each of the upload's is, as `keys_at` gives them."""
    Holding.objects.filter(entry=entry, upload=upload_id).delete()
    size, content = int((keys >= 0).sum()), pack_holding(sent, keys)
    Holding.objects.create(entry=entry, upload_id=upload_id, size=size, content=content)


def total_again(version: SuiteVersion, entry_ids: Collection[int], revision: int) -> None:
    """Records that the entries changed in this revision, and totals their stored attempts."""
    for entry in Entry.objects.filter(pk__in=entry_ids).defer("totals"):
        _keep_earlier_totals(entry, revision)
        totals = pack_totals(load_attempts(entry.pk, revision), version.rules)
        Entry.objects.filter(pk=entry.pk).update(revision=revision, totals=totals)


def _keep_earlier_totals(entry: Entry, revision: int) -> None:
    if entry.revision < revision and 0 < len(entry.totals) <= LARGEST_KEPT:
        entry.earlier_totals.create(since=entry.revision, until=revision, totals=entry.totals)


@contextmanager
def _inserting(parts: Sequence[NewAttempts], since: int) -> Iterator[None]:
    """Far faster than `bulk_create`: by COPY on PostgreSQL.

    PostgreSQL indexes the rows while the block runs, so the block must make no query.
    """
    parts = [part for part in parts if len(part.batch)]
    if not parts:
        yield
        return
    tables = [_columns(part, since) for part in parts]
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


def _columns(new: NewAttempts, since: int) -> dict[str, NDArray[Any]]:
    attempts = new.batch.attempts
    voided = np.zeros(len(attempts), bool) if new.voided is None else new.voided
    return {
        "entry_id": np.full(len(attempts), new.entry.pk),
        "since": np.full(len(attempts), since),
        "until": np.where(voided, since, np.nan),
        "run_id": new.run_ids,
        "task_id": attempts["task"],
        "source_id": new.batch.ids,
        "answer": new.batch.answers,
        **{name: attempts[name] for name in COLUMNS if name not in ("upload", "task")},
    }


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
