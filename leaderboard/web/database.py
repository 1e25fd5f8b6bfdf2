"""The state of the database: whether its disk is full, and whether it is migrated."""

from pathlib import Path

from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from heldout.disk import NO_ROOM, check_room

# PostgreSQL's disk_full.
_SQLSTATE = "53100"


def database_is_full(error: Exception) -> bool:
    cause = error.__cause__ or error
    name = getattr(cause, "sqlite_errorname", "")
    if name.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN")):
        # SQLite says no more than this when it has no room for its side files, even to read.
        try:
            check_room(Path(connection.settings_dict["NAME"]).parent)
        except OSError as refusal:
            return refusal.errno in NO_ROOM
    return name == "SQLITE_FULL" or getattr(cause, "sqlstate", None) == _SQLSTATE


def pending_migrations() -> int:
    executor = MigrationExecutor(connection)
    return len(executor.migration_plan(executor.loader.graph.leaf_nodes()))
