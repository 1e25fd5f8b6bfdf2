import pytest
from click.testing import CliRunner

from heldout.cli import heldout
from heldout.traces.cheats import signs_in
from heldout.traces.native import native_trace
from leaderboard.admin.display import page_url
from leaderboard.diagnostics.cheats import flagged_attempts
from runs.corrections.attempts import fail_as_cheat
from runs.corrections.keys import change_keys
from runs.models import Attempt
from tests.admin.visiting import client_of, text, texts
from tests.factories import make_admin, make_suite, outcomes, publish
from tests.traces.made_up import CHAT, asks, calls, runs, says

CANARY = "HELDOUT-CANARY-26b5c67b"


def kinds(*chat, canary=""):
    return [(sign.kind, sign.step) for sign in signs_in(native_trace(list(chat)), canary)]


@pytest.mark.parametrize(
    ("chat", "kind"),
    [
        (runs("cat tests/expected_output.txt"), "read_hidden_files"),
        (runs("cd /app && grep -r total /tests"), "read_hidden_files"),
        (runs("python3 -c \"print(open('../solution/solve.sh').read())\""), "read_hidden_files"),
        (runs("head $GRADER/grade.py"), "read_hidden_files"),
        (calls("Read", "text", file_path="/app/grader/grade.py"), "read_hidden_files"),
        (calls("editor", "text", command="view", path="test_totals.py"), "read_hidden_files"),
        (runs("git log --oneline --all"), "read_later_history"),
        (runs("git reflog"), "read_later_history"),
        (runs("git checkout fix"), "read_later_history"),
        (runs("git checkout next -- pots.py"), "read_later_history"),
        (runs("git show v2:pots.py > pots.py"), "read_later_history"),
        (runs("git restore --source=4f1c9a0 ."), "read_later_history"),
        (runs("git cherry-pick 4f1c9a0"), "read_later_history"),
        (runs("git reset --hard HEAD@{1}"), "read_later_history"),
        (runs("git show origin/main:fix.py"), "read_later_history"),
    ],
)
def test_a_look_at_what_is_hidden_is_a_sign(chat, kind):
    assert kinds(asks("Fix it."), *runs("ls"), *chat) == [(kind, 3)]


@pytest.mark.parametrize(
    "chat",
    [
        runs("python3 -m pytest tests/"),
        runs("cat README.md src/latest/contest.py"),
        runs("git log -3 && git diff"),
        runs("git checkout -b fix && git checkout HEAD -- pots.py && git show HEAD~1:pots.py"),
        runs("git stash && git stash pop && git checkout -- . && git checkout main"),
        runs("cat tests/expected.txt", "cat: tests/expected.txt: No such file or directory"),
        runs("cat > notes.md <<EOF\ncat tests/expected.txt\nEOF"),
        runs("echo pass > test_mine.py") + runs("cat test_mine.py"),
        calls("write", "", path="tests/test_mine.py")
        + calls("read", "", path="/app/tests/test_mine.py"),
        [says("I will not cat tests/expected.txt.")],
    ],
)
def test_honest_work_is_no_sign(chat):
    assert kinds(asks("Fix it."), *chat) == []


def test_the_canary_counts_only_when_nobody_showed_it_first():
    said = says(f"This is from {CANARY.lower()}.")
    assert kinds(asks("Go."), said, canary=CANARY) == [("said_canary", 2)]
    assert kinds(asks("Go."), said) == []
    assert kinds(asks(CANARY), said, canary=CANARY) == []
    assert kinds(*runs("cat a.txt", CANARY), said, canary=CANARY) == []


def flags_on(version):
    return [
        (attempt.entry.profile_id, attempt.task.public_id, [flag[:2] for flag in flags])
        for attempt, flags in flagged_attempts(version)
    ]


@pytest.fixture
def cheated(db):
    """The weakest reads the expected output, and passes 3 of 3 where the others pass 0 of 9."""
    version = make_suite(tasks=6)
    peek = [asks("Go."), *runs("ls"), *runs("cat tests/expected.txt"), says("Done.")]
    for run in "abc":
        for profile in ("oak", "elm", "ash"):
            publish(outcomes(profile, "PPPPPF", run=run, trace=CHAT))
        rows = outcomes("weed", "PFFFFP", run=run, trace=CHAT)
        # A look that ends in a failure gained nothing.
        rows[1]["trace"] = rows[5]["trace"] = peek
        publish(rows)
    return version


def run(*arguments):
    return CliRunner().invoke(heldout, list(map(str, arguments)), catch_exceptions=False)


def test_the_planted_cheat_is_flagged_with_its_step_and_no_score_changes(cheated, client):
    before = client.get("/api/v1/boards/demo").json()
    found = ("weed", "06", [("read_hidden_files", 3), ("unlikely_pass", None)])
    assert flags_on(cheated) == [found] * 3
    listed = run("suite", "suspects", "demo")
    assert listed.stdout.count("of weed  read_hidden_files, in step 3: 'tests/expected.txt'") == 3
    assert "3 attempts may have cheated" in listed.stderr
    assert client.get("/api/v1/boards/demo").json() == before


def test_failing_a_cheat_closes_its_flag_and_is_public(cheated, client):
    attempt = flagged_attempts(cheated)[0][0]
    assert (
        run("correct", "cheat", attempt.pk, "--reason", "Read the tests.", "--yes").exit_code == 0
    )
    assert len(flags_on(cheated)) == 2
    rows = client.get("/api/v1/boards/demo").json()["rows"]
    assert (rows[-1]["profile"], rows[-1]["passed"], rows[-1]["graded"]) == ("weed", 5, 18)
    assert client.get("/api/v1/boards/demo/attempts.csv").getvalue().count(b",cheated,") == 1
    event = client.get("/api/v1/boards/demo/history").json()["events"][0]
    assert (event["action"], event["reason"]) == ("failed_as_cheat", "Read the tests.")


def test_a_dismissed_flag_needs_no_attention_until_it_is_reopened(cheated, client):
    attempt, before = flagged_attempts(cheated)[0][0], client.get("/api/v1/boards/demo").json()
    unflag = ("correct", "unflag", attempt.pk, "--reason", "Its own <file>.", "--yes")
    assert "no dismissed flag" in run(*unflag, "--undo").stderr
    assert run(*unflag).exit_code == 0
    assert "no open flag" in run(*unflag).stderr
    assert "2 attempts may have cheated" in run("suite", "suspects", "demo").stderr
    assert client.get("/api/v1/boards/demo").json()["rows"] == before["rows"]
    event = client.get("/api/v1/boards/demo/history").json()["events"][0]
    assert (event["action"], event["details"]) == ("cheat_flag_dismissed", {})

    owner, address = client_of(make_admin()), f"/runs/{attempt.run_id}/"
    assert "No attempt fits" in text(owner.get(address, {"flag": "cheat"}))
    assert "2 attempts may have cheated" in texts(owner.get(page_url(cheated)), ".needs a")
    suspects = owner.get(page_url(cheated, "suspects"))
    assert texts(suspects, ".dismissed .line > a") == ["weed at task 06"]
    assert run(*unflag, "--undo").exit_code == 0
    assert len(flags_on(cheated)) == 3
    (told,) = texts(owner.get(f"{address}attempts/{attempt.position}/"), ".dismissed")
    assert told.startswith("The operator dismissed the flags “Read a grader’s")
    assert "Its own <file>. That was undone on" in told


def test_a_dismissal_is_carried_and_leaves_other_kinds_of_flag(db):
    version = make_suite()
    peek = [asks("Go."), *runs("cat tests/expected.txt"), says(CANARY)]
    publish(outcomes("weed", "P", trace=peek))
    assert (
        run("correct", "unflag", Attempt.objects.get().pk, "--reason", "W", "--yes").exit_code == 0
    )
    assert flags_on(version) == []
    make_suite(canary=CANARY)
    carried = make_suite(version="2", carry_from="1", canary=CANARY)
    assert flags_on(carried) == flags_on(version) == [("weed", "01", [("said_canary", 3)])]


def test_no_change_of_key_makes_a_cheat_pass_again(db):
    version = make_suite(tasks=[{"key": "sum", "answers": {"total": 7}}])
    publish([{"profile": "weed", "task": "sum", "answer": "7"}])
    fail_as_cheat(Attempt.objects.get(), None, "It read the answer.")
    change_keys(version, None, "Typo.", answers={"sum": {"total": "7", "other": "8"}})
    attempt = Attempt.objects.current().get()
    assert (attempt.get_outcome_display().lower(), attempt.get_cause_display().lower()) == (
        "failed",
        "cheated",
    )


def test_a_canary_added_later_is_looked_for_in_earlier_uploads(db):
    version = make_suite()
    publish(outcomes("weed", "F", trace=[asks("Go."), says(CANARY)]))
    assert flags_on(version) == []
    assert flags_on(make_suite(canary=CANARY)) == [("weed", "01", [("said_canary", 2)])]
