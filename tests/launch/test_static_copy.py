"""`heldout build`."""

import json
import re
from datetime import timedelta
from urllib.parse import unquote, urlsplit

import pytest
from django.utils import timezone
from playwright.sync_api import expect
from selectolax.lexbor import LexborHTMLParser

from heldout.faults import Refused
from leaderboard.cli.example_boards import load_examples
from leaderboard.rendering import layout
from leaderboard.static_copy.crawling import Crawl
from leaderboard.static_copy.folder import write_copy
from runs.access.visibility import set_visibility
from runs.corrections.terms import change_embargo
from tasks.models import SuiteVersion
from tests.factories import make_suite, outcomes, publish
from tests.fixtures.files import serving
from tests.pages.reading import texts
from tests.pages.test_browser import drawn, watch
from tests.routes.planting import MARKER, plant

pytestmark = pytest.mark.django_db

BASE = "https://example.org/evals"


def build(folder, url=BASE):
    write_copy(folder, Crawl(url, folder).files())
    return {
        path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()
    }


def assert_nothing_is_dead(folder):
    pages = {path: LexborHTMLParser(path.read_text()) for path in folder.rglob("*.html")}
    for path, page in pages.items():
        assert not page.css("form, select, input, script[type=module]"), path
        places = [node.attrs.get("href") or node.attrs["src"] for node in page.css("[href], [src]")]
        places += [
            node.attrs["content"] for node in page.css("[property='og:image'], [property='og:url']")
        ]
        for place in set(places):
            link = urlsplit(place.removeprefix(f"{BASE}/"))
            if link.scheme:
                continue
            assert not link.query, (path, place)
            assert not link.path.startswith("/"), (path, place)
            start = folder if place.startswith(BASE) else path.parent
            target = (start / unquote(link.path)).resolve() if link.path else path
            target /= "index.html" if place.startswith(BASE) and place.endswith("/") else ""
            assert target.is_file(), (path, place)
            assert not link.fragment or pages[target].css(f"[id='{link.fragment}']"), (path, place)


@pytest.mark.slow
def test_the_examples_work_under_a_sub_path_and_from_disk(client, page, tmp_path):
    load_examples()
    files = build(folder := tmp_path / "evals")
    assert_nothing_is_dead(folder)
    for listed in client.get("/api/v1/boards").json()["boards"]:
        slug = listed["slug"]
        live = client.get(f"/api/v1/boards/{slug}").json()
        assert json.loads(files[f"api/v1/boards/{slug}.json"].read_text()) == live
        shown = LexborHTMLParser(files[f"boards/{slug}/index.html"].read_text())
        rates = [float(text[:-1]) / 100 for text in texts(shown, "#ranking td.rate strong")]
        assert rates == pytest.approx([row["rate"] for row in live["rows"]], abs=0.00051)

    errors, requests = watch(page)
    page.on("response", lambda response: response.status < 400 or errors.append(response.url))
    with serving(tmp_path) as origin:
        for start in (f"{origin}/evals/", (folder / "index.html").as_uri()):
            page.goto(start)
            page.locator(".board-list").get_by_role("link", name="helpdesk").click()
            drawn(page, "cost")
            page.locator("#ranking thead").get_by_role("link", name="Cost").first.click()
            costs = [
                float(text.split()[0][1:])
                for text in page.locator("tr:not(.unranked) .cost:not(.unknown)").all_inner_texts()
            ]
            assert costs == sorted(costs)
            page.locator("#category-menu summary").click()
            page.locator("#category-menu a").nth(1).click()
            page.locator(".verdict-notes a").first.click()
            expect(page.locator(".pair-summary")).to_be_visible()
            for tab, chart in (("Reliability", "any"), ("Over time", "release"), ("Share", None)):
                page.locator(".tabs").get_by_role("link", name=tab).click()
                expect(page.locator("#category-menu.chosen")).to_be_visible()
                assert not chart or drawn(page, chart)
            assert page.locator(".gallery img").first.evaluate(
                "image => image.decode().then(() => true)"
            )
    assert errors == []
    assert all(url.startswith((f"{origin}/evals/", folder.as_uri())) for url in requests)


def test_it_holds_no_secret_and_no_board_that_is_not_listed(tmp_path):
    plant()
    for slug in ("private", "unlisted"):
        make_suite(f"{MARKER}-{slug}", visibility=slug)
        publish(outcomes(f"{MARKER}-{slug}", "PPF"), f"{MARKER}-{slug}")
    make_suite(version=f"{MARKER}-next", tasks=["other"], visibility="private")
    files = build(tmp_path)
    assert_nothing_is_dead(tmp_path)
    wanted = ["chart.png", "history.atom", "badges/alpha.svg", "tasks/02/index.html"]
    assert {"sitemap.xml", ".nojekyll", *(f"boards/demo/{name}" for name in wanted)} <= set(files)
    assert [name for name, path in files.items() if MARKER.encode() in path.read_bytes()] == []


@pytest.mark.slow
def test_pages_do_not_multiply(tmp_path):
    tasks = [{"key": f"key-{n}", "id": f"{n:02}", "category": "ab"[n % 2]} for n in (1, 2, 3, 4)]
    names = [f"plum-{n}" for n in range(30)]
    make_suite(tasks=tasks)
    for run in ("first", "second"):
        publish([row for name in names for row in outcomes(name, "PFPF", run=run)])
    files = build(tmp_path)
    assert_nothing_is_dead(tmp_path)
    [task] = [path for name, path in files.items() if name.startswith("boards/demo/tasks/01/")]
    shown = LexborHTMLParser(task.read_text())
    assert len(shown.css(".task-cells tbody tr")) == 30
    assert len(shown.css(".task-attempts tbody tr")) == 60
    assert sum(name.startswith("api/v1/boards/demo/attempts") for name in files) == 3 * 2
    # The leader against each other row, and for each category only the pairs that it shows.
    assert 30 <= sum(name.startswith("boards/demo/compare/") for name in files) <= 30 + 2 * 12


@pytest.mark.slow
def test_a_category_is_kept_through_a_task_and_compare_has_a_chooser(page, tmp_path):
    make_suite(
        tasks=[{"key": f"key-{n}", "id": f"0{n}", "category": "ab"[n % 2]} for n in (1, 2, 3)]
    )
    publish(outcomes("alpha", "PPP") + outcomes("beta", "PFF") + outcomes("gamma", "FFF"))
    files = build(tmp_path)
    assert sum(name.startswith("boards/demo/tasks/01/") for name in files) == 1
    page.goto(files["boards/demo/index.html"].as_uri())
    page.locator("#category-menu summary").click()
    page.locator("#category-menu").get_by_role("link", name="b", exact=True).click()
    page.locator(".matrix tbody th").get_by_role("link", name="01").click()
    page.get_by_role("link", name="Next task").click()
    expect(page.locator(".task-heading")).to_contain_text("Task 03 2 of 2 tasks")
    expect(page.locator("#category-menu summary")).to_have_text("Category: b")
    page.locator(".tabs").get_by_role("link", name="Compare").click()
    page.locator("#pair-menu summary").click()
    page.locator("#pair-menu").get_by_role("link", name="beta").click()
    expect(page.locator(".verdict")).to_contain_text("In the category b")
    page.get_by_role("link", name="Choose another pair").click()
    expect(page.locator("#pair-menu")).to_be_visible()
    page.goto(files["boards/demo/tasks/01/index.html"].as_uri())
    expect(page.locator(".task-heading")).to_contain_text("1 of 3 tasks")


def test_a_second_build_takes_out_what_turned_private_and_touches_nothing_else(tmp_path):
    version = make_suite()
    (tmp_path / "CNAME").write_text("example.org")
    assert "boards/demo/index.html" in build(tmp_path, "")
    set_visibility(version, "private")
    files = build(tmp_path, "")
    assert not (tmp_path / "boards").exists()
    assert files["CNAME"].read_text() == "example.org"


def test_a_pair_that_an_embargo_withholds_does_not_stop_the_build(tmp_path):
    keys = [f"{MARKER}-key-{n}" for n in range(1, 6)]
    version = make_suite(tasks=[{"key": key, "prompt": f"{MARKER}-prompt"} for key in keys])
    rows = outcomes("alpha", "PPPP-") + outcomes("beta", "-PFFF")
    publish([row | {"task": f"{MARKER}-{row['task']}", "answer": MARKER} for row in rows])
    change_embargo(version, "hidden", None, "No tuning.")
    files = build(tmp_path)
    assert [name for name, path in files.items() if MARKER.encode() in path.read_bytes()] == []
    pairs = [path for name, path in files.items() if "/compare/index-" in name]
    assert any("share fewer than 5 tasks" in path.read_text() for path in pairs)
    assert_nothing_is_dead(tmp_path)


def test_it_overwrites_no_file_of_somebody_elses(db, tmp_path):
    (tmp_path / "index.html").write_text("Mine")
    with pytest.raises(Refused, match=r"index\.html is in the way"):
        build(tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("index.html", "Mine")
    ]


def contents(folder):
    return {name: path.read_bytes() for name, path in build(folder).items()}


def rewritten(folder, change):
    """The files that a rebuild writes after the change. It must end as a first build would."""
    before = {name: path.stat().st_ino for name, path in build(folder / "kept").items()}
    change()
    after = {name: path.stat().st_ino for name, path in build(folder / "kept").items()}
    assert contents(folder / "kept") == contents(folder / "fresh")
    return {name for name in after if before.get(name) != after[name]}


@pytest.fixture
def two_boards():
    for slug in ("still", "moving"):
        make_suite(slug)
        publish(outcomes(f"on-{slug}", "PPF") + outcomes("on-both", "PFF"), slug)


def test_a_rebuild_redoes_only_the_board_that_changed(two_boards, tmp_path):
    written = rewritten(tmp_path, lambda: publish(outcomes("late", "PPP"), "moving"))
    wanted = ["", "boards/moving/", "profiles/late/", "profiles/on-both/", "profiles/on-moving/"]
    assert {f"{each}index.html" for each in wanted} <= written
    assert [name for name in written if "still" in name and "on-both" not in name] == []


def test_a_new_day_changes_only_a_board_whose_embargo_it_ends(two_boards, tmp_path, monkeypatch):
    later = timezone.now() + timedelta(days=3)
    version = SuiteVersion.objects.get(suite__slug="moving")
    change_embargo(version, later.date() - timedelta(days=1), None, "No tuning.")
    written = rewritten(tmp_path, lambda: monkeypatch.setattr(timezone, "now", lambda: later))
    assert "boards/moving/tasks/01/index.html" in written
    assert "boards/still/index.html" not in written


def test_a_rebuild_sees_a_new_site_name(two_boards, tmp_path, settings):
    written = rewritten(tmp_path, lambda: setattr(settings, "SITE_NAME", "Plums"))
    assert "boards/still/index.html" in written


@pytest.mark.parametrize("name", ["boards/still/tasks/01/index.html", ".heldout-parts"])
def test_a_rebuild_repairs_a_damaged_file(two_boards, tmp_path, name):
    assert name in rewritten(tmp_path, lambda: (tmp_path / "kept" / name).write_text("{"))


@pytest.mark.slow
def test_a_large_copy_has_every_cell_and_says_where(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "CELLS_REPEATED", 0)
    tasks = [{"key": f"key-{n}", "id": f"{n:02}", "category": "ab"[n % 2]} for n in (1, 2, 3, 4)]
    make_suite(tasks=tasks)
    publish([row for n in range(30) for row in outcomes(f"plum-{n}", "PFPF")])
    files = build(tmp_path)
    assert_nothing_is_dead(tmp_path)
    pages = {n: LexborHTMLParser(p.read_text()) for n, p in files.items() if n.endswith(".html")}
    task = pages["boards/demo/tasks/01/index.html"]
    assert len(task.css(".task-cells tbody tr")) == 25
    assert "These are the leading 25 of 30. The table of tasks has them all." in task.text()

    def columns(is_abridged):
        tables = [page for name, page in pages.items() if "/tasks/index" in name]
        chosen = [it for it in tables if ("the whole table has all" in it.text()) == is_abridged]
        return {name for page in chosen for name in texts(page, ".matrix thead .model")}

    assert (len(columns(False)), len(columns(True))) == (30, 24)
    assert len(files["api/v1/boards/demo/attempts.csv"].read_text().splitlines()) == 1 + 30 * 4
    downloads = [name for name in files if re.match(r"api/.*/(cells|attempts)", name)]
    assert sorted(downloads) == [f"api/v1/boards/demo/{it}.csv" for it in ("attempts", "cells")]
