"""What must hold for every harness's format, tried on each of its samples."""

import io
import json
import pkgutil
from dataclasses import replace
from importlib import import_module

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heldout.faults import Refused
from heldout.formats.format import Kind
from heldout.formats.native.fields import write_native
from heldout.formats.registry import FORMATS
from tests.formats.bundling import as_gzip, as_tar_gz, as_zip
from tests.formats.harnesses import samples

SECRET = "planted-secret"
MODULES = [
    import_module(f"{samples.__name__}.{found.name}")
    for found in pkgutil.iter_modules(samples.__path__)
]
CASES = {
    f"{module.__name__.rpartition('.')[2]}-{name}": (content, getattr(module, "ROSTER", None))
    for module in MODULES
    for name, content in module.SAMPLES.items()
}
ODD_VALUES = [None, True, -1, 1e308, 10**30, float("nan"), "", "\0", "\ud800", "x" * 999, [], {}]
ODD_VALUES += [[None], {"": None}, [[1]], "9999-12-31T23:59:59-23:00"]

every_sample = pytest.mark.parametrize(("content", "roster"), CASES.values(), ids=CASES)


def as_files(content):
    return content if isinstance(content, dict) else {"results": content}


def as_bytes(content):
    return as_zip(content) if isinstance(content, dict) else content


def unplaced(reader, content, roster=None):
    return [replace(record, place="") for record in reader.records(content, roster=roster)]


def as_native(records):
    rows = io.BytesIO()
    write_native(records, rows)
    return rows.getvalue()


def result_or_refusal(reader, content, roster):
    """Whatever is accepted must also be fit to store, which the native reader checks."""
    try:
        records = reader.records(as_bytes(content), roster=roster)
    except Refused as refusal:
        return str(refusal)
    warnings = reader.reading.warnings
    assert len(reader.records(as_native(records))) == len(records)
    return f"{records} {warnings}"


def test_every_format_has_a_sample(reader):
    read = set()
    for content, roster in CASES.values():
        reader.records(as_bytes(content), roster=roster)
        read.update(reader.reading.format.split("+"))
    assert read == {each.name for each in FORMATS if each.kind is not Kind.NATIVE}


@every_sample
def test_packing_changes_nothing(reader, content, roster):
    expected = unplaced(reader, as_bytes(content), roster)
    files = as_files(content)
    assert unplaced(reader, as_gzip(as_bytes(content)), roster) == expected
    assert unplaced(reader, as_zip(files), roster) == expected
    assert unplaced(reader, as_tar_gz(files), roster) == expected


@every_sample
def test_nothing_private_is_kept_and_native_rows_hold_all_the_rest(reader, content, roster):
    records = unplaced(reader, as_bytes(content), roster)
    assert SECRET not in f"{records} {reader.reading.warnings}"
    again = unplaced(reader, as_native(records))
    for record, converted in zip(records, again, strict=True):
        assert converted.finished_at == pytest.approx(record.finished_at, abs=1e-5)
        own = {"finished_at": record.finished_at, "category": record.category}
        assert replace(converted, **own) == record


@every_sample
@settings(max_examples=15)
@given(data=st.data())
def test_a_cut_or_corrupt_file_gives_a_result_or_our_own_error(reader, content, roster, data):
    files = as_files(content)
    name = data.draw(st.sampled_from(sorted(files)))
    at = data.draw(st.integers(0, max(0, len(files[name]) - 1)))
    rest = data.draw(st.sampled_from([b"", files[name][at + 1 :]]))
    spoiled = files[name][:at] + data.draw(st.binary(max_size=2)) + rest
    assert result_or_refusal(
        reader, files | {name: spoiled} if files is content else spoiled, roster
    )


@pytest.mark.slow
@every_sample
@settings(max_examples=25)
@given(data=st.data())
def test_an_odd_value_anywhere_gives_a_result_or_our_own_error(reader, content, roster, data):
    files = dict(as_files(content))
    for name in [name for name, text in files.items() if text.lstrip()[:1] in (b"{", b"[")][:3]:
        is_lines = b"}\n{" in files[name]
        rows = [
            json.loads(text) for text in (files[name].splitlines() if is_lines else [files[name]])
        ]
        if slots := [slot for row in rows for slot in slots_in(row)]:
            parent, key = data.draw(st.sampled_from(slots))
            parent[key] = data.draw(st.sampled_from(ODD_VALUES))
        files[name] = "\n".join(map(json.dumps, rows)).encode()
    spoiled = files if isinstance(content, dict) else files["results"]
    assert result_or_refusal(reader, spoiled, roster)


def slots_in(value):
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    for key in keys:
        yield value, key
        yield from slots_in(value[key])
