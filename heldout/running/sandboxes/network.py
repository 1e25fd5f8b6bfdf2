"""Gives a sandbox the network, without this machine's loopback.

Bubblewrap gets it through slirp4netns. Both kinds reach this machine's proxy through the runner,
since a proxy may need a login or be on the loopback.
"""

import asyncio
import base64
import contextlib
import fcntl
import ipaddress
import os
import re
import shutil
import socket
import struct
import subprocess
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

import anyio

from heldout.faults import Refused
from heldout.running.host.build_settings import BuildSettings, build_settings
from heldout.running.sandboxes.config import TOOLS, SandboxDied
from heldout.running.sandboxes.forwarding import Streams, forward

SETTINGS = f"{TOOLS}/network"
TUN = "/dev/net/tun"
# Reserved for benchmarks, so that it hides no address of a company's network.
ADDRESSES, NAME_SERVER, NOWHERE = "198.19.254.0/24", "198.19.254.3", "198.19.254.9"
SIOCADDRT, SIOCGSKNS, NS_GET_USERNS = 0x890B, 0x894C, 0xB701
RTF_UP_AND_GATEWAY = 3
# What programs print when they cannot reach the network.
NO_NETWORK = re.compile(
    r"(?i)Temporary failure (?:in name resolution|resolving)|(?:Could not|Failed to) resolve"
    r"|Name or service not known|Network is unreachable|ENETUNREACH|EAI_AGAIN|ENOTFOUND"
    r"|UnknownHostException|dial tcp: lookup|dns error|bad address '"
    r"|curl: \((?:5|6|28|35|56)\)|Failed to (?:fetch|download)|npm (?:ERR!|error) network"
)
_REFUSAL = b"HTTP/1.1 403 Not from a sandbox\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
_REPLACED = re.compile(rb"(proxy-authorization|(proxy-)?connection|host)\s*:", re.IGNORECASE)
# A proxy may answer TRACE or OPTIONS itself, with the request and so the login.
_REQUEST = re.compile(rb"(?:CONNECT |(?:GET|HEAD|POST|PUT|PATCH|DELETE) http://)([\w.:\[\]-]+)[/ ]")


def check_network() -> None:
    if not shutil.which("slirp4netns"):
        cause = "slirp4netns (on Debian: apt install slirp4netns)"
    elif not os.access(TUN, os.R_OK | os.W_OK):
        cause = f"{TUN}, which this user cannot open"
    else:
        return
    raise Refused(f"A task with the network needs {cause}. Or run with --sandbox docker.")


@cache
def network_settings(folder: str = SETTINGS) -> BuildSettings:
    """The proxies, certificates and package indexes that an attempt gets. They hold no login."""
    settings = build_settings(folder, with_logins=False)
    # The bridge and the services must not go through a proxy.
    listed = settings.variables.get("no_proxy") or settings.variables.get("NO_PROXY")
    direct = ",".join(filter(None, ["localhost,127.0.0.1", listed]))
    settings.variables.update(no_proxy=direct, NO_PROXY=direct)
    return settings


def resolv_conf() -> str:
    own = Path("/etc/resolv.conf")
    lines = own.read_text("utf-8", "replace").splitlines() if own.exists() else []
    kept = [line for line in lines if line.startswith(("search", "domain", "options"))]
    return "\n".join([f"nameserver {NAME_SERVER}", *kept, ""])


class Connection:
    def __init__(self) -> None:
        # For the sandbox's commands.
        self.variables: dict[str, str] = {}
        self._process: subprocess.Popen[bytes] | None = None
        self._forwarders: list[asyncio.Task[None]] = []

    async def open(self, listen: Callable[[int], Awaitable[socket.socket]]) -> None:
        """`listen` gives a socket on the sandbox's loopback. Call `close` even if this fails."""
        if self._process:
            return
        with await listen(0) as inside:
            await self._start_slirp(inside)
            _route_loopback_nowhere(inside)
        await self.offer_settings(listen, SETTINGS)

    async def offer_settings(
        self, listen: Callable[[int], Awaitable[socket.socket]], folder: str
    ) -> None:
        """`folder` is where the sandbox has the files of `network_settings`."""
        self.variables = dict(network_settings(folder).variables)
        for name, address in os.environ.items():
            is_proxy = name.lower() in ("http_proxy", "https_proxy", "all_proxy") and address
            if is_proxy and (proxy := proxy_at(address)).scheme in ("http", "https"):
                listener = await listen(0)
                self.variables[name] = f"http://127.0.0.1:{listener.getsockname()[1]}"
                forwarding = forward(listener, partial(reach_proxy, proxy))
                self._forwarders.append(asyncio.create_task(forwarding))

    async def _start_slirp(self, inside: socket.socket) -> None:
        with ExitStack() as stack:
            ready, tell = socket.socketpair()
            stack.enter_context(ready)
            said = stack.enter_context(os.fdopen(os.memfd_create("heldout"), "rb"))
            with tell:
                stack.callback(os.close, network := fcntl.ioctl(inside, SIOCGSKNS))
                stack.callback(os.close, owner := fcntl.ioctl(network, NS_GET_USERNS))
                self._process = subprocess.Popen(
                    [
                        *("slirp4netns", "--configure", "--mtu=65520", f"--cidr={ADDRESSES}"),
                        *("--disable-host-loopback", "--enable-seccomp", "--netns-type=path"),
                        # It ends when its input does, and so with the runner.
                        *("--exit-fd=0", f"--ready-fd={tell.fileno()}"),
                        *(f"--userns-path=/proc/self/fd/{owner}", f"/proc/self/fd/{network}"),
                        "tap0",
                    ],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=said,
                    pass_fds=(network, owner, tell.fileno()),
                    env={"PATH": os.environ["PATH"]},
                    start_new_session=True,
                )
            await anyio.wait_readable(ready)
            if not ready.recv(1):
                cause = os.pread(said.fileno(), 2000, 0).decode(errors="replace")
                raise SandboxDied(f"The sandbox got no network. slirp4netns says: {cause}")

    async def close(self) -> None:
        with anyio.CancelScope(shield=True):
            for forwarder in self._forwarders:
                forwarder.cancel()
                await asyncio.wait([forwarder])
            if self._process and self._process.stdin:
                self._process.stdin.close()
                self._process.kill()
                await anyio.to_thread.run_sync(self._process.wait)


def _route_loopback_nowhere(inside: socket.socket) -> None:
    """A socket that is bound to tap0 sends to 127.0.0.1 there, and slirp4netns passes that on."""
    addresses = (
        struct.pack("H2x4s8x", socket.AF_INET, socket.inet_aton(address))
        for address in ("127.0.0.0", NOWHERE, "255.0.0.0")
    )
    route = struct.pack("L16s16s16sH64x", 0, *addresses, RTF_UP_AND_GATEWAY)
    fcntl.ioctl(inside, SIOCADDRT, route)


def proxy_at(address: str) -> SplitResult:
    return urlsplit(address if "://" in address else f"http://{address}")


async def reach_proxy(proxy: SplitResult, client: Streams) -> Streams:
    """Sends the client's request on with the login, unless it is for this machine's loopback."""
    try:
        first, *headers = (await client[0].readuntil(b"\r\n\r\n")).strip().splitlines()
        if not (found := _REQUEST.match(first)) or await _is_loopback(found[1].decode()):
            raise ValueError
    except (EOFError, asyncio.LimitOverrunError, ValueError):
        client[1].write(_REFUSAL)
        raise ConnectionRefusedError from None
    headers = [line for line in headers if not _REPLACED.match(line)]
    # One request for each connection, so that each is checked and gets the login.
    headers += [b"Host: " + found[1], b"Connection: close"]
    if proxy.username:
        login = unquote(f"{proxy.username}:{proxy.password or ''}")
        headers.append(b"Proxy-Authorization: Basic " + base64.b64encode(login.encode()))
    is_tls = proxy.scheme == "https"
    port = proxy.port or (443 if is_tls else 80)
    server = await asyncio.open_connection(proxy.hostname, port, ssl=is_tls)
    server[1].write(b"\r\n".join([first, *headers, b"", b""]))
    return server


async def _is_loopback(place: str) -> bool:
    host = (urlsplit(f"//{place}").hostname or "").rstrip(".")
    found = []
    # Behind a proxy, this machine may be unable to look up outside names.
    with contextlib.suppress(socket.gaierror):
        found = await asyncio.get_running_loop().getaddrinfo(host, None)
    addresses = (ipaddress.ip_address(each[4][0]) for each in found)
    plain = (getattr(address, "ipv4_mapped", None) or address for address in addresses)
    is_named = f".{host}".endswith(".localhost")
    return is_named or any(address.is_loopback or address.is_unspecified for address in plain)
