"""Reads several files of one harness together: leaves out copies, and keeps sets of tasks apart."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from heldout.faults import quoted
from heldout.formats.format import ReadAll, ReadOne, one_by_one, within
from heldout.formats.harnesses.runs import finish_run, keep_tasks_apart, number_repeats
from heldout.formats.reading import Reading
from heldout.formats.records import Record
from heldout.formats.sources import Source

# Gives the name of the file's set of tasks, and its attempts.
ReadSet = Callable[[Source, Reading], tuple[str, list[Record]]]


class Copies:
    def __init__(self, sources: Sequence[Source], reading: Reading) -> None:
        self._reading = reading
        self._sizes = Counter(source.size for source in sources)
        self._first: dict[object, str] = {}

    def is_copy(self, source: Source, records: Sequence[Record]) -> bool:
        """Whether an earlier file had the same bytes, for the same configuration and tasks."""
        if self._reading.with_replaced or self._sizes[source.size] < 2 or not records:
            return False
        mark = (source.digest(), records[0].configuration, records[0].task, records[0].id)
        first = self._first.setdefault(mark, source.name)
        if first != source.name:
            self._reading.warn(f"Left out {quoted(source.name)}, a copy of {quoted(first)}.")
        return first != source.name


def each_once(read: ReadOne) -> ReadAll:
    """As `one_by_one`, without the copies."""

    def read_all(sources: Sequence[Source], reading: Reading) -> Iterator[Record]:
        copies = Copies(sources, reading)

        def read_original(source: Source, inner: Reading) -> Iterator[Record]:
            records = list(read(source, inner))
            return iter(() if copies.is_copy(source, records) else records)

        return one_by_one(read_original)(sources, reading)

    return read_all


def set_by_set(read: ReadSet) -> ReadAll:
    def read_all(sources: Sequence[Source], reading: Reading) -> Iterator[Record]:
        copies, sets, count = Copies(sources, reading), [], 0
        for source in sources:
            with within(source, reading) as inner:
                name, records = read(source.fresh(), inner)
                reading.limit_attempts(count := count + len(records))
                for record in records:
                    record.place = inner.faults.placed(record.place)
                if not copies.is_copy(source, records):
                    sets.append((name, records))
        if keep_tasks_apart(sets, reading):
            reading.warn("Several sets of tasks use the same IDs, so each key here is SET/ID.")
        for _, records in sets:
            number_repeats(records)
            yield from finish_run(records)

    return read_all
