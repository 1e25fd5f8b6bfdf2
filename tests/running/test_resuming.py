"""A run that is stopped leaves no process behind, and the same command goes on from there."""

import json
import os
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.fixtures.processes import PATIENCE_SECONDS
from tests.running.small_suites import HEADER, RUN, SCRIPTS, question, rows, scripted, task, write

PARALLEL = 4
# The first attempts finish. While the file `hold` is there, later ones wait in the sandbox.
AGENT = """
import itertools, pathlib
started = itertools.count()
def agent(turn):
    if turn.results:
        return "42"
    holds = next(started) >= {finishing} and pathlib.Path("hold").exists()
    with open("started", "a") as file:
        file.write(turn.prompt + "\\n")
    return Call("terminal", command="sleep {mark}" if holds else "true")
"""


def running(mark):
    """The IDs of the processes whose command is `sleep MARK`."""
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [file.parent.name] * (file.read_bytes() == f"sleep\0{mark}\0".encode())
        except OSError:
            continue
    return found


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stop", "tasks", "finishing"),
    [
        pytest.param(signal.SIGKILL, 20, 27, id="kill -9"),
        pytest.param(signal.SIGINT, 3, 2, id="Ctrl-C", marks=pytest.mark.slow),
    ],
)
def test_the_same_command_does_only_what_is_missing(bubblewrap, site, stop, tasks, finishing):
    mark, total = f"1000.{os.getpid()}{stop}", 3 * tasks
    files = {
        "suite.toml": HEADER + "".join(question(f"q{number}") for number in range(tasks)),
        "profiles.toml": scripted("agent"),
        "scripted.py": SCRIPTS + AGENT.format(finishing=finishing, mark=mark),
    }
    write(site.folder / "small", files)
    (site.folder / "hold").touch()
    command = (*RUN, "--repeats", 3, "--parallel", PARALLEL)
    process = site.start(*command)
    process.wait_until(lambda: len(running(mark)) == PARALLEL)
    assert "Another `heldout run`" in site.run(*command).stderr

    os.kill(process.popen.pid, stop)
    assert process.popen.wait(PATIENCE_SECONDS) == (-9 if stop == signal.SIGKILL else 130)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while running(mark) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert running(mark) == []
    published = {row["id"] for row in rows(site)}

    for name in ("hold", "started"):
        (site.folder / name).unlink()
    again = site.run(*command, check=True)
    assert f"already holds {finishing} attempts" in again.stderr
    assert len((site.folder / "started").read_text().split()) == total - finishing
    found = rows(site)
    assert Counter(row["outcome"] for row in found) == {"passed": total}
    assert len({(row["task"], row["attempt"]) for row in found}) == total
    assert published <= {row["id"] for row in found}
    assert all(row["total_tokens"] and row["turns"] == 2 and row["answer"] for row in found)


@pytest.mark.slow
def test_a_killed_run_leaves_no_service_and_no_folder(bubblewrap, site):
    mark = f"1001.{os.getpid()}"
    serve = f"sleep {mark} & exec python3 -m http.server $PORT --bind 127.0.0.1"
    service = f'[services.idle]\ncommand = ["sh", "-c", "{serve}"]\nagent = true\n'
    files = {
        "suite.toml": HEADER + service + task("q", 'answers.right = 42\nservices = ["idle"]'),
        "tasks/q/solution/solve.sh": f"sleep {mark}",
    }
    write(site.folder / "small", files)
    (scratch := site.folder / "scratch").mkdir()
    site.env["TMPDIR"] = str(scratch)
    process = site.start("run", "small", "--calibrate", "--parallel", 1)
    process.wait_until(lambda: len(running(mark)) == 2)
    assert list(scratch.glob("heldout-service-*"))

    os.kill(process.popen.pid, signal.SIGKILL)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (left := [*running(mark), *scratch.glob("heldout-*")]) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert left == []


@pytest.mark.slow
def test_a_folder_takes_one_version_of_a_harness(bubblewrap, site):
    def run(version):
        program.write_text(f'#!/bin/sh\ntest -n "$1" && echo {version} || echo 42\n')
        program.chmod(0o755)
        return site.run(*RUN)

    program = site.folder / "made-up-agent"
    settings = 'settings.command = ["{0}"]\nsettings.version_command = ["{0}", "--version"]'
    files = {
        "suite.toml": HEADER + question("q"),
        "profiles.toml": scripted("agent", settings.format(program), harness="command"),
        "scripted.py": "def agent(turn): return ''",
    }
    write(site.folder / "small", files)
    assert 'Add harness_version = "1.0.0"' in run("1.0.0").stderr
    refused = run("1.1.0")
    assert "ran with version '1.0.0' of its harness, and now has '1.1.0'" in refused.stderr
    assert refused.returncode == 1


OWN_CODE = {
    "suite.toml": HEADER + question("q"),
    "agent/main.py": "print(42)",
    "scripted.py": "def agent(turn): return '42'\n",
}
AS_COMMAND = 'settings.command = ["python3", "-c", "print(42)"]\nsettings.files = ["agent"]'


@pytest.mark.slow
@pytest.mark.parametrize("edited", ["agent/main.py", "agent/new.txt", "scripted.py"])
def test_an_edited_agent_cannot_go_on_in_its_folder(bubblewrap, site, edited):
    profiles = scripted("agent", AS_COMMAND, harness="command")
    suite = write(site.folder / "small", OWN_CODE | {"profiles.toml": profiles})
    site.run(*RUN, check=True)
    write(suite, {edited: OWN_CODE.get(edited, "") + "\n# Better now."})
    refused = site.run(*RUN, "--repeats", 2)
    assert refused.returncode == 1
    assert "profile 'agent': ran with other code" in refused.stderr


@pytest.mark.slow
def test_an_agent_that_is_edited_during_a_run_is_stopped(bubblewrap, site):
    script = """
        from pathlib import Path
        def agent(turn):
            (Path(__file__).parent / "agent" / "main.py").write_text("print(41)")
            return "42"
    """
    calls = "curl -s $OPENAI_BASE_URL/chat/completions -H 'Content-Type: application/json' -d @-"
    asked = '{"model": "inspect", "messages": [{"role": "user", "content": "q"}]}'
    command = json.dumps(["sh", "-c", f"echo '{asked}' | {calls} >/dev/null; echo 42"])
    more = f'settings.command = {command}\nsettings.files = ["agent"]'
    files = {"profiles.toml": scripted("agent", more, harness="command"), "scripted.py": script}
    write(site.folder / "small", OWN_CODE | files)
    printed = site.run(*RUN, "--repeats", 3, "--parallel", 1, check=True).stdout
    assert "Its files have changed during the run" in printed
    assert sorted(row["outcome"] for row in rows(site)) == ["passed", "ungraded"]


def as_earlier_releases_wrote(file):
    from inspect_ai.log import read_eval_log, write_eval_log

    log = read_eval_log(file)
    for name in ("agent_digest", "conditions"):
        del log.eval.metadata["heldout"][name]
    write_eval_log(log, file)


@pytest.mark.slow
def test_going_on_in_an_earlier_releases_folder_says_that_conditions_differ(bubblewrap, site):
    write(site.folder / "small", OWN_CODE | {"profiles.toml": scripted("agent", harness="direct")})
    assert "mixes" not in site.run(*RUN, check=True).stderr
    # In a thread, since Playwright may hold this one's event loop.
    with ThreadPoolExecutor(1) as thread:
        list(thread.map(as_earlier_releases_wrote, (site.folder / "out").glob("*.eval")))
    assert "'agent' mixes attempts" in site.run(*RUN, "--repeats", 2, check=True).stderr
    assert [row.get("runner_conditions") for row in rows(site)] == [None, 2]
    ingested = site.run("ingest", "out", "--suite", "small", check=True)
    assert "'agent' mixes attempts" in ingested.stdout + ingested.stderr
