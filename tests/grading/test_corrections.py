from functools import partial

import pytest

from heldout.faults import Refused
from heldout.formats.options import Options
from leaderboard.actions.consequences import carry_out, try_out
from runs.corrections import redaction
from runs.corrections.attempts import rule_on_answer, void_attempt
from runs.corrections.keys import change_keys
from runs.corrections.replacement import regrade_upload
from runs.corrections.terms import change_embargo, retire_task
from runs.models import Attempt, Effect, JournalLine, SupportingFile
from tests.factories import json_lines, make_suite, publish
from tests.grading.conftest import GROSS, NET, TASKS, answering
from tests.pages.reading import main_text


@pytest.fixture(autouse=True)
def upload(version):
    rows = answering("gross", GROSS) + answering("net", NET) + answering("both", f"{NET}/ {GROSS}")
    return publish(rows).upload


def attempt_of(profile, task="key-1"):
    return Attempt.objects.current().get(entry__profile=profile, task__key=task)


def revision():
    return JournalLine.objects.last().revision


def test_switching_the_key_regrades_and_the_old_permalink_keeps_its_numbers(version, passes):
    before = {"gross": (3, 3), "net": (2, 3), "both": (2, 2)}
    switch = partial(change_keys, version, None, "The task asks for net.", counting="net")
    shown = try_out(version, switch)
    assert (passes(), revision()) == (before, 1)

    assert carry_out(version, switch).shifts == shown.shifts
    assert passes() == {"gross": (2, 3), "net": (3, 3), "both": (2, 2)}
    assert (passes("revision=1"), revision()) == (before, 2)
    assert Effect.objects.get().rates == [
        ["net", pytest.approx(2 / 3), 1],
        ["gross", 1, pytest.approx(2 / 3)],
    ]
    with pytest.raises(Refused, match="already as given"):
        switch()


def test_the_board_shows_each_reading_by_name_at_any_revision(version, client, board):
    carry_out(version, partial(change_keys, version, None, "Net.", counting="net"))
    for at, counting in ((1, "gross"), (2, "net")):
        readings = {each["name"]: each for each in board(f"revision={at}")["readings"]}
        assert [name for name, each in readings.items() if each["counts_on"]] == [counting]
        rates = {name: each["rates"]["net"] for name, each in readings.items()}
        assert rates == {"gross": pytest.approx(2 / 3), "net": 1}
    old, history = (main_text(client.get(f"/boards/demo/{x}")) for x in ("?revision=1", "history/"))
    assert "It has since been corrected, in revision 2." in old
    assert "gross 1 task, counts" in old
    assert "“net” now counts. Net. net 66.7% → 100.0% gross 100.0% → 66.7%" in history


def test_a_ruling_survives_a_switch_but_not_new_answers(version, passes):
    rule_on_answer(attempt_of("both"), "net", None, "It settles on net.")
    assert passes()["both"] == (2, 3)
    change_keys(version, None, "Net.", counting="net")
    assert passes()["both"] == (3, 3)
    change_keys(version, None, "Miscounted.", answers={"key-1": {"gross": GROSS, "net": 5}})
    assert passes() == {"gross": (2, 3), "net": (2, 3), "both": (2, 3)}
    assert "5" not in str(JournalLine.objects.last().details)


def test_a_redacted_answer_keeps_its_grade_until_the_answers_change(version, passes):
    change_keys(version, None, "Net.", counting="net")
    redaction.redact_answer(attempt_of("net"), None, "It held a key.")
    assert not Attempt.objects.filter(entry__profile="net", answer=NET).exists()
    assert passes()["net"] == (3, 3)
    change_keys(version, None, "Miscounted.", answers={"key-1": {"net": 5}})
    assert passes()["net"] == (2, 2)


def test_a_voided_attempt_is_not_run_and_does_not_come_back(passes):
    rows = [{"profile": "solo", "task": "key-3", "outcome": "failed", "id": n} for n in (1, 2)]
    publish(rows)
    attempt = Attempt.objects.get(source_id="1")
    void_attempt(attempt, None, "The sandbox was down.")
    assert (passes()["solo"], passes("revision=2")["solo"]) == ((0, 1), (0, 2))
    assert publish(rows[::-1]).tally.skipped == 2
    with pytest.raises(Refused, match="no longer on the board"):
        void_attempt(attempt, None, "Again.")


def test_a_retired_task_leaves_the_board_and_old_runs_can_still_be_sent(version, board, passes):
    retire_task(version, "01", None, "It leaked.")
    publish(answering("late", NET))
    assert (board()["tasks"], board("revision=1")["tasks"]) == (2, 3)
    assert set(passes().values()) == {(2, 2)}
    assert make_suite(tasks=TASKS) == make_suite(tasks=TASKS[1:]) == version
    assert revision() == 3


def test_a_replacement_artifact_changes_verdicts_in_one_revision(upload, passes, tmp_path):
    path = tmp_path / "regraded.jsonl"
    path.write_bytes(json_lines(answering("net", NET, third="failed")))
    regrade_upload(upload, path, None, "The grader had a bug.")
    assert (passes()["net"], passes("revision=1")["net"], revision()) == ((1, 3), (2, 3), 2)
    assert SupportingFile.objects.get().purpose == "regrade"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (answering("net", GROSS), "changes verdicts, not answers"),
        (answering("net", NET), "the verdict that it has"),
        (answering("net", NET, third="failed") * 2, "has 2 attempts here and 1 in the upload"),
        (answering("nobody", NET), "not a registered profile"),
    ],
)
def test_a_replacement_that_is_not_the_same_run_is_refused(upload, tmp_path, rows, message):
    (tmp_path / "r.jsonl").write_bytes(json_lines(rows))
    with pytest.raises(Refused, match=message):
        regrade_upload(upload, tmp_path / "r.jsonl", None, "Why.")
    assert revision() == 1


def test_every_correction_needs_a_reason(version, passes):
    before = passes()
    for correct in (
        partial(change_keys, version, counting="net"),
        partial(void_attempt, attempt_of("net")),
        partial(rule_on_answer, attempt_of("both"), None),
        partial(retire_task, version, "01"),
        partial(change_embargo, version, "hidden"),
    ):
        with pytest.raises(Refused, match="reason is required"):
            correct(None, " ")
    assert (passes(), revision(), Attempt.objects.count()) == (before, 1, 9)


def test_a_manifest_cannot_change_answers_and_says_what_can():
    with pytest.raises(Refused, match="`heldout correct key` changes this"):
        make_suite(tasks=TASKS, rules={"answer_key": "net"})


@pytest.mark.parametrize("ids", [True, False])
def test_a_run_counts_once_in_its_original_and_in_its_corrected_form(tmp_path, passes, ids):
    def run(third):
        rows = answering("solo", NET, third=third)
        return [row | {"id": row["task"]} for row in rows] if ids else rows

    upload = publish(run("passed")).upload
    (tmp_path / "r.jsonl").write_bytes(json_lines(run("failed")))
    regrade_upload(upload, tmp_path / "r.jsonl", None, "Why.")
    assert publish(run("failed") + answering("other", NET)).tally.skipped == 3
    assert publish(run("passed")[::-1], options=Options(same_run=True)).tally.skipped == 3
    assert passes()["solo"] == (1, 3)


def test_a_replacement_is_paired_by_id_and_passes_over_voided_attempts(tmp_path, passes):
    def run(outcome, *ids):
        return [{"profile": "solo", "task": "key-3", "outcome": outcome, "id": n} for n in ids]

    upload, path = publish(run("failed", 1, 2)).upload, tmp_path / "r.jsonl"
    path.write_bytes(json_lines(run("passed", 8, 9)))
    with pytest.raises(Refused, match="row 1, id: is not that of an attempt"):
        regrade_upload(upload, path, None, "Why.")
    void_attempt(Attempt.objects.get(source_id="1"), None, "Why.")
    path.write_bytes(json_lines(run("passed", 1, 2)))
    regrade_upload(upload, path, None, "Why.")
    assert passes()["solo"] == (1, 1)


def test_a_claimed_pass_needs_a_ruling_once_its_task_has_answers(version, passes):
    change_keys(version, None, "Why.", answers={"key-3": {"count": 3}})
    assert passes()["gross"] == (2, 2)


def test_the_key_can_go_back_to_each_tasks_first(version, passes):
    change_keys(version, None, "Why.", counting="net")
    change_keys(version, None, "Why.", counting="")
    assert (passes()["gross"], make_suite(tasks=TASKS)) == ((3, 3), version)
