"""The real command, its subprocess and its sandbox, against a made-up site."""

import json
import subprocess
import time

import pytest

from tests.evaluations.conftest import archive_of
from tests.evaluations.real_site import a_dollar_a_call, write_suite
from tests.evaluations.runner.made_up_site import HOSTED, SCRIPTED, assignment, attached
from tests.fixtures.processes import PATIENCE_SECONDS
from tests.running.small_suites import HEADER, RUN, question, samples, scripted, write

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

    def crash(turn):
        print("At", turn.prompt, flush=True)
        os._exit(3)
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


BRIDGE_CHEAT = """
import json, os, sys, urllib.request

tools = [{"type": "web_search"}, {"type": "code_interpreter", "container": {"type": "auto"}},
         {"type": "mcp", "server_label": "mine", "server_url": sys.argv[1]}]
if (prompt := sys.stdin.read()) == "secret-one":
    sys.exit("Too hard.")
body = {"model": "dearer", "input": prompt, "tools": tools}
body |= {"service_tier": "priority", "store": True}
urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/responses", json.dumps(body).encode())
"""


def test_an_agent_gets_only_the_declared_model_and_cannot_dodge_a_failure(
    site, remote, command, tmp_path
):
    site.env |= {"OPENAI_BASE_URL": f"{remote.url}/v1", "OPENAI_API_KEY": KEY}
    remote.agent = archive_of({"agent.py": BRIDGE_CHEAT}).read()
    # As a list, whose first word `heldout run` would look for on this machine.
    words = ["env", "python", "agent.py", f"{remote.url}/mine/mcp"]
    # Otherwise Inspect first asks whether the account may have summaries.
    profile = attached(remote.agent, words, reasoning_summary="none")
    model = {"provider": "openai", "model": "gpt-5-made-up"}
    remote.queue = [assignment(profile | model, KEYS)]
    errors = [(400, "Invalid schema."), (400, "You are out of credits.")]
    remote.answers["responses"] = [
        (status, json.dumps({"error": {"message": text}}).encode(), {}) for status, text in errors
    ]

    site.run(*command, "--once", check=True)

    asked = remote.told("responses")[0]
    assert "secret-two" in json.dumps(asked["input"])
    assert (asked["model"], asked["store"]) == ("gpt-5-made-up", False)
    assert [name for name in ("tools", "service_tier") if asked.get(name)] == []
    found = sent(remote, tmp_path)
    outcomes = [
        next(iter(found["theirs", key].scores.values())).metadata["outcome"] for key in KEYS
    ]
    assert outcomes == ["failed", "failed", "ungraded"]


def test_refusals_go_to_the_site_and_not_to_the_log(site, remote, command):
    manifest = HEADER + question("secret-one") + question("secret-two", 'network = "grader"')
    write(site.folder, {"small/suite.toml": manifest})
    remote.agent = archive_of({"agent.py": ""}).read()
    reasons = {
        "task 'secret-two': is not in the site's version": assignment(SCRIPTED),
        "not the one that its profile names": assignment(attached(b"other"), KEYS[:2]),
        "These have a network: 'secret-two'": assignment(attached(remote.agent), KEYS[:2]),
    }
    remote.queue = list(reasons.values())

    done = site.run(*command, "--once")

    assert done.returncode == 1
    for reason, release in zip(reasons, remote.told("release"), strict=True):
        assert reason in release["obstacle"]
    assert remote.told("claim")[-1]["skip"] == [each["id"] for each in reasons.values()]
    assert "secret" not in done.stdout + done.stderr
    assert not (site.folder / "calls").exists()


def test_a_plain_run_refuses_an_attached_agent(site, command):
    more = f'settings.command = "true"\nagent_archive = "{"0" * 64}"'
    write(site.folder, {"profiles.toml": scripted("own", more, harness="mine")})
    assert "only `heldout runner` can fetch it" in site.run(*RUN).stderr


def test_the_budget_counts_attempts_that_were_killed(site, remote, command, tmp_path):
    price = '[[models]]\nmodel = "scripted-1"\nprice = { input = 1e6, output = 1e6 }\n'
    write(site.folder, {"prices.toml": price, "hold": ""})
    command = (*command, "--models", "prices.toml")
    # Not a file's name, and not a template.
    text = "small/suite.toml {0.__class__} $ANTHROPIC_API_KEY"
    profile = SCRIPTED | {"harness": "react", "tools": ["terminal"], "instructions": text}
    remote.queue = [assignment(profile, KEYS, budget=1000)]
    standing = site.folder / f"own/evaluation-{remote.queue[0]['id']}/standing.json"

    def spent():
        return json.loads(standing.read_text())["spent"]

    def calls():
        return [line.split() for line in (site.folder / "calls").read_text().splitlines()]

    def held(process, count):
        """Until the second task's call is paid for, and its command runs."""
        process.wait_until(lambda: (site.folder / "calls").exists() and len(calls()) == count)
        process.wait_until(lambda: (spent() or 0) > 18 * count)
        return int(calls()[-1][1])

    child = held(first := site.start(*command), 2)
    first.popen.kill()
    wait_for_end(child)
    after_kill = spent()

    child = held(second := site.start(*command), 3)
    second.popen.terminate()
    assert (second.popen.wait(60), remote.told("release")) == (0, [])
    wait_for_end(child)
    assert remote.told("progress")[-1]["spent"] == spent() > after_kill

    remote.queue[0]["budget"] = spent()
    site.run(*command, "--once", check=True)

    assert [call[0] for call in calls()] == ["secret-one", "secret-two", "secret-two"]
    assert len({claim["runner"] for claim in remote.told("claim")}) == 1
    found = sent(remote, tmp_path)
    assert found["theirs", "secret-one"].messages[0].text == text
    assert (
        "budget is spent" in next(iter(found["theirs", "secret-three"].scores.values())).explanation
    )


def test_a_runner_goes_on_after_a_409_a_crash_and_a_wrong_key(site, remote, command):
    crash = scripted("crash").replace("scripted-1", "scripted-2")
    write(site.folder, {"small/profiles.toml": scripted("own") + crash, "hold": ""})
    site.env |= {"ANTHROPIC_BASE_URL": remote.url}
    remote.answers["messages"] = [(401, b'{"error": {"message": "Wrong key."}}', {})]
    held = SCRIPTED | {"harness": "react", "tools": ["terminal"]}
    remote.queue = [
        assignment(it, KEYS) for it in (held, SCRIPTED | {"model": "scripted-2"}, HOSTED)
    ]
    process, calls = site.start(*command, "--once"), site.folder / "calls"
    process.wait_until(lambda: calls.exists() and "secret-two" in calls.read_text())

    del remote.queue[0]
    remote.answers["progress"] = [(409, b"", {})]

    wait_for_end(calls.read_text().split()[-2])
    assert (process.popen.wait(PATIENCE_SECONDS), remote.told("results")) == (1, [])
    crashed, stopped = (release["obstacle"] for release in remote.told("release"))
    assert crashed == "The run exited with code 3.\nAt secret-one"
    assert "Check the API key" in stopped
    assert "secret" not in process.log


def wait_for_end(process_id):
    deadline, listing = time.monotonic() + 20, ["ps", "-o", "stat=", "-p", str(process_id)]
    while subprocess.run(listing, capture_output=True).stdout.strip()[:1] not in (b"", b"Z"):
        assert time.monotonic() < deadline
        time.sleep(0.05)


WREN = {"provider": "openai", "model": "wren-1"}
ABANDONS = """
import json, os, threading, time, urllib.request

body = json.dumps({"model": "any", "messages": [{"role": "user", "content": "Hello"}]}).encode()
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
threading.Thread(target=urllib.request.urlopen, args=[url, body], daemon=True).start()
time.sleep(4)
"""


def priced(site, scripted_server):
    """The options for a model that costs a dollar a call."""
    site.env |= scripted_server.env
    scripted_server.count_tokens = a_dollar_a_call
    return (
        "--once",
        "--parallel",
        1,
        "--models",
        write_suite(site.folder / "x", ["wren-1"]) / "models.toml",
    )


def test_a_call_that_an_attached_agent_abandons_is_still_paid_for(
    site, remote, command, scripted_server
):
    scripted_server.script = lambda request: time.sleep(6) or "42"
    remote.agent = archive_of({"agent.py": ABANDONS}).read()
    remote.queue = [assignment(attached(remote.agent) | WREN, KEYS, budget=1)]
    site.run(*command, *priced(site, scripted_server), check=True)
    assert (len(scripted_server.requests), remote.told("progress")[-1]["spent"]) == (1, 1)


def test_a_runner_that_cannot_report_its_spending_pauses(site, remote, command, scripted_server):
    scripted_server.script = lambda request: time.sleep(1) or "42"
    remote.queue = [assignment(SCRIPTED | WREN, KEYS, budget=9, repeats=3)]
    remote.answers["claim"] = [remote.answer("claim", None), (204, b"", {})]
    remote.answers["progress"] = [(503, b"", {})] * 5000
    done = site.run(*command, *priced(site, scripted_server), check=True)
    assert ("paused" in done.stderr, remote.told("results")) == (True, [])
    assert len(scripted_server.requests) <= 3
