"""Lets a container reach the outside, but not another attempt or this machine's loopback."""

import os
from functools import cache
from pathlib import Path

from heldout.running.host.docker_cli import docker, engine_facts, runner_label
from heldout.running.sandboxes.config import SandboxConfig
from heldout.running.sandboxes.toolkit import PYTHON_IMAGE

SCRIPT = Path(__file__).with_name("host_routes_script.py")
# An engine in a virtual machine offers this machine's loopback under one of these names.
HOST_NAMES = (
    *("host.docker.internal", "gateway.docker.internal", "host.lima.internal"),
    "host.containers.internal",
)


def _script(options: list[str], *arguments: str) -> str:
    return docker(
        *("run", "--rm", f"--label={runner_label()}", *options, PYTHON_IMAGE),
        *("python3", "-ISc", SCRIPT.read_text("utf-8"), *arguments),
    )


@cache
def host_addresses() -> tuple[str, ...]:
    """Those that lead to this machine's loopback. An engine on this very kernel has none."""
    facts = engine_facts()
    if facts["KernelVersion"] == os.uname().release and "Desktop" not in facts["OperatingSystem"]:
        return ()
    return tuple(set(_script([], "find", *HOST_NAMES).split()))


def dropped_capabilities(config: SandboxConfig) -> list[str]:
    """With raw sockets, root would need no route."""
    return ["NET_RAW"] if config.network != "none" and host_addresses() else []


def forbid_host(container: str) -> None:
    if addresses := host_addresses():
        options = [f"--network=container:{container}", "--cap-add=NET_ADMIN"]
        _script(options, "forbid", *addresses)


def create(name: str) -> None:
    """Docker lets nothing pass between two networks, so each attempt has its own."""
    docker("network", "create", f"--label={runner_label()}", "--ipv6=false", name)
