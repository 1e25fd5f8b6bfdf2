"""The native artifact as JSON: an array of attempts, the envelope, or an object a line."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import orjson

from heldout.faults import Fault
from heldout.formats import json_text
from heldout.formats.format import Format, Kind, one_by_one
from heldout.formats.json_text import CONTRADICTION, JsonCursor, keys_of, sketch
from heldout.formats.native.batches import RowBatch, batched, object_batch
from heldout.formats.native.column_names import chosen_keys, describes_attempts, fields_of
from heldout.formats.native.fields import RESULTS, SCHEMA_NAME
from heldout.formats.native.rows import NativeReader
from heldout.formats.reading import Reading
from heldout.formats.records import Record
from heldout.formats.sources import Source, Unreadable, check_skipped, line_blocks, opening_text
from heldout.limits import Limits

_NOT_AN_OBJECT = 'should be an object such as {"task": ..., "outcome": ...}'
TOP_LEVEL = "top level"
_WRAPPED = re.compile(r"\s*(//|```).*[\r\n]\s*[\[{]")
Rows = Iterator[tuple[str, dict[str, Any], int] | Fault]
_ESCAPED_COLON = re.compile(r"\\u003[aA]")
_EXPONENT = re.compile(rb"e\+?\d+,?\n")


class Outline(NamedTuple):
    """The first object of a file, as far as its list of attempts or its first fault."""

    keys: list[str]
    has_attempts: bool = False
    broken: bool = False


def outline(source: Source) -> Outline:
    cursor = JsonCursor(source.preview(), Limits())
    keys = []
    try:
        for key in cursor.members():
            keys.append(key)
            if key == "attempts" and cursor.peek() == "[":
                return Outline(keys, has_attempts=True)
            cursor.value()
    except Unreadable:
        return Outline(keys, broken=True)
    return Outline(keys)


def _recognise_document(source: Source) -> bool:
    if _WRAPPED.match(opening_text(source)[:1000]):
        return True
    if not _is_object(source):
        return opening_text(source).lstrip().startswith("[")
    found = outline(source)
    return found.has_attempts or found.broken or "schema" in found.keys


def _read_document(source: Source, reading: Reading) -> Iterator[Record]:
    if _WRAPPED.match(opening_text(source)[:1000]):
        raise Unreadable("line 1", "JSON takes no comment or code fence; remove those lines")
    reader = NativeReader(source, reading, partial(_document_batches, limits=reading.limits))
    if _is_object(source):
        reader.set_defaults(TOP_LEVEL, _defaults(source, reading.limits))
    return reader.records()


def _is_object(source: Source) -> bool:
    return opening_text(source).lstrip().startswith("{")


def _defaults(source: Source, limits: Limits) -> dict[str, Any]:
    """The envelope's other fields. They may follow the attempts, so this is a pass of its own."""
    cursor = JsonCursor(source.preview(), limits)
    fields: dict[str, Any] = {}
    lists = 0
    for key in cursor.members():
        if key == "attempts" and cursor.peek() == "[":
            lists += 1
            for _ in cursor.items():
                cursor.value()
        else:
            value, _ = cursor.value()
            fields[key] = value if fields.get(key, value) == value else CONTRADICTION
    cursor.finish()
    if fields.pop("schema", SCHEMA_NAME) != SCHEMA_NAME:
        raise Unreadable(TOP_LEVEL, f"'schema' should be {SCHEMA_NAME!r}")
    if lists != 1 or "attempts" in fields:
        raise Unreadable(TOP_LEVEL, "should have exactly one 'attempts', which is a list")
    fields.pop("$schema", None)
    return fields


def _document_batches(source: Source, limits: Limits) -> Iterator[RowBatch | Fault]:
    return batched(_rows(JsonCursor(source, limits)), object_batch)


def _rows(cursor: JsonCursor) -> Rows:
    if cursor.peek() == "[":
        yield from _attempts(cursor)
    else:
        for key in cursor.members():
            if key == "attempts":
                yield from _attempts(cursor)
            else:
                cursor.value()
    cursor.finish()


def _attempts(cursor: JsonCursor) -> Rows:
    for number in cursor.items():
        cursor.peek()
        line = cursor.line
        place = f"row {number} (line {line})" if line > 1 else f"row {number}"
        row, length = cursor.value()
        yield (place, row, length) if isinstance(row, dict) else Fault(place, "", _NOT_AN_OBJECT)


def _document_has_attempts(source: Source) -> bool:
    if _is_object(source):
        return outline(source).has_attempts
    return describes_attempts(chosen_keys([*keys_of(sketch(source), 0)], source.columns))


def _recognise_lines(source: Source) -> bool:
    first_line, _, rest = opening_text(source).lstrip().replace("\r", "\n").partition("\n")
    if not first_line.startswith("{") or first_line.strip() == "{":
        return False
    found = outline(source)
    if found.has_attempts:
        return False
    names_attempt = not {"task", *RESULTS}.isdisjoint(fields_of(_keys(source)))
    return names_attempt or rest.lstrip().startswith("{")


def _read_lines(source: Source, reading: Reading) -> Iterator[Record]:
    return NativeReader(source, reading, partial(_lines_batches, limits=reading.limits)).records()


def _lines_batches(source: Source, limits: Limits) -> Iterator[RowBatch | Fault]:
    first, empty = 1, 0
    for block in line_blocks(source):
        text = block.replace("\r\n", "\n").replace("\r", "\n") if "\r" in block else block
        lines = text.removesuffix("\n").split("\n")
        places = [f"row {number}" for number in range(first, first + len(lines))]
        first += len(lines)
        if rows := _quick_objects(text, lines, limits):
            yield object_batch(places, rows)
        else:
            empty += len(lines) - sum(map(bool, map(str.strip, lines)))
            check_skipped(empty, first - empty, places[-1])
            numbered = zip(places, lines, strict=True)
            careful = (_row(place, line, limits) for place, line in numbered if line.strip())
            yield from batched(careful, object_batch)


def _quick_objects(text: str, lines: list[str], limits: Limits) -> list[dict[str, Any]] | None:
    """The lines by orjson, or None where the careful decoder might find something else.

    Written out again, the rows show what orjson passes over in silence: a repeated key leaves
    fewer colons, nesting shows as indents, and an integer past 64 bits gains an exponent.
    """
    try:
        rows = list(map(orjson.loads, lines))
        again = orjson.dumps(rows, option=orjson.OPT_INDENT_2)
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return None
    lacks_keys = again.count(b":") != text.count(":") or _ESCAPED_COLON.search(text)
    is_deep = b"\n" + b"  " * (limits.nesting + 1) in again
    is_odd = lacks_keys or is_deep or _EXPONENT.search(again) or set(map(type, rows)) != {dict}
    return None if is_odd else rows


def _row(place: str, line: str, limits: Limits) -> tuple[str, dict[str, Any], int] | Fault:
    try:
        row = json_text.DECODER.decode(line.lstrip("\ufeff"))
    except json.JSONDecodeError as error:
        if error.pos and error.msg != "Extra data" and json_text.stops_short(error):
            return Fault(place, "", "the JSON is not closed; the line is cut off")
        return Fault(place, "", f"{json_text.syntax_cause(error)} at column {error.colno}")
    except RecursionError:
        return json_text.too_deep(limits, place).fault
    except ValueError:
        return Fault(place, "", "holds a number with too many digits")
    if json_text.deeper_than(limits.nesting, row, line):
        return json_text.too_deep(limits, place).fault
    return (place, row, len(line)) if isinstance(row, dict) else Fault(place, "", _NOT_AN_OBJECT)


def _keys(source: Source) -> Sequence[str]:
    return chosen_keys(outline(source).keys, source.columns)


JSON_LINES = Format(
    "jsonl",
    "JSON Lines",
    _recognise_lines,
    one_by_one(_read_lines),
    Kind.NATIVE,
    is_meant=lambda source: describes_attempts(_keys(source)),
)
JSON_DOCUMENT = Format(
    "json",
    "JSON (an array or heldout/1)",
    _recognise_document,
    one_by_one(_read_document),
    Kind.NATIVE,
    is_meant=_document_has_attempts,
)
