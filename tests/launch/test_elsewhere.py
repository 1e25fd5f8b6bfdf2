"""Pictures, tables to copy, the feed and the lists."""

import struct
from datetime import date
from itertools import product
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from heldout.boards.wording import shortened
from heldout.stats.rates import mean_of_rates
from heldout.suites.model_cards import ModelSpec
from leaderboard.boards import build
from runs.model_cards import set_models
from tests.factories import make_profile, make_suite, outcomes, publish
from tests.pages.reading import html_of, main_text, texts, words_in

HOSTILE = "<b>A|B</b> & [x](y) 100% $_{\\"


@pytest.fixture
def board(db):
    make_suite(title=HOSTILE, about="# Why\n**Bold** <b>raw</b> ![i](/x.png) [j](javascript:f())")
    make_profile(model=HOSTILE)
    publish(outcomes("alpha", "PPF", cost_usd=2) + outcomes("beta", "PFF", cost_usd=1))


def test_a_picture_has_its_title_intervals_date_and_source(client, board, settings):
    settings.SITE_URL = "https://evals.example.org"
    ranking, cost = (words_in(client.get(f"/boards/demo/{name}.svg")) for name in ("chart", "cost"))
    assert {"66.7%", "20.8–93.9%", "beta"} <= set(ranking)
    assert {"beta", "$1", "$2"} <= set(cost)
    for words in (ranking, cost):
        assert words[0] == HOSTILE
        assert words[3].startswith(
            "Source: Heldout, evals.example.org/boards/demo/ · Version 1, revision 1, "
        )


@pytest.mark.parametrize(("name", "size"), [("chart", (2400, 1350)), ("preview", (1200, 630))])
def test_a_png_has_its_size(client, board, name, size):
    assert struct.unpack(">8x8xII", client.get(f"/boards/demo/{name}.png").content[:24]) == size


@given(
    st.text("ab-", max_size=60),
    st.sets(st.text("xy", max_size=6), min_size=2),
    st.text("ab-", max_size=60),
)
def test_names_that_differ_in_the_middle_stay_different(start, middles, end):
    short = shortened({middle: start + middle + end for middle in middles}, 30)
    assert len(set(short.values())) == len(middles)
    assert max(map(len, short.values())) <= 30


def test_names_stay_text_in_markdown_latex_and_about(client, board):
    page = html_of(client.get("/boards/demo/share/"))
    table = LexborHTMLParser(
        MarkdownIt().enable("table").render(page.css_first("#markdown").text())
    )
    assert texts(table, "tbody tr:first-child td") == [
        "1",
        HOSTILE,
        "66.7%",
        "20.8–93.9%",
        "3",
        "$2.00",
    ]
    escaped = r"\textless{}b\textgreater{}A\textbar{}B\textless{}/b\textgreater{}"
    escaped += r" \& [x](y) 100\% \$\_\{\textbackslash{}"
    assert rf"1 & {escaped} & 66.7\% & 20.8--93.9\%" in page.css_first("#latex").text()
    citation = page.css_first("#bibtex").text()
    assert citation.count("{") == citation.count("}")
    assert "/boards/demo/?revision=1" in citation
    about = html_of(client.get("/boards/demo/")).css_first("#about .prose")
    assert (texts(about, "h3"), texts(about, "strong")) == (["Why"], ["Bold"])
    assert not about.css("b, img, a[href^=javascript]")


def test_the_feed_and_the_sitemap_are_xml_with_whole_addresses(client, board, settings):
    settings.SITE_URL = "https://evals.example.org"
    feed = ElementTree.fromstring(client.get("/boards/demo/history.atom").content)
    newest = feed.find("{*}entry")
    assert (
        newest.findtext("{*}title")
        == f"Published 6 attempts from the site’s owner, for {HOSTILE}, beta."
    )
    assert newest.find("{*}link").get("href") == "https://evals.example.org/boards/demo/?revision=1"
    assert len({entry.findtext("{*}id") for entry in feed.findall("{*}entry")}) == 2
    places = [
        node.text
        for node in ElementTree.fromstring(client.get("/sitemap.xml").content).findall(".//{*}loc")
    ]
    assert "https://evals.example.org/boards/demo/" in places
    assert {client.get(place.removeprefix(settings.SITE_URL)).status_code for place in places} == {
        200
    }
    assert "Sitemap: https://evals.example.org/sitemap.xml" in client.get("/robots.txt").text


def test_only_the_embed_may_be_framed(client, board):
    for page, may in (("embed/", True), ("", False), ("share/", False)):
        response = client.get(f"/boards/demo/{page}")
        assert ("X-Frame-Options" not in response) == may
        assert ("frame-ancestors" not in response["Content-Security-Policy"]) == may


def test_models_are_combined_only_over_the_suites_that_all_share(client, db):
    results = {
        "one": {"plum": "PPPP", "pear": "PPFF", "fig": "PFFF"},
        "two": {"plum": "PPFF", "pear": "PFFF"},
    }
    for slug, by_model in results.items():
        make_suite(slug, 4)
        publish([row for name, it in by_model.items() for row in outcomes(name, it)], slug)
    everyone = client.get("/api/v1/overview").json()
    assert (everyone["shared_suites"], {row["combined"] for row in everyone["rows"]}) == (
        ["one"],
        {None},
    )
    two = client.get("/api/v1/overview?model=plum&model=pear").json()
    assert [(row["name"], row["combined"]["rate"]) for row in two["rows"]] == [
        ("plum", 0.75),
        ("pear", 0.375),
    ]
    assert texts(html_of(client.get("/")), ".combined strong") == ["75.0%", "37.5%"]
    assert [each["slug"] for each in client.get("/api/v1/boards").json()["boards"]] == [
        "one",
        "two",
    ]


def test_a_combined_interval_adds_each_sides_error_in_squares():
    mean, interval = mean_of_rates([0.5, 0.9], [(0.2, 0.55), (0.5, 1.02)])
    assert (mean, *interval) == pytest.approx((0.7, 0.7 - 0.5 / 2, 0.7 + 0.13 / 2))


def test_a_board_that_cannot_be_built_leaves_the_home_page_standing(client, board, monkeypatch):
    make_suite("sound", title="Sound")
    real = build.build_board

    def failing(selection, state):
        if selection.slug == "demo":
            raise MemoryError
        return real(selection, state)

    monkeypatch.setattr(build, "build_board", failing)
    assert texts(html_of(client.get("/")), ".board-list h2") == ["Sound", "demo"]


def test_the_frontier_over_time_holds_each_new_best(client, db):
    make_suite(tasks=4)
    field = {"old": ("PPFF", 1), "weak": ("PFFF", 2), "new": ("PPPP", 3), "undated": ("PPPF", None)}
    for name, (letters, month) in field.items():
        publish(outcomes(name, letters))
        set_models([ModelSpec(model=name, released=month and date(2026, month, 1))])
    rows = client.get("/api/v1/boards/demo/progress").json()["rows"]
    assert [row["profile"] for row in rows if row["on_frontier"]] == ["new", "old"]
    page = main_text(client.get("/boards/demo/progress/"))
    assert "has risen by 50.0 points, from old (1 Jan 2026)" in page
    assert "No release date, so not drawn: undated" in page


def test_long_names_that_differ_in_two_places_stay_apart_in_both_pictures(client, db):
    make_suite()
    rows = []
    for size, harness in product(range(7), ("Loom", "Reed")):
        model = (
            f"made-up-organisation/plum-instruct-extended-context-{size}b-reasoning-high-preview"
        )
        name = make_profile(f"p{size}-{harness.lower()}", model=model, harness=harness)
        rows += outcomes(name, "PPF", cost_usd=1 + size)
    publish(rows)
    for picture in ("chart", "cost"):
        words = words_in(client.get(f"/boards/demo/{picture}.svg"))
        assert len({word for word in words if "b-re" in word and "via" in word}) == 14
