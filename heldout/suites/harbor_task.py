"""A task's folder in Harbor's format, and what its Compose file may not take from the host."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from heldout.credentials import mask_text
from heldout.faults import Faults, quoted, read_file
from heldout.suites.documents import check_document, decode_document, parse_toml
from heldout.suites.environment import Environment, leads_outside
from heldout.suites.harbor_config import EnvironmentTable, HarborConfig
from heldout.suites.manifest import Network, RunTable, TaskSpec
from heldout.traces.model import table

CONFIG = "task.toml"
INSTRUCTION = "instruction.md"
COMPOSE = "docker-compose.yaml"
_CANARY_LINES = re.compile(r"(?i)\A(?:[ \t]*(?:<!--.*canary.*-->|#.*canary.*)[ \t]*(?:\n|\Z))+")
# Harbor fills these in from the variables of the machine that it runs on.
_FROM_HOST = re.compile(r"\$\{(?P<name>[^}:]+)(?::-(?P<default>.*))?\}")
_NATIVE_KEYS = (
    *("answers", "reference", "trap", "services", "must_pass", "whole_history"),
    *("image", "setup_inputs"),
)


def is_harbor_task(folder: Path) -> bool:
    return (folder / CONFIG).is_file()


def without_canary(instruction: str) -> str:
    return _CANARY_LINES.sub("", instruction)


def read_config(folder: Path) -> HarborConfig:
    subject = str(folder / CONFIG)
    table = parse_toml(decode_document(read_file(folder / CONFIG), subject), subject)
    return check_document(table, HarborConfig, subject)


def wanted_variables(config: HarborConfig) -> dict[str, str]:
    """The host's variables that the task cannot do without, each with a key that asks for it."""
    return {
        found["name"]: f"{place}.{name}"
        for place, table in config.variable_tables()
        for name, value in table.items()
        if (found := _FROM_HOST.fullmatch(value)) and found["default"] is None
    }


@dataclass(frozen=True)
class HarborTask:
    folder: Path
    config: HarborConfig
    spec: TaskSpec
    run: RunTable

    @property
    def has_solution(self) -> bool:
        return (self.folder / "solution/solve.sh").is_file()

    @property
    def network(self) -> Network:
        return self.spec.network or self.run.network or "none"

    @property
    def networks(self) -> list[Network]:
        """Those that task.toml allows, from the narrowest."""
        config, networks = self.config, list[Network](["none"])
        if self._verifier_may_connect:
            networks.append("grader")
        # In a shared sandbox, what is open for the agent stays open for the verifier.
        if config.agent.is_online(config.environment.allows_network) and (
            self._verifier_may_connect or config.verifier.is_separate
        ):
            networks.append("all")
        return networks

    @property
    def _verifier_may_connect(self) -> bool:
        return self.config.verifier.is_online(self.verifier_table.allows_network)

    @cached_property
    def environment(self) -> Environment:
        config, keeps = self.config, (self.spec.keep_running, self.run.keep_running, True)
        is_for_other = config.verifier.is_separate and self.network == "grader"
        return replace(
            self._environment(config.environment, "environment", config.environment.docker_image),
            user=config.agent.user,
            other_users=(config.verifier.user, *(hook.user for hook in config.verifier.collect)),
            network="none" if is_for_other else self.network,
            keep_running=next(keep for keep in keeps if keep is not None),
        )

    @property
    def verifier_table(self) -> EnvironmentTable:
        return self.config.verifier.environment or self.config.environment

    @property
    def _verifier_image(self) -> str | None:
        own = self.config.verifier.environment
        return own.docker_image if own else None

    @property
    def has_tests_in_image(self) -> bool:
        is_defined = self._verifier_image or self._has_definition("tests")
        return self.config.verifier.is_separate and bool(is_defined)

    @cached_property
    def verifier_environment(self) -> Environment | None:
        """None if the verifier runs where the agent has worked."""
        if not self.config.verifier.is_separate:
            return None
        if self.has_tests_in_image:
            found = self._environment(self.verifier_table, "tests", self._verifier_image)
        else:
            image = self.config.environment.docker_image
            found = self._environment(self.verifier_table, "environment", image)
        is_online = self.network != "none" and self._verifier_may_connect
        return replace(
            found, user=self.config.verifier.user, network="all" if is_online else "none"
        )

    @property
    def loose_files(self) -> Path | None:
        """Beside a ready image, environment/ is copied to the working folder."""
        folder = self.folder / "environment"
        return folder if folder.is_dir() and not self._has_definition("environment") else None

    def variables(self, table: Mapping[str, str]) -> dict[str, str]:
        """The manifest's `variables` stand in for the host's, which are never read."""

        def filled(value: str) -> str:
            found = _FROM_HOST.fullmatch(value)
            return self.spec.variables.get(found["name"], found["default"]) if found else value

        return {name: filled(value) for name, value in table.items()}

    def _has_definition(self, name: str) -> bool:
        return any((self.folder / name / file).is_file() for file in ("Dockerfile", COMPOSE))

    def _environment(self, table: EnvironmentTable, name: str, image: str | None) -> Environment:
        context = self.folder / name
        dockerfile, compose = context / "Dockerfile", context / COMPOSE
        return Environment(
            dockerfile=dockerfile if dockerfile.is_file() and not image else None,
            image=image,
            is_open=True,
            context=context if context.is_dir() else None,
            compose=compose if compose.is_file() else None,
            folder=table.workdir,
            variables=self.variables(table.env),
            limits=table.limits,
        )

    def faults(self) -> Iterator[tuple[str, str]]:
        """Each with the key or the file that it is about."""
        spec = self.spec
        for name in spec.model_dump(include=set(_NATIVE_KEYS), exclude_defaults=True):
            yield name, "cannot be used with a task in Harbor's format"
        if self.network not in self.networks:
            choices = " or ".join(map(repr, self.networks))
            yield "network", f"is {self.network!r}, and the task's {CONFIG} allows only {choices}"
        for name, place in wanted_variables(self.config).items():
            if name not in spec.variables:
                cause = (
                    f"asks for this machine's {quoted(name)}, which Heldout gives to no task. "
                    "State a value that is no secret in the task's `variables`"
                )
                yield f"{CONFIG}, {place}", cause
        for name, value in spec.variables.items():
            if mask_text(value) != value:
                yield f"variables.{name}", "looks like a credential, and would be in every log"
        yield from self._file_faults()

    def _file_faults(self) -> Iterator[tuple[str, str]]:
        folder = self.folder
        read = [folder / name for name in (CONFIG, INSTRUCTION, "environment", "tests", "solution")]
        read += [folder / "environment" / name for name in ("Dockerfile", COMPOSE, ".env")]
        copied = [path for name in ("tests", "solution") for path in (folder / name).rglob("*")]
        for path in (*read, *copied):
            name = str(path.relative_to(folder))
            if leads_outside(path, folder):
                yield name, "is a link to something outside the task's folder"
            elif path.is_symlink() and (not path.exists() or path.resolve() in path.parents):
                yield name, "is a link that leads nowhere, or in a circle"
            elif path.name == ".harborignore":
                yield name, "is not supported; remove it, and the files that it lists"
        for name in (f"environment/{COMPOSE}", f"tests/{COMPOSE}"):
            if (folder / name).is_file() and not leads_outside(folder / name, folder):
                yield from ((name, cause) for cause in compose_faults(folder / name, folder))
        if (folder / "trajectory.json").exists():
            yield "trajectory.json", "Heldout does not support a conversation to go on from"
        if not self.spec.prompt.strip():
            yield INSTRUCTION, "is missing or empty"
        if not self.environment.has_image:
            yield "environment/Dockerfile", f"is missing, and {CONFIG} names no docker_image"
        if not (self.has_tests_in_image or (folder / "tests/test.sh").is_file()):
            yield "tests/test.sh", "is missing"
        for name in ("tests/test.sh", "solution/solve.sh"):
            if (folder / name).is_file() and b"\r\n" in read_file(folder / name):
                yield name, "has Windows line ends, which a shell misreads; save it with LF"


def read_task(folder: Path, spec: TaskSpec, run: RunTable) -> HarborTask:
    """Refuses a task that cannot run as Harbor would run it."""
    task, faults = HarborTask(folder, read_config(folder), spec, run), Faults()
    for name, cause in task.faults():
        faults.add("", name, cause)
    faults.refuse_if_any(str(folder))
    return task


def compose_faults(file: Path, folder: Path) -> Iterator[str]:
    """Compose reads these on this machine, before the sandbox has a say."""

    def paths_in(value: object) -> list[str]:
        if isinstance(value, dict):
            value = value.get("path", list(value.values()))
        if isinstance(value, list):
            return [path for each in value for path in paths_in(each)]
        return [str(value).rpartition("=")[2]] if value else []

    text = decode_document(read_file(file), str(file))
    try:
        # This loader takes Compose's own tags, and makes only text, lists and tables.
        model = table(yaml.load(text, yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError) as error:
        yield f"is not valid YAML: {' '.join(str(error).split())}"
        return
    if "include" in model:
        yield "has `include`, which is not supported"
    if found := re.search(r"(?<!\$)\$\{?(DOCKER_\w+)", text):
        yield f"asks for this machine's {found[1]}, which Heldout gives to no task"
    for name, keys in _tables_in(model):
        if "file" in table(keys.get("extends")) or ("ssh" in keys and name != "services"):
            yield f"has `ssh`, or `extends` with a file, in {name}, which is not supported"
        for key in ("env_file", "label_file", "build", "context", "additional_contexts"):
            for path in () if key == "build" and table(keys.get(key)) else paths_in(keys.get(key)):
                path = path.replace("${CONTEXT_DIR}", ".")
                if re.search("[$~]", path) or leads_outside(file.parent / path, folder):
                    yield f"has {key} {quoted(path)} in {name}, which is outside the task's folder"


def _tables_in(value: object, name: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """At any depth, since a service may take its keys from elsewhere with YAML's `<<`."""
    for each in value if isinstance(value, list) else ():
        yield from _tables_in(each, name)
    if isinstance(value, dict):
        yield name, value
        for key, each in value.items():
            if key not in ("environment", "labels", "args", "depends_on"):
                yield from _tables_in(each, f"{name}.{key}".lstrip("."))
