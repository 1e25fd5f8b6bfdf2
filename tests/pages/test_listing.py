"""Sorting and filtering the ranking, and taking it away."""

import pytest
from defusedxml import ElementTree

from leaderboard.rendering import page_cache
from tests.factories import make_profile, make_suite, outcomes, publish
from tests.pages.reading import html_of, main_text, texts

API, PAGE = "/api/v1/boards/demo", "/boards/demo/"
MARKUP = '<a href="/x">"A"&amp;</a>'


@pytest.fixture(autouse=True)
def board(db):
    make_suite(tasks=4)
    publish(
        outcomes(make_profile("a", model="Aster", harness="Loom"), "PPPP", cost_usd=2)
        + outcomes(make_profile("b", model=MARKUP, harness="Loom", reviewer="none"), "PPPF")
        + outcomes(make_profile("c", model="Aster", harness="Reed"), "PPFF", cost_usd=1)
        + outcomes(make_profile("d", model="Dill"), "P", cost_usd=3)
    )


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"sort": "cost"}, "cabd"),
        ({"sort": "-cost"}, "acbd"),
        ({"sort": "rate"}, "cbad"),
        ({"sort": "tokens"}, "abcd"),
        ({"model": "Aster", "sort": "-rank"}, "ca"),
        ({"harness": "Loom", "reviewer": "none"}, "b"),
        ({"model": "Dill", "harness": "Loom"}, ""),
    ],
)
def test_rows_follow_the_query_and_keep_their_ranks(client, query, expected):
    ranks = {"a": 1, "b": 2, "c": 3, "d": None}
    rows = client.get(API, query).json()["rows"]
    assert [(row["profile"], row["rank"]) for row in rows] == [(p, ranks[p]) for p in expected]
    page = html_of(client.get(PAGE, query))
    assert texts(page, "#ranking tbody code") == texts(page, ".matrix thead code") == [*expected]


def test_links_and_forms_keep_the_view(client):
    view = "attempts=best&model=Aster&sort=tasks"
    page = html_of(client.get(f"{PAGE}?{view}"))
    heading = page.css_first("[aria-sort=ascending] a").attributes["href"]
    assert heading == f"{PAGE}?attempts=best&model=Aster&sort=-tasks"
    links = page.css(".tabs a, .matrix tbody th a, #downloads a")
    assert {link.attributes["href"].partition("?")[2] for link in links} == {view}
    assert [field.attributes["value"] for field in page.css("[type=hidden]")] == [
        "best",
        "Aster",
        "tasks",
    ]
    assert texts(page, ".chosen summary") == [
        "Count: Best of 3",
        "Model: Aster",
        "Sort: Fewest tasks",
    ]
    assert MARKUP in texts(page, "#model-menu a")


@pytest.mark.parametrize(
    ("name", "status", "hint"), [("sort", 400, "'rank'"), ("harness", 404, "'Loom', 'Reed'")]
)
def test_an_unknown_value_is_explained_and_not_cached(client, name, status, hint):
    page = main_text(client.get(PAGE, {name: "guess"}), status)
    detail = client.get(API, {name: "guess"}).json()["detail"]
    assert hint in detail
    assert detail in page
    assert "guess" not in page
    assert len(page_cache.PAGES) == 0


def test_a_badge_gives_rate_interval_and_range_and_names_stay_text(client):
    response = client.get(f"{PAGE}badges/b.svg")
    assert response["Content-Type"].startswith("image/svg+xml")
    found = [node.text for node in ElementTree.fromstring(response.content).findall(".//{*}text")]
    assert found == ["Demo", MARKUP, "75.0% (30.1–95.4%) · rank 1–3 of 3"]
    assert "unranked" in client.get(f"{PAGE}badges/d.svg").text
    assert "no such profile" in main_text(client.get(f"{PAGE}badges/e.svg"), 404)


@pytest.mark.parametrize("site", ["", "https://evals.example.org"])
def test_absolute_links_come_from_the_setting_alone(client, settings, site):
    settings.SITE_URL = site
    verdict = client.get(API).json()["verdict"]["text"]
    for address in (PAGE, f"{PAGE}history/"):
        page = html_of(client.get(address, headers={"Host": "made-up.test"}))
        tags = {t.attributes["property"]: t.attributes["content"] for t in page.css("[property]")}
        assert tags["og:description"] == verdict
        assert tags["og:image"] == f"{site}{PAGE}preview.png"
        assert tags.get("og:url") == (site + address if site else None)
    start = site or "https://THIS-SITE"
    assert texts(html_of(client.get("/profiles/a/")), "#badges pre") == [
        f"[![a on demo]({start}{PAGE}badges/a.svg)]({start}{PAGE})"
    ]
