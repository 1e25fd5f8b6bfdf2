"""A Harbor task's task.toml, as far as Heldout can run it. Any other key is refused by name."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from heldout.formats.harnesses.shapes import Maybe
from heldout.suites.documents import Label, Text, TomlTable

MAIN_SERVICE = "main"
# Tasks in the wild have these above their first table. Harbor gives them no meaning.
_METADATA = re.compile(
    r"name|title|description|source|(?:schema_)?version|tags|keywords|languages|(?:sub)?category"
    r"|authors?(?:_\w+)?|difficulty|\w+_explanation|\w+_time_estimate\w*|task|metadata"
)
_MEGABYTES = {"G": 1024, "M": 1, "K": 1 / 1024}


def _unsupported(what: str) -> AfterValidator:
    def check(value: object) -> object:
        if value:
            raise ValueError(f"Heldout does not support {what}")
        return value

    return AfterValidator(check)


def _in_main(service: str | None) -> str | None:
    if service not in (None, MAIN_SERVICE):
        raise ValueError(f"Heldout collects only from the service {MAIN_SERVICE!r}")
    return service


def _size(value: object) -> object:
    if not (found := re.fullmatch(r"(\d+\.?\d*) *([GMK])", str(value).strip().upper())):
        raise ValueError("should be a size such as '2G' or '512M'")
    return int(float(found[1]) * _MEGABYTES[found[2]])


def _linux(name: str) -> str:
    if name.lower() != "linux":
        raise ValueError("Heldout runs only Linux tasks")
    return name


def _below_root(path: str) -> str:
    if ".." in path.split("/") or not path.strip("/"):
        raise ValueError("should name a file or a folder, with no '..'")
    return path


Seconds = Annotated[float, Field(gt=0, le=10**9)]
Pause = Annotated[float, Field(ge=0, le=10**9)]
Megabytes = Annotated[int, Field(ge=32, le=10**7)]
User = Annotated[Text, BeforeValidator(lambda user: str(user) if type(user) is int else user)]
Service = Annotated[str | None, AfterValidator(_in_main)]


class _Networked(TomlTable):
    network_mode: Literal["no-network", "public", "allowlist"] | None = None
    allowed_hosts: list[str] | None = None

    def is_online(self, otherwise: bool) -> bool:
        """Heldout cannot open only some hosts, so a list of them allows it nothing."""
        return otherwise if self.network_mode is None else self.network_mode == "public"


class Healthcheck(TomlTable):
    command: Text
    interval_sec: Pause = 5
    timeout_sec: Seconds = 30
    start_period_sec: Pause = 0
    start_interval_sec: Pause = 5
    retries: int = 3


class EnvironmentTable(_Networked):
    build_timeout_sec: Seconds = 600
    docker_image: Text | None = None
    workdir: Text | None = None
    env: dict[str, Text] = {}
    healthcheck: Healthcheck | None = None
    allow_internet: bool = True
    cpus: Annotated[float, Field(ge=0.01, le=10**4)] | None = None
    memory_mb: Megabytes | None = None
    storage_mb: Megabytes | None = None
    # The older names of those two.
    memory: Annotated[Megabytes, BeforeValidator(_size)] | None = None
    storage: Annotated[Megabytes, BeforeValidator(_size)] | None = None
    os: Annotated[str, AfterValidator(_linux)] = "linux"
    gpus: Annotated[Any, _unsupported("GPUs")] = None
    gpu_types: Annotated[Any, _unsupported("GPUs")] = None
    tpu: Annotated[Any, _unsupported("TPUs")] = None
    mcp_servers: Annotated[Any, _unsupported("a Harbor task's MCP servers")] = None
    skills_dir: Annotated[Any, _unsupported("a Harbor task's skills")] = None

    @property
    def allows_network(self) -> bool:
        return self.is_online(self.allow_internet and self.allowed_hosts is None)

    @property
    def limits(self) -> dict[str, int]:
        limits = {
            "memory_mb": self.memory_mb or self.memory,
            "disk_mb": self.storage_mb or self.storage,
            "millicores": round((self.cpus or 0) * 1000),
        }
        return {name: limit for name, limit in limits.items() if limit}


class AgentTable(_Networked):
    timeout_sec: Seconds | None = None
    user: User | None = None


class Collect(TomlTable):
    command: Text
    service: Service = None
    timeout_sec: Seconds = 60
    user: User | None = None


class VerifierTable(_Networked):
    timeout_sec: Seconds = 600
    env: dict[str, Text] = {}
    user: User | None = None
    environment_mode: Literal["shared", "separate"] | None = None
    environment: EnvironmentTable | None = None
    collect: list[Collect] = []

    @model_validator(mode="after")
    def _one_mode(self) -> "VerifierTable":
        if self.environment and self.environment_mode == "shared":
            raise ValueError("has an environment of its own, so its mode cannot be 'shared'")
        return self

    @property
    def is_separate(self) -> bool:
        return self.environment_mode == "separate" or self.environment is not None


class SolutionTable(TomlTable):
    env: dict[str, Text] = {}


class Artifact(TomlTable):
    source: Annotated[Text, AfterValidator(_below_root)]
    # Where Harbor files its own copy. A verifier finds the artifact at its source.
    destination: str | None = None
    exclude: list[str] = []
    service: Service = None

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, given: object) -> object:
        return {"source": given} if isinstance(given, str) else given


class HarborConfig(TomlTable):
    environment: EnvironmentTable = EnvironmentTable()
    agent: AgentTable = AgentTable()
    verifier: VerifierTable = VerifierTable()
    solution: SolutionTable = SolutionTable()
    artifacts: list[Artifact] = []
    steps: Annotated[Any, _unsupported("tasks of several steps")] = None
    # It has a meaning only beside `steps`.
    multi_step_reward_strategy: str | None = None
    # All that is kept of [metadata].
    category: Maybe[Label] = None

    @model_validator(mode="before")
    @classmethod
    def _without_metadata(cls, table: dict[str, Any]) -> dict[str, Any]:
        metadata = table["metadata"] if isinstance(table.get("metadata"), dict) else table
        kept = {name: value for name, value in table.items() if not _METADATA.fullmatch(name)}
        return kept | {"category": metadata.get("category")}

    def variable_tables(self) -> Iterator[tuple[str, dict[str, str]]]:
        yield "environment.env", self.environment.env
        yield "verifier.env", self.verifier.env
        yield "solution.env", self.solution.env
        if self.verifier.environment:
            yield "verifier.environment.env", self.verifier.environment.env
