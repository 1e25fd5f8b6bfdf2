"""Reads and checks an artifact, and holds its attempts until they are published."""

import gc
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from operator import attrgetter
from pathlib import Path

import numpy as np

from heldout.boards.totals import BATCH, MEASURES, unknown_attempts
from heldout.formats.options import Options
from heldout.formats.reading import Progress, no_progress
from heldout.formats.records import Record
from heldout.ingest.grading import Grades
from heldout.ingest.spool import AttemptBatch, Spool
from heldout.suites.answers import AMBIGUOUS
from heldout.suites.attribution import Attribution
from heldout.suites.checker import FileChecker
from heldout.suites.terms import SuiteTerms

# A record's field for each column that is copied as it is.
_COPIED = {
    "number": "attempt",
    **{name: name for name in ("score", "reason", "cause", "summary_true")},
    **{name: name for name in (*MEASURES, "finished_at")},
}
_FIELDS = ("task", "outcome", "place", "id", "run", "answer", *_COPIED.values())


@contextmanager
def _fewer_collections() -> Iterator[None]:
    """Records form no cycles, and searching them for some took a fifth of an ingest."""
    usual = gc.get_threshold()
    gc.set_threshold(max(usual[0], 10 * BATCH), *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)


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
