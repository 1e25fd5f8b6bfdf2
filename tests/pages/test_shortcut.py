"""The path round Django must give exactly what Django would."""

import math
from datetime import UTC, datetime

import pytest
from django.core.handlers.wsgi import WSGIHandler
from django.test import RequestFactory

from leaderboard.site import shortcut
from tests.factories import make_suite, make_user, outcomes, publish, submit

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def get(monkeypatch):
    """Gives a response, and whether Django made it."""
    monkeypatch.setattr(shortcut, "SHARED_SECONDS", 0)
    django, calls = WSGIHandler(), []
    application = shortcut.Shortcut(lambda *request: calls.append(1) or django(*request))

    def request(path, **extra):
        calls.clear()
        started = []
        body = application(
            RequestFactory().get(path, **extra).environ, lambda *a: started.extend(a)
        )
        return (*started, b"".join(body)), bool(calls)

    return request


@pytest.mark.parametrize("path", ["/boards/demo/", "/api/v1/boards/demo"])
def test_a_response_is_repeated_until_anything_that_it_depends_on_changes(get, path, monkeypatch):
    make_suite()
    first, _ = get(path)
    assert get(path) == (first, False)
    assert get(path, HTTP_ACCEPT_ENCODING="gzip")[0] != first
    assert get(path, HTTP_IF_NONE_MATCH=dict(first[1])["ETag"])[0][0] == "304 Not Modified"
    assert get(f"{path}?made=up") == (first, True)

    publish(outcomes("alpha", "PPF"))
    second, by_django = get(path)
    assert (b"alpha" in second[2], by_django) == (True, True)
    assert get(path, HTTP_HOST="other.example")[1]

    class Tomorrow(datetime):
        now = classmethod(lambda cls, zone: datetime(2999, 1, 1, tzinfo=UTC))

    assert not get(path, HTTP_HOST="other.example")[1]
    monkeypatch.setattr(shortcut, "datetime", Tomorrow)
    assert get(path, HTTP_HOST="other.example")[1]


def test_an_outsiders_dry_run_is_not_hidden_by_a_repeated_response(get):
    make_suite()
    publish(outcomes("alpha", "PPF"))
    assert b"No outsider" in get("/boards/demo/")[0][2]
    submit(make_user(suite="demo"), outcomes("alpha", "PFF"), dry_run=True)
    assert b"Outsiders may" in get("/boards/demo/")[0][2]


def test_requests_close_together_share_one_look_at_the_revision(get, monkeypatch):
    make_suite()
    first, _ = get("/boards/demo/")
    publish(outcomes("alpha", "PPF"))
    monkeypatch.setattr(shortcut, "SHARED_SECONDS", math.inf)
    assert get("/boards/demo/") == (first, False)
    monkeypatch.setattr(shortcut, "SHARED_SECONDS", 0)
    assert b"alpha" in get("/boards/demo/")[0][2]
