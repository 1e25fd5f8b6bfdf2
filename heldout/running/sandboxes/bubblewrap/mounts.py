"""The files and variables of a bubblewrap sandbox: its build's, and those of this machine."""

import os
import sys
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from heldout.running.sandboxes import first_process
from heldout.running.sandboxes.bubblewrap.overlays import HOST_LOCAL, has_local
from heldout.running.sandboxes.config import (
    AGENT_ID,
    AGENTS_VARIABLES,
    GRADING,
    HARNESS,
    HOME,
    MEGABYTE,
    OWN_PYTHON,
    TEMPORARY,
    WORKSPACE,
    Build,
    SandboxConfig,
    variables_in_image,
)
from heldout.running.sandboxes.host_files import TOOLS_FOLDER, HostFiles, host_files, system_links
from heldout.running.sandboxes.network import network_settings, resolv_conf
from heldout.running.sandboxes.overlay_files import LOCAL, ROOT, roots_of, shown_at
from heldout.running.sandboxes.toolkit import host_harness, host_toolkit

FIRST_PROCESS = TOOLS_FOLDER / "first_process.py"
# In a mount, for the folder in which one sandbox's overlays are.
OVERLAYS = "\0"
_HOSTS_PATH = f"{TOOLS_FOLDER}/bin:/usr/local/bin:/usr/bin:/bin"
# As its only user, an image's root cannot give a file to another.
_ROOTS_VARIABLES = {"HOME": "/root", "TAR_OPTIONS": "--no-same-owner"}
_APT_AS_ROOT = {"/etc/apt/apt.conf.d/00-one-user": 'APT::Sandbox::User "root";\n'}
_SANDBOXES_OWN = set(map(Path, ("/", "/home", "/var", "/opt", "/srv", "/run", HOME, *TEMPORARY)))
_NAME_LOOKUP = ("/etc/hosts", "/etc/resolv.conf")


@dataclass(frozen=True)
class SandboxLayout:
    """bwrap's arguments, in two parts: `files` are written between them."""

    mounts: tuple[str, ...]
    sealing: tuple[str, ...]
    files: dict[str, str]
    # Those that lie on top of the build's layers.
    root_files: dict[str, str]
    # The folders that start empty, for the agent.
    empty: tuple[str, ...]
    python: str


def users_of(build: Build) -> tuple[str, ...]:
    """The names of the sandbox's one user."""
    return ("root", "0") if build.is_open else ("agent", str(AGENT_ID))


def variables_of(build: Build) -> dict[str, str]:
    if not build.image:
        return {"PATH": _HOSTS_PATH} | AGENTS_VARIABLES | dict(build.variables)
    return (_ROOTS_VARIABLES if build.is_open else {}) | variables_in_image(build)


def layout(config: SandboxConfig, *, is_building: bool = False) -> SandboxLayout:
    # The output folder may not exist yet when the first sandbox is tried.
    hidden = tuple(path for path in config.hidden if path.exists())
    return _layout(config.model_copy(update={"hidden": hidden}), is_building)


@cache
def _layout(config: SandboxConfig, is_building: bool) -> SandboxLayout:
    build, size = config.build, str(config.limits.disk_mb * MEGABYTE)
    host = _toolkit() if build.image else host_files(config)
    binds = host.binds | {FIRST_PROCESS: Path(first_process.__file__)}
    if config.copied:
        binds[Path(HARNESS)] = host_harness(config.copied)
    empty = ("/dev/shm", GRADING) if build.layers else (WORKSPACE, HOME, *TEMPORARY, GRADING)
    links = host.links if build.layers else host.links | system_links()
    sealed = [*(str(path) for path, folder in host.covers.items() if folder), "/dev"]

    steps = [(Path(path), ["--size", size, "--tmpfs", path]) for path in empty]
    if build.layers:
        steps += [(TOOLS_FOLDER, ["--tmpfs", str(TOOLS_FOLDER)]), *_overlaid(config, is_building)]
        sealed.append(str(TOOLS_FOLDER))
    # Python takes its path from files beside its program, so the agent must not add any.
    for folder in _around(host.binds):
        steps.append((folder, ["--tmpfs", str(folder)]))
        sealed.append(str(folder))
    steps += [(path, ["--ro-bind", str(source), str(path)]) for path, source in binds.items()]
    steps += [(path, ["--symlink", str(target), str(path)]) for path, target in links.items()]
    steps += [
        (path, ["--tmpfs", str(path)] if folder else ["--ro-bind", "/dev/null", str(path)])
        for path, folder in host.covers.items()
    ]
    mounts = ["--bind", f"{OVERLAYS}/{ROOT}", "/"] if build.layers else []
    mounts += ["--proc", "/proc", "--dev", "/dev"]
    # Outer paths first, so that each mount lands on top of those around it.
    for path, step in sorted(steps, key=lambda step: len(step[0].parts)):
        # Left to itself, bwrap would close these folders to all but their owner.
        mounts += ["--dir", str(path.parent), *step]

    sealed += [] if is_building or build.is_open else ["/"]
    root_files, texts = _root_files(build, is_building), dict(host.texts)
    if config.network != "none" and not is_building:
        root_files["/etc/resolv.conf"] = resolv_conf()
        texts |= {path: content.decode() for path, content in network_settings().files.items()}
    return SandboxLayout(
        tuple(mounts),
        tuple(part for path in sealed for part in ("--remount-ro", path)),
        texts if build.layers else texts | root_files,
        root_files,
        empty,
        OWN_PYTHON if build.image else os.path.realpath(sys.executable),
    )


def _around(binds: Collection[Path]) -> set[Path]:
    """The outermost folders that are there only because these are mounted below them."""
    around = set()
    for path in binds:
        above = [folder for folder in reversed(path.parents) if folder not in _SANDBOXES_OWN]
        if above and not any(map(path.is_relative_to, ("/usr", "/etc", str(TOOLS_FOLDER)))):
            around.add(above[0])
    return around - set(binds)


def _toolkit() -> HostFiles:
    return HostFiles({TOOLS_FOLDER / path.name: path for path in host_toolkit().iterdir()})


def _overlaid(config: SandboxConfig, is_building: bool) -> list[tuple[Path, list[str]]]:
    build, root = config.build, f"{OVERLAYS}/{ROOT}"
    steps = [("--bind", root + path, path) for path in build.writable]
    steps += [("--ro-bind", root + path, path) for path in build.read_only]
    if has_local(config):
        steps.append(("--bind" if is_building else "--ro-bind", f"{OVERLAYS}/{LOCAL}", HOST_LOCAL))
    return [(Path(step[-1]), list(step)) for step in steps]


def _root_files(build: Build, is_building: bool) -> dict[str, str]:
    files = {"/etc/hosts": "127.0.0.1 localhost sandbox\n"}
    if is_building:
        files |= {path: Path(path).read_text() for path in _NAME_LOOKUP if Path(path).exists()}
    if not build.image:
        # Codex CLI runs commands in this shell.
        agent = f"agent:x:{AGENT_ID}:{AGENT_ID}::{HOME}:/bin/bash\n"
        files["/etc/passwd"] = f"{agent}nobody:x:65534:65534::/:/bin/false\n"
        files["/etc/group"] = f"agent:x:{AGENT_ID}:\nnogroup:x:65534:\n"
    elif build.is_open and shown_at(roots_of(build.layers), "/etc/apt"):
        files |= _APT_AS_ROOT
    return files
