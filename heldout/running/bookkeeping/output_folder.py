"""The output folder: what its logs already hold, so that a run goes on from there."""

import fcntl
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from inspect_ai.log import (
    EvalSample,
    EvalSampleSummary,
    RecoveryNotAvailable,
    read_eval_log,
    read_eval_log_sample_summaries,
    recover_eval_log,
)

from heldout.faults import Refused
from heldout.formats.harnesses.inspect_ai.attempts import was_interrupted
from heldout.formats.harnesses.inspect_ai.log import SCORER
from heldout.running.bookkeeping.attempt_record import DIGEST_KEY, LOG_KEY
from heldout.suites.conditions import RanWith
from heldout.suites.results_folder import PRIVATE
from heldout.traces.context_use import context_use_in
from heldout.traces.model import ContextUse

# A task's key and the repeat's number.
Slot = tuple[str, int]


@dataclass(frozen=True)
class LoggedAttempt:
    """An attempt that came to an end, graded or not."""

    outcome: str
    score: float | None
    reason: str | None
    cause: str | None
    trap: str | None
    site_graded: bool
    output: str
    digest: str | None
    forging: str | None
    context_use: ContextUse | None

    @property
    def is_final(self) -> bool:
        """An answer that the matcher finds ambiguous waits for a ruling, not for another guess."""
        return self.outcome != "ungraded" or self.site_graded


def logged(sample: EvalSample | EvalSampleSummary) -> LoggedAttempt | None:
    """The sample's result, or None if the attempt was interrupted."""
    error = sample.error if isinstance(sample.error, str | None) else sample.error.message
    score = (sample.scores or {}).get(SCORER)
    if score is None and (not error or was_interrupted(error)):
        return None
    said: dict[str, Any] = (score.metadata or {}) if score else {"reason": "infrastructure"}
    return LoggedAttempt(
        said.get("outcome", "ungraded"),
        said.get("score"),
        said.get("reason"),
        said.get("cause"),
        said.get("trap"),
        said.get("site_graded", False),
        (score.explanation if score else error) or "",
        sample.metadata.get(DIGEST_KEY),
        said.get("forging"),
        context_use_in(said),
    )


def _noted(sample: EvalSample | EvalSampleSummary, name: str) -> Any:
    score = (sample.scores or {}).get(SCORER)
    return (score.metadata or {}).get(name) if score else None


def _cost(sample: EvalSampleSummary) -> float | None:
    costs = [usage.total_cost for usage in sample.model_usage.values()]
    known = sum(filter(None, costs))
    if _noted(sample, "judge_tokens"):
        return round(known - (_noted(sample, "judge_usd") or 0), 10) or None
    return None if None in costs else known


@dataclass
class JobHistory:
    """All that the folder holds of one profile, or of one calibration check."""

    note: dict[str, Any] = field(default_factory=dict)
    # The latest try in each slot.
    attempts: dict[Slot, LoggedAttempt] = field(default_factory=dict)
    # Also what interrupted and repeated tries cost.
    spent: float = 0
    unpriced: bool = False
    ran_with: RanWith = field(default_factory=RanWith)
    judge_tokens: int = 0
    judge_usd: float = 0

    def add_cost(self, dollars: float | None) -> None:
        self.spent += dollars or 0
        self.unpriced |= dollars is None

    def add_judging(self, sample: EvalSample | EvalSampleSummary) -> None:
        self.judge_tokens += _noted(sample, "judge_tokens") or 0
        self.judge_usd += _noted(sample, "judge_usd") or 0


@dataclass
class LogFolder:
    path: Path
    # Tells this folder's attempts from those of another run of the same profiles.
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:16])
    histories: dict[str, JobHistory] = field(default_factory=dict)

    def of(self, name: str) -> JobHistory:
        return self.histories.setdefault(name, JobHistory())


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system lifts the lock when its holder dies."""
    try:
        # Logs hold prompts and answers.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / PRIVATE).mkdir(exist_ok=True)
        lock = (folder / PRIVATE / "lock").open("w")
    except OSError as error:
        raise Refused(f"{folder} cannot be written: {error.strerror}.") from None
    with lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            raise Refused(f"Another `heldout run` is writing to {folder}.") from None
        yield


def ran_with(note: dict[str, Any]) -> RanWith:
    return RanWith(set(filter(None, [note.get("agent_digest")])), {note.get("conditions", 1)})


def read_logs(path: Path) -> LogFolder:
    """Call this under the lock: a log that is still open is taken to be a killed run's."""
    folder = LogFolder(path)
    tries = []
    for file in sorted(path.glob("*.eval")):
        note, summaries = _read_log(file)
        folder.id = note["folder"]
        tries += [(note, summary) for summary in summaries]
    for note, summary in sorted(tries, key=lambda each: each[1].completed_at or ""):
        history = folder.of(note.get("profile") or note["check"])
        history.add_cost(_cost(summary))
        if attempt := logged(summary):
            history.add_judging(summary)
            history.note = note
            if attempt.is_final:
                history.ran_with |= ran_with(note)
            history.attempts[str(summary.id), summary.epoch] = attempt
    return folder


def _read_log(file: Path) -> tuple[dict[str, Any], list[EvalSampleSummary]]:
    try:
        header = read_eval_log(file, header_only=True)
        if note := (header.eval.metadata or {}).get(LOG_KEY):
            if header.status == "started":
                _recover(file)
            return note, read_eval_log_sample_summaries(file)
    except Exception as error:
        raise Refused(f"{file} cannot be read ({error}). Move it away to go on.") from None
    raise Refused(f"`heldout run` did not write {file}. Give --out a folder of its own.")


def _recover(file: Path) -> None:
    """Inspect keeps the latest attempts in a buffer, and writes them to the log in batches."""
    try:
        recover_eval_log(str(file), overwrite=True, untrusted_metrics="warn")
    except RecoveryNotAvailable:
        # The buffer is on another machine, or gone. What the log itself holds still counts.
        return
