"""One view, kept in the address, that every table, chart and download follows."""

import csv
import json
import re

import pytest
from playwright.sync_api import expect

from runs.corrections.terms import retire_task
from tests.factories import make_profile, make_suite, outcomes, publish
from tests.pages.reading import csv_of, html_of, main_text, texts
from tests.pages.test_browser import drawn

PAGE = "/boards/demo/"
TASKS = [{"key": f"key-{n}", "id": f"{n:02}", "category": "AB"[n > 4]} for n in range(1, 9)]
# Each with its harness, its results and what one attempt costs.
FIELD = {
    "plum": ("Loom", "PPPPPPPF", 3),
    "pear": ("Loom", "PPPFPPFF", 1),
    "fig": ("Reed", "PPFFPFFF", 0.5),
    "lime": ("Loom", "PFFFFFFF", 2),
}
SHOWN = ["pear", "lime", "plum"]


@pytest.fixture
def version(db):
    made = make_suite(tasks=TASKS)
    for name, (harness, letters, cost) in FIELD.items():
        make_profile(name, harness=harness)
        # The cheapest ran most often, so its total is the highest.
        rows = outcomes(name, letters, cost_usd=cost, total_tokens=100, wall_seconds=cost)
        publish(rows * (9 if name == "pear" else 2))
    return made


def choose(page, menu, choice):
    page.locator(f"#{menu}-menu summary").click()
    page.locator(f"#{menu}-menu").get_by_role("link", name=choice, exact=True).click()


def assert_follows(page):
    """Whatever lists configurations on this page lists those in view, in their order."""
    expect(page.locator(".chosen summary")).to_have_text(
        ["Category: A", "Harness: Loom", "Sort: Lowest cost"]
    )
    lists = 0
    for table in page.locator("table:has(a.profile)").all():
        assert table.locator("a.profile code").all_text_contents() == SHOWN
        lists += 1
    for chart in page.locator("[data-chart]").all():
        name = chart.get_attribute("id")
        data = json.loads(page.locator(f"#{name}-data").text_content())
        assert [each["profile"] for each in data.get("points") or data["curves"]] == SHOWN
        if "points" in data:
            expect(drawn(page, name.removesuffix("-chart")).locator(".point")).to_have_count(3)
    for link in page.locator(".downloads a[href^='/api/']").all():
        download = page.request.get(link.get_attribute("href"))
        named = re.findall(r"\b(plum|pear|fig|lime)\b", _rows_of(download))
        assert list(dict.fromkeys(named)) == SHOWN, download.url
        assert not re.search(r'"05"|,05,', download.text()), download.url
        lists += 1
    assert lists >= 2, page.url


def _rows_of(download):
    if "csv" in download.headers["content-type"]:
        return str([row["profile"] for row in csv.DictReader(download.text().splitlines())])
    found = download.json()
    return str(found.get("rows", found) if isinstance(found, dict) else found)


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_every_view_follows_through_tabs_back_and_reload(site_page, version):
    page = site_page()
    page.goto(PAGE)
    for menu, choice in (("harness", "Loom"), ("sort", "Lowest cost"), ("category", "A")):
        choose(page, menu, choice)
    assert_follows(page)
    expect(page.locator("#ranking .passed").first).to_have_text("27/36")
    page.reload()
    assert_follows(page)
    choose(page, "harness", "Reed")
    page.go_back()
    assert_follows(page)
    for tab in ("Tasks", "Cost and time", "Categories", "Reliability", "Outcomes", "Ranking"):
        page.locator(".tabs").get_by_role("link", name=tab).click()
        assert_follows(page)
    page.locator(".tabs").get_by_role("link", name="Share").click()
    assert re.findall(r"Model (\w+)", page.locator("#markdown").inner_text()) == SHOWN
    for picture in page.locator(".gallery img").all():
        drawing = page.request.get(picture.get_attribute("src")).text().partition("</title>")[2]
        assert set(re.findall(r"Model (\w+)", drawing)) == set(SHOWN)


@pytest.mark.django_db(transaction=True)
def test_ticked_rows_are_compared_or_shown_alone_without_javascript(site_page, version):
    page = site_page(java_script_enabled=False)
    page.goto(f"{PAGE}?category=A")
    for name in ("plum", "lime"):
        page.get_by_role("checkbox", name=name).check()
    page.get_by_role("button", name="Compare two").click()
    assert page.url.endswith("/compare/?category=A&a=plum&b=lime")
    page.get_by_role("link", name="for just these two").click()
    expect(page.locator(".matrix thead code")).to_have_text(["plum", "lime"])
    page.goto(f"{PAGE}reliability/")
    page.get_by_role("checkbox", name="fig").check()
    page.get_by_role("button", name="Show only these").click()
    expect(page.locator("#curves .legend a")).to_have_text(["Model fig"])


def test_cost_is_shown_and_sorted_per_attempt_and_the_released_sort_stays(client, version):
    def order(sort):
        return [
            row["profile"] for row in client.get(f"/api/v1/boards/demo?sort={sort}").json()["rows"]
        ]

    assert order("cost_per_attempt") == ["fig", "pear", "lime", "plum"]
    assert order("cost") == ["fig", "lime", "plum", "pear"]
    assert texts(html_of(client.get(PAGE)), ".measure.cost") == ["$3.00", "$1.00", "$0.50", "$2.00"]


def test_links_to_other_revisions_keep_the_page_and_the_pair(client, version):
    page = html_of(client.get(f"{PAGE}compare/?revision=3&harness=Loom&a=plum&b=pear"))
    assert page.css_first(".notice a").attrs["href"] == f"{PAGE}compare/?harness=Loom&a=plum&b=pear"
    page = html_of(client.get(f"{PAGE}tasks/?order=hardest&only=fig"))
    assert (
        page.css_first(".share").attrs["href"] == f"{PAGE}tasks/?revision=4&only=fig&order=hardest"
    )
    assert texts(page, ".matrix tbody th a")[0] == "03"


def test_different_downloads_have_different_names(client, version):
    views = ["", "category=A", "category=B", "attempts=best", "harness=Loom", "revision=2"]
    files = ["ranking.csv", "cells.csv", "cells.json", "tradeoffs.csv", "outcomes", "reliability"]
    addresses = [f"/api/v1/boards/demo/{file}?{view}" for file in files for view in views]
    assert len({client.get(each)["Content-Disposition"] for each in addresses}) == len(addresses)


def test_each_view_has_a_csv_with_the_figures_of_its_json(client, version):
    def first(view):
        return csv_of(client.get(f"/api/v1/boards/demo/{view}.csv"))[0]

    assert (first("ranking")["profile"], first("ranking")["rate"]) == ("plum", "0.875")
    assert first("tradeoffs")["cost_usd_per_attempt"] == "3.0"
    assert (first("categories")["category"], first("categories")["rate"]) == ("A", "1.0")
    assert first("reliability")["pass_hat_2"] == "0.875"
    assert first("outcomes")["causes_not_given"] == "2"


def test_notices_speak_of_their_own_version_and_a_badge_outlives_one(client, version):
    make_suite(tasks=TASKS, version="2")
    publish(outcomes("plum", "F" * 8))
    old = main_text(client.get(f"{PAGE}?revision=4"))
    assert "the latest of this version so far" in old
    assert "has a newer version" in old
    outdated = html_of(client.get(f"{PAGE}?revision=3")).css_first(".notice a")
    assert outdated.attrs["href"] == f"{PAGE}?version=1"
    assert "0.0%" in client.get(f"{PAGE}badges/plum.svg").text
    assert "(version 1)" in client.get(f"{PAGE}badges/pear.svg").text


def test_a_retired_tasks_page_says_so(client, version):
    retire_task(version, "03", None, "It had two answers.")
    assert "This task is retired" in main_text(client.get(f"{PAGE}tasks/03/"))
    assert "retired" in client.get("/api/v1/boards/demo/tasks/03").json()["detail"]


def test_a_pairs_counts_are_those_of_its_list_with_groups(client, db):
    make_suite(tasks=[task | {"group": "same"} if n < 3 else task for n, task in enumerate(TASKS)])
    publish(outcomes("plum", "PPPPFFFF") + outcomes("pear", "FFPFPFFF"))
    page = html_of(client.get(f"{PAGE}compare/?a=plum&b=pear"))
    assert texts(page, ".pair-counts dd")[:2] == ["2", "1"]
    assert texts(page, ".task-chips li") == [
        "04 100% · 0%",
        "01 + 02 + 03 100% · 33%",
        "05 0% · 100%",
    ]
