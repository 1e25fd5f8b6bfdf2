"""`heldout.read`, and the `Attempt` that it yields."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from heldout.formats.native.fields import native_row
from heldout.formats.options import Options
from heldout.suites.file_totals import counted_attempts, lone_checker, terms_at
from heldout.traces.spool import TraceSpool
from heldout.traces.writing import described

__all__ = ["Attempt", "ResultWarning", "read"]

AnyPath = str | os.PathLike[str]
# By field: the name of its column, or those of several.
Columns = Mapping[str, str | Sequence[str]]


class ResultWarning(UserWarning):
    """What the command prints as a warning, such as a column that was ignored."""


@dataclass(frozen=True, slots=True)
class Attempt:
    """One try of one configuration at one task. None is unknown, never zero.

    These are the fields of the native format, which docs/native-format.md describes.
    """

    # The task's key.
    task: str
    outcome: Literal["passed", "failed", "ungraded"]
    # The file's name for the configuration.
    profile: str | None
    model: str | None
    provider: str | None
    harness: str | None
    harness_version: str | None
    variant_hash: str | None
    score: float | None
    answer: str | None
    reason: str | None
    cause: str | None
    summary_true: bool | None
    id: str | None
    run: str | None
    attempt: int | None
    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int | None
    total_tokens: int | None
    wall_seconds: float | None
    cost_usd: float | None
    turns: int | None
    tool_calls: int | None
    finished_at: datetime | None
    profile_fingerprint: str | None
    task_digest: str | None
    cache_write_tokens: int | None
    agent_digest: str | None
    runner_conditions: int | None
    # Only with `traces=True`: the steps, the grader's output and the rest, as in docs/traces.md.
    trace: dict[str, Any] | None = field(default=None, repr=False, hash=False)


def read(
    path: AnyPath,
    *,
    suite: AnyPath | None = None,
    task: str = "",
    scorer: str = "",
    scale: float | str = "",
    columns: Columns | None = None,
    traces: bool = False,
) -> Iterator[Attempt]:
    """Yields the attempts in a result file, one at a time.

        for attempt in heldout.read("results.csv"):
            print(attempt.task, attempt.outcome)

    Args:
        path: A file, archive or folder in any format that Heldout knows.
        suite: The path of a manifest. The attempts are checked against it, and answers are graded.
        task: The key of the task, for a file that names none.
        scorer: The scorer that counts, where a file has several.
        scale: The highest score, if it is not 1. Or the range, such as "1..5".
        columns: A table's column for each field, such as {"outcome": "Did it work"}.
        traces: Whether each attempt comes with its `trace`, which is slower.

    Raises:
        Refused: The file has faults. It is raised at the end of the file, to list them all.

    Of two attempts with the same ID, only the first is yielded. Whatever `heldout check` would
    warn of comes as a `ResultWarning`.
    """
    options = reading_options(task, scorer, scale, columns).for_path(Path(path))
    checker = lone_checker(os.fspath(path), terms_at(suite), options)
    checker.reading.transcripts = True
    with closing(TraceSpool()) if traces else nullcontext() as spool:
        checker.reading.traces = spool
        for _, record in counted_attempts(checker, Path(path)):
            record.answer = record.final_answer if record.answer is None else record.answer
            row = native_row(record)
            row["trace"] = described(spool.trace(record.trace)) if spool and record.trace else None
            yield Attempt(*map(row.__getitem__, Attempt.__match_args__))
    warn_caller(checker.reading.warnings)


def reading_options(task: str, scorer: str, scale: float | str, columns: Columns | None) -> Options:
    chosen = (columns or {}).items()
    listed = {to: [names] if isinstance(names, str) else list(names) for to, names in chosen}
    return Options(task=task, scorer=scorer, scale=str(scale), columns=listed)


def warn_caller(messages: Iterable[str]) -> None:
    """Warns at the line that called the public function."""
    for message in messages:
        warnings.warn(message, ResultWarning, stacklevel=3)
