"""A runner's own folder: its ID, and all that it has of each unfinished evaluation."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID, uuid4

from pydantic import BaseModel

from heldout.evaluations.protocol import hash_of
from heldout.faults import Refused, read_file
from heldout.whole_files import whole_file

# An evaluation that was given back, or has passed to another runner, may return.
KEPT_DAYS = 30


class Standing(BaseModel):
    """How far an evaluation has come. The process that runs it writes this at each change."""

    done: int = 0
    total: int = 0
    # With attempts that were killed, which no log has. None until a call has had a price.
    spent: float | None = None
    # The version and profile that the logs are of.
    of: str = ""
    # Set once every attempt is made, to what was asked for.
    finished: str = ""
    # Why the last try ended early. It may name tasks and quote errors.
    obstacle: str = ""


@dataclass(frozen=True)
class EvaluationFolder:
    path: Path

    @property
    def results(self) -> Path:
        return self.path / "results"

    @property
    def archive(self) -> Path:
        return self.path / "agent-archive"

    @property
    def agent(self) -> Path:
        return self.path / "agent"

    @property
    def output(self) -> Path:
        """What the last try printed."""
        return self.path / "output.txt"

    def read(self) -> Standing:
        file = self.path / "standing.json"
        try:
            return Standing.model_validate_json(read_file(file)) if file.exists() else Standing()
        except ValueError:
            raise Refused(f"{file} is damaged, so the spend is unknown. Delete it.") from None

    def write(self, standing: Standing) -> None:
        with whole_file(self.path / "standing.json", 0o600) as file:
            file.write(standing.model_dump_json().encode())


@dataclass(frozen=True)
class RunnerFolder:
    path: Path
    id: UUID

    def of(self, evaluation: UUID) -> EvaluationFolder:
        path = self.path / f"evaluation-{evaluation}"
        path.mkdir(mode=0o700, exist_ok=True)
        path.touch()
        return EvaluationFolder(path)

    def drop_old(self) -> None:
        for path in self.path.glob("evaluation-????????-????-????-????-????????????"):
            if time.time() - path.stat().st_mtime > KEPT_DAYS * 86400:
                shutil.rmtree(path, ignore_errors=True)


def usual_folder(url: str, slug: str) -> Path:
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    return state / "heldout/runners" / f"{slug}-{hash_of(url.rstrip('/'))[:12]}"


@contextmanager
def open_folder(path: Path) -> Iterator[RunnerFolder]:
    """Locks it. The system lifts the lock when its holder dies."""
    path = path.resolve()
    with ExitStack() as stack:
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = stack.enter_context((path / "runner-lock").open("w"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not (path / "runner-id").exists():
                with whole_file(path / "runner-id", 0o600) as file:
                    file.write(f"{uuid4()}\n".encode())
            own = UUID((path / "runner-id").read_text().strip())
        except BlockingIOError:
            raise Refused(f"Another runner is using {path}. Give this one its own --out.") from None
        except OSError as error:
            raise Refused(f"{path} cannot be written: {error.strerror}.") from None
        except ValueError:
            raise Refused(f"{path / 'runner-id'} is damaged. Delete it.") from None
        yield RunnerFolder(path, own)
