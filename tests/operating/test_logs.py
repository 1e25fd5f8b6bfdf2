import json
import logging
import socket
import sqlite3
from contextlib import closing

import httpx
import pytest
from django.db import OperationalError, connection

from leaderboard.web.logs import JsonFormatter, TextFormatter

MARKER = "planted-marker"


@pytest.mark.django_db
@pytest.mark.parametrize("formatter", [JsonFormatter(), TextFormatter()])
@pytest.mark.parametrize("route", ["/boards/<slug>/history/", "/api/v1/boards/<slug>"])
def test_an_unhandled_error_is_logged_without_its_text(client, caplog, formatter, route):
    def fail(run, sql, parameters, *rest):
        raise KeyError(MARKER) from ValueError(parameters)

    caplog.handler.setFormatter(formatter)
    client.raise_request_exception = False
    with connection.execute_wrapper(fail):
        assert client.get(route.replace("<slug>", MARKER), {"key": MARKER}).status_code == 500
    for expected in (f"500 at {route}", "KeyError", "ValueError", " in fail"):
        assert expected in caplog.text
    assert MARKER not in caplog.text


@pytest.mark.django_db
@pytest.mark.parametrize("address", ["/boards/demo/", "/api/v1/boards/demo"])
def test_an_outage_is_not_logged_for_each_visitor(client, caplog, address):
    def fail(*query):
        raise OperationalError

    client.raise_request_exception = False
    with connection.execute_wrapper(fail):
        assert client.get(address).status_code == 503
    assert "django.request" not in [record.name for record in caplog.records]


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("error", "phrases"),
    [
        (OperationalError, ["Back in a moment", "Try again in a moment."]),
        (KeyError, ["Please try again in a moment."]),
    ],
)
def test_a_failed_page_says_to_try_again(client, error, phrases):
    def fail(*query):
        raise error

    client.raise_request_exception = False
    with connection.execute_wrapper(fail):
        page = client.get("/boards/demo/").text
    for phrase in phrases:
        assert phrase in page


def test_a_refused_host_is_not_repeated(client, caplog):
    caplog.handler.setFormatter(TextFormatter())
    client.get("/", headers={"Host": f"{MARKER}!"})
    assert "DisallowedHost" in caplog.text
    assert MARKER not in caplog.text


def test_a_library_keeps_its_words_and_numbers_and_loses_its_arguments(caplog):
    caplog.handler.setFormatter(JsonFormatter())
    library = logging.getLogger("library")
    library.error("Try %d of %s: %s", 2, MARKER, OSError(MARKER))
    library.error("Task %(name)s\nfailed", {"name": MARKER})
    library.error(OSError(MARKER))
    messages = [json.loads(line)["message"] for line in caplog.text.splitlines()]
    assert messages == ["Try 2 of [withheld]: OSError", "Task [withheld]\nfailed", "OSError"]


@pytest.mark.slow
def test_the_server_writes_one_json_line_for_each_event(site):
    site.env["HELDOUT_LOG_FORMAT"] = "json"
    url, server = httpx.URL(site.serve("--workers", 1)), site.processes[0]
    with socket.create_connection((url.host, url.port)) as visitor:
        visitor.sendall(f"{MARKER}\r\n\r\n".encode())
        assert b"400" in visitor.recv(100)
    with closing(sqlite3.connect(site.data / "heldout.sqlite3")) as database:
        database.execute("ALTER TABLE runs_profile RENAME TO mislaid")
    assert httpx.get(url.join(f"/profiles/{MARKER}/"), trust_env=False).is_server_error
    lines = [line for line in server.log.splitlines() if not line.startswith("Heldout is at")]
    events = [json.loads(line) for line in lines]
    assert [event["logger"] for event in events] == [
        "gunicorn.error",
        "leaderboard.rendering.errors",
    ]
    assert MARKER not in server.log
