"""An agent's answer holds a secret, and so does its trace."""

import pytest
from django.urls import reverse

from heldout.formats.records import Outcome
from leaderboard.admin.display import page_url
from runs.models import Attempt
from tests.admin.visiting import act, texts
from tests.counting.conftest import (
    attempt_at,
    correct,
    import_suite,
    ingest,
    last_upload,
    passes,
    run,
    saved,
)
from tests.factories import json_lines, make_profile
from tests.traces.made_up import asks, runs, says

pytestmark = pytest.mark.slow

TASKS = [{"key": "key-1", "id": "01", "answers": {"all": 7}}, 2]
LEAK = "7, by the key sk-leaked"
ROWS = [
    {"id": "a", "task": "key-1", "answer": LEAK, "trace": [*runs("env", "sk-leaked"), says(LEAK)]},
    {"id": "b", "task": "key-1", "answer": "8", "trace": [asks("How many?"), says("Eight plums")]},
    {"id": "c", "task": "key-2", "outcome": "passed"},
]


def send(rows):
    ingest(json_lines(rows), "--profile", "alpha", name="r.jsonl")
    return last_upload()


def leaky():
    return Attempt.objects.filter(source_id="a").current().latest("pk")


@pytest.fixture
def first():
    make_profile("alpha"), import_suite(TASKS)
    return send(ROWS[:2])


@pytest.mark.parametrize("has_cheated", [False, True])
def test_no_page_shows_it_once_it_has_passed_to_another_upload_and_version(
    first, owner, has_cheated
):
    send(ROWS)
    act(owner, leaky(), "redact", reason="It held a key.")
    if has_cheated:
        correct("cheat", leaky().pk)
    correct("withdraw", first.public_id)
    import_suite(TASKS, version="2", carry_from="1")

    for attempt in Attempt.objects.filter(source_id="a"):
        own = reverse("attempt", args=[attempt.run_id, 0])
        task = "/boards/demo/tasks/01/attempts/"
        pair = f"{task}pair/?pick={attempt.run_id}.0&pick={attempt.run_id}.1"
        for address in (own, f"{own}export", pair, f"{task}?version={attempt.entry.version.label}"):
            shown = owner.get(address).text
            assert "redacted" in shown, address
            assert "sk-leaked" not in shown, address
        assert attempt.run.until or "Eight plums" in owner.get(pair).text


def test_the_owner_is_told_each_upload_that_is_left_to_purge(first, owner):
    grown, _ = send(ROWS), send([ROWS[1] | {"id": "d"}])
    correct("withdraw", first.public_id)
    told = act(owner, leaky(), "redact", reason="It held a key.")
    assert texts(told, ".callout a") == [str(first), str(grown)]
    act(owner, first, "purge", reason="It held a key.")
    assert texts(owner.get(page_url(leaky())), ".callout a") == [str(grown)]
    act(owner, grown, "purge", reason="It held a key.")
    assert texts(owner.get(page_url(leaky())), ".callout")[0].endswith("are purged.")


@pytest.mark.parametrize("has_cheated", [False, True])
@pytest.mark.parametrize("has_ids", [False, True])
@pytest.mark.parametrize("to", ["another version", "the same, after a withdrawal"])
def test_sending_it_again_does_not_bring_it_back(owner, to, has_ids, has_cheated):
    rows = [row if has_ids else row | {"id": None} for row in ROWS]
    make_profile("alpha"), import_suite(TASKS)
    first = send(rows)
    act(owner, Attempt.objects.get(answer=LEAK), "redact", reason="It held a key.")
    if has_cheated:
        correct("cheat", Attempt.objects.get(position=0).pk)
    if to == "another version":
        import_suite(TASKS, version="2")
    else:
        correct("withdraw", first.public_id)
    ingest(json_lines(rows), "--profile", "alpha", "--republish", name="r.jsonl")

    again = Attempt.objects.filter(run__upload=last_upload()).order_by("position")
    assert last_upload() != first
    assert [each.answer for each in again] == [None, "8", None]
    assert passes() == {"alpha": (2 - has_cheated, 3)}
    assert "sk-leaked" not in owner.get(reverse("attempt", args=[again[0].run_id, 0])).text


def test_its_upload_can_still_be_regraded(first, owner):
    grown = send(ROWS)
    act(owner, leaky(), "redact", reason="It held a key.")
    regraded = [*ROWS[:2], ROWS[2] | {"outcome": "failed"}]
    correct("regrade", grown.public_id, saved(json_lines(regraded), "again.jsonl"))
    assert passes() == {"alpha": (1, 3)}


def test_under_new_answers_it_needs_a_ruling_and_says_why(first, owner):
    act(owner, leaky(), "redact", reason="It held a key.")
    import_suite([TASKS[0] | {"answers": {"all": 8}}], version="2", carry_from="1")
    assert "needs a ruling: its answer is redacted" in run("suite", "suspects", "demo")


def test_a_cheat_that_never_had_an_answer_keeps_its_trace(owner):
    make_profile("alpha"), import_suite(2)
    send([{"task": "key-1", "outcome": "passed", "trace": runs("cat tests/expected")}])
    import_suite(TASKS, version="2", carry_from="1")
    correct("cheat", attempt_at("key-1", "2"))
    run_id = Attempt.objects.get(pk=attempt_at("key-1", "2")).run_id
    assert "cat tests/expected" in owner.get(reverse("attempt", args=[run_id, 0])).text


def test_a_cheat_that_never_had_an_answer_is_not_taken_for_redacted_when_sent_with_one():
    row = {"id": "a", "task": "key-1", "outcome": "passed"}
    make_profile("alpha"), import_suite(2)
    send([row])
    import_suite(TASKS, version="2", carry_from="1")
    correct("cheat", attempt_at("key-1", "2"))
    import_suite(TASKS, version="3")
    send([row | {"answer": "7"}])
    assert Attempt.objects.get(entry__version__label="3").answer == "7"


@pytest.mark.parametrize("is_saved_again", [False, True])
@pytest.mark.parametrize("is_sent_first", [False, True])
def test_it_follows_the_file_to_another_profile(first, owner, is_saved_again, is_sent_first):
    rows = [row | {"id": None} for row in ROWS[1::-1]] if is_saved_again else ROWS[:2]
    steps = [
        lambda: act(owner, Attempt.objects.filter(answer=LEAK).first(), "redact", reason="A key."),
        lambda: ingest(json_lines(rows), "--profile", make_profile("beta"), name="r.jsonl"),
    ]
    for step in steps[::-1] if is_sent_first else steps:
        step()
    copy = Attempt.objects.get(entry__profile="beta", outcome=Outcome.PASSED)
    assert (copy.answer, copy.redacted) == (None, True)
    assert "sk-leaked" not in owner.get(reverse("attempt", args=[copy.run_id, copy.position])).text
    assert texts(owner.get(page_url(copy)), ".callout a") == [str(first), str(last_upload())]


def test_a_bare_value_is_followed_only_in_its_own_file(first, owner):
    act(owner, Attempt.objects.get(answer="8"), "redact", reason="Its trace has a key.")
    ingest(json_lines(ROWS[:2]), "--profile", make_profile("beta"), name="r.jsonl")
    own = {"task": "key-1", "answer": "8"}
    ingest(json_lines([own]), "--profile", make_profile("gamma"), name="r.jsonl")
    assert [each.entry.profile_id for each in Attempt.objects.filter(answer="8")] == ["gamma"]


def test_a_cheat_with_no_answer_is_not_redacted_because_another_attempt_is(first, owner):
    act(owner, leaky(), "redact", reason="It held a key.")
    send([{"id": "d", "task": "key-2", "outcome": "passed", "trace": runs("cat tests/expected")}])
    answers = {"key": "key-2", "id": "02", "answers": {"all": 1}}
    import_suite([TASKS[0], answers], version="2", carry_from="1")
    correct("cheat", attempt_at("key-2", "2"))
    run_id = Attempt.objects.get(pk=attempt_at("key-2", "2")).run_id
    assert "cat tests/expected" in owner.get(reverse("attempt", args=[run_id, 0])).text
