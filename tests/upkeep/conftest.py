from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest.mock import patch

import environ
import pytest
from click.testing import CliRunner
from django.conf import settings
from django.contrib.contenttypes.models import ContentType
from django.db import connection, connections
from django.db.utils import load_backend
from django.test import override_settings

from heldout.cli import heldout
from leaderboard.rendering import page_cache
from runs.uploads import jobs


def run(*arguments):
    return CliRunner().invoke(heldout, list(map(str, arguments)), catch_exceptions=False)


def succeed(*arguments):
    result = run(*arguments)
    assert result.exit_code == 0, result.output
    return result


def elsewhere(work):
    """Does the work on another connection, as a running site would."""

    def and_close():
        try:
            return work()
        finally:
            connection.close()

    pool = ThreadPoolExecutor(1)
    future = pool.submit(and_close)
    pool.shutdown(wait=False)
    return future


def artifacts_in(folder):
    store = {"BACKEND": "runs.artifacts.storage.AtomicFileStorage", "OPTIONS": {"location": folder}}
    return override_settings(STORAGES={**settings.STORAGES, "default": store})


@contextmanager
def site_in(folder, url=None):
    """Turns this process to another site: on SQLite in the folder, or on the database named."""
    folder.mkdir(exist_ok=True)
    usual = connections["default"]
    database = environ.Env.db_url_config(url or f"sqlite:///{folder}/heldout.sqlite3")
    database = {**usual.settings_dict, "OPTIONS": {}, **database}
    connections["default"] = load_backend(database["ENGINE"]).DatabaseWrapper(database)
    _forget()
    try:
        # The background thread would look for this site's uploads in the usual database, for ever.
        with artifacts_in(folder / "artifacts"), patch.object(jobs, "wake", lambda: None):
            yield
    finally:
        connection.close()
        connections["default"] = usual
        _forget()


def _forget():
    page_cache.clear()
    ContentType.objects.clear_cache()


@pytest.fixture
def store(transactional_db, tmp_path):
    """The tests' own database, with an empty store."""
    with artifacts_in(tmp_path / "store"):
        yield tmp_path / "store"


@pytest.fixture
def other_sites(django_db_blocker):
    with django_db_blocker.unblock():
        yield


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, other_sites):
    return request.getfixturevalue("postgres_url") if request.param == "postgresql" else None
