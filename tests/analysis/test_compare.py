import pytest

from leaderboard.cli.example_boards import load_examples
from leaderboard.rendering.page_cache import PAGES
from runs.corrections.redaction import redact_profile
from runs.corrections.terms import change_embargo
from runs.models import Profile
from tests.factories import make_profile, make_suite, outcomes, publish
from tests.pages.reading import html_of, main_text, texts

pytestmark = pytest.mark.django_db

API, PAGE = "/api/v1/boards/demo/compare", "/boards/demo/compare/"
PAIR = {"a": "alpha", "b": "beta"}


def board(alpha, beta, **suite):
    make_suite(tasks=len(alpha), **suite)
    publish(outcomes("alpha", alpha) + outcomes("beta", beta))


def test_the_example_gives_the_reference_figures_and_says_what_they_mean(client):
    load_examples()
    api, page = (path.replace("demo", "stripe-api-integration") for path in (API, PAGE))
    first = {"a": "glm-5.1-opencode-reviewer", "b": "claude-sonnet-claude-code-solo"}
    second = first | {"a": "glm-5.2-opencode-reviewer"}

    ahead, borderline = client.get(api, first).json(), client.get(api, second).json()
    assert (ahead["wins"], ahead["losses"], ahead["verdict"]) == (6, 0, "ahead")
    assert [ahead["p_value"], *ahead["interval"]] == pytest.approx(
        [0.03125, 0.102387, 0.754756], abs=1e-6
    )
    assert (borderline["p_value"], borderline["verdict"]) == (pytest.approx(0.0625), "borderline")
    assert "Their rank ranges still overlap" in main_text(client.get(page, first))
    assert "the interval excludes zero, but the test does not" in main_text(
        client.get(page, second)
    )


def test_swapping_the_pair_mirrors_the_answer(client):
    board("PPPPPPPPF", "FFFFFFFPF")
    ours = client.get(API, PAIR).json()
    theirs = client.get(API, {"a": "beta", "b": "alpha"}).json()
    assert (ours["verdict"], theirs["verdict"], ours["ties"]) == ("ahead", "behind", 2)
    assert theirs["interval"] == pytest.approx([-end for end in reversed(ours["interval"])])
    assert theirs["tasks_lost"]["total"] == ours["tasks_won"]["total"] == 7


def test_an_unranked_profile_is_compared_on_shared_tasks_and_links_keep_the_view(client):
    board("PFPPP", "FPU--")
    found = client.get(API, PAIR).json()
    assert (found["shared"], found["rate_a"], found["rank_ranges_overlap"]) == (2, 0.5, None)
    page = html_of(client.get(PAGE, PAIR | {"attempts": "latest"}))
    assert "does not make them equal" in texts(page, "#verdict")[0]
    assert [link.attributes["href"] for link in page.css(".task-chips a")] == [
        f"/boards/demo/tasks/{task}/?attempts=latest&a=alpha&b=beta" for task in ("01", "02")
    ]
    assert page.css_first("input[name=attempts]").attributes["value"] == "latest"


def test_missing_tasks_are_losses_where_the_rules_say_so(client):
    board("PPP", "P--", rules={"missing": "fail"})
    found = client.get(API, PAIR).json()
    assert (found["shared"], found["wins"], found["tasks_won"]["total"]) == (3, 2, 2)


def test_no_shared_task_and_a_profile_against_itself(client):
    board("PP--", "--FF")
    found = client.get(API, PAIR).json()
    assert (found["shared"], found["difference"], found["interval"]) == (0, None, None)
    assert "cannot be compared" in main_text(client.get(PAGE, PAIR))
    assert "the same configuration" in main_text(client.get(PAGE, {"a": "beta", "b": "beta"}))


def test_usage_is_by_task_first_on_shared_tasks_and_unknown_is_not_zero(client):
    make_suite()
    publish(
        outcomes("alpha", "P", total_tokens=100, cost_usd=2)
        + outcomes("alpha", "P", total_tokens=300)
        + outcomes("alpha", "-P", total_tokens=800)
        + outcomes("alpha", "--P", total_tokens=90_000)
        + outcomes("beta", "PF", total_tokens=50)
    )
    found = client.get(API, PAIR).json()
    assert found["tokens"] == {"a": 500, "b": 50, "difference": 450, "tasks": 2, "partial": False}
    assert [found["cost_usd"][side] for side in ("a", "b", "difference")] == [2, None, None]
    assert "Cost $2.00 not captured unknown" in main_text(client.get(PAGE, PAIR))


def test_settings_keep_instructions_and_redacted_fields_private(client):
    make_profile("alpha", instructions="SECRET one", harness="Loom", settings={"key": "SECRET"})
    make_profile("beta", instructions="SECRET two", limits={"<b>9</b>": 9})
    board("PP", "PF")
    redact_profile(Profile.objects.get(pk="alpha"), ["settings"], None, "It held a key.")
    lines = {line["setting"]: line for line in client.get(API, PAIR).json()["settings"]}
    assert [lines[name]["status"] for name in ("instructions", "harness")] == [
        "different",
        "unknown",
    ]
    assert lines["settings"]["a"] == "[redacted]"
    assert "<b>9</b>" in main_text(client.get(PAGE, PAIR))
    assert all("SECRET" not in client.get(path, PAIR).text for path in (API, PAGE))


def test_an_embargo_keeps_the_verdict_and_withholds_single_tasks(client):
    board("PPPPPP", "FFFFFF")
    change_embargo(publish(outcomes("probe", "F")).upload.version, "hidden", None, "Tuning.")
    found = client.get(API, PAIR).json()
    assert (found["wins"], found["tasks_won"], found["tasks_lost"]) == (6, None, None)
    assert "/tasks/" not in client.get(PAGE, PAIR).text
    assert client.get(API, {"a": "alpha", "b": "probe"}).status_code == 403
    effects = client.get("/api/v1/boards/demo/effects").json()["effects"]
    assert [(pair["a"], pair["b"]) for pair in effects[0]["pairs"]] == [("beta", "alpha")]


def test_every_differing_task_is_listed(client):
    board("P" * 70, "F" * 70)
    won = client.get(API, PAIR).json()["tasks_won"]
    assert (won["total"], len(won["tasks"])) == (70, 70)
    assert len(html_of(client.get(PAGE, PAIR)).css(".task-chips a")) == 70


def test_bad_parameters_are_refused_unrepeated_and_uncached(client):
    board("PP", "PF")
    cached = len(PAGES)
    for path, query, status in [
        (API, {"a": "alpha"}, 400),
        (API, {"a": "alpha", "b": "made-up"}, 404),
        (PAGE, {"a": "made-up", "b": "alpha"}, 404),
        (PAGE, {"a": "made-up"}, 404),
        (PAGE, {"setting": "made-up"}, 404),
        (PAGE, {"setting": "model", "page": 2}, 404),
        (PAGE, {"page": 7}, 400),
    ]:
        response = client.get(path, query)
        assert (response.status_code, "made-up" in response.text) == (status, False)
    assert len(PAGES) == cached
