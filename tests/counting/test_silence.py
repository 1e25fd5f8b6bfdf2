"""A manifest that is silent, or still has an old value, publishes nothing and undoes nothing."""

import json
from pathlib import Path

import pytest
from django.test import Client

from heldout.suites.manifest import load_manifest
from heldout.suites.results_folder import PRIVATE, write_description
from leaderboard.admin.display import page_url
from tasks.models import SuiteVersion
from tests.admin.visiting import act, form_values
from tests.counting.conftest import (
    board,
    correct,
    import_suite,
    ingest,
    manifest,
    passes,
    run,
    saved,
)
from tests.factories import make_profile, outcomes

pytestmark = pytest.mark.slow

NEXT = [{}, {"version": "2"}, {"version": "2", "carry_from": "1"}]
each_next_import = pytest.mark.parametrize("then", NEXT, ids=["same", "new", "carrying"])


def visibilities():
    return list(SuiteVersion.objects.values_list("visibility", flat=True))


def sums(count=2):
    return [
        {"key": "sum", "id": "01", "answers": {"gross": 12, "net": 10}},
        {"key": "count", "id": "02", "answers": {"all": count}},
        {"key": "leaked", "id": "03"},
    ]


ANSWERS = [
    {"profile": "alpha", "task": "sum", "answer": "10"},
    {"profile": "alpha", "task": "count", "answer": "3"},
    {"profile": "alpha", "task": "leaked", "outcome": "failed"},
]


@pytest.fixture
def corrected():
    make_profile("alpha"), import_suite(sums()), ingest(ANSWERS)
    correct("key", "demo", "net")
    correct("answers", saved(manifest(sums(3)).encode(), "answers.toml"))
    correct("retire", "demo", "03")
    assert passes() == {"alpha": (2, 2)}


@each_next_import
@pytest.mark.parametrize("visibility", ["private", "unlisted"])
def test_an_absent_visibility_launches_nothing(then, visibility):
    import_suite(visibility=visibility)
    assert f"It stays {visibility}" in import_suite(**then)
    assert set(visibilities()) == {visibility}
    assert "demo" not in Client().get("/api/v1/boards").text


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("public hide public", "private"),
        ("public hide - public", "private"),
        ("- hide public", "private"),
        ("private - public", "public"),
        ("private launch private", "public"),
        ("private launch - private", "private"),
        ("public hide 2:public", "private private"),
        ("public hide 2:- 3:public", "private private private"),
        ("public 2:private 3:-", "public private private"),
        ("public 2:private 3:public", "public private public"),
        ("private 2:- public", "private public"),
        ("private launch 2:private", "public private"),
        ("private launch 2:- private", "public private"),
    ],
)
def test_only_a_new_word_changes_who_sees_a_version(steps, expected):
    """A step is a command, or an import with that `visibility`, or "-" for one without."""
    label = "1"
    for step in steps.split():
        new, _, word = step.rpartition(":")
        label = new or label
        if word in ("hide", "launch"):
            run("suite", word, "demo")
        else:
            import_suite(version=label, **({} if word == "-" else {"visibility": word}))
    assert visibilities() == expected.split()


def test_a_version_is_as_private_as_the_one_that_it_carries_from():
    import_suite(visibility="private"), import_suite(version="2", visibility="public")
    import_suite(version="3", carry_from="1")
    assert visibilities() == ["private", "public", "private"]


@each_next_import
@pytest.mark.parametrize("per_task", ["hidden", "2999-01-31"])
def test_an_absent_per_task_lifts_no_embargo(then, per_task):
    import_suite(rules={"per_task": per_task})
    import_suite([11, 12], **then)
    assert board()["embargoed"]
    import_suite([11, 12], **then, rules={"per_task": "public"})
    assert not board()["embargoed"]


@each_next_import
def test_an_absent_task_names_shows_no_key(then):
    import_suite(rules={"task_names": "public"})
    import_suite(**then)
    assert "key-1" not in json.dumps(board())


@each_next_import
def test_an_old_per_task_lifts_no_corrected_embargo(then):
    import_suite(rules={"per_task": "public"})
    correct("embargo", "demo", "hidden")
    assert "Kept per_task = 'hidden'" in import_suite([11], **then, rules={"per_task": "public"})
    assert board()["embargoed"]
    import_suite([11], **then, rules={"per_task": "2999-01-31"})
    assert str(SuiteVersion.objects.last().rules.per_task) == "2999-01-31"


@pytest.mark.parametrize(("tasks", "embargoed"), [(10, False), (11, True)])
def test_a_lifted_embargo_stays_lifted_for_the_tasks_that_were_released(tasks, embargoed):
    import_suite(rules={"per_task": "hidden"})
    correct("embargo", "demo", "public")
    import_suite(tasks, version="2", rules={"per_task": "hidden"})
    assert board()["embargoed"] == embargoed


def test_corrections_carry_over_week_after_week(committed, corrected):
    assert "unchanged" in import_suite(sums())
    for label in (2, 3):
        said = import_suite(sums(), version=label, carry_from=label - 1)
        for kept in ("answer_key = 'net'", "answers of 1 task ('count')", "('leaked') retired"):
            assert kept in said
        assert (passes(), board()["retired_tasks"]) == ({"alpha": (2, 2)}, ["03"])
    assert "no problems" in run("verify")


def test_corrections_outlast_a_version_that_lacks_their_tasks(corrected):
    import_suite([9], version="2")
    import_suite(sums(), version="3", carry_from="1")
    assert passes() == {"alpha": (2, 2)}


def test_corrections_carry_over_without_the_attempts(corrected):
    import_suite(sums(), version="2"), ingest(ANSWERS)
    assert passes() == {"alpha": (2, 2)}


def test_a_new_value_in_the_manifest_is_the_owners_word(corrected):
    import_suite(sums(4), version="2", carry_from="1", rules={"answer_key": "gross"})
    assert passes() == {"alpha": (0, 2)}
    import_suite(sums(3), version="3", carry_from="2", rules={"answer_key": "gross"})
    assert passes() == {"alpha": (1, 2)}


def test_correcting_answers_takes_back_only_what_is_named(corrected):
    file = saved(manifest(sums()).encode(), "old.toml")
    assert "Kept the corrected" in run("correct", "answers", file, "--reason=.", "--yes", code=1)
    correct("answers", file, "--task", "count")
    assert passes() == {"alpha": (1, 2)}
    assert "no task 'cuont'" in run(
        "correct", "answers", file, "--task=cuont", "--reason=.", code=1
    )


def test_a_dismissed_flag_stays_dismissed_until_its_task_changes():
    def is_flagged():
        return "other_answer" in run("suite", "suspects", "demo")

    make_profile("alpha"), import_suite(sums()), ingest(ANSWERS)
    correct("dismiss", "demo", "01", "other_answer")
    import_suite(sums(), version="2", carry_from="1")
    assert not is_flagged()
    import_suite([sums()[0] | {"changed": True}, *sums()[1:]], version="2", carry_from="1")
    ingest([ANSWERS[0] | {"answer": "It is 10.", "id": "new"}], "--run", "second")
    assert is_flagged()


@each_next_import
@pytest.mark.parametrize("stale", [{"about": "The key is sk-leaked."}, {}])
def test_an_edit_in_the_admin_outlasts_the_manifest(owner, then, stale):
    import_suite(about="The key is sk-leaked.")
    version = SuiteVersion.objects.get()
    fields = form_values(owner.get(page_url(version, "mend")))
    act(owner, version, "mend", **fields | {"about": "Edited."})
    assert "edited in the admin: about" in import_suite(**then, **stale)
    assert board()["about"] == "Edited."
    assert "drops the About text" in import_suite(**then, about="Rewritten.")
    assert board()["about"] == "Rewritten."


def runners_folder(text, *, as_released):
    folder = saved({"results.csv": ANSWERS}, "out")
    (folder / PRIVATE).mkdir()
    suite = load_manifest(text.encode())
    if as_released:
        written = {"suite": suite.model_dump(mode="json", exclude_defaults=True)}
        Path(folder, PRIVATE, "run.json").write_text(json.dumps(written))
    else:
        write_description(folder, suite, [])
    return folder


@pytest.mark.parametrize("as_released", [False, True])
def test_a_runners_folder_is_as_silent_as_its_manifest(corrected, as_released):
    correct("embargo", "demo", "hidden"), run("suite", "hide", "demo")
    folder = runners_folder(manifest(sums(), version="2"), as_released=as_released)
    run("ingest", folder, "--suite", "demo", "--create")
    assert visibilities() == ["private", "private"]
    run("suite", "launch", "demo")
    assert (passes(), board()["version"]) == ({"alpha": (2, 2)}, "2")
    assert SuiteVersion.objects.last().rules.per_task == "hidden"


def test_a_runners_folder_says_what_its_manifest_says():
    make_profile("alpha"), import_suite(sums(), visibility="private")
    folder = runners_folder(manifest(sums(), version="2", visibility="public"), as_released=False)
    run("ingest", folder, "--suite", "demo", "--create")
    assert visibilities() == ["private", "public"]


@pytest.mark.parametrize(
    ("fields", "why"),
    [({}, "has results in it"), ({"carry_from": "1"}, "covers enough of its tasks")],
)
def test_a_dry_run_says_what_would_be_lost(fields, why):
    import_suite(3, about="How we test."), ingest(outcomes(make_profile("alpha"), "PPF"))
    said = import_suite(9, version="2", **fields, options=["--dry-run"])
    assert "The board would be public. Per-task results would be shown" in said
    assert "alpha: 66.7% (2 of 3, rank 1) -> " in said
    assert f"leaves the ranking of version '2' empty, since no profile {why}" in said
    assert "drops the About text of version '1': 'How we test.'" in said
    assert board()["versions"] == ["1"]
