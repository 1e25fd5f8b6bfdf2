"""Choosing a kind of sandbox, and checking that it works on this machine."""

import importlib.util
import shutil
import subprocess
import sys
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import anyio
from inspect_ai.util import SandboxEnvironmentSpec

from heldout.faults import Refused, quoted
from heldout.running.events import OnEvent, ignore
from heldout.running.host.docker_cli import DockerFailed, clear_leftovers, engine_facts
from heldout.running.sandboxes import kubernetes
from heldout.running.sandboxes.bubblewrap.sandbox import BubblewrapSandbox, try_sandbox
from heldout.running.sandboxes.config import (
    Build,
    Program,
    SandboxConfig,
    SandboxDied,
    SandboxLimits,
)
from heldout.running.sandboxes.docker import sandbox as in_docker
from heldout.running.sandboxes.network import check_network
from heldout.running.sandboxes.own_sandbox import OwnSandbox
from heldout.suites.manifest import Network

SANDBOX_NAMES = ("bubblewrap", "docker", "k8s")
CHECK_SECONDS = 60


@dataclass(frozen=True)
class SandboxChoice:
    name: str
    hidden: tuple[Path, ...] = ()
    # Is told when Docker has something slow to prepare.
    on_event: OnEvent = ignore

    @property
    def uses_host_programs(self) -> bool:
        return self.name == "bubblewrap"

    @property
    def runs_services_here(self) -> bool:
        return self.name != "k8s"

    @asynccontextmanager
    async def started(self, config: SandboxConfig) -> AsyncIterator[OwnSandbox]:
        """A sandbox beside the attempt's own."""
        kind = in_docker.DockerSandbox if self.name == "docker" else BubblewrapSandbox
        started = await kind.start(config.model_copy(update={"hidden": self.hidden}))
        try:
            yield started
        finally:
            with anyio.CancelScope(shield=True):
                await started.close()

    def spec(
        self,
        limits: SandboxLimits | None = None,
        *,
        services: Iterable[str] = (),
        programs: Iterable[Program] = (),
        build: Build | None = None,
        network: Network = "none",
    ) -> SandboxEnvironmentSpec:
        """`services` are the names of the task's services, and `programs` are the harness's."""
        config = SandboxConfig(
            limits=limits or SandboxLimits(),
            build=build or Build(),
            network=network,
            services=tuple(services),
            programs=tuple(programs),
            hidden=self.hidden,
        )
        if self.name == "docker":
            return SandboxEnvironmentSpec(in_docker.NAME, in_docker.prepared(config, self.on_event))
        if self.name == "k8s":
            return SandboxEnvironmentSpec(kubernetes.NAME, config)
        if network != "none":
            check_network()
        return SandboxEnvironmentSpec(self.name, config)


def choose_sandbox(
    name: str | None = None, *, hidden: Iterable[Path] = (), on_event: OnEvent = ignore
) -> SandboxChoice:
    """`hidden` are folders that no agent may see, such as the suite's and the output's."""
    choice = SandboxChoice(name or "bubblewrap", tuple(path.resolve() for path in hidden), on_event)
    if choice.name == "bubblewrap":
        _check_bubblewrap(choice.hidden)
    elif choice.name == "docker":
        _check_docker()
    elif choice.name == "k8s":
        if importlib.util.find_spec("k8s_sandbox") is None:
            raise Refused("--sandbox k8s needs a package: pip install inspect-k8s-sandbox")
        _check_program(["helm", "list", "--max", "1"], "Helm, and a cluster that it can reach")
    else:
        raise Refused(f"There is no sandbox {quoted(name)}. Choose {', '.join(SANDBOX_NAMES)}.")
    return choice


def _check_program(command: list[str], needed: str) -> None:
    if shutil.which(command[0]) is None:
        raise Refused(f"This sandbox needs {needed}, but {command[0]} is not on PATH.")
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=CHECK_SECONDS)
    except subprocess.TimeoutExpired:
        raise Refused(f"This sandbox needs {needed}, but `{' '.join(command)}` hangs.") from None
    if result.returncode:
        said = result.stderr.strip()[:500]
        raise Refused(f"This sandbox needs {needed}, but `{' '.join(command)}` says: {said}")


def _check_docker() -> None:
    engine_facts.cache_clear()
    try:
        facts = engine_facts()
    except DockerFailed as error:
        raise Refused(f"This sandbox needs a running Docker engine. {error}") from None
    if "buildx" not in (plugin["Name"] for plugin in facts["ClientInfo"]["Plugins"] or ()):
        raise Refused("This sandbox needs Docker's Buildx plugin, which `docker info` lacks.")
    clear_leftovers()


def _check_bubblewrap(hidden: tuple[Path, ...]) -> None:
    if sys.platform != "linux":
        raise Refused("The default sandbox, bubblewrap, needs Linux. Run with --sandbox docker.")
    try:
        try_sandbox(SandboxConfig(hidden=hidden), ["python3", "-c", "import json"])
    except (SandboxDied, OSError) as error:
        raise Refused(
            f"The default sandbox does not work here. {error}\n"
            "It needs bubblewrap 0.8 or later and user namespaces, which Ubuntu 24.04 and most "
            "containers restrict. Fix that, or run with --sandbox docker."
        ) from error
