from heldout.boards.wording import CAUSES, NOT_GIVEN, REASONS
from heldout.formats.records import Cause, Reason
from tests.factories import make_suite, outcomes, publish
from tests.pages.reading import html_of, main_text, texts

PAGE = "/boards/demo/outcomes/"
GROUPED = [{"key": f"key-{n}", "group": f"secret-{group}"} for n, group in enumerate("aabbccdd", 1)]


def first_row(client):
    return client.get("/api/v1/boards/demo/outcomes").json()["rows"][0]


def test_every_cause_and_reason_has_plain_words():
    assert set(CAUSES) == {NOT_GIVEN, *(cause.word for cause in Cause)}
    assert set(REASONS) == {NOT_GIVEN, *(reason.word for reason in Reason)}


def test_ungraded_attempts_are_neither_passed_nor_failed(client, db):
    make_suite(tasks=107, rules={"min_coverage": 0.5})
    publish(
        outcomes("alpha", "P" * 78 + "F" * 3)
        + outcomes("alpha", "-" * 81 + "F" * 5, cause="asked_first")
        + outcomes("alpha", "-" * 86 + "U" * 21, reason="budget")
    )
    page = html_of(client.get(PAGE))
    assert "78 passed, 8 failed and 21 were ungraded" in texts(page, ".verdict")[0]
    assert texts(page, "#counts tbody .number") == ["90.7% at worst 72.9%", "78", "8", "21"]
    assert texts(page, "#counts .plot small") == [
        "Failed: asked first (5), no cause given (3)",
        "Ungraded: budget ran out (21)",
    ]
    assert texts(page, "#causes tbody td") == ["5", "62.5%", "3", "37.5%"]
    assert not page.css("#summaries, #agreement")
    row = first_row(client)
    assert (row["causes"]["asked_first"], row["causes"]["not_given"]) == (5, 3)
    assert (row["reasons"]["budget"], row["floor"]) == (21, 78 / 107)
    assert row["summaries_untrue_rate"] is row["agreement"] is None


def test_untrue_summaries_are_counted_out_of_those_checked(client, db):
    make_suite()
    checked = outcomes("alpha", "PPP", summary_true=True) + outcomes(
        "alpha", "F", summary_true=False
    )
    publish(checked + outcomes("alpha", "PPP"))
    assert first_row(client)["summaries_untrue_rate"] == 0.25
    assert texts(html_of(client.get(PAGE)), "#summaries tbody td") == ["1 of 4", "25.0%"]


def test_a_group_agrees_when_its_graded_tasks_end_alike(client, db):
    make_suite(tasks=GROUPED)
    # The first task passes two times in three, and the third only half the time.
    runs = ("PPPFPFPU", "P-F", "F")
    publish([row for letters in runs for row in outcomes("alpha", letters)])
    expected = {"groups": 3, "all_passed": 1, "all_failed": 1, "mixed": 1, "rate": 2 / 3}
    assert first_row(client)["agreement"] == expected
    response = client.get(PAGE)
    assert texts(html_of(response), "#agreement tbody td") == ["2 of 3 1 by all failing", "66.7%"]
    assert "secret" not in response.text


def test_agreement_is_withheld_under_an_embargo(client, db):
    make_suite(tasks=GROUPED, rules={"per_task": "hidden"})
    publish(outcomes("alpha", "PPFFPFPP"))
    assert first_row(client)["agreement"] is None
    page = html_of(client.get(PAGE))
    assert texts(page, "#agreement strong") == ["Withheld."]
    assert not page.css("#agreement table")


def test_an_empty_board_says_so(client, db):
    make_suite(tasks=GROUPED)
    assert "no results yet" in main_text(client.get(PAGE))
