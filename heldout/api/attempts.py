"""`heldout.read`."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from heldout.faults import read_file
from heldout.formats.native.fields import native_row
from heldout.formats.options import Options
from heldout.suites.file_totals import counted_attempts, lone_checker
from heldout.suites.manifest import Manifest, load_manifest
from heldout.suites.terms import SuiteTerms

AnyPath = str | os.PathLike[str]
# By field: the name of its column, or those of several.
Columns = Mapping[str, str | Sequence[str]]


class ResultWarning(UserWarning):
    """What the command prints as a warning, such as a column that was ignored."""


@dataclass(frozen=True, slots=True)
class Attempt:
    """One try at one task, with the fields of the native format. None is unknown, never zero."""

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


def read(
    path: AnyPath,
    *,
    suite: AnyPath | None = None,
    task: str = "",
    scorer: str = "",
    scale: float | str = "",
    columns: Columns | None = None,
) -> Iterator[Attempt]:
    """The attempts in a result file, archive or folder of any known format, one at a time.

    With `suite`, the path of a manifest, they are checked and graded as `heldout check` does.
    `task` is the task of a file that names none, and `scorer` the scorer that counts.
    `scale` is the highest score, and `columns` names a table's column for a field.

    Raises `Refused` once the whole file is read, if it had any fault.
    """
    terms = (
        SuiteTerms(is_known=False) if suite is None else SuiteTerms.of_manifest(manifest_at(suite))
    )
    options = reading_options(task, scorer, scale, columns).for_path(Path(path))
    checker = lone_checker(os.fspath(path), terms, options)
    checker.reading.transcripts = True
    for _, record in counted_attempts(checker, Path(path)):
        record.answer = record.final_answer if record.answer is None else record.answer
        row = native_row(record)
        yield Attempt(*map(row.__getitem__, Attempt.__match_args__))
    pass_on(checker.reading.warnings)


def reading_options(task: str, scorer: str, scale: float | str, columns: Columns | None) -> Options:
    chosen = (columns or {}).items()
    listed = {to: [names] if isinstance(names, str) else list(names) for to, names in chosen}
    return Options(task=task, scorer=scorer, scale=str(scale), columns=listed)


def manifest_at(path: AnyPath) -> Manifest:
    return load_manifest(read_file(Path(path)), os.fspath(path))


def pass_on(messages: Iterable[str]) -> None:
    """Warns at the line that called the public function."""
    for message in messages:
        warnings.warn(message, ResultWarning, stacklevel=3)
