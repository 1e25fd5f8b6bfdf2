"""A service in a companion container, for the k8s sandbox.

It listens on that container's loopback, so the agent cannot reach it until a relay is started
there. The runner reaches it by running commands in the container.
"""

import json
from collections.abc import Mapping
from pathlib import Path

import httpx2
from inspect_ai.util import ExecResult, sandbox

from heldout.running.sandboxes.kubernetes import companion_name
from heldout.running.sandboxes.sandbox_commands import copy_paths_in, run_in_sandbox
from heldout.running.services.spec import START_SECONDS, ServiceSpec

PORT = "8000"
OPEN_PORT = "8080"
FOLDER = "/tmp/heldout"
SCRIPT = Path(__file__).with_name("companion_script.py")
LOG = f"{FOLDER}/service.log"


class ContainerService(httpx2.AsyncBaseTransport):
    own_url = f"http://127.0.0.1:{PORT}"

    def __init__(self, spec: ServiceSpec, task: str) -> None:
        self.spec, self._task = spec, task
        self._container = companion_name(spec.name)

    async def _script(
        self, *arguments: str, input: str | None = None, variables: Mapping[str, str] | None = None
    ) -> ExecResult[str]:
        return await run_in_sandbox(
            ["python3", f"{FOLDER}/{SCRIPT.name}", *arguments],
            input=input,
            variables=variables,
            folder=f"{FOLDER}/suite",
            container=self._container,
        )

    async def _wait(self, log: str, port: str, seconds: int, otherwise: str) -> None:
        result = await self._script("wait", log, port, str(seconds))
        if not result.success:
            raise self.spec.crashed(otherwise, result.stderr)

    async def start(self) -> None:
        # Hidden files can hold keys, and an output folder can be large.
        files = {
            f"suite/{path.name}": path
            for path in self.spec.folder.iterdir()
            if not path.name.startswith(".") and not any(path.glob("**/*.eval"))
        }
        await copy_paths_in({SCRIPT.name: SCRIPT, **files}, FOLDER, self._container)
        await copy_paths_in({}, f"{FOLDER}/state", self._container)
        variables = {"PORT": PORT, "TASK": self._task, "STATE_DIR": f"{FOLDER}/state"}
        await self._script("start", LOG, *self.spec.command, variables=variables)
        await self._wait(LOG, PORT, START_SECONDS, "did not listen on 127.0.0.1:$PORT")

    async def check(self) -> None:
        await self._wait(LOG, PORT, 0, "has stopped")

    async def read(self, name: str) -> bytes | None:
        try:
            return await sandbox(self._container).read_file(f"{FOLDER}/state/{name}", text=False)
        except FileNotFoundError:
            return None

    def transport(self) -> httpx2.AsyncBaseTransport:
        return self

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.method == "GET":  # MCP's optional stream never ends, and a command must.
            return httpx2.Response(405)
        body = (await request.aread()).decode("latin-1")
        sent = [request.method, request.url.raw_path.decode(), dict(request.headers), body]
        result = await self._script("request", PORT, input=json.dumps(sent))
        if not result.success:
            raise httpx2.ConnectError(result.stderr[-500:])
        status, headers, content = json.loads(result.stdout)
        return httpx2.Response(status, headers=headers, content=content.encode("latin-1"))

    async def open_to_sandbox(self) -> str:
        log = f"{FOLDER}/relay.log"
        relay = ("python3", f"{FOLDER}/{SCRIPT.name}", "relay", PORT, OPEN_PORT)
        await self._script("start", log, *relay)
        await self._wait(log, OPEN_PORT, START_SECONDS, "could not be opened to the sandbox")
        return f"http://{self._container}:{OPEN_PORT}"

    async def stop(self) -> None:
        """Inspect removes the container."""
