from math import comb
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heldout.stats.repeats import pass_curves
from tests.factories import make_suite, outcomes, publish
from tests.pages.reading import html_of, main_text, texts

PAGE = "/boards/demo/reliability/"


def api_rows(client, query=""):
    rows = client.get(f"/api/v1/boards/demo/reliability{query}").json()["rows"]
    return {row["profile"]: row for row in rows}


def repeats(profile, *runs, **fields):
    return [row for letters in runs for row in outcomes(profile, letters, **fields)]


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6), st.integers(0, 2)), min_size=1))
def test_curves_match_their_definition(cells):
    units = {}
    for passed, failed, unit in cells:
        if passed + failed:
            units.setdefault(unit, []).append((passed, passed + failed))
    ks = range(1, min((n for unit in units.values() for _, n in unit), default=0) + 1)

    def slow(chance):
        return [fmean(fmean(chance(*cell, k) for cell in u) for u in units.values()) for k in ks]

    passed, failed, numbers = np.array(cells).T
    every, at_least_one = pass_curves(passed, passed + failed, numbers)
    assert every == pytest.approx(slow(lambda c, n, k: comb(c, k) / comb(n, k)))
    assert at_least_one == pytest.approx(slow(lambda c, n, k: 1 - comb(n - c, k) / comb(n, k)))


@pytest.mark.parametrize("query", ["", "?attempts=best", "?attempts=latest"])
def test_every_graded_attempt_counts_under_any_rule(client, db, query):
    make_suite(rules={"ungraded": "fail"})
    publish(repeats("alpha", "PPF", "PFF", "U", cost_usd=0.5))
    row = api_rows(client, query)["alpha"]
    assert (row["passed_every_attempt"], row["tasks_graded"], row["attempts"]) == (1, 3, 7)
    assert row["pass_hat_k"] == pytest.approx([1 / 2, 1 / 3])
    assert row["pass_at_k"] == pytest.approx([1 / 2, 2 / 3])
    assert row["cost_per_pass_usd"] == 3.5
    page = html_of(client.get(PAGE + query))
    assert texts(page, ".verdict") == ["alpha passed every attempt on 1 of 3 tasks."]
    assert texts(page, "#curves tbody .measure") == ["50.0% 50.0%", "33.3% 66.7%"]


def test_cost_per_pass_needs_every_cost_and_a_pass(client, db):
    make_suite()
    patchy = outcomes("patchy", "PPP", cost_usd=1) + outcomes("patchy", "U")
    publish(patchy + outcomes("hopeless", "FFF", cost_usd=1))
    assert [row["cost_per_pass_usd"] for row in api_rows(client).values()] == [None, None]
    page = html_of(client.get(PAGE))
    assert texts(page, "[data-label='Cost per pass']") == ["unknown", "no pass"]
    assert texts(page, "[data-label='Spend']") == ["$3.00 from 3 of 4 attempts", "$3.00"]


@pytest.mark.parametrize(
    ("runs", "sentence"),
    [
        ([], "No results yet"),
        (["UUU"], "nothing shows whether a pass would happen again"),
        (["PPF"], "nothing shows whether a pass would happen again"),
        (["PPF", "PP"], "A curve needs two graded attempts on every task"),
        (["P-", "P-", "-P"], "No ranked configuration has repeated a task"),
    ],
)
def test_a_board_without_curves_says_why(client, db, runs, sentence):
    make_suite()
    if runs:
        publish(repeats("alpha", *runs))
    assert sentence in main_text(client.get(PAGE))
    assert not html_of(client.get(PAGE)).css(".chart")
