"""A dry run against a row of the board."""

import json

import pytest
from click.testing import CliRunner

from heldout.cli import heldout
from tests.api.conftest import client_with, token_for
from tests.factories import (
    json_lines,
    make_profile,
    make_suite,
    make_user,
    outcomes,
    publish,
    submit,
)

OLD = "P" * 16 + "F" * 4


def board(tasks=20, **suite):
    make_suite(tasks=tasks, **suite)
    sam = make_user("sam", "demo", trusted=True)
    make_profile("alpha", sam)
    publish(outcomes("alpha", OLD))
    return sam


def ask(user, rows, against="alpha", dry_run=True):
    upload = submit(user, rows, dry_run=dry_run)
    address = f"/api/v1/uploads/{upload.public_id}/compare"
    return client_with(token_for(user)).get(address, {"against": against})


def test_the_upload_alone_is_compared_task_by_task(db):
    found = ask(board(), outcomes("alpha", "F" * 7 + OLD[7:])).json()
    assert (found["regression"], found["paired"], found["rate_a"]) == (True, True, 9 / 20)
    assert [each["task"] for each in found["tasks_lost"]["tasks"]] == [f"0{n}" for n in range(1, 8)]
    assert "key-" not in json.dumps(found)


def test_a_file_that_the_board_has_is_its_row(db):
    sam = board()
    publish(outcomes("best", "P" * 20))
    assert ask(sam, outcomes("alpha", OLD)).json()["ties"] == 20
    assert ask(sam, outcomes("alpha", OLD), "best").json()["losses"] == 4


def test_under_an_embargo_the_answer_depends_on_the_rates_alone(db):
    sam = board(rules={"per_task": "hidden"})
    probes = ["PP" + "F" * 18, "F" * 18 + "PP"]
    first, second = (ask(sam, outcomes("alpha", probe)).json() for probe in probes)
    assert first == second
    assert (first["regression"], first["paired"], first["tasks_lost"]) == (True, False, None)


def test_too_little_coverage_does_not_pass_under_an_embargo_either(db):
    response = ask(board(rules={"per_task": "hidden"}), outcomes("alpha", "P" + "U" * 19))
    assert (response.status_code, "for only 1 of 20" in response.json()["detail"]) == (400, True)


def test_an_answer_that_the_site_grades_is_not_compared(db):
    keys = [f"key-{n}" for n in range(1, 21)]
    sam = board(tasks=[*keys, {"key": "sum", "answers": {"sum": 4}}])
    guesses = [[{"profile": "alpha", "task": "sum", "answer": it}] for it in ("4", "5")]
    right, wrong = (ask(sam, guess) for guess in guesses)
    assert (right.status_code, right.content) == (403, wrong.content)


def test_what_cannot_be_compared_is_refused_with_its_cause(db):
    sam, rows = board(), outcomes("alpha", "F" * 20)
    make_profile("beta", sam)
    for response, status, words in [
        (ask(sam, rows, ""), 400, "'against' is missing"),
        (ask(sam, rows, "nobody"), 404, "It has 'alpha'"),
        (ask(sam, rows + outcomes("beta", "P")), 400, "several profiles"),
        (ask(sam, outcomes("alpha", "U" * 20)), 400, "no graded attempt"),
        (ask(sam, outcomes("alpha", "F" + "U" * 19)), 400, "for only 1 of 20 tasks"),
        (ask(sam, rows, dry_run=False), 400, "is published"),
    ]:
        assert (response.status_code, words in response.json()["detail"]) == (status, True)


@pytest.mark.slow
def test_submit_exits_3_only_when_asked_to_compare(site, tmp_path):
    for name, letters in (("old", OLD), ("new", "F" * 20)):
        (tmp_path / f"{name}.jsonl").write_bytes(json_lines(outcomes("alpha", letters)))
    site.run("ingest", str(tmp_path / "old.jsonl"), "--suite", "demo", "--create")
    token = site.run("token", "create", "bot", "--suite", "demo").stdout.strip()
    command = ["submit", str(tmp_path / "new.jsonl"), "--url", site.serve(), "--suite", "demo"]

    def run(*options):
        env = {"HELDOUT_TOKEN": token, "NO_PROXY": "*"}
        return CliRunner().invoke(heldout, [*command, *options], env=env, catch_exceptions=False)

    assert run("--dry-run").exit_code == 0
    result = run("--dry-run", "--against", "alpha", "--format", "json")
    assert (result.exit_code, json.loads(result.stdout)["losses"]) == (3, 16)
    assert "Nothing was published" in result.stderr
    assert run("--dry-run", "--against", "nobody").exit_code == 1
    assert run("--against", "alpha").exit_code == run("--format", "json").exit_code == 2

    (tmp_path / "new.jsonl").write_bytes(json_lines(outcomes("alpha", "P" + "U" * 19)))
    result = run("--dry-run", "--against", "alpha")
    assert (result.exit_code, "for only 1 of 20 tasks" in result.stderr) == (1, True)

    # An unchanged result passes, though nothing tells it from a copy.
    (tmp_path / "new.jsonl").write_bytes(json_lines(outcomes("alpha", OLD)[::-1]))
    assert run("--dry-run", "--against", "alpha").exit_code == 0

    (tmp_path / "new.jsonl").write_bytes(json_lines(outcomes("alpha", OLD + "P")))
    markdown = ("--dry-run", "--against", "alpha", "--format", "markdown")
    assert "key-21" not in run(*markdown).output
    assert "key-21" in run(*markdown, "--show-keys").output
