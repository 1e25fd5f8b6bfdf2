"""What a colour stands for, and that it goes on doing so."""

import re
from pathlib import Path

import pytest

from heldout.suites.model_cards import ModelSpec
from leaderboard.pictures.colours import OTHERS, PALETTE
from runs.model_cards import set_models
from runs.models import Upload
from runs.uploads.review import withdraw
from tests.factories import make_profile, make_suite, outcomes, publish
from tests.pages.reading import html_of, words_in

PAGE = "/boards/demo/"


@pytest.fixture(autouse=True)
def version(db):
    return make_suite()


def enter(name, organisation=None):
    if organisation:
        set_models([ModelSpec(model=f"Model {name}", organisation=organisation)])
    publish(outcomes(make_profile(name), "PPF", cost_usd=1))


def colours_on(client, query=""):
    links = html_of(client.get(PAGE + query)).css("#ranking a.profile")
    return {link.attrs["href"].split("/")[2]: link.attrs["class"].split()[-1] for link in links}


def key_on(client, address=""):
    meaning, *entries = html_of(client.get(PAGE + address)).css_first(".colour-key").css("li")
    return meaning.text(), {it.text(): it.css_first("i").attrs["class"] for it in entries}


def test_no_upload_filter_or_withdrawal_changes_a_colour(client):
    enter("plum", "Orchard")
    enter("pear", "Orchard")
    assert colours_on(client) == {"plum": "c0", "pear": "c0"}
    enter("fig", "Meadow")
    enter("apple", "Acre")
    expected = {"plum": "c0", "pear": "c0", "fig": "c1", "apple": "c2"}
    assert colours_on(client) == expected
    assert colours_on(client, "?only=apple") == {"apple": "c2"}
    withdraw(Upload.objects.get(runs__entry__profile="fig"), None, "A mistake.")
    del expected["fig"]
    assert colours_on(client) == expected


@pytest.mark.parametrize("tab", ["", "tradeoffs/", "reliability/", "outcomes/", "tasks/"])
def test_each_tab_says_what_the_colours_in_view_mean(client, tab):
    enter("plum", "Orchard")
    enter("fig", "<b>Meadow")
    enter("sloe")
    makers = {"Orchard": "c0", "<b>Meadow": "c1"}
    both = "Colour shows the organisation or model:", makers | {"Model sloe": "c2"}
    assert key_on(client, tab) == both
    assert key_on(client, f"{tab}?only=plum,fig") == ("Colour shows the organisation:", makers)


@pytest.mark.parametrize("picture", ["chart.svg", "cost.svg"])
def test_so_does_each_picture(client, picture):
    enter("plum", "Orchard")
    enter("fig", "Meadow")
    words = " ".join(words_in(client.get(PAGE + picture)))
    assert "Colour shows the organisation: Meadow Orchard" in words


def test_only_grey_is_ever_shared_and_the_key_says_so(client):
    for number in range(OTHERS + 3):
        enter(f"p{number}", f"Maker {number}")
    own = {f"Maker {number}": f"c{number}" for number in range(OTHERS)}
    assert key_on(client)[1] == own | {"3 others": f"c{OTHERS}"}


def test_models_are_not_listed_again_where_none_has_an_organisation(client):
    for number in range(OTHERS + 2):
        enter(f"p{number}")
    assert key_on(client) == ("Colour shows the model.", {"2 models share grey": f"c{OTHERS}"})


def test_pictures_and_pages_have_the_same_colours():
    tokens = re.findall(r"--c\d+: (#\w+)", Path("static/heldout/site.css").read_text())
    assert tuple(tokens[: len(PALETTE)]) == PALETTE
    assert len(set(tokens)) == 2 * len(PALETTE)
