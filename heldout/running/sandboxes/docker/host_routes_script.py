"""Runs in a container, with the standard library alone.

find NAME...       prints the addresses that these names have
forbid ADDRESS...  leaves the container's network with no route to these
"""

import contextlib
import errno
import os
import socket
import struct
import sys

# From Linux's rtnetlink.h.
NEW_ROUTE, REQUEST_ACK_CREATE = 24, 0x405
MAIN_TABLE, STATIC, PROHIBIT, DESTINATION = 254, 4, 8, 1


def find(*names: str) -> None:
    for name in names:
        with contextlib.suppress(socket.gaierror):
            print(*socket.gethostbyname_ex(name)[2])


def forbid(*addresses: str) -> None:
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW) as kernel:
        for address in addresses:
            route = struct.pack("8BI", socket.AF_INET, 32, 0, 0, MAIN_TABLE, STATIC, 0, PROHIBIT, 0)
            route += struct.pack("HH4s", 8, DESTINATION, socket.inet_aton(address))
            header = struct.pack("IHHII", 16 + len(route), NEW_ROUTE, REQUEST_ACK_CREATE, 0, 0)
            kernel.send(header + route)
            if (error := -struct.unpack_from("i", kernel.recv(4096), 16)[0]) not in (
                0,
                errno.EEXIST,
            ):
                sys.exit(f"No route could be set for {address}: {os.strerror(error)}")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
