from itertools import combinations

import pytest
from playwright.sync_api import expect

from tests.factories import make_profile, make_suite, outcomes, publish

pytestmark = pytest.mark.django_db(transaction=True)

LEADER = "glm-5.1-opencode-reviewer"
HOSTILE = '<a href="/x">"A"&amp;</a>'
SCRIPT = "</script><img src=x onerror=f()>"
IS_REDRAWN = """() => {
  const chart = document.getElementById("cost-chart");
  return chart.querySelector("svg").clientWidth === chart.clientWidth;
}"""


def watch(page):
    """The errors and the requests of a page, as they come."""
    errors, requests = [], []
    page.on("console", lambda note: note.type == "error" and errors.append(note.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    return errors, requests


def drawn(page, name):
    chart = page.locator(f"#{name}-chart")
    chart.scroll_into_view_if_needed()
    chart.locator(".point").first.wait_for(state="attached")
    return chart


def chart_labels(page, name="tokens"):
    return drawn(page, name).locator(".annotation-text-g")


def hover_text(chart, place=-1):
    """What appears over a dot."""
    chart.locator(".scatterlayer .point").nth(place).hover(force=True)
    return chart.locator("~ .callout")


def overlap(a, b):
    return all(
        a[start] < b[start] + b[size] and b[start] < a[start] + a[size]
        for start, size in (("x", "width"), ("y", "height"))
    )


@pytest.mark.slow
def test_the_chart_draws_under_the_policy_once_in_view(new_page, live_server, example):
    page = new_page(viewport={"width": 1280, "height": 600})
    errors, requests = watch(page)
    response = page.goto(live_server.url + example, wait_until="networkidle")
    policy = response.headers["content-security-policy"]
    assert "default-src 'self'" in policy
    assert "script-src" not in policy
    expect(page.locator("#ranking tbody tr").first).to_be_in_viewport()
    assert not any("plotly" in url for url in requests)

    labels = chart_labels(page)
    expect(labels).to_have_count(8)
    expect(page.locator(".stand-in")).to_have_count(0)
    expect(hover_text(drawn(page, "tokens"), 0)).to_contain_text("Default reviewer91.7%")
    assert errors == []
    assert all(url.startswith(live_server.url + "/") for url in requests)


def test_the_board_reads_without_javascript_and_by_keyboard(new_page, live_server, example):
    page = new_page(java_script_enabled=False)
    page.goto(live_server.url + example)
    first = page.locator("#ranking tbody tr").first
    expect(first).to_contain_text("91.7% 64.6–98.5%")
    expect(page.locator(".matrix td").first).to_have_text("100%, n=1, 491,534 tokens, 565.6 s")
    expect(page.locator("#tokens-chart .stand-in circle")).to_have_count(8)

    expect(first.get_by_text(LEADER)).to_be_hidden()
    first.locator("a.profile").focus()
    expect(first.get_by_text(LEADER)).to_be_visible()
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{live_server.url}/profiles/{LEADER}/")


@pytest.mark.slow
def test_hostile_names_stay_text(page, live_server):
    texts = dict.fromkeys(
        ["title", "version", "summary", "grading", "contract", "source", "about"], SCRIPT
    )
    tasks = [{"key": "key-1", "category": SCRIPT}, {"key": SCRIPT}]
    make_suite(tasks=tasks, rules={"task_names": "public", "min_coverage": 0.5}, **texts)
    make_profile(model=HOSTILE, harness=SCRIPT, tools=[SCRIPT], settings={SCRIPT: SCRIPT})
    publish(outcomes("alpha", "P", total_tokens=5) + outcomes("beta", "F", total_tokens=50))
    errors, _ = watch(page)
    for address in (
        "/",
        "/profiles/alpha/",
        "/boards/demo/embed/",
        "/boards/demo/history/",
        "/boards/demo/",
    ):
        page.goto(live_server.url + address)
        expect(page.locator("main")).to_contain_text(HOSTILE)
        expect(page.locator("img[src='x'], a[href='/x']")).to_have_count(0)
    expect(chart_labels(page)).to_have_text([HOSTILE, "beta"])
    expect(page.locator(".chart a")).to_have_count(0)
    assert errors == []


@pytest.mark.slow
@pytest.mark.parametrize(("theme", "width"), [("light", 1280), ("dark", 1280), ("light", 360)])
def test_long_names_and_large_numbers_fit(new_page, live_server, assert_accessible, theme, width):
    make_suite(tasks=[{"key": f"key-{n}", "category": "AB"[n % 2]} for n in range(1, 27)])
    make_profile(model="Aster" * 30, harness="長い名前" * 20, reviewer="default")
    repeats = [row for letters in ("PPPF", "PPFF", "PFFF") for row in outcomes("alpha", letters)]
    complete = outcomes("alpha", "----U" + "P" * 21, total_tokens=10**9, cost_usd=100)
    publish(repeats + complete + outcomes("beta", "PF"))
    page = new_page(color_scheme=theme, viewport={"width": width, "height": 800})
    for address in ("/", "/boards/demo/", "/profiles/alpha/", "/methodology/", "/missing"):
        page.goto(live_server.url + address)
        assert_accessible(page)


@pytest.mark.slow
def test_the_other_charts_draw_under_the_policy_and_keep_names_as_text(page, live_server):
    make_suite(tasks=2)
    make_profile(model=HOSTILE, harness=SCRIPT)
    best = outcomes("alpha", "PP", cost_usd=2) + outcomes("alpha", "PF", cost_usd=2)
    publish(best + outcomes("beta", "PF", cost_usd=0.5))
    errors, requests = watch(page)
    for view in ("", "tradeoffs/"):
        page.goto(f"{live_server.url}/boards/demo/{view}")
        expect(chart_labels(page, "cost")).to_have_text([HOSTILE, "beta"])
        details = hover_text(drawn(page, "cost"), 0)
        expect(details).to_contain_text(f"{HOSTILE} / via {SCRIPT}75.0%")
        expect(details).to_contain_text("$2.00 per attempt")
        expect(page.locator("img[src='x'], a[href='/x'], .chart a")).to_have_count(0)

    page.goto(live_server.url + "/boards/demo/reliability/")
    for name, figure in (("every", "pass^2: 50.0%"), ("any", "pass@2: 100.0%")):
        expect(hover_text(drawn(page, name))).to_have_text(f"{HOSTILE} / via {SCRIPT}{figure}")
    expect(page.locator("img[src='x'], a[href='/x'], .chart a")).to_have_count(0)
    assert errors == []
    assert all(url.startswith(live_server.url + "/") for url in requests)
    assert all("?v=" in url for url in requests if "/static/heldout/" in url)


@pytest.mark.slow
def test_names_on_a_crowded_frontier_do_not_overlap(new_page, live_server):
    make_suite(tasks=20)
    for passes in range(1, 20):
        letters = ("P" * passes).ljust(20, "F")
        publish(outcomes(f"a-long-model-name-{passes}", letters, cost_usd=1 + passes / 9))
    page = new_page(viewport={"width": 360, "height": 800}, has_touch=True)
    page.goto(live_server.url + "/boards/demo/tradeoffs/")
    labels = chart_labels(page, "cost")
    expect(labels).to_have_count(19)
    boxes = [label.bounding_box() for label in labels.all()]
    assert not any(overlap(a, b) for a, b in combinations(boxes, 2))
    assert all(0 <= box["x"] <= 360 - box["width"] for box in boxes)
    page.locator("#cost-chart .point").first.tap(force=True)
    expect(page.locator("#cost-chart ~ .callout")).to_contain_text("$3.11 per attempt")

    for width in (500, 700, 1000, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_function(IS_REDRAWN)
        boxes = [label.bounding_box() for label in labels.all()]
        assert not any(overlap(a, b) for a, b in combinations(boxes, 2))
    assert len(boxes) == 19


def test_the_frontier_is_a_table_without_javascript(new_page, live_server, example):
    page = new_page(java_script_enabled=False)
    page.goto(live_server.url + example + "tradeoffs/")
    expect(page.locator("#tokens-chart .stand-in")).to_be_visible()
    expect(page.locator("#tokens tbody tr").first.get_by_text("898,290")).to_be_visible()
    expect(page.locator("#tokens").get_by_text("6 failures used no tokens")).to_be_visible()


@pytest.mark.slow
@pytest.mark.parametrize(("theme", "width"), [("light", 1280), ("dark", 360)])
def test_the_views_with_charts_fit(new_page, live_server, assert_accessible, theme, width):
    make_suite(tasks=[{"key": f"key-{n}", "group": "AB"[n % 2]} for n in range(1, 5)])
    make_profile(model="Aster" * 30, harness="長い名前" * 20, reviewer="default")
    rows = outcomes("alpha", "PPPF", cost_usd=1000, summary_true=False) * 7
    rows += outcomes("beta", "FFFF", cause="asked_first", cost_usd=0)
    publish(rows + outcomes("beta", "U", reason="budget"))
    page = new_page(color_scheme=theme, viewport={"width": width, "height": 800})
    for view, chart in (("tradeoffs", "cost"), ("reliability", "any"), ("outcomes", None)):
        page.goto(f"{live_server.url}/boards/demo/{view}/")
        if chart:
            drawn(page, chart)
        assert_accessible(page)


def test_share_copies_a_link_that_keeps_the_view_and_its_numbers(new_page, live_server, example):
    page = new_page(permissions=["clipboard-read", "clipboard-write"])
    page.add_init_script("delete Navigator.prototype.share")
    page.goto(f"{live_server.url}{example}?sort=tokens")
    page.get_by_role("link", name="Copy link").click()
    expect(page.get_by_role("link", name="Link copied")).to_be_visible()
    link = page.evaluate("navigator.clipboard.readText()")
    assert link == f"{live_server.url}{example}?revision=1&sort=tokens"
    page.goto(link)
    expect(page.locator("main")).to_contain_text("keeps revision 1, the latest so far")


@pytest.mark.slow
def test_every_dot_is_named_by_pointer_and_keyboard_even_under_another(page, live_server):
    make_suite(tasks=4)
    for name, letters, cost in (("twin-a", "PPPF", 1), ("twin-b", "PPPF", 1), ("far", "PFFF", 9)):
        publish(outcomes(name, letters, cost_usd=cost))
    page.goto(live_server.url + "/boards/demo/")
    chart = drawn(page, "cost")
    for name in ("twin-a", "twin-b"):
        expect(hover_text(chart, 0)).to_contain_text(name)
    expect(hover_text(chart, 2)).to_have_text("far25.0% (4.6–69.9%), $9.00 per attempt")
    page.mouse.move(0, 0)
    chart.focus()
    for name in ("twin-a", "twin-b", "far"):
        page.keyboard.press("ArrowRight")
        expect(page.locator("#tradeoff [role=status]")).to_contain_text(f"{name}:")
        expect(chart.locator("~ .callout")).to_contain_text(name)
