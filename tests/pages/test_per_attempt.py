"""Cost, tokens and time per attempt are averaged by task first, wherever they appear."""

import json
from pathlib import Path

import pytest

import heldout
from heldout.suites.model_cards import ModelSpec
from runs.model_cards import set_models
from tests.factories import make_suite, outcomes, publish
from tests.pages.reading import csv_of, html_of, main_text, texts

pytestmark = pytest.mark.django_db
API, PAGE = "/api/v1/boards/demo", "/boards/demo/"
# Made up. Alpha repeats its three dearest tasks: $0.29 by task, but $0.58 over all its attempts.
UNEVEN = Path(__file__).with_name("uneven-repeats.csv")


def test_uneven_repeats_have_one_cost_on_every_page_picture_and_download(client):
    publish(UNEVEN.read_bytes(), filename=UNEVEN.name)
    page = html_of(client.get(PAGE))
    assert "Alpha, 80.0% at $0.29 an attempt" in texts(page, "#verdict")[0]
    assert texts(page, ".measure.cost") == ["$0.290", "$0.400", "$0.050"]
    rows = client.get(f"{API}?sort=cost_per_attempt").json()["rows"]
    assert [row["model"] for row in rows] == ["Gamma", "Alpha", "Beta"]
    assert (rows[1]["cost_per_attempt"], rows[1]["cost_usd"]) == pytest.approx((0.29, 41.4))
    alpha, beta = (row["profile"] for row in rows[1:])
    others = ["tradeoffs/", "embed/", "share/", f"compare/?a={alpha}&b={beta}"]
    for address in [*(PAGE + each for each in others), f"/profiles/{alpha}/"]:
        text = main_text(client.get(address))
        assert "$0.29" in text, address
        assert "$0.58" not in text, address
    points = json.loads(page.css_first("#cost-chart-data").text())["points"]
    assert points[0]["details"].endswith("$0.290 per attempt")
    for file, column in (("ranking", "cost_per_attempt"), ("tradeoffs", "cost_usd_per_attempt")):
        assert float(csv_of(client.get(f"{API}/{file}.csv"))[0][column]) == pytest.approx(0.29)


def test_python_prints_the_same_cost():
    board = heldout.board(UNEVEN)
    assert repr(board).splitlines()[1].endswith("$0.290")
    assert board.to_pandas()["cost_per_attempt"][0] == pytest.approx(0.29)


@pytest.mark.parametrize(
    ("measure", "field", "sort", "cell", "shown"),
    [
        ("total_tokens", "tokens_per_attempt", "tokens_per_attempt", "tokens", ["40", "50"]),
        ("wall_seconds", "mean_wall_seconds", "time", "time", ["40.0 s", "50.0 s"]),
    ],
)
def test_tokens_and_time_weigh_tasks_alike(client, measure, field, sort, cell, shown):
    make_suite(tasks=2)
    dear = [outcomes("uneven", "-P", attempt=n, **{measure: 70})[0] for n in (1, 2, 3)]
    cheap = outcomes("uneven", "P", attempt=1, **{measure: 10})
    publish(dear + cheap + outcomes("even", "PP", attempt=1, **{measure: 50}))
    rows = client.get(f"{API}?sort={sort}").json()["rows"]
    assert [(row["profile"], row[field]) for row in rows] == [("uneven", 40), ("even", 50)]
    assert texts(html_of(client.get(f"{PAGE}?sort={sort}")), f".measure.{cell}") == shown


def test_the_headline_gives_the_rows_cost_where_part_of_it_is_estimated(client):
    make_suite(tasks=20)
    set_models([ModelSpec(model="mixed", price={"input": 9, "output": 0})])
    used = {"input_tokens": 1_000_000, "output_tokens": 0}
    mixed = outcomes("mixed", "P" * 10, cost_usd=1, **used)
    mixed += outcomes("mixed", "-" * 10 + "P" * 10, **used)
    publish(mixed + outcomes("plain", "P" * 19 + "F", cost_usd=2) + outcomes("poor", "F" * 20))
    assert texts(html_of(client.get(PAGE)), ".measure.cost")[:2] == ["$5.00 est.", "$2.00"]
    cheapest = client.get(API).json()["verdict"]["cheapest"]
    assert (cheapest["profile"], cheapest["per_attempt"]) == ("plain", 2)
