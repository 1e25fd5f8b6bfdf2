"""What a whole file shows of how it writes numbers and dates."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from heldout.formats.native.batches import RowBatch
from heldout.formats.native.dates import date_readings
from heldout.formats.native.fields import FIELDS
from heldout.formats.native.naming import fields_of
from heldout.formats.native.numerals import read_numeral, tidied
from heldout.formats.native.values import Number, Timestamp

OTHER_MARK = {".": ",", ",": "."}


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
