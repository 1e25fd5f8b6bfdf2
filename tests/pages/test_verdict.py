"""The headline and the data-health notes."""

import random

import pytest

from heldout.boards.analysis import verdict as leaders
from heldout.boards.ranking import unit_values_of
from heldout.stats.pairs import compare_all
from leaderboard.boards.build import build_board
from leaderboard.boards.selection import Selection, suite_state
from tests.factories import make_suite, outcomes, publish
from tests.pages.reading import html_of, main_text, texts

pytestmark = pytest.mark.django_db
API, PAGE = "/api/v1/boards/demo", "/boards/demo/"


def passing(profile, passes, **fields):
    return outcomes(profile, "P" * passes + "F" * (20 - passes), **fields)


def contest(client, best, close, *more):
    make_suite(tasks=20)
    rows = passing("best", 19, **best) + passing("close", 17, **close)
    publish([*rows, *passing("poor", 2, cost_usd=0.01, total_tokens=1), *more])
    return client.get(API).json()["verdict"]


def test_the_cheapest_is_one_of_the_leader_and_its_peers(client):
    verdict = contest(client, {"cost_usd": 2}, {"cost_usd": 0.5})
    assert (verdict["leaders"], verdict["peers"]) == (["best"], ["close"])
    assert verdict["text"] == (
        "Best: best, 95.0%. Not clearly ahead of close. "
        "Best value: close, 85.0% at $0.50 an attempt. Cheapest of the 2 contenders."
    )
    page = html_of(client.get(PAGE))
    marks = [texts(row, ".marks a") for row in page.css("#ranking tbody tr")]
    assert marks == [[], ["best value"], []]
    assert page.css_first(".verdict-notes a").attributes["href"].endswith("?a=best&b=close")
    assert "No clear lead" in main_text(client.get("/"))


@pytest.mark.parametrize(
    ("best", "close", "expected"),
    [
        ({"total_tokens": 5}, {"total_tokens": 9}, ("best", "total_tokens", 5, [])),
        ({"total_tokens": 9, "cost_usd": 1}, {"total_tokens": 5}, ("close", "total_tokens", 5, [])),
        (
            {"total_tokens": 9, "cost_usd": 1},
            {"total_tokens": 5, "cost_usd": 2},
            ("best", "cost_usd", 1, []),
        ),
        ({"cost_usd": 3}, {}, ("best", "cost_usd", 3, ["close"])),
        ({}, {}, None),
    ],
)
def test_cost_else_tokens_and_unknown_is_not_free(client, best, close, expected):
    cheapest = contest(client, best, close)["cheapest"]
    assert (cheapest and tuple(cheapest.values())) == expected


def test_repeats_of_a_cheap_task_do_not_lower_the_price(client):
    repeats = [row for n in range(9) for row in outcomes("close", "P", cost_usd=0, attempt=n + 2)]
    cheapest = contest(client, {"cost_usd": 2}, {"cost_usd": 1}, *repeats)["cheapest"]
    assert cheapest["per_attempt"] == pytest.approx((19 + 0.1) / 20)


@pytest.mark.parametrize("doubtful", [{"total_tokens": 0, "cost_usd": 0}, {"total_tokens": 5}])
def test_a_note_on_usage_rules_a_profile_out(client, doubtful):
    usage = [{"total_tokens": 5, "cost_usd": cost} for cost in (2, 1)]
    verdict = contest(client, *usage, *outcomes("close", "F", **doubtful))
    assert (verdict["cheapest"]["profile"], verdict["cheapest"]["left_out"]) == ("best", ["close"])
    assert "Unknown. Of the 2 contenders, only best has complete costs." in verdict["text"]


@pytest.mark.parametrize(
    ("passes", "finding", "words", "on_home"),
    [
        ((20, 2, 1), "clear", "Clearly ahead of the other 2", "Ahead of every other"),
        ((20, 20, 1), "contested", "p0 and p1, 100.0%. Tied, and clearly", "tied with 1 other"),
        ((20, 19, 18, 17, 1), "contested", "Not clearly ahead of 3 others", "apart from 3 others"),
    ],
)
def test_other_findings(client, passes, finding, words, on_home):
    make_suite(tasks=20)
    publish([row for n, count in enumerate(passes) for row in passing(f"p{n}", count)])
    verdict = client.get(API).json()["verdict"]
    assert verdict["finding"] == finding
    assert words in verdict["text"]
    assert on_home in main_text(client.get("/"))


def test_peers_agree_with_the_pairwise_verdicts(monkeypatch):
    monkeypatch.setattr("heldout.boards.analysis.verdict.PAIRS_AT_ONCE", 100)
    make_suite(tasks=30)
    draw = random.Random(2).random
    letters = ["".join("PF"[draw() > n / 12] for _ in range(30)) for n in range(12)]
    publish([row for n in range(12) for row in outcomes(f"p{n}", letters[n])])
    board = build_board(Selection("demo"), suite_state("demo"))
    pairs, first = compare_all(unit_values_of(board)), range(len(board.leaders))
    expected = [
        row.profile.id
        for place, row in enumerate(board.rows)
        if row.rank > 1 and any(pairs.verdict(leader, place) != "ahead" for leader in first)
    ]
    assert 0 < len(expected) < 10
    assert list(leaders.leaders_of(board).peers) == expected


@pytest.mark.parametrize(("missing", "without"), [("exclude", 1 / 2), ("fail", 1 / 3)])
def test_health_notes(client, missing, without):
    make_suite(tasks=4, rules={"missing": missing})
    alpha = outcomes("alpha", "PF", total_tokens=9) + outcomes("alpha", "--F", total_tokens=0)
    beta = outcomes("beta", "P", cost_usd=1) + outcomes("beta", "-FPP")
    publish(alpha + beta + outcomes("never-counts", "PFFU", total_tokens=0))
    note = {"profile": "alpha", "failures": 1, "passed": 1, "graded_without": 2}
    assert client.get(API).json()["health"] == {
        "tokenless_failures": [note | {"rate_without": pytest.approx(without)}],
        "uneven_coverage": [{"profile": p, "tasks": 3} for p in ("alpha", "never-counts")],
        "partial_usage": [{"profile": "beta", "measures": ["cost"]}],
        "tasks_nobody_passes": ["02"],
        "tasks_everybody_passes": ["01"],
    }
    assert len(texts(html_of(client.get(PAGE)), "#health h3")) == 5


def test_an_embargo_withholds_notes_on_tasks(client):
    make_suite(rules={"per_task": "hidden"})
    publish(outcomes("alpha", "PFP") + outcomes("beta", "PFF"))
    health = client.get(API).json()["health"]
    assert (health["tasks_nobody_passes"], health["tasks_everybody_passes"]) == (None, None)
    assert not html_of(client.get(PAGE)).css("#health")


def test_ungraded_attempts_are_a_count_of_their_own(client):
    make_suite(tasks=107)
    publish(outcomes("alpha", "P" * 78 + "F" * 8 + "U" * 21))
    page = html_of(client.get(PAGE))
    assert texts(page, ".measure.passed") == ["78/86 21 ungraded"]
    assert texts(page, "td.rate strong") == ["90.7%"]
