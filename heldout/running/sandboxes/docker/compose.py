"""Starts a Harbor task's Compose file as Harbor does, but held to the sandbox's rules."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from heldout.faults import Refused
from heldout.running.events import Notice, OnEvent, ignore
from heldout.running.host.build_cache import key_of
from heldout.running.host.docker_cli import DockerFailed, docker, runner_label
from heldout.running.sandboxes.config import OWN_PYTHON, TOOLS, BuildFailed, SandboxConfig
from heldout.running.sandboxes.docker import container, host_routes, images
from heldout.running.sandboxes.docker.compose_file import MAIN, builds_main, env_files_in
from heldout.running.sandboxes.toolkit import docker_volume

START_SECONDS = 600
# A file can quote any variable, so Compose gets only what it needs to find the engine.
KEPT_VARIABLES = ("PATH", "HOME", "SSH_AUTH_SOCK", "XDG_RUNTIME_DIR")
LOGS = {"VERIFIER_LOGS": "verifier", "AGENT_LOGS": "agent", "ARTIFACTS": "artifacts"}
# Each of these gives a container a way out.
FORBIDDEN_KEYS = ("privileged", "devices", "device_cgroup_rules", "use_api_socket", "provider")
FORBIDDEN_CAPABILITIES = {
    *("ALL", "SYS_ADMIN", "NET_ADMIN", "SYS_MODULE", "SYS_RAWIO", "SYS_TIME", "SYS_BOOT", "BPF"),
    "DAC_READ_SEARCH",
}
NAMESPACE_KEYS = ("network_mode", "pid", "ipc", "uts", "userns_mode", "cgroup")
OWN_NAMESPACES = ("none", "private", "shareable", "service")


@dataclass(frozen=True)
class Project:
    # With the folder, user and variables that the file gives the main service.
    config: SandboxConfig
    model: dict[str, Any]
    # Into a service, from the task's folder: what the file mounts for writing.
    copies: tuple[tuple[str, str, str], ...]

    def start(self, name: str) -> None:
        compose = partial(_compose, name, self.model, timeout=START_SECONDS)
        try:
            if self.copies:
                compose("create")
            for service, source, target in self.copies:
                docker("cp", source, f"{name}-{service}-1:{target}")
            compose("up", "--detach", "--no-recreate")
            # Not for all, since to `--wait` a service that does its work and exits has failed.
            services = self.model["services"]
            if checked := [each for each in services if "healthcheck" in services[each]]:
                compose("up", "--no-recreate", "--no-deps", "--wait", *checked)
        except DockerFailed as error:
            raise DockerFailed(f"{self.config.build.compose} did not start. {error}") from None
        if self.config.network == "all":
            for each in compose("ps", "--quiet").split():
                host_routes.forbid_host(each)

    def network_owner(self, name: str) -> str | None:
        """The container whose network the main one has, unless the file gives it none."""
        service = MAIN
        while mode := self.model["services"][service].get("network_mode"):
            if mode == "none":
                return None
            service = mode.removeprefix("service:")
        return f"{name}-{service}-1"

    def stop(self, name: str) -> None:
        _compose(name, self.model, "down", "--volumes", "--timeout=0")


def _own_variables() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if name in KEPT_VARIABLES or name.startswith("DOCKER_")
    }


def _compose(name: str, model: dict[str, Any], *command: str, timeout: int | None = None) -> str:
    return docker(
        *("compose", "--progress=quiet", f"--project-name={name}", "--project-directory=/"),
        *("--file=-", *command),
        input=json.dumps(model).replace("$", "$$").encode(),
        env=_own_variables(),
        timeout=timeout,
    )


_projects: dict[SandboxConfig, Project] = {}


def project_of(config: SandboxConfig, on_event: OnEvent = ignore) -> Project:
    """Builds the images that the file describes. Raises `Refused` for what it must not have."""
    if config not in _projects:
        _projects[config] = _new_project(config, on_event)
    return _projects[config]


def _new_project(config: SandboxConfig, on_event: OnEvent) -> Project:
    file = config.build.compose
    assert file
    model = _read(config, file)
    if faults := list(_forbidden(model, file)):
        raise Refused(f"{file} reaches out of the sandbox, with {', '.join(faults)}.")
    _build_images(config, model, file, on_event)
    config = _as_main_has_it(config, model["services"][MAIN])
    copies = tuple(_copies_for_mounts(model))
    _confine(config, model)
    _serve_from(config, model)
    return Project(config, model, copies)


def _tasks_variables(config: SandboxConfig) -> dict[str, str]:
    of_image = container.described(str(config.build.image)).variables
    return dict(pair for pair in config.build.variables if pair not in of_image)


def _read(config: SandboxConfig, file: Path) -> dict[str, Any]:
    image, folder = str(config.build.image), file.parent.resolve()
    memory = f"{config.limits.memory_mb}M"
    base = {"services": {MAIN: {"image": image, "command": container.IDLE}}}
    variables = _tasks_variables(config) | _own_variables()
    variables |= {"MAIN_IMAGE_NAME": image, "PREBUILT_IMAGE_NAME": image, "MEMORY": memory}
    variables |= {"CONTEXT_DIR": str(folder), "CPUS": "0"}
    for name, place in LOGS.items():
        # As if in the task's folder, where there is nothing to copy: so each is an empty volume.
        variables[f"HOST_{name}_PATH"] = str(folder / ".logs" / place)
        variables[f"ENV_{name}_PATH"] = f"/logs/{place}"
    try:
        text = docker(
            *("compose", "--project-name=heldout", f"--project-directory={folder}"),
            *("--file=-", f"--file={file.resolve()}", "config", "--format=json"),
            input=json.dumps(base).encode(),
            env=variables,
        )
    except DockerFailed as error:
        raise Refused(f"{file} cannot be read. {error}") from None
    return dict(json.loads(text.replace("$$", "$")))


def _forbidden(model: dict[str, Any], file: Path) -> Iterator[str]:
    folder = file.parent.resolve()

    def is_outside(path: str, top: Path = folder) -> bool:
        return not (folder / Path(path).expanduser()).resolve().is_relative_to(top)

    yield from (f"the env_file {path}" for path in env_files_in(file) if is_outside(path))
    for name, service in model["services"].items():
        if is_outside(context := service.get("build", {}).get("context", "."), folder.parent):
            yield f"a build from {context} in {name}"
        yield from (f"{key} in {name}" for key in FORBIDDEN_KEYS if service.get(key))
        added = {each.upper().removeprefix("CAP_") for each in service.get("cap_add", ())}
        yield from (f"cap_add {each} in {name}" for each in sorted(added & FORBIDDEN_CAPABILITIES))
        for key in NAMESPACE_KEYS:
            if service.get(key, "none").partition(":")[0] not in OWN_NAMESPACES:
                yield f"{key}: {service[key]} in {name}"
        if any(each.startswith("container:") for each in service.get("volumes_from", ())):
            yield f"volumes_from a container in {name}"
        for mount in service.get("volumes", ()):
            if mount["type"] == "bind" and is_outside(mount["source"]):
                yield f"a mount of {mount['source']} in {name}"
    for kind in ("networks", "volumes", "secrets", "configs"):
        for name, entry in model.get(kind, {}).items():
            is_plain = entry.get("driver", "local") in ("bridge", "local")
            is_plain &= kind != "volumes" or not entry.get("driver_opts")
            if entry.get("external") or not is_plain or is_outside(entry.get("file", str(folder))):
                yield f"{name} under {kind}"


def _build_images(
    config: SandboxConfig, model: dict[str, Any], file: Path, on_event: OnEvent
) -> None:
    main, folder = model["services"][MAIN], file.parent.resolve()
    if (folder / "Dockerfile").exists() and not builds_main(file):
        main.pop("build", None)
        main["image"] = config.build.image
    for service in model["services"].values():
        service.pop("pull_policy", None)
    built = {name: each for name, each in model["services"].items() if "build" in each}
    renamed = {}
    for name, service in built.items():
        image = f"{images.repository()}:{key_of(str(folder), name)}"
        renamed[service.get("image")], service["image"] = image, image
        arguments = images.proxy_arguments() | service["build"].get("args", {})
        service["build"] |= {"network": "host", "args": arguments}
    for name, service in model["services"].items():
        if name != MAIN:
            service["image"] = renamed.get(service["image"], service["image"])
    try:
        if built:
            on_event(Notice(f"Building the services of {file}."))
            _compose("heldout", model, "build", *built)
        for service in model["services"].values():
            service.pop("build", None)
            images.described(service["image"])
    except (DockerFailed, BuildFailed) as error:
        raise Refused(f"{file} could not be built. {error}") from None


def _as_main_has_it(config: SandboxConfig, main: dict[str, Any]) -> SandboxConfig:
    """What the task itself says goes first, then the file, then the image."""
    build, image = config.build, images.described(main["image"])
    usual = container.described(str(build.image))
    given = {
        name: value for name, value in main.get("environment", {}).items() if value is not None
    }
    update: dict[str, Any] = {
        "image": image.id,
        "variables": tuple((dict(image.variables) | given | _tasks_variables(config)).items()),
    }
    if build.folder == usual.folder:
        update["folder"] = main.get("working_dir", image.folder)
    if build.user == usual.user:
        update["user"] = main.get("user", image.user)
    if build.image_user:
        update["image_user"] = main.get("user", image.user) or "0"
    return config.model_copy(update={"build": build.model_copy(update=update)})


def _copies_for_mounts(model: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """An attempt's writes must not reach the task's folder, so it gets copies in their place."""
    volumes = model.setdefault("volumes", {})
    for name, service in model["services"].items():
        for mount in list(service.get("volumes", ())):
            if mount["type"] != "bind":
                continue
            source = Path(mount["source"]).resolve()
            if mount.get("read_only") and source.exists():
                continue
            service["volumes"].remove(mount)
            if source.is_file():
                yield name, str(source), mount["target"]
                continue
            volume = f"copy-{key_of(str(source))}"
            if volume not in volumes and source.is_dir():
                yield name, f"{source}/.", mount["target"]
            volumes[volume] = {}
            shared = {"type": "volume", "source": volume, "volume": {"nocopy": True}}
            service["volumes"].append(shared | {"target": mount["target"]})


def _confine(config: SandboxConfig, model: dict[str, Any]) -> None:
    """Leaves out the names and ports that attempts would share, and closes the networks."""
    label = dict([runner_label().split("=", 1)])
    model.pop("name", None)
    for entry in (*model.get("networks", {}).values(), *model["volumes"].values()):
        entry.pop("name", None)
        entry["labels"] = label
    for entry in model.get("networks", {}).values():
        entry |= {"enable_ipv6": False, "driver_opts": {}}
        if config.network != "all" or entry.get("internal"):
            # An internal network alone still reaches the host, at the bridge's address.
            options = {"com.docker.network.bridge.inhibit_ipv4": "true"}
            entry |= {"internal": True, "driver_opts": options}
    for service in model["services"].values():
        service.pop("ports", None)
        service["labels"] = service.get("labels", {}) | label
        dropped = [*service.get("cap_drop", ()), *host_routes.dropped_capabilities(config)]
        service["cap_drop"] = sorted(set(dropped))
        if alias := service.pop("container_name", None):
            for name, joined in service.get("networks", {}).items():
                aliases = [*(joined or {}).get("aliases", ()), alias]
                service["networks"][name] = (joined or {}) | {"aliases": aliases}


def _serve_from(config: SandboxConfig, model: dict[str, Any]) -> None:
    """Makes the server the main container's first process, which starts what the file asks for."""
    main, limits = model["services"][MAIN], config.limits
    entrypoint = main.get("entrypoint")
    if entrypoint is None:
        entrypoint = container.described(str(config.build.image)).entrypoint
    own_command = (*entrypoint, *(main.get("command") or ()))
    model["volumes"]["heldout-toolkit"] = {"external": True, "name": docker_volume(config)}
    toolkit = {"type": "volume", "source": "heldout-toolkit", "target": TOOLS, "read_only": True}
    variables = dict(config.build.variables)
    # With no capabilities it could not become the task's user.
    if "ALL" in main["cap_drop"]:
        main["cap_add"] = sorted({*main.get("cap_add", ()), "SETUID", "SETGID", "KILL"})
    main |= {
        "entrypoint": [OWN_PYTHON],
        "command": container.SERVE,
        "environment": variables
        | {container.PROGRAM: container.program(config.build, own_command)},
        "user": "0:0",
        "working_dir": config.build.folder,
        "volumes": [*main.get("volumes", ()), toolkit | {"volume": {"nocopy": True}}],
        "tmpfs": [*main.get("tmpfs", ()), container.grading_mount(limits)],
        "stdin_open": True,
        "tty": False,
        "init": False,
        "restart": "no",
        "logging": {"driver": "none"},
    }
    own_limits = main.get("deploy", {}).get("resources", {}).get("limits")
    if own_limits is None:
        main.setdefault("mem_limit", f"{limits.memory_mb}m")
        main.setdefault("pids_limit", limits.processes)
        if "cpus" not in main:
            main.setdefault("cpu_quota", limits.cpu_quota)
    else:
        own_limits.setdefault("memory", main.get("mem_limit", f"{limits.memory_mb}m"))
        own_limits.setdefault("pids", main.get("pids_limit", limits.processes))
