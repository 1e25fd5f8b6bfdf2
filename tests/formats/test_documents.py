"""The streaming JSON reader that every harness's format is built on."""

import io
import json

import pytest

from heldout.formats import json_text, sources
from heldout.formats.harnesses.documents import JsonFile, load
from heldout.formats.harnesses.shapes import Amount, Count, Key, Label, Present, Shape, Timestamp
from heldout.formats.json_text import keys_of, sketch
from heldout.formats.reading import Reading
from heldout.formats.sources import Allowance, Source, Unreadable
from heldout.limits import Limits


class Usage(Shape):
    tokens: Count = None
    cost: Amount = None


class Trial(Shape):
    task: Key
    usage: dict[str, Usage] = {}
    steps: list[Usage] | None = None
    error: Present = False
    at: Timestamp = None


class Inner(Shape):
    version: Label = None


class Header(Shape):
    model: Label = None
    results: Inner = Inner()


LONG = 'a "quoted" \\ line\n' * 40
DOCUMENT = {
    "notes": [LONG, {"x": LONG}],
    "results": {
        "rows": [
            {"task": 7, "usage": {"m": {"tokens": 3, "text": LONG}}, "error": LONG},
            {"log": LONG, "task": "b", "steps": [{"cost": float("nan"), "tokens": -1, "x": LONG}]},
            {"task": LONG},
            {"task": "d", "at": "1971-01-01T01:00:00+01:00", "error": None},
        ],
        "version": 3,
    },
    "model": "plum",
}


def source_of(text):
    content = text.encode()
    return Source("file", len(content), lambda: io.BytesIO(content), Allowance("file", Limits()))


@pytest.fixture(params=["at once", "stepping in"], autouse=True)
def window(request, monkeypatch):
    """With a tiny window, every value takes the path of one too large for memory."""
    if request.param == "stepping in":
        monkeypatch.setattr(json_text, "SMALL_LENGTH", 30)
        monkeypatch.setattr(sources, "CHUNK_BYTES", 7)


def test_rows_and_header_hold_only_what_their_shapes_ask_for():
    reading = Reading("file")
    document = JsonFile(source_of(json.dumps(DOCUMENT)), reading, Header)
    assert list(document.rows(["results", "rows"], Trial, "trial")) == [
        ("trial 1", Trial(task="7", usage={"m": Usage(tokens=3)}, error=True)),
        ("trial 2", Trial(task="b", steps=[Usage()])),
        ("trial 4", Trial(task="d", at="1971-01-01", error=None)),
    ]
    assert document.header == Header(model="plum", results=Inner(version="3"))
    assert list(map(str, reading.faults.shown)) == [
        "trial 3, task: should have at most 500 characters"
    ]
    assert load(source_of(json.dumps(DOCUMENT)), Header) == document.header


def test_a_cut_file_is_unreadable_wherever_it_is_cut():
    text = json.dumps(DOCUMENT)
    for length in range(1, len(text), 97):
        with pytest.raises(Unreadable, match="cut off"):
            load(source_of(text[:length]), Header)


def test_a_sketch_keeps_what_comes_before_a_fault():
    text = json.dumps(DOCUMENT)
    sketched = sketch(source_of(text[: text.index('"version"')]))
    assert keys_of(sketched) == {"notes", "results"}
    assert keys_of(sketched, "results", "rows", 0) == {"task", "usage", "error"}
    assert keys_of(sketched, "model", 0) == set()


def test_nesting_is_limited_in_the_parts_that_are_skipped_too():
    with pytest.raises(Unreadable, match="HELDOUT_MAX_NESTING"):
        load(source_of('{"log": ' + "[" * 201 + "]" * 201 + "}"), Header)
