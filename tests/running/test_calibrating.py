"""Calibration that executes."""

import pytest

from tests.running.small_suites import (
    HEADER,
    RUN,
    RUN_PYTEST,
    question,
    rows,
    scripted,
    task,
    write,
)

GRADER = """
    case "$(cat result)" in
      right) exit 0;;
      old) echo "trap: old-way"; exit 1;;
      *) exit 1;;
    esac
"""
TOOLS = '''
    import os
    from mcp.server import MCPServer

    server = MCPServer("numbers")

    @server.tool()
    def double(number: int) -> int:
        """Twice the number."""
        return 2 * number

    server.run("streamable-http", port=int(os.environ["PORT"]))
'''


def coding(key, solution="right", stale="old", grader=GRADER):
    files = {"grader/test.sh": grader, "solution/result": solution, "stale/result": stale}
    return {f"tasks/{key}/{name}": text for name, text in files.items() if text}


@pytest.mark.slow
def test_each_wrong_task_is_named_and_no_model_runs_where_calibration_is_required(bubblewrap, site):
    files = {
        **coding("good"),
        **coding("lenient", grader="grep -q old result && echo trap: old-way; true"),
        **coding("unsolved", solution="wrong"),
        **coding("off-the-trap", stale="broken"),
        **coding("no-stale", stale=None),
        **coding("no-solution", solution=None),
    }
    keys = dict.fromkeys(name.split("/")[1] for name in files)
    tasks = "".join(task(key, 'trap = "old-way"') for key in keys)
    files |= {
        "suite.toml": f'{HEADER}[rules]\ncalibration = "required"\n{tasks}',
        "profiles.toml": scripted("agent"),
        "scripted.py": "def agent(turn):\n    print('called')\n    return 'No.'",
    }
    write(site.folder / "small", files)
    refused = site.run(*RUN)
    assert refused.returncode == 1
    assert [line.strip() for line in refused.stderr.splitlines() if "  task" in line] == [
        "task 'lenient', empty: passed, and should have failed "
        "(grep: result: No such file or directory)",
        "task 'unsolved', reference: failed, and should have passed",
        "task 'off-the-trap', stale: failed on no trap, and should spring 'old-way'",
        "task 'no-stale', stale: names a trap, so it needs tasks/no-stale/stale/",
        "task 'no-solution', reference: needs tasks/no-solution/solution/, a `reference` reply, "
        "or the suite's solve.py",
    ]
    assert "called" not in refused.stderr

    manifest = site.folder / "small/suite.toml"
    manifest.write_text(manifest.read_text().replace("required", "optional"))
    site.run("suite", "import", "small", check=True)
    shown = site.run("suite", "calibrate", "small", "out", check=True).stdout
    assert "1 are shown to be calibrated, 0 declared so, 2 fail a check and 3 lack one" in shown

    write(site.folder / "small", coding("unsolved"))
    site.run("run", "small", "--calibrate", "--task", "unsolved", "--out", "out", check=True)
    assert "2 are shown" in site.run("suite", "calibrate", "small", "out", check=True).stdout


@pytest.mark.slow
def test_a_question_is_solved_by_a_reply_a_script_or_the_tools(bubblewrap, site):
    service = '[services.numbers]\ncommand = ["python3", "tools.py"]\nmcp = "/mcp"\n'
    answers = "answers = { right = 42 }\n"
    tasks = [question("reply"), task("script", answers), task("21", answers)]
    files = {
        "suite.toml": HEADER + service + "".join(tasks) + 'services = ["numbers"]',
        "tools.py": TOOLS,
        "solve.py": "def solve(work): return work.call('double', number=int(work.prompt))",
        "tasks/script/solution/solve.sh": "echo $((6 * 7))",
    }
    write(site.folder / "small", files)
    table = site.run("run", "small", "--calibrate", check=True).stdout
    assert table.count("failed  passed     not needed") == 3


PYTEST = f'{RUN_PYTEST} "$GRADER" --junitxml "$REPORT"'
IDLE = {
    "profiles.toml": scripted("agent"),
    "scripted.py": "def agent(turn):\n    print('called')\n    return 'No.'",
}
COUNTS = """
from pathlib import Path

def grade(work):
    with Path(__file__).with_name("runs").open("a") as runs:
        print(work.key, file=runs)
    return work.read("result") == "right"
"""


def faults(refused):
    assert (refused.returncode, "called" in refused.stderr) == (1, False), refused.stderr
    lines = (line.strip() for line in refused.stderr.splitlines() if line.startswith("  task"))
    return dict(line.split(": ", 1) for line in lines)


@pytest.mark.slow
def test_a_run_calibrates_first_and_only_once(bubblewrap, site):
    files = {"suite.toml": HEADER + task("good"), "grade.py": COUNTS, **IDLE}
    folder = write(site.folder / "small", files | {"tasks/good/solution/result": "right"})

    def graded(*options):
        (folder / "runs").unlink(missing_ok=True)
        site.run(*RUN, *options, check=True)
        return len((folder / "runs").read_text().split())

    assert [graded(), graded("--out", "other")] == [7, 1]
    assert "1 are shown" in site.run("ingest", "other", "--suite", "small", check=True).stdout
    write(folder, {"tasks/good/environment/notes": "New."})
    assert graded("--out", "changed") == 7


@pytest.mark.slow
def test_a_flaky_task_is_named(bubblewrap, site):
    once = 'return work.read("result") == "right" and next(COUNT) != 1'
    files = {
        "suite.toml": HEADER + task("sometimes") + task("renamed"),
        "tasks/sometimes/grader/grade.py": f"COUNT = iter(range(9))\ndef grade(work):\n    {once}",
        "tasks/renamed/grader/test.sh": PYTEST,
        "tasks/renamed/grader/test_it.py": (
            "import os, pytest\n@pytest.mark.parametrize('n', [os.urandom(4).hex()])\n"
            "def test_it(n): assert os.path.exists('result')"
        ),
        **{f"tasks/{key}/solution/result": "right" for key in ("sometimes", "renamed")},
    }
    write(site.folder / "small", files | IDLE)
    found = faults(site.run(*RUN))
    assert found["task 'sometimes', reference"].startswith("is flaky: in 1 of 3 runs it failed")
    assert "2 tests did not pass: test_it::test_it[" in found["task 'renamed', reference"]


@pytest.mark.slow
def test_a_grader_that_cannot_start_fails_no_agent(bubblewrap, site):
    graders = {
        "missing": "made-up-runner --check | tail",
        "misused": f"{PYTEST} --made-up-option",
        "silent": 'node -e "throw 1" > "$REPORT"',
        "unreadable": 'test -e result && echo fine > "$REPORT"',
    }
    files = {f"tasks/{key}/grader/test.sh": script for key, script in graders.items()}
    files |= {"suite.toml": HEADER + "".join(map(task, graders)), **IDLE}
    write(site.folder / "small", files | {"tasks/unreadable/solution/result": "right"})
    found = faults(site.run(*RUN))
    assert "made-up-runner: command not found" in found["task 'missing', grader"]
    assert "unrecognized arguments: --made-up-option" in found["task 'misused', grader"]
    assert "writes no report when nothing is changed" in found["task 'silent', grader"]
    assert "$REPORT" in found["task 'unreadable', reference"]


@pytest.mark.slow
def test_tests_that_the_reference_fails_decide_only_if_it_is_wrong(bubblewrap, site):
    tests = (
        "from os.path import exists\ndef test_new(): assert exists('result')\n"
        "def test_old(): assert not exists('broken')\ndef test_never(): assert False\n"
    )
    solutions = {"good": ["result"], "breaks": ["result", "broken"], "mends-none": ["other"]}
    files = {"suite.toml": HEADER + "".join(map(task, solutions)), **IDLE}
    for key, names in solutions.items():
        files |= {f"tasks/{key}/grader/test.sh": PYTEST, f"tasks/{key}/grader/test_it.py": tests}
        files |= {f"tasks/{key}/solution/{name}": "" for name in names}
    write(site.folder / "small", files)
    refused = site.run("run", "small", "--calibrate", "--repeats", "1")
    found = faults(refused)
    assert list(found) == ["task 'breaks', reference", "task 'mends-none', reference"]
    assert "test_it::test_old (failed)" in found["task 'breaks', reference"]
    assert "of 'good' also fails 1 test" in refused.stderr

    site.run(*RUN, "--task", "good", check=True)
    assert [(row["outcome"], row["score"]) for row in rows(site)] == [("failed", 0)]
