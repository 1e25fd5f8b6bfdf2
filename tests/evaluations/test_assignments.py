"""The site's side of the runner's routes."""

import io
from datetime import timedelta

import pytest
from django.utils import timezone

from heldout.evaluations.protocol import hash_of
from heldout.faults import Refused
from runs.evaluations import requests
from runs.evaluations.standing import is_stuck, place_of, why_waiting
from runs.models import Attempt, Evaluation, Runner, Upload
from runs.suites.importing import set_open
from runs.uploads.jobs import work_off
from tests.evaluations.conftest import PlayedRunner, api_client
from tests.factories import json_lines, make_profile, make_suite, make_user, outcomes, publish


def fresh(evaluation):
    return Evaluation.objects.get(pk=evaluation.pk)


def time_passes(**span):
    ago = timezone.now() - timedelta(**span)
    Evaluation.objects.update(due_at=ago)
    Runner.objects.update(last_contact=ago)


def test_results_are_published_as_run_by_the_owner(queue, runner, client):
    evaluation = queue(repeats=1, budget=5)
    assert (runner.claim()["budget"], runner.report(spent=0.5)) == (5, 204)
    assert runner.send(outcomes("alpha", "PPF")) == 204
    (row,) = client.get("/api/v1/boards/demo").json()["rows"]
    assert (row["passed"], row["owner_runs"], fresh(evaluation).state) == (2, 1, "finished")
    assert runner.claim() is None


def test_results_that_are_sent_twice_count_once(queue, runner):
    queue()
    runner.claim()
    assert [runner.send(outcomes("alpha", letters)) for letters in ("PPF", "PPP")] == [204, 204]
    assert (Upload.objects.count(), Attempt.objects.count()) == (1, 3)


def test_a_runner_cannot_publish_for_another_profile(queue, runner):
    make_profile("beta")
    evaluation = queue()
    runner.claim()
    runner.send(outcomes("alpha", "PPF") + outcomes("beta", "PPP"))
    assert (fresh(evaluation).state, Attempt.objects.count()) == ("failed", 0)
    evaluation = queue()
    runner.claim()
    runner.send(outcomes("beta", "PPP"))
    assert not Attempt.objects.filter(entry__profile="beta").exists()


def test_the_queue_is_first_come_first_served_and_each_goes_to_one_runner(queue, runner, version):
    first, second = queue(), queue(make_profile("beta"))
    assert [place_of(first), place_of(second), why_waiting(first)] == [1, 2, "no_runner"]
    other = PlayedRunner(version.suite, "other")
    assert runner.claim()["id"] == str(first.public_id)
    assert (place_of(second), why_waiting(second)) == (1, "queue")
    assert other.claim()["id"] == str(second.public_id)
    assert PlayedRunner(version.suite, "third").claim() is None


def test_a_restarted_runner_gets_its_own_back_at_once_with_the_whole_budget(queue, runner):
    evaluation, _ = queue(budget=5), queue()
    runner.claim()
    runner.report(spent=2)
    again = runner.claim()
    # Its own folder knows what it has spent.
    assert (again["id"], again["budget"]) == (str(evaluation.public_id), 5)


def test_a_runner_that_takes_over_gets_what_is_left_of_the_budget(queue, runner, version):
    evaluation = queue(budget=5)
    runner.claim()
    runner.report(done=2, spent=2)
    time_passes(hours=1)
    assert (why_waiting(fresh(evaluation)), is_stuck(fresh(evaluation))) == ("silent_runner", True)
    other = PlayedRunner(version.suite, "other")
    assert other.claim()["budget"] == 3
    assert (runner.report(spent=2.5), runner.send(outcomes("alpha", "PPP"))) == (409, 409)
    assert (other.report(spent=1), other.send(outcomes("alpha", "PFF"))) == (204, 204)
    assert (fresh(evaluation).spent, Attempt.objects.count()) == (3.5, 3)


def test_a_lease_that_ran_out_goes_on_if_nobody_took_it(queue, runner):
    queue()
    runner.claim()
    time_passes(hours=1)
    assert (runner.report(), runner.send(outcomes("alpha", "PPF"))) == (204, 204)


def test_a_cancelled_evaluation_takes_no_results(queue, runner):
    evaluation = queue(every_days=1)
    runner.claim()
    requests.cancel(evaluation)
    assert "cancelled" in runner.post("release", obstacle="").json()["detail"]
    assert (runner.report(), runner.send(outcomes("alpha", "PPP"))) == (409, 409)
    assert (Upload.objects.count(), Evaluation.objects.count()) == (0, 1)


def test_one_that_is_given_back_waits_for_another_runner(queue, runner, version):
    evaluation = queue()
    runner.claim()
    assert runner.post("release", obstacle="Its tasks differ.").status_code == 204
    assert runner.claim(skip=[runner.job["id"]]) is None
    assert is_stuck(fresh(evaluation))
    other = PlayedRunner(version.suite, "other")
    other.claim()
    other.report()
    assert (fresh(evaluation).obstacle, is_stuck(fresh(evaluation))) == ("", False)


def test_only_the_missing_tasks_are_wanted(queue, runner, version):
    publish(outcomes("alpha", "PF"))
    queue(only_missing=True)
    wanted = [task["key_hash"] for task in runner.claim()["tasks"] if task["is_wanted"]]
    assert wanted == [hash_of(outcomes("alpha", "PPP")[2]["task"])]
    runner.send(outcomes("alpha", "PPP")[2:])
    with pytest.raises(Refused, match="nothing to run"):
        queue(only_missing=True)


def test_nothing_is_paid_for_that_the_board_would_refuse(queue, runner, version):
    evaluation = queue()
    set_open(version, is_open=False)
    assert runner.claim() is None
    assert "is closed" in fresh(evaluation).obstacle
    limited = make_suite("limited", rules={"max_attempts": 2})
    publish(outcomes("alpha", "PPP"), "limited")
    with pytest.raises(Refused, match="takes 2 attempts"):
        requests.start(None, limited, evaluation.profile, repeats=2)


def test_a_schedule_queues_the_next_and_follows_new_versions(queue, runner):
    first = queue(every_days=7, budget=4)
    runner.claim()
    runner.report(spent=3)
    runner.send(outcomes("alpha", "PPF"))
    following = Evaluation.objects.latest("pk")
    assert following.due_at - fresh(first).started_at == timedelta(days=7)
    assert (why_waiting(following), runner.claim()) == ("schedule", None)
    make_suite(version="2")
    time_passes(seconds=1)
    assert (runner.claim()["version"], runner.job["budget"]) == ("2", 4)


def test_a_runners_token_is_for_its_own_suite(queue, runner, version):
    queue()
    runner.claim()
    stranger = PlayedRunner(make_suite("other").suite, "stranger")
    stranger.job = runner.job
    assert (stranger.claim(), stranger.report()) == (None, 404)
    asked = {"runner": stranger.id, "name": "x", "suite": "demo"}
    assert (
        stranger.client.post("/api/v1/runner/claim", asked, "application/json").status_code == 403
    )
    runner.client = api_client(make_user("sam", "demo", trusted=True), version.suite)
    assert runner.report() == 401


def test_a_profile_cannot_name_a_result_file_as_its_agent(queue, runner):
    publish(outcomes("alpha", "PPP"))
    make_profile("thief", agent_archive=Upload.objects.get().artifact_id)
    queue("thief")
    runner.claim()
    assert runner.post("agent").status_code == 400


def test_a_profiles_evaluations_take_turns_so_that_none_is_paid_for_in_vain(queue, runner, version):
    _, second = queue(only_missing=True), queue(only_missing=True)
    other = PlayedRunner(version.suite, "other")
    runner.claim()
    assert other.claim() is None
    runner.post("results", file=io.BytesIO(json_lines(outcomes("alpha", "PPF"))))
    assert other.claim() is None
    work_off()
    assert (other.claim(), fresh(second).status) == (None, "cancelled")


def test_a_spent_budget_is_left_to_the_runner_that_has_the_attempts(queue, runner, version):
    queue(budget=2)
    runner.claim()
    runner.report(spent=2)
    time_passes(hours=1)
    assert PlayedRunner(version.suite, "other").claim() is None
    assert runner.send(outcomes("alpha", "PPF")) == 204


def test_a_schedule_that_was_given_back_follows_a_new_version_too(queue, runner):
    first = queue(every_days=7)
    runner.claim()
    runner.report()
    runner.post("release", obstacle="The key was refused.")
    make_suite(version="2")
    assert (runner.claim()["version"], fresh(first).status) == ("2", "cancelled")
    assert Evaluation.objects.latest("pk").every_days == 7
    with pytest.raises(Refused, match="cannot repeat"):
        queue(every_days=7, only_missing=True)
