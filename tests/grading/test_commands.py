import pytest
from click.testing import CliRunner

from heldout.cli import heldout
from heldout.formats.records import Cause
from leaderboard.admin.display import page_url
from runs.models import Attempt, JournalLine
from tests.admin.visiting import client_of, texts
from tests.factories import json_lines, make_admin, outcomes, publish
from tests.grading.conftest import GROSS, NET, answering


@pytest.fixture(autouse=True)
def upload(version):
    rows = answering("plum", GROSS) + answering("sloe", NET) + answering("pear", f"{NET}; {GROSS}")
    return publish(rows).upload


def run(*arguments):
    return CliRunner().invoke(heldout, list(map(str, arguments)), catch_exceptions=False)


def correct(*arguments):
    result = run("correct", *arguments, "--reason", "Why.", "--yes")
    assert result.exit_code == 0, result.stderr
    return result.stdout


def actions():
    return list(JournalLine.objects.values_list("action", flat=True))[2:]


def test_a_correction_shows_its_effect_and_waits_to_be_confirmed():
    command = ("correct", "key", "demo", "net", "--reason", "Net is meant.")
    for extra, code in ((["--dry-run"], 0), ([], 1)):
        result = run(*command, *extra)
        assert "sloe: 66.7% (2 of 3, rank 2) -> 100.0% (3 of 3, rank 1)" in result.stdout
        assert (result.exit_code, actions()) == (code, [])
    assert run(*command, "--yes").stdout.endswith("Done, as revision 2.\n")


def test_an_operator_finds_and_makes_each_correction(upload, tmp_path, passes):
    flag, unruled = run("suite", "suspects", "demo").stdout.splitlines()
    assert flag.startswith("task 01  other_answer: ")
    correct("dismiss", "demo", "01", "other_answer")
    correct("rule", unruled.split()[3], "--gives", "gross")
    correct("void", run("suite", "attempts", "demo", "02").stdout.split()[0])

    (tmp_path / "r.jsonl").write_bytes(json_lines(outcomes("plum", "--F")))
    upload_id = run("suite", "uploads", "demo").stdout.split()[0]
    correct("regrade", upload_id[:8], tmp_path / "r.jsonl")
    manifest = 'slug = "demo"\ntitle = "Demo"\ntasks = [{key = "key-2", answers = {count = 3}}]'
    (tmp_path / "suite.toml").write_text(manifest)
    correct("answers", tmp_path / "suite.toml")
    assert passes() == {"pear": (2, 2), "plum": (1, 3), "sloe": (1, 3)}

    assert "from 3 to 2 tasks" in correct("retire", "demo", "02")
    assert "withheld until 2999-01-01" in correct("embargo", "demo", "2999-01-01")
    assert "-> off the board" in correct("withdraw", upload_id)
    assert actions() == [
        *("flag_dismissed", "ruled", "voided", "regraded", "keys_changed"),
        *("task_retired", "embargo_changed", "withdrawn"),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["key", "demo", "gros"], "The names are: 'count', 'gross', 'net'"),
        (["retire", "demo", "key-1"], "no task with the public ID"),
        (["void", "999999"], "No attempt 999999"),
        (["withdraw", "abc"], "No one upload"),
        (["embargo", "demo", "soon"], "'hidden' or a date"),
        (["dismiss", "demo", "02", "other_answer"], "has no open flag"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    result = run("correct", *arguments, "--reason", "Why.", "--yes")
    assert (result.exit_code, message in result.stderr, actions()) == (1, True, [])


def test_calibrating_and_closing(tmp_path):
    (tmp_path / "nop.jsonl").write_bytes(json_lines(outcomes(None, "FFF")))
    result = run("suite", "calibrate", "demo", "--empty", tmp_path / "nop.jsonl")
    assert "Revision 2: of 3 tasks, 0 are shown" in result.stdout
    run("suite", "close", "demo")
    refused = run("ingest", tmp_path / "nop.jsonl", "--suite", "demo", "--profile", "plum")
    assert "takes no more uploads" in refused.stderr


def test_the_admin_shows_the_effect_again_if_the_board_has_changed_since(version):
    admin, address = client_of(make_admin()), page_url(version, "key")
    form = {"counting": "net", "reason": "Why."}
    form["shown"] = admin.post(address, form).context["preview"].token
    publish(answering("late", NET))
    assert "late" in texts(admin.post(address, form), ".shifts")[0]
    assert actions() == ["published"]


def test_a_correction_says_which_attempt_its_number_names():
    number, profile, *_ = run("suite", "attempts", "demo", "02").stdout.split()
    said = run("correct", "void", number, "--reason", "Why.", "--dry-run").stderr
    assert f"is by {profile} at task 02 ('key-2') of demo, version 1: passed." in said


@pytest.mark.parametrize(
    ("reason", "warns"),
    [("It broke at key-2.", True), ("'key-2' leaked", True), ("Task 02, key-22", False)],
)
def test_a_public_reason_with_a_private_key_is_warned_of_beforehand(reason, warns):
    said = run("correct", "retire", "demo", "02", "--reason", reason, "--dry-run").stderr
    assert ("private task key 'key-2'. Visitors know that task as 02." in said) == warns


def test_a_label_that_is_left_out_stays_and_unknown_clears_one():
    def labelled(*options):
        attempts = Attempt.objects.current().filter(entry__profile="sloe", task__key="key-1")
        correct("label", attempts.get().pk, *options)
        return attempts.values_list("cause", "summary_true").get()

    assert labelled("--cause", "timeout") == (Cause.TIMEOUT, None)
    assert labelled("--summary", "untrue") == (Cause.TIMEOUT, False)
    assert labelled("--cause", "unknown") == (None, False)
