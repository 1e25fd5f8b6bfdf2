"""What goes on while another process holds SQLite's write lock, as a large correction does."""

import os
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client

from leaderboard.web.file_cache import FileCache
from runs.models import Token
from tests.api.conftest import client_with, token_for
from tests.factories import PASSWORD, make_admin, make_suite, make_user, outcomes, publish


@contextmanager
def write_lock_held():
    if connection.vendor != "sqlite":
        pytest.skip("Only SQLite has one writer")
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as writer:
        writer.execute("BEGIN IMMEDIATE")
        yield
    for thread in threading.enumerate():
        if thread.name == "last-use":
            thread.join()


def test_signing_in_searching_and_signing_out_need_no_write(transactional_db):
    make_suite()
    publish(outcomes("alpha", "PPF"))
    admin, client = make_admin(), Client()
    client.force_login(admin)
    client.get("/boards/demo/failures/")
    client.logout()
    User.objects.update(last_login=None)
    with write_lock_held():
        form = {"login": "admin", "password": "wrong"}
        assert "is wrong" in client.post("/accounts/login/", form).text
        assert client.post("/accounts/login/", form | {"password": PASSWORD}).status_code == 302
        search = client.post("/boards/demo/search/", {"search": "plum"}, follow=True)
        assert "0 attempts with this text" in search.text
        client.post("/accounts/logout/")
        assert client.get("/boards/demo/failures/").status_code == 302
        assert User.objects.get().last_login is None
    assert User.objects.get().last_login is not None


def test_a_token_is_taken_and_its_use_is_stored_later(transactional_db):
    make_suite()
    client = client_with(token_for(make_user("sam", "demo")))
    with write_lock_held():
        assert client.get("/api/v1/boards/demo/uploads/check").status_code == 204
        assert Token.objects.get().last_used_at is None
    assert Token.objects.get().last_used_at is not None
    # Other writes still wait their turn.
    assert connection.cursor().execute("PRAGMA busy_timeout").fetchone() == (120_000,)


def test_only_one_caller_adds_a_key_to_the_file_cache(tmp_path):
    def add(key):
        return FileCache(tmp_path, {}).add(key, True)

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(add, [str(number // 8) for number in range(400)])) == 50


def test_the_file_cache_clears_away_what_is_older_than_any_session(tmp_path, settings):
    cache = FileCache(tmp_path, {})
    cache.set("old", 1)
    then = time.time() - settings.SESSION_COOKIE_AGE - 1
    for file in tmp_path.iterdir():
        os.utime(file, (then, then))
    cache.set("new", 2)
    assert (len(list(tmp_path.glob("*.djcache"))), cache.get("new")) == (1, 2)
