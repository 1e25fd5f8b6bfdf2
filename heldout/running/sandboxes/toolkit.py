"""What Heldout brings into a sandbox at TOOLS, whatever system the task has."""

import json
import shutil
import socket
import subprocess
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from heldout.disk import check_room, writing_to
from heldout.faults import Refused, Unavailable
from heldout.running.events import Notice, OnEvent, ignore
from heldout.running.host.build_cache import builds_folder, cached, key_of, locked
from heldout.running.host.build_settings import build_settings
from heldout.running.host.docker_cli import DockerFailed, docker, runner_label
from heldout.running.sandboxes import toolkit_script
from heldout.running.sandboxes.config import (
    HARNESS,
    OWN_PYTHON,
    TOOLS,
    HarnessProgram,
    SandboxConfig,
)
from heldout.running.sandboxes.host_files import node_on_path

PYTHON_IMAGE = "python:3.11-slim"
NODE_IMAGE = "node:22-bookworm-slim"
# A volume cannot be renamed once it is full. An empty one with this after its name says so.
READY = "-ready"

_known_volumes: dict[HarnessProgram | None, str] = {}


def _script() -> str:
    return Path(toolkit_script.__file__).read_text("utf-8")


@contextmanager
def _naming_a_full_disk(entry: Path) -> Iterator[None]:
    """copytree keeps only the words of its errors."""
    try:
        yield
    except shutil.Error:
        check_room(entry)
        raise


def host_toolkit() -> Path:
    """A folder whose entries go under TOOLS, made from the Python that runs Heldout."""

    def make(entry: Path) -> None:
        (entry / "tools").mkdir()
        try:
            with _naming_a_full_disk(entry):
                toolkit_script.copy_python(entry / "tools")
        except subprocess.CalledProcessError as error:
            raise Unavailable(f"A copy of {sys.executable} does not run: {error}") from None

    key = key_of(_script(), sys.version, sys.base_prefix)
    return cached(key, "Heldout's own Python", make) / "tools"


def host_harness(program: HarnessProgram) -> Path:
    """A folder for HARNESS, with a copy of a program of this machine's."""
    source, node = program.source or Path(), node_on_path()

    def make(entry: Path) -> None:
        with _naming_a_full_disk(entry):
            toolkit_script.copy_program(source, node, entry / "harness")

    package = toolkit_script.package_of(source.resolve())
    # npm gives all files one time of modification.
    changes = [(str(path), path.stat().st_ctime_ns) for path in (source, node, package) if path]
    return cached(key_of(_script(), changes), f"The harness {program.name}", make) / "harness"


def docker_volume(config: SandboxConfig, on_event: OnEvent = ignore) -> str:
    """The name of a volume to mount read-only at TOOLS. The first call may take a while."""
    program = config.copied
    package = program and program.package

    def fill(run: list[str]) -> None:
        docker(*run, "--network=none", PYTHON_IMAGE, "python3", "-ISc", _script(), TOOLS)
        if program and package:
            on_event(Notice(f"Installing {package} for Docker."))
            _install(run, program.name, package)

    if program not in _known_volumes:
        key = key_of(_script(), PYTHON_IMAGE, package and (NODE_IMAGE, package))
        _known_volumes[program] = _made_once(key, fill)
    return _known_volumes[program]


def _install(run: list[str], name: str, package: str) -> None:
    settings = build_settings()
    files = {path: content.decode() for path, content in settings.files.items()}
    try:
        docker(
            *(*run, "--network=host", "--interactive", "--log-driver=none", NODE_IMAGE),
            *(OWN_PYTHON, "-ISc", _script(), HARNESS, name, package),
            input=json.dumps([settings.variables, files]).encode(),
        )
    except DockerFailed as error:
        said = settings.masked(str(error))
        raise Refused(f"{package} could not be installed from npm. {said}") from None


def _made_once(key: str, fill: Callable[[list[str]], None]) -> str:
    start = f"heldout-toolkit-{key}-"
    with writing_to(f"The disk of {builds_folder()}"), locked(key):
        names = [name for name in _volumes() if name.startswith(start)]
        if ready := next((name for name in names if name + READY in names), None):
            return ready
        _remove(names)
        name = start + uuid.uuid4().hex[:8]
        mount = f'type=volume,src={name},dst={TOOLS},volume-nocopy,"volume-label={_label()}"'
        run = ["run", "--rm", "--user=0", "--entrypoint=", f"--label={runner_label()}"]
        try:
            fill([*run, f"--mount={mount}"])
            docker("volume", "create", f"--label={_label()}", name + READY)
        except BaseException:
            _remove([name])
            raise
        return name


def _label() -> str:
    """Each cache has its own volumes, so that clearing one takes none from another's run."""
    return f"heldout.toolkit={key_of(socket.gethostname(), str(builds_folder()))}"


def _volumes() -> list[str]:
    return sorted(docker("volume", "ls", "--quiet", f"--filter=label={_label()}").split())


def _remove(names: list[str]) -> None:
    """Docker keeps a volume that a container has."""
    if names:
        with suppress(DockerFailed):
            docker("volume", "rm", *names)


def own_volumes() -> list[str]:
    """Half-made ones too. Raises `Unavailable` if there is no engine."""
    return [name for name in _volumes() if not name.endswith(READY)]


def remove_volumes() -> None:
    _remove(_volumes())
    _known_volumes.clear()
