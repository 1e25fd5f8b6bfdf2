"""Tables and TOML files as people and spreadsheets save them."""

import gzip
from datetime import UTC, datetime

import pytest

from heldout.faults import Refused
from heldout.formats.task_keys import KeyMatcher
from heldout.suites.manifest import load_manifest
from tests.formats.samples import ATTEMPTS, WRITERS, as_csv

HEADER, A, B = "task,passed,turns\n", "a,yes,3\n", "b,no,4\n"


def column(name, *cells, separator="\t"):
    return as_csv([{"task": "t", "passed": 1, name: cell} for cell in cells], separator)


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_unicode_with_no_mark(reader, write, encoding):
    assert reader.unplaced(write(ATTEMPTS).encode(encoding)) == reader.unplaced(write(ATTEMPTS))


SAVED_ON_WINDOWS = {
    "cp1252": ["café", "crème", "città", "não", "Größe der Prüfung ändern", "it\u2019s"],
    "cp1250": ["účet", "žluťoučký", "Łódź"],
    "cp1251": ["проверка счёта"],
    "cp932": ["請求書を確認する"],
}


@pytest.mark.parametrize("rows_before", [0, 20_000])
@pytest.mark.parametrize(
    ("encoding", "task"), [(name, task) for name, of in SAVED_ON_WINDOWS.items() for task in of]
)
def test_a_code_page_is_a_guess(reader, encoding, task, rows_before):
    table = f"{HEADER}{A * rows_before}{task},no,1\n"
    assert reader.records(table.encode(encoding))[-1].task == task
    assert f"read as Windows-{encoding[2:]}" in reader.reading.warnings[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize(
    "task", ["é", "€5", "請求書" * 100, "\x1b[1mé\x1b[0m", "<meta charset=gbk>é"]
)
def test_unicode_is_no_guess(reader, encoding, task):
    assert reader.records(f"{HEADER}{task},no,1\n".encode(encoding))[0].task == task
    assert not reader.reading.warnings


@pytest.mark.parametrize("shift", range(3))
def test_utf_8_may_be_cut_anywhere_by_the_guess(reader, shift):
    table = f"{HEADER}{'a' * shift}{A}" + f"{'請' * 400},no,1\n" * 1000
    assert {record.task for record in reader.records(table)[1:]} == {"請" * 400}


def test_a_file_that_changes_its_encoding_after_the_guess(reader):
    fault = reader.fault((HEADER + f"{'é' * 400},no,1\n" * 2000).encode() + b"\xe9a,no,1\n")
    assert str(fault).startswith("line 2002: is not UTF-8 text")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_unicode_appended_to_plain_text_is_refused(reader, encoding):
    assert reader.refusal(HEADER.encode() + f"\ufeff{A}".encode(encoding))


def test_a_manifest_is_never_guessed_at():
    with pytest.raises(Refused, match="line 2: this is not UTF-8"):
        load_manifest('slug = "s"\ntitle = "účet"\n'.encode("cp1250"))


@pytest.mark.parametrize(
    ("content", "warned"),
    [
        ("sep=:\n" + (HEADER + A + B).replace(",", ":"), False),
        (f"{HEADER}{A}\n,,\n TASK ,Passed,turns\n{B}", False),
        (f"{HEADER}\xa0a\xa0,YES\xa0,\xa03\n{B}", False),
        (f",{HEADER},{A},{B}", False),
        (f"Results; March\n\n{HEADER}{A}{B}", True),
        (f"# by a script\n{HEADER}{A}# second day\n{B}", True),
        (f"{HEADER}{A}{B}Total,,7\n", True),
        (f"{HEADER}{A}{B}Average,50%,3.5\n\nMade up for a test,,\n", True),
        (f"```csv\n{HEADER}{A}{B}```\n", True),
    ],
)
def test_layouts(reader, content, warned):
    assert reader.unplaced(HEADER + A + B) == reader.unplaced(content)
    assert bool(reader.reading.warnings) == warned


def test_the_suite_tells_a_total_from_a_task(reader):
    table = "task,score\n#1,1\nsum,0\nTotal,1\n"
    assert [r.task for r in reader.records(table, roster={"#1", "sum"})] == ["#1", "sum"]
    assert "may be a task or a total" in reader.fault(table).message


@pytest.mark.parametrize(
    ("content", "field", "expected"),
    [
        (column("duration", "1,234.5", "1,234"), "wall_seconds", [1234.5, 1234]),
        (column("duration", "1.234", "1\xa0234,5"), "wall_seconds", [1234, 1234.5]),
        (column("duration", *["1.234"] * 300, "0,5"), "wall_seconds", [1234] * 300 + [0.5]),
        (column("duration", "1,234", separator=";"), "wall_seconds", [1.234]),
        (column("duration", "1.234", separator=","), "wall_seconds", [1.234]),
        (
            column("duration", "1:02:03", "2 min", "1m 5s", "-"),
            "wall_seconds",
            [3723, 120, 65, None],
        ),
        (column("Duration (ms)", "1500", "2 s"), "wall_seconds", [1.5, 2]),
        ("task,score,duration\n,,ms\na,1,500\n", "wall_seconds", [0.5]),
        ('task,duration,score\na,1.234,"0,5"\n', "wall_seconds", [1234]),
        (column("tokens", "1.234", "2.000"), "total_tokens", [1234, 2000]),
        (column("score (%)", "85", "1", "12,5 %"), "score", [0.85, 0.01, 0.125]),
        (column("cost", "$1,200.50", "0.5 USD"), "cost_usd", [1200.5, 0.5]),
        (column("id", "N/A", " - ", "x"), "id", [None, None, "x"]),
    ],
    ids=lambda value: repr(value)[:50],
)
def test_values(reader, content, field, expected):
    assert [getattr(record, field) for record in reader.records(content)] == expected


@pytest.mark.parametrize(
    "written", ["02/01/2030", "2.1.2030", "Jan 2, 2030 12:00 AM", "2030/01/02", "47485"]
)
def test_dates(reader, written):
    first, _ = reader.records(column("finished_at", written, "31/01/2030"))
    assert first.finished_at == datetime(2030, 1, 2, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (column("duration", "1.234"), "row 2, wall_seconds: '1.234' is ambiguous"),
        (column("duration", "1,234", "1.5", "1,5"), "'1,234' is ambiguous"),
        (column("duration", *["1.234"] * 300, "0,5", separator=","), "row 2, wall_seconds"),
        (column("tokens", "1,000"), "write 1000 or 1,"),
        (column("duration", "1:30"), "minutes or hours"),
        (column("cost", "CA$5"), "not in US dollars"),
        ("task,score,cost,currency\na,1,5,EUR\n", "not in US dollars"),
        (column("score (%)", "0.85"), "no value is above 1"),
        (column("model", "#REF!"), "spreadsheet's error"),
        (A + HEADER + B, "row 1: looks like an attempt"),
        (HEADER + A + "b,,\n", "row 3, outcome: is required"),
        ("task,answer\na,b\nanswer,task\nc,d\n", "row 3: is a second header"),
        ("task,passed,tokens,turns\na,1,1,234,\n", "put quotes round"),
        ('// note\n[{"task": "t", "score": 1}]', "takes no comment"),
    ],
    ids=lambda value: repr(value)[:50],
)
def test_what_is_in_doubt_is_refused(reader, content, message):
    assert message in str(reader.refusal(content))


@pytest.mark.parametrize("start", [HEADER + A, '{"task": "t", "score": 1}\n'])
def test_endless_blank_lines(reader, start):
    content = gzip.compress(start.encode() + b"\n" * 5_000_000)
    assert "too many rows are empty" in reader.fault(content).message


def test_keys_that_a_spreadsheet_changed():
    matcher = KeyMatcher(["007", "8", "09", "009", "e\u0301", "1e5"])
    assert list(map(matcher.match, ["7.0", "8.0", "9", "é"])) == ["007", "8", None, "e\u0301"]
    for sent, cause in [("9", "more than one"), ("1E+05", "a number"), ("2-Mar", "a date")]:
        assert cause in matcher.why_unmatched(sent)
    assert "09" not in matcher.why_unmatched("9")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_a_manifest_saved_on_windows(encoding):
    text = 'slug = "s"\r\ntitle = "Été"\r\ntasks = [{key = "a"}]\r\n'
    assert load_manifest(text.encode(encoding)).title == "Été"
    with pytest.raises(Refused, match="non-breaking space"):
        load_manifest(text.replace(" ", "\xa0").encode(encoding))
