"""Attempts on Kubernetes, through the provider in inspect-k8s-sandbox, which is imported late.

Each service gets a companion pod, which idles until `heldout.running.services` starts it there.
"""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from inspect_ai.util import ExecResult, SandboxEnvironment, SandboxEnvironmentConfigType, sandboxenv

from heldout.disk import temporary_folder
from heldout.faults import Refused
from heldout.running.host.docker_cli import DEFAULT_IMAGE
from heldout.running.sandboxes.config import WORKSPACE, SandboxConfig, SandboxDied
from heldout.suites.environment import Environment

NAME = "heldout-k8s"
# A shell as process 1 outlives `kill -9 -1`, and collects the processes that this ends.
IDLE = ["sh", "-c", "while :; do sleep 3600 & wait; done"]
# A harness holds one for as long as it runs. With the provider's 4 for each core, harnesses would
# take them all, and wait for ever for their bridges. A thread is made only when one is needed.
MOST_OPERATIONS = 10_000
# The provider sends a command again when its connection drops, even if the command has begun.
_ONCE = """
if [ -e "/dev/shm/.$0" ]; then echo "$0" >&2; exit 1; fi
true 2>/dev/null >"/dev/shm/.$0"
exec "$@"
"""


def check_environment(environment: Environment) -> None:
    asked = {
        "a Dockerfile": environment.dockerfile,
        "setup.sh": environment.setup,
        "a Compose file": environment.compose,
        f'network = "{environment.network}"': environment.network != "none",
        "Harbor's format": environment.is_open,
    }
    if names := [name for name, is_asked in asked.items() if is_asked]:
        raise Refused(
            f"--sandbox k8s cannot run a task with {' or '.join(names)}. "
            "It takes a ready `image`, and gives no network. Or run with --sandbox docker."
        )


def companion_name(service: str) -> str:
    """The name of a service's pod, which is also its host name."""
    return "service-" + service.lower().replace("_", "-")


def compose_of(config: SandboxConfig) -> dict[str, Any]:
    """The provider turns this into Helm values. Its chart allows no traffic to the outside."""
    container = {
        "image": config.build.image or DEFAULT_IMAGE,
        "entrypoint": IDLE,
        "working_dir": WORKSPACE,
        "mem_limit": f"{config.limits.memory_mb}m",
    }
    names = ["default", *map(companion_name, config.services)]
    return {"services": dict.fromkeys(names, container)}


def _provider() -> type[SandboxEnvironment]:
    from k8s_sandbox import K8sSandboxEnvironment

    provider: type[SandboxEnvironment] = K8sSandboxEnvironment
    return provider


@contextmanager
def _as_our_fault() -> Iterator[None]:
    from k8s_sandbox import K8sError

    try:
        yield
    except K8sError as error:
        # Its own message quotes the command and its input.
        raise SandboxDied(f"The pod has failed: {error.__cause__}") from None


@sandboxenv(name=NAME)
class KubernetesSandbox(SandboxEnvironment):
    def __init__(self, pod: SandboxEnvironment) -> None:
        super().__init__()
        self.pod = pod

    @classmethod
    async def task_init(cls, task_name: str, config: SandboxEnvironmentConfigType | None) -> None:
        os.environ.setdefault("INSPECT_MAX_POD_OPS", str(MOST_OPERATIONS))
        await _provider().task_init(task_name, None)

    @classmethod
    async def task_cleanup(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, cleanup: bool
    ) -> None:
        await _provider().task_cleanup(task_name, None, cleanup)

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        from k8s_sandbox import K8sSandboxEnvironmentConfig

        assert isinstance(config, SandboxConfig)
        with temporary_folder() as folder:
            (file := folder / "compose.yaml").write_text(json.dumps(compose_of(config)))
            # A pod that starts again has lost the agent's work, which must not be graded as none.
            theirs = K8sSandboxEnvironmentConfig(values=file, restarted_container_behavior="raise")
            pods = await _provider().sample_init(task_name, theirs, {})
        return {name: cls(pod) for name, pod in pods.items()}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: SandboxEnvironmentConfigType | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        pods = {name: each.as_type(cls).pod for name, each in environments.items()}
        await _provider().sample_cleanup(task_name, None, pods, interrupted)

    @classmethod
    def config_deserialize(cls, config: dict[str, Any]) -> SandboxConfig:
        return SandboxConfig(**config)

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        mark = uuid.uuid4().hex
        with _as_our_fault():
            result = await self.pod.exec(
                ["sh", "-c", _ONCE, mark, *cmd], input, cwd, env, user, timeout
            )
        if result.stderr.strip() == mark:
            raise SandboxDied("The connection to the pod dropped while a command ran.")
        return result

    async def write_file(self, file: str, contents: str | bytes, **options: Any) -> None:
        with _as_our_fault():
            await self.pod.write_file(file, contents, **options)

    async def read_file(self, file: str, text: Any = True, **options: Any) -> Any:
        with _as_our_fault():
            return await self.pod.read_file(file, text, **options)
