"""Process 1 of a bubblewrap sandbox: starts commands, ends them, and watches their memory.

This file runs as a script, with the standard library alone. The kernel ends every process in the
sandbox when this one exits, and it exits when the runner's end of its socket closes. Nothing in
the sandbox can signal it or attach to it.

A request is one message of file descriptors: a socket for the reply, a file with the request,
and for a command its three streams. A reply is a number: an exit code, or minus an errno.

Docker's first process, in docker/command_server.py, uses this file's functions too.
"""

import contextlib
import ctypes
import errno
import fcntl
import marshal
import os
import resource
import select
import signal
import socket
import stat
import struct
import sys
import time

NOBODY = 65534
MEMORY_CHECK_SECONDS = 0.1

PR_SET_DUMPABLE = 4
CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
# What an image's root needs for its own files and ports. They reach nothing outside the sandbox.
ROOT_CAPABILITIES = {
    "CAP_CHOWN": 0,
    "CAP_DAC_OVERRIDE": 1,
    "CAP_FOWNER": 3,
    "CAP_FSETID": 4,
    "CAP_SETGID": 6,
    "CAP_SETUID": 7,
    "CAP_NET_BIND_SERVICE": 10,
}
CAPABILITY_VERSION_3 = 0x20080522

libc = ctypes.CDLL(None, use_errno=True)


def checked(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def write_proc(name: str, text: str) -> None:
    descriptor = os.open(f"/proc/self/{name}", os.O_WRONLY)
    os.write(descriptor, text.encode())
    os.close(descriptor)


def read_proc(process: int, name: str) -> bytes:
    with open(f"/proc/{process}/{name}", "rb") as file:  # noqa: PTH123 (pathlib is slow to import)
        return file.read()


def leave_root(user: int, writable: list[str]) -> None:
    """The process limit does not bind root. A user namespace gives each sandbox its own count."""
    for folder in writable:
        os.chown(folder, NOBODY, NOBODY)
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)
    checked(libc.prctl(PR_SET_DUMPABLE, 1, 0, 0, 0))
    # Root can listen on port 80 only in a network that belongs to its user namespace.
    checked(libc.unshare(CLONE_NEWUSER | (0 if user else CLONE_NEWNET)))
    write_proc("setgroups", "deny")
    write_proc("uid_map", f"{user} {NOBODY} 1")
    write_proc("gid_map", f"{user} {NOBODY} 1")
    kept = 0
    if not user:
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        kept = sum(1 << number for number in ROOT_CAPABILITIES.values())
    header = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION_3, 0)
    checked(libc.capset(header, (ctypes.c_uint32 * 6)(kept, kept)))


def answer(reply: socket.socket, number: int, descriptors: tuple[int, ...] = ()) -> None:
    with contextlib.suppress(OSError):  # The runner no longer waits for it.
        socket.send_fds(reply, [str(number).encode()], descriptors)


def open_file(path: str, writing: bool) -> int:
    if writing:
        with contextlib.suppress(FileExistsError):
            os.makedirs(os.path.dirname(path), exist_ok=True)  # noqa: PTH103, PTH120
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC if writing else os.O_RDONLY
    # Without O_NONBLOCK, a named pipe in the file's place would hang the reader.
    descriptor = os.open(path, flags | os.O_NONBLOCK, 0o666)
    mode = os.fstat(descriptor).st_mode
    if not stat.S_ISREG(mode):
        raise OSError(errno.EISDIR if stat.S_ISDIR(mode) else errno.EACCES, path)
    return descriptor


def protect_self() -> None:
    """Keeps every other process in the sandbox from attaching to this one or signalling it."""
    checked(libc.prctl(PR_SET_DUMPABLE, 0, 0, 0, 0))
    # Process 1 gets only the signals that it has a handler for.
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def kill_command(process: int) -> None:
    """With all that it has started, unless that has left its process group."""
    for kill in (os.kill, os.killpg):
        with contextlib.suppress(ProcessLookupError):
            kill(process, signal.SIGKILL)


def ended_children(options: int) -> dict[int, int]:
    """Reaps them. Returns their exit codes, as a shell would give them."""
    codes = {}
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, options))[0]:
            code = os.waitstatus_to_exitcode(ended[1])
            codes[ended[0]] = code if code >= 0 else 128 - code
    return codes


def detach(streams: list[int]) -> None:
    """In a new child: gives it a session of its own, its streams, and the usual signals."""
    os.setsid()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    signal.set_wakeup_fd(-1)
    for handled in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGCHLD):
        signal.signal(handled, signal.SIG_DFL)


def command_for(request: list[object]) -> tuple[list[str], dict[str, str]]:
    """In that child: the command and its variables. A `cat` reads or writes a file."""
    match request:
        case ["run", list(command), str(folder), dict(variables)]:
            os.chdir(folder)
            return command, variables
        case [verb, str(path)]:
            os.dup2(open_file(path, verb == "write"), 1 if verb == "write" else 0)
            return ["/bin/cat"], {}
    raise OSError(errno.EINVAL, "Unknown request")


def kilobytes(report: bytes, fields: tuple[bytes, ...]) -> int:
    return sum(int(line.split()[1]) for line in report.splitlines() if line.startswith(fields))


def end_largest_if_over(limit_kb: int) -> None:
    """As the kernel does for a container. A limit on address space would stop Node and Chromium."""
    used = {}
    for process in (int(name) for name in os.listdir("/proc") if name.isdigit()):  # noqa: PTH208
        if process != 1:
            with contextlib.suppress(ProcessLookupError, FileNotFoundError):
                report = read_proc(process, "status")
                used[process] = kilobytes(report, (b"RssAnon:", b"RssShmem:", b"VmSwap:"))
    if sum(used.values()) <= limit_kb:
        return
    # The quick figures count a page once for each process that shares it.
    for process in used:
        with contextlib.suppress(OSError):
            report = read_proc(process, "smaps_rollup")
            used[process] = kilobytes(report, (b"Pss_Anon:", b"Pss_Shmem:", b"SwapPss:"))
    while sum(used.values()) > limit_kb:
        largest = max(used, key=used.__getitem__)
        del used[largest]
        with contextlib.suppress(ProcessLookupError):
            os.kill(largest, signal.SIGKILL)


class CommandServer:
    def __init__(self, control: socket.socket, processes: int, memory_mb: int) -> None:
        self.control, self.processes, self.memory_kb = control, processes, memory_mb * 1024
        self.running: dict[int, socket.socket] = {}
        self.poll = select.poll()

    def serve(self) -> None:
        exits, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self.poll.register(exits, select.POLLIN)
        self.poll.register(self.control, select.POLLIN)
        next_check = 0.0
        while True:
            ready = {descriptor for descriptor, _ in self.poll.poll(MEMORY_CHECK_SECONDS * 1000)}
            for process, reply in list(self.running.items()):
                if reply.fileno() in ready:  # The runner hung up: a timeout or a cancellation.
                    self.forget(process)
                    kill_command(process)
            if exits in ready:
                os.read(exits, 65536)
                self.reap(os.WNOHANG)
            if self.control.fileno() in ready:
                message, descriptors, _, _ = socket.recv_fds(self.control, 1, 5)
                if not message:
                    return
                self.handle(descriptors)
            if time.monotonic() > next_check:
                end_largest_if_over(self.memory_kb)
                next_check = time.monotonic() + MEMORY_CHECK_SECONDS

    def forget(self, process: int) -> None:
        with self.running.pop(process) as reply:
            self.poll.unregister(reply)

    def reap(self, options: int) -> None:
        for process, code in ended_children(options).items():
            if process in self.running:
                answer(self.running[process], code)
                self.forget(process)

    def handle(self, descriptors: list[int]) -> None:
        reply = socket.socket(fileno=descriptors[0])
        with os.fdopen(descriptors[1], "rb") as file:
            verb, *arguments = marshal.loads(file.read())
        streams = descriptors[2:]
        try:
            if verb == "end":
                with contextlib.suppress(ProcessLookupError):
                    os.kill(-1, signal.SIGKILL)
                self.reap(0)
                answer(reply, 0)
            elif verb == "listen":
                with socket.create_server(("127.0.0.1", arguments[0])) as listener:
                    answer(reply, 0, (listener.fileno(),))
            elif process := os.fork():
                self.running[process] = reply.dup()
                self.poll.register(self.running[process], select.POLLIN)
            else:
                self.become([verb, *arguments], streams, reply)
        except OSError as error:
            answer(reply, -(error.errno or errno.EIO))
        finally:
            if os.getpid() != 1:
                os._exit(126)
            reply.close()
            for stream in streams:
                os.close(stream)

    def become(self, request: list[object], streams: list[int], reply: socket.socket) -> None:
        """In the child: turn into the command."""
        detach(streams)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        hard = resource.getrlimit(resource.RLIMIT_NPROC)[1]
        most = self.processes if hard == resource.RLIM_INFINITY else min(self.processes, hard)
        resource.setrlimit(resource.RLIMIT_NPROC, (most, most))
        command, variables = command_for(request)
        os.closerange(3, reply.fileno())
        os.closerange(reply.fileno() + 1, os.sysconf("SC_OPEN_MAX"))
        reply.set_inheritable(False)
        os.execvpe(command[0], command, variables)


def main() -> None:
    # Anywhere else, "end" would kill all of the user's processes.
    if os.getpid() != 1:
        sys.exit("This runs only as process 1 of a sandbox.")
    processes, memory_mb, runners_user, user, *writable = sys.argv[1:]
    if runners_user == "0":
        leave_root(int(user), writable)
    protect_self()
    os.umask(0o022)
    control = socket.socket(fileno=0)
    control.send(b"ready")
    CommandServer(control, int(processes), int(memory_mb)).serve()


if __name__ == "__main__":
    main()
