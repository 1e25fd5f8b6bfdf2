"""The native artifact as an Excel workbook, one of whose sheets holds the table."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from heldout.faults import Fault, first_of, quoted
from heldout.formats.archives import zips
from heldout.formats.format import Format, Kind, one_by_one
from heldout.formats.native.batches import RowBatch
from heldout.formats.native.column_names import Choices, with_choices
from heldout.formats.native.notation import WORKBOOK
from heldout.formats.native.rows import NativeReader
from heldout.formats.native.table_layout import TableLayout, is_header, is_wide_header, opening_rows
from heldout.formats.reading import Reading
from heldout.formats.records import Record
from heldout.formats.sources import Source, Unreadable

if TYPE_CHECKING:
    from heldout.formats.native.workbook import Sheet

SHOWN_SHEETS = 10
_OLD_OFFICE_MARK = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_OPEN_DOCUMENT_MARK = b"mimetypeapplication/vnd.oasis.opendocument.spreadsheet"


def recognise(source: Source) -> bool:
    return bool(_other_spreadsheet(source)) or "xl/workbook.xml" in _parts(source)


def read(source: Source, reading: Reading) -> Iterator[Record]:
    if other := _other_spreadsheet(source):
        raise Unreadable("", f"is {other}; save it as XLSX or CSV")
    with zips.members_of(source) as parts:
        sheet = _choose(_sheets(parts, source), reading)
        batches = partial(_batches, sheet=sheet, reading=reading)
        yield from NativeReader(source, reading, batches, WORKBOOK).records()


def _parts(source: Source) -> set[str]:
    return source.remember("zip names", zips.names_in)


def _other_spreadsheet(source: Source) -> str:
    if source.head.startswith(_OLD_OFFICE_MARK):
        return "an Excel 97-2003 file (.xls), or a workbook with a password"
    if zips.is_zip(source) and source.head[30:].startswith(_OPEN_DOCUMENT_MARK):
        return "an OpenDocument spreadsheet (.ods)"
    return "a binary Excel workbook (.xlsb)" if "xl/workbook.bin" in _parts(source) else ""


def _sheets(parts: dict[str, Source], source: Source) -> list["Sheet"]:
    # openpyxl is slow to import, and most artifacts do not need it.
    from heldout.formats.native.workbook import sheets_of

    return sheets_of(parts, source.progress)


def _has_results(sheet: "Sheet", choices: Choices, heads: Callable[[Sequence[str]], bool]) -> bool:
    rows = sheet.rows()
    opening = opening_rows(rows, choices)
    headers = [at for at, row in enumerate(opening) if heads(with_choices(row[1], choices))]
    return bool(headers and (opening[headers[0] + 1 :] or next(rows, None)))


def _choose(sheets: list["Sheet"], reading: Reading) -> "Sheet":
    for heads in (partial(is_header, task_given=bool(reading.task)), is_wide_header):
        if found := [sheet for sheet in sheets if _has_results(sheet, reading.columns, heads)]:
            break
    found = [sheet for sheet in found if not sheet.hidden] or found
    if found[1:]:
        # They may be one run twice, or two models told apart only by the sheets' names.
        advice = "put the rows on one sheet, or save each sheet as a file"
        raise Unreadable("", f"has results on several sheets ({_listed(found)}); {advice}")
    if not found and len(sheets) != 1:
        cause = "has no sheet with attempts below a header such as 'task' and 'outcome'"
        raise Unreadable("", cause)
    (chosen,) = found or sheets
    if others := [sheet for sheet in sheets if sheet is not chosen]:
        reading.warn(f"Read the sheet {quoted(chosen.name)}, and passed over {_listed(others)}.")
    return chosen


def _listed(sheets: list["Sheet"]) -> str:
    names = [quoted(sheet.name) + (" (hidden)" if sheet.hidden else "") for sheet in sheets]
    return first_of(names, SHOWN_SHEETS)


class _SheetTable(TableLayout):
    def misfit(self, cells: list[str]) -> str:
        """Cells keep their columns here, so a remark beside the table shifts nothing."""
        if any(map(str.strip, cells[len(self.header) :])):
            self.reading.warn("Ignored cells to the right of the last column name.")
        cells.extend([""] * (len(self.header) - len(cells)))
        return ""


def _batches(source: Source, sheet: "Sheet", reading: Reading) -> Iterator[RowBatch | Fault]:
    table = _SheetTable(sheet.rows(source.progress), reading)
    yield from table.batches()
    for column, row in sheet.merged_down:
        field = table.fields[column - 1] if column <= len(table.fields) else None
        if field and table.header_number < row < table.last_attempt:
            cause = "is merged with the cells below; unmerge them and fill in each row"
            yield Fault(f"row {row}", field, cause)


def _names_attempts(source: Source, heads: Callable[[Sequence[str]], bool] = is_header) -> bool:
    # Only the pass that reads a workbook is charged for it.
    trial = replace(source.preview(), allowance=replace(source.allowance))
    with suppress(Unreadable), zips.members_of(trial) as parts:
        return any(_has_results(each, source.columns, heads) for each in _sheets(parts, trial))
    return False


_FORMAT = Format("xlsx", "XLSX", recognise, one_by_one(read), Kind.NATIVE, is_meant=_names_attempts)
FORMATS = [_FORMAT, _FORMAT.as_last_resort(partial(_names_attempts, heads=is_wide_header))]
