"""An XLSX workbook's sheets as rows of text, in bounded memory.

openpyxl's `load_workbook` would unpack the parts past our limits, trust a sheet's stated size, and
give a formula with no saved value as an empty cell. So only its helpers for dates, number formats
and cell references are used.
"""

import posixpath
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from defusedxml.ElementTree import XMLParser
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900, from_excel

from heldout.formats.json_text import too_deep
from heldout.formats.native.table_layout import Row
from heldout.formats.native.values import Dated, Exact, Uncalculated
from heldout.formats.reading import Progress, no_progress
from heldout.formats.sources import MAX_ROW_LENGTH, TOO_LONG, Source, Unreadable, check_skipped

# These are held in memory whole.
MAX_PART_BYTES = 2**22
MAX_SHARED_TEXT_BYTES = 2**27
MAX_SHARED_TEXTS = 2**21
MAX_SHEETS = 1000
LAST_COLUMN = 2**14
MOST_MERGES = 10_000
_MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_LINK = "{http://schemas.openxmlformats.org/package/2006/relationships}Relationship"
_LINK_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_SHEET, _SETTINGS, _CODES, _STYLES = (
    _MAIN + tag for tag in ("sheet", "workbookPr", "numFmts", "cellXfs")
)
_ROW, _CELL, _VALUE, _FORMULA, _INLINE, _SHARED, _TEXT, _RUN, _MERGE = (
    _MAIN + tag for tag in ("row", "c", "v", "f", "is", "si", "t", "r", "mergeCell")
)
_ESCAPE = re.compile("_x(00[01][0-9A-F]|005F)_", re.IGNORECASE)
_LITERALS = re.compile(r'"[^"]*"|\\.|[_*].|\[(?![hms]+\])[^\]]*\]', re.IGNORECASE)
_CURRENCY = re.compile(r"\[\$([^\]-]+)|([€£¥₹₩₽₺₪]|\b(?:EUR|GBP|CHF|JPY|CAD|AUD|kr|zł)\b|[A-Z]+\$)")
# Locales whose "$" is another dollar or a peso: Canada, Australia, New Zealand, Singapore, Mexico.
_OTHER_DOLLAR = re.compile(r"\[\$\$-(1009|C0C|C09|1409|4809|80A|en-(?!US))", re.IGNORECASE)
DAMAGED = "is not a workbook that can be read: it is damaged, or was not saved as plain XLSX"
# From the end of one wanted element to the end of the next.
_MOST_BYTES = 2**24
_MOST_ELEMENTS = 200_000


@contextmanager
def _parsing() -> Iterator[None]:
    """A part that makes no sense can fail in any of these ways."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, SyntaxError, TypeError, ValueError):
        raise Unreadable("", DAMAGED) from None


@dataclass
class _Book:
    texts: list[str]
    # What each style makes of a number: "date", "duration", a unit, or nothing.
    styles: list[str]
    epoch: datetime

    def cell(self, cell: Element) -> str:
        kind, value = cell.get("t", "n"), cell.findtext(_VALUE)
        if kind == "inlineStr":
            return "".join(map(_text_of, cell.findall(_INLINE)))
        if not value:
            saved = kind == "str" and value is not None
            return "" if saved or cell.find(_FORMULA) is None else Uncalculated("=")
        if kind == "n":
            style = int(cell.get("s") or 0)
            return self._number(float(value), self.styles[style] if self.styles else "")
        if kind == "s":
            return self.texts[abs(int(value))]
        if kind == "b":
            return "TRUE" if value in ("1", "true") else "FALSE"
        if kind == "e":
            return "#VALUE!"
        return Dated(value) if kind == "d" else value

    def _number(self, value: float, style: str) -> str:
        # Spreadsheets keep 15 digits. The rest is noise.
        number = Decimal(f"{value:.15g}")
        if style == "date" and 1 <= value < 2_900_000:
            return Dated(from_excel(value, self.epoch).isoformat())
        if style == "duration":
            return Exact(f"{round(value * 86400, 3)} s")
        if style == "%":
            return Exact(f"{number.scaleb(2):f}%")
        return Exact(f"{number:f} {'' if style == 'date' else style}".rstrip())


@dataclass
class Sheet:
    name: str
    hidden: bool
    part: Source
    book: _Book
    # The column and row of cells that are merged downwards. Known once the rows are read.
    merged_down: list[tuple[int, int]] = field(default_factory=list)

    def rows(self, progress: Progress = no_progress) -> Iterator[Row]:
        """Those that hold anything."""
        number = filled = empty = 0
        merges: list[tuple[int, int]] = []
        with _parsing():
            for element in elements(replace(self.part, progress=progress), (_ROW, _MERGE)):
                if element.tag == _ROW:
                    number = int(element.get("r") or number + 1)
                    cells = self._cells(element)
                    if (length := sum(map(len, cells))) > MAX_ROW_LENGTH:
                        raise Unreadable(f"row {number}", TOO_LONG)
                    if any(map(str.strip, cells)):
                        filled += 1
                        yield number, cells, length + len(cells)
                        continue
                elif len(merges) < MOST_MERGES:
                    left, top, _, bottom = range_boundaries(element.get("ref"))
                    merges += [(int(left), top)] if bottom > top else []
                empty += 1
                check_skipped(empty, filled, f"row {number}")
        self.merged_down = merges

    def _cells(self, row: Element) -> list[str]:
        cells: list[str] = []
        column = 0
        for cell in row.findall(_CELL):
            reference = cell.get("r")
            column = coordinate_to_tuple(reference)[1] if reference else column + 1
            if not len(cells) < column <= LAST_COLUMN:
                raise Unreadable("", DAMAGED)
            if text := self.book.cell(cell):
                cells += [*[""] * (column - 1 - len(cells)), text]
        return cells


def sheets_of(parts: dict[str, Source], progress: Progress) -> list[Sheet]:
    with _parsing():
        found = _small_part(parts["xl/workbook.xml"], _SHEET, _SETTINGS)
        listed = [each for each in found if each.tag == _SHEET]
        if len(listed) > MAX_SHEETS:
            raise Unreadable("", f"has more than {MAX_SHEETS:,} sheets")
        links = _links(parts["xl/_rels/workbook.xml.rels"])
        paths = dict(links.values())
        shared, styles = paths.get("sharedStrings", ""), paths.get("styles")
        is_1904 = any(each.get("date1904") in ("1", "true") for each in found)
        book = _Book(
            _shared_texts(parts[shared], progress) if shared in parts else [],
            _styles(parts[styles]) if styles else [],
            CALENDAR_MAC_1904 if is_1904 else CALENDAR_WINDOWS_1900,
        )
        return [
            Sheet(each.attrib["name"], each.get("state", "visible") != "visible", parts[path], book)
            for each in listed
            for kind, path in [links[each.attrib[_LINK_ID]]]
            if kind == "worksheet"
        ]


def _links(part: Source) -> dict[str, tuple[str, str]]:
    """By ID, the kind of part that each of the workbook's links leads to, and its path."""
    return {
        link.attrib["Id"]: (
            link.attrib["Type"].rpartition("/")[2],
            posixpath.normpath(posixpath.join("/xl", link.attrib["Target"])).lstrip("/"),
        )
        for link in _small_part(part, _LINK)
    }


def _small_part(part: Source, *tags: str) -> list[Element]:
    return list(elements(_within(part, MAX_PART_BYTES), tags))


def _within(part: Source, most: int) -> Source:
    if part.size > most:
        raise _too_large()
    return part


def _too_large() -> Unreadable:
    return Unreadable("", "has too much text or formatting to read; save the sheet as CSV")


def _shared_texts(part: Source, progress: Progress) -> list[str]:
    alive = replace(_within(part, MAX_SHARED_TEXT_BYTES), progress=progress).preview()
    texts = []
    for element in elements(alive, (_SHARED,)):
        texts.append(_text_of(element))
        if len(texts) > MAX_SHARED_TEXTS:
            raise _too_large()
    return texts


def _text_of(element: Element) -> str:
    """Its own text and that of its runs, but no guide to pronunciation."""
    text = "".join(each.findtext(_TEXT) or "" for each in (element, *element.findall(_RUN)))
    return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)


def _styles(part: Source) -> list[str]:
    found = {each.tag: list(each) for each in _small_part(part, _CODES, _STYLES)}
    own = {int(each.attrib["numFmtId"]): each.get("formatCode") for each in found.get(_CODES, ())}
    codes = BUILTIN_FORMATS | own
    numbers = (int(style.get("numFmtId", 0)) for style in found.get(_STYLES, ()))
    return [_meaning(codes.get(number) or "") for number in numbers]


def _meaning(code: str) -> str:
    code = code[:255].partition(";")[0]
    bare = _LITERALS.sub("", code).lower()
    if is_date_format(bare):
        return "duration" if re.search("[hs]", bare) and not re.search("[yd]", bare) else "date"
    if "%" in bare:
        return "%"
    if _OTHER_DOLLAR.search(code):
        return "¤"
    currency = _CURRENCY.search(code.replace("\\", ""))
    return (currency[1] or currency[2]) if currency else ""


class _Gatherer:
    """Builds the wanted elements, and nothing round them."""

    def __init__(self, part: Source, tags: Collection[str]) -> None:
        self._limits, self._tags = part.limits, tags
        self._builder: TreeBuilder | None = None
        self._depth = self._wanted_depth = self._count = 0
        self.finished: list[Element] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        self._count += 1
        if self._depth > self._limits.nesting:
            raise too_deep(self._limits)
        if self._count > _MOST_ELEMENTS:
            raise Unreadable("", DAMAGED)
        if not self._builder and tag in self._tags:
            self._builder, self._wanted_depth = TreeBuilder(), self._depth
        if self._builder:
            self._builder.start(tag, attributes)

    def data(self, text: str) -> None:
        if self._builder:
            self._builder.data(text)

    def end(self, tag: str) -> None:
        if self._builder:
            element = self._builder.end(tag)
            if self._depth == self._wanted_depth:
                self.finished.append(element)
                self._builder, self._count = None, 0
        self._depth -= 1


def elements(part: Source, tags: Collection[str]) -> Iterator[Element]:
    gatherer = _Gatherer(part, tags)
    parser = XMLParser(target=gatherer, forbid_dtd=True)
    pending = 0
    try:
        for chunk in part.chunks():
            parser.feed(chunk)
            pending = 0 if gatherer.finished else pending + len(chunk)
            if pending > _MOST_BYTES:
                raise Unreadable("", DAMAGED)
            yield from gatherer.finished
            gatherer.finished.clear()
        parser.close()
        yield from gatherer.finished
    except (ParseError, LookupError, ValueError):
        raise Unreadable("", DAMAGED) from None
