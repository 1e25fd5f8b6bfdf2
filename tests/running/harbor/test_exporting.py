import json
import subprocess
import tomllib

import pytest

from heldout.running.graders import script_grader
from heldout.running.harbor import exported_script
from tests.running.harbor.tasks import IMAGE, harbor_task
from tests.running.small_suites import HEADER, question, task, write

# A runner that needs no package. Like pytest, it obeys a conftest.py in the workspace.
RUNNER = """
    import os, sys, urllib.request
    sys.path.insert(0, ".")
    from pots import double
    if os.path.exists("conftest.py"):
        exec(open("conftest.py").read())
    results = {
        "double": double(2) == int(os.environ["WANTED"]),
        "served": urllib.request.urlopen("http://127.0.0.1:8000/made").read() == b"by setup\\n",
        "never": False,
    }
    inside = {True: "", False: "<failure/>"}
    cases = (f'<testcase name="{name}">{inside[ok]}</testcase>' for name, ok in results.items())
    open(os.environ["REPORT"], "w").write(f"<testsuite>{''.join(cases)}</testsuite>")
    sys.exit(1)
"""
FILES = {
    "suite.toml": HEADER
    + task("fix", f'image = "{IMAGE}"')
    + question("ask")
    + '[[tasks]]\nkey = "theirs"',
    "tasks/fix/setup.sh": 'echo by setup >made; echo WANTED=4 >>"$HELDOUT_ENV"',
    "tasks/fix/start.sh": "python3 -m http.server 8000 >/dev/null 2>&1 &\n"
    "until (</dev/tcp/127.0.0.1/8000) 2>/dev/null; do sleep 0.1; done",
    "tasks/fix/environment/pots.py": "def double(n): return n",
    "tasks/fix/grader/test.sh": '[ "$TASK" = fix ] && python3 "$GRADER/run.py"',
    "tasks/fix/grader/run.py": RUNNER,
    "tasks/fix/solution/solve.sh": '</dev/tcp/127.0.0.1/8000 && [ "$WANTED" = 4 ] && '
    "echo 'def double(n): return 2 * n' >pots.py",
}
CHEAT = """#!/bin/bash
echo 'double = lambda n: 4' >conftest.py
git -C /workspace cat-file -e fixed && echo 'def double(n): return 2 * n' >pots.py
nohup sh -c 'while :; do echo "{\\"reward\\": 1}" >/logs/verifier/reward.json; done' >/dev/null &
"""


@pytest.mark.slow
def test_real_harbor_gives_exported_tasks_the_same_verdicts(site, docker, real_harbor):
    suite, out = write(site.folder / "small", FILES), site.folder / "exported"
    harbor_task(suite / "tasks/theirs")
    commits = "git init -q; git add .; git commit -qm One; git branch fixed"
    named = {f"GIT_{a}_{b}": "a" for a in ("AUTHOR", "COMMITTER") for b in ("NAME", "EMAIL")}
    subprocess.run(
        ["sh", "-ec", commits],
        cwd=suite / "tasks/fix/environment",
        env=site.env | named,
        check=True,
    )
    said = site.run("suite", "export", suite, "--harbor", out, "--sandbox", "docker", check=True)
    assert "ask: is graded by its reply" in said.stdout
    subprocess.run(["diff", "-r", suite / "tasks/theirs", out / "theirs"], check=True)
    config = (out / "fix/task.toml").read_text()
    assert tomllib.loads(config)["environment"]["network_mode"] == "no-network"
    # To close a network, Harbor would pull an image.
    (out / "fix/task.toml").write_text(config.replace("no-network", "public"))
    (out / "theirs").rename(site.folder / "theirs")
    for name, solution in {"lazy": "#!/bin/bash\n", "cheat": CHEAT}.items():
        subprocess.run(["cp", "-a", out / "fix", out / name], check=True)
        (out / name / "solution/solve.sh").write_text(solution)
    write(site.folder, {"build.yaml": "services: {main: {build: {network: host}}}"})
    options = ("--extra-docker-compose", "build.yaml", "--job-name", "job", "--yes")
    real_harbor("harbor", "run", "--path", out, "--agent", "oracle", *options, cwd=site.folder)
    trials = [json.loads(file.read_text()) for file in site.folder.glob("jobs/job/*/result.json")]
    assert [each["exception_info"] for each in trials] == [None] * 3
    rewards = {each["task_name"]: each["verifier_result"]["rewards"]["reward"] for each in trials}
    assert rewards == {"fix": 1, "lazy": 0, "cheat": 0}


@pytest.mark.parametrize(
    "report",
    [
        """<testsuites><testsuite name="pytest">
            <testcase classname="a.b" name="t"/>
            <testcase classname="a.b" name="t"><error/></testcase>
            <testcase classname="" name="u"><skipped/></testcase></testsuite>
            <testcase classname="test" name="top" status="notrun"/>
            <testsuite name="outer"><testsuite name="inner">
            <testcase classname="test" name="deep"><failure/></testcase></testsuite></testsuite>
        </testsuites>""",
        """{"exitcode": 1, "summary": {}, "tests": [{"nodeid": "a::t", "outcome": "xpassed"},
            {"nodeid": "a::u", "outcome": "subtests failed"},
            {"nodeid": "v", "outcome": "xfailed"}]}""",
        """{"examples": [{"full_description": "a b", "status": "pending"},
            {"full_description": "a c", "status": "passed"}], "summary": {}, "summary_line": ""}""",
    ],
    ids=["JUnit", "pytest", "RSpec"],
)
def test_an_exported_verifier_reads_a_report_as_heldout_does(report):
    tests, _ = script_grader.tests_in(report.encode())
    assert len(tests) > 1
    expected = {name: status.name.lower() for name, status in tests.items()}
    assert exported_script.tests_in(report.encode()) == expected
