"""A version's page says what needs attention, and leads there."""

import pytest
from selectolax.lexbor import LexborHTMLParser

from leaderboard.admin.display import page_url
from runs.access.visibility import share
from runs.models import ModelCard, ShareLink
from runs.uploads.submissions import ask_to_withdraw
from tasks.models import SuiteVersion
from tests.admin.visiting import act, form_values, staff_with, text, texts
from tests.factories import make_suite, outcomes, publish, submit
from tests.grading.conftest import GROSS, NET, TASKS, answering


def needs(client, version):
    page = LexborHTMLParser(client.get(page_url(version)).text)
    return {node.text(): node.attrs["href"] for node in page.css(".needs a")}


def test_a_board_in_order_needs_nothing(owner, version):
    assert list(needs(owner, version)) == ["No results yet"]
    publish(outcomes("alpha", "PPP"))
    assert texts(owner.get(page_url(version)), ".needs") == ["Nothing is waiting for you."]


def test_each_need_leads_to_where_it_is_met(owner, version, sam, tess):
    ask_to_withdraw(submit(tess, outcomes("alpha", "PF")), tess, "Wrong model.")
    submit(sam, outcomes("alpha", "--P"))
    act(owner, version, "hide")
    there = {
        "1 upload in review": "Approve",
        "1 withdrawal request": "Wrong model.",
        "1 failed attempt": "Why attempts fail",
        "1 profile with tasks still to run": "Results file",
        "Not launched": "Who can find it",
    }
    found = needs(owner, version)
    assert list(found) == list(there)
    for title, words in there.items():
        assert words in text(owner.get(found[title])), title
    assert needs(staff_with("view_suiteversion"), version) == {}
    assert "Upload results" not in text(staff_with("change_suiteversion").get(page_url(version)))


def test_rulings_and_flags_are_counted(owner):
    version = make_suite("sums", TASKS)
    publish(answering("pear", f"{NET}; {GROSS}"), "sums")
    for profile in ("plum", "quince"):
        publish(answering(profile, str(NET)), "sums")
    found = needs(owner, version)
    assert "2 failed attempts and 1 ungraded attempt" in found
    assert len(texts(owner.get(found["1 answer to rule on"]), "#result_list tbody tr")) == 1
    assert "Task 01" in text(owner.get(found["1 open flag on graders"]))


def test_secret_links_are_listed_until_they_are_revoked(owner, version):
    act(owner, version, "hide")
    secret = share(version.suite, "Finance")
    page = owner.get(page_url(version))
    assert "Finance" in texts(page, ".secret-links")[0]
    assert secret not in page.text
    revoke = LexborHTMLParser(page.text).css_first(".secret-links a").attrs["href"]
    after = owner.post(revoke, follow=True)
    assert (texts(after, "h1"), texts(after, ".secret-links")) == ([str(version)], [])
    assert ShareLink.objects.get().revoked_at


def test_the_history_can_be_opened_after_the_launch(owner, client):
    version = make_suite("draft", visibility="private")
    publish(outcomes("alpha", "PPF"), "draft")
    assert "Open the history" not in text(owner.get(page_url(version)))
    act(owner, version, "launch", visibility="unlisted", history="private")
    assert client.get("/boards/draft/?revision=0").status_code == 404
    page = act(owner, version, "reveal")
    assert client.get("/boards/draft/?revision=0").status_code == 200
    assert SuiteVersion.objects.get(pk=version.pk).visibility == "unlisted"
    assert "Open the history" not in texts(page, ".act")


def test_repricing_changes_this_board_alone(owner, version):
    other = make_suite("other")
    for slug in ("demo", "other"):
        publish(outcomes("alpha", "PPF", input_tokens=10**6, output_tokens=0), slug)
    assert "today’s prices already" in text(act(owner, version, "reprice"))
    # As when an upgrade brings a price, with no revision.
    ModelCard.objects.create(
        model="Model alpha", price={"input": 3, "output": 1}, priced_on="2027-01-01"
    )
    assert "estimated again, as revision 2" in text(act(owner, version, "reprice"))
    assert "$3.00" in owner.get("/boards/demo/").text
    assert (version.journal.last().actor.username, other.journal.count()) == ("admin", 2)


def test_a_version_says_whose_embargo_withholds_it(owner, version):
    make_suite(version="2", rules={"per_task": "2999-01-31"})
    said = "Withheld until 31 Jan 2999, by the embargo of version '2'"
    assert said in text(owner.get(page_url(version)))
    assert "per_task" not in text(owner.get(page_url(version)))
    assert said in text(owner.get(page_url(version, "embargo")))


@pytest.mark.parametrize(
    ("given", "fault"),
    [
        ({"per_task": "dated"}, "Enter the day"),
        ({"per_task": "public", "until": "2999-01-31"}, "or clear the date"),
    ],
)
def test_an_embargos_date_is_never_guessed_or_dropped(owner, version, given, fault):
    assert fault in text(act(owner, version, "embargo", reason="Why.", **given))


def test_a_dated_embargo_is_lifted_without_clearing_its_date(owner):
    version = make_suite("dated", rules={"per_task": "2999-01-31"})
    values = form_values(owner.get(page_url(version, "embargo")))
    assert (values["per_task"], values["until"]) == ("dated", "2999-01-31")
    act(owner, version, "embargo", **values | {"per_task": "public", "reason": "It is over."})
    assert SuiteVersion.objects.get(pk=version.pk).rules.per_task == "public"


def test_under_an_embargo_the_board_asks_for_what_it_takes(owner, client, version):
    publish(outcomes("alpha", "PPF"))
    make_suite(tasks=4, version="2", carry_from="1", rules={"per_task": "hidden"})
    assert "every task, since it lacks 1" in texts(client.get("/boards/demo/"), "#carried li")[0]
    assert "alpha (4 tasks)" in text(owner.get(page_url(SuiteVersion.objects.last())))
    assert publish(outcomes("alpha", "FPPP", run="second")).tally.total_added == 4
