"""Under an embargo, no route tells anyone which tasks a profile passed."""

import re
from datetime import UTC, datetime

import pytest

from leaderboard.rendering import page_cache
from runs.ledger.earlier_releases import refresh_totals
from runs.models import Attempt, Entry, JournalLine
from tests.factories import make_suite, outcomes, publish
from tests.pages.reading import main_text
from tests.routes.planting import plant
from tests.routes.table import PER_TASK, PUBLIC, address_of

pytestmark = pytest.mark.django_db

BOARD_ROUTES = [route for route in PUBLIC if "<" in route or not route]
ARGUMENTS = {"slug": "demo", "profile_id": "alpha", "task_id": "02"}


def everything(client, queries):
    page_cache.clear()
    return {
        (route, query): client.get(f"{address_of(route, ARGUMENTS)}&{query}").getvalue()
        for route in BOARD_ROUTES
        for query in queries
    }


@pytest.mark.slow
@pytest.mark.parametrize(("per_task", "differs"), [("hidden", False), ("public", True)])
def test_swapping_two_tasks_results_changes_no_byte(client, per_task, differs):
    """What does not change when tasks trade results cannot say which task had which."""
    tasks = [{"key": f"key-{n}", "id": f"{n:02}", "category": "Main"} for n in range(1, 8)]
    make_suite(tasks=tasks, rules={"per_task": per_task})
    publish(outcomes("alpha", "PFPPFUP", total_tokens=8) + outcomes("beta", "FFPFPFP"))
    publish(outcomes("alpha", "PPFPFFP", cost_usd=0.5))
    queries = ["", "revision=1", "attempts=latest", "category=Main", "a=alpha&b=beta"]
    before = everything(client, queries)

    first, second = (list(Attempt.objects.filter(task__public_id=n)) for n in ("01", "02"))
    for ours, theirs in ((first, second), (second, first)):
        Attempt.objects.filter(pk__in=[each.pk for each in ours]).update(task=theirs[0].task)
    Entry.objects.update(totals=b"")
    refresh_totals()
    assert (everything(client, queries) != before) == differs


def test_no_revision_or_other_version_shows_a_task_to_a_visitor_or_a_submitter(client):
    world = plant(per_task="hidden")
    make_suite(tasks=["planted-key-1", "new"], version="2", rules={"per_task": "public"})
    publish([{"profile": "alpha", "task": key, "score": 1} for key in ("planted-key-1", "new")])
    client.force_login(world.users["submitter"])
    for revision in range(JournalLine.objects.count()):
        for route in PER_TASK:
            response = client.get(f"{address_of(route, world.arguments)}&revision={revision}")
            assert response.status_code == 403, (route, revision)
    assert client.get("/api/v1/boards/demo?version=1&category=Tax").status_code == 400
    assert "shares tasks with version 1" in main_text(client.get("/boards/demo/"))

    events = {e["action"]: e for e in client.get("/api/v1/boards/demo/history").json()["events"]}
    assert events["task_retired"]["effect"] is None
    assert events["voided"]["effect"]
    named = re.findall(r"(\w+) task (\d\d)", main_text(client.get("/boards/demo/history/")))
    assert named == [("Added", "09"), ("Retired", "08")]
    assert not any(
        "tasks" in events[name]["details"] for name in ("voided", "ruled", "keys_changed")
    )


def test_the_embargo_lifts_on_its_date_with_no_restart(client, monkeypatch):
    make_suite(rules={"per_task": "2031-03-01"})
    publish(outcomes("alpha", "PFP"))

    def seen_at(*moment):
        monkeypatch.setattr("django.utils.timezone.now", lambda: datetime(*moment, tzinfo=UTC))
        page = main_text(client.get("/boards/demo/"))
        return "withheld until 1 Mar 2031" in page, client.get("/boards/demo/tasks/01/").status_code

    assert seen_at(2031, 2, 28, 23, 59) == (True, 403)
    assert seen_at(2031, 3, 1) == (False, 200)
