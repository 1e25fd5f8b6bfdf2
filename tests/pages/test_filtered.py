"""Under a filter, every sentence is about the rows shown, and says so."""

import re
from datetime import date

import pytest
from playwright.sync_api import expect

from heldout.suites.model_cards import ModelSpec
from runs.model_cards import set_models
from tests.factories import make_profile, make_suite, outcomes, publish
from tests.pages.reading import html_of, main_text, text_of, texts, words_in

PAGE, API = "/boards/demo/", "/api/v1/boards/demo"
TASKS = [{"key": f"key-{n}", "id": f"{n:02}", "category": "AB"[n > 10]} for n in range(1, 21)]
# Made up. Each with its harness, its month of release, its results and what it captured.
FIELD = {
    "plum": ("Loom", 5, "P" * 20, {"cost_usd": 1, "total_tokens": 90}),
    "pear": ("Reed", 1, "P" * 13 + "F" * 7, {"total_tokens": 70}),
    "fig": ("Reed", 2, "P" * 12 + "F" * 8, {"total_tokens": 50}),
    "lime": ("Reed", 3, "P" + "F" * 19, {"total_tokens": 30}),
    "sloe": ("Kiln", 4, "PF", {}),
}
TABS = ["", "tasks/", "tasks/20/", "compare/", "tradeoffs/", "categories/", "reliability/"]
TABS += ["outcomes/", "progress/", "share/", "embed/"]
ROUTES = ["", "/tradeoffs", "/categories", "/reliability", "/outcomes", "/progress", "/effects"]
FILTERS = {
    "harness=Reed": {"pear", "fig", "lime"},
    "organisation=Orchard&sort=-rank": {"pear", "fig"},
    "model=Model+fig": {"fig"},
    "reviewer=none": {"sloe"},
    "only=lime,sloe": {"lime", "sloe"},
    "harness=Kiln&model=Model+fig": set(),
}


def make_board(slug="demo", names=FIELD):
    make_suite(slug, tasks=TASKS)
    models, rows = [], []
    for day, (name, (harness, month, letters, usage)) in enumerate(FIELD.items(), 1):
        if name in names:
            make_profile(name, harness=harness, reviewer="none" if name == "sloe" else None)
            maker = "Orchard" if name in ("pear", "fig") else "Grove"
            released = date(2026, month, 1)
            models.append(ModelSpec(model=f"Model {name}", released=released, organisation=maker))
            finished = f"2026-06-{day:02}T12:00:00Z"
            rows += outcomes(name, letters, finished_at=finished, **usage)
    if rows:
        set_models(models)
        publish(rows, slug)


@pytest.fixture
def board(db):
    make_board()


def named_in(text):
    return set(re.findall(rf"\b({'|'.join(FIELD)})\b", text))


def test_no_tab_picture_preview_or_json_names_a_row_that_is_not_shown(client, board):
    for query, shown in FILTERS.items():
        for tab in TABS:
            page = html_of(client.get(f"{PAGE}{tab}?{query}"))
            for chooser in page.css(".menus, select"):
                chooser.decompose()
            said = [node.attrs["content"] for node in page.css("meta[name*=description]")]
            said.append(page.css_first("main").text(separator=" "))
            # With no rows, a sentence may still repeat the filter.
            assert named_in(" ".join(said)) <= (shown or {"fig"}), (tab, query)
        for picture in ("chart", "cost"):
            drawn = client.get(f"{PAGE}{picture}.svg?{query}").text
            assert named_in(drawn) <= (shown or {"fig"}), (picture, query)
        for route in ROUTES:
            found = client.get(f"{API}{route}?{query}").json()
            assert found.pop("filters"), (route, query)
            assert named_in(str(found)) <= shown, (route, query)


def test_every_headline_says_which_rows_and_tasks_it_is_about(client, board):
    scopes = {
        "harness=Reed": "Among the 3 configurations shown, ",
        "only=sloe": "With only one configuration shown, ",
        "category=B": "In the category B, ",
        "category=B&only=fig,lime": "In the category B, among the 2 configurations shown, ",
    }
    for query, scope in scopes.items():
        for tab in (
            "",
            "compare/",
            "tradeoffs/",
            "reliability/",
            "outcomes/",
            "progress/",
            "embed/",
        ):
            (headline,) = texts(html_of(client.get(f"{PAGE}{tab}?{query}")), ".verdict")
            assert headline.startswith((scope, f"{scope[:-2]}: Best ")), (tab, query)
    for tab in ("categories/", "tasks/20/"):
        (headline,) = texts(html_of(client.get(f"{PAGE}{tab}?harness=Reed")), ".verdict")
        assert "configurations shown" in headline
    assert "shown" not in texts(html_of(client.get(f"{PAGE}?sort=name")), ".verdict")[0]


@pytest.mark.parametrize("query", list(FILTERS)[:5])
def test_the_summary_is_that_of_a_board_with_only_those_rows(client, board, query):
    make_board("alone", FILTERS[query])
    found, alone = (client.get(url).json() for url in (f"{API}?{query}", "/api/v1/boards/alone"))
    for summary in (found, alone):
        del summary["verdict"]["text"], summary["health"]["uneven_coverage"]
    for field in ("verdict", "health", "smallest_difference", "first_run", "last_run"):
        assert found[field] == alone[field], field


def test_a_filter_that_matches_nothing_says_that_alone(client, board):
    query = "harness=Kiln&model=Model+fig"
    for tab in TABS[:-1]:
        page = html_of(client.get(f"{PAGE}{tab}?{query}"))
        assert texts(page, "main .notice, main .verdict, main section") == [
            "No configuration matches all of these filters. Show all 5"
        ], tab
        assert page.css_first(".notice a").attrs["href"] == PAGE + tab
    nothing = "No configuration matches all of these filters."
    assert nothing in main_text(client.get(f"{PAGE}embed/?{query}"))
    assert nothing in words_in(client.get(f"{PAGE}chart.svg?{query}"))
    assert client.get(f"{API}?{query}").json()["verdict"]["text"] == nothing
    assert "Revision 1" in main_text(client.get(f"{PAGE}history/?{query}"))
    pair = main_text(client.get(f"{PAGE}compare/?{query}&a=plum&b=lime"))
    assert "Filters do not change a comparison" in pair
    assert "is ahead of" in pair


def test_a_filter_takes_no_mark_off_a_row(client, board):
    page = html_of(client.get(f"{PAGE}?only=sloe"))
    assert texts(page, ".marks a") == ["uneven coverage"]
    assert "1 configuration shown has no result on tasks that others on the board do" in text_of(
        page.body
    )


@pytest.mark.django_db(transaction=True)
def test_a_visitor_filters_and_reads_each_tab(site_page, board):
    page = site_page()
    page.goto(PAGE)
    page.locator("#harness-menu summary").click()
    page.locator("#harness-menu").get_by_role("link", name="Reed").click()
    expect(page.locator("#verdict")).to_have_text(
        "Among the 3 configurations shown: Best Model pear, 65.0% Not clearly ahead of Model fig. "
        "Best value Model fig, 60.0% at 50 tokens an attempt Fewest tokens of the 2 contenders."
    )
    expect(page.locator("#ranking tr", has_text="best value")).to_contain_text("Model fig")
    expect(page.locator("#guide")).to_contain_text("Cost and time were not captured in this view")
    expect(page.locator("#health")).to_contain_text("7 tasks that nobody shown passes")
    said = {
        "Cost and time": "Not captured for any ranked configuration in this view: cost and time.",
        "Over time": "Among the 3 configurations shown, no later model has beaten Model pear",
        "Reliability": "Cost was not captured in this view",
    }
    for tab, sentence in said.items():
        page.locator(".tabs").get_by_role("link", name=tab).click()
        expect(page.locator("main")).to_contain_text(sentence)
    page.goto(f"{PAGE}tradeoffs/?harness=Kiln")
    expect(page.locator(".verdict")).to_contain_text("one configuration shown, nothing is ranked")
