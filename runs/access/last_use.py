"""Records when an account or a token was used, without making its user wait for a long write."""

import logging
import sqlite3
import threading
from typing import Any

from django.contrib.auth.models import User
from django.db import Error, OperationalError, connection
from django.db.models import QuerySet
from django.utils import timezone

logger = logging.getLogger(__name__)

# By table and primary key, the rows that wait for SQLite's one writer, with their new values.
_waiting: dict[tuple[str, Any], tuple[QuerySet[Any], dict[str, Any]]] = {}
_lock = threading.Lock()


def record_use(row: Any, field: str) -> None:
    """Sets the field to now. If the database is busy, a thread stores it when that is over."""
    setattr(row, field, now := timezone.now())
    stored, values = type(row).objects.filter(pk=row.pk), {field: now}
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        stored.update(**values)
    elif not _updated_at_once(stored, values):
        with _lock:
            if not _waiting:
                threading.Thread(target=_store_waiting, name="last-use", daemon=True).start()
            _waiting[row._meta.db_table, row.pk] = stored, values


def record_sign_in(user: User, **_: Any) -> None:
    """Stands in for Django's `update_last_login`."""
    if user.last_login is None and not user.has_usable_password():
        # Until this is stored, the account looks like one that can still be given to someone.
        user.last_login = timezone.now()
        user.save(update_fields=["last_login"])
    else:
        record_use(user, "last_login")


def _updated_at_once(stored: QuerySet[Any], values: dict[str, Any]) -> bool:
    with connection.cursor() as cursor:
        (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute("PRAGMA busy_timeout = 0")
        try:
            stored.update(**values)
        except OperationalError as error:
            if getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_BUSY:
                raise
            return False
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual}")
    return True


def _store_waiting() -> None:
    is_done = False
    while not is_done:
        with _lock:
            key, (stored, values) = next(iter(_waiting.items()))
        try:
            stored.update(**values)
        except Error as error:
            logger.warning("A time of last use was not stored: %s", type(error).__name__)
        with _lock:
            if _waiting[key][1] is values:
                del _waiting[key]
            is_done = not _waiting
    connection.close()
