import gzip
import json

import pytest

from heldout import formats
from heldout.faults import Refused
from heldout.formats.reading import Reading
from heldout.formats.sources import MAX_ROW_LENGTH
from heldout.limits import Limits
from tests.formats.samples import ATTEMPTS, WRITERS, as_array, as_csv, as_envelope, as_lines

PASS = {"task": "t", "outcome": "passed"}
LINE = json.dumps(PASS) + "\n"


@pytest.mark.parametrize(("write", "place"), [(as_csv, "row 3"), (as_lines, "row 2")])
@pytest.mark.parametrize(
    ("given", "field", "cause"),
    [
        ({"task": " "}, "task", "is required"),
        ({"task": "x" * 501}, "task", "longer than 500"),
        ({"outcome": "maybe"}, "outcome", "'maybe' is unknown"),
        ({"outcome": None}, "outcome", "is required"),
        ({"passed": False}, "outcome", "'outcome' and 'passed' disagree"),
        ({"score": 1.5}, "score", "outside 0 to 1"),
        ({"score": -0.1}, "score", "outside 0 to 1"),
        ({"score": float("nan")}, "score", "not a finite number"),
        ({"cost_usd": float("inf")}, "cost_usd", "not a finite number"),
        ({"cost_usd": "0,5 €"}, "cost_usd", "not in US dollars"),
        ({"wall_seconds": -1}, "wall_seconds", "is negative"),
        ({"wall_seconds": 10**400}, "wall_seconds", " is "),
        ({"turns": 2.5}, "turns", "not a whole number"),
        ({"turns": "1_000"}, "turns", "not a number"),
        ({"turns": 10**13}, "turns", "outside 0 to 1,000,000,000,000"),
        ({"wall_seconds": "1,234"}, "wall_seconds", "write 1234 or 1.2340"),
        ({"total_tokens": "1.234"}, "total_tokens", "is ambiguous"),
        ({"total_tokens": "1.000"}, "total_tokens", "is ambiguous"),
        ({"total_tokens": True}, "total_tokens", "not a number"),
        ({"input_tokens": 5, "output_tokens": 2, "total_tokens": 8}, "total_tokens", "is 7"),
        ({"input_tokens": 5, "total_tokens": 4}, "total_tokens", "parts reach 5"),
        ({"input_tokens": 10**12, "output_tokens": 1}, "total_tokens", "is above"),
        ({"input_tokens": 5, "cached_tokens": 6}, "cached_tokens", "more than the 5 input"),
        ({"summary_true": "partly"}, "summary_true", "use true or false"),
        ({"finished_at": "03/04/2030"}, "finished_at", "the day or the month first"),
        ({"finished_at": 1900000000}, "finished_at", "not an ISO 8601 time"),
        ({"finished_at": "1969-12-31"}, "finished_at", "outside the years"),
        ({"finished_at": "9999-12-31T23:00-05:00"}, "finished_at", "outside the years"),
    ],
)
def test_a_bad_value_names_its_row_field_and_cause(reader, write, place, given, field, cause):
    fault = reader.fault(write([PASS, PASS | given, PASS]))
    assert (fault.place, fault.field) == (place, field)
    assert cause in fault.message


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"task": 1.10}, "put it in quotes"),
        ({"task": "a\0"}, "holds a NUL"),
        ({"run": "\ud800"}, "surrogate"),
        ({"model": [1]}, "a single value"),
    ],
)
def test_json_values_of_the_wrong_type(reader, given, cause):
    fault = reader.fault(as_array([PASS, PASS | given]))
    assert (fault.place, fault.field) == ("row 2", *given)
    assert cause in fault.message


def test_true_is_not_taken_for_the_one_beside_it(reader):
    assert reader.fault(as_lines([PASS | {"turns": 1}, PASS | {"turns": True}])).place == "row 2"


@pytest.mark.parametrize("wrap", ["{}\n", "[{}]"])
@pytest.mark.parametrize("colon", [":", " : "])
def test_a_json_key_given_twice_must_agree(reader, wrap, colon):
    row = f'{{"task":"t","outcome"{colon}"passed","outcome":"WORD"}}'
    assert len(reader.records(wrap.format(row.replace("WORD", "passed")))) == 1
    fault = reader.fault(wrap.format(row.replace("WORD", "failed")))
    assert str(fault) == "row 1, outcome: is given twice, with different values"


def test_a_profile_has_one_model(reader):
    fault = reader.fault("task,passed,profile,model\na,1,p,heron\nb,1,p,\nc,1,p,wren\n")
    assert str(fault) == "row 4, model: is 'wren', but 'p' has 'heron' further up"


def test_places_are_those_of_a_spreadsheet_or_an_editor(reader):
    assert reader.fault('task,answer,turns\na,"x\ny",1\n\nb,z,-1\n').place == "row 4"
    assert reader.fault(LINE * 5000 + "\n[]\n").place == "row 5002"
    envelope = as_envelope([PASS] * 5000 + [{"task": "t"}])
    assert reader.fault(envelope).place == "row 5001 (line 20004)"


@pytest.mark.parametrize("write", WRITERS)
def test_twenty_faults_are_shown_and_the_rest_counted(reader, write):
    refusal = reader.refusal(write([PASS | {"turns": -1 - n % 70} for n in range(700)]))
    assert ([fault.count for fault in refusal.faults], refusal.more) == ([10] * 20, 500)
    assert str(refusal).startswith("results has 700 faults.")


def test_the_callers_faults_stay_in_file_order(reader):
    stream = reader.stream("task,outcome,turns\na,pass,x\nb,pass,1\n,pass,1\nc\nd,what,2\n")
    seen = []

    def consume():
        for record in stream:
            seen.append((record.task, record.turns))
            reader.reading.faults.add(record.place, "profile", f"{record.task} has none")

    with pytest.raises(Refused) as refused:
        consume()
    assert seen == [("a", None), ("b", 1), ("d", 2)]
    assert [(fault.place[4:], fault.field) for fault in refused.value.faults] == [
        *[("2", "turns"), ("2", "profile"), ("3", "profile"), ("4", "task"), ("5", "")],
        *[("6", "outcome"), ("6", "profile")],
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "results is empty"),
        ("\ufeff \r\n", "results is empty"),
        ("[]", "holds no attempts"),
        ('{"schema": "heldout/1", "attempts": []}', "holds no attempts"),
        ("task,outcome\n", "row 2: the file ends with no attempt below its header"),
        ("task,outcome,turns\na,passed,1\nb,pas", "row 3: has 2 cells, but the header has 3; the"),
        ("task,outcome\na,passed,1\n", "row 2: has 3 cells"),
        ('task,answer\na,"half', "row 2: a quote is never closed"),
        ('task,answer\na,"x\nb,"y"\n', "row 2: a quote is not closed"),
        ("name,outcome\na,passed\n", "row 1: should name the columns"),
        ("task,turns\na,1\n", "row 1: names no column 'outcome'"),
        (LINE + LINE[:-5], "row 2: the JSON is not closed"),
        (LINE + "{'task': 1}\n", "row 2: is not valid JSON"),
        (f"[{LINE},{LINE}", "line 3: the JSON is not closed"),
        (f"[{LINE},{LINE[:-5]}", "line 2: the JSON is not closed"),
        (f"[{LINE}{LINE}]", "line 2: is not valid JSON: expecting ','"),
        (f"[{LINE}][]", "line 2: has more text after"),
        ("[1]", "row 1: should be an object"),
        (f"[{'1' * 5000}]", "line 1: holds a number with too many digits"),
        ('{"schema": "heldout/1", "prof', "line 1: the JSON is not closed"),
        ('{"schema": "heldout/2", "attempts": []}', "'schema' should be 'heldout/1'"),
        ('{"schema": "heldout/1"}', "exactly one 'attempts'"),
        (f'{{"attempts": [{LINE}], "turns": -1}}', "top level, turns: -1 is negative"),
        (b'{"task":"a","passed":1}\n{"task":"\xe9t\xe9"}\n', "line 2: is not UTF-8 text"),
        (b"task,outcome\na,pass\n\xc3", "line 3: is cut off in the middle of a character"),
        (b"task,outcome\na,pass\n\0\0\0", "line 3: holds a NUL byte"),
        (b"\x89PNG\r\n\x1a\n\0\0,\0", "is a binary file in no known format"),
        (gzip.compress(b"\0" * 99, mtime=0), "is a binary file in no known format"),
        ("Just a note\n", "XLSX, JSON Lines, Markdown tables, JSON"),
        ('{"weather": "fine"}', "is in no known format"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_broken_file_names_its_place_and_cause(reader, content, message):
    assert message in str(reader.refusal(content))


@pytest.mark.parametrize(
    "content",
    [
        "task,answer,turns\nt,an unquoted,SECRET,1\n",
        "t,SECRET,passed\n",
        'task,answer\nt,"SECRET',
        "task,answer,Answer\nt,SECRET,other\n",
        '{"task": "t", "answer": ["SECRET"]}\n',
        '[{"task": "t", "answer": "SECRET\\q"}]',
    ],
)
def test_no_message_quotes_an_answer(reader, content):
    assert "SECRET" not in str(reader.refusal(content))


@pytest.mark.parametrize("write", WRITERS)
def test_size_limits(reader, write):
    content = write(ATTEMPTS).encode()
    assert len(reader.records(content, limits=Limits(upload_bytes=len(content), attempts=4))) == 4
    assert "HELDOUT_MAX_ATTEMPTS" in str(reader.refusal(content, limits=Limits(attempts=3)))
    small = Limits(upload_bytes=len(content) - 1)
    assert "HELDOUT_MAX_UPLOAD_BYTES" in str(reader.refusal(content, limits=small))


@pytest.mark.parametrize(("wrap", "outer"), [("{}\n", 1), ("[{}]", 2), ('{{"attempts":[{}]}}', 3)])
def test_the_nesting_limit(reader, wrap, outer):
    def nested(levels):
        inner = "[" * (levels - outer) + "]" * (levels - outer)
        return wrap.format(f'{{"task": "t", "answer": "{"[" * 300}", "log": {inner}}}')

    assert len(reader.records(nested(200))) == 1
    for levels in (201, 100_000):
        assert "the limit of 200 (HELDOUT_MAX_NESTING)" in reader.fault(nested(levels)).message


def test_lines_that_are_all_broken_count_against_the_limit(reader):
    assert "HELDOUT_MAX_ATTEMPTS" in str(
        reader.refusal(LINE + "?\n" * 50, limits=Limits(attempts=9))
    )


@pytest.mark.parametrize("start", ["task,answer\nt,", '[{"task": "t", "answer": "'])
def test_an_endless_row_is_refused(reader, start):
    assert "is longer than 16,777,216" in reader.fault(start + "x" * (MAX_ROW_LENGTH + 9)).message


@pytest.mark.parametrize(
    ("name", "message"), [("gone", "cannot be read"), (".", "holds no file in a known format")]
)
def test_a_path_that_is_no_file(tmp_path, name, message):
    with pytest.raises(Refused, match=message):
        list(formats.read(tmp_path / name, Reading(name)))
