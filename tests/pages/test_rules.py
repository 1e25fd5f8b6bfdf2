"""Counting rules and a board's parameters, as the API reports them."""

from datetime import UTC, datetime

import pytest
from django.utils import timezone

from heldout.formats.options import Options
from leaderboard.boards.build import build_board
from leaderboard.boards.selection import Selection, suite_state
from tests.factories import make_suite, outcomes, publish
from tests.pages.reading import csv_of, html_of, main_text, texts

pytestmark = pytest.mark.django_db
API, PAGE = "/api/v1/boards/demo", "/boards/demo/"


def rows(client, *fields, **parameters):
    found = client.get(API, parameters).json()["rows"]
    return [tuple(row[field] for field in fields) for row in found]


def tasks_in(*categories):
    return [
        {"key": f"key-{n}", "id": f"{n:02}", "category": category}
        for n, category in enumerate(categories, 1)
    ]


@pytest.mark.parametrize(
    ("rules", "rank", "rate", "floor"),
    [
        ({}, None, 2 / 3, 0.4),
        ({"min_coverage": 0.6}, 1, 2 / 3, 0.4),
        ({"ungraded": "fail"}, 1, 0.5, 0.4),
        ({"missing": "fail"}, 1, 0.4, 0.4),
        ({"missing": "fail", "ungraded": "fail"}, 1, 0.4, None),
    ],
)
def test_ungraded_and_missing(client, rules, rank, rate, floor):
    make_suite(tasks=5, rules=rules)
    publish(outcomes("alpha", "PPFU-"))
    found = rows(client, "rank", "rate", "floor", "passed", "graded", "ungraded")
    assert found == [pytest.approx((rank, rate, floor, 2, 3, 1))]
    cells = texts(html_of(client.get(PAGE)), ".matrix td")
    assert [cell.split(",")[0] for cell in cells] == ["100%", "100%", "0%", "ungraded", "not run"]


def test_a_rate_that_is_not_the_share_of_passes_is_explained(client):
    make_suite(tasks=2)
    publish(outcomes("alpha", "PF"))
    assert "can differ from the share" not in texts(html_of(client.get(PAGE)), "#guide")[0]
    publish(outcomes("alpha", "P"), options=Options(run="again"))
    assert rows(client, "rate", "passed", "graded") == [(0.5, 2, 3)]
    assert "can differ from the share" in texts(html_of(client.get(PAGE)), "#guide")[0]


def test_a_visitor_can_choose_which_attempts_count(client):
    make_suite(tasks=1, rules={"metric": "score", "attempts": "best", "best_of": 2})
    publish([{"profile": "alpha", "task": "key-1", "score": s} for s in (0.2, 0.6, 1.0, 0.4)])
    rates = [rows(client, "rate", attempts=rule)[0][0] for rule in ("", "all", "latest")]
    assert rates == pytest.approx([0.6, 0.55, 0.4])
    assert "best of 2" in texts(html_of(client.get(PAGE)), "thead .rate")[0]


def test_groups_count_once_and_tasks_follow_their_ids(client):
    ids = {"t10": "b", "t9": "b", "t2": None, "t1": "z"}
    tasks = [{"key": f"key-{n}", "id": i, "group": ids[i]} for n, i in enumerate(ids, 1)]
    make_suite(tasks=tasks)
    publish(outcomes("alpha", "PPFF"))
    assert rows(client, "rate") == [pytest.approx((1 / 3,))]
    expected = [("t1", 1), ("t2", None), ("t9", 2), ("t10", 2)]
    assert [(t["id"], t["group"]) for t in client.get(API).json()["task_list"]] == expected
    for table in ("cells", "attempts"):
        found = csv_of(client.get(f"{API}/{table}.csv"))
        assert [(r["task"], r["group"]) for r in found] == [(i, str(g or "")) for i, g in expected]


def test_coverage_is_of_the_tasks_in_view(client):
    make_suite(tasks=tasks_in("a", "a", "b", "b"))
    publish(outcomes("whole", "PFPP") + outcomes("half", "PP--"))
    fields = ("profile", "rank", "rank_range", "rate")
    assert rows(client, *fields) == [("whole", 1, [1, 1], 0.75), ("half", None, None, 1)]
    assert rows(client, "profile", "rank", category="a") == [("half", 1), ("whole", 2)]
    assert rows(client, *fields, category="b")[1] == ("half", None, None, None)
    assert texts(html_of(client.get(PAGE, {"category": "b"})), "td.rate")[1] == "not run"
    assert len(csv_of(client.get(f"{API}/attempts.csv", {"category": "b"}))) == 2


def test_a_revision_names_one_board_for_good(client):
    make_suite()
    publish(outcomes("alpha", "PFF"))
    first = client.get(API).json()
    publish(outcomes("alpha", "PPP") + outcomes("beta", "PPP"))
    make_suite(version="2")
    publish(outcomes("gamma", "FFF"), label="1")

    assert client.get(API, {"revision": 1}).json()["rows"] == first["rows"]
    assert len(csv_of(client.get(f"{API}/attempts.csv", {"revision": 1}))) == 3
    assert rows(client, "profile", revision=0) == []
    assert client.get(API, {"revision": 4}).json()["version"] == "1"
    assert len(rows(client, "profile", version="1")) == 3
    newest = client.get(API).json()
    assert (newest["version"], newest["revision"]) == ("2", 3)
    assert client.get(API, {"revision": 3}).json() == newest
    assert client.get(API, {"version": "2", "revision": 1}).status_code == 404


def test_a_partial_sum_says_what_it_covers(client):
    make_suite()
    measured = outcomes("alpha", "P", cost_usd=1.5, finished_at="2030-02-03T04:05:06Z")
    publish(measured + outcomes("alpha", "-PP"))
    page = html_of(client.get(PAGE))
    assert texts(page, ".measure.cost") == ["$1.50 from 1 of 3"]
    assert texts(page, ".facts dd")[0] == "3 Feb 2030"
    assert client.get(API).json()["last_run"] == "2030-02-03T04:05:06Z"


def test_an_embargo_withholds_tasks_and_ends_by_itself(client, monkeypatch):
    make_suite(tasks=tasks_in(*"aaaaabbbb"), rules={"per_task": "2090-01-31"})
    publish(outcomes("alpha", "PPPPPFFFF"))
    assert build_board(Selection("demo"), suite_state("demo")).cells is None
    assert "withheld until 31 Jan 2090" in main_text(client.get(PAGE))
    assert rows(client, "rate", category="a") == [(1,)]
    assert "at least 5 tasks" in main_text(client.get(PAGE, {"category": "b"}), 400)
    for name in ("cells.csv", "cells.json", "attempts.csv", "attempts.json"):
        refusal = client.get(f"{API}/{name}")
        assert refusal.status_code == 403
        assert "until 2090-01-31" in refusal.json()["detail"]

    monkeypatch.setattr(timezone, "now", lambda: datetime(2090, 1, 31, tzinfo=UTC))
    assert len(texts(html_of(client.get(PAGE)), ".matrix td")) == 9
    assert rows(client, "rate", category="b") == [(0,)]


@pytest.mark.parametrize(
    ("query", "status", "hint"),
    [
        ("revision=x", 400, "whole number"),
        ("revision=-1", 400, "whole number"),
        ("revision=" + "9" * 5000, 400, "whole number"),
        ("revision=7", 404, "Its latest is 0"),
        ("version=%00", 404, "It has '1'"),
        ("category=c", 404, "It has 'a', 'b'"),
        ("attempts=worst", 400, "'all', 'latest', 'best'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_parameter_is_explained(client, query, status, hint):
    make_suite(tasks=tasks_in("a", "b"))
    assert hint in main_text(client.get(f"{PAGE}?{query}"), status)
    for route in (API, f"{API}/cells.csv"):
        response = client.get(f"{route}?{query}")
        assert response.status_code == status
        assert hint in response.json()["detail"]
