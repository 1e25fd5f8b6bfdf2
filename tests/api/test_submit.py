"""`heldout submit` against a site that misbehaves to order. tests/services has the real one."""

import json
import subprocess
import sys
import threading
from dataclasses import asdict
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from click.testing import CliRunner
from tenacity import wait_none

from heldout.cli import heldout
from heldout.faults import Fault
from tests.fixtures.site import clean_environment

HANG_UP = None


def upload(status, **fields):
    empty = {"errors": [], "warnings": [], "preview": [], "why_review": None, "skipped": 0}
    empty |= {"faults": [], "filled": 0, "obstacle": []}
    board = {"suite": "demo", "version": "1", "added": 3, "revision": 2}
    return 202, {"id": "u1", "status": status, **empty, **board, **fields}, {}


class Scripted(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        script = self.server.script
        if answer := script.pop(0) if len(script) > 1 else script[0]:
            status, document, headers = answer
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(json.dumps(document).encode())

    do_GET = do_POST

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr("heldout.cli.client.BACK_OFF", wait_none())
    monkeypatch.setattr("heldout.cli.client.MOST_TRIES", 4)
    (tmp_path / "r.csv").write_text("task,prompt,outcome\nthe results,a secret,passed\n")
    with HTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.bodies, server.url = [], f"http://127.0.0.1:{server.server_port}"
        server.command = ["submit", str(tmp_path / "r.csv"), "--url", server.url, "--suite", "demo"]
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def submit(server, script, *options, token="heldout_x"):
    server.script = script
    env = {"HELDOUT_TOKEN": token, "NO_PROXY": "*"}
    return CliRunner().invoke(heldout, [*server.command, *options], env=env, catch_exceptions=False)


def test_it_sends_the_whole_file_again_after_an_outage_and_waits(server):
    done = upload("published", warnings=["odd \x1b[2J"])
    result = submit(server, [HANG_UP, (503, "", {}), upload("received"), (502, "", {}), done])
    assert result.exit_code == 0
    assert result.stdout == "Published 3 attempts to demo, version 1, as revision 2.\n"
    assert "Warning: odd ?[2J" in result.stderr
    assert [b"the results" in body for body in server.bodies] == [True] * 3 + [False] * 2


@pytest.mark.parametrize(
    ("answer", "requests", "words"),
    [
        ((404, "a page", {}), 1, "--url should be the address of its home page"),
        (upload("rejected", errors=["row 2: bad"]), 1, "row 2: bad"),
        (upload("withdrawn"), 1, "withdrawn"),
        ((403, {"detail": "No right."}, {}), 1, "No right. (HTTP 403)"),
        ((429, {"detail": "Over quota."}, {"Retry-After": "600"}), 1, "Over quota."),
        ((307, "", {"Location": "/elsewhere"}), 1, "redirects to /elsewhere"),
        ((200, "<html>", {}), 1, "not that of a Heldout site"),
        ((500, "", {}), 4, "HTTP 500"),
        (HANG_UP, 4, "cannot be reached"),
    ],
)
def test_a_failure_is_a_message_and_exit_1(server, answer, requests, words):
    result = submit(server, [answer])
    assert (result.exit_code, result.stdout, len(server.bodies)) == (1, "", requests)
    assert words in result.stderr


def test_faults_name_the_rows_of_the_submitters_own_file(server, tmp_path):
    (tmp_path / "r.csv").write_text("task,outcome\n" + "a,passed\n" * 3)
    message = "'row 1' is already in row 1, with another result"
    fault = Fault("row 2", "id", message, "a_newer_code", 2, ("row 3",), refers_to="row 1")
    rejected = upload("rejected", errors=["It has 2 faults.", str(fault)], faults=[asdict(fault)])
    assert submit(server, [rejected]).stderr.splitlines()[-1] == (
        "  row 3, id: 'row 1' is already in row 2, with another result (2 times, also at row 4)"
    )


def test_only_the_results_leave_the_machine_unless_raw_is_asked_for(server):
    fault = Fault("row 1", "task", "unknown")
    rejected = upload("rejected", errors=[str(fault)], faults=[asdict(fault)])
    assert "row 2, task: unknown" in submit(server, [rejected]).stderr
    assert "row 1, task: unknown" in submit(server, [rejected], "--raw").stderr
    assert [b"a secret" in body for body in server.bodies] == [False, True]


def test_it_stops_waiting_and_says_where_to_look(server):
    result = submit(server, [upload("processing")], "--timeout", "1")
    assert result.exit_code == 1
    assert f"{server.url}/api/v1/uploads/u1" in result.stderr


@pytest.mark.parametrize("token", ["", "two\nlines"])
def test_without_a_usable_token_nothing_is_sent(server, token):
    result = submit(server, [], token=token)
    assert (result.exit_code, server.bodies) == (1, [])
    assert "HELDOUT_TOKEN" in result.stderr


@pytest.mark.parametrize("url", ["127.0.0.1", "ftp://127.0.0.1", "http://127.0.0.1:x", "http://["])
def test_a_bad_address_is_wrong_usage(server, url):
    assert submit(server, [], "--url", url).exit_code == 2


def test_it_packs_a_folder_with_no_heavy_library_and_no_data_folder(server, tmp_path):
    server.script = [upload("in_review")]
    server.command[1] = "."
    server.command.append("--raw")
    script = (
        "import sys; from heldout.cli import heldout;"
        f"heldout({server.command}, standalone_mode=False);"
        "print({'django', 'numpy', 'scipy', 'plotly'} & set(sys.modules))"
    )
    env = {**clean_environment(), "HELDOUT_TOKEN": "heldout_x", "NO_PROXY": "*"}
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=env)
    assert output.startswith(b"In review")
    assert output.endswith(b"set()\n")
    assert f"{tmp_path.name}/r.csv".encode() in server.bodies[0]
    assert [path.name for path in tmp_path.iterdir()] == ["r.csv"]
