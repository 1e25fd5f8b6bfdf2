"""An outsider whose agent has run, and a runner's token, get no more than the public does."""

import pytest
from django.contrib.auth.models import Permission
from django.test import Client

from heldout.suites.profiles import ProfileSpec
from runs.evaluations import requests
from runs.models import Evaluation, Run
from runs.traces import traces_of
from tests.evaluations.conftest import PlayedRunner, api_client, archive_of
from tests.factories import make_user
from tests.routes.planting import MARKER, hostile, markers_in, plant, rows_of
from tests.routes.table import PRIVATE, PUBLIC, RUNNER, address_of, admin_routes
from tests.routes.test_roles import admin_arguments, request

pytestmark = pytest.mark.django_db


@pytest.fixture
def world():
    """The outsider has a finished evaluation, a refused one, one held up and one running."""
    world = plant()
    world.outsider, world.runner = make_user("outsider"), PlayedRunner(world.version.suite)
    runner, settings = world.runner, {"command": "python agent.py"}
    for name in ("finished", "failed", "held", "running"):
        spec = ProfileSpec(
            id=name, model="wren-1", provider="openai", harness="w", settings=settings
        )
        agent = archive_of({"agent.py": f"# {MARKER}-code"})
        asked = requests.ask(world.outsider, world.version, spec, agent=agent)
        requests.approve(asked.evaluation, 5)
        runner.claim(
            skip=list(Evaluation.objects.exclude(obstacle="").values_list("public_id", flat=True))
        )
        runner.report(spent=1)
        if name == "finished":
            runner.send(rows_of(name, "failed", name))
        elif name == "failed":
            runner.send([{"task": f"{MARKER}-unknown", "outcome": "passed"}])
        elif name == "held":
            runner.post("release", obstacle=hostile("obstacle"))
    states = [each.state for each in world.outsider.evaluations.order_by("pk")]
    assert states == ["finished", "failed", "approved", "running"]
    assert traces_of(Run.objects.filter(entry__profile="finished"))
    return world


def crawl(client, world, routes):
    """With the addresses of each evaluation, of its upload and of its run."""
    found, opened = set(), set()
    run = Run.objects.get(entry__profile="finished")
    for number, evaluation in enumerate(world.outsider.evaluations.order_by("pk")):
        upload = (evaluation.upload or run.upload).public_id
        own = {"evaluation": evaluation.public_id, "id": upload, "public_id": upload}
        arguments = world.arguments | own | {"run_id": run.pk, "profile_id": evaluation.profile_id}
        for route, method in routes.items():
            if number == 0 or "id>" in route:
                response, _ = request(client, method, address_of(route, arguments))
                found |= markers_in(response)
                opened |= {route} if response.status_code == 200 else set()
    return found, opened


ROUTES = {route: "GET" for route in PUBLIC if not route.endswith(".png")} | {
    route: method for route, (method, *_) in PRIVATE.items()
}


def test_the_outsider_sees_no_secret_of_their_own_runs(world, caplog):
    client = api_client(world.outsider, world.version.suite)
    client.force_login(world.outsider)
    found, opened = crawl(client, world, ROUTES)
    assert not found
    assert {"submit/evaluations/<uuid:public_id>/", "api/v1/evaluations/<id>"} <= opened
    assert not [route for route in opened if "uploads/<" in route or route.startswith("runs/")]
    for route in admin_routes():
        assert client.get(address_of(route, admin_arguments(route))).status_code in (302, 403, 404)
    assert MARKER not in caplog.text


def test_a_runners_token_opens_nothing_but_its_own_routes(world, caplog):
    found, opened = crawl(world.runner.client, world, ROUTES)
    assert not found
    assert opened - set(RUNNER) == crawl(Client(), world, ROUTES)[1]
    assert MARKER not in str(world.runner.claim())
    assert MARKER not in caplog.text


def test_a_runners_token_opens_no_private_board(world):
    world.version.suite.versions.update(visibility="private")
    assert world.runner.client.get("/api/v1/boards/demo").status_code == 401


def test_only_staff_who_may_read_prompts_see_a_runners_error(world, client):
    address = f"/admin/runs/evaluation/{Evaluation.objects.get(profile='held').pk}/change/"
    client.force_login(world.users["admin"])
    assert markers_in(page := client.get(address)) == {f"{MARKER}-obstacle"}
    assert "<b id=hacked>" not in page.text
    staff = make_user("staff")
    staff.is_staff = True
    staff.save()
    staff.user_permissions.set(Permission.objects.filter(codename="change_evaluation"))
    client.force_login(staff)
    assert ((page := client.get(address)).status_code, markers_in(page)) == (200, set())
