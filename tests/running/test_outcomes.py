"""Whose fault an attempt's end is, and what graders can say of it."""

import pytest

from tests.fixtures.scripted_server import OPENAI_MODEL, Refusal
from tests.running.forked_site import ForkedSite
from tests.running.small_suites import (
    HEADER,
    RUN,
    SCRIPTS,
    question,
    rows,
    samples,
    scripted,
    task,
    write,
)

pytestmark = pytest.mark.slow

SERVICES = """
[run]
grader_time = 20
[services.dead]
command = ["python3", "-c", "raise SystemExit('no database')"]
[services.frail]
command = ["python3", "frail.py"]
agent = true
"""
FRAIL = """
    import http.server, os
    class Frail(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            os._exit(1)
    http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Frail).serve_forever()
"""
AGENT = """
COMMANDS = {
    "frail": "python3 -c 'import os, urllib.request as r; r.urlopen(os.environ[\\"FRAIL_URL\\"])'",
    "forges": (
        "echo two >> a.txt; rm b.txt; echo '*' > .gitignore; echo 'print([[], 0])' > json.py; "
        "mkdir __pycache__; echo x > __pycache__/hidden; truncate -s 500M big; mkfifo pipe; "
        "ln -s /etc/passwd link; echo x > $'odd\\\\n+++ b'; seq 1 9 > seq"
    ),
    "wrecks": "python3 -c 'import os\\nfor _ in range(1500): os.mkdir(\\"d\\"); os.chdir(\\"d\\")'",
    "floods": "for n in $(seq 600); do seq 1000 > $n.txt; done",
}
def agent(turn):
    if turn.prompt in COMMANDS and not turn.results:
        return Call("terminal", command=COMMANDS[turn.prompt])
    return {"two-answers": "42 or 43", "wrong": "41"}.get(turn.prompt, "Forty-two")
"""
GRADER = """
    from helpers import shared
    from heldout.running.grading import Grade

    def grade(work):
        if work.key == "crashes":
            return 1 / 0
        if work.key == "returns-nothing":
            return None
        if work.key == "asks":
            return Grade(False, cause="asked_first", summary_true=False)
        if work.key == "partial":
            return Grade(score=shared.SCORE, summary_true=True)
        if work.key == "api":
            work.write("in/put.txt", "a")
            ran = work.run("cat in/put.txt - >out; echo $B >&2; exit 3", stdin="b", env={"B": "c"})
            slow = work.run(["sleep", "100"], timeout=1)
            seen = [work.read("out"), work.read("none"), ran.stderr, ran.exit_code, slow.timed_out]
            return Grade(True, output=repr([*seen, work.answer]))
        return True
"""
REPORT = """
    echo '<testsuite><testcase name="a"/><testcase name="b"/><testcase name="c"/>
      <testcase name="d"><failure/></testcase></testsuite>' > "$REPORT"
    cat "$GRADER/says"; exit 1
"""
PLAIN = ("crashes", "returns-nothing", "asks", "partial", "api", "forges", "floods", "wrecks")


@pytest.fixture(scope="module")
def ran(bubblewrap, tmp_path_factory):
    tasks = [
        *map(task, PLAIN),
        *(task(name, f'services = ["{name}"]') for name in ("dead", "frail")),
        *map(question, ("in-words", "wrong")),
        task("two-answers", "answers = { gross = 42, net = 43 }"),
        task("report", 'trap = "old"'),
    ]
    files = {
        "suite.toml": HEADER + SERVICES + "".join(tasks),
        "profiles.toml": scripted("agent"),
        "scripted.py": SCRIPTS + AGENT,
        "frail.py": FRAIL,
        "grade.py": GRADER,
        "helpers/shared.py": "SCORE = 0.5",
        "tasks/report/grader/test.sh": REPORT,
        "tasks/report/grader/says": "trap: old\n",
        **{f"tasks/forges/environment/{name}.txt": "one\n" for name in "abc"},
    }
    with ForkedSite(tmp_path_factory.mktemp("outcomes")) as site:
        write(site.folder / "small", files)
        site.printed = site.run(*RUN, check=True).stdout
        site.rows = {row["task"]: row for row in rows(site)}
        site.scores = {k: s.scores["heldout"] for (_, k), s in samples(site.folder / "out").items()}
        yield site


def told(row):
    fields = ("outcome", "reason", "cause", "score", "summary_true")
    return [row[field] for field in fields if field in row]


@pytest.mark.parametrize(
    ("key", "expected", "said"),
    [
        ("crashes", ["ungraded", "grader"], "ZeroDivisionError"),
        ("returns-nothing", ["ungraded", "grader"], "should return a bool or a Grade, not None"),
        ("dead", ["ungraded", "infrastructure"], "no database"),
        ("frail", ["ungraded", "infrastructure"], "The service frail"),
        ("asks", ["failed", "asked_first", False], ""),
        ("partial", ["failed", 0.5, True], ""),
        ("report", ["failed", "stale_knowledge", 0], "trap: old"),
        ("api", ["passed"], r"['ab', None, 'c\n', 3, True, 'Forty-two']"),
        ("wrecks", ["passed"], ""),
        ("in-words", ["passed"], "the answer 'right'"),
        ("wrong", ["failed"], "none of the answers"),
        ("two-answers", ["ungraded", "grader"], "answer unclear"),
    ],
)
def test_each_end_has_its_outcome(ran, key, expected, said):
    assert told(ran.rows[key]) == expected
    assert said in ran.scores[key].explanation


def test_only_questions_carry_their_answer_to_the_site(ran):
    answers = {key: row["answer"] for key, row in ran.rows.items() if "answer" in row}
    assert answers == {"in-words": "Forty-two", "wrong": "41", "two-answers": "42 or 43"}


def test_the_closing_table_says_why_attempts_are_ungraded(ran):
    assert "agent: 2 attempts ungraded (infrastructure)" in ran.printed
    assert "agent: 3 attempts ungraded (grader)" in ran.printed


def test_the_agent_cannot_hide_or_forge_a_change(ran):
    diff = ran.scores["forges"].metadata["diff"]
    assert "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1,2 @@\n one\n+two\n" in diff
    assert "--- a/b.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-one\n" in diff
    assert "# __pycache__/: 1 new or changed\n" in diff
    assert "+++ b/big\n# not shown: large\n" in diff
    assert "+++ b/link\n# a link to '/etc/passwd'\n" in diff
    assert "# __pycache__/: 1 new or changed\n" in diff
    assert {line[6:] for line in diff.splitlines() if line.startswith("+++ b/")} == {
        *("a.txt", ".gitignore", "json.py", "big", "pipe", "link", "seq"),
        r"'odd\n+++ b'",
    }


def test_the_diff_is_bounded(ran):
    diff = ran.scores["floods"].metadata["diff"]
    assert len(diff) < 201_000
    more = int(diff.splitlines()[-1].split()[1])
    assert diff.count("+++ b/") + more == 600


def test_limits_fail_an_attempt_and_a_refusing_provider_does_not(bubblewrap, site, scripted_server):
    scripted_server.script = lambda request: Refusal(503 if "overloaded" in request.text else 403)
    site.env.update(scripted_server.env)
    scripts = """
def sleeps(turn):
    return Call("terminal", command="sleep 1000")
def thinks(turn):
    __import__("time").sleep(1000)
def loops(turn):
    return Call("terminal", command="touch done")
def fences(turn):
    assert not turn.tools
    return "Here:\\n```text ../outside.txt\\nx\\n```\\n`done.txt`:\\n```\\nx\\n```"
"""
    profiles = [
        scripted("sleeps", "limits.time = 2"),
        scripted("thinks", "limits.time = 2"),
        scripted("turns", "limits.turns = 3", script="loops"),
        scripted("tokens", "limits.tokens = 200", script="loops"),
        scripted("fences", harness="direct"),
        f'[[profiles]]\nid = "refused"\nmodel = "{OPENAI_MODEL}"\nharness = "direct"\n',
        "limits.retries = 1\n",
        f'[[profiles]]\nid = "down"\nmodel = "{OPENAI_MODEL}"\nharness = "direct"\n',
        'instructions = "overloaded"\nsettings.max_retries = 1',
    ]
    files = {
        "suite.toml": HEADER + question("q") + task("file"),
        "tasks/file/grader/test.sh": "ls done* && test ! -e ../outside.txt",
        "profiles.toml": "".join(profiles),
        "scripted.py": SCRIPTS + scripts,
    }
    write(site.folder / "small", files)
    printed = site.run(*RUN, "--parallel", 8, check=True).stdout
    found = rows(site)
    assert {(row["profile"], row["task"]): told(row) for row in found} == {
        ("sleeps", "q"): ["failed", "timeout"],
        ("sleeps", "file"): ["failed", "timeout"],
        ("thinks", "q"): ["failed", "timeout"],
        ("thinks", "file"): ["failed", "timeout"],
        ("down", "q"): ["ungraded", "provider"],
        ("down", "file"): ["ungraded", "provider"],
        ("turns", "q"): ["failed", "timeout"],
        ("turns", "file"): ["passed"],
        ("tokens", "q"): ["failed", "other"],
        ("tokens", "file"): ["passed"],
        ("fences", "q"): ["failed"],
        ("fences", "file"): ["passed"],
        ("refused", "q"): ["ungraded", "provider"],
        ("refused", "file"): ["ungraded", "provider"],
    }
    assert len(found) == 14
    assert {row["turns"] for row in found if row["profile"] == "turns"} == {3}
    assert sum("overloaded" not in request.text for request in scripted_server.requests) == 4
    assert "refused: 2 attempts ungraded (provider)" in printed


def test_a_grader_that_hangs_does_not_keep_the_run_from_ending(bubblewrap, site):
    files = {
        "suite.toml": f"{HEADER}[run]\ngrader_time = 1\n" + task("a", 'reference = "a"'),
        "grade.py": "import time\ndef grade(work): time.sleep(1000)",
    }
    write(site.folder / "small", files)
    refused = site.run("run", "small", "--calibrate")
    assert "for the reason 'grader' (grade() took longer than run.grader_time" in refused.stderr


def test_a_budget_stops_a_profile_and_a_higher_one_goes_on(bubblewrap, site):
    files = {
        "suite.toml": HEADER + "".join(question(f"q{n}") for n in range(4)),
        "profiles.toml": scripted("two-turns", script="agent"),
        "scripted.py": SCRIPTS
        + "def agent(turn):\n"
        + "    print('called')\n"
        + "    return 'It is 42, yes' if turn.results else Call('terminal', command=':')",
        # Each reply counts as 4 or 5 tokens, so the third call empties a budget of $1.
        "models.toml": '[[models]]\nmodel = "scripted-1"\nprice = { input = 0, output = 100000 }',
    }
    write(site.folder / "small", files)

    def run(budget):
        options = ("--models", "models.toml", "--parallel", 1, "--budget", budget)
        calls = site.run(*RUN, *options, check=True).stderr.count("called")
        return calls, sorted(map(told, rows(site)))

    partly = [["passed"], *[["ungraded", "budget"]] * 3]
    assert run(1) == (3, partly)
    assert sum(row.get("cost_usd", 0) for row in rows(site)) == pytest.approx(1.4)
    assert run(1) == (0, partly)
    assert run(10) == (6, [["passed"]] * 4)


def test_an_inspect_task_runs_under_profiles(bubblewrap, site):
    source = """
        from inspect_ai import Task, task
        from inspect_ai.dataset import csv_dataset
        from inspect_ai.scorer import includes
        from inspect_ai.solver import generate, system_message

        @task
        def sums(hint):
            solver = [system_message(hint), generate()]
            return Task(csv_dataset("sums.csv"), solver=solver, scorer=includes())
    """
    pointer = '[run]\ninspect_task = "task.py@sums"\ninspect_args = { hint = "Say 4." }\n'
    harnesses = ("inspect", "direct", "react")
    files = {
        "suite.toml": HEADER + pointer + "[[tasks]]\nkey = 1\n[[tasks]]\nkey = 2\n",
        "task.py": source,
        "sums.csv": "input,target\n2+2,4\n2+3,5\n2+4,6\n",
        "profiles.toml": "".join(scripted(n, script="agent", harness=n) for n in harnesses),
        "scripted.py": "def agent(turn): return '4' if 'Say' in turn.messages[0].text else '5'",
    }
    write(site.folder / "small", files)
    site.run(*RUN, check=True)
    found = rows(site)
    assert len(found) == 6
    passed = {(row["profile"], row["task"]) for row in found if row["outcome"] == "passed"}
    assert passed == {("inspect", "1"), ("direct", "2"), ("react", "2")}
    assert "Published 6" in site.run("ingest", "out", "--suite", "small", check=True).stdout
