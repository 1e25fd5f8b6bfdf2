"""Each correction in Chromium: its effect is shown, nothing changes, and then it is confirmed."""

import pytest
from playwright.sync_api import expect

from leaderboard.admin.display import page_url
from runs.models import Attempt, JournalLine, SupportingFile
from runs.suites.importing import update_description
from tests.factories import json_lines, make_admin, outcomes, publish
from tests.grading.conftest import GROSS, NET, answering

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def upload(version):
    rows = answering("plum", GROSS) + answering("sloe", NET) + answering("pear", f"{NET}; {GROSS}")
    return publish(rows).upload


@pytest.fixture
def admin(site_page, upload):
    return site_page(make_admin())


def follow(page, label):
    page.get_by_role("main").get_by_role("link", name=label).first.click()


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def as_file(rows):
    return {"name": "rows.jsonl", "mimeType": "text/plain", "buffer": json_lines(rows)}


def correct(page, label, effect, history, fill=lambda: None):
    follow(page, label)
    fill()
    page.get_by_label("Public reason").fill("The grader was wrong.")
    press(page, "Show the effect")
    expect(page.get_by_role("main")).to_contain_text(effect, use_inner_text=True)
    assert JournalLine.objects.last().revision == 1

    press(page, label)
    expect(page.get_by_role("main")).to_contain_text("Done, as revision 2.")
    page.goto("/boards/demo/history/")
    for text in (*history, "The grader was wrong."):
        expect(page.locator("#revision-2")).to_contain_text(text, use_inner_text=True)


def test_switching_the_key(admin, version):
    admin.goto(page_url(version))
    history = ["net", "sloe", "66.7% → 100.0%", "100.0% → 66.7%"]
    fill = admin.get_by_label("net").check
    correct(admin, "Switch the key", "sloe 66.7% 2 of 3, rank 2 100.0%", history, fill)

    admin.goto("/boards/demo/?revision=1")
    expect(admin.locator("#ranking tbody tr", has_text="sloe")).to_contain_text("66.7%")
    follow(admin, "revision 2")
    expect(admin.locator("#revision-2")).to_be_in_viewport()


@pytest.mark.slow
def test_changing_a_suspect_tasks_answers(admin):
    admin.goto("/admin/tasks/suiteversion/")
    follow(admin, "Suspects")
    expect(admin.get_by_role("main")).to_contain_text("Task 01: failures give another of its")
    admin.get_by_text("Correct the task").click()
    answers = admin.get_by_label("Answers")
    effect, history = "plum 100.0% 3 of 3, rank 1 66.7%", ["task 01", "100.0% → 66.7%"]
    correct(admin, "Change the answers", effect, history, lambda: answers.fill(f'net = "{NET}"'))


@pytest.mark.slow
def test_ruling_on_an_answer(admin, version):
    admin.goto(page_url(version, "suspects"))
    follow(admin, "Rule on it")
    follow(admin, "pear")
    fill = admin.get_by_label("None of them").check
    correct(admin, "Rule on the answer", "pear 100.0% 2 of 2", ["100.0% → 66.7%"], fill)


def test_voiding_an_attempt(admin):
    admin.goto(page_url(Attempt.objects.get(entry__profile="sloe", task__key="key-1")))
    correct(admin, "Void the attempt", "2 of 2, unranked", ["Voided", "66.7% → 100.0%"])


def test_retiring_a_task(admin, version):
    admin.goto(page_url(version.tasks.get(task__key="key-1")))
    correct(admin, "Retire the task", "would have 2 tasks", ["task 01", "66.7% → 100.0%"])


def test_regrading_from_a_replacement(admin, upload):
    admin.goto(page_url(upload))
    file, field = as_file(outcomes("plum", "--F")), admin.get_by_label("Replacement artifact")
    effect, history = "plum 100.0% 3 of 3, rank 1 66.7%", ["1 attempt", "100.0% → 66.7%"]
    correct(admin, "Regrade from a file", effect, history, lambda: field.set_input_files(file))
    assert SupportingFile.objects.count() == 1


def test_withdrawing_an_upload(admin, upload):
    admin.goto(page_url(upload))
    correct(admin, "Withdraw", "off the board", ["Withdrew 9 attempts"])


def test_changing_the_embargo(admin, version):
    admin.goto(page_url(version))

    def fill():
        admin.get_by_label("Withhold them until a date").check()
        admin.get_by_label("Date", exact=True).fill("2999-01-31")

    correct(admin, "Change the embargo", "withheld until 31 Jan 2999", ["2999"], fill)


@pytest.mark.slow
def test_dismissing_a_flag_and_showing_calibration(admin, version):
    admin.goto(page_url(version, "suspects"))
    admin.get_by_label("Public reason").fill("The task says gross.")
    press(admin, "Show the effect")
    press(admin, "Dismiss the flag")
    admin.goto(page_url(version))
    follow(admin, "Show calibration")
    admin.get_by_label("Empty solution").set_input_files(as_file(outcomes(None, "FFF")))
    press(admin, "Show calibration")
    expect(admin.get_by_role("main")).to_contain_text("Revision 3: of 3 tasks")
    follow(admin, "Suspect graders")
    expect(admin.get_by_role("main")).to_contain_text("No flag is open.")


def test_an_import_is_previewed_and_its_file_is_chosen_once(admin, version):
    update_description(version, {"about": "How we test."}, None)
    manifest = b'slug = "demo"\ntitle = "Demo"\nversion = "2"\nabout = "X"\n[[tasks]]\nkey = "new"'
    admin.goto("/admin/tasks/suiteversion/import/")
    file = {"name": "suite.toml", "mimeType": "text/plain", "buffer": manifest}
    admin.get_by_label("Manifest file").set_input_files(file)
    press(admin, "Show the effect")
    for words in ("would be public", "ranking of version '2' empty", "drops the About text"):
        expect(admin.get_by_role("main")).to_contain_text(words)

    admin.get_by_label("Or its text").fill(f'visibility = "private"\n{manifest.decode()}')
    press(admin, "Import a manifest")
    expect(admin.get_by_role("main")).to_contain_text("would be private")
    assert version.suite.versions.count() == 1
    press(admin, "Import a manifest")
    expect(admin.get_by_role("main")).to_contain_text("Imported demo, version 2: created")
