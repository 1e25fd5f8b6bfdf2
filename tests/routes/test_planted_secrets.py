"""Every private field holds a marker, and no public route may show it."""

import pytest

from runs.models import Attempt, Invitation, Profile, ProfileRequest, Run, SupportingFile, Upload
from runs.traces import traces_of
from tasks.models import SuiteVersion, Task, VersionTask
from tests.routes.planting import DAY, MARKER, markers_in, plant
from tests.routes.table import PER_TASK, PRIVATE, PUBLIC, address_of, admin_routes, all_routes

pytestmark = pytest.mark.django_db

VIEWS = ["", "version=1", "revision=4", "category=Billing", "attempts=best", "sort=-cost"]
VIEWS += ["a=alpha&b=beta"]
PARAMETERS = (
    "version",
    "revision",
    "category",
    "attempts",
    "a",
    "model",
    "sort",
    "setting",
    "only",
)
GUESSES = [f"{name}={MARKER}-key-1" for name in PARAMETERS]


def test_every_route_is_listed():
    unlisted = set(all_routes()) ^ {*PUBLIC, *PRIVATE, *admin_routes()}
    assert not unlisted, "Add each new route to tests/routes/table.py."


def test_the_markers_reach_the_database():
    plant()
    private = {
        SuiteVersion: ["canary"],
        Task: ["key"],
        VersionTask: ["prompt", "group", "answers", "prompt_by", "review"],
        SupportingFile: ["filename"],
        Profile: ["instructions"],
        Attempt: ["source_id", "answer"],
        Run: ["label"],
        Upload: ["filename", "errors", "warnings", "withdrawal_request"],
        ProfileRequest: ["spec"],
        Invitation: ["note"],
    }
    for model, fields in private.items():
        for field in fields:
            assert MARKER in str(list(model.objects.values_list(field))), field


@pytest.mark.parametrize(
    ("rules", "published"),
    [({}, set()), ({"per_task": "hidden"}, set()), ({"task_names": "public"}, {f"{MARKER}-key"})],
)
def test_no_public_route_shows_a_secret(client, caplog, rules, published):
    arguments = plant(**rules).arguments
    # As once an owner has looked at them.
    assert traces_of(Run.objects.all())
    alpha = Profile.objects.get(pk="alpha")
    # Either hash would confirm a guess at the context.
    unmarked = (alpha.context_digest[:12], alpha.fingerprint[:12], DAY, "Jun 1987")
    assert "context and instructions" in client.get("/boards/demo/").text.lower()
    found = set()
    for route, status in PUBLIC.items():
        # Slow to draw, and drawn from the SVG beside it.
        if route.endswith(("chart.png", "cost.png")):
            continue
        address = address_of(route, arguments)
        withheld = "per_task" in rules and route in PER_TASK
        for query in VIEWS if "<" in route else [""]:
            response = client.get(f"{address}&{query}")
            assert response.status_code == (403 if withheld else status), (address, query)
            found |= markers_in(response, unmarked)
        if "<" in route:
            guessed = address_of(route, dict.fromkeys(arguments, f"{MARKER}-key-1"))
            for guess in [guessed, *(f"{address}&{query}" for query in GUESSES)]:
                found |= markers_in(client.get(guess))
    assert found == published
    assert MARKER not in caplog.text
