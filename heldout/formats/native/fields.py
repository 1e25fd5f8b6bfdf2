"""The native artifact's fields, its JSON Schema, and records written as its rows."""

from collections.abc import Iterable
from dataclasses import fields
from datetime import UTC, datetime
from typing import IO, Any, NamedTuple

import orjson

from heldout.formats.native.values import (
    FLAG,
    OUTCOME,
    Answer,
    Anything,
    Kind,
    Number,
    Score,
    Text,
    Timestamp,
    Vocabulary,
)
from heldout.formats.records import (
    MAX_ATTEMPT_NUMBER,
    MAX_KEY_LENGTH,
    MAX_LABEL_LENGTH,
    MAX_MEASURE,
    Cause,
    Configuration,
    Reason,
    Record,
    Term,
)

SCHEMA_NAME = "heldout/1"
# An attempt needs at least one of these.
RESULTS = ("outcome", "score", "answer")
# What a `Configuration` holds after its name.
DESCRIPTION = (
    *("model", "provider", "harness", "harness_version"),
    *("variant_hash", "profile_fingerprint", "former_name"),
)
KEY = Text(MAX_KEY_LENGTH)
LABEL = Text(MAX_LABEL_LENGTH)
SHORT_HASH = Text(16)
HASH = Text(64)
COUNT = Number(MAX_MEASURE, whole=True)
AMOUNT = Number(MAX_MEASURE)
_NOT_COPIED = ("place", "configuration", "trace", "former_id", "category")
_COPIED = [field.name for field in fields(Record) if field.name not in _NOT_COPIED]


class Field(NamedTuple):
    kind: Kind
    meaning: str


FIELDS = {
    "task": Field(KEY, "The task's key in the suite."),
    "profile": Field(LABEL, "The ID of the profile that made the attempt."),
    "model": Field(LABEL, "The model. Names the configuration where there is no profile."),
    "provider": Field(LABEL, "Who served the model."),
    "harness": Field(LABEL, "The program that drove the model."),
    "harness_version": Field(LABEL, "That program's version."),
    "variant_hash": Field(SHORT_HASH, "A hash of whatever else sets the configuration apart."),
    "profile_fingerprint": Field(HASH, "Of the profile that ran. It must be the registered one's."),
    "former_name": Field(LABEL, "An earlier name of the configuration, which mappings may use."),
    "final_answer": Field(Answer(), "The agent's last reply, beside the harness's own verdict."),
    "trace": Field(Anything(), "What the agent said and did. Never published."),
    "task_digest": Field(HASH, "A hash of the task's files, to notice when they change."),
    "agent_digest": Field(HASH, "A hash of the agent's own code, to notice when it changes."),
    "runner_conditions": Field(COUNT, "Numbers the ways in which `heldout run` has run agents."),
    "outcome": Field(OUTCOME, "The grader's verdict, or ungraded if it gave none."),
    "score": Field(Score(1), "Credit from 0 to 1. Decides the outcome where none is given."),
    "answer": Field(Answer(), "What the agent answered, for the site to grade. Never published."),
    "reason": Field(Vocabulary(Reason), "What kept an ungraded attempt from being graded."),
    "cause": Field(Vocabulary(Cause), "What made a failed attempt fail."),
    "summary_true": Field(FLAG, "Whether the grader confirmed what the agent said it had done."),
    "id": Field(LABEL, "An ID that no other attempt has."),
    "run": Field(LABEL, "A label shared by the attempts of one run."),
    "attempt": Field(Number(MAX_ATTEMPT_NUMBER, whole=True), "Which repeat of the task this is."),
    "input_tokens": Field(COUNT, "Tokens sent to the model, cached ones included."),
    "output_tokens": Field(COUNT, "Tokens that the model wrote."),
    "cached_tokens": Field(COUNT, "The part of the input that came from a cache."),
    "cache_write_tokens": Field(COUNT, "The part of the input that was written to a cache."),
    "total_tokens": Field(COUNT, "Input plus output. Can be given without them."),
    "wall_seconds": Field(AMOUNT, "How long the attempt took, in seconds."),
    "cost_usd": Field(AMOUNT, "What the attempt cost, in US dollars."),
    "turns": Field(COUNT, "How many turns the agent took."),
    "tool_calls": Field(COUNT, "How many tool calls the agent made."),
    "finished_at": Field(Timestamp(), "When the attempt ended, in ISO 8601. No zone means UTC."),
}


def json_schema() -> dict[str, Any]:
    """Describes an array of attempts or the envelope; `$defs/attempt` describes a JSON line."""
    given = {name: _given(name) for name in ("task", *RESULTS)}
    result = {"anyOf": [given[name] for name in RESULTS]}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"Heldout native artifact ({SCHEMA_NAME})",
        "oneOf": [_list_of(_ref("attempt")), _ref("envelope")],
        "$defs": {
            "fields": {
                "type": "object",
                "properties": {name: _property(field) for name, field in FIELDS.items()},
            },
            "attempt": {"allOf": [_ref("fields"), given["task"], result]},
            "envelope": {
                "description": "A field at the top level holds for each attempt that lacks it.",
                "required": ["schema", "attempts"],
                "properties": {
                    "schema": {"const": SCHEMA_NAME},
                    "attempts": _list_of(_ref("fields")),
                },
                "allOf": [
                    _ref("fields"),
                    _here_or_in_each(given["task"]),
                    _here_or_in_each(result),
                ],
            },
        },
    }


def _property(field: Field) -> dict[str, Any]:
    schema = field.kind.schema()
    nullable = {"type": [*schema["type"], "null"]}
    if "enum" in schema:
        nullable["enum"] = [*schema["enum"], None]
    return {"description": field.meaning} | schema | nullable


def _given(name: str) -> dict[str, Any]:
    filled = {"pattern": r"\S"} if name == "task" else {}
    return {"required": [name], "properties": {name: {"not": {"type": "null"}, **filled}}}


def _here_or_in_each(rule: dict[str, Any]) -> dict[str, Any]:
    return {"anyOf": [rule, {"properties": {"attempts": {"items": rule}}}]}


def _list_of(item: dict[str, str]) -> dict[str, Any]:
    return {"type": "array", "minItems": 1, "items": item}


def _ref(name: str) -> dict[str, str]:
    return {"$ref": f"#/$defs/{name}"}


def write_native(records: Iterable[Record], file: IO[bytes]) -> None:
    """As JSON Lines with no transcript and no settings, which read back as the same records."""
    for record in records:
        given = {name: value for name, value in native_row(record).items() if value is not None}
        file.write(orjson.dumps(given, option=orjson.OPT_APPEND_NEWLINE))


def native_row(record: Record) -> dict[str, Any]:
    copied = {name: _plain(name, getattr(record, name)) for name in _COPIED}
    return _described(record.configuration) | copied


def _described(configuration: Configuration) -> dict[str, object]:
    names = ("profile", *DESCRIPTION)
    return {name: text or None for name, text in zip(names, configuration, strict=True)}


def _plain(name: str, value: object) -> object:
    if isinstance(value, Term):
        return value.word
    if name == "finished_at" and isinstance(value, int | float):
        return datetime.fromtimestamp(value, UTC)
    return None if name == "run" and not value else value
