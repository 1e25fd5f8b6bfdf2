"""Stands for a machine and its surroundings, in a network namespace of its own.

Prints what sandboxes reach there, as JSON. Run by test_network.py.
"""

import json
import os
import select
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anyio

from heldout.running.sandboxes.bubblewrap.sandbox import BubblewrapSandbox
from heldout.running.sandboxes.config import SandboxConfig

OUTSIDE = "203.0.113.5"
FETCH = """
import sys, urllib.request
try:
    print(urllib.request.urlopen(sys.argv[1], timeout=20).read().decode())
except OSError as error:
    print(getattr(error, "code", "unreachable"))
"""
# The gateway, the name server and broadcasts, and each also by a socket that is bound to tap0.
KNOCK = """
import contextlib, itertools, socket
own = ["198.19.254.2", "198.19.254.3", "198.19.254.255", "255.255.255.255"]
addresses = ["127.0.0.1", "0.0.0.0", *own]
for address, kind, device in itertools.product(addresses, (1, 2), (b"", b"tap0")):
    with socket.socket(type=kind) as knock, contextlib.suppress(OSError):
        knock.settimeout(0.3)
        knock.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        knock.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, device)
        knock.connect((address, 7000))
        knock.send(b"knock")
print("knocked")
"""


class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"{self.path} {'Proxy-Authorization' in self.headers}".encode())


def serve_names(server):
    while True:
        query, client = server.recvfrom(512)
        question = query[12 : query.index(b"\0", 12) + 5]
        is_ipv4 = question.endswith(b"\0\1\0\1")
        head = query[:2] + b"\x81\x80\0\1\0" + bytes([is_ipv4]) + bytes(4)
        answer = b"\xc0\x0c\0\1\0\1\0\0\0\1\0\4" + socket.inet_aton(OUTSIDE)
        server.sendto(head + question + answer * is_ipv4, client)


def bound(kind, port):
    server = socket.socket(type=kind)
    server.bind(("127.0.0.1", port))
    return server


async def main():
    async def printed(box, *command):
        return (await box.exec(["python3", "-c", *command])).stdout.strip()

    found = {}
    late = await BubblewrapSandbox.start(SandboxConfig(network="grader"))
    found["before"] = await printed(late, FETCH, f"http://{OUTSIDE}:8000/a")
    await late.open_network()
    found["after"] = await printed(late, FETCH, "http://made-up.example:8000/a")
    found["knocking"] = await printed(late, KNOCK)
    found["loopback"] = len(select.select(private, [], [], 0.2)[0])
    await late.close()

    os.environ["http_proxy"] = "http://ann:made-up-login@127.0.0.1:3128"
    box = await BubblewrapSandbox.start(SandboxConfig(network="all"))
    found["proxied"] = await printed(box, FETCH, "http://made-up.example/b")
    found["loopback by proxy"] = await printed(box, FETCH, "http://127.1:7000/")
    look = "env; cat /proc/*/environ /opt/heldout/network/*"
    shown = (await box.exec(["sh", "-c", look])).stdout
    found["shown"] = [word for word in ("made-up-login", "BEGIN CERTIFICATE") if word in shown]
    children = subprocess.check_output(["pgrep", "-P", str(os.getpid()), "slirp4netns"])
    print(json.dumps(found | {"slirp": int(children), "runner": os.getpid()}), flush=True)
    await anyio.to_thread.run_sync(sys.stdin.read)


if __name__ == "__main__":
    private = [bound(socket.SOCK_STREAM, 7000), bound(socket.SOCK_DGRAM, 7000)]
    private[0].listen()
    names = bound(socket.SOCK_DGRAM, 53)
    threading.Thread(target=serve_names, args=[names], daemon=True).start()
    for address in ((OUTSIDE, 8000), ("127.0.0.1", 3128)):
        pages = ThreadingHTTPServer(address, Page)
        threading.Thread(target=pages.serve_forever, daemon=True).start()
    anyio.run(main)
