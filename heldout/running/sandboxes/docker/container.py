"""What an attempt's container is started with."""

from functools import cache
from pathlib import Path

from heldout.faults import Refused
from heldout.running.host.docker_cli import runner_label
from heldout.running.host.scratch import scratch_folder
from heldout.running.sandboxes import first_process
from heldout.running.sandboxes.config import (
    AGENT_ID,
    GRADING,
    OWN_PYTHON,
    TOOLS,
    Build,
    BuildFailed,
    SandboxConfig,
    SandboxLimits,
    variables_in_image,
)
from heldout.running.sandboxes.docker import command_server, host_routes, images, link
from heldout.running.sandboxes.toolkit import docker_volume
from heldout.suites.environment import Environment

# The server's code comes in this variable, since no folder of this machine need be in reach.
PROGRAM = "FIRST_PROGRAM"
SERVE = ("-ISc", f"import os; exec(os.environ['{PROGRAM}'])")
# What Harbor gives an image's entry point to run.
IDLE = ("sh", "-c", "sleep infinity")
_LOADER = """
import sys
sys.modules["ssl"] = None  # It is slow to load, and asyncio does without.
for name, source in {sources!r}:
    module = sys.modules[name] = type(sys)(name)
    exec(compile(source, name, "exec"), vars(module))
module.main({own_command!r})
"""


@cache
def described(image: str) -> images.Image:
    return images.described(image)


def program(build: Build, own_command: tuple[str, ...]) -> str:
    request = ["run", list(own_command), build.folder, variables_in_image(build)]
    return _LOADER.format(
        sources=_sources(),
        own_command=[build.image_user or user_of(build), request] if own_command else None,
    )


@cache
def _sources() -> list[tuple[str, str]]:
    modules = (first_process, link, command_server)
    return [(each.__name__, Path(str(each.__file__)).read_text("utf-8")) for each in modules]


def user_of(build: Build) -> str:
    return (build.user or "0") if build.is_open else str(AGENT_ID)


def with_image(config: SandboxConfig) -> SandboxConfig:
    """A task that names no system gets the default image, with the agent's user added."""
    if config.build.image:
        return config
    image = _default_image()
    variables = (*image.variables, *config.build.variables)
    build = config.build.model_copy(update={"image": image.id, "variables": variables})
    return config.model_copy(update={"build": build})


@cache
def _default_image() -> images.Image:
    with scratch_folder("heldout-build-") as scratch:
        try:
            return images.build_image(Environment(), None, None, log := scratch / "log")
        except BuildFailed as failure:
            said = log.read_text("utf-8", "replace")[-1000:] if log.exists() else ""
            raise Refused(f"{failure}\n{said}".strip()) from None


def run_arguments(config: SandboxConfig, name: str) -> list[str]:
    """For `docker run`, which needs PROGRAM among its own variables."""
    build, limits = config.build, config.limits
    arguments = [
        *("run", "--interactive", "--rm", "--sig-proxy=false", "--pull=never", f"--name={name}"),
        *(f"--label={runner_label()}", "--hostname=sandbox", "--user=0:0"),
        f"--network={name if config.network == 'all' else 'none'}",
        # Its output is the attempt's files and commands, which must not be kept.
        *("--log-driver=none", "--no-healthcheck", "--init=false", "--ulimit=core=0"),
        *(f"--memory={limits.memory_mb}m", f"--memory-swap={limits.memory_mb}m"),
        *(f"--pids-limit={limits.processes}", f"--workdir={build.folder}"),
        f"--cpu-quota={limits.cpu_quota}",
        f"--mount=type=volume,src={docker_volume(config)},dst={TOOLS},readonly,volume-nocopy",
        *(f"--cap-drop={each}" for each in host_routes.dropped_capabilities(config)),
    ]
    if build.is_open:
        arguments += [f"--tmpfs={grading_mount(limits)}"]
    else:
        arguments += ["--security-opt=no-new-privileges", f"--shm-size={_in_memory_mb(limits)}m"]
    return [*arguments, f"--env={PROGRAM}", f"--entrypoint={OWN_PYTHON}", str(build.image), *SERVE]


def _in_memory_mb(limits: SandboxLimits) -> int:
    """Files that took all of its memory would end the container, and so its grading."""
    return min(limits.disk_mb, limits.memory_mb // 4)


def grading_mount(limits: SandboxLimits) -> str:
    return f"{GRADING}:exec,mode=1777,size={_in_memory_mb(limits)}m"


def entry_command(build: Build) -> tuple[str, ...]:
    entrypoint = described(str(build.image)).entrypoint if build.is_open else ()
    return (*entrypoint, *IDLE) if entrypoint else ()
