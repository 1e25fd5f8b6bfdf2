"""Reads and checks an artifact, and holds its attempts and grades until they are published."""

import gc
import pickle
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from operator import attrgetter
from pathlib import Path

import numpy as np

from heldout.boards.totals import BATCH, MEASURES, Attempts, unknown_attempts
from heldout.disk import temporary_file
from heldout.formats.options import Options
from heldout.formats.reading import Progress, no_progress
from heldout.formats.records import Cause, Outcome, Record
from heldout.ingest.ledger import AttemptBatch
from heldout.suites.answers import AMBIGUOUS, NO_MATCH, gist
from heldout.suites.attribution import Attribution
from heldout.suites.checker import FileChecker, verdict
from heldout.suites.terms import SuiteTerms

# A record's field for each column that is copied as it is.
_COPIED = {
    "number": "attempt",
    **{name: name for name in ("score", "reason", "cause", "summary_true")},
    **{name: name for name in (*MEASURES, "finished_at")},
}
_FIELDS = ("task", "outcome", "place", "id", "run", "answer", *_COPIED.values())
_REMEMBERED = 10_000
_GRADE = np.dtype(
    {
        "names": ("is_set", "has_keys", "matched", "gist", "outcome", "reason"),
        "formats": ("?", "?", "f2", "f8", "u1", "f2"),
    }
)


class Stage:
    """An artifact's checked attempts. In them, `task` is the number that `checker.keys` gives."""

    def __init__(
        self,
        name: str,
        terms: SuiteTerms,
        options: Options,
        attribution: Attribution,
        progress: Progress = no_progress,
    ) -> None:
        self.checker = FileChecker(name, terms, options, attribution, progress)
        self.reading = self.checker.reading
        self.spool = Spool()
        self.grades = Grades()
        self.size = 0
        self.has_answers = False
        # By ID, the one under which the first release stored the attempt, where that differs.
        self.former_ids: dict[str, str] = {}
        self._options = options

    @contextmanager
    def read(self, path: Path) -> Iterator["Stage"]:
        """Raises Refused with every fault, or else holds the attempts until the block ends."""
        with closing(self.spool):
            waiting: dict[str, list[Record]] = defaultdict(list)
            with _fewer_collections():
                for profile, record in self.checker.read(path):
                    waiting[profile].append(record)
                    self.size += 1
                    if record.former_id and record.id:
                        self.former_ids[record.id] = record.former_id
                    if self.size % BATCH == 0:
                        self._flush(waiting)
                self._flush(waiting)
            yield self

    def _flush(self, waiting: dict[str, list[Record]]) -> None:
        position = self.size - sum(map(len, waiting.values()))
        for profile, records in waiting.items():
            self.spool.add(profile, self._batch(records, position))
            position += len(records)
        waiting.clear()

    def _batch(self, records: list[Record], position: int) -> AttemptBatch:
        attempts = unknown_attempts(len(records))
        fields = dict(
            zip(_FIELDS, zip(*map(attrgetter(*_FIELDS), records), strict=True), strict=True)
        )
        attempts["task"] = list(map(self.checker.keys.__getitem__, fields["task"]))
        attempts["position"] = np.arange(position, position + len(records))
        # NumPy is slow to take an enumeration's members for the numbers that they are.
        attempts["outcome"] = bytearray(fields["outcome"])
        for column, field in _COPIED.items():
            if fields[field][0] is not None or fields[field].count(None) < len(records):
                attempts[column] = np.array(fields[field], float)
        if fields["answer"].count(None) < len(records):
            self.has_answers = True
            waiting = [self.checker.answer_to_grade(record) is not None for record in records]
            attempts["matched"][waiting] = AMBIGUOUS
        labels = {own: self._options.run_label(own) for own in set(fields["run"])}
        texts = (fields["place"], fields["id"], map(labels.get, fields["run"]), fields["answer"])
        return AttemptBatch(attempts, *(np.fromiter(each, object, len(records)) for each in texts))


class Spool:
    """Keeps the attempts on disk by profile, so that memory need not hold them all."""

    def __init__(self) -> None:
        # Nameless and ours alone, so that unpickling from it is safe.
        self._file = temporary_file()
        self._offsets: dict[str, list[int]] = defaultdict(list)

    def add(self, profile_id: str, batch: AttemptBatch) -> None:
        self._offsets[profile_id].append(self._file.seek(0, 2))
        pickle.dump(batch, self._file, pickle.HIGHEST_PROTOCOL)

    @property
    def profile_ids(self) -> list[str]:
        return list(self._offsets)

    def __iter__(self) -> Iterator[tuple[str, AttemptBatch]]:
        for profile_id, offsets in self._offsets.items():
            yield profile_id, AttemptBatch.join([self._load(offset) for offset in offsets])

    def close(self) -> None:
        self._file.close()

    def _load(self, offset: int) -> AttemptBatch:
        self._file.seek(offset)
        batch: AttemptBatch = pickle.load(self._file)
        return batch


class Grades:
    """Kept by each attempt's position, so that they can be made before the suite is locked."""

    def __init__(self) -> None:
        self._grades = np.zeros(0, _GRADE)
        self._terms = SuiteTerms()
        # Repeats of a task, and other profiles, often give the same answer.
        self._grade = lru_cache(_REMEMBERED)(self._graded)

    def use(self, terms: SuiteTerms, size: int) -> None:
        """Starts afresh if the suite's answers have changed since the last grading."""
        if len(self._grades) != size or terms.answers != self._terms.answers:
            self._grades, self._terms = np.zeros(size, _GRADE), terms
            self._grade.cache_clear()

    def apply(
        self, attempts: Attempts, answers: Sequence[str | None], key_of: Mapping[int, str]
    ) -> None:
        """Give a verdict to the attempts that wait for one, and note each answer's gist."""
        rows = np.flatnonzero([answer is not None for answer in answers])
        positions, tasks = attempts["position"][rows], attempts["task"][rows].tolist()
        new = np.flatnonzero(~self._grades["is_set"][positions]).tolist()
        found = [self._grade(key_of[tasks[at]], answers[rows[at]]) for at in new]
        self._grades[positions[new]] = np.array(found, _GRADE)
        grades = self._grades[positions]
        for column in ("matched", "gist"):
            attempts[column][rows] = grades[column]
        rows, grades = rows[grades["has_keys"]], grades[grades["has_keys"]]
        for column in ("outcome", "reason"):
            attempts[column][rows] = grades[column]
        cheats = rows[attempts["cause"][rows] == Cause.CHEATED]
        attempts["outcome"][cheats], attempts["reason"][cheats] = Outcome.FAILED, np.nan
        attempts["matched"][cheats], attempts["gist"][cheats] = NO_MATCH, np.nan
        attempts["cause"][attempts["outcome"] != Outcome.FAILED] = np.nan

    def _graded(self, task: str, answer: str) -> tuple[object, ...]:
        """A row of `_GRADE`."""
        keys = self._terms.answer_keys.get(task)
        if not keys:
            return True, False, None, gist(answer), 0, None
        matched, essence = keys.grade(answer)
        return True, True, matched, essence, *verdict(keys, matched)


@contextmanager
def _fewer_collections() -> Iterator[None]:
    """Records form no cycles, and searching them for some took a fifth of an ingest."""
    usual = gc.get_threshold()
    gc.set_threshold(max(usual[0], 10 * BATCH), *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)
