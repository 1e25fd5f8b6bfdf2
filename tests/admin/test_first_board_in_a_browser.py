"""From an empty site to a launched board and its second version, with no terminal."""

import pytest
from playwright.sync_api import expect

from leaderboard.admin.display import list_url, page_url
from tests.factories import make_admin, make_suite, outcomes, publish

pytestmark = pytest.mark.django_db(transaction=True)

RESULTS = """model,task,outcome
made-up-small,refund-flow,passed
made-up-small,tax-rounding,failed
made-up-large,refund-flow,passed
made-up-large,tax-rounding,passed
"""
RERUN = """model,task,outcome
made-up-small,tax-rounding,passed
made-up-small,late-fees,failed
made-up-large,tax-rounding,failed
made-up-large,late-fees,failed
"""


@pytest.fixture
def version():
    """This site starts empty."""


class Hand:
    """Does only what a person can, and counts. To enter a field or choose a file is a click too."""

    def __init__(self, page):
        self.page, self.clicks = page, 0

    def press(self, role, name):
        self.clicks += 1
        self.page.get_by_role(role, name=name, exact=True).first.click()

    def type(self, label, text):
        self.press("textbox", label)
        self.page.keyboard.type(text)

    def choose(self, path):
        self.clicks += 1
        with self.page.expect_file_chooser() as chooser:
            self.page.get_by_label("Results file").click()
        chooser.value.set_files(path)


def test_a_result_file_becomes_a_launched_board_and_gets_a_second_version(site_page, tmp_path):
    (tmp_path / "results.csv").write_text(RESULTS)
    (tmp_path / "rerun.csv").write_text(RERUN)
    page, visitor = site_page(make_admin()), site_page()
    hand = Hand(page)
    page.goto("/")
    hand.press("link", "make a board from a result file")
    hand.choose(tmp_path / "results.csv")
    hand.type("Title", "Billing agents")
    hand.press("button", "Show the effect")
    expect(page.locator(".shifts tbody tr")).to_contain_text(["100.0%", "50.0%"])
    expect(page.locator(".preview")).not_to_contain_text("same file again")
    hand.press("button", "Make the board")
    expect(page.locator(".needs")).to_contain_text("Not launched")
    assert visitor.goto("/boards/billing-agents/").status == 404
    hand.press("link", "Launch")
    hand.press("button", "Launch")
    expect(page.locator(".messagelist")).to_contain_text("is now public")
    assert hand.clicks == 7

    visitor.goto("/")
    visitor.get_by_role("link", name="Billing agents").click()
    expect(visitor.locator("main")).to_contain_text("made-up-large")
    assert "refund-flow" not in visitor.content()

    hand.press("link", "Make a new version")
    page.get_by_role("group", name="Tasks that changed").get_by_label("tax-rounding").check()
    hand.choose(tmp_path / "rerun.csv")
    hand.press("button", "Show the effect")
    expect(page.locator(".preview")).to_contain_text("would have 3 tasks, and not 2")
    hand.press("button", "Make the version")
    hand.press("link", "Launch")
    hand.press("button", "Launch")
    expect(page.locator(".messagelist")).to_contain_text("version 2 is now public")
    board = visitor.request.get("/api/v1/boards/billing-agents").json()
    assert board["version"] == "2"
    assert [(row["profile"], row["passed"], row["failed"]) for row in board["rows"]] == [
        ("made-up-small", 2, 1),
        ("made-up-large", 1, 2),
    ]


def test_a_refused_file_stays_chosen_while_its_columns_are_named(site_page, tmp_path):
    (tmp_path / "odd.csv").write_text("zork,blip,frob\nmade-up,a,passed\nmade-up,b,failed\n")
    page = site_page(make_admin())
    hand = Hand(page)
    page.goto("/admin/")
    hand.press("link", "Make a board from a result file")
    hand.choose(tmp_path / "odd.csv")
    hand.type("Title", "Odd")
    hand.press("button", "Show the effect")
    expect(page.locator(".refusal")).to_contain_text("under Columns, as task=NAME")
    hand.type("Columns", "task=blip\noutcome=frob\nmodel=zork")
    hand.press("button", "Show the effect")
    expect(page.locator(".shifts")).to_contain_text("1 of 2")
    # What is confirmed must be what was seen.
    hand.type("Title", " one")
    hand.press("button", "Show the effect")
    hand.press("button", "Make the board")
    expect(page.locator("h1")).to_have_text("odd-one, version 1")


def test_the_owners_pages_are_accessible(site_page, assert_accessible):
    version = make_suite(tasks=20, visibility="private")
    publish(outcomes("alpha", "PF"))
    page = site_page(make_admin())
    own = [page_url(version, name) for name in ("change", "next", "embargo")]
    for address in ("/admin/", list_url(type(version), "start"), *own):
        page.goto(address)
        assert_accessible(page)
