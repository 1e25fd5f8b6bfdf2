"""A suite's own causes, and one cause for many failures in one correction."""

import csv
import io

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from heldout.faults import Refused
from heldout.formats.records import Cause
from leaderboard.actions.cause_form import CauseForm
from runs.corrections.causes import give_cause
from runs.models import Attempt, JournalLine, OwnCause
from tests.counting.conftest import (
    attempt_at,
    correct,
    history,
    import_suite,
    ingest,
    last_upload,
    page,
    passes,
    run,
    saved,
)
from tests.factories import make_suite, outcomes, publish
from tests.pages.reading import html_of, main_text, texts

PAGING = "Forgot to page payment_intents"
ROWS = outcomes("alpha", "FFFPU", cause="wrong_result")


def places(version="1", **which):
    attempts = Attempt.objects.filter(entry__version__label=version, **which).current()
    return list(attempts.values_list("run", "position"))


def causes(**query):
    rows = Client().get("/api/v1/boards/demo/outcomes", query).json()["rows"]
    return {row["profile"]: {name: n for name, n in row["causes"].items() if n} for row in rows}


def download(name):
    content = Client().get(f"/api/v1/boards/demo/{name}.csv").getvalue().decode()
    return list(csv.DictReader(io.StringIO(content)))


def test_many_failures_get_a_new_cause_in_one_revision(version):
    publish(ROWS + outcomes("beta", "FF", cause="other"))
    before = passes()
    line = give_cause(version, places(task__key__in=["key-1", "key-4", "key-5"]), PAGING, None)

    assert (line.revision, JournalLine.objects.count(), passes()) == (2, 3, before)
    assert line.warnings[0].startswith("Left out 2 attempts")
    assert causes() == {"alpha": {"wrong_result": 2, PAGING: 1}, "beta": {"other": 1, PAGING: 1}}
    assert causes(revision=1) == {"alpha": {"wrong_result": 3}, "beta": {"other": 2}}
    assert PAGING not in Client().get("/api/v1/boards/demo/outcomes?revision=1").text
    assert "Labelled 2 failed attempts of Model alpha, beta with a cause." in history()[0]
    assert f"{PAGING} Named by the board’s owner." in texts(page("outcomes/"), "#causes tbody th")
    assert [row[f"causes_{PAGING}"] for row in download("outcomes")] == ["1", "1"]
    assert [(row["outcome"], row["cause"]) for row in download("attempts")[:5]] == [
        *(("failed", PAGING), ("failed", "wrong_result"), ("failed", "wrong_result")),
        *(("passed", ""), ("ungraded", "")),
    ]
    assert PAGING in page("tasks/01/").text()


def test_they_are_counted_over_the_tasks_in_view(db):
    tasks = [{"key": f"key-{n}", "id": f"0{n}", "category": "AAB"[n - 1]} for n in (1, 2, 3)]
    version = make_suite(tasks=tasks)
    publish(outcomes("alpha", "FFF"))
    give_cause(version, places(), PAGING, None)
    assert causes(category="B") == {"alpha": {PAGING: 1}}
    correct("retire", "demo", "01")
    assert causes() == {"alpha": {PAGING: 2}}


@pytest.mark.parametrize(
    ("name", "word"),
    [
        (Cause.TIMEOUT, "timeout"),
        ("Ran out of  TIME", "timeout"),
        ("tool use", "tool_use"),
        (f" {PAGING.upper()}", PAGING),
    ],
)
def test_a_name_that_the_suite_has_makes_no_second_cause(version, name, word):
    publish(outcomes("alpha", "F") + outcomes("beta", "F"))
    give_cause(version, places(entry__profile="beta"), PAGING, None)
    give_cause(version, places(entry__profile="alpha"), name, None)
    assert (causes()["alpha"], OwnCause.objects.count()) == ({word: 1}, 1)


@pytest.mark.parametrize(
    ("name", "key", "refusal"),
    [
        (" ", "key-1", "plain text of 1 to 60"),
        ("x" * 61, "key-1", "plain text of 1 to 60"),
        ("a\0b", "key-1", "plain text of 1 to 60"),
        ("Cheated", "key-1", "one at a time"),
        ("not_given", "key-1", "there is no cause"),
        ("Misread key-2.", "key-1", "'key-2' is a private task key"),
        ("wrong result", "key-1", "already have that cause"),
        (PAGING, "key-5", "None of these attempts is a failure"),
    ],
)
def test_a_refusal_stores_nothing(version, name, key, refusal):
    publish(ROWS)
    with pytest.raises(Refused, match=refusal):
        give_cause(version, places(task__key=key), name, None)
    assert (OwnCause.objects.count(), JournalLine.objects.count()) == (0, 2)


def test_cheated_and_voided_attempts_and_other_suites_stay(version):
    make_suite("second")
    publish(outcomes("alpha", "F"), "second"), publish(ROWS)
    named = places()
    correct("void", attempt_at("key-2")), correct("cheat", attempt_at("key-3"))
    assert give_cause(version, named, PAGING, None).details["count"] == 1
    assert causes() == {"alpha": {"cheated": 1, PAGING: 1}}
    assert Attempt.objects.get(entry__version__suite__slug="second").cause is None


@pytest.mark.parametrize("given", [PAGING, "Never heard of", "100"])
def test_no_file_gives_or_makes_one(version, given):
    publish(outcomes("alpha", "F"))
    give_cause(version, places(), PAGING, None)
    publish(outcomes("beta", "FF", cause=given))
    assert (causes()["beta"], OwnCause.objects.count()) == ({"other": 2}, 1)


def test_it_reaches_other_versions_and_outlasts_what_files_say(version, committed):
    ingest(ROWS), import_suite(version="2", carry_from="1")
    give_cause(version, places(), PAGING, None)
    import_suite(version="3", carry_from="2")
    assert [causes(version=label) for label in "123"] == [{"alpha": {PAGING: 3}}] * 3

    regraded = saved(outcomes("alpha", "PFFPU", cause="timeout"), "regraded.csv")
    correct("regrade", last_upload().public_id, regraded)
    correct("cheat", attempt_at("key-2", "3")), correct("cheat", attempt_at("key-2", "3"), "--undo")
    assert causes() == {"alpha": {PAGING: 2}}
    run("verify")


def test_it_comes_back_with_a_withdrawn_file(version):
    ingest(ROWS)
    give_cause(version, places(), PAGING, None)
    correct("withdraw", last_upload().public_id), ingest(ROWS, "--republish")
    assert causes() == {"alpha": {PAGING: 3}}


def test_its_queries_do_not_grow_with_the_attempts(db):
    def queries(slug, tasks):
        version = make_suite(slug, tasks)
        publish(outcomes("alpha", "F" * tasks), slug)
        named = places(entry__version=version)
        with CaptureQueriesContext(connection) as made:
            give_cause(version, named, PAGING, None)
        return len(made)

    assert queries("large", 800) == queries("small", 3)


def test_a_name_stays_text(version, owner):
    name = "=<img src=x onerror=alert(1)>"
    publish(ROWS)
    give_cause(version, places(), name, None)
    run_id = places()[0][0]
    private = (f"/runs/{run_id}/", f"/runs/{run_id}/attempts/0/", "/boards/demo/tasks/01/attempts/")
    private += (f"/admin/runs/attempt/{attempt_at('key-1')}/change/",)
    for address in ("/boards/demo/outcomes/", "/boards/demo/tasks/01/", *private):
        response = owner.get(address)
        assert (name in main_text(response), "<img src=x" in response.text) == (True, False)
    assert download("attempts")[0]["cause"] == f"'{name}"


def test_an_attempts_page_adds_one_and_then_offers_it(version, owner):
    publish(ROWS), publish(outcomes("beta", "F"))
    own, other = (f"/runs/{places(entry__profile=each)[0][0]}/" for each in ("alpha", "beta"))
    form = {"action": "label", "label-cause": "wrong_result", "label-new_cause": PAGING}
    assert owner.post(f"{own}attempts/0/correct/", form).status_code == 302
    assert texts(html_of(owner.get(f"{own}attempts/0/")), "#id_label-cause [selected]") == [PAGING]
    owner.post(f"{own}attempts/2/correct/", {"action": "label", "label-cause": PAGING})

    assert texts(html_of(owner.get(own, {"cause": PAGING})), "tbody th a") == ["key-1", "key-3"]
    assert PAGING not in owner.get(other).text


def test_the_command_adds_one_only_when_told_to(version):
    ingest(ROWS)
    correct("label", attempt_at("key-1"), "--new-cause", PAGING)
    correct("label", attempt_at("key-1"), "--summary", "untrue")
    correct("label", attempt_at("key-2"), "--cause", PAGING)
    mistyped = ("correct", "label", attempt_at("key-3"), "--cause", "timout", "--reason", "Why.")
    assert "has no cause 'timout'" in run(*mistyped, "--yes", code=2)
    assert causes() == {"alpha": {"wrong_result": 1, PAGING: 2}}


def test_a_renamed_cause_has_its_new_name_in_every_revision(version):
    publish(outcomes("alpha", "FF"))
    give_cause(version, places(task__key="key-1"), "Told a secret", None)
    give_cause(version, places(task__key="key-2"), PAGING, None)
    assert causes(revision=2) == {"alpha": {"Told a secret": 1, "not_given": 1}}
    for old, new, refusal in (
        ("Told a secret", PAGING.lower(), "already has the cause"),
        ("Told a secret", "Timeout", "already has the cause"),
        ("timeout", "Slow", "none of this suite's own causes"),
    ):
        assert refusal in run(
            "correct", "cause", "demo", old, new, "--reason", "W", "--yes", code=1
        )
    correct("cause", "demo", "Told a secret", "Guessed")
    assert causes(revision=2) == {"alpha": {"Guessed": 1, "not_given": 1}}
    assert "secret" not in Client().get("/api/v1/boards/demo/history").text


def test_the_form_gives_the_typed_cause_or_else_the_chosen_one(version):
    def cleaned(**sent):
        form = CauseForm(version, sent)
        return form.cleaned_data if form.is_valid() else form.errors

    assert cleaned(cause="timeout") == {"cause": "timeout", "reason": ""}
    assert cleaned(cause="timeout", new_cause=PAGING) == {"cause": PAGING, "reason": ""}
    assert cleaned(cause="") == {"cause": ["Choose a cause, or name a new one."]}
    assert list(cleaned(cause="cheated")) == ["cause"]
