import json
from datetime import date

import numpy as np
import pytest
from click.testing import CliRunner
from django.contrib.auth.models import User
from scipy.stats import pearsonr

from heldout.cli import heldout
from heldout.faults import Refused
from heldout.stats import items
from leaderboard.rendering import page_cache
from runs.models import ModelCard
from tasks.models import Suite
from tests.factories import make_admin, make_profile, make_suite, outcomes, publish
from tests.pages.reading import html_of, main_text, texts

PAGE = "/boards/demo/quality/"


def ladder(**suite):
    """Eight profiles in order of strength. Tasks 1 to 7 are its rungs; 8 favours the weak; all
    fail 9 and pass 10; 11 is a coin toss; and 12 was not run."""
    make_suite(tasks=12, **suite)
    rows = []
    for n in range(8):
        steady = "P" * n + "F" * (7 - n) + ("P" if n < 4 else "F") + "FP"
        for attempt, toss in enumerate("PF", 1):
            rows += outcomes(f"p{n}", steady + toss, attempt=attempt)
    publish(rows)


def command(*options):
    result = CliRunner().invoke(heldout, ["suite", "quality", "demo", *options])
    assert result.exit_code == 0, result.output
    return result.stdout


def test_separation_is_the_correlation_with_the_other_tasks():
    values = np.random.default_rng(1).integers(0, 4, (9, 6)) / 3
    found, chance = items.discrimination(values, np.array([5, 5, 1, 2, 3, 4]))
    for task in range(2):
        assert found[task] == pytest.approx(pearsonr(values[:, task], values[:, 2:].mean(1))[0])
    # From a table of critical values: 7 degrees of freedom, one-sided 5%.
    assert chance == pytest.approx(0.582, abs=0.001)
    assert np.isnan(items.discrimination(values[:4], np.arange(6))[0]).all()


def test_flakiness_is_the_share_of_pairs_of_attempts_that_disagree():
    passed, failed = np.array([[2, 1], [3, 0], [1, 0]]), np.array([[1, 0], [0, 1], [0, 0]])
    assert items.flakiness(passed, failed) == pytest.approx([(2 / 3 + 0) / 2, np.nan], nan_ok=True)


def test_the_command_finds_each_planted_task(db):
    ladder()
    found = {task["key"]: task for task in json.loads(command("--json"))}
    assert next(iter(found)) == "key-8"
    assert {n: found[f"key-{n}"]["finding"] for n in (4, 8, 9, 10, 11, 12)} == {
        4: "separates",
        8: "backwards",
        9: "unsolved",
        10: "trivial",
        11: "unclear",
        12: "untested",
    }
    assert [key for key, task in found.items() if task["flaky"]] == ["key-11"]
    assert [found[f"key-{n}"]["difficulty"] for n in (1, 9, 12)] == [1 / 8, 1, None]
    assert command().splitlines()[1].split() == [
        *("08", "50%", "−0.87", "0%", "8", "Favours", "the", "weak", "key-8")
    ]


def test_the_owners_page_filters_sorts_and_is_linked_from_the_admin(db, client):
    ladder()
    client.force_login(make_admin())
    version = html_of(client.get("/admin/tasks/suiteversion/")).css_first("tbody th a")
    assert f"{PAGE}?version=1" in client.get(version.attributes["href"]).text
    assert "1 favours the weak, so check its grader. 1 is flaky." in main_text(client.get(PAGE))

    def keys(**query):
        return texts(html_of(client.get(PAGE, query)), ".quality tbody th a")

    assert keys(show="flaky") == ["key-11"]
    assert keys(order="easiest")[::11] == ["key-10", "key-12"]
    assert keys(order="\0", show="none", page="x") == keys()
    assert client.get(PAGE, {"version": "9"}).status_code == 404


def test_staff_who_may_not_read_prompts_get_nothing_and_an_empty_suite_a_sentence(db, client):
    make_suite()
    client.force_login(User.objects.create_user("clerk", is_staff=True))
    assert client.get(PAGE).status_code == 404
    client.force_login(make_admin())
    assert "no graded attempt yet" in main_text(client.get(PAGE))


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_the_page_is_accessible_and_fits(site_page, assert_accessible, scheme, width):
    ladder()
    page = site_page(make_admin(), color_scheme=scheme, viewport={"width": width, "height": 800})
    page.goto(PAGE)
    assert_accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def dated(**third):
    return [
        {"key": "key-1", "id": "1", "date": "2025-01-01", "prompt_by": "made-up/scribe"},
        {"key": "key-2", "id": "2", "date": "2026-01-01", "review": "Name <b>total()</b>."},
        {"key": "key-3", "id": "3", **third},
    ]


def test_tasks_that_a_model_may_have_seen_and_prompts_to_check(client, db):
    make_suite(tasks=dated())
    client.force_login(make_admin())
    assert "Name <b>total()</b>." in main_text(client.get(PAGE))
    for name in ("heron", "wren"):
        make_profile(name, model=name)
        publish(outcomes(name, "PPF"))
    ModelCard.objects.create(model="heron", released=date(2025, 6, 1))
    page_cache.clear()

    rows = {row["task"]: row for row in json.loads(command("--json"))}
    assert [(rows[n]["older_than"], rows[n]["may_be_older_than"]) for n in "123"] == [
        (["heron"], ["wren"]),
        ([], ["wren"]),
        ([], ["heron", "wren"]),
    ]
    assert command().splitlines()[4:] == [
        "",
        "heron was released on 1 Jun 2025: 1 of 3 tasks is older, and 1 with no date may be. "
        "Older: 1.",
        "wren has no known release date, so any task may be older than it.",
        "",
        "task 1  key-1  prompt written by made-up/scribe",
        "task 2  key-2  to review: Name <b>total()</b>.",
    ]
    page = html_of(client.get(PAGE, {"older_than": "heron"}))
    assert texts(page, "#dates tbody td") == ["Show 1", "1", "1", "–", "–", "3"]
    assert texts(page, "tbody th a") == ["key-1"]


def test_a_first_version_may_carry_from_nothing_and_its_private_keys_may_change(db):
    mined = {"version": "2", "carry_from": "1"}
    make_suite(tasks=dated(), **mined)
    publish(outcomes("heron", "PPF"))
    make_suite(tasks=dated(), version="3", carry_from="2")
    revision = Suite.objects.get().revision
    edited = dated(date="2020-02-03", review="Vague.", prompt_by="made-up/scribe")
    version = make_suite(tasks=edited, **mined)
    assert (version.carry_from, Suite.objects.get().revision) == (None, revision)
    third = version.tasks.get(task__key="key-3")
    assert (third.date, third.review, third.changed) == (date(2020, 2, 3), "Vague.", False)
    with pytest.raises(Refused, match="'1' is no earlier version"):
        make_suite(tasks=dated(), version="4", carry_from="1")
