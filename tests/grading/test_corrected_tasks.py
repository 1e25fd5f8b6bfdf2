"""A task's page after corrections, and the evidence on the page of suspects."""

import pytest

from leaderboard.admin.display import page_url
from runs.corrections.terms import restore_task
from tests.admin.visiting import act, client_of, staff_with, text, texts
from tests.factories import make_admin, make_suite, outcomes, publish
from tests.grading.conftest import GROSS, NET, TASKS, answering
from tests.pages.reading import html_of
from tests.traces.made_up import asks, says


@pytest.fixture
def owner(db):
    return client_of(make_admin("olive"))


def test_a_corrected_task_keeps_its_address_and_has_a_history(owner):
    version = make_suite(tasks=TASKS)
    first = version.tasks.get(task__key="key-1")
    landed = act(owner, first, "answers", answers=f'net = "{NET}"', reason="It is <net>.")
    assert (texts(landed, "h1"), "Done, as revision 1." in text(landed)) == (["Task 01"], True)
    act(owner, first, "retire", reason="It leaked.")
    restore_task(version, "01", None, "It had not.")

    page = staff_with("view_versiontask").get(page_url(first))
    assert [line.partition(", by ")[2] for line in texts(page, ".facts:last-of-type .line")] == [
        "the operator: Now on the board. “It had not.”",
        "olive: Now retired. “It leaked.”",
        "olive: Changed the answers. “It is <net>.”",
        "the operator: Added to this version.",
    ]
    assert NET not in page.text
    log = owner.get(page_url(first.rows.last(), "history"))
    assert texts(log, "tbody td:last-child") == ["Change the answers", "Retire the task"]


def test_suspects_shows_the_answer_given_and_leads_to_switching_the_key(owner):
    version = make_suite(tasks=TASKS)
    publish(answering("plum", GROSS) + answering("sloe", "Let me see. " * 50 + f"It is {NET}."))
    suspects = owner.get(address := page_url(version, "suspects"))
    given, expected, example = texts(suspects, ".callout.warning > .line")[1:4]
    assert given == f"Given: {NET} , the answer named “ net ”"
    assert expected == f"Expected: {GROSS} , the answer named “ gross ”"
    assert example.endswith(f"It is {NET}. ”")

    link = html_of(suspects).css_first(".callout.warning > .line > a")
    assert link.text() == "Switch the key"
    form = {"counting": "net", "reason": "It asks for net."}
    shown = owner.post(link.attrs["href"], form).context["preview"].token
    assert owner.post(link.attrs["href"], form | {"shown": shown}).url == address


def test_suspects_takes_the_reply_from_a_trace_where_the_site_does_not_grade(owner):
    version = make_suite()
    chat = [asks("Go."), says("It is in the drawer.")]
    publish(outcomes("plum", "F", cause="grader_mismatch", trace=chat))
    page = text(owner.get(page_url(version, "suspects")))
    assert ("It is in the drawer." in page, "Switch the key" in page) == (True, False)
