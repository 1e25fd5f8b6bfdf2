"""An Inspect sandbox provider that needs no daemon and no image."""

import asyncio
import contextlib
import os
import socket
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Self

import anyio
from inspect_ai.util import (
    ExecResult,
    SandboxUserUnsupportedError,
    sandbox,
    sandboxenv,
)

from heldout.running.sandboxes.bubblewrap.channel import SandboxChannel, memory_file
from heldout.running.sandboxes.bubblewrap.mounts import users_of, variables_of
from heldout.running.sandboxes.bubblewrap.overlays import LayerDraft
from heldout.running.sandboxes.config import MEGABYTE, SandboxConfig, SandboxDied
from heldout.running.sandboxes.network import Connection
from heldout.running.sandboxes.overlay_files import changed_in, roots_of, shown_at
from heldout.running.sandboxes.own_sandbox import OwnSandbox, timed_out, too_much_output

TRIAL_SECONDS = 60


class OutputPipe:
    """Collects one stream of a command, up to a limit."""

    def __init__(self, limit: int, on_overflow: Callable[[], None], pipes: set["OutputPipe"]):
        self.content = bytearray()
        self.overflowed = False
        self._left, self._on_overflow, self._pipes = limit, on_overflow, pipes
        self._keeping = True
        self._reader, self.writer = os.pipe()
        # The sandbox's user must be able to open it again, as /dev/stdout.
        os.fchmod(self.writer, 0o666)
        os.set_blocking(self._reader, False)
        asyncio.get_running_loop().add_reader(self._reader, self._read)
        pipes.add(self)

    def _read(self) -> None:
        with contextlib.suppress(BlockingIOError):
            chunk = os.read(self._reader, MEGABYTE)
            if self._keeping:
                self.content += chunk[: self._left]
            self._left -= len(chunk)
            if self._left < 0:
                self.overflowed = True
                self._on_overflow()
            if self.overflowed or not chunk:
                self.close()

    def finish(self) -> None:
        """A server left in the background may go on writing. That is read and dropped."""
        os.close(self.writer)
        if self in self._pipes:
            self._read()
        self._keeping = False

    def close(self) -> None:
        self._pipes.remove(self)
        asyncio.get_running_loop().remove_reader(self._reader)
        os.close(self._reader)


@sandboxenv(name="bubblewrap")
class BubblewrapSandbox(OwnSandbox):
    def __init__(self, channel: SandboxChannel, config: SandboxConfig) -> None:
        super().__init__(config)
        self._channel = channel
        self._pipes: set[OutputPipe] = set()
        self._network = Connection()

    @classmethod
    async def start(cls, config: SandboxConfig, draft: LayerDraft | None = None) -> Self:
        started = cls(await SandboxChannel.start(config, draft), config)
        try:
            if config.network == "all" and not draft:
                await started.open_network()
        except BaseException:
            await started.close()
            raise
        return started

    async def close(self) -> None:
        await self._network.close()
        await self._channel.close()
        for pipe in list(self._pipes):
            pipe.close()

    def _variables(self) -> dict[str, str]:
        return self._network.variables | variables_of(self.config.build)

    async def end_processes(self) -> None:
        await self._channel.ask(("end",))

    async def changed_paths(self) -> list[str]:
        if not (written := self._channel.written):
            return ["."]
        build = self.config.build
        below = shown_at(roots_of(build.layers), build.folder)

        def changed() -> list[str]:
            # The agent may have closed or replaced a folder above the workspace.
            with contextlib.suppress(OSError):
                top = shown_at([written, *roots_of(build.layers)], build.folder)
                if top == below:
                    return []
                if top[1:] == below:
                    return list(changed_in(top[0], below))
            return ["."]

        return await anyio.to_thread.run_sync(changed)

    async def run_to_log(self, command: list[str], variables: Mapping[str, str], log: int) -> int:
        """The exit code of a command whose output goes to a file, as it comes."""
        build = self.config.build
        request = ("run", command, build.folder, variables_of(build) | dict(variables))
        with memory_file() as nothing:
            code, _ = await self._channel.ask(request, [nothing.fileno(), log, log])
        return code

    async def open_network(self) -> None:
        await self._network.open(self.listen)

    async def listen(self, port: int) -> socket.socket:
        _, (descriptor,) = await self._channel.ask(("listen", port))
        return socket.socket(fileno=descriptor)

    async def _run(
        self,
        request: tuple[object, ...],
        given: bytes,
        user: str | None,
        limit: int,
        timeout: int | None = None,
    ) -> tuple[int, bytearray, bytearray]:
        if user not in (None, *users_of(self.config.build)):
            raise SandboxUserUnsupportedError(f"bubblewrap has one user, and it is not {user!r}.")
        with (
            memory_file(given) as stdin,
            anyio.move_on_after(timeout) as scope,
        ):
            stdout, stderr = (OutputPipe(limit, scope.cancel, self._pipes) for _ in range(2))
            try:
                streams = [stdin.fileno(), stdout.writer, stderr.writer]
                code, _ = await self._channel.ask(request, streams)
            finally:
                stdout.finish()
                stderr.finish()
        if stdout.overflowed or stderr.overflowed:
            raise too_much_output(stdout.content + stderr.content, limit)
        if scope.cancelled_caught:
            raise timed_out(stdout.content + stderr.content, timeout)
        return code, stdout.content, stderr.content


def in_new_sandbox(
    config: SandboxConfig, work: Callable[[OwnSandbox], Awaitable[ExecResult[str]]]
) -> ExecResult[str]:
    """For synchronous code: starts a sandbox, does the work in it, and closes it."""

    async def run() -> ExecResult[str]:
        started = await BubblewrapSandbox.start(config)
        try:
            return await work(started)
        finally:
            await started.close()

    # In a thread, since the caller may have an event loop of its own.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(anyio.run, run).result()


def try_sandbox(config: SandboxConfig, command: list[str]) -> None:
    """Raises `SandboxDied` unless the command succeeds in one."""
    result = in_new_sandbox(config, lambda box: box.exec(command, timeout=TRIAL_SECONDS))
    if not result.success:
        raise SandboxDied(f"{command[0]} does not run in the sandbox. {result.stderr}")


def current_bubblewrap() -> BubblewrapSandbox | None:
    """The attempt's sandbox, unless that is a container."""
    try:
        return sandbox().as_type(BubblewrapSandbox)
    except TypeError:
        return None
