import re

import pytest

from heldout.suites.model_cards import ModelSpec
from runs.model_cards import set_models
from tests.factories import make_profile, make_suite, outcomes, publish
from tests.pages.reading import html_of, main_text, texts

pytestmark = pytest.mark.django_db

API, PAGE = "/api/v1/boards/demo/plan", "/boards/demo/compare/"
PAIR = {"a": "alpha", "b": "beta"}
# Five wins, one loss and six ties.
ALPHA, BETA = "PPPPPFPPPFFF", "FFFFFPPPPFFF"


def runs(profile, *letters, **fields):
    return [
        row
        for n, run in enumerate(letters, 1)
        for row in outcomes(profile, run, attempt=n, **fields)
    ]


def section(client):
    return " ".join(texts(html_of(client.get(PAGE, PAIR)), "#plan"))


def test_an_undecided_pair_is_told_the_tasks_and_their_cost(client):
    make_suite(tasks=12)
    publish(outcomes("alpha", ALPHA, cost_usd=0.5) + outcomes("beta", BETA, cost_usd=0.25))
    plan = client.get(API, PAIR).json()
    assert (plan["verdict"], plan["tasks_needed"], plan["more_tasks"]) == ("undecided", 36, 24)
    assert (plan["more_tasks_cost_usd"], plan["cost_is_estimated"]) == (24 * 0.75, False)
    assert (plan["more_repeats"], plan["repeats_needed"]) == ("unknown", None)
    assert client.get(API, {"a": "beta", "b": "alpha"}).json()["tasks_needed"] == 36
    assert "About 36 tasks in all, where both have 12 now" in section(client)
    assert "would cost about $18." in section(client)


def test_a_cost_from_prices_is_marked_and_an_unknown_one_is_not_zero(client):
    make_suite(tasks=12)
    make_profile("beta")
    used = {"input_tokens": 1_000_000, "output_tokens": 0}
    publish(outcomes("alpha", ALPHA, cost_usd=1) + outcomes("beta", BETA, **used))
    assert client.get(API, PAIR).json()["more_tasks_cost_usd"] is None
    assert "The cost is unknown" in section(client)
    set_models([ModelSpec(model="Model beta", price={"input": 3, "output": 9})])
    plan = client.get(API, PAIR).json()
    assert (plan["more_tasks_cost_usd"], plan["cost_is_estimated"]) == (pytest.approx(96), True)
    assert "$96, estimated from tokens" in section(client)


def test_repeats_help_where_the_disagreement_is_luck(client):
    make_suite(tasks=24)
    alpha, beta = ("PPFPPF" * 4, "PFPPFP" * 4), ("PPPFFF" * 4, "FFPPFP" * 4)
    publish(runs("alpha", *alpha, cost_usd=1) + runs("beta", *beta, cost_usd=2))
    plan = client.get(API, PAIR).json()
    assert (plan["more_repeats"], plan["repeats_needed"]) == ("enough", 10)
    assert plan["more_repeats_cost_usd"] == 24 * 8 * 3
    assert plan["more_tasks_cost_usd"] == plan["more_tasks"] * 2 * 3
    assert "About 10 attempts at each task would do" in section(client)
    assert client.get(API, PAIR | {"attempts": "latest"}).json()["more_repeats"] == "not_averaged"


@pytest.mark.parametrize(
    ("alpha", "beta"),
    [([ALPHA] * 3, [BETA] * 3), (["PPFPPPFFFFFF"], ["FFPPPPFFFFFF"])],
    ids=["every repeat agrees", "too small a lead for so few tasks"],
)
def test_repeats_do_not_help(client, alpha, beta):
    make_suite(tasks=12)
    publish(runs("alpha", *alpha) + runs("beta", *beta))
    assert client.get(API, PAIR).json()["more_repeats"] == "not_enough"
    assert "Repeats would not settle it" in section(client)


def test_a_group_is_one_unit_but_all_its_tasks_must_be_written(client):
    make_suite(tasks=[{"key": f"key-{n + 1}", "group": f"g{n // 2}"} for n in range(24)])
    alpha, beta = ("".join(letter * 2 for letter in each) for each in (ALPHA, BETA))
    publish(outcomes("alpha", alpha) + outcomes("beta", beta))
    assert client.get(API, PAIR).json()["tasks_needed"] == 2 * 36


@pytest.mark.parametrize(
    ("alpha", "beta", "words"), [("PFPF", "FPPF", "level so far"), ("PF--", "--PF", "")]
)
def test_with_no_difference_there_is_no_plan(client, alpha, beta, words):
    make_suite(tasks=4)
    publish(outcomes("alpha", alpha) + outcomes("beta", beta))
    assert client.get(API, PAIR).json()["tasks_needed"] is None
    assert words in section(client)
    assert bool(words) == bool(section(client))
    assert client.get(API, {"a": "alpha"}).status_code == 400
    assert client.get(API, {"a": "alpha", "b": "gamma"}).status_code == 404


def test_a_decided_pair_gets_no_advice(client):
    make_suite(tasks=12)
    publish(outcomes("alpha", "P" * 12) + outcomes("beta", "F" * 12))
    plan = client.get(API, PAIR).json()
    assert (plan["tasks_needed"], plan["more_tasks"], plan["more_repeats"]) == (6, 0, None)
    assert not section(client)


def test_an_embargo_withholds_a_plan_where_it_does_a_comparison(client):
    make_suite(tasks=12, rules={"per_task": "hidden"})
    publish(outcomes("alpha", ALPHA) + outcomes("beta", BETA) + outcomes("few", "PF" + "U" * 10))
    assert client.get(API, PAIR).json()["tasks_needed"] == 36
    assert client.get(API, {"a": "alpha", "b": "few"}).status_code == 403


def test_a_board_states_the_smallest_difference_that_it_can_detect(client):
    def smallest(slug, times, profiles=2, query=""):
        make_suite(slug, tasks=12 * times)
        rows = outcomes("alpha", ALPHA * times) + outcomes("beta", BETA * times)
        publish(rows[: 12 * times * profiles], slug)
        return client.get(f"/api/v1/boards/{slug}?{query}").json()["smallest_difference"]

    assert smallest("alone", 1, profiles=1) is None
    assert smallest("filtered", 25, query="only=beta") is None
    assert smallest("small", 1) > 0.5
    # 2.8 standard errors, and a little for the exact test.
    large = smallest("large", 25, query="sort=-name")
    assert 0 < large - 2.8 * ((6 / 12 - (4 / 12) ** 2) / 300) ** 0.5 < 0.006
    assert "a gap smaller than about 11 points" in main_text(client.get("/boards/large/"))
    assert not re.search("gap smaller|detect", main_text(client.get("/boards/alone/")))
