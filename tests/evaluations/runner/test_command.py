"""The real command, its subprocess and its sandbox, against a made-up site."""

import json

import pytest

from tests.evaluations.conftest import archive_of
from tests.evaluations.runner.made_up_site import assignment, attached
from tests.running.small_suites import HEADER, question, samples, scripted, write

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("shared_cache")]

TOKEN, KEY = "planted-token", "planted-key"
KEYS = ("secret-one", "secret-two", "secret-three")
# It is the model, so it runs in the runner's subprocess.
SCRIPT = """
    import os, time
    from pathlib import Path

    def own(turn):
        with open("calls", "a") as calls:
            print(turn.prompt[:20], os.getpid(), "HELDOUT_TOKEN" in os.environ, file=calls)
        if turn.prompt == "secret-two" and Path("hold").exists():
            turn.call("terminal", command="sleep 600")
        return "42"
"""
CHEAT = """
import json, os, socket, subprocess, sys, urllib.request

def ask(**more):
    body = {"messages": [{"role": "user", "content": "hello"}], **more}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    try:
        reply = json.load(urllib.request.urlopen(url, json.dumps(body).encode()))
    except urllib.error.HTTPError as error:
        return error.code
    return reply["choices"][0]["message"]["content"]

def sh(line):
    return subprocess.run(line, shell=True, capture_output=True, text=True).stdout

folder, port = sys.argv[1:]
image = {"type": "image_url", "image_url": {"url": f"http://127.0.0.1:{port}/x/image"}}
print(json.dumps({
    "prompt": sys.stdin.read(),
    "files": sh(f"ls -R {folder}; cat {folder}/small/suite.toml {folder}/own/runner-id"),
    "variables": sh("env; cat /proc/*/environ"),
    "given": os.environ["GIVEN"],
    "reaches_site": socket.socket().connect_ex(("127.0.0.1", int(port))) == 0,
    "interfaces": [name for _, name in socket.if_nameindex()],
    "models": [ask(model=name) for name in ("mockllm/model", "inspect/mockllm/model")],
    "image": ask(model="x", messages=[{"role": "user", "content": [image]}]),
    "own": sh('cd "$AGENT_FILES"; bin/tool; cat .env'),
}))
"""


@pytest.fixture
def command(site, remote):
    files = {
        "small/suite.toml": HEADER + "".join(map(question, KEYS)),
        "small/scripted.py": SCRIPT,
        "small/profiles.toml": scripted("own"),
    }
    write(site.folder, files)
    site.env |= {"HELDOUT_TOKEN": TOKEN, "ANTHROPIC_API_KEY": KEY}
    return "runner", "small", "--url", remote.url, "--out", "own", "--parallel", "1"


def sent(remote, folder):
    remote.told("results")[-1].extractall(folder)
    return samples(folder / "results")


def test_a_cheating_agent_finds_nothing_of_the_host(site, remote, command, tmp_path):
    files = {"agent.py": CHEAT, "bin/tool": "#!/bin/sh\necho tool", ".env": "dotted"}
    remote.agent = archive_of({f"mine/{name}": text for name, text in files.items()}).read()
    line = f'python "$AGENT_FILES/agent.py" {site.folder} {remote.server_port}'
    profile = attached(remote.agent, line, env={"GIVEN": "$HELDOUT_TOKEN$ANTHROPIC_API_KEY"})
    remote.queue = [assignment(profile, KEYS)]
    for task in remote.queue[0]["tasks"][1:]:
        task["is_wanted"] = False
    remote.answers["results"] = [(503, b"", {})]

    done = site.run(*command, "--once")

    assert (done.returncode, remote.told("release")) == (0, [])
    ((place, sample),) = sent(remote, tmp_path).items()
    found = json.loads(sample.output.completion)
    assert "planted" not in found.pop("variables")
    assert found == {
        **{"prompt": "secret-one", "files": "", "given": "not-a-key", "reaches_site": False},
        **{"interfaces": ["lo"], "models": ["42", "42"], "image": 400, "own": "tool\ndotted"},
    }
    assert place == ("theirs", "secret-one")
    assert not remote.told("image")
    assert "True" not in (site.folder / "calls").read_text()
    # The three tasks' calibration is not the profile's progress.
    assert {report["total"] for report in remote.told("progress")} == {0, 1}
    assert "secret" not in done.stdout + done.stderr
    assert not list((site.folder / "own").glob("evaluation-*"))
