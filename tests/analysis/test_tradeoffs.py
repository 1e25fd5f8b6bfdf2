import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heldout.stats.ranks import pareto_frontier
from tests.factories import make_suite, outcomes, publish
from tests.pages.reading import html_of, main_text, texts

PAGE = "/boards/demo/tradeoffs/"


def usage(client, measure, query=""):
    rows = client.get(f"/api/v1/boards/demo/tradeoffs{query}").json()["rows"]
    return {row["profile"]: row[measure] for row in rows}


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), st.booleans())))
def test_the_frontier_matches_its_definition(profiles):
    rivals = [(rate, cost) for rate, cost, eligible in profiles if eligible]
    expected = [
        eligible and not any(r >= rate and c <= cost and (r, c) != (rate, cost) for r, c in rivals)
        for rate, cost, eligible in profiles
    ]
    rates, costs, eligible = np.array(profiles, float).reshape(-1, 3).T
    assert pareto_frontier(rates, costs, eligible > 0).tolist() == expected


def test_usage_is_averaged_by_task_first_and_follows_the_category(client, db):
    make_suite(tasks=[{"key": "key-1", "category": "A b"}, {"key": "key-2"}])
    publish(outcomes("alpha", "P", cost_usd=1) * 3 + outcomes("alpha", "-P", cost_usd=5))
    publish(outcomes("beta", "FF", cost_usd=9))
    assert usage(client, "cost_usd")["alpha"]["per_attempt"] == 3
    assert usage(client, "cost_usd", "?category=A+b")["alpha"]["per_attempt"] == 1
    assert usage(client, "tokens")["alpha"]["per_attempt"] is None
    assert "reaches 100.0% for $3.00 per attempt" in main_text(client.get(PAGE))
    link = html_of(client.get("/boards/demo/?category=A+b&attempts=best")).css_first("#tradeoff a")
    assert link.attributes["href"] == f"{PAGE}?category=A+b&attempts=best"


def test_doubtful_zero_and_unknown_usage_is_said(client, db):
    make_suite(tasks=4)
    publish(
        outcomes("dear", "PPPF", cost_usd=4)
        + outcomes("free", "PFFF", cost_usd=0)
        + outcomes("silent", "PPPP")
        + outcomes("patchy", "PPP", cost_usd=1)
        + outcomes("patchy", "---P")
        + outcomes("crashed", "PPP", cost_usd=1, total_tokens=9)
        + outcomes("crashed", "---F", cost_usd=0, total_tokens=0)
        + outcomes("unranked", "P", cost_usd=0.1)
    )
    cost = usage(client, "cost_usd")
    assert {name for name, found in cost.items() if found["on_frontier"]} == {"dear", "free"}
    assert cost["patchy"]["caveats"] == ["partly_captured"]
    assert cost["crashed"]["caveats"] == ["tokenless_failures"]

    page = html_of(client.get(PAGE))
    doubtful, zero, unknown = texts(page, "#cost .omissions li")
    assert "patchy (captured on 3 of 4 attempts); crashed (1 failure used no tokens)" in doubtful
    assert zero == "Reported as zero, which a log scale cannot show: free."
    assert unknown == "Not captured, so not drawn: silent."
    costs = texts(page, "#cost tbody td:last-child")
    assert [cost.split()[0] for cost in costs if "frontier" in cost] == ["$4.00", "$0.00"]
    assert "a place on the frontier may be chance" in texts(page, ".opening")[0]


@pytest.mark.parametrize(
    ("measures", "shown"),
    [
        ({"cost_usd": 1, "total_tokens": 5}, ["cost-chart"]),
        ({"cost_usd": 0, "total_tokens": 5, "wall_seconds": 2}, ["tokens-chart"]),
        ({"wall_seconds": 2}, ["time-chart"]),
        ({}, []),
    ],
)
def test_the_ranking_shows_the_best_measure_that_can_be_drawn(client, db, measures, shown):
    make_suite()
    publish(outcomes("alpha", "PPF", **measures) + outcomes("beta", "PFF", **measures))
    assert [chart.id for chart in html_of(client.get("/boards/demo/")).css(".scatter")] == shown


@pytest.mark.parametrize(
    ("rows", "sentence"),
    [
        ([], "No results yet"),
        (outcomes("alpha", "P", cost_usd=1), "Nothing is ranked"),
        (outcomes("alpha", "PPP"), "unknown, not zero"),
        (outcomes("alpha", "P", cost_usd=1) + outcomes("alpha", "-PP"), "is in doubt"),
    ],
)
def test_a_board_without_a_frontier_says_why(client, db, rows, sentence):
    make_suite()
    if rows:
        publish(rows)
    assert sentence in texts(html_of(client.get(PAGE)), ".verdict")[0]
