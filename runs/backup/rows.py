"""Reads and loads a table's rows, as lines of JSON that mean the same to both databases.

No model instance is made: that is quick, and leaves keys and timestamps as they are.
"""

from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import orjson
from django.apps.registry import Apps
from django.db import connection, models, transaction
from django.db.models.functions import Cast

Model = type[models.Model]
BATCH = 1000
# One row with bytes can hold all of a profile's attempts.
BATCH_WITH_BYTES = 5
# Traces are copied from the artifacts again, and earlier totals computed, when they are asked for.
NOT_KEPT: tuple[str, ...] = (
    "django_session",
    "runs_storedtrace",
    "runs_tracedigest",
    "runs_traceindex",
    "runs_earliertotals",
)
# A restored site starts afresh with its addresses, or it would tell them the same things again.
NOT_KEPT += ("runs_recipient", "runs_notification")


def tables_of(registry: Apps) -> dict[str, Model]:
    found = registry.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in found if not model._meta.proxy}


def kept_tables(registry: Apps) -> dict[str, Model]:
    """Permissions and content types too: their IDs differ between sites, and rows refer to them."""
    return {name: model for name, model in tables_of(registry).items() if name not in NOT_KEPT}


def fields_of(model: Model) -> "dict[str, models.Field[Any, Any]]":
    return {field.column: field for field in model._meta.local_fields if field.column}


def dump_rows(model: Model) -> Iterator[list[bytes]]:
    """Batches of lines, each an array in the order of `fields_of`."""
    fields = fields_of(model).values()
    # JSON stays text, since its numbers may be of any size, and its null is not SQL's.
    selected = [
        Cast(field.attname, models.TextField())
        if isinstance(field, models.JSONField)
        else field.attname
        for field in fields
    ]
    has_bytes = any(isinstance(field, models.BinaryField) for field in fields)
    size = BATCH_WITH_BYTES if has_bytes else BATCH
    stored = model._base_manager.order_by(model._meta.pk.attname)
    rows = stored.values_list(*selected).iterator(size)
    while batch := [
        orjson.dumps(row, _as_text, orjson.OPT_APPEND_NEWLINE) for row in islice(rows, size)
    ]:
        yield batch


def load_rows(model: Model, columns: list[str], lines: Iterable[bytes]) -> None:
    quote = connection.ops.quote_name
    target = f"{quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"
    rows = _parsed(model, columns, lines)
    # The driver's own cursor: Django's has no COPY, and would log private texts under DEBUG.
    cursor = connection.connection.cursor()
    with connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            marks = ", ".join("?" * len(columns))
            cursor.executemany(f"INSERT INTO {target} VALUES ({marks})", rows)


def _as_text(value: bytes) -> str:
    return b64encode(value).decode()


def _parsed(model: Model, columns: list[str], lines: Iterable[bytes]) -> Iterator[list[Any]]:
    fields = fields_of(model)
    parsers = [(at, parse) for at, name in enumerate(columns) if (parse := _parser(fields[name]))]
    for line in lines:
        row = orjson.loads(line)
        for at, parse in parsers:
            if row[at] is not None:
                row[at] = parse(row[at])
        yield row


def _parser(field: "models.Field[Any, Any]") -> Callable[[str], object] | None:
    if isinstance(field, models.ForeignKey):
        return _parser(field.target_field)
    if isinstance(field, models.BinaryField):
        return b64decode
    if isinstance(field, models.DateField | models.UUIDField):
        return lambda text: field.get_db_prep_value(field.to_python(text), connection)
    return None


@contextmanager
def snapshot() -> Iterator[None]:
    """Reads the database as it stood at one moment, and keeps no writer waiting."""
    if connection.vendor == "postgresql":
        with transaction.atomic(durable=True), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield
        return
    # Connecting sets the mode, so that comes first.
    connection.ensure_connection()
    sqlite: Any = connection
    usual, sqlite.transaction_mode = sqlite.transaction_mode, "DEFERRED"
    try:
        with transaction.atomic(durable=True):
            yield
    finally:
        sqlite.transaction_mode = usual
