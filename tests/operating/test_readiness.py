import signal
from datetime import timedelta

import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from leaderboard.site.health import READINESS
from runs.models import Upload
from tests.factories import offer, outcomes, settled

pytestmark = pytest.mark.django_db


def ask(client):
    READINESS.forget()
    response = client.get("/readyz")
    return response.status_code, response.json()


def test_a_sound_site(client):
    assert ask(client) == (
        200,
        {
            "status": "ok",
            "database": "ok",
            "artifact_store": "ok",
            "broker": "unused",
            "pending_migrations": 0,
            "waiting_uploads": 0,
            "queue_age_seconds": 0,
        },
    )


def test_the_queue_is_as_old_as_its_oldest_upload(client, trusted):
    old, _ = (offer(trusted, outcomes("alpha", letters)).upload for letters in ("P", "PF"))
    Upload.objects.filter(pk=old.pk).update(created_at=timezone.now() - timedelta(hours=1))
    status, report = ask(client)
    assert (status, report["waiting_uploads"], report["queue_age_seconds"] // 3600) == (200, 2, 1)
    settled(old)
    assert ask(client)[1]["waiting_uploads"] == 0


def test_a_crowd_is_answered_from_one_report(client, django_assert_num_queries, monkeypatch):
    monkeypatch.setattr("leaderboard.site.health.FRESH_SECONDS", 3600)
    ask(client)
    with django_assert_num_queries(0):
        assert "no-store" in client.get("/readyz")["Cache-Control"]


def test_a_frozen_broker_degrades_the_site_and_leaves_it_ready(client, settings, redis_server):
    settings.REDIS_URL = redis_server.url
    assert ask(client)[1]["broker"] == "ok"
    redis_server.process.signal(signal.SIGSTOP)
    status, report = ask(client)
    assert (status, report["status"], report["broker"]) == (200, "degraded", "down")


def test_an_unwritable_store_degrades_the_site(client, settings, tmp_path):
    (tmp_path / "file").touch()
    store = {**settings.STORAGES["default"], "OPTIONS": {"location": tmp_path / "file"}}
    settings.STORAGES = {**settings.STORAGES, "default": store}
    status, report = ask(client)
    assert (status, report["status"], report["artifact_store"]) == (200, "degraded", "down")


def test_a_pending_migration_makes_the_site_unready(client):
    MigrationRecorder(connection).record_unapplied("leaderboard", "0001_cache_table")
    status, report = ask(client)
    assert (status, report["pending_migrations"], report["waiting_uploads"]) == (503, 1, None)


@pytest.mark.django_db(transaction=True)
def test_a_failing_database_makes_the_site_unready(client):
    with connection.execute_wrapper(lambda run, sql, *rest: run("SELECT FROM FROM", *rest)):
        status, report = ask(client)
    assert (status, report["status"], report["database"]) == (503, "unavailable", "down")
    assert report["queue_age_seconds"] is None
    assert ask(client)[0] == 200
