import io
import zipfile
from datetime import date, timedelta

import pytest

from heldout.formats.records import Outcome
from heldout.limits import Limits
from tests.formats.samples import ATTEMPTS, as_csv, as_xlsx, with_part, workbook

TABLE = [["task", "score"], ["a", 1], ["b", 0]]
SHEET = "xl/worksheets/sheet1.xml"


def changed(old, new):
    assert old in zipfile.ZipFile(io.BytesIO(workbook(TABLE))).read(SHEET)
    return with_part(workbook(TABLE), SHEET, lambda xml: xml.replace(old, new, 1))


def test_a_workbook_gives_the_records_of_its_table(reader):
    assert reader.records(as_csv(ATTEMPTS)) == reader.records(as_xlsx(ATTEMPTS))
    assert (reader.reading.format, reader.reading.warnings) == ("xlsx", [])


def test_cells_keep_their_meaning(reader):
    names = ["task", "passed", "score (%)", "duration (ms)", "cost", "finished_at"]
    row = [7.0, True, (0.85, "0%"), timedelta(hours=25), (1.234, '"$"0.00'), date(1970, 1, 2)]
    (found,) = reader.records(workbook([["Title"], [], [None, *names], [None, *row]]))
    assert (found.place, found.task, found.outcome) == ("row 4", "7", Outcome.PASSED)
    assert (found.score, found.wall_seconds) == (0.85, 90_000)
    assert (found.cost_usd, found.finished_at) == (1.234, 86_400)


def test_a_workbook_from_an_old_mac_counts_its_days_from_1904(reader):
    book = workbook([["task", "score", "finished_at"], ["a", 1, date(1970, 1, 2)]])
    old, new = b"<workbookPr />", b'<workbookPr date1904="1"/>'
    book = with_part(book, "xl/workbook.xml", lambda xml: xml.replace(old, new))
    (found,) = reader.records(book)
    assert found.finished_at == (1 + 1462) * 86_400


def test_the_sheet_with_results_is_chosen(reader):
    assert len(reader.records(workbook([["Read me"]], TABLE))) == 2
    assert reader.reading.warnings == ["Read the sheet 'S2', and passed over 'S1'."]
    assert "several sheets ('S1', 'S2')" in reader.fault(workbook(TABLE, TABLE)).message


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["a", 1, "=1+1"], "row 2, cost_usd: is a formula with no saved value"),
        (["a", "#DIV/0!"], "row 2, score: holds a spreadsheet's error"),
        (["a", 1, (2, "0.00 [$€-407]")], "not in US dollars"),
        ([date(2030, 3, 2), 1], "turned into a date"),
        ([10**17, 1], "too long a number"),
    ],
)
def test_bad_cells(reader, row, message):
    assert message in str(reader.refusal(workbook([["task", "score", "cost"], row])))


@pytest.mark.parametrize(
    ("old", "new"),
    [(b"A1:B3", b"A1:A1"), (b"A1:B3", b"A1:XFD1048576"), (b"<v>1</v>", b"<f>2-1</f><v>1</v>")],
)
def test_stated_sizes_and_formulas_change_nothing(reader, old, new):
    assert [record.score for record in reader.records(changed(old, new))] == [1, 0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"</sheetData>", b'</sheetData><mergeCell ref="A2:A3"/>', "is merged"),
        (b"<worksheet", b'<!DOCTYPE x [<!ENTITY a "b">]><worksheet', "damaged"),
        (b"<sheetData>", b"<x>" * 300, "HELDOUT_MAX_NESTING"),
    ],
    ids=["merged", "entity", "nested"],
)
def test_bad_sheets(reader, old, new, message):
    assert message in str(reader.refusal(changed(old, new)))


def test_a_workbook_is_charged_as_an_archive(reader):
    refusal = reader.refusal(workbook(TABLE), limits=Limits(unpacked_bytes=1000))
    assert "HELDOUT_MAX_UNPACKED_BYTES" in str(refusal)


def test_other_spreadsheets_are_named(reader):
    assert "(.xls)" in reader.fault(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)).message
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
    assert "(.ods)" in reader.fault(saved.getvalue()).message
