"""`heldout suite new --from-harbor`: a suite of Harbor's tasks, each as closed as it can be."""

import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from heldout.faults import Faults, Refused, first_of, quoted
from heldout.running.attempts.prepared_run import PreparedRun
from heldout.running.calibration import calibrating
from heldout.running.engine.preparing import prepare_run
from heldout.running.events import OnEvent, ignore
from heldout.suites import harbor_task
from heldout.suites.documents import as_toml, check_document, toml_pairs
from heldout.suites.folder import (
    MANIFEST,
    RunnableTask,
    SuiteFolder,
    load_task,
    prompt_file,
    prompt_text,
)
from heldout.suites.manifest import NETWORKS, Manifest, RunTable, TaskSpec
from heldout.suites.starter import filling, slug_and_title

_SHOWN = 10
_PROFILES = """\
# Put in your model, and set its provider's key: here, ANTHROPIC_API_KEY.
[[profiles]]
id = "sonnet-react"
model = "claude-sonnet-5-5"
provider = "anthropic"
harness = "react"  # or claude-code, opencode or pi, with no `tools`
tools = ["terminal", "editor"]
limits = { spend = 2.00 }  # dollars for one attempt; its time is the task's own
"""


@dataclass(frozen=True)
class ImportRequest:
    # A task, or a folder with tasks at any depth.
    source: Path
    # A new folder, for the suite.
    out: Path
    # Where the tasks calibrate, and how many at once.
    sandbox: str | None = None
    parallel: int = 4


@dataclass(frozen=True)
class ImportResult:
    written: int
    # Sentences on what the owner should look at, such as networks that had to be opened.
    notes: tuple[str, ...]
    # By key, why.
    left_out: dict[str, str]


def import_tasks(request: ImportRequest, on_event: OnEvent = ignore) -> ImportResult:
    source, folder = request.source, request.out
    found = list(_task_folders(source))
    if not found:
        raise Refused(f"{source} holds no folder with a {harbor_task.CONFIG}.")
    if any(folder.resolve().is_relative_to(each.resolve()) for each in found):
        raise Refused(f"{folder} is inside one of the tasks. Name a folder outside it.")
    with filling(folder):
        draft = _DraftSuite(folder.resolve())
        for each in found:
            draft.add(each)
        if draft.entries:
            with prepare_run(
                draft.suite(), [], request.sandbox, request.parallel, None, on_event
            ) as prepared:
                draft.settle(prepared)
        lines = [f"{key}: {why}" for key, why in draft.left_out.items()]
        if not draft.entries:
            raise Refused("\n  ".join([f"No task in {source} can run.", *lines]))
        (folder / MANIFEST).write_text(draft.manifest(), "utf-8")
        (folder / "profiles.toml").write_text(_PROFILES, "utf-8")
    return ImportResult(len(draft.entries), tuple(draft.notes()), draft.left_out)


def _task_folders(source: Path) -> Iterator[Path]:
    """A task's own files may hold other tasks, and a dataset's folder may link to its tasks."""
    for top, names, _ in os.walk(source):
        if harbor_task.is_harbor_task(Path(top)):
            names.clear()
            yield Path(os.path.abspath(top))  # noqa: PTH100
        names[:] = sorted(name for name in names if not name.startswith("."))
        links = (Path(top, name) for name in names if Path(top, name).is_symlink())
        yield from filter(harbor_task.is_harbor_task, links)


def _copy(source: Path, target: Path) -> None:
    def history(at: str, _: object) -> list[str]:
        """A task may be a repository of its own."""
        return [".git"] if Path(at) == source else []

    if source.name != source.name.strip():
        raise Refused("has a space at an end of its name, which a key cannot have")
    try:
        shutil.copytree(source, target, symlinks=True, ignore=history)
    except shutil.Error as error:
        raise Refused(f"cannot be copied: {error.args[0][0][2]}") from None


@dataclass
class _DraftSuite:
    root: Path
    # By key, as they will stand in the manifest.
    entries: dict[str, dict[str, Any]] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)

    def add(self, source: Path) -> None:
        key = source.name
        if (target := self.root / "tasks" / key).exists():
            self.left_out[str(source)] = f"An earlier folder is also named {quoted(key)}."
            return
        entry = self.entries[key] = dict[str, Any](key=key)
        try:
            _copy(source, target)
            config = harbor_task.read_config(target)
            entry |= {"category": config.category} if config.category else {}
            if wanted := harbor_task.wanted_variables(config):
                entry["variables"] = dict.fromkeys(wanted, "")
            self.task(key)
        except Refused as refusal:
            self.leave_out(key, "; ".join(refusal.details()) or refusal.message)

    def leave_out(self, key: str, why: str) -> None:
        del self.entries[key]
        self.left_out[key] = why

    def task(self, key: str) -> RunnableTask:
        file, faults = prompt_file(self.root / "tasks" / key), Faults()
        prompt = prompt_text(file, faults) if file else ""
        faults.refuse_if_any(key)
        spec = check_document(self.entries[key] | {"prompt": prompt}, TaskSpec, key)
        return load_task(spec, RunTable(), self.root)

    def suite(self) -> SuiteFolder:
        tasks = {key: self.task(key) for key in self.entries}
        slug, title = slug_and_title(self.root)
        manifest = Manifest(slug=slug, title=title, tasks=[task.spec for task in tasks.values()])
        return SuiteFolder(self.root, manifest, tasks)

    def _prepared_for(self, prepared: PreparedRun, keys: Iterable[str]) -> PreparedRun:
        suite = self.suite()
        return replace(prepared, suite=suite, tasks=[suite.tasks[key] for key in keys])

    def settle(self, prepared: PreparedRun) -> None:
        """Most tasks take three runs: one to try it with no network, and two to calibrate."""
        for key, why in prepared.unbuildable(prepared.suite.tasks.values()).items():
            self.leave_out(key, why)
        if not self.entries:
            return
        self._open_networks(prepared)
        # Only a solution can show that nothing has to keep running.
        solved = [key for key in self.entries if not self.task(key).lacks("reference")]
        for key in solved:
            self.entries[key]["keep_running"] = False
        again = []
        for key, faults in self._faults(prepared, self.entries).items():
            if key in solved and "reference" in faults:
                del self.entries[key]["keep_running"]
                again.append(key)
            else:
                self._leave_out_for(key, faults)
        for key, faults in self._faults(prepared, again).items():
            self._leave_out_for(key, faults)

    def _open_networks(self, prepared: PreparedRun) -> None:
        waiting, faults = list(self.entries), dict[str, str | None]()
        for network in NETWORKS:
            allowed = [key for key in waiting if network in self._networks(key)]
            if not allowed:
                continue
            for key in allowed if network != "none" else ():
                self.entries[key]["network"] = network
            faults |= calibrating.try_once(self._prepared_for(prepared, allowed))
            waiting = [key for key in waiting if faults[key]]
        for key in waiting:
            check = "empty" if self.task(key).lacks("reference") else "reference"
            widest = f"network = {as_toml(self._networks(key)[-1])}, the widest that it allows"
            self.leave_out(key, f"With {widest}, the {check} solution {faults[key]}")

    def _networks(self, key: str) -> list[str]:
        harbor = self.task(key).harbor
        assert harbor
        return list(harbor.networks)

    def _faults(self, prepared: PreparedRun, keys: Iterable[str]) -> dict[str, dict[str, str]]:
        if not (keys := list(keys)):
            return {}
        prepared = self._prepared_for(prepared, keys)
        found = calibrating.calibrate(prepared, prepared.tasks, 1, afresh=False)
        return {key: each.faults for key, each in found.items() if each.faults}

    def _leave_out_for(self, key: str, faults: dict[str, str]) -> None:
        lines = (f"the {check} solution {why}" for check, why in faults.items())
        self.leave_out(key, "; ".join(lines))

    def manifest(self) -> str:
        slug, title = slug_and_title(self.root)
        head = {"slug": slug, "title": title, "version": "1", "visibility": "private"}
        tables = (["", "[[tasks]]", *toml_pairs(entry)] for entry in self.entries.values())
        return "\n".join([*toml_pairs(head), *(line for table in tables for line in table), ""])

    def notes(self) -> Iterator[str]:
        entries = self.entries.items()
        for network, who in (("grader", "verifier"), ("all", "agent too, which can leak the task")):
            if keys := [key for key, entry in entries if entry.get("network") == network]:
                yield f"Opened the network for the {who}: {', '.join(keys)}."
        names = sorted({name for _, entry in entries for name in entry.get("variables", ())})
        if names:
            yield (
                f"Tasks ask for this machine's {first_of(names, _SHOWN)}. They get no value but "
                f"the one under `variables` in {MANIFEST}, which is empty."
            )
        if keys := [key for key in self.entries if self.task(key).lacks("reference")]:
            yield f"With no solution, nothing shows that these can be passed: {', '.join(keys)}."
