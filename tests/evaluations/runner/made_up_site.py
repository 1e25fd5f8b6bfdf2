"""A site on loopback that says whatever a test tells it to, and keeps what it is sent."""

import email
import hashlib
import io
import json
import threading
import uuid
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from heldout.evaluations.protocol import hash_of
from heldout.suites.profiles import ProfileSpec

SCRIPTED = {"id": "theirs", "model": "scripted-1", "provider": "scripted", "harness": "direct"}
HOSTED = SCRIPTED | {"model": "made-up-1", "provider": "anthropic"}


def attached(archive, command='python "$AGENT_FILES/agent.py"', **settings):
    digest = hashlib.sha256(archive).hexdigest()
    own = {"harness": "My agent", "settings": {"command": command, **settings}}
    return SCRIPTED | own | {"agent_archive": digest}


def assigned(key, **more):
    hashes = {"key_hash": hash_of(key), "prompt_hash": hash_of(key), "digests": []}
    return hashes | {"is_retired": False, "is_wanted": True} | more


def assignment(profile, keys=("secret-one",), **more):
    return {
        **{"id": str(uuid.uuid4()), "lease": str(uuid.uuid4()), "suite": "small", "version": "1"},
        **{"tasks": list(map(assigned, keys)), "profile": profile, "repeats": 1, "budget": None},
        "fingerprint": ProfileSpec.model_construct(**profile).fingerprint,
        "report_seconds": 0.1,
        **more,
    }


class MadeUpSite(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.queue, self.agent, self.heard = [], b"", []
        # By step, answers that come before the usual one: a status, a body and headers.
        self.answers = {}
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def told(self, step):
        return [body for name, body in self.heard if name == step]

    def answer(self, step, id):
        if self.answers.get(step):
            return self.answers[step].pop(0)
        if step == "claim" and self.queue:
            return 200, json.dumps(self.queue[0]).encode(), {}
        if step in ("release", "results"):
            self.queue = [each for each in self.queue if each["id"] != id]
        return (200, self.agent, {}) if step == "agent" else (204, b"", {})

    def handle_error(self, request, client_address):
        """A runner hangs up on an answer that is too long."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        *_, id, step = self.path.split("/")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.heard.append(
            (step, self._zip_in(body) if step == "results" else json.loads(body or "0"))
        )
        status, content, headers = self.server.answer(step, id)
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def _zip_in(self, body):
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        _, file = email.message_from_bytes(head + body).get_payload()
        return zipfile.ZipFile(io.BytesIO(file.get_payload(decode=True)))

    def log_message(self, *_):
        pass
