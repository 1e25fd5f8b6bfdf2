"""What SWE-bench's layouts share: a submission's metadata.yaml, and IDs for its attempts."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated

import yaml
from pydantic import ValidationError

from heldout.formats.harnesses.companions import companion
from heldout.formats.harnesses.runs import configuration, finish_run, short_hash
from heldout.formats.harnesses.shapes import Label, Lenient, Shape
from heldout.formats.json_text import too_deep
from heldout.formats.records import MAX_LABEL_LENGTH, Configuration, Record
from heldout.formats.run_labels import made_up, without_prefix
from heldout.formats.sources import CHUNK_BYTES, Source, Unreadable

NAMES = ("metadata.yaml", "metadata.yml")
_ADDRESS = re.compile(r"\Ahttps?://.*/(?=[^/])")
_ID_LENGTH = 32
_RUN_LENGTH = 16


class Info(Shape):
    name: Label = None


class Tags(Shape):
    model: list[Label] | Label = None


class Metadata(Shape):
    name: Label = None
    info: Annotated[Info | None, Lenient] = None
    tags: Annotated[Tags | None, Lenient] = None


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


def run_label(content: object) -> str:
    """For a submission that has no name: the same in any packing."""
    return made_up(short_hash(content, _RUN_LENGTH))


def finish_submission(records: Sequence[Record], run: str, model: str = "") -> Iterator[Record]:
    """The IDs are hashes, since a message that quotes one must not give away a task."""
    name = without_prefix(run)
    for record in records:
        record.run = run
        record.id = short_hash([record.configuration.model or model, name, record.task], _ID_LENGTH)
    return finish_run(records)
