"""What a sandbox of any kind is started with: its paths, limits, build and variables."""

import re
from pathlib import Path

from pydantic import BaseModel, Field

from heldout.suites.manifest import Network

WORKSPACE = "/workspace"
HOME = "/home/agent"
AGENT_ID = 1000
TEMPORARY = ("/tmp", "/var/tmp", "/dev/shm")
# Emptied before grading. The agent can write to no folder above it, where a runner might look.
GRADING = "/grading"
# What Heldout brings into every sandbox, read-only.
TOOLS = "/opt/heldout"
# The Python for Heldout's own scripts, whether or not the task's system has one.
OWN_PYTHON = f"{TOOLS}/run"
# Holds the copy of a harness. It is on no PATH.
HARNESS = f"{TOOLS}/harness"
MEGABYTE = 1024 * 1024
_DOCKERS_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
AGENTS_VARIABLES = {
    "HOME": HOME,
    "USER": "agent",
    "LANG": "C.UTF-8",
    # Otherwise a file in the agent's home would run inside every Python that a grader starts.
    "PYTHONNOUSERSITE": "1",
}


def is_root(user: str) -> bool:
    return set(user.split(":")) <= {"root", "0"}


class SandboxDied(RuntimeError):
    """The sandbox did not start or is gone. This is not the model's fault."""


class BuildFailed(Exception):
    """Such as `BuildFailed("setup.sh", "exited with code 1")`. The build's log has the rest."""

    def __init__(self, step: str, why: str) -> None:
        super().__init__(f"{step} {why}")


class SandboxLimits(BaseModel, frozen=True, extra="forbid"):
    """What one attempt may use."""

    # Threads count too. Chromium takes over a hundred.
    processes: int = Field(default=512, ge=8, le=1_000_000)
    memory_mb: int = Field(default=4096, ge=32, le=10_000_000)
    # For each command's standard output, and again for its standard error.
    output_mb: int = Field(default=10, ge=1, le=1024)
    # For each writable folder, in bubblewrap.
    disk_mb: int = Field(default=1024, ge=1, le=10_000_000)
    # Of a Harbor task, in thousandths. Bubblewrap cannot hold to it.
    millicores: int | None = Field(default=None, ge=10)

    @property
    def cpu_quota(self) -> int:
        """For Docker, which refuses --cpus above its own number. 0 is no limit."""
        return (self.millicores or 0) * 100


class Build(BaseModel, frozen=True):
    """A built environment, from which attempts start. The default is the sandbox's own system."""

    # The name or ID of its image, if its system is one.
    image: str | None = None
    # For bubblewrap: folders in the cache that are laid over each other, the top one first.
    layers: tuple[Path, ...] = ()
    # Whether it has an environment of its own, and so none of Heldout's packages.
    is_own: bool = False
    # Whether the agent can change all of it, as the image's user. If not, it runs as AGENT_ID.
    is_open: bool = False
    user: str | None = None
    # The image's own user, where the task names another for the agent.
    image_user: str | None = None
    entrypoint: tuple[str, ...] = ()
    # The workspace, where commands start.
    folder: str = WORKSPACE
    # The image's, the task's, and those that setup.sh has added.
    variables: tuple[tuple[str, str], ...] = ()
    # For bubblewrap: the folders of its layers that an agent can write to.
    writable: tuple[str, ...] = ()
    # Programs that setup.sh has left among the agent's own files. They cannot be changed.
    read_only: tuple[str, ...] = ()
    compose: Path | None = None


class HarnessProgram(BaseModel, frozen=True):
    """A harness's program, which is brought into a task's own environment too."""

    name: str
    # Where it is on this machine, for bubblewrap. For Docker, npm's name for it, with the version.
    source: Path | None = None
    package: str | None = None

    def is_copied_into(self, build: Build) -> bool:
        """If not, it is mounted with the rest of this machine's system."""
        if self.source is None or build.image:
            return True
        # Neither its packages nor its Node are for a task that installs its own.
        return build.is_own and "node_modules" in self.source.resolve().parts


# A path is for this machine's system only.
Program = Path | HarnessProgram


class SandboxConfig(BaseModel, frozen=True):
    limits: SandboxLimits = SandboxLimits()
    build: Build = Build()
    # With "grader", the sandbox has none until `open_network`.
    network: Network = "none"
    # The names of the task's services.
    services: tuple[str, ...] = ()
    # Host programs to put on the sandbox's PATH, such as a harness.
    programs: tuple[Program, ...] = ()
    # Host folders that must not show, even if they lie inside a mounted one.
    hidden: tuple[Path, ...] = ()

    @property
    def copied(self) -> HarnessProgram | None:
        """The program that is in HARNESS."""
        brought = (each for each in self.programs if isinstance(each, HarnessProgram))
        return next((each for each in brought if each.is_copied_into(self.build)), None)

    @property
    def mounted(self) -> list[Path]:
        """The other programs, where the system is this machine's."""
        others = (each for each in self.programs if each != self.copied)
        paths = (each.source if isinstance(each, HarnessProgram) else each for each in others)
        return list(filter(None, paths))


def variables_from_setup(text: str) -> dict[str, str]:
    """Those that a setup.sh has left in $HELDOUT_ENV."""
    variables = {}
    for number, line in enumerate(text.splitlines(), 1):
        if found := re.fullmatch(r"([A-Za-z_]\w*)=(.*)", line):
            name, value = found.groups()
            # As one writes it for .bashrc, where a shell reads it.
            if re.fullmatch(r"([\"']).*\1", value) or (name.endswith("PATH") and "$" in value):
                why = f"left quotes or a $ in {name}, and $HELDOUT_ENV is read as it stands"
                raise BuildFailed("setup.sh", f'{why}. Write echo "{name}=..." >>"$HELDOUT_ENV"')
            variables[name] = value
        elif line.strip():
            raise BuildFailed("setup.sh", f"left line {number} of $HELDOUT_ENV, not NAME=value")
    return variables


def variables_in_image(build: Build) -> dict[str, str]:
    own = dict(build.variables)
    path = {"PATH": f"{own.get('PATH', _DOCKERS_PATH)}:{TOOLS}/bin"}
    if build.is_open:
        return own | path
    return AGENTS_VARIABLES | own | path | {"HOME": HOME}
