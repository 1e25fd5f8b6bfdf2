"""JSON read a value at a time, with faults that name their line, or sketched to tell its format."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from heldout.faults import Code
from heldout.formats.sources import (
    MAX_ROW_LENGTH,
    TOO_LONG,
    HalfWritten,
    Source,
    Unreadable,
    opening_text,
    text_chunks,
)
from heldout.limits import Limits

CUT_OFF = "the JSON is not closed; the file is cut off"
# Stands for a key that one object gives twice, with different values.
CONTRADICTION = object()
_SPACE = re.compile(r"[ \t\r\n]*")
# What may follow the decoder's error when all that is wrong is that the text stops.
_UNFINISHED = re.compile(r"[\w.+\\-]{0,12}\Z")
# Several times faster, since it lets the last of a repeated key win.
_PLAIN_DECODER = json.JSONDecoder(strict=False)
# What `small_value` gives for a value of more than about this many characters.
TOO_LARGE = object()
SMALL_LENGTH = 2**21
_LONGEST_TEXT = 2**28
_SPARE_STEPS = 4_000_000
_INSIDE_TEXT = re.compile(r'(?:[^"\\]++|\\.)*+', re.DOTALL)
# How far into a large file `sketch` looks.
_SKETCHED_LENGTH = 2**26
_SKETCHED_STEPS = 100_000
_SKETCHED_DEPTH = 5
_SKETCHED_KEYS = 100


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        for key, value in pairs:
            if type(value) is not type(members[key]) or value != members[key]:
                members[key] = CONTRADICTION
    return members


DECODER = json.JSONDecoder(object_pairs_hook=_object)


def stops_short(error: json.JSONDecodeError) -> bool:
    unterminated = error.msg.startswith("Unterminated string")
    return unterminated or bool(_UNFINISHED.match(error.doc, error.pos))


def syntax_cause(error: json.JSONDecodeError) -> str:
    return f"is not valid JSON: {error.msg[0].lower()}{error.msg[1:].removesuffix(' at')}"


def too_deep(limits: Limits, place: str = "") -> Unreadable:
    message = f"is nested deeper than {limits.describe('nesting')}"
    return Unreadable(place, message, code=Code.PAST_LIMIT)


def deeper_than(levels: int, value: object, text: str) -> bool:
    """Whether a value, decoded from this text, has more levels of lists and objects."""
    if text.count("{") + text.count("[") <= levels:
        return False
    layer = [value]
    for _ in range(levels + 1):
        containers = [item for item in layer if isinstance(item, dict | list)]
        if not containers:
            return False
        layer = [
            child
            for item in containers
            for child in (item.values() if isinstance(item, dict) else item)
        ]
    return True


class JsonCursor:
    """Steps into the outer lists and objects of a document, and decodes what they hold."""

    def __init__(self, source: Source, limits: Limits, *, plain: bool = False) -> None:
        self._decoder = _PLAIN_DECODER if plain else DECODER
        self._dropped = 0
        # Items and members gone through one by one, which is slow beside decoding them at once.
        self.steps = 0
        self._chunks = text_chunks(source)
        self._limits = limits
        self._text = ""
        self._at = 0
        self._depth = 0
        self._line = 1
        self._counted = 0

    @property
    def line(self) -> int:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line

    @property
    def length_read(self) -> int:
        return self._dropped + self._at

    def peek(self) -> str:
        """The next character that is not white space, or "" at the end."""
        start = self.length_read
        while True:
            if self.length_read - start > MAX_ROW_LENGTH:
                raise self._stop(f"has a stretch of white space that {TOO_LONG}")
            if space := _SPACE.match(self._text, self._at):
                self._at = space.end()
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def items(self) -> Iterator[int]:
        """Count through a list from 1. The caller reads each item."""
        return self._entries("[", "]")

    def members(self) -> Iterator[str]:
        """Go through an object's keys. The caller reads each value."""
        for _ in self._entries("{", "}"):
            if self.peek() != '"':
                raise self._expected("a key in double quotes")
            key, _ = self.value()
            self._take(":")
            yield key

    def value(self) -> tuple[Any, int]:
        """The next value and the length of its text."""
        self.peek()
        return self._accept(*self._decode(MAX_ROW_LENGTH))

    def small_value(self) -> Any:
        """The next value, or TOO_LARGE, in which case the caller steps into it."""
        opening = self.peek()
        # Most values then decode at the first try.
        if len(self._text) - self._at < SMALL_LENGTH // 2:
            self._read_more(SMALL_LENGTH)
        value, end = self._decode(SMALL_LENGTH if opening in '{["' else MAX_ROW_LENGTH)
        return value if value is TOO_LARGE else self._accept(value, end)[0]

    def long_text(self) -> str:
        """Passes over a text that is TOO_LARGE, and gives a stand-in too long for a key."""
        self._take('"')
        start = self.length_read
        while inside := _INSIDE_TEXT.match(self._text, self._at):
            self._at = inside.end()
            if self._text.startswith('"', self._at):
                break
            if self.length_read - start > _LONGEST_TEXT:
                raise self._stop(f"holds a text of more than {_LONGEST_TEXT:,} characters")
            if not self._read_more(SMALL_LENGTH):
                raise self._stop(CUT_OFF)
        self._at += 1
        return "…" * 1000

    def _accept(self, value: Any, end: int) -> tuple[Any, int]:
        if value is TOO_LARGE:
            raise self._stop(f"starts a value that {TOO_LONG}")
        text = self._text[self._at : end]
        if deeper_than(self._limits.nesting - self._depth, value, text):
            raise too_deep(self._limits, f"line {self.line}")
        self._at = end
        return value, len(text)

    def finish(self) -> None:
        if self.peek():
            raise self._stop("has more text after the end of the JSON")

    def _decode(self, longest: int) -> tuple[Any, int]:
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if not stops_short(error):
                    self._at = error.pos
                    raise self._stop(syntax_cause(error)) from None
                if len(self._text) - self._at > longest:
                    return TOO_LARGE, self._at
                if not self._read_more():
                    self._at = len(self._text.rstrip())
                    raise self._stop(CUT_OFF) from None
            except RecursionError:
                raise too_deep(self._limits, f"line {self.line}") from None
            except ValueError:
                raise self._stop("holds a number with too many digits") from None
            else:
                # A number may go on in the next chunk.
                if not _UNFINISHED.match(self._text, end) or not self._read_more():
                    return value, end

    def _entries(self, opening: str, closing: str) -> Iterator[int]:
        self._take(opening)
        self._depth += 1
        if self._depth > self._limits.nesting:
            raise too_deep(self._limits, f"line {self.line}")
        number = 0
        while self.peek() != closing:
            if number:
                self._take(",")
            number += 1
            self.steps += 1
            if self.steps > self._limits.attempts + _SPARE_STEPS:
                raise self._stop("has lists of more items than any result file needs")
            yield number
        self._at += 1
        self._depth -= 1

    def _take(self, sign: str) -> None:
        if self.peek() != sign:
            raise self._expected(repr(sign))
        self._at += 1

    def _read_more(self, at_least: int = 0) -> bool:
        """Drop what is read and double what is not, so that retries cost little in all."""
        unread = self._text[self._at :]
        if len(unread) > 2 * MAX_ROW_LENGTH + SMALL_LENGTH:
            raise self._stop(f"starts a value that {TOO_LONG}")
        more = ""
        for chunk in self._chunks:
            more += chunk
            if len(more) >= max(len(unread), at_least):
                break
        if more:
            self._line, self._dropped = self.line, self.length_read
            self._text, self._at, self._counted = unread + more, 0, 0
        return bool(more)

    def _expected(self, what: str) -> Unreadable:
        return self._stop(f"is not valid JSON: expecting {what}" if self.peek() else CUT_OFF)

    def _stop(self, cause: str) -> Unreadable:
        return (HalfWritten if cause is CUT_OFF else Unreadable)(f"line {self.line}", cause)


def sketch(source: Source) -> Any:
    """For telling formats apart: the JSON's outer levels, as far as they can be read.

    A long or broken list has only its first item. None if the source is not JSON.
    """
    return source.remember("sketch", _sketch)


def keys_of(sketched: Any, *path: str | int) -> set[str]:
    """The keys of the object at that path in a sketch. Empty if there is no such object."""
    for step in path:
        try:
            sketched = sketched[step]
        except (KeyError, IndexError, TypeError):
            return set()
    return set(sketched) if isinstance(sketched, dict) else set()


def _sketch(source: Source) -> Any:
    if not opening_text(source).lstrip().startswith(("{", "[")):
        return None
    top: dict[int, Any] = {}
    with contextlib.suppress(Unreadable):
        _sketch_into(top, 0, JsonCursor(source.preview(), source.limits, plain=True), 0)
    return top.get(0)


def _sketch_into(parent: Any, slot: str | int, cursor: JsonCursor, depth: int) -> None:
    """Fills `parent` as it goes, so that what precedes a fault is kept."""
    opening = cursor.peek()
    if cursor.length_read > _SKETCHED_LENGTH or cursor.steps > _SKETCHED_STEPS:
        raise Unreadable("", "is too long to sketch")
    if depth >= _SKETCHED_DEPTH or opening not in ("{", "["):
        parent[slot] = _small_or_emptied(cursor)
    elif opening == "{":
        inner: dict[str, Any] = {}
        parent[slot] = inner
        for key in cursor.members():
            kept = len(inner) < _SKETCHED_KEYS
            _sketch_into(inner if kept else {}, key, cursor, depth + 1 if kept else _SKETCHED_DEPTH)
    else:
        first: list[Any] = [None]
        parent[slot] = first
        for number in cursor.items():
            if number == 1:
                _sketch_into(first, 0, cursor, depth + 1)
            else:
                _sketch_into({}, 0, cursor, _SKETCHED_DEPTH)


def _small_or_emptied(cursor: JsonCursor) -> Any:
    """The next value. A list or an object that is too large to decode at once comes empty."""
    if (value := cursor.small_value()) is not TOO_LARGE:
        return value
    if (opening := cursor.peek()) not in ("[", "{"):
        return cursor.long_text()
    for _ in cursor.items() if opening == "[" else cursor.members():
        _small_or_emptied(cursor)
    return [] if opening == "[" else {}
