"""The admin shows what a decision needs, and leads only where its user may go."""

import pytest
from django.contrib.auth.models import Group, User
from django.core.files.uploadedfile import SimpleUploadedFile
from selectolax.lexbor import LexborHTMLParser

from leaderboard.actions.account_actions import READY
from leaderboard.admin.display import list_url, page_url
from runs.models import Attempt, Invitation, Upload
from tasks.models import SuiteVersion
from tests.admin.test_site import fill
from tests.admin.visiting import act, client_of, text, texts
from tests.factories import make_suite, outcomes, publish, submit
from tests.grading.conftest import GROSS, NET, TASKS, answering


@pytest.fixture
def graded():
    """A version with an attempt that needs a ruling."""
    version = make_suite("sums", [TASKS[0] | {"prompt": "What was paid in total?"}, *TASKS[1:]])
    publish(answering("pear", f"{NET}; {GROSS}"), "sums")
    return version


def unruled():
    return Attempt.objects.all().current().get(task__key="key-1")


def test_an_empty_site_leads_through_the_launch_of_a_first_board(owner, version):
    def steps():
        return texts(owner.get("/admin/"), ".first-steps a")

    assert steps() == ["Demo", "Upload results"]
    example = LexborHTMLParser(owner.get(list_url(SuiteVersion, "import")).text).css_first("pre")
    manifest = SimpleUploadedFile("suite.toml", example.text().encode())
    page = act(owner, SuiteVersion, "import", file=manifest)
    assert "Upload results" in text(page)
    publish([{"profile": "alpha", "task": "refund-flow", "outcome": "passed"}], "billing-agents")
    assert steps() == ["Billing agents", "Look at its board", "Launch it"]
    act(owner, SuiteVersion.objects.last(), "launch", visibility="public", history="private")
    assert steps() == []


def test_switching_the_key_shows_the_current_one(owner, graded):
    assert "gross (counts now, at 1 task)" in text(owner.get(page_url(graded, "key")))


def test_a_ruling_shows_the_values_and_keeps_its_address_and_log(owner, graded):
    attempt = unruled()
    form = text(owner.get(page_url(attempt, "rule")))
    for shown in (f"gross: {GROSS} (counts)", f"net: {NET}", "What was paid in total?"):
        assert shown in form
    act(owner, attempt, "rule", gives="=gross", reason="It says so first.")
    assert unruled().pk != attempt.pk
    assert "Passed" in text(owner.get(page_url(attempt)))
    for row in (attempt, unruled()):
        assert "Rule on the answer" in text(owner.get(page_url(row, "history")))


def test_a_retired_task_is_not_counted_or_suspected(owner, graded):
    assert "Rule on it" in text(owner.get(page_url(graded, "suspects")))
    act(owner, graded.tasks.get(task__key="key-1"), "retire", reason="It has two answers.")
    assert "Rule on it" not in text(owner.get(page_url(graded, "suspects")))
    assert texts(owner.get(list_url(SuiteVersion)), ".field-its_tasks") == ["3 tasks", "2 tasks"]


def test_the_review_queue_names_the_file_and_the_profile(owner, sam):
    submit(sam, outcomes("alpha", "PPF"), filename="night.jsonl")
    assert "night.jsonl (alpha), from sam" in text(owner.get("/admin/"))
    assert texts(owner.get(list_url(Upload)), ".field-filename, .field-its_profiles") == [
        "night.jsonl",
        "alpha",
    ]


def test_reloading_a_new_invitation_makes_no_second_one(owner, version):
    data = {"suite": version.suite_id, "days": 3, "csrfmiddlewaretoken": "one showing"}
    act(owner, Invitation, "invite", **data)
    assert "cannot be shown again" in text(act(owner, Invitation, "invite", **data))
    assert Invitation.objects.count() == 1


def test_ticked_groups_are_never_dropped_in_silence(owner, sam):
    assert "Choose Staff" in text(act(owner, sam, "role", role="submitter", groups=["Reviewer"]))
    act(owner, sam, "role", role="superuser", groups=["Reviewer"])
    assert [group.name for group in sam.groups.all()] == ["Reviewer"]


@pytest.mark.slow
@pytest.mark.parametrize("group", READY)
def test_a_ready_group_is_shown_only_links_that_it_can_follow(owner, sam, graded, group):
    fill("one")
    act(owner, sam, "role", role="staff", groups=[group])
    assert Group.objects.get().permissions.count() == len(READY[group].permissions.split())
    member, seen, waiting = client_of(User.objects.get(pk=sam.pk)), {"/admin/"}, [("", "/admin/")]
    prompts = 0
    while waiting:
        source, url = waiting.pop()
        page = member.get(url, follow=True)
        assert page.status_code == 200, f"{source} links to {url}"
        if url.startswith("/admin/") and not page.streaming:
            prompts += "What was paid in total?" in page.text
            links = [node.attrs["href"] for node in LexborHTMLParser(page.text).css("a[href^='/']")]
            fresh = {link.partition("?")[0] for link in links} - seen
            seen |= fresh
            waiting += [(url, link) for link in fresh]
    assert len(seen) > 20
    assert bool(prompts) == (group == "Curator")
