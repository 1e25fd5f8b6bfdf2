"""Reads columns of numbers and dates by the conventions that the whole file shows."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

from heldout.faults import Fault, quoted
from heldout.formats.native.batches import RowBatch
from heldout.formats.native.column_names import THINKING, fields_of, unit_of
from heldout.formats.native.fields import COUNT, FIELDS
from heldout.formats.native.numbers_and_dates import (
    UNITS,
    Numeral,
    clock_seconds,
    date_readings,
    from_serial,
    read_numeral,
    tidied,
)
from heldout.formats.native.values import (
    Exact,
    InTable,
    Invalid,
    InWorkbook,
    Kind,
    Number,
    Score,
    Timestamp,
    check_cell,
    is_blank,
    shown,
)
from heldout.formats.reading import Reading

OTHER_MARK = {".": ",", ",": "."}
_NAN = ("NaN", "nan", "NAN")
_DOUBTFUL_POINT = re.compile(r" [1-9]\d{0,2}\.\d{3} ")
_SURE_POINT = re.compile(r" 0?\.\d|\d{4}\.|\.(\d\d?|\d{4,}) ")
_CURRENCY = re.compile(r"[a-z]{0,2}[$€£¥₹₩₽₺₪¢]|eur|gbp|jpy|cny|rmb|chf|cad|aud|inr|kr|zł|元|円")


@dataclass
class _Shown:
    """What one column shows."""

    # Decimal marks, from values that can be read in one way only.
    marks: set[str] = field(default_factory=set)
    # Decimal marks that follow from counts such as 1,234 being whole.
    implied_marks: set[str] = field(default_factory=set)
    date_orders: set[str] = field(default_factory=set)
    # The place and text of the first value such as 1.234.
    doubtful_point: tuple[str, str] | None = None

    def add_number(self, place: str, text: str, whole: bool) -> None:
        if text.isdecimal() or not (numeral := read_numeral(text)):
            return
        if len(numeral.readings) == 1:
            self.marks.update(numeral.readings)
        elif mark := numeral.doubtful_mark:
            if whole and numeral.readings[mark] % 1:
                self.implied_marks.add(OTHER_MARK[mark])
            if mark == "." and not self.doubtful_point:
                self.doubtful_point = (place, text)

    def add_date(self, text: str) -> None:
        if len(readings := date_readings(tidied(text[:100]))) == 1:
            self.date_orders.update(readings)


class Conventions:
    """Takes a pass of its own over the file, the first time that a value is in doubt."""

    def __init__(self, look_ahead: Callable[[], Iterator[RowBatch]]) -> None:
        self._look_ahead = look_ahead
        self._columns: defaultdict[str, _Shown] = defaultdict(_Shown)
        self.surveyed = False

    def decimal_marks(self, name: str) -> set[str]:
        """Those of the column, or else of the file. Two mean that it contradicts itself."""
        own = self._shown(name).marks
        return own or _union(shown.marks for shown in self._columns.values())

    def implied_marks(self, name: str) -> set[str]:
        own = self._shown(name).implied_marks
        return own or _union(shown.implied_marks for shown in self._columns.values())

    def date_orders(self, name: str) -> set[str]:
        return self._shown(name).date_orders

    def doubtful_point(self, name: str) -> tuple[str, str] | None:
        return self._shown(name).doubtful_point

    def survey(self) -> None:
        if not self.surveyed:
            self.surveyed = True
            for batch in self._look_ahead():
                self._add(batch)

    def _shown(self, name: str) -> _Shown:
        self.survey()
        return self._columns[name]

    def _add(self, batch: RowBatch) -> None:
        for index, named in enumerate(fields_of(batch.names)):
            kind = FIELDS[named].kind if named in FIELDS else None
            if isinstance(kind, Number | Timestamp):
                shown = self._columns[batch.names[index]]
                for place, value in zip(batch.places, batch.column(index), strict=True):
                    # A workbook's or JSON's own numbers say nothing about those typed as text.
                    if type(value) is not str:
                        continue
                    if isinstance(kind, Number):
                        shown.add_number(place, value, kind.whole)
                    else:
                        shown.add_date(value)


def _union(sets: Iterable[set[str]]) -> set[str]:
    return set().union(*sets)


@dataclass(frozen=True)
class Dialect:
    """What the kind of file says of its values."""

    # The decimal mark that goes with its separator or syntax, if one does.
    decimal_mark: str = "."
    cells: type[InTable] | None = None


JSON = Dialect()
WORKBOOK = Dialect("", InWorkbook)


def separated_by(separator: str) -> Dialect:
    return Dialect({",": ".", ";": ","}.get(separator, ""), InTable)


class Notation:
    def __init__(self, dialect: Dialect, conventions: Conventions, reading: Reading) -> None:
        self.dialect, self.conventions, self.reading = dialect, conventions, reading
        self._columns: dict[str, _Numbers] = {}

    def kind_of(self, name: str, field: str) -> Kind:
        kind = COUNT if field == THINKING else FIELDS[field].kind
        if isinstance(kind, Number):
            if name not in self._columns:
                self._columns[name] = _Numbers(self, name, field, kind)
            return self._columns[name]
        if isinstance(kind, Timestamp):
            return _Timestamps(self, name, kind)
        return self.dialect.cells(kind, field) if self.dialect.cells else kind

    def look_over(self, batch: RowBatch) -> None:
        """A comma in any number means that no point in the file can be taken on trust."""
        for index, meaning in enumerate(fields_of(batch.names)):
            values = batch.column(index) if meaning in UNITS else ()
            if any(isinstance(value, str) and "," in value for value in values):
                self.conventions.survey()

    def late_faults(self) -> Iterator[Fault]:
        """Those that show only once every row is read."""
        for column in self._columns.values():
            yield from column.late_faults()


class _Numbers(Kind):
    def __init__(self, notation: Notation, name: str, field: str, kind: Number) -> None:
        self.name, self.field, self.kind = name, field, kind
        self.conventions = notation.conventions
        self.usual_mark = notation.dialect.decimal_mark
        self.unit = unit_of(name)
        # A percentage states its own scale.
        self.in_percent = kind
        if isinstance(kind, Score) and self.unit == 1:
            self.kind = replace(kind, scale=notation.reading.scale)
        self.trusted_points = False
        # Of the values that take their unit from the column's name.
        self.largest = Decimal(0)

    def parse_all(self, values: Sequence[Any]) -> Sequence[Any]:
        if self.unit == 1:
            with suppress(ValueError, OverflowError):
                numbers = self.kind.plain_numbers(values)
                if self.kind.whole or self.kind.most == 1 or self._points_are_decimal(values):
                    return numbers
        return super().parse_all(values)

    def _points_are_decimal(self, values: Sequence[Any]) -> bool:
        """Spares a clean file the second pass. `late_faults` checks that the trust was earned."""
        if not isinstance(next(filter(None, values), None), str):
            return True
        if self.conventions.surveyed:
            return self._decimal_mark(".") == "."
        if not self.trusted_points:
            joined = f" {' '.join(filter(None, values))} "
            self.trusted_points = self.usual_mark == "." or bool(_SURE_POINT.search(joined))
            return self.trusted_points or not _DOUBTFUL_POINT.search(joined)
        return True

    def convert(self, value: str | float) -> float | None:
        # How pandas writes a missing number. A missing score could be a verdict, so it is a fault.
        if self.field != "score" and (value != value or value in _NAN):
            return None
        if not isinstance(value, str):
            if self.unit == 1 or isinstance(value, bool) or not 0 <= value < 10**18:
                return self.kind.convert(value)
            return self.kind.checked(float(self._in_our_unit(Decimal(str(value)), "")), value)
        check_cell(value)
        if is_blank(value):
            return None
        if self.field == "wall_seconds" and (seconds := clock_seconds(value)) is not None:
            return self.kind.checked(seconds, value)
        numeral = read_numeral(value)
        if numeral is None or (numeral.unit and numeral.unit not in UNITS.get(self.field, ())):
            raise Invalid(f"{quoted(value)} {self._why_not(value, numeral)}")
        number = self._in_our_unit(self._settled(numeral, value), numeral.unit)
        return (self.in_percent if numeral.unit else self.kind).checked(float(number), value)

    def _in_our_unit(self, number: Decimal, unit: str) -> Decimal:
        if unit:
            return number * UNITS[self.field][unit]
        self.largest = max(self.largest, number)
        return number * self.unit

    def _settled(self, numeral: Numeral, text: str) -> Decimal:
        mark = numeral.doubtful_mark
        if not mark:
            return next(iter(numeral.readings.values()))
        if isinstance(text, Exact) or self.kind.most == 1:
            return numeral.readings[mark]
        if decimal_mark := self._decimal_mark(mark):
            return numeral.readings[decimal_mark]
        raise Invalid(_ambiguous(text, numeral))

    def _decimal_mark(self, doubtful: str) -> str | None:
        """The file's decimal mark, as far as it bears on a value with this one separator."""
        if marks := self.conventions.decimal_marks(self.name):
            return next(iter(marks)) if len(marks) == 1 else None
        marks = self.conventions.implied_marks(self.name)
        if self.usual_mark == doubtful:
            return None if self.kind.whole or marks - {doubtful} else doubtful
        if self.kind.whole and self.usual_mark:
            marks = marks | {OTHER_MARK[doubtful]}
        return next(iter(marks)) if len(marks) == 1 else None

    def _why_not(self, text: str, numeral: Numeral | None) -> str:
        if numeral and self.field == "cost_usd" and _CURRENCY.fullmatch(numeral.unit):
            return "is not in US dollars; convert the costs, or leave them out"
        if self.field == "wall_seconds" and re.fullmatch(r"\d+:\d\d([.,]\d+)?", text.strip()):
            return "could be minutes or hours; write it as h:mm:ss, or in seconds"
        if tidied(text).lstrip("+-") in ("nan", "inf", "infinity"):
            return "is not a finite number"
        return "is not a number"

    def late_faults(self) -> Iterator[Fault]:
        if self.field == "score" and self.unit != 1 and 0 < self.largest <= 1:
            cause = "is named as a percentage, but no value is above 1"
            advice = "name it 'score' if 1 is full marks, or else write % after each value"
            yield Fault(f"column {quoted(self.name)}", self.field, f"{cause}; {advice}")
        if self.trusted_points and self.conventions.surveyed and self._decimal_mark(".") != ".":
            place, text = self.conventions.doubtful_point(self.name) or ("", "")
            if numeral := read_numeral(text):
                yield Fault(place, self.field, _ambiguous(text, numeral))


def _ambiguous(text: str, numeral: Numeral) -> str:
    small, large = sorted(numeral.readings.values())
    plain = f"{small.normalize():f}" if small == int(small) else f"{small}0"
    return f"{quoted(text)} is ambiguous in this file; write {large} or {plain}, whichever is meant"


@dataclass(frozen=True)
class _Timestamps(Kind):
    notation: Notation
    name: str
    kind: Timestamp

    def convert(self, value: str | float) -> float | None:
        if value != value or value in (*_NAN, "NaT"):
            return None
        try:
            return self.kind.convert(value)
        except Invalid:
            check_cell(value)
            if isinstance(value, str) and (written := self._in_iso(value)):
                with suppress(Invalid):
                    return self.kind.convert(written)
            raise

    def _in_iso(self, value: str) -> str | None:
        text = tidied(value[:100])
        if self.notation.dialect.cells and (written := from_serial(text)):
            days = "days since 30 December 1899, as Excel counts them"
            self.notation.reading.warn(f"Numbers in {quoted(self.name)} were read as {days}.")
            return written
        readings = date_readings(text)
        if len(set(readings.values())) < 2:
            return next(iter(readings.values()), None)
        orders = self.notation.conventions.date_orders(self.name)
        if len(orders) == 1:
            return readings[next(iter(orders))]
        cause = "could have the day or the month first; write dates as 2030-01-31"
        raise Invalid(f"{shown(value)} {cause}")
