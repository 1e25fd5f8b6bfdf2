"""Process 1 of an attempt's container: runs what the runner asks for on its standard input.

A `docker exec` for each command would take longer than most commands do. This needs the standard
library alone. The container ends when it exits, and it exits when the runner's end closes. Nothing
in the container can signal it or attach to it.
"""

import asyncio
import contextlib
import errno
import json
import os
import signal
import socket
import sys
import time
from collections.abc import Coroutine, Iterator
from typing import Any

from heldout.running.sandboxes.docker.link import CHUNK, Inbox, Kind, Link
from heldout.running.sandboxes.first_process import (
    command_for,
    detach,
    ended_children,
    kill_command,
    protect_self,
    write_proc,
)

# In the place of an errno.
NO_SUCH_USER = 1000
MOST_CONNECTIONS = 64
STREAMS = (Kind.DATA, Kind.STDERR)
# A file's time can lag the clock by a tick.
TICK_NS = 20_000_000


def accounts(path: str) -> list[list[str]]:
    """The C library here is not the image's, so it must not load the image's modules for this."""
    with contextlib.suppress(OSError), open(path, errors="replace") as file:  # noqa: PTH123
        return [fields for line in file if len(fields := line.rstrip("\n").split(":")) >= 4]
    return []


def become_user(user: str) -> str:
    """As `docker exec --user` does. Gives the user's home."""
    name, _, group = ("0" if user == "root" else user).partition(":")
    users, groups = accounts("/etc/passwd"), accounts("/etc/group")
    unlisted = ["", "", name, "0", "", "/"]
    account = next((row for row in users if name in (row[0], row[2]) and row[5:]), unlisted)
    group_id = next((row[2] for row in groups if row[0] == group), group) or account[3]
    if not (account[2].isdigit() and group_id.isdigit()):
        raise OSError(NO_SUCH_USER, user)
    others = [row[2] for row in groups if account[0] in filter(None, row[3].split(","))]
    os.setgroups([int(group_id), *map(int, [] if group else others)])
    os.setgid(int(group_id))
    os.setuid(int(account[2]))
    return account[5]


def become(request: list[Any], user: str, streams: list[int]) -> None:
    """In the child: turn into the command."""
    detach(streams)
    # When memory runs out, the kernel must end a command, and not the container.
    write_proc("oom_score_adj", "1000")
    home = become_user(user)
    command, variables = command_for(request)
    os.execvpe(command[0], command, {"HOME": home, "HOSTNAME": socket.gethostname(), **variables})


def is_disk_full() -> bool:
    disk = os.statvfs("/")
    return disk.f_bavail * disk.f_frsize < CHUNK or bool(disk.f_files and not disk.f_favail)


def folders_in(top: str) -> Iterator[tuple[str, os.stat_result, list[os.DirEntry[str]]]]:
    waiting = [(".", top)]
    while waiting:
        name, path = waiting.pop()
        entries = list(os.scandir(path))
        yield name, os.stat(path), entries  # noqa: PTH116
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                waiting.append((f"{name}/{entry.name}", entry.path))


def written_since(top: str, moment: int) -> dict[str, Any]:
    """The files that have changed, and each changed folder's inode and names.

    By the one time that no user can set. `docker diff` goes by size and the time of last writing,
    so `touch -r` would hide a change from it.
    """
    written: dict[str, Any] = {}
    for name, status, entries in folders_in(top):
        if name == "." or status.st_ctime_ns >= moment:
            written[name] = [status.st_ino, [entry.name for entry in entries]]
        for entry in entries if moment else ():
            is_file = not entry.is_dir(follow_symlinks=False)
            if is_file and entry.stat(follow_symlinks=False).st_ctime_ns >= moment:
                written[f"{name}/{entry.name}"] = None
    return written


class Server:
    def __init__(self, link: Link) -> None:
        self.link, self.started = link, time.time_ns() - TICK_NS
        self.exits: dict[int, asyncio.Future[int]] = {}
        self.tasks: set[asyncio.Task[None]] = set()
        self.loop = asyncio.get_running_loop()
        self.loop.add_signal_handler(signal.SIGCHLD, self.reap, os.WNOHANG)

    def begin(self, work: Coroutine[Any, Any, None]) -> None:
        self.tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self.tasks.remove)

    def reap(self, options: int) -> None:
        for process, code in ended_children(options).items():
            if waiting := self.exits.pop(process, None):
                waiting.set_result(code)

    async def answer(self, number: int, inbox: Inbox, question: bytes) -> None:
        result: Any = 0
        try:
            match json.loads(question):
                case ["end"]:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(-1, signal.SIGKILL)
                    self.reap(0)
                case ["listen", port]:
                    self.begin(self.accept(socket.create_server(("127.0.0.1", port))))
                case ["list", folder]:
                    result = written_since(folder, 0)
                case ["written", folder]:
                    result = written_since(folder, self.started)
                case ["as", user, request]:
                    result = await self.run(number, inbox, user, request)
        except OSError as error:
            result = -(error.errno or errno.EIO)
        self.link.send(number, Kind.RESULT, json.dumps([result, is_disk_full()]).encode())
        self.link.hang_up(number)

    async def spawn(self, request: list[Any], user: str, streams: list[int], inbox: Inbox) -> int:
        """Its exit code. It is killed if the runner hangs up: a timeout or a cancellation."""
        with os.fdopen(os.memfd_create("failure"), "rb") as failure:
            if not (process := os.fork()):
                try:
                    become(request, user, streams)
                except OSError as error:
                    os.write(failure.fileno(), b"%d" % (error.errno or errno.EIO))
                finally:
                    os._exit(126)
            ended = self.exits[process] = asyncio.Future[int]()
            ended.add_done_callback(lambda _: inbox.put_nowait((Kind.RESULT, b"")))
            await inbox.get()
            if not ended.done():
                kill_command(process)
            if said := os.pread(failure.fileno(), 16, 0):
                raise OSError(int(said), os.strerror(int(said)))
            return await ended

    async def run_own(self, user: str, request: list[Any]) -> None:
        try:
            await self.spawn(request, user, [os.open(os.devnull, os.O_RDWR)] * 3, Inbox())
        except OSError as error:
            print(f"{request[1][0]} cannot be started: {error}", file=sys.stderr, flush=True)
            os._exit(1)

    async def run(self, number: int, inbox: Inbox, user: str, request: list[Any]) -> int:
        with contextlib.ExitStack() as stack:
            given = stack.enter_context(os.fdopen(os.memfd_create("input"), "w+b"))
            while (message := await inbox.get())[1]:
                given.write(message[1])
            if message[0] == Kind.HANG_UP:
                return 0
            given.seek(0)
            outputs = [stack.enter_context(self.output(number, kind)) for kind in STREAMS]
            return await self.spawn(request, user, [given.fileno(), *outputs], inbox)

    @contextlib.contextmanager
    def output(self, number: int, kind: Kind) -> Iterator[int]:
        """A server left in the background may go on writing. That is read and dropped."""
        reader, writer = os.pipe()
        # Any user must be able to open it again, as /dev/stdout.
        os.fchmod(writer, 0o666)
        os.set_blocking(reader, False)
        is_wanted = True

        def read() -> bool:
            with contextlib.suppress(BlockingIOError):
                if not (chunk := os.read(reader, 4 * CHUNK)):
                    return False
                if is_wanted:
                    self.link.send(number, kind, chunk)
            return True

        async def read_all() -> None:
            readable = asyncio.Event()
            while read():
                await self.link.drain()
                readable.clear()
                self.loop.add_reader(reader, readable.set)
                await readable.wait()
                self.loop.remove_reader(reader)
            os.close(reader)

        self.begin(read_all())
        try:
            yield writer
        finally:
            read()
            is_wanted = False
            os.close(writer)

    async def accept(self, listener: socket.socket) -> None:
        listener.setblocking(False)
        room = asyncio.Semaphore(MOST_CONNECTIONS)

        async def carry(client: socket.socket) -> None:
            with self.link.asking(b"%d" % listener.getsockname()[1]) as (number, inbox):
                try:
                    await self.link.carry(
                        number, inbox, *await asyncio.open_connection(sock=client)
                    )
                finally:
                    room.release()

        while await room.acquire():
            self.begin(carry((await self.loop.sock_accept(listener))[0]))


async def serve(own_command: list[Any] | None) -> None:
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(CHUNK)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
    flow = asyncio.StreamReaderProtocol(asyncio.StreamReader())
    transport, _ = await loop.connect_write_pipe(lambda: flow, sys.stdout)
    server = Server(Link(reader, asyncio.StreamWriter(transport, flow, None, loop), -1))
    if own_command:
        server.begin(server.run_own(*own_command))
    await server.link.listen(lambda *question: server.begin(server.answer(*question)))
    os._exit(0)


def main(own_command: list[Any] | None) -> None:
    """`own_command` is the user and the request for what the image itself would have started."""
    # Anywhere else, "end" would kill all of the user's processes.
    if os.getpid() != 1:
        sys.exit("This runs only as process 1 of a container.")
    protect_self()
    os.umask(0o022)
    asyncio.run(serve(own_command))
