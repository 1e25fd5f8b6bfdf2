"""What is told, and what a message may say."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from runs.access.grants import request_access
from runs.access.visibility import set_visibility
from runs.evaluations import requests
from runs.models import Evaluation, Profile, Recipient
from runs.uploads import review, submissions
from tests.admin.visiting import client_of
from tests.evaluations.conftest import PlayedRunner
from tests.factories import (
    make_admin,
    make_profile,
    make_suite,
    make_user,
    outcomes,
    publish,
    settled,
    submit,
)
from tests.notifications.conftest import URL, sweep
from tests.routes.planting import MARKER, plant

BOARD = f"{URL}/boards/demo/?version=1"


def fall(profile="alpha"):
    for run, letter in enumerate("PF"):
        upload = publish(outcomes(profile, letter * 20, run=run)).upload
    return upload


def test_a_new_leader_is_one_that_takes_the_lead_alone(told):
    make_suite(tasks=4)
    publish(outcomes("alpha", "PPFF"))
    assert told() == []
    publish(outcomes("beta", "FFPP"))
    assert told() == []
    publish(outcomes("alpha", "PPPF", run="second"))
    assert told() == []
    best = publish(outcomes("gamma", "PPPP"), reported=True).upload
    assert told() == [
        "The lead on Demo (version 1) has passed to gamma.\n"
        f"It is at 100.0% (self-reported), but cannot be told apart from 2 others.\n{BOARD}"
    ]
    review.withdraw(best, None, "It saw the tasks.")
    (message,) = told()
    assert "has passed to alpha" in message
    assert told() == []


@pytest.mark.parametrize("absence", [None, timedelta(days=2)])
def test_an_address_is_not_sent_the_past(db, notify, hook, absence):
    notify(hook.address)
    if absence:
        sweep()
        Recipient.objects.update(swept_at=timezone.now() - absence)
    version = make_suite(tasks=20)
    fall()
    publish(outcomes("beta", "P" * 15 + "F" * 5))
    request_access(make_user(), version.suite)
    sweep()
    sweep()
    assert hook.titles == []
    publish(outcomes("gamma", "P" * 20))
    sweep()
    assert hook.titles == ["a new leader"]


@pytest.mark.parametrize("embargoed", [False, True])
def test_a_fall_gives_the_rates_unless_they_are_under_embargo(told, embargoed):
    make_suite(tasks=20, rules={"per_task": "hidden"} if embargoed else {})
    rates = "" if embargoed else "It went from 100.0% to 0.0%, on 20 tasks.\n"
    fall()
    assert told() == [
        "A new run of alpha on Demo (version 1) is clearly behind its earlier ones.\n"
        f"{rates}{BOARD}"
    ]


@pytest.mark.parametrize("visibility", ["private", "unlisted"])
def test_a_board_that_is_not_public_is_not_named(told, visibility):
    version = make_suite(tasks=20, title="Hushed", visibility=visibility)
    upload = fall()
    messages = told()
    publish(outcomes("beta", "P" * 20))
    request_access(make_user(), version.suite)
    requests.ask(make_admin(), version, "alpha")
    messages += told()
    assert len(messages) == 3
    assert messages[0].endswith(f"/admin/runs/upload/{upload.pk}/change/")
    assert not re.search("hushed|demo|alpha|beta|%", "".join(messages), re.I)
    set_visibility(version, "public")
    assert told() == []


def test_a_profile_that_the_public_cannot_see_is_not_named(told):
    make_suite("draft", visibility="private")
    publish(outcomes("codename", "PPP"), "draft")
    requests.ask(make_admin(), make_suite(), "codename")
    (message,) = told()
    assert message.startswith("An evaluation of a profile on Demo (version 1) waits")


def test_a_withdrawal_that_is_asked_for_again_is_told_again(told):
    make_suite(), make_profile()
    sam = make_user("sam", "demo", trusted=True)
    upload = settled(submit(sam, outcomes("alpha", "PPP")))
    for _ in range(2):
        submissions.ask_to_withdraw(upload, sam, "Please.")
        assert (len(told()), len(told())) == (1, 0)
        review.decline_withdrawal(upload)
        assert told() == []


def test_an_evaluation_that_runners_keep_giving_back_is_told_once(told):
    version = make_suite()
    requests.start(None, version, Profile.objects.get(pk=make_profile()))
    runner, messages = PlayedRunner(version.suite), told()
    for _ in range(2):
        Evaluation.objects.update(due_at=timezone.now())
        runner.claim()
        messages += told()
        runner.post("release", obstacle="key-1 differs")
        messages += told()
    (message,) = messages
    assert "of alpha on Demo (version 1) is stuck: it cannot run as things stand.\n" in message


def test_no_planted_secret_is_told_and_each_link_opens(told, hook, caplog):
    site = plant()
    runner = PlayedRunner(site.version.suite, f"{MARKER}-runner")
    request_access(make_user(f"{MARKER}-user"), site.version.suite, f"{MARKER}-note")
    requests.start(None, site.version, Profile.objects.get(pk="alpha"))
    runner.claim()
    runner.send([{"task": f"{MARKER}-unknown", "outcome": "passed"}])
    requests.start(None, site.version, Profile.objects.get(pk="alpha"))
    runner.claim()
    runner.post("release", obstacle=f"{MARKER}-obstacle")
    sweep()
    assert len(set(hook.titles)) == 7
    assert not re.search(f"{MARKER}|hacked", f"{hook.received} {caplog.text}")
    admin = client_of(site.users["admin"])
    for message in hook.take():
        assert admin.get(message.rpartition(URL)[2]).status_code == 200
