"""The suite that mining writes, or adds to. What its owner has edited stays as it is."""

import os
import shlex
import shutil
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import BaseModel, ValidationError

from heldout.faults import Refused, read_file
from heldout.running.mining.change_parts import ChangeParts
from heldout.running.mining.recipes import Recipe
from heldout.running.mining.repository import REMOVED, Blob, Change, Repository
from heldout.suites.documents import decode_document
from heldout.suites.folder import MANIFEST, read_manifest
from heldout.suites.manifest import RunTable, TaskSpec
from heldout.suites.starter import slug_and_title
from heldout.whole_files import whole_file

RECORD = "mined.json"
# Only a change's own test files are run, and before a fix they often loop for ever.
GRADER_SECONDS = 120
_PROFILES = """\
# Put in your models, and set their providers' keys: here, ANTHROPIC_API_KEY.
# The harness is claude-code, codex, gemini-cli, opencode or pi, which you install with npm.
[[profiles]]
id = "sonnet-claude-code"
model = "claude-sonnet-5-5"
provider = "anthropic"
harness = "claude-code"
limits = { time = 1200, spend = 2.00 }  # seconds and dollars for one attempt

# To learn whether your AGENTS.md, skills or docs help, put them in the folder context/, and add:
#
# [[profiles]]
# id = "sonnet-claude-code-context"
# label = "with our docs"
# context = "context"
# model = "claude-sonnet-5-5"
# provider = "anthropic"
# harness = "claude-code"
# limits = { time = 1200, spend = 2.00 }
"""


class Record(BaseModel):
    """What has been tried, by commit."""

    # The task's key. One that the owner has removed is not added again.
    kept: dict[str, str] = {}
    # Why, and a hash of the recipes with which it was tried.
    dropped: dict[str, tuple[str, str]] = {}
    # Whether the manifest's version is one that an unfinished command began.
    is_unfinished: bool = False


class MinedSuite:
    def __init__(self, root: Path) -> None:
        self.root, self.record = root.resolve(), Record()
        self.run, self.tasks = RunTable(grader_time=GRADER_SECONDS), list[TaskSpec]()
        self._written: set[str] = set()
        if (root / RECORD).exists():
            try:
                self.record = Record.model_validate_json(read_file(root / RECORD))
            except ValidationError:
                raise Refused(
                    f"{root / RECORD} is damaged. Restore it, or give a new --out."
                ) from None
        elif root.exists() and not (
            root.is_dir() and all(p.name[0] == "." for p in root.iterdir())
        ):
            raise Refused(f"{root} is not empty, and was not mined. Give --out a new folder.")
        if (root / MANIFEST).exists():
            manifest = read_manifest(root)
            self.run, self.tasks = manifest.run, list(manifest.tasks)

    def folder(self, key: str) -> Path:
        return self.root / "tasks" / key

    def write_task(
        self, key: str, repository: Repository, change: Change, parts: ChangeParts, recipe: Recipe
    ) -> None:
        self.save_record()
        self.remove_task(key)
        self._written.add(key)
        folder = self.folder(key)
        repository.check_out(change.before, folder / "environment")
        repository.write(parts.rest, folder / "solution")
        repository.write(parts.tests, folder / "grader/files")
        scripts = {
            "setup.sh": [recipe.setup] if recipe.setup else [],
            "solution/solve.sh": _removing(parts.rest),
            "grader/test.sh": [
                *_removing(parts.tests),
                'cp -R --remove-destination "$GRADER/files/." .',
                f"export TESTS={shlex.quote(' '.join(parts.to_run))}",
                recipe.test,
            ],
        }
        for name, lines in scripts.items():
            if lines:
                (folder / name).write_bytes(os.fsencode("\n".join(lines) + "\n"))

    def remove_task(self, key: str) -> None:
        shutil.rmtree(self.folder(key), ignore_errors=True)

    def remove_undecided(self) -> None:
        for key in self._written - {task.key for task in self.tasks}:
            self.remove_task(key)

    def add(self, commit: str, entry: dict[str, Any], prompt: str) -> None:
        (self.folder(entry["key"]) / "prompt.md").write_text(prompt + "\n", "utf-8")
        file = self.root / MANIFEST
        if file.exists():
            manifest = tomlkit.parse(decode_document(read_file(file), str(file)))
            if not self.record.is_unfinished:
                _next_version(manifest)
        else:
            slug, title = slug_and_title(self.root)
            manifest = tomlkit.document()
            manifest.update(slug=slug, title=title, version="1", visibility="private")
            manifest["run"] = {"grader_time": GRADER_SECONDS}
            manifest["tasks"] = tomlkit.aot()
            if not (self.root / "profiles.toml").exists():
                (self.root / "profiles.toml").write_text(_PROFILES, "utf-8")
        (table := tomlkit.table()).update(entry)
        table.trivia.indent = "\n"
        manifest["tasks"].append(table)
        self._write(MANIFEST, tomlkit.dumps(manifest))
        self.tasks.append(TaskSpec(**entry))
        self.record.kept[commit], self.record.is_unfinished = entry["key"], True
        self.save_record()

    def finish(self) -> None:
        self.record.is_unfinished = False
        if self.tasks:
            self.save_record()
        else:
            # So that the folder is as it was, and a later command starts afresh.
            shutil.rmtree(self.root / "tasks", ignore_errors=True)
            (self.root / RECORD).unlink(missing_ok=True)

    def save_record(self) -> None:
        self._write(RECORD, self.record.model_dump_json(indent=1) + "\n")

    def _write(self, name: str, text: str) -> None:
        self.root.mkdir(parents=True, exist_ok=True)
        with whole_file(self.root / name, 0o666) as draft:
            draft.write(text.encode())


def _removing(files: dict[str, Blob]) -> list[str]:
    removed = [path for path, blob in files.items() if blob.mode == REMOVED]
    return [shlex.join(["rm", "-f", "--", *removed])] if removed else []


def _next_version(manifest: Any) -> None:
    last = str(manifest.get("version", "1"))
    name = last.rstrip("0123456789")
    number = last.removeprefix(name)
    manifest["version"] = f"{name}{int(number) + 1}" if number else f"{last}.2"
    manifest["carry_from"] = last
    # The mark compares a task with the version before, which is now another.
    for task in manifest["tasks"]:
        task.pop("changed", None)
