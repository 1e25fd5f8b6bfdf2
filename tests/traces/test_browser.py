import pytest
from playwright.sync_api import expect

from leaderboard.admin.display import page_url
from runs.models import Run
from tests.factories import make_admin, make_suite, outcomes, publish
from tests.routes.planting import MARKER, plant
from tests.traces.made_up import CHAT

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.slow
@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 360)])
def test_from_a_cell_to_its_attempts_and_on_by_keys(site_page, assert_accessible, scheme, width):
    size = {"width": width, "height": 800}
    page = site_page(plant().users["admin"], color_scheme=scheme, viewport=size)
    page.route("**/plotly.min.js*", lambda route: route.abort())
    page.goto("/boards/demo/")
    page.locator("a[href*='/tasks/03/attempts/'][href$=alpha]").click()
    expect(page.locator("#attempts h2")).to_have_text("3 attempts of alpha")
    assert_accessible(page)

    for box in page.get_by_role("checkbox").all()[:2]:
        box.check()
    page.get_by_role("button", name="side by side").click()
    expect(page.locator(".pair > article")).to_have_count(2)
    assert_accessible(page)

    page.locator(".pair h2 a").first.click()
    for key, task in (("n", 3), ("n", 4), ("p", 3)):
        page.wait_for_load_state()
        page.keyboard.press(key)
        expect(page.locator("h1")).to_have_text(f"{MARKER}-key-{task}")
    assert_accessible(page)
    page.keyboard.press("/")
    page.keyboard.type(f"{MARKER}-thought\n")
    expect(page.locator("#steps h2")).to_have_text("1 of 3 steps")
    assert page.evaluate("window.hacked") is None

    page.get_by_role("link", name="Its run").click()
    assert_accessible(page)


@pytest.mark.slow
@pytest.mark.parametrize("width", [1440, 360])
def test_a_cause_is_set_by_keys_and_back_always_works(site_page, width):
    make_suite()
    publish(outcomes("plum", "FF", trace=CHAT * 20))
    page = site_page(make_admin(), viewport={"width": width, "height": 700})
    page.goto(first := f"/runs/{Run.objects.get().pk}/attempts/0/")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_label("Why it failed")).to_be_focused()

    page.goto(first)
    page.keyboard.press("c")
    page.keyboard.press("Tab")
    page.keyboard.type("Counted twice\n")
    expect(page.locator(".verdict")).to_have_text("Failed: Counted twice")
    expect(page.locator(".verdict")).to_be_in_viewport()

    page.locator("#void summary").click()
    page.locator("#void").get_by_label("Public reason").fill("Its sandbox broke.")
    page.locator("#void").get_by_role("button", name="Show the effect").click()
    page.wait_for_url(f"**{first}#void")
    page.get_by_role("button", name="Void the attempt").click()
    expect(page.locator(".flash")).to_be_in_viewport()
    page.go_back()
    expect(page.locator(".findings")).to_contain_text("has been voided")

    page.get_by_role("searchbox").fill("many")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("h1")).to_have_text("key-2")
    page.go_back()
    expect(page.locator("h1")).to_have_text("key-1")


@pytest.mark.slow
def test_back_works_after_a_correction_in_the_admin(site_page):
    task = make_suite().tasks.first()
    page = site_page(make_admin())
    page.goto(page_url(task, "retire"))
    page.get_by_label("Public reason").fill("It leaked.")
    with page.expect_navigation():
        page.get_by_role("button", name="Show the effect").click()
    page.get_by_role("button", name="Retire the task").click()
    expect(page.locator("main")).to_contain_text("Now retired. “It leaked.”")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Task 01")


def test_the_export_opens_from_disk_and_loads_nothing(site_page, new_page, tmp_path):
    world = plant()
    page = site_page(world.users["admin"])
    page.goto(f"/runs/{world.arguments['run_id']}/attempts/1/")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    download.value.save_as(file := tmp_path / "attempt.html")

    offline, requests = new_page(), []
    offline.on("request", lambda request: requests.append(request.url))
    offline.goto(file.as_uri())
    expect(offline.locator("#step-3")).to_contain_text(f"{MARKER}-result")
    expect(offline.locator("#step-3")).to_have_css("display", "grid")
    assert (requests, offline.evaluate("window.hacked")) == ([file.as_uri()], None)
