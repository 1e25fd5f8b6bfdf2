"""A board on a phone, and its embed in the column of somebody's article."""

import pytest
from playwright.sync_api import expect

from tests.factories import make_profile, make_suite, outcomes, publish

pytestmark = pytest.mark.django_db(transaction=True)
PHONE = {"width": 360, "height": 640}
HELPDESK = "/boards/made-up-helpdesk/"


def test_a_phone_shows_rows_their_headings_and_share_at_once(site_page, example):
    page = site_page(viewport=PHONE)
    for board in (example, HELPDESK):
        page.goto(board)
        table = page.locator("#ranking table").first
        assert table.locator("tbody tr").first.bounding_box()["y"] < 420
        expect(table.locator("tbody tr").nth(1)).to_be_in_viewport(ratio=1)
        expect(page.locator(".tabs").get_by_role("link", name="Share")).to_be_in_viewport(ratio=1)
        table.locator("tbody tr").last.scroll_into_view_if_needed()
        for heading in ("Rank", "Configuration", "Pass rate"):
            expect(table.locator("thead").get_by_text(heading)).to_be_in_viewport(ratio=1)


def test_share_is_in_sight_on_a_tablet(site_page, example):
    page = site_page(viewport={"width": 660, "height": 900})
    page.goto(HELPDESK)
    expect(page.locator(".tabs").get_by_role("link", name="Share")).to_be_in_viewport(ratio=1)


def test_a_phones_last_menu_opens_in_full(site_page, example):
    page = site_page(viewport=PHONE)
    page.goto(HELPDESK)
    page.locator("#sort-menu summary").click()
    choice = page.get_by_role("link", name="Highest rate")
    expect(choice).to_be_in_viewport(ratio=1)
    choice.click()
    expect(page).to_have_url(f"{HELPDESK}?sort=-rate")


@pytest.fixture
def wordy(db):
    """Ten rows with long names, each with notes on its source and its coverage."""
    make_suite(tasks=20, title="A made-up suite with a long title", rules={"min_coverage": 0.5})
    for n in range(10):
        name = make_profile(f"made-up-{n}", harness="Loom and Trellis", reviewer="default")
        letters = ("P" * (19 - n)).ljust(20 - bool(n), "F")
        publish(outcomes(name, letters, cost_usd=1 - n / 20, total_tokens=10**6), reported=n % 2)
    return "/boards/demo/"


@pytest.mark.parametrize("width", [700, 360])
def test_the_snippet_has_room_for_every_row_and_heading(site_page, example, wordy, width):
    for board, rows in ((example, 8), (HELPDESK, 10), (wordy, 10)):
        page = site_page(viewport={"width": width + 16, "height": 2000})
        page.goto(f"{board}share/")
        expect(page.locator("#frame")).not_to_contain_text("THIS-SITE")
        snippet = page.locator("#frame").inner_text()
        page = site_page(viewport=page.viewport_size)
        page.set_content(snippet)
        frame = page.frame_locator("iframe")
        expect(frame.locator("tbody tr")).to_have_count(rows)
        page.frames[1].wait_for_load_state()
        hidden = frame.locator(".rows, html").evaluate_all(
            "all => all.flatMap(it => [it.scrollHeight - it.clientHeight, "
            "it.scrollWidth - it.clientWidth])"
        )
        assert hidden == [0] * 4, board
        expect(frame.get_by_role("link", name="on Heldout")).to_be_in_viewport(ratio=1)
        headings = ["Configuration", "Pass rate", *["Passed", "per attempt"] * (width == 700)]
        for heading in headings:
            expect(frame.locator("thead").get_by_text(heading).first).to_be_in_viewport(ratio=1)
