"""Servers on loopback for apprise to reach."""

import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pydantic import SecretStr

from leaderboard.notifications.addresses import read_addresses
from leaderboard.notifications.outbox import collect, deliver

URL = "http://evals.example.org"
# In every address, so that a search for planted secrets finds those too.
SECRET = "planted-credential"


@contextmanager
def serving(server):
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()


class Webhook(ThreadingHTTPServer):
    """Keeps what is posted to it, once it has refused `failures` requests."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"json://127.0.0.1:{self.server_port}/{SECRET}"
        self.received, self.failures = [], 0

    @property
    def titles(self):
        return sorted(each["title"].removeprefix("Heldout: ") for each in self.received)

    def take(self):
        taken, self.received = self.received, []
        return [each["message"] for each in taken]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if is_refused := self.server.failures > 0:
            self.server.failures -= 1
        else:
            self.server.received.append(message)
        self.send_response(500 if is_refused else 200)
        self.end_headers()
        self.wfile.write(self.path.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def hook():
    with serving(Webhook()) as server:
        yield server


@pytest.fixture
def other_hook():
    with serving(Webhook()) as server:
        yield server


@pytest.fixture
def hanging():
    """An address that takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"json://127.0.0.1:{listener.getsockname()[1]}/{SECRET}?rto=600"


@pytest.fixture
def notify(settings):
    """Sets HELDOUT_NOTIFY."""
    settings.SITE_URL = URL
    return lambda *addresses: setattr(settings, "NOTIFY", SecretStr(",".join(addresses)))


def sweep():
    for address in read_addresses():
        collect(address)
        deliver(address)


@pytest.fixture
def told(db, notify, hook):
    """Sweeps, and returns the messages that arrive."""
    notify(hook.address)
    sweep()

    def swept():
        sweep()
        return hook.take()

    return swept
