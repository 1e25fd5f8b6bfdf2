"""What leaves the site takes its small print with it, and an embed follows its board."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from runs.corrections.terms import retire_task
from runs.ledger.verifying import verify
from runs.models import Run
from tests.factories import make_profile, make_suite, outcomes, publish
from tests.pages.reading import html_of, main_text, texts, words_in

PAGE, API = "/boards/demo/", "/api/v1/boards/demo"


@pytest.fixture
def version(db):
    """Made up, and at revision 3. The leader is self-reported, and the second lacks a task."""
    made = make_suite(tasks=20, rules={"min_coverage": 0.5})
    for name, harness in (("plum", "Loom"), ("pear", "Loom"), ("fig", "Reed")):
        make_profile(name, harness=harness)
    publish(outcomes("plum", "P" * 19 + "F", cost_usd=2), reported=True)
    publish(outcomes("pear", "P" * 16 + "FFF", cost_usd=1))
    publish(outcomes("fig", "P" + "F" * 19, cost_usd=0.5))
    return made


def shared(client, query=""):
    """The text of each thing that the Share tab offers."""
    page = html_of(client.get(f"{PAGE}share/?{query}"))
    found = {name: page.css_first(f"#{name}").text() for name in ("markdown", "latex")}
    for name in ("chart", "cost"):
        found[name] = " ".join(words_in(client.get(f"{PAGE}{name}.svg?{query}")))
    return found | {"embed": main_text(client.get(f"{PAGE}embed/?{query}"))}


def test_each_carries_the_filter_the_rule_later_corrections_and_the_marks(client, version):
    retire_task(version, "01", None, "It leaked.")
    query = "revision=3&harness=Loom&attempts=latest"
    found = shared(client, query)
    preview = html_of(client.get(f"{PAGE}?{query}")).css_first("[property='og:description']")
    for name, text in (found | {"preview": preview.attrs["content"]}).items():
        assert "Filtered to harness Loom. Showing 2 of 3 configurations." in text, name
        assert "counting latest attempt" in text.lower(), name
        assert "has since been corrected, in revision 4." in text, name
        assert "self-reported" in text.lower(), name
    for name in ("markdown", "latex", "embed"):
        assert found[name].count("only 19 of 20") == 1, name
    assert "Model plum / via Loom (self-reported)" in found["markdown"]
    assert re.search(r"95\.0% † .* 84\.2% \* ", found["chart"])
    assert "Model plum† Model pear*" in found["cost"]
    for name in ("chart", "cost"):
        assert "* Rests on fewer than all 20 tasks. † Self-reported." in found[name]


def test_what_does_not_apply_is_not_said(client, version):
    for name, text in shared(client, "only=fig").items():
        assert not re.search("corrected|[Ss]elf-reported|fewer than|only 20", text), name
    for name, text in shared(client).items():
        assert not re.search("Filtered|Showing", text), name


def test_what_every_row_shares_is_said_once_with_the_rules_for_gaps(client, db):
    make_suite(rules={"ungraded": "fail", "missing": "fail", "attempts": "best", "best_of": 2})
    publish(outcomes("plum", "PPF", cost_usd=1) + outcomes("fig", "PFF", cost_usd=2), reported=True)
    for name, text in shared(client).items():
        assert "best of 2, with ungraded attempts and tasks not run as failed" in text, name
        assert len(re.findall("All results (shown )?are self-reported", text)) == 1, name
        assert "†" not in text


def test_a_correction_changes_a_png_that_was_already_served(client, version):
    before = client.get(f"{PAGE}chart.png?revision=3").content
    publish(outcomes("lime", "P" * 20))
    assert client.get(f"{PAGE}chart.png?revision=3").content == before
    retire_task(version, "01", None, "It leaked.")
    assert client.get(f"{PAGE}chart.png?revision=3").content != before


def test_a_headline_names_a_self_reported_leader_until_it_is_verified(client, version):
    def headlines():
        tabs = ("", "embed/", "tradeoffs/", "compare/?a=fig&b=plum")
        found = [texts(html_of(client.get(PAGE + tab)), ".verdict")[0] for tab in tabs]
        home = texts(html_of(client.get("/")), ".leader .eyebrow")[0]
        badge = client.get(f"{PAGE}badges/plum.svg").text
        return [client.get(API).json()["verdict"]["text"], *found, home, badge]

    assert "Best: Model plum, 95.0% (self-reported). Not clearly" in headlines()[0]
    assert all("self-reported" in each for each in headlines())
    for run in Run.objects.filter(entry__profile="plum"):
        verify(run.upload, None, only=run)
    assert not any("self-reported" in each for each in headlines())
    publish(outcomes("plum", "P" * 19 + "F", cost_usd=3), reported=True)
    assert all("partly self-reported" in each for each in headlines())


def test_a_tie_says_whose_figure_is_self_reported(client, version):
    publish(outcomes("lime", "F" + "P" * 19, cost_usd=3))
    text = client.get(f"{API}?only=lime,plum,fig").json()["verdict"]["text"]
    assert ", 95.0% (self-reported for Model plum)" in text
    assert "Best value: Model plum, 95.0% (self-reported) at $2.00 an attempt." in text


def test_a_short_embed_speaks_only_of_its_rows(client, version):
    assert "Best value Model pear" in main_text(client.get(f"{PAGE}embed/"))
    short = main_text(client.get(f"{PAGE}embed/?rows=1"))
    assert "Showing 1 of 3 configurations." in short
    assert "pear" not in short


def test_an_embed_whose_rows_have_gone_still_shows_in_its_frame(client, version):
    make_suite(tasks=20, version="2")
    response = client.get(f"{PAGE}embed/?harness=Loom")
    assert "that the board does not have now" in main_text(response, 404)
    assert "X-Frame-Options" not in response
    assert "Loom" not in response.text


def test_an_embed_from_an_older_version_follows_that_version(client, version):
    make_suite(tasks=20, version="2")
    (frame,) = texts(html_of(client.get(f"{PAGE}share/?revision=2")), "#frame")
    assert f'{PAGE}embed/?version=1&amp;rows=3"' in frame
    assert "a newer version" in main_text(client.get(f"{PAGE}embed/?version=1"))


@pytest.mark.django_db(transaction=True)
def test_an_embed_copied_after_a_permalink_follows_the_board(site_page, version, live_server):
    page = site_page(permissions=["clipboard-read", "clipboard-write"])
    page.goto(f"{PAGE}?harness=Loom")
    page.get_by_role("link", name="Copy link").click()
    expect(page.get_by_role("link", name="Link copied")).to_be_visible()
    page.goto(page.evaluate("navigator.clipboard.readText()"))
    page.locator(".tabs").get_by_role("link", name="Share").click()
    assert "revision=3" in page.url
    expect(page.locator("#frame")).to_contain_text(live_server.url)
    snippet = page.locator("#frame").inner_text()

    publish(outcomes(make_profile("lime", harness="Loom"), "P" * 20))
    elsewhere = site_page()
    elsewhere.set_content(snippet)
    frame = elsewhere.frame_locator("iframe")
    expect(frame.locator("a.profile code")).to_have_text(["lime", "plum", "pear"])
    expect(frame.locator(".scope")).to_contain_text("Filtered to harness Loom")


@pytest.mark.django_db(transaction=True)
def test_long_small_print_stays_on_the_slide_in_the_viewers_own_font(site_page):
    version = make_suite(rules={"ungraded": "fail", "missing": "fail"})
    setup = {name: f"a made-up {name} with a rather long name" for name in ("harness", "reviewer")}
    publish(outcomes(make_profile("plum", **setup), "PP", cost_usd=1), reported=True)
    retire_task(version, "01", None, "It leaked.")
    page = site_page()
    for picture in ("chart", "cost"):
        page.goto(f"{PAGE}{picture}.svg?revision=1&{urlencode(setup)}")
        ends = page.locator("text").evaluate_all(
            "texts => texts.map(text => text.getBBox()).map(box => box.x + box.width)"
        )
        assert 1200 < max(ends) < 1560
