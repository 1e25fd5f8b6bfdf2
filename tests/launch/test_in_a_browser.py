"""A launch from draft to public, and the board on somebody else's page."""

import pytest
from playwright.sync_api import expect

from tests.factories import make_admin, make_profile, make_suite, outcomes, publish
from tests.fixtures.files import serving

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.slow
def test_a_board_is_drafted_shared_revoked_and_launched(site_page):
    owner, colleague, visitor = site_page(make_admin()), site_page(), site_page()

    def follow(label):
        owner.get_by_role("main").get_by_role("link", name=label).first.click()

    def press(label):
        owner.get_by_role("button", name=label, exact=True).click()

    owner.goto("/admin/")
    follow("Import a manifest")
    owner.get_by_label("Or its text").fill(owner.locator("details.example pre").inner_text())
    press("Show the effect")
    press("Import a manifest")
    version, board = owner.url, "/boards/billing-agents/"
    publish([{"profile": "plum", "task": "refund-flow", "outcome": "passed"}], "billing-agents")
    assert visitor.goto(board).status == 404

    follow("Make a secret link")
    press("Make a secret link")
    colleague.goto(link := owner.locator("#secret-link").inner_text())
    expect(colleague.locator("h1")).to_have_text("Billing agents private")
    assert colleague.url.endswith(board)
    colleague.locator("#ranking a.profile").click()
    expect(colleague.locator("#results")).to_contain_text("Billing agents")

    follow("Secret links")
    follow("Revoke the link")
    press("Revoke the link")
    assert [colleague.goto(address).status for address in (board, link)] == [404, 404]

    owner.goto(version)
    follow("Launch")
    owner.get_by_label("Stay private").check()
    press("Launch")
    visitor.goto("/")
    visitor.get_by_role("link", name="Billing agents").click()
    visitor.get_by_role("link", name="History").click()
    expect(visitor.locator(".journal > li")).to_have_count(1)
    expect(visitor.locator("main")).to_contain_text("There were earlier revisions")


def test_another_origin_frames_the_embed_and_reads_the_json(page, live_server, tmp_path):
    make_suite()
    publish(outcomes("plum", "PPF") + outcomes("pear", "PFF"))
    page.goto(f"{live_server.url}/boards/demo/share/")
    expect(page.locator("#frame")).to_contain_text(live_server.url)
    other = f'<iframe id="board" src="{live_server.url}/boards/demo/"></iframe>'
    (tmp_path / "index.html").write_text(page.locator("#frame").inner_text() + other)
    fetch = "address => fetch(address).then(answer => answer.json(), () => 'refused')"
    with serving(tmp_path) as origin:
        page.goto(origin)
        embed = page.frame_locator("iframe[title=Demo]")
        expect(embed.locator("td.rate strong")).to_have_text(["66.7%", "33.3%"])
        assert embed.locator("html").evaluate("root => root.scrollHeight <= innerHeight")
        expect(page.frame_locator("#board").locator("#ranking")).to_have_count(0)
        board = page.evaluate(fetch, f"{live_server.url}/api/v1/boards/demo")
        assert [row["profile"] for row in board["rows"]] == ["plum", "pear"]
        for closed in (
            "/boards/demo/",
            "/api/v1/uploads/1",
            "/api/v1/boards/demo/uploads",
            "/submit/",
        ):
            assert page.evaluate(fetch, live_server.url + closed) == "refused"


def test_in_the_viewers_own_font_no_text_of_the_picture_runs_into_a_bar(site_page):
    make_suite()
    make_profile("plum", model="Scripted Magpie (overstates)")
    publish(outcomes("plum", "PPP"))
    page = site_page()
    page.goto("/boards/demo/chart.svg")
    name, bar, rate = (
        shape.bounding_box()
        for shape in (
            page.locator("text", has_text="Scripted Magpie"),
            page.locator("rect[opacity='0.38']"),
            page.locator("text").get_by_text("100.0%", exact=True),
        )
    )
    assert name["x"] + name["width"] < bar["x"]
    assert bar["x"] + bar["width"] < rate["x"]
