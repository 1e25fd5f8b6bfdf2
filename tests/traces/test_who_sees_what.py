"""Every field of a trace holds a marker and some markup."""

import pytest
from django.contrib.auth.models import Permission
from django.test import Client

from runs.corrections.redaction import purge_artifact
from runs.models import Run, StoredTrace
from tests.factories import make_user
from tests.pages.reading import html_of, main_text, texts
from tests.routes.planting import MARKER, markers_in, plant

pytestmark = pytest.mark.django_db

STEPS = "system asked said thought tool name argument command result"
CHANGES = "diff service collection recordid field added before after removed"


def markers(words):
    return {f"{MARKER}-{word}" for word in words.split()}


def client_of(user):
    client = Client()
    client.force_login(user)
    return client


def attempt_at(world, position=1):
    return f"/runs/{world.arguments['run_id']}/attempts/{position}/"


def test_the_owner_sees_all_and_the_submitter_only_what_their_agent_saw():
    world = plant()
    # The answer of this task's attempts quotes the gross one, and the second task has no key.
    seen = {
        role: markers_in(client_of(user).get(attempt_at(world)))
        | markers_in(client_of(user).get(attempt_at(world, 0)))
        for role, user in world.users.items()
    }
    assert seen["rival"] == set()
    assert seen["submitter"] == markers(f"key answer gross {STEPS} {CHANGES}")
    assert seen["admin"] == seen["submitter"] | markers("prompt net expected grader")


def test_staff_need_the_right_to_read_prompts_and_another_to_correct():
    world, user = plant(), make_user("curator")
    user.is_staff = True
    user.save()
    client = client_of(user)
    user.user_permissions.add(Permission.objects.get(codename="change_attempt"))
    assert client.get(attempt_at(world)).status_code == 404

    user.user_permissions.set(Permission.objects.filter(codename="view_prompt"))
    assert not html_of(client.get(attempt_at(world))).css("aside form")
    assert client.post(attempt_at(world) + "correct/", {"action": "void"}).status_code == 403


@pytest.mark.parametrize(("rules", "shown"), [({}, 7), ({"per_task": "hidden"}, 0)])
def test_a_submitter_sees_no_verdict_that_the_board_withholds(rules, shown):
    """One of the eight tasks is retired."""
    world = plant(**rules)
    client, run = client_of(world.users["submitter"]), f"/runs/{world.arguments['run_id']}/"
    listed = texts(html_of(client.get(run)), ".outcome")
    assert (len(listed), listed.count("Verdict withheld")) == (8, 8 - shown)
    own_pages = [texts(html_of(client.get(attempt_at(world, at))), ".outcome") for at in range(8)]
    assert own_pages == [[verdict] for verdict in listed]
    filtered = [
        len(html_of(client.get(f"{run}?outcome={outcome}")).css("tbody tr"))
        for outcome in ("passed", "failed")
    ]
    assert filtered == ([6, 1] if shown else [8, 8])


def test_no_page_takes_a_trace_for_markup_or_may_be_stored():
    world = plant()
    client, given = client_of(world.users["admin"]), world.arguments
    task = "/boards/demo/tasks/02/attempts/"
    pair = f"{task}pair/?pick={given['run_id']}.1&pick={given['other_run_id']}.1"
    addresses = [
        attempt_at(world),
        attempt_at(world) + "export",
        task,
        pair,
        f"/runs/{given['run_id']}/",
    ]
    searched = client.post(attempt_at(world), {"search": "<script>"}, follow=True)
    for response in [*map(client.get, addresses), searched]:
        assert not html_of(response).css("#hacked, main img, main script")
        assert response["Cache-Control"] == "private, no-store"
    assert set(texts(html_of(searched), "mark")) == {"<script>"}


def test_a_purge_takes_the_traces_with_it():
    world = plant()
    client, run = client_of(world.users["admin"]), Run.objects.get(pk=world.arguments["run_id"])
    assert markers(STEPS) < markers_in(client.get(attempt_at(world)))
    purge_artifact(run.upload.artifact, None, "It held a key.")
    page = client.get(attempt_at(world))
    assert "was purged on" in main_text(page)
    assert not markers_in(page) & markers(f"{STEPS} {CHANGES} grader")
    assert not StoredTrace.objects.filter(run=run)
