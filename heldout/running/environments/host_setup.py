"""Runs a setup.sh in bubblewrap, on this machine's system, and keeps what it leaves as a layer."""

import json
import os
import platform
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import anyio

from heldout.running.environments.layers import empty_system, layer
from heldout.running.host.build_cache import key_of
from heldout.running.host.build_settings import FOLDER, build_settings
from heldout.running.sandboxes.bubblewrap.mounts import variables_of
from heldout.running.sandboxes.bubblewrap.overlays import LayerDraft
from heldout.running.sandboxes.bubblewrap.sandbox import BubblewrapSandbox
from heldout.running.sandboxes.config import (
    GRADING,
    Build,
    BuildFailed,
    SandboxConfig,
    SandboxLimits,
    variables_from_setup,
)
from heldout.running.sandboxes.host_files import node_on_path
from heldout.running.sandboxes.overlay_files import LOCAL, ROOT, is_folder, roots_of, shown_at

VENV = "/opt/venv"
_FACTS = "facts.json"
# Only a fork bomb should meet these.
_LIMITS = SandboxLimits(processes=16_384, memory_mb=10_000_000)
# They are of no use with no network, and may hold an index's address.
_DOWNLOADS = ".cache/pip .cache/uv .cache/pypoetry/cache .npm/_cacache .npm/_logs"
_NOT_THE_AGENTS = {"usr", "etc", "dev", "proc", "grading"}
# Each folder of programs takes a mount. Past this many, deep ones go with a folder above them.
_MOST_MOUNTS = 50
_LEAST_DEPTH = 5


@dataclass(frozen=True)
class SetupRunner:
    hidden: tuple[Path, ...]
    log: Path
    before_step: Callable[[str], None]

    def python_system(self) -> Build:
        """This machine's system, with a Python that has no packages but pip."""
        make = f"{shlex.quote(os.path.realpath(sys.executable))} -m venv --clear"
        # Debian's Python cannot install pip by itself.
        script = f"{make} {VENV} || {make} --without-pip {VENV}\n"
        path = f"{VENV}/bin:{variables_of(Build())['PATH']}"
        variables = (("PATH", path), ("VIRTUAL_ENV", VENV))
        bare = Build(layers=(empty_system(),), is_own=True, variables=variables)
        # What is compiled against one system or Node does not run on another.
        node = node_on_path()
        system = (sys.version, platform.libc_ver(), node and (str(node), node.stat().st_size))
        return self.after(bare, script, "An empty Python", system)

    def after(self, below: Build, script: str, label: str, *inputs: object) -> Build:
        key = key_of([each.name for each in below.layers], script, inputs)

        def fill(entry: Path) -> None:
            self.before_step(key)
            config = SandboxConfig(limits=_LIMITS, build=below, hidden=self.hidden)
            _set_up(config, script, self.log, entry)

        top = layer(key, label, fill)
        facts = json.loads((top / _FACTS).read_text())
        update = {
            "layers": (top, *below.layers),
            "variables": tuple((dict(below.variables) | facts["variables"]).items()),
        }
        return below.model_copy(update=update)


def for_attempts(build: Build) -> Build:
    roots = roots_of(build.layers)

    def folders(paths: set[str]) -> tuple[str, ...]:
        return tuple(path for path in sorted(paths) if is_folder(shown_at(roots, path)))

    names = {path.name for root in roots for path in root.iterdir()} - _NOT_THE_AGENTS
    listed = (file for each in build.layers if (file := each / _FACTS).exists())
    programs = {path for file in listed for path in json.loads(file.read_text())["programs"]}
    writable = folders({f"/{name}" for name in names})
    return build.model_copy(update={"writable": writable, "read_only": folders(programs)})


def _set_up(config: SandboxConfig, script: str, log: Path, entry: Path) -> None:
    settings, left = build_settings(), f"{GRADING}/variables"
    files = {**settings.files, f"{FOLDER}/setup.sh": os.fsencode(script)}
    # So that `npm install --global` has a place, wherever Node is.
    variables = {**settings.variables, "HELDOUT_ENV": left, "NPM_CONFIG_PREFIX": VENV}

    async def run() -> str:
        sandbox = await BubblewrapSandbox.start(config, LayerDraft(entry, FOLDER, files))
        try:
            await sandbox.write_file(left, "")
            with log.open("ab") as output:
                # The sandbox's user must be able to open it again, as /dev/stderr.
                os.fchmod(output.fileno(), 0o666)
                # Under this name, `cd "$(dirname "$0")"` stays in the workspace.
                command = ["bash", "-ec", f". {FOLDER}/setup.sh", "./setup.sh"]
                if code := await sandbox.run_to_log(command, variables, output.fileno()):
                    raise BuildFailed("setup.sh", f"exited with code {code}")
            await sandbox.end_processes()
            await sandbox.exec(["sh", "-c", f"cd && rm -rf {_DOWNLOADS}"])
            return (await sandbox.read_file(left, text=False)).decode(errors="replace")
        finally:
            await sandbox.close()

    facts = {"variables": variables_from_setup(anyio.run(run)), "programs": _few(entry / ROOT)}
    (entry / _FACTS).write_text(json.dumps(facts))
    _refuse_logins(entry, settings.secrets())


def _few(root: Path) -> list[str]:
    folders = set(_programs(root))
    depth = max((len(path.parents) for path in folders), default=0)
    while len(folders) > _MOST_MOUNTS and depth > _LEAST_DEPTH:
        folders = {path.parent if len(path.parents) == depth else path for path in folders}
        depth -= 1
    return sorted(str(path) for path in folders if folders.isdisjoint(path.parents))


def _programs(root: Path) -> Iterator[PurePosixPath]:
    """The folders of installed programs outside the workspace, which a grader may run."""
    for folder, folders, files in os.walk(root):
        path = PurePosixPath("/", os.path.relpath(folder, root))
        is_prefix = "pyvenv.cfg" in files or "conda-meta" in folders or str(path) == VENV
        # As `pip install --target` leaves it.
        is_prefix |= any(name.endswith(".dist-info") for name in folders)
        if len(path.parts) == 1:
            folders[:] = set(folders) - _NOT_THE_AGENTS - {"workspace"}
        elif is_prefix or path.name in ("bin", "site-packages", "node_modules"):
            folders.clear()
            yield path


def _refuse_logins(entry: Path, logins: list[str]) -> None:
    if not logins:
        return
    command = ["grep", "--recursive", "--devices=skip", "-lFf-", ROOT, LOCAL, _FACTS]
    found = subprocess.run(
        command, input="\n".join(logins).encode(), capture_output=True, cwd=entry
    )
    if holders := os.fsdecode(found.stdout).splitlines():
        path = holders[0].removeprefix(ROOT).replace(_FACTS, "$HELDOUT_ENV")
        why = f"left the login of a proxy or package index in {path}, where an agent could read it"
        raise BuildFailed("setup.sh", why)
