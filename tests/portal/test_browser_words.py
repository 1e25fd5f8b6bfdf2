"""No message that can reach a page names a flag or a command for what a page can do."""

import ast
import re
from pathlib import Path

import pytest
from django.template import Context, Template

from leaderboard.rendering import browser_words
from leaderboard.rendering.browser_words import in_browser_words
from tasks.versions import CORRECTED_BY

ROOT = Path(__file__).parents[2]
SOURCES = ("heldout/formats", "heldout/ingest", "heldout/suites", "heldout/boards")
SOURCES += ("heldout/evaluations", "runs", "tasks", "leaderboard")
# Nothing in these reaches a page.
TERMINAL_ONLY = (
    *("leaderboard/cli/", "leaderboard/site/", "leaderboard/rendering/browser_words.py"),
    *("heldout/ingest/comparing.py", "heldout/evaluations/runner_folder.py"),
    *("heldout/suites/missing.py", "heldout/suites/results_folder.py", "heldout/suites/starter.py"),
    *("runs/access/tokens.py", "runs/corrections/lookup.py"),
)
# Other programs' flags, and what takes a folder on the operator's machine.
NO_BUTTON = (
    *("--no-log-samples", "--no-cache", "--log_samples", "`heldout run`"),
    "write them with `heldout run --calibrate --out DIR`",
    "Calibration logs never rank: give them to `heldout suite calibrate`",
    "`heldout run --calibrate` did not write. Give those with --empty, --reference and --stale",
    # `heldout ingest` without --create. A page always names a suite that exists, or makes it.
    "`heldout suite import`, or add --create",
    "Give --suite X, or add --create",
)
# Not after a bracket, and not before a colon or an equals sign, as in CSS.
NAMED = re.compile(r"(?<![\w(-])--[a-z][\w-]*(?![\w:=-])|\bheldout [a-z]+")


def texts_in(source):
    """Each string but the docstrings, with X for what is filled in."""
    nodes = list(ast.walk(ast.parse(source)))
    skipped = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            skipped |= set(map(id, node.values))
            yield "".join(it.value if isinstance(it, ast.Constant) else "X" for it in node.values)
        elif id(node) not in skipped and isinstance(getattr(node, "value", None), str):
            yield node.value


def as_filled_in(text):
    if text == "--task":
        return ["--task, task: the cause"]
    return [text.replace("correct X", f"correct {name}") for name in CORRECTED_BY.values()]


def left_in(text):
    shown = in_browser_words(text)
    for allowed in NO_BUTTON:
        shown = shown.replace(allowed, "")
    return NAMED.findall(shown)


@pytest.fixture(scope="module")
def messages():
    files = (path.relative_to(ROOT) for top in SOURCES for path in (ROOT / top).rglob("*.py"))
    return {
        (str(file), filled)
        for file in files
        if not str(file).startswith(TERMINAL_ONLY)
        for text in texts_in((ROOT / file).read_text())
        for filled in as_filled_in(text)
    }


def test_every_flag_and_command_is_reworded(messages):
    assert [(file, text) for file, text in messages if left_in(text)] == []


def test_no_template_names_a_correction_by_its_command_or_an_option_by_its_flag():
    named = re.compile(r"heldout correct|--(column|scale|scorer|task|map|same-run)\b")
    pages = (ROOT / "templates").rglob("*.html")
    assert [page.name for page in pages if named.search(page.read_text())] == []


def test_no_rewording_has_outlived_its_message(messages):
    everything = "\n".join(text for _, text in messages)
    assert [phrase for phrase in browser_words.FOR_PAGES if phrase not in everything] == []


def test_every_button_that_is_named_exists():
    labels = "".join(path.read_text() for path in (ROOT / "leaderboard/actions").glob("*.py"))
    labels += "".join(path.read_text() for path in (ROOT / "templates").rglob("*.html"))
    named = re.findall(r"“(.+?)”", " ".join(browser_words.FOR_PAGES.values()))
    assert [name for name in named if not re.search(f'[">]{name}["<]', labels)] == []


def test_a_new_flag_would_be_found():
    (text,) = texts_in('def f(x):\n    """Like --this."""\n    raise E(f"{x}: add --force.")')
    assert left_in(text) == ["--force"]
    assert left_in("Use `heldout correct void`.") == ["heldout correct"]


def test_a_message_stays_text():
    page = Template("{{ said|with_code }}").render(Context({"said": "<b> with --scale, `run`"}))
    assert page == "&lt;b&gt; under Highest score, <code>run</code>"
