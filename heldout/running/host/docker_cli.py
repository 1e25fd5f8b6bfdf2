"""Calls to the Docker engine. They go through its own client, which knows the user's context."""

import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from heldout.faults import Unavailable

DEFAULT_IMAGE = "python:3.12-bookworm"
# On each container, network and volume of an attempt or a build: the process that made it.
RUNNER_LABEL = "heldout.runner"
NO_ROOM = "no space left on device"
ANSWER_SECONDS = 60


class DockerFailed(Unavailable):
    """The engine did not do what it was asked."""


def docker(*arguments: str | Path, timeout: float | None = None, **options: Any) -> str:
    """What the command prints. `options` are those of `subprocess.run`."""
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    try:
        result = subprocess.run(
            ["docker", *arguments], capture_output=True, timeout=timeout, **options
        )
    except FileNotFoundError:
        raise DockerFailed("docker is not on PATH.") from None
    except subprocess.TimeoutExpired:
        raise DockerFailed(f"`docker {arguments[0]}` hangs.") from None
    if result.returncode:
        said = result.stderr.decode(errors="replace").strip()
        raise DockerFailed(full_disk(said) or f"`docker {arguments[0]}` says: {said[-2000:]}")
    return str(result.stdout.decode(errors="replace"))


@cache
def engine_facts() -> dict[str, Any]:
    # Unlike the other forms, this one succeeds with no engine.
    facts: dict[str, Any] = json.loads(
        docker("info", "--format", "{{json .}}", timeout=ANSWER_SECONDS)
    )
    if errors := facts.get("ServerErrors"):
        raise DockerFailed(f"`docker info` says: {errors[0]}")
    return facts


def full_disk(said: str) -> str | None:
    return disk_is_full() if NO_ROOM in said.lower() else None


def disk_is_full() -> str:
    return f"Docker's disk is full. It holds {engine_facts()['DockerRootDir']}."


def _machine() -> str:
    """Where a process ID means one process. Runners in other containers may share the engine."""
    namespace = Path("/proc/self/ns/pid").stat().st_ino if sys.platform == "linux" else 0
    return f"{socket.gethostname()}/{namespace}"


def runner_label() -> str:
    return f"{RUNNER_LABEL}={_machine()}/{os.getpid()}"


def _has_ended(runner: str) -> bool:
    machine, _, process = runner.rpartition("/")
    try:
        return machine == _machine() and psutil.Process(int(process)).status() == "zombie"
    except psutil.NoSuchProcess:
        return True


@cache
def clear_leftovers() -> None:
    """Removes what runners on this machine left when they were killed."""
    for kind, field, listing, removing in (
        ("container", "ID", ["--all"], ["--force", "--volumes"]),
        ("network", "ID", [], []),
        ("volume", "Name", [], []),
    ):
        form = f'{{{{.{field}}}}} {{{{.Label "{RUNNER_LABEL}"}}}}'
        listed = docker(kind, "ls", *listing, "--filter", f"label={RUNNER_LABEL}", "--format", form)
        owners = (line.split(maxsplit=1) for line in listed.splitlines())
        if left := [name for name, runner in owners if _has_ended(runner)]:
            with suppress(DockerFailed):  # Another command may be removing them too.
                docker(kind, "rm", *removing, *left)
