import dataclasses
import json
from pathlib import Path

import jsonschema_rs
import pytest

from heldout.faults import Refused
from heldout.formats.native.column_names import STAND_INS, SYNONYMS
from heldout.formats.native.fields import FIELDS, json_schema
from heldout.formats.native.rows import OPTIONAL
from heldout.formats.records import Configuration, Record
from tests.formats.samples import ATTEMPTS

PASS = {"task": "t", "outcome": "passed"}
PROBES = [None, True, 0, 1, 7, -1, 0.5, 1.5, 10**9 + 1, 10**12 + 1, [], {}]
PROBES += ["failed", "other", "2030-01-31T14:05:00Z", "1969-01-01", " ", "x" * 201, "x" * 501]
# Where the reader takes more spellings than the schema recommends.
LENIENT = {
    "outcome": [True, 0, 1],
    "summary_true": [0, 1],
    "reason": PROBES[:10] + PROBES[12:],
    "cause": PROBES[:10] + PROBES[12:],
}
VALIDATOR = jsonschema_rs.validator_for(json_schema())


def is_read(reader, document):
    try:
        return bool(reader.records(json.dumps(document)))
    except Refused:
        return False


def test_the_schema_is_valid_and_has_every_field_of_a_record():
    assert jsonschema_rs.meta.is_valid(json_schema())
    stored = {field.name for field in dataclasses.fields(Record)} | set(Configuration._fields)
    described = set(json_schema()["$defs"]["fields"]["properties"])
    not_native = {"place", "configuration", "former_id", "category"}
    renamed = {"name": "profile", "variant": "variant_hash", "fingerprint": "profile_fingerprint"}
    assert described == {renamed.get(name, name) for name in stored - not_native}


@pytest.mark.parametrize("field", FIELDS)
def test_the_schema_and_the_reader_agree_on_values(reader, field):
    for value in PROBES:
        document = [PASS | {field: value}]
        valid, read = VALIDATOR.is_valid(document), is_read(reader, document)
        # A column that holds only lists or objects is ignored, if the attempt can do without it.
        lenient = value == " " or value in LENIENT.get(field, [])
        lenient |= value in ([], {}) and field in OPTIONAL
        assert read == valid or (read and lenient), value


@pytest.mark.parametrize(
    ("document", "valid"),
    [
        (ATTEMPTS, True),
        ({"schema": "heldout/1", "attempts": ATTEMPTS}, True),
        ({"schema": "heldout/1", "task": "t", "attempts": [{"score": 1}]}, True),
        ({"schema": "heldout/1", "attempts": [{"score": 1}]}, False),
        ({"schema": "heldout/1", "turns": -1, "attempts": [PASS]}, False),
        ({"schema": "heldout/2", "attempts": [PASS]}, False),
        ([{"task": "t"}], False),
        ([], False),
    ],
)
def test_the_schema_and_the_reader_agree_on_shapes(reader, document, valid):
    assert (VALIDATOR.is_valid(document), is_read(reader, document)) == (valid, valid)


def test_the_reference_lists_every_column_name():
    reference = (Path(__file__).parents[2] / "docs/native-format.md").read_text()
    others = [name for table in (SYNONYMS, STAND_INS) for names in table.values() for name in names]
    assert [name for name in (*FIELDS, *others) if f"`{name}`" not in reference] == []
