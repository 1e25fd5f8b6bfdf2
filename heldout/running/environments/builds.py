"""Builds each task's environment for a kind of sandbox, or finds it in the cache."""

import errno
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from multiprocessing.pool import ThreadPool
from pathlib import Path
from shutil import copyfileobj
from tempfile import mkdtemp
from textwrap import indent

from pydantic import TypeAdapter

from heldout.disk import DiskFull, writing_to
from heldout.faults import Faults, Refused, Unavailable, counted, quoted
from heldout.running.environments import host_setup, layers
from heldout.running.environments.starting_files import StartingFiles
from heldout.running.environments.workspace import Files
from heldout.running.events import BuildContinues, BuildEnded, BuildStarted, OnEvent, ignore
from heldout.running.host.build_cache import (
    builds_folder,
    cached,
    discard,
    key_of,
    locked,
    temporary_folder,
)
from heldout.running.host.build_settings import build_settings
from heldout.running.host.docker_cli import DockerFailed
from heldout.running.sandboxes import SandboxChoice, SandboxDied
from heldout.running.sandboxes.bubblewrap.sandbox import try_sandbox
from heldout.running.sandboxes.config import WORKSPACE, Build, BuildFailed, SandboxConfig, is_root
from heldout.running.sandboxes.docker import images
from heldout.running.sandboxes.kubernetes import check_environment
from heldout.running.sandboxes.overlay_files import is_folder, roots_of, shown_at
from heldout.suites.environment import Environment, script_text
from heldout.suites.folder import file_digest

SHOWN_LINES = 20
# Between two `BuildContinues` events.
REPORT_SECONDS = 5
_IMAGE = TypeAdapter(images.Image)


@dataclass(frozen=True)
class Built:
    build: Build
    # None where the workspace is the whole system, and so has no diff.
    files: StartingFiles | None
    # A folder whose files are copied into each attempt's workspace.
    copied: Path | None = None


class Builds:
    """The builds of one command: several at once, with their progress and their failures."""

    def __init__(self, sandbox: SandboxChoice, scratch: Path, on_event: OnEvent = ignore) -> None:
        self._sandbox, self._scratch, self._on_event = sandbox, scratch, on_event
        self._built: dict[str, Built] = {}
        # By name, those that are at a slow step.
        self._underway: dict[str, Builder] = {}
        # By a step's key, so that the tasks that share it do not each take it again.
        self._takers: dict[str, Builder] = {}

    def of(self, environment: Environment, name: str) -> Built:
        """`name` is unique, such as "task 'fix-slugify'"."""
        if name not in self._built:
            self.make({name: environment}, 1)
        return self._built[name]

    def make(self, environments: Mapping[str, Environment], parallel: int) -> None:
        faults = Faults()
        for name, refusal in self.try_all(environments, parallel).items():
            faults.add(name, "", refusal)
        if faults.count:
            message = f"{counted(faults.count, 'environment')} could not be built."
            raise Refused(message, faults.shown, faults.not_shown)

    def try_all(self, environments: Mapping[str, Environment], parallel: int) -> dict[str, str]:
        """By name, what is wrong with those that cannot be built."""
        waiting = [(name, each) for name, each in environments.items() if name not in self._built]
        if not waiting:
            return {}
        # Its threads do not hold up the end of the command after Ctrl-C.
        with ThreadPool(min(parallel, len(waiting))) as pool:
            results = pool.starmap_async(self._make_one, waiting, chunksize=1)
            seconds = 0
            while not results.ready():
                results.wait(REPORT_SECONDS)
                seconds += REPORT_SECONDS
                for name, builder in list(self._underway.items()):
                    self._on_event(BuildContinues(name, seconds, _end_of(builder.log, 1)[:200]))
            refusals = results.get()
        return {name: why for (name, _), why in zip(waiting, refusals, strict=True) if why}

    def _make_one(self, name: str, environment: Environment) -> str | None:
        """Returns what is wrong."""
        began = time.monotonic()

        def before_step(key: str) -> None:
            # Its lock was free and it is not in the cache, so whoever took it has failed.
            if (first := self._takers.setdefault(key, builder)) is not builder:
                raise Refused(f"shares the build of {first.name}")
            if name not in self._underway:
                self._underway[name] = builder
                self._on_event(BuildStarted(name))

        try:
            with writing_to(f"The disk of {self._scratch}"):
                own = Path(mkdtemp(dir=self._scratch))
                builder = Builder(environment, name, self._sandbox, own, before_step)
                self._built[name] = builder.built()
        except (BuildFailed, SandboxDied) as failure:
            said = _end_of(builder.log, SHOWN_LINES)
            if os.strerror(errno.ENOSPC).lower() in f"{failure} {said}".lower():
                full = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                raise DiskFull(f"The disk of {builds_folder()}", full) from None
            if isinstance(failure, SandboxDied):
                return f"{failure} Where overlays cannot be mounted, run with --sandbox docker."
            return f"{failure}. Its output ends:\n{indent(said, '    ')}" if said else f"{failure}."
        except DockerFailed as error:
            raise DockerFailed(f"The environment of {name} needs Docker. {error}") from None
        except Refused as refusal:
            return str(refusal)
        finally:
            was_slow = self._underway.pop(name, None)
        if was_slow:
            self._on_event(BuildEnded(name, time.monotonic() - began))
        return None


@dataclass
class Builder:
    """Builds one environment."""

    environment: Environment
    # Such as "task 'fix-slugify'".
    name: str
    sandbox: SandboxChoice
    # An empty folder that lasts as long as the command.
    scratch: Path
    # Is told the key of each slow step that the cache lacks, before it is taken.
    before_step: Callable[[str], None] = field(default=lambda key: None)

    @property
    def log(self) -> Path:
        return self.scratch / "log"

    def built(self) -> Built:
        environment = self.environment
        if environment.is_open and self.sandbox.name == "bubblewrap":
            self._check_open(environment.user, *environment.other_users)
        if self.sandbox.name == "k8s":
            check_environment(environment)
        inputs, rest = Files.of(environment.files, environment.whole_history).split(environment)
        is_copied = rest.is_small or not self._can_layer()
        layered = Files({}) if is_copied else rest
        build, folders = Build(image=environment.image), list[Path]()
        if self.sandbox.name == "docker" and (environment.is_own or layered.entries):
            build, folders = self._for_docker(inputs, layered)
            if build.compose:
                # This builds its other services, so that a fault there is this task's alone.
                self.sandbox.spec(build=build)
        elif self.sandbox.name == "bubblewrap" and (environment.is_own or layered.entries):
            build = self._for_bubblewrap(inputs, layered)
            folders = shown_at(roots_of(build.layers), build.folder)
        if build.folder == "/" or (folders and not is_folder(folders)):
            return Built(build, None)
        copied = rest.write(self.scratch / "copied") if is_copied and rest.entries else None
        return Built(build, StartingFiles(folders, copied), copied)

    def _check_open(self, *users: str | None) -> None:
        """Whether bubblewrap can run this task in Harbor's format."""
        advice = "Run it with --sandbox docker."
        if self.environment.compose:
            raise Refused(f"has a Compose file, and bubblewrap starts no containers. {advice}")
        if user := next((user for user in users if user and not is_root(user)), None):
            raise Refused(f"has the user {quoted(user)}, and bubblewrap has only root. {advice}")

    def _can_layer(self) -> bool:
        """Where it cannot, a large workspace is still copied."""
        if self.sandbox.name == "bubblewrap":
            return self.environment.is_own or _overlays_work(builds_folder())
        return self.sandbox.name == "docker"

    def _for_docker(self, inputs: Files, rest: Files) -> tuple[Build, list[Path]]:
        build = self._described(image := self._image(inputs, rest, needs_engine=lambda _: True))
        if build.folder == "/":
            return build, []
        key, label = key_of(image.id, build.folder), f"The workspace of {self.name}"
        entry = cached(key, label, lambda at: images.copy_out(image.id, build.folder, at / "files"))
        return build, [entry / "files"]

    def _for_bubblewrap(self, inputs: Files, rest: Files) -> Build:
        environment, hidden = self.environment, self.sandbox.hidden

        def with_workspace(build: Build, files: Files) -> Build:
            more = [layers.workspace_layer(files, self.name)] if files.entries else []
            return build.model_copy(update={"layers": (*more, *build.layers)})

        if environment.has_image:
            image = self._image(inputs, Files({}), lambda image: layers.lacks_any(image.layers))
            if environment.is_open:
                self._check_open(image.user)
            with locked(key := key_of("unpacking", image.id)):
                if layers.lacks_any(image.layers):
                    self.before_step(key)
                    layers.unpack_image(image.layers, partial(_save, image.id), self.name)
            unpacked = layers.of_image(image.layers)
            build = self._described(image)
            writable = () if build.is_open else layers.writable_in_image(unpacked, build.read_only)
            if not shown_at(roots_of(unpacked), build.folder):
                unpacked = (layers.folder_layer(build.folder), *unpacked)
            update = {"layers": unpacked, "writable": writable}
            return with_workspace(build.model_copy(update=update), rest)
        build = Build(layers=(layers.empty_system(),))
        if environment.setup:
            set_up = host_setup.SetupRunner(hidden, self.log, self.before_step)
            build = with_workspace(set_up.python_system(), inputs)
            build = set_up.after(build, script_text(environment.setup), f"setup.sh of {self.name}")
        return host_setup.for_attempts(with_workspace(build, rest))

    def _image(
        self, inputs: Files, rest: Files, needs_engine: Callable[[images.Image], bool]
    ) -> images.Image:
        environment = self.environment
        key = key_of(
            environment.dockerfile and file_digest(environment.dockerfile.resolve()),
            environment.setup and script_text(environment.setup),
            images.image_ids(environment),
            [files.key for files in (Files.of(environment.context), inputs, rest)],
            environment.is_open or file_digest(images.SETUP),
        )

        def make(entry: Path) -> None:
            self.before_step(key)
            with temporary_folder() as scratch:
                first, last = (
                    files.write(scratch / name) if files.entries else None
                    for name, files in (("inputs", inputs), ("rest", rest))
                )
                image = images.build_image(environment, first, last, self.log)
            (entry / "image.json").write_bytes(_IMAGE.dump_json(image))

        def read() -> images.Image:
            entry = cached(key, f"The image of {self.name}", make)
            return _IMAGE.validate_json((entry / "image.json").read_bytes())

        if needs_engine(image := read()) and not images.has_image(image.id):
            # It has been pruned, or this is another engine.
            discard(builds_folder() / key)
            return read()
        return image

    def _described(self, image: images.Image) -> Build:
        environment = self.environment
        return Build(
            image=image.id,
            is_own=True,
            is_open=environment.is_open,
            user=environment.user or image.user,
            image_user=environment.user and (image.user or "0"),
            entrypoint=image.entrypoint,
            folder=(environment.folder or image.folder) if environment.is_open else WORKSPACE,
            variables=tuple((dict(image.variables) | dict(environment.variables)).items()),
            read_only=image.read_only,
            compose=environment.compose,
        )


def _save(image: str, file: Path) -> None:
    with images.save(image) as stream, file.open("wb") as copy:
        copyfileobj(stream, copy)


@cache
def _overlays_work(cache: Path) -> bool:
    try:
        try_sandbox(SandboxConfig(build=Build(layers=(layers.empty_system(),))), ["true"])
    except (SandboxDied, Unavailable, OSError):
        return False
    return True


def _end_of(log: Path, lines: int) -> str:
    if not log.exists():
        return ""
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - 20_000))
        text = build_settings().masked(file.read().decode(errors="replace"))
    printable = "".join(letter for letter in text if letter.isprintable() or letter in "\n\r")
    return "\n".join([line for line in printable.splitlines() if line.strip()][-lines:])
