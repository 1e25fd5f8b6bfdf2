import math
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heldout.faults import Refused
from heldout.formats.native.notation import JSON, Conventions, Notation, separated_by
from heldout.formats.native.values import Invalid
from heldout.formats.reading import Reading
from heldout.formats.records import MAX_MEASURE
from tests.formats.samples import ATTEMPTS, WRITERS, as_array, as_envelope, as_xlsx, with_part

SPLINTERS = [b'"', b",", b"\n", b"\r", b"{", b"}", b"[", b"]", b"\\", b"-", b"e999", b"\\ud800"]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 10_000),
        st.integers(0, 8),
        st.sampled_from(SPLINTERS) | st.binary(max_size=4),
    ),
    min_size=1,
    max_size=4,
)
WORKBOOK = as_xlsx(ATTEMPTS)


def edited(original, edits):
    content = bytearray(original)
    for place, length, replacement in edits:
        start = place % len(content)
        content[start : start + length] = replacement
    return bytes(content)


def read_or_refuse(reader, content):
    with suppress(Refused):
        for record in reader.stream(content):
            assert record.task
            for text in (record.task, record.run, record.answer or "", *record.configuration):
                assert b"\0" not in text.encode()
            for number in (record.total_tokens, record.cost_usd, record.wall_seconds):
                assert number is None or (math.isfinite(number) and 0 <= number <= MAX_MEASURE)
        return True
    return False


@pytest.mark.slow
@pytest.mark.parametrize("write", WRITERS)
def test_a_file_cut_at_any_byte_is_read_or_refused(reader, write):
    content = write(ATTEMPTS).encode()
    accepted = [end for end in range(len(content)) if read_or_refuse(reader, content[:end])]
    if write in (as_array, as_envelope):
        assert accepted == []
    # Elsewhere only a cut at the end of a row can pass for a whole file.
    assert all(b"\n" in content[end - 1 : end + 2] for end in accepted)


@pytest.mark.slow
@pytest.mark.parametrize("write", WRITERS)
@settings(max_examples=150)
@given(edits=EDITS, encoding=st.sampled_from(["utf-8", "utf-8", "utf-16"]))
def test_a_corrupt_file_is_read_or_refused(reader, write, edits, encoding):
    read_or_refuse(reader, edited(write(ATTEMPTS).encode(encoding), edits))


def test_a_cut_workbook_is_refused(reader):
    assert read_or_refuse(reader, WORKBOOK)
    assert not any(read_or_refuse(reader, WORKBOOK[:end]) for end in range(0, len(WORKBOOK), 37))


@pytest.mark.parametrize(
    "part", [None, "worksheets/sheet1.xml", "workbook.xml", "styles.xml", "_rels/workbook.xml.rels"]
)
@settings(max_examples=50)
@given(edits=EDITS)
def test_a_corrupt_workbook_is_read_or_refused(reader, part, edits):
    if part:
        read_or_refuse(reader, with_part(WORKBOOK, f"xl/{part}", lambda xml: edited(xml, edits)))
    else:
        read_or_refuse(reader, edited(WORKBOOK, edits))


@pytest.mark.parametrize("field", ["task", "outcome", "score", "turns", "cost_usd", "answer"])
@settings(max_examples=100)
@given(
    values=st.lists(st.none() | st.text("01.-e ٣²", max_size=5), min_size=1, max_size=3)
    | st.lists(st.none() | st.booleans() | st.integers() | st.floats(), min_size=1, max_size=3)
)
def test_a_column_parses_as_its_values_do(field, values):
    texts = all(value is None or isinstance(value, str) for value in values)
    dialect = separated_by(",") if texts else JSON
    notation = Notation(dialect, Conventions(lambda: iter(())), Reading("results"))
    kind = notation.kind_of(field, field)
    try:
        expected = [kind.parse(value) for value in values]
    except Invalid:
        with pytest.raises(Invalid):
            kind.parse_all(values)
    else:
        parsed = kind.parse_all(values)
        assert [(type(v), v) for v in parsed] == [(type(v), v) for v in expected]
