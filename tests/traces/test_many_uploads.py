"""Private pages on a board with many uploads, or with many traces still to copy."""

import threading

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from runs.artifacts.storage import ArtifactGone, StoreUnavailable
from runs.models import StoredTrace
from runs.traces import background, copying
from tasks.lookup import find_version
from tests.factories import make_admin, make_suite, outcomes, publish
from tests.pages.reading import main_text
from tests.traces.made_up import says

TASK, FAILURES = "/boards/demo/tasks/01/attempts/", "/boards/demo/failures/"


def publish_nights(nights):
    for night in nights:
        trace = {"messages": [says(f"Reply of night {night}.")]}
        publish([row | {"id": f"{night}{row['task']}"} for row in outcomes("a", "FP", trace=trace)])


def finish_copying():
    for thread in threading.enumerate():
        if thread.name == "traces":
            thread.join()


@pytest.fixture
def owner(client):
    make_suite()
    client.force_login(make_admin())
    return client


@pytest.mark.parametrize("page", [TASK, FAILURES, "/boards/demo/quality/"])
def test_the_number_of_queries_does_not_grow_with_the_uploads(db, owner, page):
    counts = []
    for nights in (range(3), range(3, 15)):
        publish_nights(nights)
        owner.get(page)
        with CaptureQueriesContext(connection) as queries:
            assert owner.get(page).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


@pytest.fixture
def held(transactional_db, owner, monkeypatch):
    """Three uploads, which count as slow to copy. The second waits until this event is set."""
    publish_nights(range(3))
    go, reached, opened, real = threading.Event(), threading.Event(), [], copying.local_copy

    def local_copy(artifact):
        opened.append(artifact)
        if len(opened) == 2:
            reached.set()
            go.wait()
        return real(artifact)

    monkeypatch.setattr(copying, "local_copy", local_copy)
    monkeypatch.setattr(background, "QUICK_ATTEMPTS", 1)
    monkeypatch.setattr(background, "RENEW_SECONDS", 0)
    go.reached, go.opened = reached, opened
    yield go
    go.set()
    finish_copying()


def test_a_page_shows_progress_until_its_traces_are_copied(held, owner):
    assert owner.get(TASK).status_code == 202
    assert held.reached.wait(60)
    for page in (TASK, FAILURES):
        response = owner.get(page)
        assert (response.status_code, response["Refresh"]) == (202, "1")
        assert response["Cache-Control"] == "private, no-store"
        assert "33% read" in main_text(response, 202)
    overview = owner.get(f"/admin/tasks/suiteversion/{find_version('demo').pk}/", follow=True)
    assert "Reading the traces: 33%" in main_text(overview)
    held.set()
    finish_copying()
    assert all(f"Reply of night {night}." in main_text(owner.get(TASK)) for night in range(3))
    assert (len(held.opened), StoredTrace.objects.count()) == (3, 6)


def test_a_visitor_starts_no_copying_and_sees_none(held):
    assert [Client().get(page).status_code for page in (TASK, FAILURES)] == [302, 302]
    assert not held.opened


@pytest.mark.parametrize(
    ("error", "status"), [(ArtifactGone("Gone."), 200), (StoreUnavailable(OSError(5, "I/O")), 503)]
)
def test_progress_ends_when_an_artifact_cannot_be_read(held, owner, monkeypatch, error, status):
    def fail(artifact):
        raise error

    monkeypatch.setattr(copying, "local_copy", fail)
    assert owner.get(TASK).status_code == 202
    finish_copying()
    assert owner.get(TASK).status_code == status
