"""A board is short to read, writes money one way in a column, and says nothing absurd."""

import re
from collections import defaultdict

import pytest

from tests.factories import make_profile, make_suite, outcomes, publish
from tests.pages.reading import csv_of, html_of, main_text, text_of, texts

pytestmark = pytest.mark.django_db
PAGE, API = "/boards/demo/", "/api/v1/boards/demo"
TABS = ("", "tasks/", "compare/", "tradeoffs/", "reliability/", "history/", "share/", "embed/")


def passing(profile, passes, of=20, **fields):
    return outcomes(profile, ("P" * passes).ljust(of, "F"), **fields)


@pytest.mark.parametrize(
    ("field", "best", "value"),
    [
        (
            [(20, 3), (2, 1)],
            "p0, 100.0% Clearly ahead of the other one.",
            "The same, at $3.00 an attempt No other matches its results, at any price.",
        ),
        (
            [(20, 1), (19, 3), (2, 0.1)],
            "p0, 100.0% Not clearly ahead of p1.",
            "The same, at $1.00 an attempt Cheapest of the 2 contenders.",
        ),
        (
            [(20, 2)] * 18 + [(20, 1), (0, 0.1)],
            "19 configurations, 100.0% Tied, and clearly ahead of the other one.",
            "p18, 100.0% at $1.00 an attempt Cheapest of the 19 contenders.",
        ),
        (
            [(10, 2), (10, 1)],
            "p0 and p1, 50.0% Tied: these tasks do not separate them.",
            "p1, 50.0% at $1.00 an attempt Cheapest of the 2 contenders.",
        ),
        (
            [(11, 2), (10, 1)],
            "p0, 55.0% Not settled: on 20 tasks, either could be best.",
            "Not settled Cheapest near the top: p1.",
        ),
        (
            [(20, None), (2, 1)],
            "p0, 100.0% Clearly ahead of the other one.",
            "Unknown Cost is missing or incomplete for the best one.",
        ),
    ],
)
def test_the_headline_is_two_lines_that_say_how_sure_they_are(client, field, best, value):
    make_suite(tasks=20)
    rows = (passing(f"p{n}", passes, cost_usd=cost) for n, (passes, cost) in enumerate(field))
    publish([row for own in rows for row in own])
    for tab in ("", "embed/"):
        page = html_of(client.get(PAGE + tab))
        assert texts(page, "#verdict dt") == ["Best", "Best value"]
        assert texts(page, "#verdict dd") == [best, value]


def test_the_footnote_is_short_and_links_to_the_rest(client):
    make_suite(tasks=20, rules={"min_coverage": 0.5})
    uneven = outcomes("plum", "P" * 15 + "FU", cost_usd=1) + outcomes("plum", "P", cost_usd=1)
    publish(uneven + passing("pear", 5), reported=True)
    page = html_of(client.get(PAGE))
    [footnote] = page.css("#ranking .footnote")
    assert len(text_of(footnote).split()) <= 30
    assert "self-reported. A dash means unknown" in text_of(footnote)
    [rest] = texts(page, footnote.css_first("a").attrs["href"])
    for term in ("Wilson", "At worst", "neither a pass nor a failure", "can differ from the share"):
        assert term in rest


def test_every_column_of_money_has_one_precision(client):
    for slug, scale in (("demo", 1), ("other", 0.05)):
        make_suite(slug, tasks=4)
        for name, cost in (("plum", 0.72), ("pear", 0.0281), ("fig", 0.05)):
            make_profile(name, harness="Loom")
            publish(outcomes(name, "PPPF", cost_usd=cost * scale), slug)
    tabs = ("", "embed/", "tradeoffs/", "reliability/", "compare/", "tasks/01/")
    for address in [*(PAGE + tab for tab in tabs), "/profiles/plum/"]:
        columns = defaultdict(list)
        for number, table in enumerate(html_of(client.get(address)).css("table")):
            for row in table.css("tbody tr"):
                for place, cell in enumerate(row.css("td")):
                    columns[number, place] += re.findall(r"\$[\d,]+\.(\d+)", cell.text())
        assert any(len(amounts) > 1 for amounts in columns.values()), address
        assert all(len(set(map(len, amounts))) <= 1 for amounts in columns.values()), address
    [markdown] = texts(html_of(client.get(f"{PAGE}share/")), "#markdown")
    assert sorted(re.findall(r"\$[\d.]+", markdown)) == ["$0.028", "$0.050", "$0.720"]


def test_the_rankings_csv_has_the_cost_per_attempt_that_the_page_shows(client):
    make_suite(tasks=4)
    publish(outcomes("plum", "PPPF", cost_usd=0.25) + outcomes("pear", "PFFF"))
    page = html_of(client.get(PAGE))
    [link] = [it for it in page.css(".downloads a") if it.text() == "Ranking CSV"]
    rows = csv_of(client.get(link.attrs["href"]))
    assert [(it["cost_per_attempt"], it["cost_usd"]) for it in rows] == [("0.25", "1.0"), ("", "")]
    assert texts(page, ".measure.cost")[0] == "$0.25"


def test_a_pair_too_close_to_settle_is_given_no_number_of_tasks(client):
    make_suite(tasks=500)
    publish(outcomes("plum", "PF" * 249 + "PP") + outcomes("pear", "FP" * 250))
    pair = {"a": "plum", "b": "pear"}
    assert client.get(f"{API}/plan", pair).json()["tasks_needed"] > 100_000
    [plan] = texts(html_of(client.get(f"{PAGE}compare/", pair)), "#plan")
    assert "Too close to settle." in plan
    assert not re.search(r"\d,\d{3}|may help", plan)


def test_changes_and_senders_are_put_in_a_readers_words(client):
    make_suite(tasks=20)
    for name, harness, reviewer, cost in (
        ("plum", "Loom", "default", 12),
        ("pear", "Loom", "none", 1),
        ("fig", "direct", "none", None),
    ):
        make_profile(name, model="Made-up", harness=harness, reviewer=reviewer)
        publish(passing(name, 18, cost_usd=cost), reported=True)
    compare = html_of(client.get(f"{PAGE}compare/"))
    changes = ["Adding the default reviewer", "Loom instead of a direct call"]
    assert texts(compare, ".effects tbody .subject a") == changes
    assert "+$11.00 12 times" in texts(compare, ".effects td")
    assert "Uploaded by the site’s owner" in main_text(client.get("/profiles/plum/"))
    for address in ["/", "/profiles/plum/", *(PAGE + tab for tab in TABS)]:
        text = main_text(client.get(address))
        assert not re.search("operator|to rely on|→|Beaten by none|share the lead", text), address
