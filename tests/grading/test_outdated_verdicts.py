"""Verdicts that an earlier release stored stay, until an admin grades the replies again."""

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from heldout.cli import heldout
from heldout.suites.answers import AMBIGUOUS, NO_MATCH, AnswerKeys
from leaderboard.admin.display import page_url
from runs.models import Attempt
from tests.factories import make_admin, make_suite, publish
from tests.grading.conftest import GROSS, TASKS, answering

# What the earlier release made of each.
STORED = {"I checked 2 pages. Final answer: 7": 0, "2kg": NO_MATCH, "2 or 3 <hr>": 0}
ROWS = [
    row
    for profile, reply in zip(("plum", "sloe", "pear"), STORED, strict=True)
    for row in answering(profile, GROSS, reply)
]


@pytest.fixture(autouse=True)
def upload(version, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(AnswerKeys, "grade", lambda _, text: (STORED.get(text, 0), None))
        return publish(ROWS).upload


def run(*arguments):
    result = CliRunner().invoke(heldout, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result


def correct(*arguments):
    return run("correct", *arguments, "--reason", "Why.", "--yes").stdout


def stored(label="1"):
    attempts = Attempt.objects.filter(entry__version__label=label, answer__in=STORED).current()
    return dict(attempts.values_list("answer", "matched"))


def listed():
    lines = run("suite", "suspects", "demo").stdout.splitlines()
    return [line.split(" of ", 1)[1].split(":")[0] for line in lines if "would be" in line]


def test_they_are_listed_and_one_correction_changes_them(passes, client):
    assert sorted(listed()) == [
        "pear  passed, would be held for a ruling",
        "plum  passed, would be failed",
        "sloe  failed, would be passed",
    ]
    assert "heldout correct replies demo" in run("suite", "suspects", "demo").stderr
    assert passes() == {"plum": (3, 3), "sloe": (2, 3), "pear": (3, 3)}
    correct("replies", "demo")
    assert passes() == {"plum": (2, 3), "sloe": (3, 3), "pear": (2, 2)}
    assert passes("revision=1") == {"plum": (3, 3), "sloe": (2, 3), "pear": (3, 3)}
    assert listed() == []
    history = client.get("/boards/demo/history/").text
    assert "3 attempts, by reading the stored answers again" in history
    assert "2kg" not in history


def test_a_second_look_grades_only_those_that_differed(monkeypatch):
    graded, match = [], AnswerKeys.match
    monkeypatch.setattr(
        AnswerKeys, "match", lambda keys, text: graded.append(text) or match(keys, text)
    )
    first = listed()
    assert len(graded) > len(STORED)
    graded.clear()
    assert listed() == first
    assert sorted(graded) == sorted(STORED)
    with monkeypatch.context() as earlier:
        earlier.setattr(AnswerKeys, "grade", lambda _, text: (0, None))
        publish(answering("lime", GROSS, "It is not 2."))
    assert len(listed()) == len(first) + 1


# `heldout verify` needs a transaction of its own.
@pytest.mark.django_db(transaction=True)
def test_nothing_else_grades_them_again():
    correct("key", "demo", "net")
    publish(ROWS)
    publish([*ROWS, *answering("lime", GROSS)])
    run("verify", "--repair")
    make_suite(tasks=TASKS, version="2", carry_from="1")
    assert stored() == stored("2") == STORED
    assert len(listed()) == 3


def test_nor_does_withdrawing_the_file_and_sending_it_again():
    correct("withdraw", run("suite", "uploads", "demo").stdout.split()[0])
    publish(ROWS, republish=True)
    assert stored() == STORED


def test_a_ruling_keeps_a_verdict_in_later_versions_too():
    kept = Attempt.objects.get(answer="2kg")
    correct("rule", kept.pk, "--none")
    make_suite(tasks=TASKS, version="2", carry_from="1")
    assert len(listed()) == 2
    correct("replies", "demo")
    assert stored("2") == dict(zip(STORED, (NO_MATCH, NO_MATCH, AMBIGUOUS), strict=True))


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_in_the_admin(site_page, version):
    page = site_page(make_admin())
    page.goto(page_url(version, "suspects"))
    main = page.get_by_role("main")
    expect(main).to_contain_text("3 stored verdicts would now differ")
    expect(main).to_contain_text("“2 or 3 <hr>”")
    main.get_by_role("link", name="grade the rest again").click()
    page.get_by_label("Public reason").fill("Replies are read more closely.")
    main.get_by_role("button").first.click()
    assert stored() == STORED
    main.get_by_role("button", name="Grade the replies again").click()
    expect(main).to_contain_text("Done, as revision 2.")
    assert stored()["2kg"] == 0
