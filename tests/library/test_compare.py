"""`heldout compare`."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from heldout import Refused, board
from heldout.cli import heldout
from tests.factories import json_lines, outcomes


@pytest.fixture
def compare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(new, old, *options, suite=None):
        for name, rows in (("new.jsonl", new), ("old.jsonl", old)):
            rows = outcomes("agent", rows) if isinstance(rows, str) else rows
            (tmp_path / name).write_bytes(json_lines(rows))
        if suite:
            (tmp_path / "suite.toml").write_text(f'slug = "s"\ntitle = "S"\n{suite}')
            options = (*options, "--suite-file", "suite.toml")
        arguments = ["compare", "new.jsonl", "old.jsonl", *options]
        return CliRunner().invoke(heldout, arguments, catch_exceptions=False)

    return run


def tasks(count, more=lambda n: ""):
    return "".join(f'[[tasks]]\nkey = "key-{n}"\n{more(n)}\n' for n in range(1, count + 1))


def test_a_fall_from_74_to_20_percent_exits_3_and_lists_what_flipped(compare):
    old, new = "P" * 38 + "F" * 13, "P" * 9 + "F" * 41 + "P"
    result = compare(new, old)
    assert (result.exit_code, result.stderr) == (3, "")
    assert result.stdout.startswith("Regression: the pass rate fell from 74.5% to 19.6%.")
    assert "Worse on 29 tasks:\n  passed → failed  key-10\n" in result.stdout
    assert result.stdout.endswith("Better on 1 task:\n  failed → passed  key-51\n")
    found = json.loads(compare(new, old, "--format", "json").stdout)
    assert (found["regression"], found["wins"], found["losses"]) == (True, 1, 29)
    assert compare(old, new).exit_code == 0


@pytest.mark.parametrize(
    ("new", "old", "words"),
    [
        ("PPFF" * 10, "PPFF" * 10, "stayed at 50.0%"),
        ("FFFFFPPPPPPP", "PPPPPPPPPPPP", "borderline: new may be worse"),
        ("FFF", "PPP", "too few tasks to show any fall"),
        ("PPPPPPPPU-", "P" * 10, "Not run or not graded in new, and so left out: 2 tasks."),
    ],
)
def test_what_is_no_clear_fall_exits_0_and_says_why(compare, new, old, words):
    result = compare(new, old)
    assert (result.exit_code, result.stderr) == (0, "")
    assert words in result.stdout


def test_the_manifests_rules_and_groups_count(compare):
    strict = f'[rules]\nmissing = "fail"\n{tasks(8)}'
    assert compare("P-------", "P" * 8, suite=strict).exit_code == 3
    grouped = compare("F" * 8, "P" * 8, suite=tasks(8, lambda n: f'group = "g{n % 2}"'))
    assert grouped.exit_code == 0
    assert "2 shared tasks, a group counting once" in grouped.stdout


@pytest.mark.parametrize("rule", ['calibration = "required"', 'per_task = "hidden"'])
def test_rules_on_what_a_site_may_publish_hide_nothing_here(compare, rule):
    result = compare("F" * 7 + "-", "P" * 8, suite=f"[rules]\n{rule}\n{tasks(8)}")
    assert result.exit_code == 3
    assert "Worse on 7 tasks" in result.stdout


def test_a_manifests_answers_grade_both_files(compare):
    new, old = ([{"task": f"key-{n}", "answer": it} for n in range(1, 8)] for it in ("5", "4"))
    result = compare(new, old, suite=tasks(7, lambda n: "answers = { sum = 4 }"))
    assert (result.exit_code, result.stderr) == (3, "")


@pytest.mark.parametrize(
    ("new", "old", "words"),
    [
        ("PP--", "--PP", "No task has a result on both sides"),
        ("P" + "U" * 19, "P" * 20, "'new.jsonl' has a graded result for only 1 of 20 tasks"),
        ("P" + "U" * 19, "P" + "U" * 19, "only 1 of 20 tasks, and a comparison needs 80%"),
        ("P" * 20, "P", "'old.jsonl' has a graded result for only 1 of 20 tasks"),
        ("-PPPP", "PPPP-", "Both sides have a graded result for only 3 of 5 tasks"),
        ("UU", "PP", "'new.jsonl' has no graded attempt"),
        ("PP", [{"task": "a", "outcome": "maybe"}], "old.jsonl"),
        (outcomes("a", "P") + outcomes("b", "F"), "P", "several configurations: 'a', 'b'"),
    ],
)
def test_what_cannot_be_compared_never_passes(compare, new, old, words):
    result = compare(new, old)
    assert (result.exit_code, result.stdout) == (1, "")
    assert words in result.stderr


def test_the_manifest_sets_the_coverage_and_a_clear_fall_needs_none(compare):
    assert compare("PP", "PP", suite=tasks(4)).exit_code == 1
    assert compare("PP", "PP", suite=f"[rules]\nmin_coverage = 0.5\n{tasks(4)}").exit_code == 0
    assert compare("PP", "PP", suite=f'[rules]\nmissing = "fail"\n{tasks(4)}').exit_code == 1
    assert compare("F" * 8 + "U" * 12, "P" * 20).exit_code == 3


def test_the_library_compares_no_row_that_covers_too_little(tmp_path):
    rows = outcomes("new", "P" + "U" * 19) + outcomes("old", "P" * 20)
    (tmp_path / "r.jsonl").write_bytes(json_lines(rows))
    with pytest.raises(Refused, match="'new' has a graded result for only 1 of 20 tasks"):
        board(tmp_path / "r.jsonl").compare("new", "old")


def test_one_of_several_profiles_can_be_chosen(compare):
    both = outcomes("good", "P" * 6, cost_usd=2) + outcomes("bad", "F" * 6)
    result = compare(both, both, "--new-profile", "bad", "--old-profile", "good")
    assert result.exit_code == 3
    assert ["Cost", "per", "attempt", "$2.00", "not", "captured"] in [
        line.split() for line in result.stdout.splitlines()
    ]
    assert "no profile 'ugly'" in compare(both, "P", "--new-profile", "ugly").stderr


def test_names_stay_text_in_markdown_and_on_a_terminal(compare):
    keys = [
        "<img src=x> @all #1",
        "a | b",
        "`x` ``` [l](http://x.invalid)",
        "**b** $x$ \\",
        "::error::x",
    ]
    new, old = ([{"task": key, "outcome": it} for key in keys] for it in ("failed", "passed"))
    written = compare(new, old, "--format", "markdown", "--show-keys").stdout
    page = LexborHTMLParser(MarkdownIt().enable("table").render(written))
    assert sorted(node.text() for node in page.css("li > code")) == sorted(keys)
    assert not page.css("img, a, li strong")
    assert len(page.css("tbody tr")) == 1
    assert not any(line.strip().startswith("::") for line in compare(new, old).stdout.splitlines())


def test_markdown_fits_a_comment_and_prefers_public_ids(compare):
    new, old = (
        [{"task": f"{n}{'`' * 190}", "score": (n + side) % 2} for n in range(400)]
        for side in (0, 1)
    )
    written = compare(new, old, "--format", "markdown", "--show-keys").stdout
    assert len(written) < 65_536
    assert "- and 120 more" in written
    with_ids = tasks(2, lambda n: f'id = "0{n}"')
    assert "key-" not in compare("FP", "PF", "--format", "markdown", suite=with_ids).stdout
    assert "key-1" in compare("FP", "PF", suite=with_ids).stdout


@pytest.mark.parametrize("suite", [None, tasks(2), tasks(2, lambda n: 'id = "07"' * (n == 2))])
def test_markdown_names_no_key_unless_asked(compare, suite):
    said = compare("FP", "PF", "--format", "markdown", suite=suite).output
    assert ("key-" in said, "- `#1`: passed → failed" in said) == (False, True)
    assert ("- `07`: failed → passed" in said) == ("07" in str(suite))
    assert "`key-1`" in compare("FP", "PF", "--format=markdown", "--show-keys", suite=suite).stdout


@pytest.mark.parametrize(
    ("new", "suite", "code"),
    [
        ("task,outcome\nkey-1,passed\nkey-9,passed\n", tasks(2), 1),
        ("task,outcome\nkey-1,passed\n", tasks(1) * 2, 1),
        ("task,outcome\nkey-1,passed\nkey-2,passed\n", tasks(2), 0),
        ("task,outcome,key-2 notes\nkey-1,passed,a\nkey-2,passed,b\n", tasks(2), 0),
    ],
)
def test_nor_do_its_errors_warnings_and_file_names(tmp_path, monkeypatch, new, suite, code):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "key-1.csv").write_text(new)
    (tmp_path / "s.toml").write_text(f'slug = "s"\ntitle = "S"\n{suite}')
    arguments = ["compare", "key-1.csv", "key-1.csv", "--suite-file=s.toml", "--format=markdown"]
    result = CliRunner().invoke(heldout, arguments)
    assert (result.exit_code, "key-" in result.output) == (code, False)
    assert "key-" in CliRunner().invoke(heldout, [*arguments, "--show-keys"]).output


def test_it_loads_no_django(compare):
    compare("F" * 6, "P" * 6)
    script = "import sys; sys.modules['django'] = None; from heldout.cli import main; main()"
    command = [sys.executable, "-c", script, "compare", "new.jsonl", "old.jsonl"]
    assert subprocess.run(command, capture_output=True, check=False).returncode == 3
