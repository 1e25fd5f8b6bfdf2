"""`heldout run --sandbox docker`, on a real engine."""

import os
import signal
import subprocess

import pytest

from heldout.running.host.docker_cli import docker, runner_label
from tests.examples.conftest import EXAMPLES
from tests.running.small_suites import HEADER, RUN, SCRIPTS, rows, scripted, task, write

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("docker")]

DOCKER = ("--sandbox", "docker")


def passes(site):
    passed = [row["profile"] for row in rows(site) if row["outcome"] == "passed"]
    return {profile: passed.count(profile) for profile in passed}


def test_the_starter_suite_calibrates_and_gets_the_rates_that_it_gets_in_bubblewrap(site):
    site.run("suite", "new", "small", check=True)
    site.run(*RUN, *DOCKER, check=True)
    expected = {"scripted-careful": 3, "scripted-hasty": 1, "scripted-hasty-reviewed": 2}
    assert passes(site) == expected


def test_an_example_with_a_service_and_mcp_tools(site):
    chosen = ("--profile", "scripted-crm-right", "--profile", "scripted-crm-duplicates")
    options = ("--profiles", "scripted.toml", "--task", "add-to-known-stage", "--out", "out")
    site.run("run", EXAMPLES / "crm-replica", *options, *chosen, *DOCKER, check=True)
    assert {row["profile"]: row["outcome"] for row in rows(site)} == {
        "scripted-crm-right": "passed",
        "scripted-crm-duplicates": "failed",
    }


def held_by(process):
    label = runner_label().removesuffix(str(os.getpid())) + str(process.popen.pid)
    kinds = (["container", "ls", "--all"], ["network", "ls"], ["volume", "ls"])
    return [len(docker(*kind, "--quiet", f"--filter=label={label}").split()) for kind in kinds]


def is_running(command):
    return command in subprocess.check_output(["ps", "-A", "-o", "args="], text=True).splitlines()


def test_the_next_command_clears_what_a_killed_runner_left_but_not_a_living_ones(site):
    building, working = (f"sleep 6{digit}0.{os.getpid()}" for digit in (1, 2))
    waits = f"def waits(turn):\n    return Call('terminal', command='{working}')\n"
    files = {
        "suite.toml": HEADER + task("slow", 'network = "all"'),
        "profiles.toml": scripted("waits"),
        "scripted.py": SCRIPTS + waits,
        "tasks/slow/grader/test.sh": "false",
        "tasks/slow/setup.sh": building,
    }
    write(site.folder / "small", files)
    builder = site.start(*RUN, *DOCKER)
    builder.wait_until(lambda: is_running(building))
    builder.popen.send_signal(signal.SIGKILL)

    (site.folder / "small/tasks/slow/setup.sh").unlink()
    runner = site.start(*RUN[:-1], "other", *DOCKER)
    runner.wait_until(lambda: is_running(working) and not is_running(building))
    next_command = ("run", "small", "--calibrate", *DOCKER)
    site.run(*next_command)
    assert held_by(runner) == [1, 1, 0]

    runner.popen.send_signal(signal.SIGKILL)
    runner.popen.wait()
    site.run(*next_command)
    assert held_by(runner) == held_by(builder) == [0, 0, 0]
    assert not is_running(working)
