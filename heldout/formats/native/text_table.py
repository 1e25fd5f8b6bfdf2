"""The native artifact as text with separators: a row of column names, then the attempts."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from heldout.faults import Fault
from heldout.formats.format import Format, Kind, one_by_one
from heldout.formats.native.batches import RowBatch
from heldout.formats.native.column_names import fields_of, with_choices
from heldout.formats.native.notation import separated_by
from heldout.formats.native.rows import NativeReader
from heldout.formats.native.table_layout import OPENING_ROWS, TableLayout, is_header, is_wide_header
from heldout.formats.reading import Reading
from heldout.formats.records import Record
from heldout.formats.sources import (
    MAX_ROW_LENGTH,
    TOO_LONG,
    Source,
    Unreadable,
    Warn,
    check_skipped,
    line_blocks,
    opening_text,
)

# Of titles above a table that has no known column of results.
_TITLE_ROWS = 3
SEPARATORS = (",", "\t", ";", "|")


class DelimitedRows:
    """Each row that holds anything, with its length, numbered as a spreadsheet would."""

    def __init__(self, source: Source, separator: str, warn: Warn) -> None:
        self.warn = warn
        self.source = source
        self.separator = separator
        self.number = 1
        # The lines of the row being read, and their length.
        self.lines: list[str] = []
        self.length = 0
        self.exhausted = False
        # The number of the last row, once it is read, if it has no line end.
        self.unended_row: int | None = None

    def __iter__(self) -> Iterator[tuple[int, list[str], int]]:
        empty = 0
        # Not strict, which would refuse padding after a closing quote.
        for cells in csv.reader(self._lines(), delimiter=self.separator, skipinitialspace=True):
            if self.exhausted:
                raise self._stop("a quote is never closed; the file may be cut off")
            if len(self.lines) > 1:
                self._check_quotes()
            if any(map(str.strip, cells)):
                yield self.number, cells, self.length
            else:
                empty += 1
                check_skipped(empty, self.number - empty, f"row {self.number}")
            self.number += 1
            self.lines.clear()
            self.length = 0

    def _lines(self) -> Iterator[str]:
        for index, block in enumerate(line_blocks(self.source, self.warn)):
            lines = io.StringIO(block, newline="")
            if not index and stated_separator(block):
                lines.readline()
            # Only the file's last line can be a block with no line end.
            if not block.endswith(("\n", "\r")):
                self.unended_row = self.number
            for line in lines:
                self.lines.append(line)
                self.length += len(line)
                if self.length > MAX_ROW_LENGTH:
                    raise self._stop(f"{TOO_LONG}; a quote may be left open")
                yield line
        self.exhausted = True

    def _check_quotes(self) -> None:
        """A stray quote swallows the rows below it, up to the next cell that is quoted."""
        unpadded = (re.sub(r'" +(?=[^ "]|$)', '"', line) for line in self.lines)
        try:
            list(csv.reader(unpadded, delimiter=self.separator, skipinitialspace=True, strict=True))
        except csv.Error:
            raise self._stop("a quote is not closed where its cell ends") from None

    def _stop(self, cause: str) -> Unreadable:
        return Unreadable(f"row {self.number}", cause)


def recognise(source: Source) -> bool:
    return _separator(source) is not None


def recognise_tabs(source: Source) -> bool:
    return _separator(source) == "\t"


def read(source: Source, reading: Reading) -> Iterator[Record]:
    dialect = separated_by(_separator(source) or ",")
    return NativeReader(source, reading, partial(_batches, reading=reading), dialect).records()


def _separator(source: Source) -> str | None:
    return source.remember("separator", _find_separator)


def _find_separator(source: Source) -> str | None:
    """The separator that makes a header, or else the most known names, or else the most cells."""
    opening, nul, _ = opening_text(source).partition("\x00")
    if nul and ("\n" not in opening or "\ufffd" in opening):
        return None
    if opening.lstrip().startswith(("{", "<")):
        return None
    if stated := stated_separator(opening):
        return stated

    def merit(separator: str) -> tuple[bool, int, int]:
        rows = _opening_rows(opening, separator, source) or [[]]
        header = next(filter(is_header, rows), None) or next(filter(is_wide_header, rows), None)
        known = [sum(map(bool, fields_of(cells))) for cells in ([header] if header else rows)]
        # One known word further down is no sign of a table.
        return bool(header), max(known) if max(known) > 1 else known[0], len(header or rows[0])

    merits = {separator: merit(separator) for separator in SEPARATORS}
    best = max(SEPARATORS, key=merits.__getitem__)
    return best if merits[best] > (False, 0, 1) else None


def _opening_rows(text: str, separator: str, source: Source) -> list[Sequence[str]]:
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    filled = (cells for cells in rows if any(map(str.strip, cells)))
    return [with_choices(cells, source.columns) for cells in islice(filled, OPENING_ROWS)]


class _TextTable(TableLayout):
    def __init__(self, lines: DelimitedRows, reading: Reading) -> None:
        super().__init__(lines, reading)
        self.lines = lines

    def misfit(self, cells: list[str]) -> str:
        cut = len(cells) < len(self.header) and self.lines.unended_row
        return super().misfit(cells) + ("; the file is cut off" if cut else "")


def _batches(source: Source, reading: Reading) -> Iterator[RowBatch | Fault]:
    lines = DelimitedRows(source, _separator(source) or ",", reading.warn)
    table = _TextTable(lines, reading)
    yield from table.batches()
    # An outcome that is cut short is refused, but a number is only smaller.
    if lines.unended_row == table.last_attempt and table.fields[-1] not in ("outcome", None):
        reading.warn(
            f"Row {lines.unended_row} has no line end. Check that the file is not cut off."
        )


def _names_attempts(source: Source) -> bool:
    rows = _opening_rows(opening_text(source), _separator(source) or ",", source)
    return any(map(is_header, rows))


def _names_tasks(source: Source) -> bool:
    rows = _opening_rows(opening_text(source), _separator(source) or ",", source)
    return any(map(is_wide_header, rows[:_TITLE_ROWS]))


FORMATS = [
    Format(name, name.upper(), test, one_by_one(read), Kind.NATIVE, is_meant=_names_attempts)
    for name, test in (("tsv", recognise_tabs), ("csv", recognise))
]
FORMATS += [each.as_last_resort(_names_tasks) for each in FORMATS]
# The module's own limit, which has no per-reader form, is shorter than some answers.
csv.field_size_limit(2 * MAX_ROW_LENGTH)


def stated_separator(text: str) -> str | None:
    """That of a first line such as "sep=;", which Excel obeys and hides."""
    stated = re.match(r'"?sep=([^\w"\r\n ])"?[,;\t ]*[\r\n]', text, re.IGNORECASE)
    return stated[1] if stated else None
