"""Gives an empty database the schema that a backup was made in."""

from django.apps.registry import Apps
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from heldout.faults import Refused
from runs.backup.rows import Model, kept_tables, tables_of

Migrations = set[tuple[str, str]]

# `migrate` fills these by itself, so they are no sign of a site in use.
GENERATED = ("auth_permission", "django_content_type")


def known_migrations() -> Migrations:
    return set(MigrationLoader(None).disk_migrations)


def applied_migrations() -> Migrations:
    loader = MigrationLoader(connection)
    applied = {key for key in loader.applied_migrations if key[0] in loader.migrated_apps}
    if unknown := applied - set(loader.disk_migrations):
        raise Refused(
            f"A newer Heldout has migrated this database ({'.'.join(min(unknown))}). "
            "Use that release."
        )
    return applied


def models_after(migrations: Migrations) -> Apps:
    loader = MigrationLoader(None, replace_migrations=False)
    # A squashed migration repeats those that it replaces.
    nodes = [key for key in sorted(migrations) if not loader.disk_migrations[key].replaces]
    return loader.project_state(nodes).apps


def prepare_empty_site(wanted: Migrations) -> None:
    """Leaves the tables of exactly these migrations, with no rows. Needs a transaction."""
    applied = applied_migrations()
    present = models_after(applied)
    _refuse_if_in_use(kept_tables(present))
    if applied - wanted:
        _drop([*tables_of(present), "django_migrations"])
    executor = MigrationExecutor(connection)
    leaves = executor.loader.graph.leaf_nodes()
    pending = executor.migration_plan(leaves)
    plan = [step for step in pending if (step[0].app_label, step[0].name) in wanted]
    if plan:
        executor.migrate(leaves, plan)
    if connection.vendor == "postgresql":
        # A migration may have asked for checks at once, and the tables are loaded in any order.
        _execute("SET CONSTRAINTS ALL DEFERRED")
    for table in GENERATED:
        _execute(f"DELETE FROM {table}")


def _refuse_if_in_use(tables: dict[str, Model]) -> None:
    if tables and connection.vendor == "postgresql":
        # So that the site stays empty. On SQLite, the transaction has the one write lock.
        _execute(f"LOCK TABLE {', '.join(map(connection.ops.quote_name, tables))}")
    used = {
        str(model._meta.verbose_name_plural)
        for name, model in tables.items()
        if name not in GENERATED and not model._meta.auto_created and model._base_manager.exists()
    }
    if used:
        raise Refused(
            f"This site is not empty: it has {', '.join(sorted(used))}. Nothing was changed. "
            "Restore into a new data folder (HELDOUT_DATA) or an empty database (DATABASE_URL)."
        )


def _drop(tables: list[str]) -> None:
    """Migrations need not be reversible, so the way back to an older schema is from nothing."""
    names = [connection.ops.quote_name(table) for table in tables]
    if connection.vendor == "postgresql":
        _execute(f"DROP TABLE {', '.join(names)}")
        _execute("DROP FUNCTION IF EXISTS heldout_refuse")
    else:
        for name in names:
            _execute(f"DROP TABLE {name}")


def _execute(statement: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement)
