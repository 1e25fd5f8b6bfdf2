"""A suite's folder: its manifest, and each task's prompt, workspace, grader and solutions."""

import hashlib
import json
import os
import stat
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from heldout.decoding import encoding_of
from heldout.faults import Fault, Faults, Refused, quoted, read_file
from heldout.suites import harbor_task
from heldout.suites.environment import Environment, environment_of, leads_outside
from heldout.suites.manifest import (
    Manifest,
    RunTable,
    TaskSpec,
    manifest_at,
    task_place,
)

MANIFEST = "suite.toml"
# A change to these changes every task.
_SHARED = ("grade.py", "solve.py", "helpers", "docs")
LITTER = ("__pycache__", ".DS_Store", ".pytest_cache")


def manifest_file(path: Path) -> Path:
    return path / MANIFEST if path.is_dir() else path


def read_manifest(path: Path) -> Manifest:
    """From a manifest or its folder, with the prompts that are in the tasks' folders."""
    file = manifest_file(path)
    manifest = manifest_at(file)
    if not (file.parent / "tasks").is_dir():
        return manifest
    faults, tasks = Faults(), []
    for index, spec in enumerate(manifest.tasks):
        if prompt := prompt_file(_folder_of(file.parent, spec.key)):
            if spec.prompt:
                faults.add(task_place(index), "prompt", f"is also in {prompt}; keep one of the two")
            spec = spec.model_copy(update={"prompt": prompt_text(prompt, faults)})
        tasks.append(spec)
    faults.refuse_if_any(str(file))
    return manifest.model_copy(update={"tasks": tasks})


def _folder_of(root: Path, key: str) -> Path | None:
    folder = root / "tasks" / key
    inside = not key.startswith("/") and not {".", ".."} & set(key.split("/"))
    # Unlike Path.is_dir, this takes a key that is too long for a file's name.
    return folder if inside and os.path.isdir(folder) else None  # noqa: PTH112


def prompt_file(folder: Path | None) -> Path | None:
    if folder and harbor_task.is_harbor_task(folder):
        file = folder / harbor_task.INSTRUCTION
        return file if file.is_file() and not leads_outside(file, folder) else None
    return folder / "prompt.md" if folder and (folder / "prompt.md").is_file() else None


def prompt_text(file: Path, faults: Faults) -> str:
    content = read_file(file)
    try:
        text = content.decode(encoding_of(content)).lstrip("\ufeff")
    except UnicodeDecodeError:
        text = "\x00"
    if "\x00" in text:
        faults.add(str(file), "", "is not UTF-8 text; save it as UTF-8")
    text = text.replace("\r\n", "\n")
    is_harbors = file.name == harbor_task.INSTRUCTION
    return (harbor_task.without_canary(text) if is_harbors else text).strip()


@dataclass(frozen=True)
class RunnableTask:
    spec: TaskSpec
    root: Path
    folder: Path | None
    environment: Environment
    harbor: harbor_task.HarborTask | None = None

    @property
    def key(self) -> str:
        return self.spec.key

    def part(self, name: str) -> Path | None:
        """Such as "environment" or "grader/test.sh", if the task has it. Harbor's have none."""
        if self.harbor or not self.folder:
            return None
        return self.folder / name if (self.folder / name).exists() else None

    @cached_property
    def grader(self) -> Path | None:
        """None for a task that is graded by its answers, or has no grader."""
        if self.harbor:
            return self.harbor.folder / "tests/test.sh"
        own = self.part("grader/grade.py") or self.part("grader/test.sh")
        shared = self.root / "grade.py"
        return own or (shared if shared.is_file() and not self.spec.answers else None)

    @property
    def has_network(self) -> bool:
        """For its agent or its grader."""
        return (self.harbor or self.environment).network != "none"

    @property
    def has_test_script(self) -> bool:
        return self.grader is not None and self.grader.suffix == ".sh" and not self.harbor

    @cached_property
    def solver(self) -> Path | None:
        """The suite's solve.py, if this task has no reference solution of its own."""
        own = self.spec.reference is not None or self.part("solution") or self.harbor
        return self.root / "solve.py" if not own and (self.root / "solve.py").is_file() else None

    @property
    def checks(self) -> list[str]:
        stale = self.spec.trap or self.part("stale")
        return ["empty", "reference", *(["stale"] if stale else [])]

    def lacks(self, check: str) -> str | None:
        """What the owner must add before this check can run."""
        if self.harbor:
            is_there = check != "reference" or self.harbor.has_solution
            return None if is_there else f"needs tasks/{self.key}/solution/solve.sh"
        if check == "stale" and not self.part("stale"):
            return f"names a trap, so it needs tasks/{self.key}/stale/"
        has_one = self.spec.reference is not None or self.part("solution") or self.solver
        if check == "reference" and not has_one:
            return f"needs tasks/{self.key}/solution/, a `reference` reply, or the suite's solve.py"
        return None


@dataclass(frozen=True)
class SuiteFolder:
    root: Path
    manifest: Manifest
    tasks: dict[str, RunnableTask]
    _digests: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def chosen(self, keys: Collection[str]) -> list[RunnableTask]:
        """With no keys, all."""
        if unknown := [key for key in keys if key not in self.tasks]:
            raise Refused(f"{self.root / MANIFEST} has no task {quoted(unknown[0])}.")
        return [task for key, task in self.tasks.items() if key in keys or not keys]

    def digest(self, task: RunnableTask) -> str:
        """Changes when the task's prompt, files, grader or services do."""
        if task.key not in self._digests:
            self._digests[task.key] = self._digest(task)
        return self._digests[task.key]

    def _digest(self, task: RunnableTask) -> str:
        services = {name: self._service_digests[name] for name in task.spec.services}
        stated = task.spec.model_dump(include={"prompt", "trap", "answers", "reference"})
        # Only where they are given, so that other tasks keep their digests.
        stated |= task.spec.model_dump(
            include={"must_pass", "whole_history", "reward", "variables"}, exclude_defaults=True
        )
        stated |= self._environment_terms(task.environment)
        if task.harbor:
            # A verifier's own sandbox may have a network that the agent's lacks.
            stated["network"] = task.harbor.network
        files = digest_of(self.root, [task.folder] if task.folder else [], but="prompt.md")
        parts = [stated, services, files, self._shared_digest]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()

    def _environment_terms(self, own: Environment) -> dict[str, object]:
        scripts = (file for file in (own.dockerfile, own.setup, own.start) if file)
        terms = {
            "scripts": {file.name: file_digest(file.resolve()) for file in scripts},
            "image": own.image,
            "setup_inputs": own.is_own and own.setup_inputs is not None and [*own.setup_inputs, ""],
            "network": own.network != "none" and own.network,
            "keep_running": own.keep_running,
        }
        return {name: value for name, value in terms.items() if value}

    @cached_property
    def _shared_digest(self) -> str:
        run = self.manifest.run
        names = [*_SHARED, *([run.inspect_task.split("@")[0]] if run.inspect_task else [])]
        pointer = run.model_dump_json(include={"inspect_task", "inspect_args"}) + (run.judge or "")
        return pointer + digest_of(self.root, [self.root / name for name in names])

    @cached_property
    def _service_digests(self) -> dict[str, str]:
        folder = digest_of(self.root, [self.root / "services"])
        digests = {}
        for name, service in self.manifest.services.items():
            named = [self.root / word for word in service.command if not word.startswith("/")]
            files = [path for path in named if os.path.isfile(path)]  # noqa: PTH113
            digests[name] = service.model_dump_json() + folder + digest_of(self.root, files)
        return digests


def load_suite(path: Path) -> SuiteFolder:
    """A suite that can run. Any other is refused."""
    file = manifest_file(path)
    manifest, root = read_manifest(file), file.parent.resolve()
    faults, tasks = Faults(), []
    for index, spec in enumerate(manifest.tasks):
        place = f"{task_place(index)} ({quoted(spec.key)})"
        try:
            tasks.append(task := load_task(spec, manifest.run, root))
        except Refused as refusal:
            for fault in refusal.faults or [Fault("", "", refusal.message)]:
                faults.within(place).append(fault)
            continue
        for name, cause in _faults_of(task, from_inspect=bool(manifest.run.inspect_task)):
            faults.add(place, name, cause)
    faults.refuse_if_any(str(file))
    return SuiteFolder(root, manifest, {task.key: task for task in tasks})


def load_task(spec: TaskSpec, run: RunTable, root: Path) -> RunnableTask:
    folder = _folder_of(root, spec.key)
    if folder and harbor_task.is_harbor_task(folder) and not run.inspect_task:
        harbor = harbor_task.read_task(folder, spec, run)
        return RunnableTask(spec, root, folder, harbor.environment, harbor)
    return RunnableTask(spec, root, folder, environment_of(spec, run, root, folder))


def digests_in(path: Path) -> dict[str, str]:
    """By key. None for a manifest that is away from its files, or whose suite cannot run."""
    try:
        suite = load_suite(path)
    except Refused:
        return {}
    return {key: suite.digest(task) for key, task in suite.tasks.items() if task.folder}


def _faults_of(task: RunnableTask, *, from_inspect: bool) -> Iterator[tuple[str, str]]:
    spec, folder = task.spec, f"tasks/{task.key}"
    if task.harbor:
        return
    for name in ("reward", "variables"):
        if getattr(spec, name):
            yield name, f"is only for a task in Harbor's format, which has {folder}/task.toml"
    if from_inspect:
        for name in ("services", "trap", "answers", "must_pass", "whole_history"):
            if getattr(spec, name):
                yield name, "cannot be used with run.inspect_task, which brings its own grader"
        return
    if not spec.prompt.strip():
        yield "prompt", f"is missing; give it here or in {folder}/prompt.md"
    if task.part("grader/grade.py") and task.part("grader/test.sh"):
        yield "", f"has both grade.py and test.sh in {folder}/grader; keep one"
    if spec.answers and task.grader:
        yield "answers", f"cannot be used together with {folder}/grader; keep one"
    if not (spec.answers or task.grader):
        yield "", f"has no grader; give `answers`, or write test.sh or grade.py in {folder}/grader"
    if spec.answers and spec.trap:
        yield "trap", "needs a test.sh or grade.py that can spring it"
    if spec.must_pass and not task.has_test_script:
        yield "must_pass", f"needs {folder}/grader/test.sh, whose report names those tests"
    if spec.reference is not None and task.part("solution"):
        yield "reference", f"cannot be used together with {folder}/solution; keep one"
    for name in ("environment", "solution", "stale"):
        if (part := task.part(name)) and not part.is_dir():
            yield "", f"{folder}/{name} should be a folder"
    for name in ("grader/test.sh", "solution/solve.sh", "stale/solve.sh"):
        if (script := task.part(name)) and b"\r\n" in read_file(script):
            yield "", f"{folder}/{name} has Windows line ends, which a shell misreads; save with LF"


def entries_in(
    folder: Path | os.DirEntry[str], without: Collection[str], above: str = ""
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """All that a folder holds, by its path there, in a fixed order. Links are not followed."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise Refused(f"{Path(folder)} cannot be read: {error.strerror}.") from None
    for entry in entries:
        if entry.name not in without:
            yield above + entry.name, entry
            if entry.is_dir(follow_symlinks=False):
                yield from entries_in(entry, without, f"{above}{entry.name}/")


def _files_in(
    path: Path, without: Collection[str]
) -> Iterator[tuple[str, Path | os.DirEntry[str]]]:
    if path.is_symlink() or path.is_file():
        yield "", path
    elif path.is_dir():
        entries = entries_in(path, without)
        yield from (each for each in entries if each[1].is_symlink() or each[1].is_file())


def files_in(path: Path, without: Collection[str] = LITTER) -> Iterator[Path]:
    """Files and links, in a fixed order."""
    return (Path(file) for _, file in _files_in(path, without))


def file_digest(file: Path | os.DirEntry[str]) -> str:
    """Of a link, that of its target's name."""
    status = os.lstat(file)
    return _digest_as_of(os.fspath(file), status.st_mode, status.st_size, status.st_ctime_ns)


@cache
def _digest_as_of(path: str, mode: int, *_: int) -> str:
    """A workspace is read for its task's digest, and again for its build's key."""
    content = os.fsencode(Path(path).readlink()) if stat.S_ISLNK(mode) else read_file(Path(path))
    return hashlib.sha256(content).hexdigest()


def digest_of(root: Path, paths: list[Path], but: str = "") -> str:
    digest = hashlib.sha256()
    for path in paths:
        top = path.relative_to(root)
        above = f"{top}/" if top.parts else ""
        # A folder may be a link to one that several tasks share.
        for name, file in _files_in(path.resolve(), LITTER):
            if not but or name != but:
                digest.update(os.fsencode(above + name if name else top) + b"\0")
                digest.update(bytes.fromhex(file_digest(file)))
    return digest.hexdigest()
