"""`import heldout`, as docs/python.md describes it."""

import dataclasses
import re
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from selectolax.lexbor import LexborHTMLParser

import heldout
from heldout.formats.native.fields import FIELDS
from tests.factories import json_lines, make_suite, outcomes, publish
from tests.fixtures.site import clean_environment

ROOT = Path(__file__).resolve().parents[2]
ROWS = outcomes("a", "PPPPPPPP", total_tokens=100) + outcomes("b", "FFFFFFFU", cost_usd=0.5)


@pytest.fixture
def results(tmp_path):
    (tmp_path / "results.jsonl").write_bytes(json_lines(ROWS))
    return tmp_path / "results.jsonl"


def test_the_manuals_example_runs_beside_a_users_own_tasks_module_without_django(tmp_path):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)[1]
    rows = (f"{row['profile']},{row['task']},{row['outcome']}\n" for row in ROWS)
    (tmp_path / "results.csv").write_text("model,task,outcome\n" + "".join(rows))
    (tmp_path / "tasks.py").write_text("MINE = True")
    (tmp_path / "mine.py").write_text(
        f"{example}\nimport sys, tasks\n"
        "print(tasks.MINE, {'django', 'runs', 'leaderboard'} & set(sys.modules))"
    )
    output = subprocess.check_output(
        [sys.executable, "mine.py"], cwd=tmp_path, env=clean_environment(), text=True
    )
    assert "\nahead\n" in output
    assert output.endswith("True set()\n")


@pytest.mark.slow
def test_every_command_works_with_a_users_own_modules_on_the_path(site, results):
    for name in ("tasks", "runs"):
        (site.folder / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    site.env["PYTHONPATH"] = str(site.folder)
    assert "ingest" in site.run("--help", check=True).stdout
    assert "16 attempts" in site.run("check", results, check=True).stdout
    assert "Published 16" in site.run("ingest", results, "--suite", "s", "--create").stdout


def test_read_gives_the_native_fields_as_plain_values(tmp_path):
    path = tmp_path / "r.csv"
    path.write_text("model,task,score,cause,finished_at,note\nheron,a,0.5,timeout,2030-01-31,x\n")
    with pytest.warns(heldout.ResultWarning, match="Ignored column: 'note'") as warned:
        (attempt,) = heldout.read(path)
    assert warned[0].filename == __file__
    assert (attempt.task, attempt.outcome, attempt.cause) == ("a", "failed", "timeout")
    assert (attempt.model, attempt.total_tokens, attempt.trace) == ("heron", None, None)
    assert attempt.finished_at == datetime(2030, 1, 31, tzinfo=UTC)
    assert {field.name for field in dataclasses.fields(attempt)} == FIELDS.keys() - {
        "final_answer",
        "former_name",
    }


def test_a_refusal_holds_its_faults_as_values(tmp_path):
    (tmp_path / "r.csv").write_text("task,outcome\na,maybe\nb,maybe\n")
    with pytest.raises(heldout.Refused) as refused:
        heldout.board(tmp_path / "r.csv")
    (fault,) = refused.value.faults
    assert (fault.code, fault.place, fault.field, fault.count) == ("invalid", "row 2", "outcome", 2)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("absent.csv", {}, "absent.csv cannot be read"),
        ([], {}, "at least one"),
        (None, {"suite": "absent.toml"}, "absent.toml cannot be read"),
        (None, {"attempts": "first"}, "'all', 'latest', 'best'"),
        (None, {"category": "sums"}, "no such category"),
        ("http://127.0.0.1/about/", {}, "a board's address"),
        ("http://127.0.0.1/boards/x/", {"scorer": "s"}, "only `category`, `attempts` or `token`"),
    ],
)
def test_bad_arguments_are_refused(results, source, options, message):
    with pytest.raises(heldout.Refused, match=message):
        heldout.board(results if source is None else source, **options)


def test_a_profiles_file_names_the_rows_and_admits_no_others(results, tmp_path):
    profiles = tmp_path / "profiles.toml"
    profiles.write_text(
        'profiles = [{id = "a", model = "Heron", limits = {turns = 9}}, {id = "c", model = "Wren"}]'
    )
    with pytest.raises(heldout.Refused, match="'b' is not a registered profile"):
        heldout.board(results, profiles=profiles)
    board = heldout.board(results, profiles=profiles, mapping={"b": "c"})
    assert [row.model for row in board.rows] == ["Heron", "Wren"]
    assert {each.setting: each.a for each in board.compare("a", "c").settings}[
        "limits.turns"
    ] == "9"


def test_it_shows_as_a_table_in_which_names_stay_text(tmp_path, results):
    (tmp_path / "odd.jsonl").write_bytes(json_lines(outcomes("<b>x</b>", "P")))
    assert not LexborHTMLParser(heldout.board(tmp_path / "odd.jsonl")._repr_html_()).css("b")
    board = heldout.board(results)
    cells = [cell.text() for cell in LexborHTMLParser(board._repr_html_()).css("tbody td")]
    assert cells[9:] == [
        *("2", "b", "0.0%", "0.0–35.4%", "0 of 7", "1", "not captured", "not captured", "$0.50")
    ]
    assert re.split(r"\s\s+", repr(board).splitlines()[2].strip()) == cells[9:]


def test_pandas_is_optional(results, monkeypatch):
    board = heldout.board(results)
    frame = board.to_pandas().set_index("profile")
    assert frame.loc["a", ["rate", "interval_high", "total_tokens"]].tolist() == [1, 1, 800]
    assert frame["total_tokens"].isna().tolist() == [False, True]
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="pip install pandas"):
        board.to_pandas()


def test_a_boards_url_gives_the_same_as_its_files(live_server, results, monkeypatch, free_port):
    monkeypatch.setenv("NO_PROXY", "*")
    make_suite(tasks=8)
    publish(ROWS)
    local, remote = heldout.board(results), heldout.board(f"{live_server.url}/boards/demo/")
    assert remote.rows == local.rows
    publish(outcomes("b", "PPPPPPPP"))
    assert remote.compare("a", "b").interval == local.compare("a", "b").interval
    api = f"{live_server.url}/api/v1/boards/demo"
    assert heldout.board(f"{api}?revision=1").rows == local.rows
    assert [row.rate for row in heldout.board(api, attempts="latest").rows] == [1, 1]
    with pytest.raises(heldout.Refused, match="no board with that name"):
        heldout.board(f"{live_server.url}/boards/other/")
    with pytest.raises(heldout.Unavailable, match="cannot be reached"):
        heldout.board(f"http://127.0.0.1:{free_port}/boards/demo/")
