"""Remembers each task that has calibrated, so that the next run need not do it again."""

import hashlib
import shutil
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from pydantic import BaseModel, ValidationError

import heldout
from heldout.running.attempts.prepared_run import PreparedRun
from heldout.running.bookkeeping.attempt_record import AttemptRecord
from heldout.running.graders.standards import Standard
from heldout.running.host.build_cache import CALIBRATIONS, cache_folder
from heldout.running.sandboxes.host_files import package_folders
from heldout.suites.folder import RunnableTask
from heldout.whole_files import whole_file


class Calibration(BaseModel):
    """What a task's solutions have shown."""

    # By check, one of its runs: a wrong one, if there was any.
    records: dict[str, AttemptRecord]
    # By check, what is wrong.
    faults: dict[str, str] = {}
    standard: Standard | None = None
    repeats: int


def remembered(prepared: PreparedRun, task: RunnableTask) -> Calibration | None:
    with suppress(OSError, ValidationError):
        return Calibration.model_validate_json(_file(prepared, task).read_bytes())
    return None


def remember(prepared: PreparedRun, task: RunnableTask, found: Calibration) -> None:
    """A cache that cannot be written only costs time."""
    file = _file(prepared, task)
    with suppress(OSError):
        if found.faults:
            file.unlink()
            return
        # It holds answers.
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with whole_file(file, 0o600) as draft:
            draft.write(found.model_dump_json().encode())


def _file(prepared: PreparedRun, task: RunnableTask) -> Path:
    manifest = prepared.suite.manifest
    rules = manifest.rules.model_dump_json(include={"pass_threshold", "answer_key"})
    terms = (prepared.suite.digest(task), task.key, manifest.run.model_dump_json(), rules)
    system = (prepared.sandbox.name, prepared.built(task).build, _installed())
    name = hashlib.sha256(repr((terms, system)).encode()).hexdigest()
    return cache_folder() / CALIBRATIONS / f"{name}.json"


@cache
def _installed() -> str:
    """Changes when a package or a program that a grader may need is installed or removed."""
    programs = filter(None, [sys.executable, shutil.which("node"), "/usr/bin", "/usr/local/bin"])
    library = Path(heldout.__file__).parent
    own = (file for name in ("running", "suites") for file in (library / name).rglob("*.py"))
    paths = [*map(Path, programs), *package_folders(), *own]
    return repr(sorted((str(path), path.stat().st_mtime_ns) for path in paths if path.exists()))
