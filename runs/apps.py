from typing import Any

from django.apps import AppConfig
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.models.signals import post_migrate


class RunsConfig(AppConfig):
    name = "runs"

    def ready(self) -> None:
        post_migrate.connect(_after_migrating, sender=self)


def _after_migrating(plan: Any = None, **_: Any) -> None:
    """A release that changes the layout of the totals ships a migration, if only an empty one."""
    from runs.ledger.earlier_releases import refresh_totals, rehash_runs

    executor = MigrationExecutor(connection)
    if plan and not executor.migration_plan(executor.loader.graph.leaf_nodes()):
        refresh_totals()
        rehash_runs()
