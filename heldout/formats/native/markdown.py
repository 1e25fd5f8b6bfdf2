"""The native artifact as tables in a Markdown document."""

import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, groupby
from operator import itemgetter

from heldout.faults import Fault
from heldout.formats.format import Format, Kind, one_by_one
from heldout.formats.native.batches import RowBatch
from heldout.formats.native.column_names import fields_of, with_choices
from heldout.formats.native.notation import separated_by
from heldout.formats.native.rows import NativeReader
from heldout.formats.native.table_layout import Row, TableLayout, is_header
from heldout.formats.native.wide import no_task
from heldout.formats.reading import Reading
from heldout.formats.records import Record
from heldout.formats.sources import (
    Source,
    Unreadable,
    Warn,
    check_skipped,
    line_blocks,
    opening_text,
)

_RULE = re.compile(r"\s*+(?=.*\|)\|?+(?>(?:\s*+:?+-++:?+\s*+(?:[|+]|$))+)\s*+")
_BAR = re.compile(r"(?<!\\)\|")
# Only round a whole cell, and not underscores, since a key may be `__init__` or `a*b*c`.
_DRESSED = re.compile(r"(\*{1,3}+|`++)(.+)\1|\[([^\]]++)\]\(\S*\)")
_ESCAPED = re.compile(r"\\([|_*])")
_LONGEST_DRESSED = 2000


def recognise(source: Source) -> bool:
    """The rule below a header makes it Markdown, unless it is in a cell of some other table."""
    opening = opening_text(source)
    if "|" not in opening or "\x00" in opening or opening.lstrip().startswith("{"):
        return False
    lines = opening.splitlines()
    cells = re.split("[,;\t]", lines[0].replace('"', ""))
    is_delimited = bool(cells[1:]) and is_header(with_choices(cells, source.columns), True)
    return not is_delimited and any(map(_RULE.fullmatch, lines))


def read(source: Source, reading: Reading) -> Iterator[Record]:
    batches = partial(_batches, reading=reading)
    return NativeReader(source, reading, batches, separated_by("|")).records()


def _batches(source: Source, reading: Reading) -> Iterator[RowBatch | Fault]:
    """A report may have other tables too, such as one that sums up."""
    first: Row | None = None
    # The tasks of the tables so far, by their columns.
    earlier: dict[tuple[str, ...], set[str]] = {}
    for _, numbered in groupby(_rows(_lines(source, reading.warn)), itemgetter(0)):
        rows = map(itemgetter(1), numbered)
        header = next(rows)
        first = first or header
        names = with_choices(header[1], reading.columns)
        fields = fields_of(names)
        if "task" not in fields and not (reading.task and is_header(names, True)):
            reading.warn(f"Passed over the table at line {header[0]}, which has no task column.")
            continue
        tasks: set[str] = set()
        for batch in _Table(chain([header], rows), reading).batches():
            if isinstance(batch, RowBatch) and "task" in fields:
                tasks.update(batch.column(fields.index("task")))
            yield batch
        known = earlier.setdefault(tuple(names), set())
        if not known.isdisjoint(tasks) and {"model", "profile", "attempt"}.isdisjoint(fields):
            cause = "starts a second table of the same tasks, and no column tells the two apart"
            yield Fault(f"row {header[0]}", "", f"{cause}; add a 'model' or an 'attempt' column")
        known |= tasks
    if first and not earlier:
        raise Unreadable(f"row {first[0]}", no_task(first[1]))


class _Table(TableLayout):
    def misfit(self, cells: list[str]) -> str:
        """Markdown lets a row stop early."""
        if any(cells[len(self.header) :]):
            return "has more cells than the header; write a | inside a cell as \\|"
        cells.extend([""] * (len(self.header) - len(cells)))
        return ""


def _lines(source: Source, warn: Warn) -> Iterator[str]:
    for block in line_blocks(source, warn):
        yield from io.StringIO(block, newline="")


def _rows(lines: Iterator[str]) -> Iterator[tuple[int, Row]]:
    """Each row of each table, after the number of the line that its header is on."""
    previous, table, found = "", 0, 0
    for number, line in enumerate(lines, 1):
        if "|" not in line:
            table = 0
        elif _RULE.fullmatch(line):
            if not table and any(cells := _cells(previous)):
                table = number - 1
                yield table, (table, cells, len(previous))
        elif table and any(cells := _cells(line)):
            found += 1
            yield table, (number, cells, len(line))
        check_skipped(number - found, found, f"line {number}")
        previous = line


def _cells(line: str) -> list[str]:
    inner = line.strip().removeprefix("|")
    inner = inner if inner.endswith("\\|") else inner.removesuffix("|")
    return [_undressed(cell.strip()) for cell in _BAR.split(inner)]


def _undressed(cell: str) -> str:
    while len(cell) < _LONGEST_DRESSED and (dressed := _DRESSED.fullmatch(cell)):
        cell = (dressed[2] or dressed[3]).strip()
    return _ESCAPED.sub(r"\1", cell)


def _names_attempts(source: Source) -> bool:
    rows = _rows(iter(opening_text(source).splitlines()))
    headers = (cells for table, (number, cells, _) in rows if number == table)
    return any("task" in fields_of(with_choices(cells, source.columns)) for cells in headers)


FORMATS = [
    Format(
        "markdown",
        "Markdown tables",
        recognise,
        one_by_one(read),
        Kind.NATIVE,
        is_meant=_names_attempts,
        is_last_resort=True,
    )
]
