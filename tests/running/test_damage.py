"""An agent cannot turn a failure into an ungraded attempt by wrecking its own sandbox."""

import pytest

from tests.running.small_suites import HEADER, RUN, SCRIPTS, samples, scripted, task, write

FILL = "cat /dev/zero >/tmp/big"
# Runs the command that the model replies with, and fails if it cannot then save a file.
HARNESS = """
    import json, os, subprocess, urllib.request
    body = {"model": os.environ["MODEL"], "messages": [{"role": "user", "content": input()}]}
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps(body).encode(),
        {"Content-Type": "application/json"},
    )
    if "early" in str(body):
        os.kill(os.getpid(), 9)
    command = json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
    status = subprocess.call(command, shell=True)
    with open("/tmp/session", "w") as session:
        session.write("x" * 10_000)
    raise SystemExit(status)
"""
GRADER = """
    def grade(work):
        if work.key == "writes":
            work.write("/tmp/input", "x" * 10_000)
        return 1 / 0 if work.key == "crashes" else work.read("done") is not None
"""


def run(site, profile, script, commands, files):
    files |= {
        "suite.toml": f"{HEADER}[run]\ndisk_mb = 200\n" + "".join(map(task, commands)),
        "profiles.toml": profile,
        "scripted.py": f"{SCRIPTS}COMMANDS = {commands}\ndef agent(turn): return {script}",
        "grade.py": GRADER,
    }
    write(site.folder / "small", files)
    site.run(*RUN, check=True, timeout=600)
    scores = {
        key: each.scores["heldout"] for (_, key), each in samples(site.folder / "out").items()
    }
    return {
        key: [
            score.metadata[name]
            for name in ("outcome", "reason", "cause")
            if name in score.metadata
        ]
        for key, score in scores.items()
    }


@pytest.mark.slow
def test_a_grader_with_no_room_fails_the_attempt(bubblewrap, site):
    commands = {
        "fills": FILL,
        "locks": "chmod 0 /tmp",
        "writes": FILL,
        "passes": f"touch done; {FILL}",
        "crashes": "true",
    }
    script = '"Done." if turn.results else Call("terminal", command=COMMANDS[turn.prompt])'
    graders = {f"tasks/{key}/grader/test.sh": "test -e done" for key in ("fills", "locks")}
    assert run(site, scripted("agent"), script, commands, graders) == {
        **{key: ["failed", "other"] for key in ("fills", "locks", "writes")},
        "passes": ["passed"],
        "crashes": ["ungraded", "grader"],
    }


@pytest.mark.slow
def test_the_work_is_graded_when_the_agent_ends_its_harness(bubblewrap, site):
    commands = {
        "kills": "kill -9 $PPID",
        "fills": FILL,
        "early": "true",
        "own-error": "exit 3",
        "finishes-first": "touch done; exit 3",
        "ends-the-bridge": "touch done; rm -r /var/tmp/.bridge-*; kill -9 -1",
    }
    settings = 'settings.command = ["python3", "agent.py"]\nsettings.files = ["agent.py"]'
    profile = scripted("agent", settings, harness="command")
    assert run(site, profile, "COMMANDS[turn.prompt]", commands, {"agent.py": HARNESS}) == {
        **{key: ["failed", "other"] for key in ("kills", "fills", "own-error")},
        **{key: ["passed"] for key in ("finishes-first", "ends-the-bridge")},
        "early": ["ungraded", "infrastructure"],
    }
