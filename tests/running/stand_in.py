"""A stand-in for a provider with OpenAI's API, which can fail in any way and bill any usage."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}


@dataclass
class Error:
    status: int
    message: str
    code: str | None = None
    headers: dict = field(default_factory=dict)

    def body(self, model):
        return {"error": {"message": self.message, "code": self.code}}


@dataclass
class Reply:
    text: str | None = None
    command: str | None = None
    finish: str = "stop"
    refusal: str | None = None
    usage: dict = field(default_factory=USAGE.copy)
    status = 200
    headers = ()

    def body(self, model):
        message = {"role": "assistant", "content": self.text, "refusal": self.refusal}
        if self.command:
            function = {"name": "terminal", "arguments": json.dumps({"command": self.command})}
            message["tool_calls"] = [{"id": "1", "type": "function", "function": function}]
        choice = {"index": 0, "message": message, "finish_reason": self.finish}
        about = {"id": "1", "object": "chat.completion", "created": 1, "model": model}
        return about | {"choices": [choice], "usage": self.usage}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append(asked)
        given = self.server.script(asked["model"], asked["messages"])
        content = json.dumps(given.body(asked["model"])).encode()
        self.send_response(given.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(content)}
        for name, value in (headers | dict(given.headers)).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def calls(self, model):
        return sum(each["model"] == model for each in self.asked)


@contextmanager
def provider(site, script):
    """`script` takes the model's name and the messages, and returns a `Reply` or an `Error`."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.script, server.asked = script, []
        url = f"http://127.0.0.1:{server.server_port}/v1"
        site.env.update(STANDIN_BASE_URL=url, STANDIN_API_KEY="made-up")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def profile(model, harness="direct", more="", name=None):
    tools = 'tools = ["terminal"]' if harness == "react" else ""
    return (
        f'[[profiles]]\nid = "{name or model}"\nmodel = "scripted-{model}"\nharness = "{harness}"\n'
        f'settings.model = "openai-api/standin/{model}"\n{tools}\n{more}\n'
    )
