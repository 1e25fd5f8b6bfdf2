import pytest

from tests.factories import make_profile, make_suite, make_user, outcomes, publish, submit
from tests.pages.reading import html_of, texts

pytestmark = pytest.mark.django_db

API, PAGE = "/api/v1/boards/demo/profiles/alpha/runs", "/profiles/alpha/"
FIRST, SECOND = "PPPPPPPF", "FFFFFFPU"


def two_runs(**suite):
    """The later one is published first."""
    make_suite(tasks=8, **suite)
    sam = make_user("sam", "demo", trusted=True)
    make_profile("alpha", sam)
    publish(outcomes("alpha", SECOND, run="secret-b", finished_at="2026-05-02T00:00Z"))
    earlier = outcomes("alpha", FIRST, run="secret-a", finished_at="2026-03-01T00:00Z")
    assert submit(sam, earlier).status == "published"


def rows(client):
    return texts(html_of(client.get(PAGE)), "#runs tbody tr")


def test_a_rerun_is_told_from_the_first(client):
    two_runs()
    second, first = client.get(API).json()["runs"]
    assert (first["number"], first["rate"], first["submitters"]) == (1, 7 / 8, ["sam"])
    assert (second["attempts"], second["tasks"], second["ungraded"]) == (8, 7, 1)
    assert (second["difference"], second["verdict"]) == (pytest.approx(-6 / 7), "behind")
    assert rows(client) == [
        "First run · 1 Mar 2026 Uploaded by sam, self-reported 87.5%52.9–97.8% 8at 8 tasks",
        "Run 2 · 2 May 2026 Run by the owner 14.3%2.6–51.3% 8at 7 tasks, 1 ungraded "
        "−85.7 pointsclearly worse",
    ]
    assert "secret" not in client.get(PAGE).text + client.get(API).text
    assert [run["rate"] for run in client.get(API, {"revision": 1}).json()["runs"]] == [1 / 7]


@pytest.mark.parametrize("rule", ["all", "latest", "best"])
def test_a_lone_run_in_two_uploads_is_one_run_with_its_rows_figures(client, rule):
    make_suite(tasks=[{"key": f"key-{n}", "group": f"g{n // 3}"} for n in range(1, 7)])
    whole = [
        row | {"id": f"{n}-{row['task']}"}
        for n, letters in enumerate(["PFPFFP", "FFPPUP"], 1)
        for row in outcomes("alpha", letters, attempt=n, run="one")
    ]
    publish(whole[:8])
    publish(whole)
    (run,) = client.get(API, {"attempts": rule}).json()["runs"]
    (row,) = client.get("/api/v1/boards/demo", {"attempts": rule}).json()["rows"]
    assert (run["attempts"], run["rate"], run["interval"]) == (12, row["rate"], row["interval"])


def test_an_embargo_leaves_only_when_and_by_whom(client):
    two_runs(rules={"per_task": "hidden"})
    for run in client.get(API).json()["runs"]:
        assert run["attempts"] == 8
        assert {run[name] for name in ("rate", "interval", "difference", "verdict", "tasks")} == {
            None
        }
    assert rows(client)[0] == "First run · 1 Mar 2026 Uploaded by sam, self-reported 8"


def test_many_runs_are_paged_and_the_first_stays_in_view(client):
    make_suite(tasks=2)
    publish([row for n in range(25) for row in outcomes("alpha", "PF", run=f"r{n}")])
    last = client.get(API, {"page": 2}).json()
    assert [run["number"] for run in last["runs"]] == [5, 4, 3, 2, 1]
    assert [row.split(" ·")[0] for row in rows(client)[:2]] == ["First run", "Run 6"]
    assert client.get(API, {"page": 3}).status_code == 404
    for unknown in ("beta", "%00"):
        assert client.get(API.replace("alpha", unknown)).status_code == 404


def test_a_private_boards_runs_are_not_found(client):
    two_runs(visibility="private")
    assert client.get(API).status_code == 404


def test_a_version_that_carries_attempts_has_their_runs_at_its_unchanged_tasks(client):
    two_runs()
    tasks = [{"key": f"key-{n}", "changed": n == 1} for n in range(1, 9)]
    make_suite(tasks=tasks, version="2", carry_from="1")
    found = client.get(API).json()
    assert found["version"] == "2"
    assert [(run["attempts"], run["rate"]) for run in found["runs"]] == [(7, 1 / 6), (7, 6 / 7)]
    assert len(rows(client)) == 4
