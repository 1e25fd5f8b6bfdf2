"""`check`, `ingest` and `heldout.board` accept the same files, and count them alike."""

import json
import re
import tempfile
from importlib import import_module
from pathlib import Path

import pytest
from click.testing import CliRunner
from django.db import transaction
from hypothesis import event, example, given, settings
from hypothesis import strategies as st

import heldout
from heldout.cli import heldout as command
from heldout.suites.manifest import load_manifest
from leaderboard.exports import export
from runs.suites.importing import import_manifest
from tests.factories import json_lines, publish

pytestmark = [pytest.mark.django_db, pytest.mark.filterwarnings("ignore::heldout.ResultWarning")]

TASKS = """
tasks = [
    {key = "a", id = "1", group = "g"},
    {key = "07", id = "2", group = "g"},
    {key = "sum", id = "3", answers = {gross = 12, net = 10}},
]
"""
RULES = st.lists(
    st.sampled_from(
        [
            *("max_attempts = 2", "pass_threshold = 0.5", 'per_task = "hidden"'),
            *('answer_key = "net"', 'ungraded = "fail"', 'attempts = "latest"', 'metric = "score"'),
        ]
    ),
    unique=True,
    max_size=3,
)
VERDICTS = [{"outcome": "passed"}, {"outcome": "failed"}, {"outcome": "ungraded"}, {"score": 0.6}]
ANSWERS = [{"answer": text} for text in ("It is 12.", "ten", "10 or 12", "None")]
SOUND = [{"task": key} | each for key in ("a", "7") for each in VERDICTS]
SOUND += [{"task": "sum"} | each for each in ANSWERS]
FAULTY = [{"task": "a"} | ANSWERS[0], {"task": "sum"} | VERDICTS[0], {"task": "?"} | VERDICTS[0]]
ROW = st.builds(
    lambda result, rest: result | rest,
    st.sampled_from(SOUND * 6 + FAULTY),
    st.fixed_dictionaries(
        {"model": st.sampled_from(["Heron 2", "wren"])},
        optional={"id": st.sampled_from("uvwxyz"), "total_tokens": st.integers(0, 99)},
    ),
)
ROWS = st.lists(ROW, min_size=1, max_size=8)


def saved(folder, rules, *files):
    suite = Path(folder, "suite.toml")
    suite.write_text(f'slug = "demo"\ntitle = "Demo"\n{TASKS}\n[rules]\n' + "\n".join(rules))
    import_manifest(load_manifest(suite.read_bytes()))
    paths = [Path(folder, f"{number}.jsonl") for number in range(len(files))]
    for path, rows in zip(paths, files, strict=True):
        path.write_bytes(json_lines(rows))
    return suite, paths


def run(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


def assert_same_rows(board):
    on_site = json.loads(b"".join(export("demo")))["rows"]
    for ours, theirs in zip(board.rows, on_site, strict=True):
        for name, value in ours.model_dump(mode="json").items():
            is_text = name == "submitters"
            assert theirs[name] == (value if is_text else pytest.approx(value)), name


@pytest.mark.slow
@settings(max_examples=150)
@given(RULES, ROWS)
@example([], [{"model": "wren"} | FAULTY[0]])
@example(["max_attempts = 2"], [{"model": "wren"} | SOUND[0]] * 3)
@example([], [{"model": "wren"} | SOUND[-1]] * 11)
@example([], [{"model": "wren", "id": "x", "task": "sum"} | each for each in ANSWERS[:2]])
def test_all_three_agree(django_started, rules, rows):
    with tempfile.TemporaryDirectory() as folder, transaction.atomic():
        suite, (path,) = saved(folder, rules, rows)
        checked = run("check", path, "--suite-file", suite, "--json")
        tried = run("ingest", path, "--suite", "demo", "--create", "--dry-run")
        try:
            board = heldout.board(path, suite=suite)
        except heldout.Refused as refusal:
            event("refused")
            assert (checked.exit_code, tried.exit_code) == (1, 1)
            for fault in refusal.faults:
                assert str(fault) in checked.stderr
                assert str(fault) in tried.stderr
        else:
            event("accepted")
            assert (checked.exit_code, tried.exit_code) == (0, 0)
            totals = json.loads(checked.stdout)
            for name in ("passed", "failed", "ungraded", "total_tokens"):
                assert sum(getattr(row, name) or 0 for row in board.rows) == (totals[name] or 0)
            would = re.search(r"Would publish (\d+) attempts? of (\d+)", tried.stdout).groups()
            assert list(map(int, would)) == [totals["attempts"], totals["configurations"]]
            publish(rows)
            assert_same_rows(board)
        transaction.set_rollback(True)


@pytest.mark.slow
@given(RULES, ROWS, ROWS, st.booleans())
def test_several_files_count_as_uploads_do(rules, first, second, again):
    files = [first, second, first[::-1]] if again else [first, second]
    with tempfile.TemporaryDirectory() as folder, transaction.atomic():
        suite, paths = saved(folder, rules, *files)
        try:
            for rows in files:
                publish(rows)
        except heldout.Refused:
            with pytest.raises(heldout.Refused):
                heldout.board(paths, suite=suite)
        else:
            assert_same_rows(heldout.board(paths, suite=suite))
        transaction.set_rollback(True)


@pytest.fixture(scope="module")
def django_started():
    """The test's database is ready, so the commands need not look for migrations each time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(import_module("leaderboard.cli.ingest"), "start_django", lambda **_: None)
        yield
