"""Mounts a sandbox's overlays in a mount namespace of its own, and then becomes bubblewrap.

This runs as a script, with the standard library alone. bubblewrap's own overlays are in few of
its releases, have no limit to their size, and do not show what has been written to them.
The mounts end with the sandbox's last process, so even `kill -9` leaves none.
"""

# This runs for every attempt, and pathlib takes longer to import than it takes to run.
# ruff: noqa: PTH103, PTH120, PTH123
import _socket
import ctypes
import marshal
import os
import sys

CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
MS_REC, MS_PRIVATE = 0x4000, 0x40000

libc = ctypes.CDLL(None, use_errno=True)


def checked(result: int, what: str) -> None:
    if result != 0:
        sys.exit(f"Could not {what}: {os.strerror(ctypes.get_errno())}.")


def mount(kind: str, target: str, options: str, flags: int = 0) -> None:
    words = (os.fsencode(word) for word in (kind, target, kind))
    result = libc.mount(*words, ctypes.c_ulong(flags), os.fsencode(options))
    checked(result, f"mount {kind} in {os.getcwd()}")  # noqa: PTH109


def write(path: str, content: bytes) -> None:
    with open(path, "wb") as file:
        file.write(content)


def leave_the_hosts_mounts() -> None:
    user, group = os.geteuid(), os.getegid()
    checked(libc.unshare(CLONE_NEWNS | (CLONE_NEWUSER if user else 0)), "make a namespace")
    if user:
        write("/proc/self/setgroups", b"deny")
        write("/proc/self/uid_map", f"{user} {user} 1".encode())
        write("/proc/self/gid_map", f"{group} {group} 1".encode())
    mount("none", "/", "", MS_REC | MS_PRIVATE)


def main() -> None:
    with os.fdopen(int(sys.argv[1]), "rb") as file:
        plan = marshal.load(file)
    os.umask(0o022)
    os.chdir(plan["folder"])
    leave_the_hosts_mounts()
    if plan["size"]:
        mount("tmpfs", plan["scratch"], f"size={plan['size']},mode=700")
    for path, content in plan["files"].items():
        os.makedirs(os.path.dirname(path), exist_ok=True)
        write(path, content)
    for path in plan["folders"]:
        os.makedirs(path, exist_ok=True)
    for path in (*plan["files"], *plan["folders"]):
        os.chown(path, *plan["owner"])
    for target, options in plan["overlays"]:
        mount("overlay", target, options)
    # The runner reads there what has changed.
    written = os.open(plan["written"], os.O_RDONLY).to_bytes(4, sys.byteorder)
    control = _socket.socket(fileno=os.dup(0))
    control.sendmsg([b"written"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, written)])
    os.execv(sys.argv[2], sys.argv[2:])


if __name__ == "__main__":
    main()
