import gzip
import hashlib
import random

import pytest
from django.db import connection

from runs.models import Profile
from runs.profiles.registry import retire_profile
from tests.factories import make_profile, make_suite, outcomes, publish
from tests.pages.reading import html_of, main_text, texts

pytestmark = pytest.mark.django_db
BOARD = "/boards/demo/"


def test_an_empty_site_tells_its_owner_what_to_do(client):
    assert "heldout ingest results.csv --suite mine --create" in main_text(client.get("/"))


@pytest.mark.parametrize(
    ("letters", "on_board", "on_home"),
    [
        ("", "No results yet", "No results yet"),
        ("UUU", "on enough tasks to be ranked", "No configuration has run enough tasks"),
        ("PFP", "No other is ranked", "66.7%"),
    ],
)
def test_sparse_boards_read_sensibly(client, letters, on_board, on_home):
    make_suite()
    if letters:
        publish(outcomes("alpha", letters))
    assert on_board in main_text(client.get(BOARD))
    assert on_home in main_text(client.get("/"))


def test_profiles_with_the_same_name_show_their_ids(client):
    make_suite()
    models = {"a": "Aster", "b": "Aster", "c": "Birch"}
    publish([r for p in models for r in outcomes(make_profile(p, model=models[p]), "PFP")])
    assert texts(html_of(client.get(BOARD)), "#ranking .profile-id") == ["a", "b"]
    assert "any of the 3 could be best" in main_text(client.get("/"))


def test_a_wide_board_is_small_and_pages_in_both_directions(client):
    make_suite(tasks=500, rules={"min_coverage": 0.01})
    draw = random.Random(1).random
    rows = []
    for number in range(200):
        for row in outcomes(f"model-{number}-{draw()}", "P" * 25):
            row |= {"outcome": "passed" if draw() < 0.5 else "failed", "cost_usd": draw()}
            rows.append(row | {"total_tokens": int(draw() * 10**6), "wall_seconds": draw() * 900})
    publish(rows)
    assert len(client.get(BOARD, headers={"Accept-Encoding": "gzip"}).content) < 60_000

    page = html_of(client.get(BOARD, {"attempts": "best"}))
    ranking = texts(page, "#ranking tbody code")
    assert len(ranking) == 200
    parts = page.css(".heatmap .parts div")
    opened = html_of(client.get(parts[1].css("a")[19].attributes["href"]))
    assert texts(opened, ".matrix thead code") == ranking[12:24]
    assert texts(opened, ".pagers div > span")[0] == "Tasks 476–500 of 500"
    page = html_of(client.get(f"{BOARD}tasks/", {"attempts": "best"}))
    for onwards in (".pagers a:last-child", "#columns-menu a:nth-child(2)"):
        link = page.css_first(onwards).attributes["href"]
        page = html_of(client.get(link))
    assert "attempts=best" in link
    assert texts(page, ".matrix tbody th") == [str(n) for n in range(26, 51)]
    assert texts(page, ".matrix thead code") == ranking[12:24]
    assert "from 1 to 20" in main_text(client.get(BOARD, {"task_page": 21}), 404)


def test_a_profile_page(client):
    make_suite()
    make_profile(instructions="Be brief.", tools=["shell"], limits={"turns": 30}, provider="Acme")
    assert "no results on a listed board" in main_text(client.get("/profiles/alpha/"))
    publish(outcomes("alpha", "PFP"))
    text = main_text(client.get("/profiles/alpha/"))
    hashes = [hashlib.sha256(b"Be brief.").hexdigest(), Profile.objects.get().fingerprint]
    for expected in ["Acme", "shell", "turns = 30", "Demo", "66.7%", "Active", *hashes]:
        assert expected in text
    retire_profile("alpha")
    assert "This profile is retired" in main_text(client.get("/profiles/alpha/"))
    assert texts(html_of(client.get(BOARD)), "#ranking .tag") == ["retired"]


def test_a_profile_needs_no_standing(client):
    Profile.objects.create(id="bare", model="Bare")
    assert "Active" in main_text(client.get("/profiles/bare/"))


def test_the_methodology_is_the_manuals_page(client):
    page = html_of(client.get("/methodology/"))
    assert "The 95% interval" in texts(page, "h2")
    anchors = [link.attributes["href"] for link in page.css(".contents a")]
    assert anchors == [f"#{heading.id}" for heading in page.css("h2")]


@pytest.mark.parametrize(
    ("contact", "link"),
    [
        ("team@example.org", "mailto:team@example.org"),
        ("https://example.org/", "https://example.org/"),
        ("javascript:<b>x</b>", None),
    ],
)
def test_the_owner_names_the_site(client, settings, contact, link):
    settings.SITE_NAME, settings.SITE_CONTACT = "R&D <evals>", contact
    page = html_of(client.get("/"))
    assert texts(page, ".brand") == ["R&D <evals>"]
    links = [a.attributes["href"] for a in page.css("footer a")]
    assert links == [*filter(None, [link]), "/api/v1/docs"]
    assert not page.css("footer b")


@pytest.mark.parametrize("address", ["/x", "/boards/x/", "/boards/%00/", "/profiles/%00/"])
def test_an_unknown_address_gets_the_sites_own_404(client, address):
    assert "See all boards" in main_text(client.get(address), 404)


def test_an_error_on_a_board_leads_back_to_it(client):
    make_suite()
    assert "Back to the board" in main_text(client.get("/boards/demo/tasks/none/"), 404)
    assert "Back to the board" not in main_text(client.get("/boards/other/tasks/none/"), 404)


@pytest.mark.parametrize("address", ["/api/v1/", "/api/v1/x", "/api/v1/boards/x"])
def test_an_unknown_api_address_gets_json(client, address):
    response = client.get(address)
    assert (response.status_code, list(response.json())) == (404, ["detail"])


def test_a_refused_host_gets_the_400_page(client):
    assert "could not make sense" in main_text(client.get("/", headers={"Host": "a b"}), 400)


def test_the_500_page_and_the_health_check_need_no_database(client):
    def fail(*_):
        raise RuntimeError("internal detail")

    client.raise_request_exception = False
    with connection.execute_wrapper(fail):
        page, api, health = map(client.get, ["/", "/api/v1/boards/demo", "/healthz"])
    assert "Something went wrong" in main_text(page, 500)
    assert (api.status_code, health.status_code) == (500, 200)
    assert "internal detail" not in page.text + api.text


def test_plotly_is_compressed_and_cached_for_good(client):
    response = client.get("/vendor/plotly.min.js", headers={"Accept-Encoding": "gzip"})
    assert b"plotly.js" in gzip.decompress(response.content)[:100]
    assert "immutable" in response["Cache-Control"]
