"""What a task runs in: its system, its workspace, and the scripts that make them ready."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from heldout.faults import read_file
from heldout.suites.manifest import Network, RunTable, TaskSpec

_COPIES = re.compile(rb"(?im)^\s*(?:COPY|ADD)\s|--mount")


@dataclass(frozen=True)
class Environment:
    # The workspace at the start.
    files: Path | None = None
    # The system: one of these two, or else this machine's.
    dockerfile: Path | None = None
    image: str | None = None
    setup: Path | None = None
    # Patterns of the workspace's files that the build gets. None is all of them.
    setup_inputs: tuple[str, ...] | None = None
    # Whether those are the task's own, and not the suite's.
    has_own_inputs: bool = False
    start: Path | None = None
    whole_history: bool = False
    network: Network = "none"
    keep_running: bool = False

    # The rest is for Harbor's format.
    # Whether the agent gets the image as it is, with its user and its folder, to change at will.
    is_open: bool = False
    # What the Dockerfile can copy, in place of the workspace.
    context: Path | None = None
    compose: Path | None = None
    # In place of the image's own.
    folder: str | None = None
    user: str | None = None
    # Those that its verifier needs beside the agent's.
    other_users: tuple[str | None, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    # By the names in [run], which goes first.
    limits: Mapping[str, int] = field(default_factory=dict)

    @property
    def has_image(self) -> bool:
        return bool(self.dockerfile or self.image or self.compose)

    @property
    def is_own(self) -> bool:
        """If not, the task has the packages that are installed beside Heldout."""
        return self.has_image or bool(self.setup)

    @property
    def reads_workspace(self) -> bool:
        """Whether its build can. If not, tasks with different workspaces share that build."""
        copies = self.dockerfile and _COPIES.search(read_file(self.dockerfile))
        return bool(self.setup or (copies and not self.context))


def script_text(file: Path) -> str:
    """As a shell can read it, whichever editor has saved it."""
    return read_file(file).decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")


def environment_of(spec: TaskSpec, run: RunTable, root: Path, folder: Path | None) -> Environment:
    """What a task does not have of its own comes from the suite."""

    def found(
        name: str, *places: Path | None, is_there: Callable[[Path], bool] = Path.is_file
    ) -> Path | None:
        return next((place / name for place in places if place and is_there(place / name)), None)

    dockerfile, image = found("Dockerfile", folder), spec.image
    if not (dockerfile or image):
        dockerfile, image = found("Dockerfile", root), run.image
    inputs = run.setup_inputs if spec.setup_inputs is None else spec.setup_inputs
    return Environment(
        files=found("environment", folder, is_there=Path.is_dir),
        dockerfile=None if image else dockerfile,
        image=image,
        setup=found("setup.sh", folder, root),
        setup_inputs=None if inputs is None else tuple(inputs),
        has_own_inputs=spec.setup_inputs is not None,
        whole_history=spec.whole_history,
        start=found("start.sh", folder, root),
        network=spec.network or run.network or "none",
        keep_running=bool(run.keep_running if spec.keep_running is None else spec.keep_running),
    )


def leads_outside(path: Path, folder: Path) -> bool:
    """A task may come from a stranger, whose link must not bring in a file of the owner's."""
    return not Path(os.path.realpath(path)).is_relative_to(folder.resolve())
