"""A file past the limit is refused before it is sent, by the real server."""

import socket

import pytest
from playwright.sync_api import expect

from heldout.cli.client import Client
from heldout.faults import Refused
from tests.factories import json_lines, make_admin, make_suite, outcomes
from tests.fixtures.processes import PATIENCE_SECONDS
from tests.services.running import UPLOADS, open_site

LIMIT = "larger than the limit of 2,000,000 bytes"


def announce(api, path, headers):
    """Sends the headers alone, as a client does that waits to be asked for the body."""
    sender = socket.create_connection((api.base_url.host, api.base_url.port), PATIENCE_SECONDS)
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    sender.sendall(f"POST {path} HTTP/1.1\r\nExpect: 100-continue\r\n{lines}\r\n".encode())
    return sender


def test_the_body_is_asked_for_only_if_its_length_is_allowed(site):
    api = open_site(site)
    files = {"file": ("results.jsonl", json_lines(outcomes("a", "PPF")))}
    request = api.build_request("POST", UPLOADS, files=files)
    huge = {**request.headers, "content-length": 2**31, "cookie": f"csrftoken={'a' * 32}"}
    for path, words in ((UPLOADS, LIMIT), ("/submit/", "To send a file, sign in")):
        with announce(api, path, huge) as sender, sender.makefile(encoding="utf-8") as answer:
            assert answer.readline().startswith("HTTP/1.1 413 ")
            assert words in answer.read()
    with announce(api, UPLOADS, request.headers) as sender, sender.makefile() as answer:
        assert [answer.readline(), answer.readline()] == ["HTTP/1.1 100 Continue\n", "\n"]
        sender.sendall(request.read())
        assert answer.readline().startswith("HTTP/1.1 202 ")


def test_the_command_sends_none_of_a_file_that_is_too_large(site, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    url, file, sent = str(open_site(site).base_url), site.folder / "results.jsonl", []
    file.write_bytes(json_lines(outcomes("a", "PPF")).ljust(2_000_001))
    client = Client(url, site.env["HELDOUT_TOKEN"].strip(), PATIENCE_SECONDS)
    with pytest.raises(Refused, match=LIMIT):
        client.send("demo", file, {}, lambda done, size: sent.append(done))
    client.close()
    assert sent == []
    command = ["submit", file.name, "--raw", "--url", url, "--suite", "demo"]
    refused = site.run(*command)
    assert (refused.returncode, LIMIT in refused.stderr) == (1, True)
    file.write_bytes(file.read_bytes()[:-1])
    assert "Published 3 attempts" in site.run(*command, check=True).stdout


def test_the_forms_stop_a_file_that_is_too_large(site_page, live_server, monkeypatch, tmp_path):
    monkeypatch.setenv("HELDOUT_MAX_UPLOAD_BYTES", "1000")
    make_suite()
    page = site_page(make_admin())
    for address, limit, words in [
        ("/admin/tasks/suiteversion/import/", 1000, "1000\xa0bytes"),
        ("/submit/evaluations/new/?kind=agent", 50 * 2**20, "50.0\xa0MB"),
    ]:
        page.goto(live_server.url + address)
        field = page.locator("[type=file]").first
        for size, message in (
            (limit + 1, f"a.zip is larger than the limit of {words}."),
            (limit, ""),
        ):
            with (tmp_path / "a.zip").open("wb") as file:
                file.truncate(size)
            field.set_input_files([])
            field.set_input_files(tmp_path / "a.zip")
            expect(field).to_have_js_property("validationMessage", message)
