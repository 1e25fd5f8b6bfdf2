"""A service beside one of Heldout's own sandboxes: a process on this machine, outside the sandbox.

The sandbox has a loopback of its own. To let it reach the service, the runner listens there on
the same port and passes the bytes on.
"""

import asyncio
import contextlib
import errno
import os
import random
import signal
import socket
import subprocess
import sys
from pathlib import Path

import anyio
import httpx2

from heldout.running.host.scratch import scratch_folder
from heldout.running.sandboxes.bubblewrap.sandbox import BubblewrapSandbox
from heldout.running.sandboxes.forwarding import forward
from heldout.running.sandboxes.own_sandbox import OwnSandbox
from heldout.running.services.spec import PYTHON_NAMES, START_SECONDS, ServiceSpec

# Below the ports that the kernel hands to outgoing connections, which could take one first.
PORTS = range(20000, 32768)
KEPT_VARIABLES = ("HOME", "LANG", "LC_ALL", "TZ", "LD_LIBRARY_PATH")
# The service ends when the runner's pipe closes, and with it all else in its process group.
UNTIL_RUNNER_ENDS = 'exec 3<&0 </dev/null; (read _ <&3; kill -9 $$ 0) & exec "$@" 3<&-'
# This also ends what has left that group. Docker is for machines that have no such namespaces.
OWN_NAMESPACE = (
    "bwrap",
    "--dev-bind",
    "/",
    "/",
    "--proc",
    "/proc",
    "--unshare-pid",
    "--die-with-parent",
)

_ports_in_use: set[int] = set()


def _take_port() -> int:
    while True:
        port = random.SystemRandom().choice(PORTS)
        if port not in _ports_in_use:
            with socket.socket() as probe, contextlib.suppress(OSError):
                probe.bind(("127.0.0.1", port))
                _ports_in_use.add(port)
                return port


class HostService:
    def __init__(self, spec: ServiceSpec, task: str, sandbox: OwnSandbox) -> None:
        self.spec, self._task, self._sandbox = spec, task, sandbox
        self._port = _take_port()
        self.own_url = f"http://127.0.0.1:{self._port}"
        self._scratch = contextlib.ExitStack()
        self._folder = self._scratch.enter_context(scratch_folder("heldout-service-"))
        self._process: subprocess.Popen[bytes] | None = None
        self._relay: asyncio.Task[None] | None = None

    async def start(self) -> None:
        spec = self.spec
        (self._folder / "state").mkdir()
        program = sys.executable if spec.command[0] in PYTHON_NAMES else spec.command[0]
        variables = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ} | {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
            "PORT": str(self._port),
            "TASK": self._task,
            "STATE_DIR": str(self._folder / "state"),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONUNBUFFERED": "1",
        }
        with (self._folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                [
                    *(OWN_NAMESPACE if isinstance(self._sandbox, BubblewrapSandbox) else ()),
                    *("sh", "-c", UNTIL_RUNNER_ENDS, "sh", program, *spec.command[1:]),
                ],
                cwd=spec.folder,
                env=variables,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        with anyio.move_on_after(START_SECONDS):
            while not self._listens():
                self._check_process()
                await anyio.sleep(0.02)
            return
        raise self._crashed(f"did not listen on 127.0.0.1:$PORT within {START_SECONDS} seconds")

    def _listens(self) -> bool:
        with socket.socket() as probe:
            probe.settimeout(0.05)
            return probe.connect_ex(("127.0.0.1", self._port)) != errno.ECONNREFUSED

    def _crashed(self, what: str) -> Exception:
        with (self._folder / "log").open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - 2000))
            return self.spec.crashed(what, log.read().decode(errors="replace"))

    def _check_process(self) -> None:
        if self._process and self._process.poll() is not None:
            raise self._crashed(f"exited with code {self._process.returncode}")

    async def check(self) -> None:
        self._check_process()
        if not self._listens():
            await anyio.sleep(0.2)  # If it is on its way out, the exit code says more.
            self._check_process()
            raise self._crashed("no longer listens")

    async def read(self, name: str) -> bytes | None:
        path = self._folder / "state" / name
        return path.read_bytes() if path.exists() else None

    def transport(self) -> httpx2.AsyncBaseTransport:
        # Plain HTTP, and loading the certificates would take longer than the calls.
        return httpx2.AsyncHTTPTransport(verify=False, trust_env=False)

    async def open_to_sandbox(self) -> str:
        listener = await self._sandbox.listen(self._port)
        self._relay = asyncio.create_task(
            forward(listener, lambda _: asyncio.open_connection("127.0.0.1", self._port))
        )
        return self.own_url

    async def stop(self) -> None:
        if self._relay:
            self._relay.cancel()
            await asyncio.wait([self._relay])
        if self._process and self._process.stdin:
            self._process.stdin.close()
            if self._process.poll() is None:
                os.killpg(self._process.pid, signal.SIGKILL)
            while self._process.poll() is None:
                await anyio.sleep(0.005)
        self._scratch.close()
        _ports_in_use.discard(self._port)
