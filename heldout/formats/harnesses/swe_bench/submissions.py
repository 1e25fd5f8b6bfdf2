"""What SWE-bench's layouts share: a submission's metadata.yaml, and IDs for its attempts."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError

from heldout.formats.harnesses.companions import companion
from heldout.formats.harnesses.runs import (
    attempt_id,
    configuration,
    finish_run,
    short_hash,
)
from heldout.formats.harnesses.shapes import Key, Label, Maybe, Shape
from heldout.formats.json_text import JsonCursor, too_deep
from heldout.formats.reading import Reading
from heldout.formats.records import MAX_LABEL_LENGTH, Configuration, Record
from heldout.formats.run_labels import made_up, without_prefix
from heldout.formats.sources import CHUNK_BYTES, Source, Unreadable

NAMES = ("metadata.yaml", "metadata.yml")
_ADDRESS = re.compile(r"\Ahttps?://.*/(?=[^/])")
_RUN_LENGTH = 16


class Info(Shape):
    name: Label = None


class Tags(Shape):
    model: list[Label] | Label = None


class Metadata(Shape):
    name: Label = None
    info: Maybe[Info] = None
    tags: Maybe[Tags] = None


def model_name(models: Iterable[str | None]) -> str:
    """One name for all of a submission's models. An open model may be given as its address."""
    names = (_ADDRESS.sub("", model).strip("/ ") for model in models if model)
    return " + ".join(dict.fromkeys(names))[:MAX_LABEL_LENGTH].strip()


def described_beside(source: Source, *folders: str) -> Configuration:
    found = companion(source, *(f"{folder}/{name}" for folder in folders for name in NAMES))
    if not found:
        return Configuration()
    metadata = _load(found)
    models = metadata.tags.model if metadata.tags else None
    system = (metadata.info and metadata.info.name) or metadata.name
    return configuration(model_name(models if isinstance(models, list) else [models]), system)


def _load(source: Source) -> Metadata:
    place = f"its {source.path.name}"
    if len(source.head) >= CHUNK_BYTES:
        raise Unreadable(place, f"must be smaller than {CHUNK_BYTES:,} bytes")
    try:
        _check_structure(source, place)
        return Metadata.model_validate(yaml.safe_load(source.head) or {})
    except ValidationError:
        raise Unreadable(place, "should be a YAML mapping") from None
    # PyYAML lets built-in errors through for a value that does not fit its type.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError, RecursionError):
        raise Unreadable(place, "is not valid YAML") from None


def _check_structure(source: Source, place: str) -> None:
    depth = 0
    for event in yaml.parse(source.head, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > source.limits.nesting:
            raise too_deep(source.limits, place)
        if isinstance(event, yaml.AliasEvent):
            raise Unreadable(place, "uses a YAML alias; write the value out instead")


def instances(
    source: Source, reading: Reading, kind: Any, needs: str
) -> Iterator[tuple[str, str, Any]]:
    """The place, ID and value of each member of an object that has a `kind` for each instance."""
    cursor, pair = JsonCursor(source, reading.limits, plain=True), TypeAdapter(tuple[Key, kind])
    for number, key in enumerate(cursor.members(), 1):
        reading.limit_attempts(number)
        place = f"instance {number}"
        try:
            yield place, *pair.validate_python((key, cursor.value()[0]))
        except ValidationError:
            reading.faults.add(place, "", f"needs an instance ID, and {needs}")
    cursor.finish()


def run_label(content: object) -> str:
    """For a submission that has no name: the same in any packing."""
    return made_up(short_hash(content, _RUN_LENGTH))


def finish_submission(records: Sequence[Record], run: str, model: str = "") -> Iterator[Record]:
    name = without_prefix(run)
    for record in records:
        record.run = run
        record.id = attempt_id(record.configuration.model or model, name, record.task)
    return finish_run(records)
