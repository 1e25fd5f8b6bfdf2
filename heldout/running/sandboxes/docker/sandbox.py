"""The runner's side of an attempt's container. command_server.py is the other side."""

import asyncio
import contextlib
import json
import os
import socket
import subprocess
import threading
import uuid
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar

import anyio
from inspect_ai.util import SandboxUserUnsupportedError, sandboxenv

from heldout.disk import temporary_file
from heldout.running.events import OnEvent, ignore
from heldout.running.host.docker_cli import DockerFailed, disk_is_full, docker, full_disk
from heldout.running.sandboxes.config import (
    MEGABYTE,
    SandboxConfig,
    SandboxDied,
    variables_in_image,
)
from heldout.running.sandboxes.docker import compose, container, host_routes
from heldout.running.sandboxes.docker.command_server import NO_SUCH_USER
from heldout.running.sandboxes.docker.compose_file import MAIN
from heldout.running.sandboxes.docker.link import CHUNK, Inbox, Kind, Link
from heldout.running.sandboxes.network import Connection, network_settings
from heldout.running.sandboxes.own_sandbox import OwnSandbox, timed_out, too_much_output
from heldout.running.sandboxes.toolkit import docker_volume

Returned = TypeVar("Returned")
NAME = "heldout-docker"
CLOSE_SECONDS = 5
# Root alone can write there, and it is no part of the image.
SETTINGS = "/dev/heldout-network"

_preparing = threading.Lock()
# By image and folder: the inode and names of each of the workspace's folders, before any attempt.
_listings: dict[tuple[str | None, str], dict[str, Any]] = {}


def prepared(config: SandboxConfig, on_event: OnEvent = ignore) -> SandboxConfig:
    """Builds what its containers need, once. Raises `Refused` for a Compose file's faults."""
    with _preparing:
        config = container.with_image(config)
        docker_volume(config, on_event)
        container.run_arguments(config, NAME)
        container.entry_command(config.build)
        if config.build.compose:
            compose.project_of(config, on_event)
        return config


async def _on_engine(call: Callable[..., Returned], *arguments: object) -> Returned:
    try:
        return await anyio.to_thread.run_sync(call, *arguments)
    except DockerFailed as error:
        raise SandboxDied(str(error)) from None


@sandboxenv(name=NAME)
class DockerSandbox(OwnSandbox):
    def __init__(self, config: SandboxConfig) -> None:
        self._project = compose.project_of(config) if config.build.compose else None
        super().__init__(self._project.config if self._project else config)
        self._name = f"heldout-{uuid.uuid4().hex[:12]}"
        self._container = f"{self._name}-{MAIN}-1" if self._project else self._name
        self._undo = contextlib.AsyncExitStack()
        self._errors = self._undo.enter_context(temporary_file())
        self._has_network = False
        self._connection = Connection()
        # For each port that is open in the container, where the runner takes its connections.
        self._ports: dict[int, int] = {}
        self._connections: set[asyncio.Task[None]] = set()

    @classmethod
    async def start(cls, config: SandboxConfig) -> Self:
        sandbox = cls(await _on_engine(prepared, config))
        try:
            await sandbox._start()
        except BaseException:
            await sandbox.close()
            raise
        return sandbox

    async def _start(self) -> None:
        config, build = self.config, self.config.build
        # It is removed last, once its container is gone.
        self._undo.push_async_callback(self._remove_network)
        if self._project:
            self._undo.push_async_callback(_on_engine, self._project.stop, self._name)
            await _on_engine(self._project.start, self._name)
            await self._attach(["attach", "--sig-proxy=false", self._container])
        else:
            if config.network == "all":
                await self._create_network()
            program = container.program(build, container.entry_command(build))
            await self._attach(container.run_arguments(config, self._name), program)
        await self._ask("ready")
        if config.network == "all":
            if not self._project:
                await _on_engine(host_routes.forbid_host, self._name)
            await self._give_network_settings()
        if build.folder != "/" and (build.image, build.folder) not in _listings:
            with contextlib.suppress(OSError):
                _listings[build.image, build.folder] = await self._ask("list", build.folder)

    async def _attach(self, arguments: list[str], program: str = "") -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._client = subprocess.Popen(
                ["docker", *arguments],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=self._errors,
                env={**os.environ, container.PROGRAM: program},
                # Ctrl-C goes to the runner alone, which then closes its sandboxes in order.
                start_new_session=True,
            )
        with anyio.CancelScope(shield=True):
            reader, writer = await asyncio.open_connection(sock=ours, limit=CHUNK)
        self._undo.callback(writer.transport.abort)
        self._undo.push_async_callback(self._detach)
        self._link = Link(reader, writer, 1)
        self._listening = asyncio.create_task(self._link.listen(self._on_connection))

    async def _detach(self) -> None:
        """The server exits at the end of its input, and the engine then removes the container."""
        self._link.close()
        for connection in self._connections:
            connection.cancel()
        with anyio.move_on_after(0 if self._project else CLOSE_SECONDS):
            while self._client.poll() is None:
                await anyio.sleep(0.005)
        if self._client.poll() is None:
            self._client.kill()
        if self._client.wait() and not self._project:
            with contextlib.suppress(SandboxDied):
                await _on_engine(docker, "rm", "--force", "--volumes", self._name)

    async def close(self) -> None:
        # The attempt's result stands, and the next command clears what is left.
        with anyio.CancelScope(shield=True), contextlib.suppress(SandboxDied):
            await self._undo.aclose()

    def _died(self) -> SandboxDied:
        printed = b"" if self._errors.closed else os.pread(self._errors.fileno(), 2000, 0)
        said = printed.decode(errors="replace")
        return SandboxDied(full_disk(said) or f"The container has stopped. {said}".strip())

    async def _result(self, kind: Kind, content: bytes) -> Any:
        if kind != Kind.RESULT:
            raise self._died()
        result, is_disk_full = json.loads(content)
        if is_disk_full and not await self._has_filled_disk():
            raise SandboxDied(disk_is_full())
        if isinstance(result, int) and result < 0:
            raise OSError(-result, os.strerror(-result))
        return result

    async def _has_filled_disk(self) -> bool:
        """Past its limit it is the agent's doing, which must not excuse it from grading."""
        form = "--format={{.SizeRw}}"
        written = await _on_engine(docker, "container", "inspect", "--size", form, self._container)
        return int(written) > self.config.limits.disk_mb * MEGABYTE

    async def _ask(self, *question: object) -> Any:
        with self._link.asking(json.dumps(question).encode()) as (_, inbox):
            return await self._result(*await inbox.get())

    async def _run(
        self,
        request: tuple[object, ...],
        given: bytes,
        user: str | None,
        limit: int,
        timeout: int | None = None,
    ) -> tuple[int, bytearray, bytearray]:
        user = user or container.user_of(self.config.build)
        streams = {Kind.DATA: bytearray(), Kind.STDERR: bytearray()}
        stdout, stderr = streams.values()
        with (
            self._link.asking(json.dumps(["as", user, request]).encode()) as (number, inbox),
            anyio.move_on_after(timeout),
        ):
            for start in range(0, len(given), CHUNK):
                self._link.send(number, Kind.DATA, given[start : start + CHUNK])
                await self._link.drain()
            self._link.send(number, Kind.DATA)
            while (message := await inbox.get())[0] in streams:
                (stream := streams[message[0]]).extend(message[1])
                if len(stream) > limit:
                    raise too_much_output(stdout[:limit] + stderr[:limit], limit)
            try:
                return await self._result(*message), stdout, stderr
            except OSError as error:
                if error.errno == NO_SUCH_USER:
                    raise SandboxUserUnsupportedError(f"The image has no user {user!r}.") from None
                raise
        raise timed_out(stdout + stderr, timeout)

    async def end_processes(self) -> None:
        await self._ask("end")

    async def changed_paths(self) -> list[str]:
        build = self.config.build
        if before := _listings.get((build.image, build.folder)):
            with contextlib.suppress(OSError):
                return sorted(set(_changes(before, await self._ask("written", build.folder))))
        return ["."]

    async def _create_network(self) -> None:
        await _on_engine(host_routes.create, self._name)
        self._has_network = True

    async def _remove_network(self) -> None:
        if self._has_network:
            await _on_engine(docker, "network", "rm", self._name)

    async def open_network(self) -> None:
        owner = self._project.network_owner(self._name) if self._project else self._name
        if self._connection.variables or not owner:
            return
        await _on_engine(host_routes.forbid_host, owner)
        await self._create_network()
        if not self._project:
            await _on_engine(docker, "network", "disconnect", "none", owner)
        await _on_engine(docker, "network", "connect", self._name, owner)
        await self._give_network_settings()

    async def _give_network_settings(self) -> None:
        """This machine's certificates, package indexes and proxies, as under bubblewrap."""
        for path, content in network_settings(SETTINGS).files.items():
            await self.write_file(path, content, user="0")
        self._undo.push_async_callback(self._connection.close)
        await self._connection.offer_settings(self.listen, SETTINGS)

    def _variables(self) -> dict[str, str]:
        return self._connection.variables | variables_in_image(self.config.build)

    async def listen(self, port: int) -> socket.socket:
        listener = self._undo.enter_context(socket.create_server(("127.0.0.1", 0)))
        own_port = listener.getsockname()[1]
        self._ports[port or own_port] = own_port
        await self._ask("listen", port or own_port)
        return listener

    def _on_connection(self, number: int, inbox: Inbox, port: bytes) -> None:
        async def carry() -> None:
            try:
                with contextlib.suppress(OSError, KeyError, ValueError):
                    streams = await asyncio.open_connection("127.0.0.1", self._ports[int(port)])
                    await self._link.carry(number, inbox, *streams)
            finally:
                self._link.hang_up(number)

        self._connections.add(connection := asyncio.create_task(carry()))
        connection.add_done_callback(self._connections.remove)


def _changes(before: dict[str, Any], written: dict[str, Any]) -> Iterator[str]:
    """The outermost paths that differ. Another inode means that a folder was moved there."""
    whole: set[str] = set()
    for path, now in written.items():
        if path.rpartition("/")[0] in whole:
            whole.add(path)
        elif now and path in before and now[0] == before[path][0]:
            names = set(now[1]) ^ set(before[path][1])
            yield from (f"{path}/{name}".removeprefix("./") for name in names)
        else:
            whole.add(path)
            yield path.removeprefix("./")
