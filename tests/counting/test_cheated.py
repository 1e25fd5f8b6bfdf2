"""Only a correction that says so lifts "cheated", and then the right verdict is back."""

import pytest
from django.urls import reverse

from heldout.formats.records import Cause
from runs.models import Attempt
from tests.admin.visiting import act, text
from tests.counting.conftest import (
    attempt_at,
    correct,
    history,
    import_suite,
    ingest,
    last_upload,
    manifest,
    passes,
    run,
    saved,
)
from tests.factories import make_profile, outcomes
from tests.pages.reading import html_of

pytestmark = pytest.mark.slow

ROWS = outcomes("alpha", "PPF", score=None)


def stored(key="key-1", version="1"):
    return Attempt.objects.get(pk=attempt_at(key, version))


def on_its_page(owner, attempt, action, **fields):
    address = reverse("attempt_correct", args=[attempt.run_id, attempt.position])
    data = {"action": action, **{f"{action}-{name}": value for name, value in fields.items()}}
    response = owner.post(address, data)
    if response.status_code == 200:
        shown = html_of(response).css_first("[name=shown]").attrs["value"]
        response = owner.post(address, data | {"shown": shown})
    return response


def both():
    return [passes(version=label)["alpha"] for label in "12"]


def regrade(upload, letters):
    return correct("regrade", upload.public_id, saved(outcomes("alpha", letters), "again.csv"))


def sums(net=10):
    return [{"key": "sum", "answers": {"gross": 12, "net": net}}]


def answered(answer):
    import_suite(sums())
    ingest([{"task": "sum", "answer": answer}], "--profile", make_profile("alpha"))


@pytest.mark.parametrize("cause", ["", "timeout"])
def test_the_label_form_and_a_regrade_leave_it(version, owner, cause):
    ingest(ROWS), correct("cheat", attempt_at("key-1"))
    assert on_its_page(owner, stored(), "label", cause=cause, summary="untrue").status_code == 302
    regrade(last_upload(), "PPP")
    assert (stored().cause, stored().summary_true) == (Cause.CHEATED, False)
    assert passes() == {"alpha": (2, 3)}


def test_a_regrade_keeps_the_owners_labels(version, owner):
    ingest(ROWS)
    on_its_page(owner, stored("key-3"), "label", cause="timeout", summary="untrue")
    regrade(last_upload(), "FPF")
    assert (stored("key-3").cause, stored("key-3").summary_true) == (Cause.TIMEOUT, False)


def test_a_ruling_a_key_and_new_answers_leave_it(owner):
    answered("12"), correct("cheat", attempt_at("sum"))
    said = run("correct", "rule", attempt_at("sum"), "--gives=gross", "--reason=.", "--yes", code=1)
    assert "It has failed for cheating" in said
    refused = on_its_page(owner, stored("sum"), "rule", gives="=gross", reason="Why.")
    assert (refused.status_code, "It has failed for cheating" in refused.text) == (400, True)
    assert "does not apply" in text(act(owner, stored("sum"), "rule", gives="=gross", reason="."))
    correct("key", "demo", "net")
    correct("answers", saved(manifest(sums(12)).encode(), "answers.toml"))
    assert (passes(), stored("sum").cause) == ({"alpha": (0, 1)}, Cause.CHEATED)


@pytest.mark.parametrize("way", ["command", "admin", "page"])
def test_lifting_it_takes_a_reason_and_is_in_the_history(version, owner, way):
    ingest(ROWS), act(owner, stored(), "cheat", reason="It looked.")
    assert on_its_page(owner, stored(), "clear", reason=" ").status_code == 400
    assert passes() == {"alpha": (1, 3)}
    if way == "command":
        correct("cheat", attempt_at("key-1"), "--undo")
    elif way == "admin":
        act(owner, stored(), "clear", reason="Why.")
    else:
        on_its_page(owner, stored(), "clear", reason="Why.")
    assert (passes(), stored().cause) == ({"alpha": (2, 3)}, None)
    for words in ("Cleared of cheating", "Why.", "33.3% → 66.7%"):
        assert words in history()[0]
    said = run("correct", "cheat", attempt_at("key-1"), "--undo", "--reason=.", code=1)
    assert "has not failed for cheating" in said


@pytest.mark.parametrize("where", "12")
@pytest.mark.parametrize("carried", [True, False])
def test_lifting_it_reaches_every_version(committed, version, where, carried):
    ingest([ROWS[0] | {"score": 1}, ROWS[1], ROWS[2] | {"score": 0.4, "cause": "timeout"}])
    correct("cheat", attempt_at("key-1")), correct("cheat", attempt_at("key-3"))
    import_suite(version="2", **({"carry_from": "1"} if carried else {}))
    if not carried:
        run("ingest", "results.csv", "--suite", "demo")
    assert both() == [(1, 3), (1, 3)]
    for key in ("key-1", "key-3"):
        assert "Also in version" in correct("cheat", attempt_at(key, where), "--undo")
    assert both() == [(2, 3), (2, 3)]
    for label in "12":
        assert (stored("key-3", label).score, stored("key-3", label).cause) == (0.4, Cause.TIMEOUT)
    assert "no problems" in run("verify")


@pytest.mark.parametrize("ids", [False, True])
@pytest.mark.parametrize("when", ["before", "meanwhile"])
def test_a_regrade_counts_once_it_is_lifted(committed, version, owner, ids, when):
    ingest([row | {"id": row["task"]} for row in ROWS] if ids else ROWS)
    upload = last_upload()
    import_suite(version="2", carry_from="1")
    if when == "before":
        regrade(upload, "--P")
    correct("cheat", attempt_at("key-3"))
    if when == "meanwhile":
        assert "Still failed for cheating: 1 attempt" in regrade(upload, "--P")
    assert both() == [(2, 3), (2, 3)]
    assert "no problems" in run("verify")
    on_its_page(owner, stored("key-3", "2"), "clear", reason="Why.")
    assert both() == [(3, 3), (3, 3)]
    assert "no problems" in run("verify")


def test_it_is_graded_by_each_versions_answers_once_it_is_lifted():
    answered("11"), correct("cheat", attempt_at("sum"))
    import_suite(sums(11), version="2", carry_from="1", rules={"answer_key": "net"})
    correct("cheat", attempt_at("sum"), "--undo")
    assert both() == [(0, 1), (1, 1)]


def test_an_earlier_ruling_stands_once_it_is_lifted():
    answered("10; 12"), correct("rule", attempt_at("sum"), "--gives", "net")
    correct("cheat", attempt_at("sum")), correct("key", "demo", "net")
    import_suite(sums(), version="2", carry_from="1")
    correct("cheat", attempt_at("sum", "2"), "--undo")
    assert both() == [(1, 1), (1, 1)]


def test_it_can_be_lifted_after_another_upload_has_taken_the_attempt_over(version):
    rows = [row | {"id": row["task"]} for row in ROWS]
    ingest(rows[2:])
    first = last_upload()
    regrade(first, "--P"), correct("cheat", attempt_at("key-3"))
    ingest(rows), correct("withdraw", first.public_id)
    assert passes() == {"alpha": (2, 3)}
    correct("cheat", attempt_at("key-3"), "--undo")
    assert passes() == {"alpha": (3, 3)}


def test_withdrawing_and_republishing_does_not_lift_it(version):
    ingest(ROWS), correct("cheat", attempt_at("key-1"))
    correct("withdraw", last_upload().public_id), ingest(ROWS, "--republish")
    assert passes() == {"alpha": (1, 3)}
    correct("cheat", attempt_at("key-1"), "--undo")
    assert passes() == {"alpha": (2, 3)}
    correct("withdraw", last_upload().public_id), ingest(ROWS, "--republish")
    assert passes() == {"alpha": (2, 3)}


def test_a_right_answer_does_not_outweigh_a_files_own_word_for_it():
    make_profile("alpha"), import_suite([{"key": "key-1", "answers": {"sum": 7}}])
    ingest(outcomes("alpha", "F", cause="cheated", answer="7"))
    assert passes() == {"alpha": (0, 1)}
    correct("cheat", attempt_at("key-1"), "--undo")
    assert passes() == {"alpha": (1, 1)}


def test_a_files_own_word_for_it_is_lifted_to_a_plain_failure(version):
    ingest(outcomes("alpha", "F", cause="cheated"))
    correct("cheat", attempt_at("key-1"), "--undo")
    assert (passes(), stored().cause) == ({"alpha": (0, 1)}, None)
