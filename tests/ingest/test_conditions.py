"""One row holds one agent, and says if the runner made its attempts under different conditions."""

from importlib import import_module

import pytest
from django.apps import apps

from heldout.faults import Refused
from runs.models import Profile, Upload
from runs.uploads import review
from tests.factories import make_profile, make_suite, outcomes, publish
from tests.pages.reading import main_text

pytestmark = pytest.mark.django_db


@pytest.fixture
def ran():
    make_suite()
    fingerprint = Profile.objects.get(pk=make_profile()).fingerprint

    def rows(run, marks="PPF", **more):
        found = outcomes("alpha", marks, run=run, profile_fingerprint=fingerprint, **more)
        return [row | {"id": f"{run}-{row['task']}"} for row in found]

    return rows


def is_mixed(client, query=""):
    (row,) = client.get(f"/api/v1/boards/demo?{query}").json()["rows"]
    return row["mixed_conditions"]


def test_other_code_is_refused_until_the_first_is_withdrawn(ran):
    publish(ran("one", agent_digest="a"))
    publish(ran("two", agent_digest="a"))
    with pytest.raises(Refused) as refusal:
        publish(ran("three", agent_digest="b"))
    assert "other code" in "".join(refusal.value.details())
    for upload in Upload.objects.filter(status="published"):
        review.withdraw(upload, None, "An early draft.")
    publish(ran("three", agent_digest="b"))
    assert Upload.objects.get(status="published").added == 3


def test_two_agents_in_one_file_are_refused(ran):
    with pytest.raises(Refused) as refusal:
        publish(ran("one", agent_digest="a") + ran("two", agent_digest="b"))
    assert [fault.code for fault in refusal.value.faults] == ["other_agent"]


def test_an_agent_that_was_never_graded_may_be_mended(ran):
    publish([row | {"outcome": "ungraded"} for row in ran("one", agent_digest="a")])
    publish(ran("two", agent_digest="b"))
    assert Upload.objects.filter(status="published").count() == 2


def test_a_row_says_when_its_conditions_are_mixed(ran, client):
    publish(ran("old"))
    assert "Mixed conditions" not in main_text(client.get("/boards/demo/"))
    publish(ran("new", runner_conditions=2))
    old, new = Upload.objects.order_by("pk")
    assert not old.warnings
    assert "mixes attempts" in new.warnings[0]
    assert "Mixed conditions" in main_text(client.get("/boards/demo/"))
    assert 'id="mixed-conditions"' in client.get("/methodology/").text
    review.withdraw(old, None, "Run again.")
    assert [is_mixed(client, f"revision={n}") for n in (1, 2, 3)] == [False, True, False]


def test_attempts_that_an_earlier_release_stored_have_its_conditions(ran, client):
    publish(ran("old", task_digest="d"))
    Upload.objects.update(ran_with={})
    import_module("runs.migrations.0014_ran_with").mark_earlier_runs(apps, None)
    publish(ran("new", task_digest="d", runner_conditions=2))
    assert is_mixed(client)


def test_results_of_other_harnesses_have_no_conditions(ran, client):
    publish(outcomes("alpha", "FFP"))
    publish(ran("new", runner_conditions=2))
    assert not is_mixed(client)
