"""Builds a task's environment as a Docker image."""

import io
import json
import os
import re
import secrets
import shlex
import shutil
import subprocess
import tarfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO, Any

from heldout.disk import temporary_file, writing_to
from heldout.running.host.build_cache import builds_folder, key_of
from heldout.running.host.build_settings import FOLDER, build_settings
from heldout.running.host.docker_cli import (
    DEFAULT_IMAGE,
    DockerFailed,
    clear_leftovers,
    docker,
    full_disk,
    runner_label,
)
from heldout.running.host.scratch import scratch_folder
from heldout.running.sandboxes.config import AGENT_ID, WORKSPACE, BuildFailed, variables_from_setup
from heldout.running.sandboxes.docker.compose_file import builds_main
from heldout.suites.environment import Environment, script_text

SETUP = Path(__file__).with_name("image_setup.sh")
# Where that script leaves what it has found.
NOTES = "/etc/heldout"
# Docker gives these to a Dockerfile's commands, and keeps them out of the image's history.
PROXY_VARIABLES = ("http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy")


@dataclass(frozen=True)
class Image:
    id: str
    # Diff IDs, from the bottom up.
    layers: tuple[str, ...]
    variables: tuple[tuple[str, str], ...]
    folder: str
    user: str | None
    read_only: tuple[str, ...] = ()
    entrypoint: tuple[str, ...] = ()


def build_image(
    environment: Environment, inputs: Path | None, rest: Path | None, log: Path
) -> Image:
    """The build sees the workspace's files in `inputs`. Those in `rest` go over its result."""
    clear_leftovers()
    with scratch_folder("heldout-build-") as scratch:
        base = _system(environment, inputs, scratch, log)
        if environment.is_open:
            if rest:
                folder = environment.folder or described(base).folder
                lines = [f"FROM {base}", f"COPY {json.dumps(['rest/', folder])}"]
                base = _build_from(lines, {"rest": rest}, [], "Copying the workspace", scratch, log)
            return described(base)
        return _for_agent(base, environment.setup, inputs, rest, scratch, log)


def _ready_image(environment: Environment) -> str | None:
    """Where a Compose file has the system, the sandbox puts that in the default image's place."""
    if environment.dockerfile and not (environment.compose and builds_main(environment.compose)):
        return None
    return environment.image or DEFAULT_IMAGE


def proxy_arguments() -> dict[str, str]:
    variables = build_settings().variables
    return {name: variables[name] for name in variables if name.lower() in PROXY_VARIABLES}


def _system(environment: Environment, inputs: Path | None, scratch: Path, log: Path) -> str:
    """A name for the image on which the rest is built."""
    if name := _ready_image(environment):
        _pulled(name)
        return name
    (empty := scratch / "empty").mkdir()
    proxies = proxy_arguments()
    arguments = [f"--file={environment.dockerfile}", *(f"--build-arg={name}" for name in proxies)]
    context = (environment.context or inputs or empty).absolute()
    return _build([*arguments, str(context)], "Dockerfile", scratch, log, variables=proxies)


def _for_agent(
    base: str, setup: Path | None, inputs: Path | None, rest: Path | None, scratch: Path, log: Path
) -> Image:
    (scripts := scratch / "scripts").mkdir()
    shutil.copyfile(SETUP, scripts / SETUP.name)
    mounts, arguments = ["--mount=type=bind,source=scripts,target=/run/heldout-setup"], []
    if setup:
        script = script_text(setup).encode(errors="surrogateescape")
        (scripts / "setup.sh").write_bytes(script)
        (scripts / "generation").write_text(_generation())
        # As secrets, which stay neither in the image nor in Docker's cache.
        for number, (path, content) in enumerate(_settings_files().items()):
            (source := scratch / f"secret-{number}").write_bytes(content)
            mounts.append(f"--mount=type=secret,id={source.name},target={path},mode=0444")
            arguments.append(f"--secret=id={source.name},src={source}")
    lines = [
        f"FROM {base}",
        "USER 0:0",
        *([f"COPY inputs/ {WORKSPACE}/"] if inputs else []),
        f'RUN {" ".join(mounts)} ["/bin/sh", "/run/heldout-setup/{SETUP.name}"]',
        *([f"COPY --chown={AGENT_ID}:{AGENT_ID} rest/ {WORKSPACE}/"] if rest else []),
        f"USER {AGENT_ID}:{AGENT_ID}",
        f"WORKDIR {WORKSPACE}",
        "ENTRYPOINT []",
    ]
    parts = {"scripts": scripts, "inputs": inputs, "rest": rest}
    step = "setup.sh" if setup else "Adding the agent's user"
    image = described(_build_from(lines, parts, arguments, step, scratch, log))
    copy_out(image.id, NOTES, notes := scratch / "notes")
    added = variables_from_setup((notes / "variables").read_text("utf-8", "replace"))
    variables = dict(image.variables) | dict(added)
    programs = set(map(PurePosixPath, (notes / "read-only").read_text("utf-8").splitlines()))
    outermost = sorted(str(path) for path in programs if programs.isdisjoint(path.parents))
    return replace(image, variables=tuple(variables.items()), read_only=tuple(outermost), user=None)


def _settings_files() -> dict[str, bytes]:
    settings = build_settings()
    # With env, since npm has names that a shell cannot export.
    pairs = shlex.join(f"{name}={value}" for name, value in settings.variables.items())
    files = {f"{FOLDER}/with-variables": f'exec env {pairs} "$@"'.encode(), **settings.files}
    if logins := settings.secrets():
        files[f"{FOLDER}/logins"] = "\n".join(logins).encode()
    return files


def _generation() -> str:
    """Changes when the cache is cleared, so that Docker's own cache runs setup.sh again."""
    with writing_to(f"The disk of {builds_folder()}"):
        builds_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            _generation_link().symlink_to(secrets.token_hex(8))
    return str(_generation_link().readlink())


def _generation_link() -> Path:
    return builds_folder().with_name("docker-generation")


def _build_from(
    lines: list[str],
    parts: Mapping[str, Path | None],
    arguments: list[str],
    step: str,
    scratch: Path,
    log: Path,
) -> str:
    """With an archive for the context, so that no .dockerignore in the workspace has a say."""
    (dockerfile := scratch / "Dockerfile").write_text("\n".join(lines))
    with temporary_file() as context:
        # Docker takes an archive in the default format for a Dockerfile.
        with tarfile.open(fileobj=context, mode="w", format=tarfile.GNU_FORMAT) as archive:
            for name, source in {"Dockerfile": dockerfile, **parts}.items():
                if source:
                    archive.add(source.resolve(), name)
        context.seek(0)
        return _build([*arguments, "-"], step, scratch, log, context=context)


def _build(
    arguments: list[str],
    step: str,
    scratch: Path,
    log: Path,
    *,
    variables: Mapping[str, str] | None = None,
    context: IO[bytes] | None = None,
) -> str:
    """The new image's name."""
    command = ["docker", "build", "--network=host", "--progress=plain", "--load"]
    command += ["--provenance=false", "--label=heldout.build=1", f"--iidfile={scratch / 'id'}"]
    with log.open("ab") as output, _until_runner_ends() as (guard, lifeline):
        code = subprocess.run(
            [*guard, *command, *arguments],
            stdin=context or subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[lifeline],
            env={**os.environ, **(variables or {}), "DOCKER_BUILDKIT": "1"},
            start_new_session=True,
        ).returncode
    if code:
        said = log.read_text("utf-8", "replace")
        exits = re.findall(r"did not complete successfully: exit code: (\d+)", said)
        why = f"exited with code {exits[-1]}" if exits else "could not be built"
        if full := full_disk(said[-5000:]):
            raise DockerFailed(full)
        _drop_summary(log, said, step)
        raise BuildFailed(step, why)
    image = (scratch / "id").read_text().strip()
    name = f"{repository()}:{image.removeprefix('sha256:')[:20]}"
    docker("tag", image, name)
    return name


def _drop_summary(log: Path, said: str, step: str) -> None:
    """Docker ends by quoting the Dockerfile, which is of no use where Heldout wrote that."""
    if step != "Dockerfile" and (end := re.search(r"^#\d+ ERROR: process ", said, re.MULTILINE)):
        log.write_text(said[: end.start()], "utf-8")


@contextmanager
def _until_runner_ends() -> Iterator[tuple[list[str], int]]:
    """The start of a command that ends its own session once the pipe closes, and that pipe."""
    reader, writer = os.pipe()
    script = f'(read _ <&{reader}; kill 0) >/dev/null 2>&1 & exec "$@"'
    try:
        yield ["bash", "-c", script, "-"], reader
    finally:
        os.close(reader)
        os.close(writer)


def repository() -> str:
    """Each cache has its own, since several users may share an engine."""
    return f"heldout-{key_of(str(builds_folder()))[:8]}"


def _facts(name: str) -> dict[str, Any] | None:
    try:
        return dict(json.loads(docker("image", "inspect", "--", name))[0])
    except DockerFailed as error:
        if "no such image" in str(error).lower():
            return None
        raise


def _pulled(name: str) -> dict[str, Any]:
    try:
        if facts := _facts(name):
            return facts
        docker("pull", "--quiet", "--", name)
    except DockerFailed as error:
        raise BuildFailed(f"The image {name}", f"could not be had. {error}") from None
    return _facts(name) or {}


def described(name: str) -> Image:
    facts = _pulled(name)
    config = facts.get("Config") or {}
    return Image(
        id=facts["Id"],
        layers=tuple(facts["RootFS"].get("Layers") or ()),
        variables=tuple(line.partition("=")[::2] for line in config.get("Env") or ()),
        folder=config.get("WorkingDir") or "/",
        user=config.get("User") or None,
        entrypoint=tuple(config.get("Entrypoint") or ()),
    )


def image_ids(environment: Environment) -> list[str]:
    """Of the images on which it is built. Those that the engine lacks are pulled."""
    if name := _ready_image(environment):
        return [_pulled(name)["Id"]]
    assert environment.dockerfile
    ids = []
    for name in _base_names(environment.dockerfile.read_text("utf-8-sig", "replace")):
        try:
            ids.append(_pulled(name)["Id"])
        except BuildFailed:
            # It may be in a stage that the build skips. If not, the build says so.
            ids.append(name)
    return ids


def _base_names(dockerfile: str) -> list[str]:
    defaults: dict[str, str] = {}
    names, stages, has_begun = [], {"scratch"}, False

    def value_of(variable: re.Match[str]) -> str:
        return defaults.get(variable[1], "").strip("\"'") or variable[2] or ""

    # Text in a here-document may begin with "from" too.
    text = re.sub(r"(?ms)<<-?[\"']?(\w+)[\"']?.*?^\s*\1\s*$", "", dockerfile)
    for line in re.sub(r"\\[ \t]*\n", " ", re.sub(r"(?m)^\s*#.*\n", "", text)).splitlines():
        match [word for word in line.split() if not word.startswith("--")]:
            case [verb, *pairs] if verb.upper() == "ARG" and not has_begun:
                defaults |= {pair.partition("=")[0]: pair.partition("=")[2] for pair in pairs}
            case [verb, name, *alias] if verb.upper() == "FROM":
                name = re.sub(r"\$\{?(\w+)(?::?-([^}]*))?\}?", value_of, name)
                if name.lower() not in stages:
                    names.append(name)
                stages.update(word.lower() for word in alias[1:])
                has_begun = True
    return names


def has_image(id: str) -> bool:
    return _facts(id) is not None


@contextmanager
def save(id: str) -> Iterator[IO[bytes]]:
    """The image as `docker save` writes it."""
    with _output_of("save", id) as stream:
        yield stream


@contextmanager
def _output_of(*arguments: str) -> Iterator[IO[bytes]]:
    with subprocess.Popen(
        ["docker", *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert isinstance(process.stdout, io.BufferedReader)
        assert process.stderr
        if process.stdout.peek(1):
            yield process.stdout
            while process.stdout.read(2**20):
                pass
        said = process.stderr.read().decode(errors="replace").strip()
    if process.returncode:
        raise DockerFailed(full_disk(said) or f"`docker {arguments[0]}` says: {said}")


def copy_out(id: str, path: str, destination: Path) -> None:
    """Copies what the image's folder holds, if it has one. Links are copied as links."""

    def as_own(entry: tarfile.TarInfo, folder: str) -> tarfile.TarInfo | None:
        if entry.isdev():
            return None
        # Only a symbolic link may point outside, and neither filter writes through one.
        entry = (tarfile.tar_filter if entry.issym() else tarfile.data_filter)(entry, folder)
        entry.uid, entry.gid, entry.uname, entry.gname = os.getuid(), os.getgid(), "", ""
        return entry

    destination.mkdir(parents=True, exist_ok=True)
    container = docker("create", "--label", runner_label(), "--network=none", id, "-").strip()
    try:
        with (
            writing_to(f"The disk of {destination}"),
            _output_of("cp", f"{container}:{path.rstrip('/')}/.", "-") as stream,
            tarfile.open(fileobj=stream, mode="r|") as archive,
        ):
            archive.extractall(destination, filter=as_own)
    except DockerFailed as error:
        if "could not find the file" not in str(error).lower():
            raise
    finally:
        docker("rm", "--volumes", container)


def own_images() -> list[tuple[str, str]]:
    """The name and size of each image that was built for this cache."""
    form = "{{.Repository}}:{{.Tag}} {{.Size}}"
    lines = docker("image", "ls", "--format", form, repository()).splitlines()
    return [line.partition(" ")[::2] for line in lines]


def remove_images() -> None:
    clear_leftovers()
    _generation_link().unlink(missing_ok=True)
    if names := [name for name, _ in own_images()]:
        docker("image", "rm", "--force", *names)
