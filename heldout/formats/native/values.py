"""Kinds of value: how a cell's text or a JSON value becomes a record's field."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from types import NoneType
from typing import Any

from heldout.faults import quoted
from heldout.formats.json_text import CONTRADICTION
from heldout.formats.records import Outcome, Term
from heldout.formats.scales import UNIT, Scale
from heldout.formats.task_keys import AS_TEXT, plain_text

# Stands for a reason or cause outside the vocabulary, whose text must go no further.
FREE_TEXT = object()
_BLANKS = frozenset({"", "-", "--", "\u2013", "\u2014", "n/a", "n.a.", "na", "none", "null"})
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]|$)|\d{8}T")
_LAST_SECOND = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC).timestamp()
YES = ("true", "yes", "y", "1", "1.0", "1,0", "1.00", "1,00", "wahr", "vrai", "verdadero")
NO = ("false", "no", "n", "0", "0.0", "0,0", "0.00", "0,00", "falsch", "faux", "falso")
_PASSES = ("passed", "pass", "resolved", "solved", "success", "correct")
_FAILS = ("failed", "fail", "unresolved", "unsolved", "failure", "incorrect")
_TICK = re.compile("[✅✓✔☑√🟢🟩👍]|:(?:white_check_mark|heavy_check_mark):")
_CROSS = re.compile("[❌✗✘✖✕×☒❎🔴🟥👎]|:x:")
_ERRORS = frozenset({"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"})
# Narrower than for numbers: "none" can name a harness, and "NA" a run.
_NO_LABEL = frozenset({"N/A", "n/a", "-", "--", "\u2013", "\u2014", "NULL", "null"})
_TOO_NARROW = re.compile("#{3,}")


class Invalid(Exception):
    """A value that its field cannot take. The message is the fault's cause."""


def is_blank(text: str) -> bool:
    return text.strip().lower() in _BLANKS


class Kind:
    def schema(self) -> dict[str, Any]:
        """JSON Schema for the plain way to write such a value."""
        raise NotImplementedError

    def convert(self, value: str | float) -> Any:
        raise NotImplementedError

    def parse(self, value: object) -> Any:
        """The field's value, or None where it is left blank. Raises `Invalid`."""
        if isinstance(value, str | int | float):
            return self.convert(value)
        if value is None:
            return None
        if value is CONTRADICTION:
            raise Invalid("is given twice, with different values")
        raise Invalid("should be a single value, not a list or an object")

    def parse_all(self, values: Sequence[Any]) -> Sequence[Any]:
        """`parse` over a column, with as little work for each value as it allows."""
        types = set(map(type, values)) - {NoneType}
        # Mixed types cannot share a table, in which true, 1 and 1.0 would be one key.
        if len(types) > 1 or not types <= {str, int, float, bool}:
            return list(map(self.parse, values))
        distinct = set(values)
        distinct.discard(None)
        if types == {str} and self.are_plain(distinct):
            return values
        parsed = {value: self.convert(value) for value in distinct}
        return list(map(parsed.get, values))

    def are_plain(self, texts: set[str]) -> bool:
        """Whether parsing would surely leave each of these texts as it is."""
        return False


@dataclass(frozen=True)
class Text(Kind):
    longest: int

    def schema(self) -> dict[str, Any]:
        return {"type": ["string", "integer"], "maxLength": self.longest}

    def convert(self, value: str | float) -> str | None:
        if isinstance(value, bool | float):
            raise Invalid(f"{shown(value)} should be text; put it in quotes")
        text = plain_text(str(value))
        if len(text) > self.longest:
            raise Invalid(f"is longer than {self.longest} characters")
        if _UNSTORABLE.search(text):
            raise Invalid("holds a NUL or half of a surrogate pair")
        return text or None

    def are_plain(self, texts: set[str]) -> bool:
        joined = "".join(texts)
        spaceless = joined.isprintable() and " " not in joined
        spaceless = spaceless and unicodedata.is_normalized("NFC", joined)
        return spaceless and "" not in texts and max(map(len, texts)) <= self.longest


class Answer(Kind):
    """Any text, the empty one too. It is private, so no message shows it."""

    def schema(self) -> dict[str, Any]:
        return {"type": ["string", "number", "boolean"]}

    def convert(self, value: str | float) -> str:
        return _UNSTORABLE.sub("\ufffd", value) if isinstance(value, str) else shown(value)


class Anything(Kind):
    def schema(self) -> dict[str, Any]:
        return {"type": ["object", "array", "string", "number", "boolean"]}


@dataclass(frozen=True)
class Number(Kind):
    most: int
    whole: bool = False

    def schema(self) -> dict[str, Any]:
        return {"type": ["integer" if self.whole else "number"], "minimum": 0, "maximum": self.most}

    def convert(self, value: str | float) -> float | None:
        """Texts are for `notation` to read, by their file's conventions."""
        if isinstance(value, str):
            raise Invalid(f"{quoted(value)} is not a number")
        return self.checked(value, value)

    def checked(self, number: float, written: str | float) -> float:
        if isinstance(number, bool):
            cause = "is not a number"
        elif isinstance(number, float) and not math.isfinite(number):
            cause = "is not a finite number"
        elif not 0 <= number <= self.most:
            negative = number < 0 and self.most > 1
            cause = "is negative" if negative else f"is outside 0 to {self.most:,}"
        elif self.whole and number != int(number):
            cause = "is not a whole number"
        else:
            return int(number) if self.whole else abs(float(number))
        raise Invalid(f"{shown(written)} {cause}")

    def plain_numbers(self, values: Sequence[Any]) -> Sequence[Any]:
        """The column as numbers. Raises ValueError if any value needs a closer look."""
        exact = int if self.whole else float
        types = set(map(type, values))
        if NoneType in types:
            present = [value for value in values if value is not None]
            parsed = iter(self.plain_numbers(present))
            return [None if value is None else next(parsed) for value in values]
        if types == {str}:
            digits = "".join(values).replace(".", "")
            plain = digits.isascii() and digits.isdecimal()
        else:
            plain = types <= {int, exact}
        if not plain:
            raise ValueError
        numbers = values if types == {exact} else list(map(exact, values))
        # NaN slips through comparisons, but not through a sum.
        if min(numbers) < 0 or max(numbers) > self.most or math.isnan(sum(numbers)):
            raise ValueError
        return numbers


@dataclass(frozen=True)
class Score(Number):
    """On the scale that the user gave."""

    scale: Scale = UNIT

    def checked(self, number: float, written: str | float) -> float:
        if isinstance(number, bool) or (isinstance(number, float) and not math.isfinite(number)):
            return super().checked(number, written)
        if (fraction := self.scale.fraction(number)) is None:
            raise Invalid(f"{shown(written)} is {self.scale.outside}")
        return abs(fraction)

    def plain_numbers(self, values: Sequence[Any]) -> Sequence[Any]:
        if self.scale != UNIT:
            raise ValueError
        return super().plain_numbers(values)


@dataclass(frozen=True)
class Choice(Kind):
    words: Mapping[str, object]
    expected: str
    written: dict[str, Any]

    def schema(self) -> dict[str, Any]:
        return self.written

    def convert(self, value: str | float) -> object:
        word = _word(str(value))
        if word in _BLANKS:
            return None
        if word not in self.words:
            raise Invalid(f"{shown(value)} is unknown; use {self.expected}")
        return self.words[word]


@dataclass(frozen=True)
class Vocabulary(Kind):
    terms: type[Term]

    def schema(self) -> dict[str, Any]:
        return {"type": ["string"], "enum": [term.word for term in self.terms]}

    def convert(self, value: str | float) -> object:
        word = re.sub(r"[\s-]+", "_", str(value).strip())
        if is_blank(str(value)):
            return None
        return self.terms.__members__.get(word.upper(), FREE_TEXT)


class Timestamp(Kind):
    def schema(self) -> dict[str, Any]:
        return {"type": ["string"], "pattern": r"^(19[7-9]\d|[2-9]\d{3})-\d\d-\d\d([T ].+)?$"}

    def convert(self, value: str | float) -> float | None:
        text = str(value).strip().upper()
        try:
            if not _ISO_DATE.match(text):
                raise ValueError
            moment = datetime.fromisoformat(text)
        except ValueError:
            if text.lower() in _BLANKS:
                return None
            cause = "is not an ISO 8601 time such as 2030-01-31T14:05:00Z"
            raise Invalid(f"{shown(value)} {cause}") from None
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        if not 0 <= seconds <= _LAST_SECOND:
            raise Invalid(f"{shown(value)} is outside the years 1970 to 9999")
        return seconds


def verdict_in(text: str) -> object:
    """The outcome that a cell states, if it does."""
    return OUTCOME.words.get(_word(text[:100]))


def _word(text: str) -> str:
    """A tick is "yes" and a cross "no", alone or beside a word that agrees."""
    word = unicodedata.normalize("NFKC", text).strip().lower()
    for sign, meaning, agreeing in ((_TICK, "yes", _PASSES + YES), (_CROSS, "no", _FAILS + NO)):
        rest, count = sign.subn("", word)
        if count == 1 and rest.strip(" \ufe0e\ufe0f") in ("", *agreeing):
            return meaning
    return word


def shown(value: str | float) -> str:
    if isinstance(value, str):
        return quoted(value)
    return str(value).lower()


FLAG = Choice(
    dict.fromkeys(YES, True) | dict.fromkeys(NO, False), "true or false", {"type": ["boolean"]}
)
OUTCOME = Choice(
    dict.fromkeys(_PASSES + YES, Outcome.PASSED)
    | dict.fromkeys(_FAILS + NO, Outcome.FAILED)
    | {"ungraded": Outcome.UNGRADED},
    "passed, failed or ungraded",
    {"type": ["string"], "enum": [outcome.word for outcome in Outcome]},
)


# A table's cells are text. Of these three kinds, a workbook knows more.
class Exact(str):
    """A number cell, so any point in it is a decimal point. Its unit may follow."""


class Dated(str):
    """A date cell, in ISO 8601."""


class Uncalculated(str):
    """A formula whose value was not saved."""


def check_cell(value: object) -> None:
    if isinstance(value, Uncalculated):
        advice = "open the workbook in a spreadsheet program and save it again"
        raise Invalid(f"is a formula with no saved value; {advice}")
    if isinstance(value, str) and (value.strip() in _ERRORS or _TOO_NARROW.fullmatch(value)):
        raise Invalid("holds a spreadsheet's error in place of a value; fix or clear the cell")


@dataclass(frozen=True)
class InTable(Kind):
    """A kind of value, as a table holds it."""

    kind: Kind
    field: str

    def convert(self, value: str | float) -> Any:
        # An agent may be asked which error a formula gives.
        if not self.field.endswith("answer") or isinstance(value, Uncalculated):
            check_cell(value)
        if isinstance(value, Dated) and self.field in ("task", "answer"):
            raise Invalid(f"was turned into a date by the spreadsheet; {AS_TEXT}")
        if isinstance(value, Exact) and self.field in ("task", "id") and _is_rounded(value):
            raise Invalid(f"is too long a number for a spreadsheet to keep; {AS_TEXT}")
        parsed = self.kind.convert(str(value))
        return (
            None
            if self.field not in ("task", "answer", "final_answer") and parsed in _NO_LABEL
            else parsed
        )

    def parse_all(self, values: Sequence[Any]) -> Sequence[Any]:
        distinct = set(values)
        distinct.discard(None)
        joined = "".join(distinct)
        if "#" in joined or not _NO_LABEL.isdisjoint(distinct):
            return list(map(self.parse, values))
        if distinct and self.kind.are_plain(distinct):
            return values
        parsed = {value: self.convert(value) for value in distinct}
        return list(map(parsed.get, values))


class InWorkbook(InTable):
    def parse_all(self, values: Sequence[Any]) -> Sequence[Any]:
        # Cells of different types may hold the same text.
        return list(map(self.parse, values))


def _is_rounded(number: str) -> bool:
    return len(number.partition(".")[0]) > 15
