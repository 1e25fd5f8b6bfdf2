"""Every mark of every chart can be told from the others."""

import math
import re
from datetime import date, timedelta
from itertools import combinations, product
from random import Random

import pytest
from playwright.sync_api import expect
from selectolax.lexbor import LexborHTMLParser

from heldout.suites.model_cards import ModelSpec
from runs.model_cards import set_models
from tests.factories import make_profile, make_suite, outcomes, publish
from tests.pages.reading import words_in
from tests.pages.test_browser import drawn, overlap, watch

PAGE = "/boards/demo/"
CHARTS = {
    "": ["cost"],
    "tradeoffs/": ["cost", "tokens", "time"],
    "progress/": ["release"],
    "reliability/": ["every", "any"],
}
SCREENS = {
    "wide": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 360, "height": 800}, "has_touch": True},
}
BOXES = "all => all.map(it => it.getBoundingClientRect().toJSON())"
# From the coordinates that Plotly drew at, since a triangle's box is not centred on its place.
MIDDLES = """all => all.map(it => {
  const { e, f } = it.getScreenCTM();
  return [e, f];
})"""
PIXELS = """all => all.map(line => Array.from({ length: line.getTotalLength() }, (_, along) => {
  const { x, y } = line.getPointAtLength(along);
  return [x, y];
}))"""
SHOWN = """chart => {
  const callout = chart.parentElement.querySelector(".callout");
  const { left, right } = callout.getBoundingClientRect();
  const fits = callout.checkVisibility() && left >= 0 && right <= innerWidth;
  return fits ? [...callout.querySelectorAll("bdi")].map(it => it.textContent) : [];
}"""


def made_up_board(size, stem="Plum Instruct Thinking"):
    """Every fourth profile is the twin of the one before it."""
    chance, rows, cards = Random(size), [], []
    make_suite(tasks=10)
    for number in range(size):
        if number % 4 != 1:
            ability, cost = chance.random(), math.exp(chance.gauss(0, 1))
            day = date(2026, 1, 1) + timedelta(30 * chance.randrange(12))
            runs = [chance.choices("PF", [ability, 1 - ability], k=10) for _ in range(2)]
        model = f"{stem} {number} (high)"
        cards.append(ModelSpec(model=model, organisation=f"Maker {number % 5}", released=day))
        usage = {"cost_usd": cost, "total_tokens": int(cost * 1e5), "wall_seconds": 60 / cost}
        profile = make_profile(f"p{number}", model=model)
        rows += [row for letters in runs for row in outcomes(profile, letters, **usage)]
    set_models(cards)
    publish(rows)


def ranked_names(client):
    return [row["model"] for row in client.get("/api/v1/boards/demo").json()["rows"]]


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("screen", SCREENS)
@pytest.mark.parametrize("size", [8, 12, 25, 200])
def test_pointing_at_any_mark_of_any_chart_gives_its_own_name(site_page, client, size, screen):
    made_up_board(size)
    ranked, page = ranked_names(client), site_page(**SCREENS[screen])
    curves = [name for name in ranked[: size if size <= 12 else 6] for _ in range(2)]
    point = page.touchscreen.tap if screen == "phone" else page.mouse.move
    errors, _ = watch(page)
    for tab, charts in CHARTS.items():
        page.goto(PAGE + tab)
        names = curves if tab == "reliability/" else ranked
        for chart in (drawn(page, name) for name in charts):
            chart.evaluate("it => it.scrollIntoView({ block: 'center' })")
            marks = list(zip(names, chart.locator(".point").evaluate_all(MIDDLES), strict=True))
            for name, place in marks:
                point(*place)
                shown = chart.evaluate(SHOWN)
                within = {
                    reach: {other for other, at in marks if math.dist(at, place) < reach}
                    for reach in (4, 8)
                }
                assert name in within[4] <= set(shown) <= within[8], (tab, name)
                assert shown[0] == name or len(within[4]) > 1
    assert errors == []


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_the_arrow_keys_reach_every_mark_of_every_chart(site_page, client):
    made_up_board(8)
    ranked, page = ranked_names(client), site_page()
    for tab, charts in CHARTS.items():
        page.goto(PAGE + tab)
        for chart in (drawn(page, name) for name in charts):
            chart.focus()
            for name, _ in product(ranked, range(2 if tab == "reliability/" else 1)):
                page.keyboard.press("ArrowRight")
                assert chart.evaluate(SHOWN)[0] == name
                expect(chart.locator("~ [role=status]")).to_contain_text(f"{name}: ")
            page.keyboard.press("Escape")
            assert chart.evaluate(SHOWN) == []


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("size", [8, 25])
def test_every_dot_has_its_whole_name_or_a_letter_off_the_frontier(site_page, client, size):
    made_up_board(size)
    page = site_page()
    for width in (320, 360, 600, 700, 1000, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(PAGE)
        chart = drawn(page, "cost")
        letters, names = (
            chart.locator(f"~ .letters {it}").all_inner_texts() for it in ("b", "bdi")
        )
        key, labels = dict(zip(letters, names, strict=True)), chart.locator(".annotation-text")
        said = [key.get(text, text) for text in labels.all_text_contents()]
        assert sorted(said) == sorted(ranked_names(client)), width

        boxes = labels.evaluate_all(BOXES)
        assert not any(overlap(*pair) for pair in combinations(boxes, 2)), width
        frontier = chart.locator(".js-line").last.evaluate(
            """line => Array.from({ length: line.getTotalLength() }, (_, along) => {
              const { x, y } = line.getPointAtLength(along).matrixTransform(line.getScreenCTM());
              return { x, y, width: 0, height: 0 };
            })"""
        )
        assert len(frontier) > 50
        assert not any(overlap(*pair) for pair in product(boxes, frontier)), width


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("screen", SCREENS)
def test_tied_curves_have_shapes_and_lines_of_their_own(site_page, screen):
    make_suite(tasks=2)
    publish([row for number in range(12) for row in outcomes(f"p{number}", "PF") * 2])
    page = site_page(**SCREENS[screen])
    page.goto(f"{PAGE}reliability/")
    signs = page.locator(".series").evaluate_all("all => all.map(it => it.dataset.mark)")
    assert len(set(signs)) == 12
    chart = drawn(page, "every")
    looks = "all => all.map(it => it.getAttribute('d') + (it.style.fill === it.style.stroke))"
    assert len(set(chart.locator(".point").evaluate_all(looks))) == 12
    places = chart.locator(".point").evaluate_all(MIDDLES)
    assert min(math.dist(*pair) for pair in combinations(places, 2)) > 8
    assert len({y for _, y in places}) == 1
    assert len({round(box["y"]) for box in chart.locator(".js-line").evaluate_all(BOXES)}) == 12


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("screen", SCREENS)
def test_tied_curves_stay_apart_as_they_fall_or_rise(site_page, screen):
    make_suite(tasks=4)
    runs = ("PPPF", "PPFF", "PFPF")
    publish([row for name in "abc" for letters in runs for row in outcomes(name, letters)])
    page = site_page(**SCREENS[screen])
    page.goto(f"{PAGE}reliability/")
    for name in CHARTS["reliability/"]:
        lines = drawn(page, name).locator(".js-line").evaluate_all(PIXELS)
        assert len(lines) == 3
        for one, other in combinations(lines, 2):
            assert min(math.dist(*pair) for pair in product(one, other)) > 2.5, name


@pytest.mark.parametrize(
    ("size", "stem", "has_key"), [(8, "Plum", False), (25, "Plum Instruct Extended Context", True)]
)
def test_the_picture_has_whole_names_and_no_numbers_like_ranks(client, db, size, stem, has_key):
    made_up_board(size, stem)
    words = words_in(client.get(f"{PAGE}cost.svg"))
    assert set(ranked_names(client)) <= set(words)
    assert not any(word.isdigit() for word in words)
    letters = [word for word in words if re.fullmatch("[A-Z]", word)]
    assert (len(letters), len(set(letters))) == (2 * size * has_key, size * has_key)


def test_a_column_of_costs_has_one_number_of_decimals(client, db):
    make_suite(tasks=1)
    costs = {"a": 0.72, "b": 0.0281, "c": 0.05}
    publish([row for name, cost in costs.items() for row in outcomes(name, "P", cost_usd=cost) * 2])
    for address, cells in (("tradeoffs/", "#cost td"), ("reliability/", "td.measure")):
        table = LexborHTMLParser(client.get(PAGE + address).text).css(cells)
        amounts = re.findall(r"\$[\d.]+", " ".join(cell.text() for cell in table))
        assert len(set(amounts)) == 3, address
        assert {len(amount) for amount in amounts} == {6}, address
