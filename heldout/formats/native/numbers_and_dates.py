"""Numbers and dates as people and spreadsheets write them, with separators, signs and units."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

_SECONDS = {
    ("ms", "msec", "millis", "millisecond", "milliseconds"): "0.001",
    ("s", "sec", "secs", "second", "seconds"): "1",
    ("min", "mins", "minute", "minutes"): "60",
    ("h", "hr", "hrs", "hour", "hours"): "3600",
}
# The units that each field takes, and what one of each is worth.
UNITS = {
    "wall_seconds": {unit: Decimal(worth) for units, worth in _SECONDS.items() for unit in units},
    "score": dict.fromkeys(("%", "pct", "percent"), Decimal("0.01")),
    "cost_usd": dict.fromkeys(("$", "usd", "us$", "$us", "$usd", "usd$", "dollars"), Decimal(1)),
}
_LONGEST = 100
_PARTS = re.compile(
    r"(?P<sign>[+-]?)(?P<before>[^\d.,+-]*)(?P<inner_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<exponent>e[+-]?\d{1,3})?(?P<after>\D*)",
    re.ASCII,
)
# What digits look like where the decimal mark is a point, and where it is a comma.
_SHAPES = {
    ".": re.compile(
        r"(\d*|[1-9]\d{0,2}([,' ])\d{3}(\2\d{3})*|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?", re.ASCII
    ),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.' ])\d{3}(\2\d{3})*)(,\d+)?", re.ASCII),
}
_CLOCK = re.compile(r"(\d{1,9}):([0-5]\d):([0-5]\d(?:[.,]\d{1,9})?)", re.ASCII)
_SPELLED = re.compile(
    r"(?:(\d{1,9}) ?h ?)?(\d\d?) ?m(?:in)? ?(?:(\d\d?(?:\.\d\d?)?) ?s)?", re.ASCII
)
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {"sept": 9} | {
    spelling: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for spelling in (name, name[:3])
}
_TIME = (
    r"(?:[ t,]+(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[ap]m)?)?"
    r" ?(?P<zone>z|utc|gmt|[+-]\d\d:?\d\d)?"
)
_YEAR, _DAY = r"(?P<year>\d{4})", r"(?P<day>\d\d?)"
_PLAIN = [
    re.compile(date + _TIME, re.ASCII)
    for date in (
        rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.]{_DAY}",
        rf"{_DAY}[-. ]+(?P<month>[a-z]+)[-., ]+{_YEAR}",
        rf"(?P<month>[a-z]+)[. ]+{_DAY}[, ]+{_YEAR}",
        rf"{_DAY}\.(?P<month>\d\d?)\.(?P<year>\d{{4}}|\d\d)",
    )
]
_EITHER = re.compile(
    rf"(?P<one>\d\d?)[-/](?P<two>\d\d?)[-/](?P<year>\d{{4}}|\d\d){_TIME}", re.ASCII
)
_SERIAL = re.compile(r"\d{5}([.,]\d+)?", re.ASCII)
DAY_FIRST, MONTH_FIRST = "day first", "month first"


class Numeral(NamedTuple):
    # Its value under each decimal mark with which it makes sense.
    readings: dict[str, Decimal]
    unit: str
    # The one separator of a numeral such as 1,234, which can be read in two ways.
    doubtful_mark: str = ""


def tidied(text: str) -> str:
    """In lower case, with the plain forms of full-width digits, spaces and signs."""
    if not text.isascii():
        # Not NFKC for all, which would make 102 of 10².
        text = "".join(c if c.isnumeric() and not c.isdecimal() else _plain(c) for c in text)
    return text.strip().lower()


def _plain(character: str) -> str:
    return {"\u2212": "-", "\u2019": "'"}.get(character) or unicodedata.normalize("NFKC", character)


def read_numeral(text: str) -> Numeral | None:
    parts = _PARTS.fullmatch(tidied(text)) if len(text) <= _LONGEST else None
    if not parts:
        return None
    digits, exponent = parts["digits"], parts["exponent"] or ""
    sign = "-" if "-" in (parts["sign"], parts["inner_sign"]) else ""
    readings = {
        mark: Decimal(sign + re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".") + exponent)
        for mark, shape in _SHAPES.items()
        if shape.fullmatch(digits)
    }
    if not readings:
        return None
    unit = (parts["before"] + parts["after"]).replace(" ", "")
    if len(set(readings.values())) == 1:
        return Numeral(readings, unit)
    mark = "," if "," in digits else "."
    return Numeral({mark: readings[mark]}, unit) if exponent else Numeral(readings, unit, mark)


def clock_seconds(text: str) -> float | None:
    """The seconds in "1:02:03" or "1h 2m 3s"."""
    tidy = tidied(text[:_LONGEST])
    parts = _CLOCK.fullmatch(tidy) or _SPELLED.fullmatch(tidy)
    if not parts or not (parts[1] or parts[3]):
        return None
    hours, minutes, seconds = (Decimal(part.replace(",", ".")) for part in parts.groups("0"))
    return float(hours * 3600 + minutes * 60 + seconds)


def date_readings(text: str) -> dict[str, str]:
    """The text in ISO 8601, under each order of day and month in which it could be written."""
    for pattern in _PLAIN:
        if parts := pattern.fullmatch(text):
            month = parts["month"]
            number = int(month) if month.isdecimal() else _MONTH_NUMBERS.get(month, 0)
            written = _iso(parts, number, int(parts["day"]))
            return {DAY_FIRST: written, MONTH_FIRST: written}
    if not (parts := _EITHER.fullmatch(text)):
        return {}
    one, two = int(parts["one"]), int(parts["two"])
    readings = {MONTH_FIRST: _iso(parts, one, two)} if one <= 12 else {}
    # With a short year, what looks like the day may as well be the year.
    if two <= 12 and (len(parts["year"]) == 4 or readings):
        readings[DAY_FIRST] = _iso(parts, two, one)
    return readings


def from_serial(text: str) -> str | None:
    """A spreadsheet's count of days, in ISO 8601."""
    if not _SERIAL.fullmatch(text):
        return None
    seconds = round(float(text.replace(",", ".")) * 86400)
    return (datetime(1899, 12, 30, tzinfo=UTC) + timedelta(seconds=seconds)).isoformat()


def _iso(parts: re.Match[str], month: int, day: int) -> str:
    year = parts["year"] if len(parts["year"]) == 4 else f"20{parts['year']}"
    hour = int(parts["hour"] or 0)
    if parts["half"] and hour <= 12:
        hour = hour % 12 + (12 if parts["half"] == "pm" else 0)
    zone = parts["zone"] if (parts["zone"] or "z")[0] in "+-" else ""
    return f"{year}-{month:02}-{day:02}T{hour:02}{parts['rest'] or ':00'}{zone}"
