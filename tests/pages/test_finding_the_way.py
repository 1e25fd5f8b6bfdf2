"""The menus offer what exists, a new version keeps the view, and any task is a step away."""

import pytest
from playwright.sync_api import expect

from leaderboard.rendering.layout import TABS
from tests.factories import make_profile, make_suite, outcomes, publish
from tests.pages.reading import html_of, main_text, texts

pytestmark = pytest.mark.django_db
PAGE = "/boards/demo/"
TASKS = [{"key": f"key-{n}", "id": f"{n:02}", "category": "AB"[n > 2]} for n in range(1, 5)]


@pytest.mark.parametrize(
    ("usage", "offered"),
    [
        ({}, []),
        ({"cost_usd": 1}, ["Lowest cost"]),
        ({"total_tokens": 5, "wall_seconds": 2}, ["Fewest tokens", "Quickest"]),
    ],
)
def test_sort_offers_only_the_measures_in_view(client, usage, offered):
    make_suite()
    everything = {"cost_usd": 1, "total_tokens": 5, "wall_seconds": 2}
    publish(outcomes("plum", "PPF", **usage) + outcomes("pear", "PFF"))
    publish(outcomes("fig", "FFF", **everything))
    assert texts(html_of(client.get(f"{PAGE}?only=plum,pear")), "#sort-menu a")[5:] == offered


@pytest.fixture
def versions():
    """The second lacks the first's category B, its harness Reed and its profile fig."""
    make_suite(tasks=TASKS)
    for name, harness in (("plum", "Loom"), ("pear", "Loom"), ("fig", "Reed")):
        publish(outcomes(make_profile(name, harness=harness), "PFPF", cost_usd=1))
    make_suite(tasks=TASKS[:2], version="2")
    publish(outcomes("plum", "PP") + outcomes("pear", "PF"))


def in_version_2(client, address):
    link = html_of(client.get(address)).css("#version-menu a")[-1]
    response = client.get(link.attrs["href"], follow=True)
    assert "Version 2" in main_text(response)
    return response.wsgi_request.get_full_path().removeprefix(PAGE)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("tasks/?", "tasks/?version=2"),
        ("tasks/04/?", "tasks/?version=2"),
        ("?sort=name", "?version=2&sort=name"),
        ("outcomes/?category=A&harness=Loom", "outcomes/?version=2&category=A&harness=Loom"),
        ("outcomes/?category=B&harness=Loom", "outcomes/?version=2&harness=Loom"),
        ("?category=A&harness=Reed", "?version=2&category=A"),
        ("?only=fig,plum", "?version=2&only=plum"),
        ("compare/?a=pear&b=plum", "compare/?version=2&a=pear&b=plum"),
        ("compare/?a=fig&b=plum", "compare/?version=2&b=plum"),
    ],
)
def test_another_version_keeps_the_tab_and_the_choices_that_it_can(client, versions, first, second):
    assert in_version_2(client, f"{PAGE}{first}&version=1") == second


def test_every_tab_opens_in_a_version_with_no_results(client):
    make_suite(tasks=TASKS)
    publish(outcomes("plum", "PFPF", cost_usd=1) * 2 + outcomes("pear", "PFFF", cost_usd=2))
    make_suite(tasks=2, version="2")
    for tab in TABS:
        switched = client.get(f"{PAGE}switch/?version=2&category=A&to={tab}", follow=True)
        assert "Version 2" in main_text(switched), tab
    assert "one of the board's pages" in main_text(client.get(f"{PAGE}switch/?to=admin"), 400)


def many_tasks(profiles=14, **rules):
    tasks = [{"key": f"key-{n}", "id": f"{n:03}", "category": "AB"[n % 2]} for n in range(1, 501)]
    make_suite(tasks=tasks, rules=rules)
    usage = {"total_tokens": 1_234_567, "wall_seconds": 1234.5}
    rows = (outcomes(f"made-up-{n}", "PF" * 250, **usage) for n in range(profiles))
    publish([row for own in rows for row in own])


@pytest.mark.parametrize(
    ("names", "query", "task"),
    [
        ("private", "find=042", "042/"),
        ("private", "find=+42&category=A&sort=name", "042/?category=A&sort=name"),
        ("private", "find=42&category=B", "042/"),
        ("private", "find=501", None),
        ("private", "find=key-42", None),
        ("public", "find=KEY-42", "042/"),
    ],
)
def test_a_task_is_found_by_its_id_and_by_its_name_only_if_public(client, names, query, task):
    many_tasks(1, **{"task_names": names} if names == "public" else {})
    response = client.get(f"{PAGE}tasks/?{query}")
    if task:
        assert response["Location"] == f"{PAGE}tasks/{task}"
    else:
        assert "no such task" in main_text(response, 404)
        assert "key-" not in main_text(response, 404)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("width", [1280, 360])
def test_500_tasks_have_one_pager_no_inner_scrolling_and_a_jump(site_page, width):
    many_tasks()
    page = site_page(viewport={"width": width, "height": 740})
    page.goto(f"{PAGE}tasks/")
    expect(page.get_by_role("link", name="Next")).to_have_count(1)
    down, across = page.locator("#tasks .scroller").evaluate(
        "it => [it.scrollHeight - it.clientHeight, it.scrollWidth - it.clientWidth]"
    )
    assert (down, across > 0) == (0, width == 360)
    for menu, choice in (("tasks", "401 to 425"), ("columns", "13–14")):
        page.locator(f"#{menu}-menu summary").click()
        page.get_by_role("link", name=choice).click()
    expect(page.locator(".matrix tbody th a").first).to_have_text("401")
    expect(page.locator(".matrix thead a.profile")).to_have_count(2)
    page.get_by_label("Task ID").fill("77")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{PAGE}tasks/077/")
