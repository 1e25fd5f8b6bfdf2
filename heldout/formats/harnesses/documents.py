"""A harness's JSON of any size, read into shapes in bounded memory."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from types import UnionType
from typing import Annotated, Any, Generic, TypeVar, Union, get_args, get_origin

from pydantic import ValidationError

from heldout.formats.format import warn_of_half_written
from heldout.formats.harnesses.shapes import Fold, Shape, WithNumbers, WithTranscript
from heldout.formats.json_text import (
    CUT_OFF,
    TOO_LARGE,
    JsonCursor,
    sketch,
)
from heldout.formats.reading import Reading
from heldout.formats.sources import HalfWritten, Source, Unreadable

Header = TypeVar("Header", bound=Shape)
Row = TypeVar("Row", bound=Shape)


def load(source: Source, shape: type[Header]) -> Header:
    """Raises Unreadable if the file is broken, or lacks what the shape requires."""
    cursor = JsonCursor(source, source.limits, plain=True)
    value = _pick(cursor, shape)
    cursor.finish()
    return _validated(value, shape, "")


def json_rows(source: Source, reading: Reading, shape: type[Row]) -> Iterator[tuple[str, Row]]:
    """Of JSON Lines or an array. A writer that is killed may leave half of the last line."""
    if isinstance(sketch(source), list):
        yield from JsonFile(source, reading, Shape).rows([], shape, "row")
        return
    cursor, number = JsonCursor(source, reading.limits, plain=True), 0
    try:
        while cursor.peek():
            place = f"row {cursor.line}"
            value = _pick(cursor, shape)
            reading.limit_attempts(number := number + 1)
            yield from _if_valid(value, shape, place, reading)
    except HalfWritten as stop:
        if not number or stop.fault.message is not CUT_OFF:
            raise
        warn_of_half_written(f"{source.name}, last row", reading)


def _if_valid(value: Any, shape: type[Row], place: str, reading: Reading) -> list[tuple[str, Row]]:
    try:
        return [(place, _validated(value, shape, place))]
    except Unreadable as misfit:
        reading.faults.append(misfit.fault)
        return []


class JsonFile(Generic[Header]):
    """A file with one long list. `rows` streams that list, and `header` is then all the rest."""

    def __init__(self, source: Source, reading: Reading, header: type[Header]) -> None:
        self._cursor = JsonCursor(source, reading.limits, plain=True)
        self._reading = reading
        self._shape = header
        self._rest: dict[str, Any] = {}

    @property
    def header(self) -> Header:
        return _validated(self._rest, self._shape, "")

    def rows(self, path: Sequence[str], shape: type[Row], noun: str) -> Iterator[tuple[str, Row]]:
        """Each row with its place, such as "trial 7". One that does not fit is a fault."""
        for number in self._down(path, self._shape, self._rest):
            self._reading.limit_attempts(number)
            value = _pick(self._cursor, shape)
            yield from _if_valid(value, shape, f"{noun} {number}", self._reading)
        self._cursor.finish()

    def entries(self, path: Sequence[str], shape: type[Row]) -> Iterator[tuple[str, Row]]:
        """Of an object with their keys, or of a list. Those that do not fit are passed over."""
        for key in self._down(path, self._shape, self._rest, keyed=True):
            value = _pick(self._cursor, shape)
            with contextlib.suppress(ValidationError):
                yield key if isinstance(key, str) else "", shape.model_validate(value)
        self._cursor.finish()

    def _down(
        self, path: Sequence[str], kind: Any, rest: dict[str, Any], *, keyed: bool = False
    ) -> Iterator[Any]:
        cursor = self._cursor
        if keyed and not path and cursor.peek() == "{":
            yield from cursor.members()
        elif cursor.peek() != ("{" if path else "["):
            _pick(cursor, None)
        elif not path:
            yield from cursor.items()
        else:
            for key in cursor.members():
                wanted = _wanted(kind, key)
                if key == path[0]:
                    inner = rest.setdefault(key, {}) if wanted else {}
                    yield from self._down(path[1:], wanted, inner, keyed=keyed)
                elif wanted is None:
                    _pick(cursor, None)
                else:
                    rest[key] = _pick(cursor, wanted)


def _pick(cursor: JsonCursor, kind: Any) -> Any:
    """The next value. One too large to decode at once keeps only what `kind` asks for."""
    value = cursor.small_value()
    if value is not TOO_LARGE:
        return value
    if cursor.peek() == "[":
        wanted = _wanted(kind, None)
        if isinstance(kind, type) and issubclass(kind, Fold):
            return kind.model_validate(_pick(cursor, wanted) for _ in cursor.items())
        items = (_trimmed(_pick(cursor, wanted), wanted) for _ in cursor.items())
        return [item for item in items if wanted]
    if cursor.peek() == "{":
        wants = ((key, _wanted(kind, key)) for key in cursor.members())
        picked = ((key, wanted, _pick(cursor, wanted)) for key, wanted in wants)
        return {key: _trimmed(value, wanted) for key, wanted, value in picked if wanted}
    return cursor.long_text()


def _trimmed(value: Any, kind: Any) -> Any:
    """A decoded value without the parts that `kind` would ignore."""
    if isinstance(value, dict):
        wants = ((key, _wanted(kind, key)) for key in value)
        return {key: _trimmed(value[key], wanted) for key, wanted in wants if wanted}
    if isinstance(value, list):
        wanted = _wanted(kind, None)
        return [_trimmed(item, wanted) for item in value] if wanted else []
    return "" if kind is bool and isinstance(value, str) else value


def _wanted(kind: Any, key: str | None) -> Any:
    """The type that `kind` gives to an object's key, or with None to a list's items."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _wanted(arguments[0], key)
    if origin in (Union, UnionType):
        return next(filter(None, (_wanted(each, key) for each in arguments)), None)
    if origin is (list if key is None else dict):
        return arguments[-1]
    if isinstance(kind, type) and issubclass(kind, Fold):
        return kind.item if key is None else None
    if key is not None and isinstance(kind, type) and issubclass(kind, Shape):
        if issubclass(kind, WithTranscript) and key in kind.raw_keys:
            return Any
        fields = kind.model_fields.items()
        other = float if issubclass(kind, WithNumbers) else None
        return next((f.annotation for name, f in fields if (f.alias or name) == key), other)
    return Any if kind is Any else None


def _validated(value: Any, shape: type[Row], place: str) -> Row:
    try:
        return shape.model_validate(value)
    except ValidationError as invalid:
        # Never the value itself, which may be a prompt.
        error = invalid.errors(include_input=False)[0]
    causes = {"missing": "is missing", "model_type": "should be an object"}
    cause = causes.get(error["type"]) or re.sub(
        r"^(Value error, |Input |String )", "", error["msg"]
    )
    field = "".join(filter(str.isprintable, ".".join(map(str, error["loc"]))))[:100]
    raise Unreadable(place, cause, field)
