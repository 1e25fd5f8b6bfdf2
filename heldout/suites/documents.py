"""TOML documents checked against a schema, with faults that name their place."""

import difflib
import json
import re
import tomllib
from datetime import date
from typing import Annotated, Any, TypeVar, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    ValidationError,
)
from pydantic_core import ErrorDetails

from heldout.decoding import OPENING_BYTES, encoding_of
from heldout.faults import Faults, Refused, quoted

NAME_PATTERN = r"[a-z0-9._-]{1,100}"
_HINTS = {
    "^```": "Remove the code fence.",
    "=\\s*[\u201c\u201e\u2018]": "Use straight quotes round a value.",
    "^[^\"']*\xa0": "The line has a non-breaking space; type an ordinary one.",
    r'".*[A-Za-z]:\\': "Put a Windows path in single quotes, or double its backslashes.",
}


class TomlTable(BaseModel):
    """A table in which an unknown key is an error, since it is usually a misspelling."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


AnyTable = TypeVar("AnyTable", bound=TomlTable)


def is_name(text: str) -> bool:
    """Whether the text can be a slug or a profile ID. Dots alone would be a relative URL."""
    return bool(re.fullmatch(NAME_PATTERN, text) and text.strip("."))


def check_name(name: str) -> str:
    if not is_name(name):
        raise ValueError(f"{quoted(name)} is not 1 to 100 of a-z 0-9 . _ -")
    return name


def _as_text(value: object) -> object:
    """Let people write `version = 2` or `key = 17` without quotes."""
    return str(value) if type(value) in (int, date) else value


def _storable(text: str) -> str:
    if "\x00" in text:
        raise ValueError("holds a NUL character")
    if not text.isascii() and re.search("[\ud800-\udfff]", text):
        raise ValueError("is not Unicode text")
    return text


Name = Annotated[str, AfterValidator(check_name)]
Text = Annotated[str, AfterValidator(_storable)]
Label = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200),
    BeforeValidator(_as_text),
    AfterValidator(_storable),
]
Key = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=500),
    BeforeValidator(_as_text),
    AfterValidator(_storable),
]


def load_document(content: bytes, schema: type[AnyTable], subject: str) -> AnyTable:
    table = parse_toml(decode_document(content, subject), subject)
    if not table:
        raise Refused(f"{subject} is empty.")
    return check_document(table, schema, subject)


def parse_toml(text: str, subject: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise Refused(f"{subject} is not valid TOML: {error}.{_hint(text, str(error))}") from None
    except (RecursionError, ValueError):
        raise Refused(f"{subject} holds a value that is too long or nested too deeply.") from None


def check_document(table: dict[str, Any], schema: type[AnyTable], subject: str) -> AnyTable:
    faults = Faults()
    try:
        document = schema.model_validate(table)
    except ValidationError as invalid:
        for error in invalid.errors():
            faults.add(*_place_and_field(error["loc"]), _cause(error, schema))
    faults.refuse_if_any(subject)
    return document


def decode_document(content: bytes, subject: str) -> str:
    try:
        text = content.decode(encoding_of(content[:OPENING_BYTES])).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Refused(f"{subject}, line {line}: this is not UTF-8. Save it as UTF-8.") from None
    return re.sub(r"\r+\n?", "\n", text)


def toml_pairs(table: dict[str, Any]) -> list[str]:
    return [
        f"{key if re.fullmatch(r'[A-Za-z0-9_-]+', key) else as_toml(key)} = {as_toml(value)}"
        for key, value in table.items()
    ]


def as_toml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(toml_pairs(value))}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(as_toml, value))}]"
    # TOML writes scalars as JSON does, except that it forbids a bare DEL.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _hint(text: str, error: str) -> str:
    """Names what is hard to see in the line at fault, without quoting it."""
    found = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(found[1]) - 1] if found else ""
    return next((f" {hint}" for pattern, hint in _HINTS.items() if re.search(pattern, line)), "")


def _place_and_field(location: tuple[int | str, ...]) -> tuple[str, str]:
    match location:
        case (table, int(index), *path):
            return f"{table} entry {index + 1}", ".".join(map(str, path))
    return "", ".".join(map(str, location))


def _cause(error: ErrorDetails, schema: type[BaseModel]) -> str:
    match error["type"]:
        case "extra_forbidden":
            known = _keys_at(schema, error["loc"][:-1])
            close = difflib.get_close_matches(str(error["loc"][-1]).lower(), known, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"known keys: {', '.join(known)}"
            return f"unknown key; {hint}"
        case "missing":
            return "is required"
        case "model_type" | "dict_type":
            return "should be a table"
        case "too_short" | "string_too_short":
            return "is empty"
    return re.sub(r"^(Value error, |Input |String )", "", error["msg"])


def _keys_at(schema: type[BaseModel], path: tuple[int | str, ...]) -> list[str]:
    steps = iter(path)
    for step in steps:
        if isinstance(step, str):
            annotation = schema.model_fields[step].annotation
            if get_origin(annotation) is dict:
                # The table's own name, as in [services.NAME].
                next(steps)
            schema = next(
                kind
                for kind in (annotation, *get_args(annotation))
                if isinstance(kind, type) and issubclass(kind, BaseModel)
            )
    return list(schema.model_fields)
