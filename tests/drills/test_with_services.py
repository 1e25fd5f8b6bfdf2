"""Faults of a site with PostgreSQL, Redis and a worker. The drills share one site."""

import contextlib
import os
import re
import resource
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import redis

from runs.uploads.processing import MOST_TRIES
from tests.factories import json_lines
from tests.fixtures.processes import PATIENCE_SECONDS
from tests.fixtures.redis_server import RedisServer
from tests.fixtures.site import Site
from tests.services import checks
from tests.services.running import (
    BOARD,
    PAGE,
    UPLOADS,
    a_file_in_place_of,
    accepted,
    assert_published,
    eventually,
    new_attempts,
    open_site,
    outwait_the_shared_query,
    result,
    send,
    status,
    watched,
)

pytestmark = pytest.mark.slow

READY = "The worker is waiting for uploads."
REDIS_IS_MISSED = re.compile("Couldn't ack|Cannot connect")
# The journal line is written after the attempts. For a marked upload, that waits for a lock.
STALL_BEFORE_THE_JOURNAL = """
CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    PERFORM pg_advisory_xact_lock(1) FROM runs_upload
    WHERE id = NEW.upload_id AND options->>'run' = 'stall';
    RETURN NEW;
END $$;
CREATE TRIGGER stall BEFORE INSERT ON runs_journalline FOR EACH ROW EXECUTE FUNCTION stall()
"""
STALLED_AFTER_WRITING_ATTEMPTS = """
SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND NOT granted INTERSECT
SELECT pid FROM pg_locks WHERE relation = 'runs_attempt'::regclass AND mode = 'RowExclusiveLock'
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory, postgres_cluster, redis_server):
    services = {"DATABASE_URL": postgres_cluster.url, "REDIS_URL": redis_server.url}
    with Site(tmp_path_factory.mktemp("site"), **services) as site:
        site.run("migrate", check=True)
        with database_of(site) as database:
            database.execute(STALL_BEFORE_THE_JOURNAL)
        yield site


@pytest.fixture(scope="module")
def api(site):
    with open_site(site) as api:
        site.web = site.processes[-1]
        start_worker(site)
        yield api
    assert "Traceback" not in site.web.log


def start_worker(site):
    site.worker = site.start("worker", "--concurrency", 1)
    site.worker.wait_until(lambda: READY in site.worker.log)


def database_of(site):
    return psycopg.connect(site.env["DATABASE_URL"], autocommit=True)


def send_one_that_stalls(api):
    content = json_lines(new_attempts())
    response = api.post(UPLOADS, files={"file": ("r.jsonl", content)}, data={"run": "stall"})
    assert response.status_code == 202
    return response


@contextlib.contextmanager
def stalling(site):
    """Gives a function that waits until one more try is in the middle of its write."""
    with database_of(site) as database:
        database.execute("SELECT pg_advisory_lock(1)")
        seen = set()

        def new_sessions():
            return set(database.execute(STALLED_AFTER_WRITING_ATTEMPTS)) - seen

        yield lambda: seen.update(eventually(new_sessions))


@contextlib.contextmanager
def locked(site, table):
    """Gives a function that waits until somebody is held up by the lock."""
    with database_of(site) as database, database.transaction():
        database.execute(f"LOCK TABLE {table}")
        query = "SELECT 1 FROM pg_locks WHERE relation = %s::regclass AND NOT granted"
        yield lambda: eventually(lambda: database.execute(query, [table]).fetchall())


def tries_of(site, response):
    with database_of(site) as database:
        query = "SELECT tries FROM runs_upload WHERE public_id = %s"
        return database.execute(query, [response.json()["id"]]).fetchone()[0]


def test_the_api_with_no_fault(site, api):
    checks.check_the_flow(site, api)
    checks.check_twenty_at_once(api)


def test_a_file_that_kills_the_worker_every_time(site, api):
    with watched(api, publishes=MOST_TRIES), stalling(site) as wait_for_the_write:
        deadly = send_one_that_stalls(api)
        for _ in range(MOST_TRIES):
            wait_for_the_write()
            other = accepted(api)
            [child] = site.worker.children()
            os.kill(child, signal.SIGKILL)
            assert_published(api, other)
        verdict = result(api, deadly)
    assert verdict["status"] == "rejected"
    assert f"cut short {MOST_TRIES} times" in verdict["errors"][0]


def test_postgres_restarted_in_the_middle_of_a_write(site, api, postgres_cluster):
    with watched(api, publishes=2, or_else=["503"]):
        with stalling(site) as wait_for_the_write:
            upload = send_one_that_stalls(api)
            wait_for_the_write()
            postgres_cluster.stop()
        try:
            site.worker.wait_until(lambda: "is put back after OperationalError" in site.worker.log)
            outwait_the_shared_query()
            answers = [api.get(path) for path in ("/", PAGE, BOARD, f"{BOARD}/attempts.csv") * 5]
            answers.append(api.get("/admin/", headers={"Cookie": f"sessionid={'a' * 32}"}))
            answers.append(send(api, new_attempts()))
            assert api.get("/healthz").status_code == 200
        finally:
            postgres_cluster.start()
        for answer in answers:
            assert (answer.status_code, answer.headers["Retry-After"]) == (503, "5"), answer.url
            assert "database cannot be used just now" in answer.text
        assert_published(api, upload, accepted(api))
    assert tries_of(site, upload) == 1
    assert 0 < site.web.log.count("The database cannot be used") < len(answers) / 2


def test_postgres_frozen(site, api, postgres_cluster):
    """An upload and a backup that are under way outlast it."""
    paths = [PAGE, BOARD, "/", f"{BOARD}/attempts.csv"] * 15
    with ThreadPoolExecutor(len(paths)) as visitors, watched(api, publishes=2, or_else=["503"]):
        # So that threads have connections, and the shortcut has answers.
        assert {api.get(path).status_code for path in paths[:20]} == {200}
        with stalling(site) as wait_for_the_write, locked(site, "auth_group") as wait_for_a_reader:
            upload = send_one_that_stalls(api)
            wait_for_the_write()
            backup = site.start("backup", "site.zip")
            wait_for_a_reader()
            with postgres_cluster.frozen():
                outwait_the_shared_query()
                answers = list(visitors.map(lambda path: api.get(path, timeout=30), paths))
                answers.append(send(api, new_attempts()))
                eventually(lambda: api.get("/readyz", timeout=30).status_code == 503)
                assert api.get("/healthz").status_code == 200
        for answer in answers:
            assert (answer.status_code, answer.headers["Retry-After"]) == (503, "5"), answer.url
        assert backup.popen.wait(PATIENCE_SECONDS) == 0, backup.log
        # Each web process finds out for itself.
        eventually(lambda: all(a.is_success for a in visitors.map(api.get, [BOARD] * 60)))
        eventually(lambda: api.get("/readyz").status_code == 200)
        assert_published(api, upload, accepted(api))
    assert tries_of(site, upload) == 1
    assert f"{upload.json()['id'][:8]} is put back" not in site.worker.log


def test_a_slow_query_is_not_taken_for_a_frozen_server(site, api):
    with ThreadPoolExecutor(1) as visitor:
        with locked(site, "tasks_suite") as wait_for_a_reader:
            page = visitor.submit(api.get, PAGE)
            wait_for_a_reader()
            # Longer than a frozen server is given.
            time.sleep(8)
        assert page.result().status_code == 200


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_backup_leaves_no_draft(site, api, tmp_path, number):
    file = tmp_path / "site.zip"
    file.touch()
    with locked(site, "auth_group") as wait_for_a_reader:
        backup = site.start("backup", file)
        wait_for_a_reader()
        backup.signal(number)
        assert backup.popen.wait(PATIENCE_SECONDS) != 0
    assert "Traceback" not in backup.log
    assert file.read_bytes() == b""
    if number == signal.SIGKILL and not hasattr(os, "O_TMPFILE"):
        site.run("backup", file, check=True)
    assert [each for each in tmp_path.iterdir() if each.stat().st_size and each != file] == []


@pytest.mark.parametrize("outage", [RedisServer.frozen, RedisServer.stopped])
def test_redis_away(api, redis_server, outage):
    with watched(api, publishes=1):
        with outage(redis_server):
            upload = accepted(api)
            assert api.get(PAGE).status_code == 200
        assert_published(api, upload)


@pytest.mark.parametrize("outage", [RedisServer.frozen, RedisServer.stopped])
def test_redis_away_when_a_message_is_acknowledged(site, api, redis_server, outage):
    [child] = site.worker.children()
    with watched(api, publishes=2), redis.Redis.from_url(redis_server.url) as broker:
        # The worker acknowledges a message when its child starts on it.
        os.kill(child, signal.SIGSTOP)
        first = accepted(api)
        eventually(lambda: broker.hlen("unacked"))
        earlier = len(site.worker.log)
        with outage(redis_server):
            os.kill(child, signal.SIGCONT)
            site.worker.wait_until(lambda: REDIS_IS_MISSED.search(site.worker.log, earlier))
        assert_published(api, first)
        assert_published(api, accepted(api))


def test_redis_emptied(site, api, redis_server):
    with watched(api, publishes=1), redis.Redis.from_url(redis_server.url) as broker:
        # Frozen, so that the message is still there to be lost.
        site.worker.signal(signal.SIGSTOP)
        try:
            upload = accepted(api)
            assert status(api, upload)["status"] == "received"
            broker.flushall()
        finally:
            site.worker.signal(signal.SIGCONT)
        assert_published(api, upload)


@pytest.mark.parametrize("folder", ["data/artifacts", "tmp"])
def test_a_folder_that_fails_after_the_upload_was_accepted(site, api, folder):
    with watched(api, publishes=1):
        site.worker.signal(signal.SIGSTOP)
        upload = accepted(api)
        put_back = f"{upload.json()['id'][:8]} is put back"
        with a_file_in_place_of(site.folder / folder):
            site.worker.signal(signal.SIGCONT)
            site.worker.wait_until(lambda: site.worker.log.count(put_back) > MOST_TRIES)
        assert_published(api, upload)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="Needs Linux's prlimit")
def test_no_room_for_the_file(site, api):
    rows = [{**row, "note": "x" * 200_000} for row in new_attempts()]
    before = resource.getrlimit(resource.RLIMIT_FSIZE)

    def limit_files(size):
        for child in site.web.children():
            resource.prlimit(child, resource.RLIMIT_FSIZE, (size, before[1]))

    with watched(api, publishes=1):
        limit_files(500_000)
        refusal = send(api, rows)
        limit_files(before[0])
        assert (refusal.status_code, refusal.headers["Retry-After"]) == (507, "5")
        assert "Send the file again later" in refusal.json()["detail"]
        assert_published(api, send(api, rows))


def test_the_worker_killed_in_the_middle_of_a_write(site, api):
    with watched(api, publishes=1):
        with stalling(site) as wait_for_the_write:
            upload = send_one_that_stalls(api)
            wait_for_the_write()
            assert api.get(PAGE).status_code == 200
            site.worker.kill()
        start_worker(site)
        assert_published(api, upload)
    assert tries_of(site, upload) == 2


def test_the_worker_stops_quietly_when_asked(site, api):
    """Last, since it leaves the site without a worker."""
    earlier = site.worker.log
    site.worker.popen.terminate()
    assert site.worker.popen.wait(PATIENCE_SECONDS) == 0
    said = site.worker.log.removeprefix(earlier).splitlines()
    assert [line for line in said if line and "shutdown" not in line] == []
