"""The runner's side of a bubblewrap sandbox. first_process.py is the other side."""

import asyncio
import contextlib
import marshal
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, BinaryIO, Self

import anyio

from heldout.running.host import build_cache
from heldout.running.sandboxes.bubblewrap import mounts, overlays
from heldout.running.sandboxes.config import AGENT_ID, SandboxConfig, SandboxDied
from heldout.running.sandboxes.first_process import ROOT_CAPABILITIES
from heldout.running.sandboxes.overlay_files import ROOT

UNSHARED = ("--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try")


def memory_file(content: bytes = b"") -> BinaryIO:
    """A file with no name, so that nothing is left to clean up after a crash."""
    file = os.fdopen(os.memfd_create("heldout"), "w+b")
    file.write(content)
    file.seek(0)
    return file


def identity_arguments(user: int) -> list[str]:
    # Root mounts what only root can reach. The first process then gives these up.
    arguments, needed = ["--cap-drop", "ALL"], ["CAP_CHOWN", "CAP_SETUID", "CAP_SETGID"]
    if os.geteuid() != 0:
        arguments = ["--unshare-user", "--uid", str(user), "--gid", str(user)]
        needed = [] if user else list(ROOT_CAPABILITIES)
    return [*arguments, *(part for name in needed for part in ("--cap-add", name))]


class SandboxChannel:
    def __init__(self, config: SandboxConfig, draft: overlays.LayerDraft | None) -> None:
        # The top layer of the sandbox's root, if that is an overlay.
        self.written: Path | None = None
        self._kept = contextlib.ExitStack()
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._control.setblocking(False)
        self._sending = asyncio.Lock()
        self._errors = self._kept.enter_context(memory_file())
        with theirs, contextlib.ExitStack() as stack:
            passed: list[int] = []

            def descriptor_of(content: bytes) -> str:
                passed.append(stack.enter_context(memory_file(content)).fileno())
                return str(passed[-1])

            self._process = subprocess.Popen(
                self._command(config, draft, descriptor_of),
                stdin=theirs.fileno(),
                stdout=self._errors,
                stderr=self._errors,
                pass_fds=passed,
                env={"LANG": "C.UTF-8"},
                # Ctrl-C goes to the runner alone, which then closes its sandboxes in order.
                start_new_session=True,
            )

    def _command(
        self,
        config: SandboxConfig,
        draft: overlays.LayerDraft | None,
        descriptor_of: Callable[[bytes], str],
    ) -> list[str]:
        layout, limits = mounts.layout(config, is_building=bool(draft)), config.limits
        user = 0 if config.build.is_open else AGENT_ID
        command = [_bwrap(), *identity_arguments(user), *UNSHARED]
        # A build reaches its packages as this machine does, also through a proxy on its loopback.
        command += [] if draft else ["--unshare-net"]
        command += layout.mounts
        if config.build.layers:
            scratch = self._kept.enter_context(build_cache.temporary_folder())
            plan = marshal.dumps(overlays.plan(config, scratch, layout.root_files, draft))
            command = [part.replace(mounts.OVERLAYS, str(scratch)) for part in command]
            command = [sys.executable, "-IS", str(overlays.SCRIPT), descriptor_of(plan), *command]
        command += ["--tmpfs", draft.passing] if draft else []
        files = {path: text.encode() for path, text in layout.files.items()}
        for path, content in {**files, **(draft.files if draft else {})}.items():
            command += ["--dir", str(Path(path).parent)]
            command += ["--perms", "0644", "--file", descriptor_of(content), path]
        return [
            *(*command, *layout.sealing, "--hostname", "sandbox", "--chdir", "/"),
            *("--new-session", "--die-with-parent", "--as-pid-1"),
            *(layout.python, "-IS", str(mounts.FIRST_PROCESS)),
            *map(str, (limits.processes, limits.memory_mb, os.geteuid(), user, *layout.empty)),
        ]

    @classmethod
    async def start(cls, config: SandboxConfig, draft: overlays.LayerDraft | None = None) -> Self:
        channel = cls(config, draft)
        try:
            while (message := await channel._receive()) != b"ready":
                if not message:
                    raise channel._died("did not start")
        except BaseException:
            await channel.close()
            raise
        return channel

    async def _receive(self) -> bytes:
        await anyio.wait_readable(self._control)
        message, descriptors, _, _ = socket.recv_fds(self._control, 16, 1, socket.MSG_CMSG_CLOEXEC)
        for descriptor in descriptors:
            self._kept.callback(os.close, descriptor)
            self.written = Path(f"/proc/self/fd/{descriptor}/{ROOT}")
        return message

    def _died(self, what: str = "has stopped") -> SandboxDied:
        said = b"" if self._errors.closed else os.pread(self._errors.fileno(), 2000, 0)
        return SandboxDied(f"The sandbox {what}. {said.decode(errors='replace')}".strip())

    async def ask(
        self, request: tuple[Any, ...], streams: Sequence[int] = ()
    ) -> tuple[int, list[int]]:
        """The reply's number and descriptors. Cancelling this ends the command."""
        reply, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with reply:
            with theirs, memory_file(marshal.dumps(request)) as body:
                await self._send([theirs.fileno(), body.fileno(), *streams])
            await anyio.wait_readable(reply)
            message, descriptors, _, _ = socket.recv_fds(reply, 16, 1)
        if not message:
            raise self._died()
        if (number := int(message)) < 0:
            raise OSError(-number, os.strerror(-number))
        return number, descriptors

    async def _send(self, descriptors: list[int]) -> None:
        async with self._sending:
            if self._control.fileno() < 0:
                raise self._died()
            await anyio.wait_writable(self._control)
            try:
                socket.send_fds(self._control, [b"."], descriptors)
            except ConnectionError:
                raise self._died() from None

    async def close(self) -> None:
        if self._control.fileno() >= 0:
            anyio.notify_closing(self._control)
        self._control.close()
        with anyio.CancelScope(shield=True):
            while self._process.poll() is None:
                await anyio.sleep(0.005)
            await anyio.to_thread.run_sync(self._kept.close)


def _bwrap() -> str:
    if path := shutil.which("bwrap"):
        return path
    raise SandboxDied("bubblewrap is not installed (on Debian: apt install bubblewrap).")
