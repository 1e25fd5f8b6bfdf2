"""Finds a table's header, and tells its attempts from the titles, notes and totals round them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice

from heldout.faults import Fault, counted, first_of, quoted
from heldout.formats.native.batches import RowBatch, batched, table_batch
from heldout.formats.native.column_names import (
    Assigned,
    Choices,
    describes_attempts,
    field_of,
    fields_of,
    listed,
    no_such_column,
    not_found,
    with_choices,
)
from heldout.formats.native.fields import RESULTS
from heldout.formats.native.numbers_and_dates import UNITS, read_numeral
from heldout.formats.native.values import is_blank, verdict_in
from heldout.formats.native.wide import looks_like_model, no_task
from heldout.formats.reading import Reading
from heldout.formats.sources import Unreadable, check_skipped

# A row's number, its cells and its length in characters.
Row = tuple[int, list[str], int]

# How many rows that hold anything are searched for the header.
OPENING_ROWS = 50
SHOWN_ROWS = 5

_NO_ATTEMPT = "no attempt"
_TOTAL = r"(?:(?:grand |sub-?)?totals?|sum|average|avg|mean|median|overall|gesamt|summe)\s*+:?\s*+$"
_NOTE = r"(?:notes?|source):|(?:generated|exported|printed)[ :]|\(\d+ rows?|```|//"
_IS_TOTAL, _IS_NOTE = (re.compile(rf"\s*+(?:{words})", re.I).match for words in (_TOTAL, _NOTE))
_IS_RATE = re.compile(
    r"\s*+(?:(?:pass|success)[ _]?rate|accuracy|score|passed|solved)\b\W*+$", re.I
).match
_SPLIT_NUMBER = re.compile(r",\d{1,3},\d{3}[.,]")
_UNIT_WORDS = {"€", "£", "eur", "gbp", "tokens", *chain.from_iterable(UNITS.values())}


def is_header(cells: Sequence[str], task_given: bool = False) -> bool:
    return describes_attempts([*cells, "task"] if task_given else cells)


def is_wide_header(cells: Sequence[str]) -> bool:
    """Whether it may head a table with a column of results for each model."""
    return "task" in fields_of(cells) and sum(map(bool, map(str.strip, cells))) > 1


def opening_rows(rows: Iterator[Row], choices: Choices) -> list[Row]:
    """The rows down to the header, or as far as one is looked for."""
    opening, length = [], 0
    for row in islice(rows, OPENING_ROWS):
        opening.append(row)
        length += row[2]
        if is_header(with_choices(row[1], choices)) or length > 2**20:
            break
    return opening


class _OddCells(dict[str, bool]):
    """Whether a cell may start a note, a total or a header. Short ones are looked at once."""

    def __init__(self, header: list[str]) -> None:
        names = "|".join(re.escape(name.strip()[:100]) for name in header[:100])
        self._pattern = re.compile(rf"\s*+(?:#|{_TOTAL}|{_NOTE}|\ufeff?(?:{names})\s*+$)", re.I)

    def __missing__(self, cell: str) -> bool:
        odd = bool(self._pattern.match(cell))
        if len(cell) < 200 and len(self) < 50_000:
            self[cell] = odd
        return odd


class TableLayout:
    """One pass over rows that each hold something."""

    def __init__(self, rows: Iterable[Row], reading: Reading) -> None:
        self.reading = reading
        rest = iter(rows)
        opening = opening_rows(rest, reading.columns) or [(1, [], 0)]
        at = _header_index(opening, reading)
        self.header_number, self.written_header, _ = opening[at]
        self.above = opening[:at]
        self.rows = chain(opening[at + 1 :], rest)
        self.header = list(with_choices(self.written_header, reading.columns))
        if _leaves_tasks_unnamed(self.header) and not reading.task:
            self.header[0] = Assigned("task", "task")
        while not self.header[-1].strip():
            self.header.pop()
        self.fields = fields_of(self.header)
        several = sum(field in ("outcome", "score") for field in self.fields if reading.columns) > 1
        self.is_wide = several or set(RESULTS).isdisjoint(self.fields)
        self.first = next(index for index, name in enumerate(self.header) if name.strip())
        self.task = self.fields.index("task") if "task" in self.fields else self.first
        self.skipped: list[int] = []
        self.skipped_count = 0
        self.last_attempt = 0

    def batches(self) -> Iterator[RowBatch | Fault]:
        make = partial(table_batch, self.header, f"row {self.header_number}")
        return batched(self._attempts(), make)

    def misfit(self, cells: list[str]) -> str:
        """Why the row's cells do not line up with the header's, if they do not."""
        width = len(self.header)
        cause = f"has {counted(len(cells), 'cell')}, but the header has {width}"
        if len(cells) < width:
            return cause
        # An unquoted 1,234 pushes an empty last cell out of the table.
        pushed = len(cells) > len(self.written_header) and _SPLIT_NUMBER.search(",".join(cells))
        if pushed or any(map(str.strip, cells[width:])):
            return f"{cause}; put quotes round a value that holds the separator"
        return ""

    def _attempts(self) -> Iterator[tuple[str, list[str], int] | Fault]:
        yield from self._check_above()
        self._take_units()
        odd = _OddCells(self.header)
        width, first, task = len(self.header), self.first, self.task
        previous, found = self.header_number, False
        for number, cells, length in self.rows:
            gap, previous = number > previous + 1, number
            is_odd = gap or len(cells) != width or self.is_wide
            if is_odd or odd[cells[first]] or odd[cells[task]]:
                cause = self._examine(number, cells, gap)
                if cause == _NO_ATTEMPT:
                    continue
                if cause:
                    found = True
                    yield Fault(f"row {number}", "", cause)
                    continue
            found, self.last_attempt = True, number
            yield f"row {number}", cells, length
        if not found:
            yield Fault(f"row {previous + 1}", "", "the file ends with no attempt below its header")
        self._warn_of_skipped()

    def _check_above(self) -> Iterator[Fault]:
        for number, cells, _ in self.above:
            results = self._results(cells)
            keyed = self._cell(cells, self.task) and len(cells) >= len(self.header)
            if keyed and results and all(map(_is_result, results.items())):
                yield Fault(f"row {number}", "", "looks like an attempt, but is above the header")
            else:
                self._skip(number)

    def _take_units(self) -> None:
        """A row of units below the header belongs to the names."""
        for row in islice(self.rows, 1):
            units = ["" if is_blank(cell) else cell.strip().strip("()[]") for cell in row[1]]
            named = {unit.lower() for unit in units if unit}
            if not named or not named <= _UNIT_WORDS or self._cell(units, self.task):
                self.rows = chain([row], self.rows)
                return
            for index, unit in enumerate(units[: len(self.header)]):
                name = self.header[index].strip()
                is_new = unit and unit.lower() != "tokens" and not name.endswith(f"({unit})")
                if is_new and not isinstance(self.header[index], Assigned):
                    self.header[index] = f"{name} ({unit})"

    def _examine(self, number: int, cells: list[str], gap: bool) -> str:
        """_NO_ATTEMPT for a row to pass over, a fault's cause, or "" for an attempt."""
        filled = [cell.strip() for cell in cells if cell.strip()]
        if _folded(cells) == _folded(self.written_header):
            self._count_skipped()
            return _NO_ATTEMPT
        if not self.is_wide and is_header(cells, bool(self.reading.task)):
            return "is a second header with other columns; put each table in a file of its own"
        results = self._results(cells)
        if filled[0].startswith("#"):
            if not results or not any(map(_is_result, results.items())):
                if filled[0].startswith("# ") or len(filled) == 1:
                    return self._skip(number)
            elif filled[0].startswith("# ") and self.fields[self.first] not in (None, "answer"):
                return "may be an attempt or a comment; remove the row, or the # before it"
        worded = _IS_NOTE(filled[0]) or (gap and " " in filled[0])
        if worded and len(filled) == 1 and not results and not self._is_key(filled[0]):
            return self._skip(number)
        task = self._cell(cells, self.task)
        is_total = _IS_TOTAL(task or filled[0]) or (self.is_wide and _IS_RATE(task or filled[0]))
        if is_total and not self._is_key(task):
            return self._examine_total(number, cells, task, results)
        return self.misfit(cells)

    def _examine_total(
        self, number: int, cells: list[str], task: str, results: dict[str, str]
    ) -> str:
        if not task or not results or not all(map(_is_result, results.items())):
            # A task that is called "sum" may have a misspelt outcome.
            if not (task.islower() and results.get("outcome", "").isalpha()):
                return self._skip(number)
        elif all(map(read_numeral, results.values())) and "answer" not in results:
            if self.reading.roster is not None:
                return self._skip(number)
            if not task.islower() or "total" in task:
                return f"{quoted(task)} may be a task or a total; remove the row if it is a total"
            self.reading.warn(
                f"{quoted(task)} was read as a task. Remove its row if it is a total."
            )
        return self.misfit(cells)

    def _is_key(self, text: str) -> bool:
        return text in (self.reading.roster or ())

    def _results(self, cells: list[str]) -> dict[str, str]:
        if self.is_wide:
            # Only a word or a sign shows that the row is no total.
            words = (cell for cell in cells if verdict_in(cell) is not None)
            word = next((word for word in words if not read_numeral(word)), None)
            return {"outcome": word} if word else {}
        given = zip(self.fields, cells, strict=False)
        return {to: cell.strip() for to, cell in given if to in RESULTS and not is_blank(cell)}

    @staticmethod
    def _cell(cells: list[str], index: int) -> str:
        return cells[index].strip() if index < len(cells) else ""

    def _skip(self, number: int) -> str:
        self._count_skipped()
        if len(self.skipped) <= SHOWN_ROWS:
            self.skipped.append(number)
        return _NO_ATTEMPT

    def _count_skipped(self) -> None:
        self.skipped_count += 1
        # Such a row takes far longer to tell apart than an empty one.
        check_skipped(self.skipped_count * 10, 0, "")

    def _warn_of_skipped(self) -> None:
        if self.skipped:
            rows = first_of(map(str, self.skipped), SHOWN_ROWS)
            what = (
                "titles, notes or totals: rows"
                if self.skipped[1:]
                else "a title, note or total: row"
            )
            self.reading.warn(f"Skipped as {what} {rows}.")


def _header_index(opening: list[Row], reading: Reading) -> int:
    rows = [with_choices(cells, reading.columns) for _, cells, _ in opening]
    wide = next((index for index, cells in enumerate(rows) if is_wide_header(cells)), None)
    for task_given in (False, bool(reading.task)):
        for index, cells in enumerate(rows):
            is_below = wide is not None and wide < index and _is_row_of(rows[wide], cells)
            if is_header(cells, task_given) and not is_below:
                return index
    if wide is not None:
        return wide
    if _leaves_tasks_unnamed(rows[0]) and not reading.task:
        return 0
    # A cell that states an outcome is no name, though "pass" can be one.
    names = [[cell for cell in cells if verdict_in(cell) is None] for cells in rows]
    known = [sum(map(bool, fields_of(cells))) for cells in names]
    index = known.index(max(known))
    # In a file with no header, a cell may be an answer, which no message quotes.
    shown = rows[index] if known[index] else []
    place = f"row {opening[index][0]}"
    for field, name in not_found(reading.columns, rows[index]):
        raise Unreadable(place, no_such_column(field, name, shown))
    if reading.task or "task" in fields_of(rows[index]):
        cause = "names no column 'outcome', 'passed', 'score' or 'answer'"
        raise Unreadable(place, f"{cause}{listed(shown)}. Choose one with --column outcome=NAME")
    raise Unreadable(place, no_task(shown))


def _leaves_tasks_unnamed(header: Sequence[str]) -> bool:
    """As a pivot table does, whose corner is empty."""
    is_cornered = len(header) > 2 and not header[0].strip() and not any(fields_of(header))
    return is_cornered and any(map(looks_like_model, header))


def _is_row_of(header: Sequence[str], cells: Sequence[str]) -> bool:
    """Below a column for each model, "test,pass,fail" is a task's row, and no header."""
    results = (cell for cell, to in zip(cells, fields_of(cells), strict=True) if to in RESULTS)
    is_full = len(header) == len(cells) and all(map(str.strip, header[1:]))
    names_task = any(field_of(cell) == "task" and "task" in cell.lower() for cell in cells)
    return is_full and not names_task and all(verdict_in(cell) is not None for cell in results)


def _folded(cells: list[str]) -> str:
    return "\n".join(cell.strip().strip('\ufeff"').casefold() for cell in cells).rstrip()


def _is_result(given: tuple[str, str]) -> bool:
    field, text = given
    if field == "score":
        numeral = read_numeral(text)
        return numeral is not None and min(numeral.readings.values()) <= 100
    return field == "answer" or verdict_in(text) is not None
