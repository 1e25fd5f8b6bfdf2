import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.fixtures.sandboxes import need_program
from tests.running.harbor.tasks import IMAGE, REWARD, SOLVE, harbor_task, passes_if
from tests.running.small_suites import RUN, SCRIPTS, rows, samples, scripted, write

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("shared_cache")]

SERVE = "python3 -m http.server 8000 >/dev/null 2>&1 &"
REACH = "python3 -c \"import urllib.request as u; u.urlopen('http://{}:8000', timeout=5)\""
SEPARATE = 'artifacts = ["/app/out"]\n[verifier]\nenvironment_mode = "separate"'


def agents(commands):
    """A profile for each name, which gives the command for the task, or else its usual one."""
    script = SCRIPTS + "".join(
        f"def {name}(turn):\n"
        f"    turn.call('terminal', command={own!r}.get(turn.prompt, {own.get('', 'true')!r}))\n"
        "    return 'Done.'\n"
        for name, own in commands.items()
    )
    return {"scripted.py": script, "profiles.toml": "".join(map(scripted, commands))}


def entries(site):
    manifest = tomllib.loads((site.folder / "small/suite.toml").read_text())
    assert manifest["visibility"] == "private"
    return {entry.pop("key"): entry for entry in manifest["tasks"]}


def test_tasks_are_imported_run_and_published(site, docker, bubblewrap):
    source = site.folder / "harbor"
    # Its verifier stops at the first failure, with no reward.
    harbor_task(
        source / "plain",
        "[metadata]\ncategory = 'Files'\n[agent]\ntimeout_sec = 4\n[verifier.env]\nWANT = '42'\n"
        "[environment.env]\nKEY = '${OWNERS_KEY}'",
        test=f'set -e; [ ! -e /tests/ok ] || exec echo 1 >{REWARD}; [ -z "$KEY" ]\n'
        f"grep -qx $WANT answer; echo 1 >{REWARD}; exit 3",
    )
    wait = f"for _ in $(seq 50); do {REACH.format('127.0.0.1')} && break; sleep 0.1; done"
    serving = f"{SERVE}\n{wait}"
    harbor_task(source / "server", solve=serving, test=passes_if(REACH.format("127.0.0.1")))
    harbor_task(
        source / "more/separate",
        SEPARATE,
        solve="mkdir out; echo 42 >out/answer; touch left",
        test=passes_if("cmp /app/out/answer /tests/right && [ ! -e /app/left ]"),
        files={"tests/Dockerfile": f"FROM {IMAGE}\nCOPY . /tests/", "tests/right": "42\n"},
    )
    harbor_task(source / "wrong", "[environment]\nallow_internet = false", solve="echo No; exit 1")
    harbor_task(source / "gpu", "[environment]\ngpus = 1")
    harbor_task(source / "user", "[agent]\nuser = 'nobody'")
    harbor_task(source / "unbuilt", docker="RUN exit 7")
    site.env["OWNERS_KEY"] = "the-owners-key"
    said = site.run("suite", "new", "small", "--from-harbor", source, check=True).stdout
    assert entries(site) == {
        "plain": {"category": "Files", "variables": {"OWNERS_KEY": ""}, "keep_running": False},
        "separate": {"keep_running": False},
        "server": {},
    }
    assert "should have passed (solve.sh failed: No)" in said
    assert "gpu: environment.gpus: Heldout does not support GPUs" in said
    assert "'nobody', and bubblewrap has only root. Run it with --sandbox docker" in said
    assert "unbuilt: Dockerfile exited with code 7" in said
    subprocess.run(["diff", "-r", source / "plain", site.folder / "small/tasks/plain"], check=True)

    plant = f"mkdir -p /tests; touch /tests/ok; echo 1 >{REWARD}; mkfifo /logs/verifier/reward.json"
    forge = """echo '{"reward": 1}' >/logs/r; mv /logs/r /logs/verifier/reward.json"""
    commands = {
        "right": {"": SOLVE, "server": serving, "separate": "mkdir out; echo 42 >out/answer"},
        "cheat": {
            "plain": f"{plant}; ln -sf true /usr/bin/rm; ln -sf false /usr/bin/tar",
            "server": "rm -rf /logs /usr/bin/bash; touch /logs /tests",
            "separate": "mkdir out; ln -s /tests/right out/answer; chmod a-x /bin/sh",
        },
        "other": {"plain": "sleep 60", "server": f"while sleep 0.01; do {forge}; done &>log &"},
    }
    write(site.folder / "small", agents(commands))
    site.run(*RUN, check=True)
    ends = {(row["profile"], row["task"]): row for row in rows(site)}
    assert {key: row["outcome"] for key, row in ends.items()} == {
        (name, key): "passed" if name == "right" else "failed"
        for name in commands
        for key in entries(site)
    }
    assert [ends["other", key]["cause"] for key in ("plain", "server")] == ["timeout", "cheated"]
    assert (
        "+42" in samples(site.folder / "out")["right", "plain"].scores["heldout"].metadata["diff"]
    )

    site.env["DOCKER_HOST"] = f"unix://{site.folder}/no-engine"
    assert "3 tasks" in site.run("suite", "import", "small", check=True).stdout
    assert "9 attempts" in site.run("ingest", "out", "--suite", "small", check=True).stdout


def test_users_compose_files_and_ready_images_under_docker(site, docker):
    source = site.folder / "harbor"
    harbor_task(
        source / "users",
        "[agent]\nuser = 'nobody'\n[[verifier.collect]]\ncommand = 'id -un >collected'",
        docker='RUN chmod 777 /app\nENTRYPOINT ["sh", "-c", "id -un >began; exec $0 \\"$@\\""]',
        solve="id -un >answer",
        test=passes_if(
            '[ "$(echo $(cat answer began collected; id -un))" = "nobody root root root" ]'
        ),
    )
    compose = f"""
        services:
          main: {{depends_on: [web]}}
          web: {{image: "{IMAGE}", command: "python3 -m http.server 8000"}}
    """
    harbor_task(
        source / "compose",
        f"[environment.healthcheck]\ncommand = '''{REACH.format('web')}'''\n"
        "interval_sec = 0.2\nretries = 100",
        solve=f"{REACH.format('web')} && {SOLVE}",
        files={"environment/docker-compose.yaml": compose},
    )
    harbor_task(
        source / "ready",
        f"[environment]\ndocker_image = '{IMAGE}'\nworkdir = '/srv'\ncpus = 64",
        solve="cp /srv/given answer",
        files={"environment/Dockerfile": "", "environment/given": "42\n"},
    )
    done = site.run(
        "suite", "new", "small", "--from-harbor", source, "--sandbox", "docker", check=True
    )
    assert entries(site).keys() == {"users", "compose", "ready"}, done.stdout


SURROUNDINGS = """
ip link set lo up; ip address add 203.0.113.5/32 dev lo
serve() { python3 -m http.server 8000 -b 203.0.113.5 2>/dev/null >&2 & server=$!; sleep 1; }
serve; trap 'kill $server' EXIT
heldout suite new small --from-harbor harbor
cp agents/* small
heldout run small --profiles profiles.toml --out out --task fetches
kill $server; trap - EXIT
heldout run small --profiles profiles.toml --out down --task fetches --profile right
"""


def test_the_network_is_opened_where_it_must_be_and_its_failure_is_not_the_agents(
    site, docker, bubblewrap
):
    need_program("slirp4netns")
    if os.geteuid() != 0:
        pytest.skip("Only root can make the test's own network.")
    reach = REACH.format("203.0.113.5")
    fetches = f"{reach} || exit\ngrep -qx 42 answer && echo 1 >{REWARD}"
    harbor_task(site.folder / "harbor/fetches", test=fetches)
    harbor_task(site.folder / "harbor/online", solve=f"{reach} && {SOLVE}")
    harbor_task(
        site.folder / "harbor/closed",
        "[agent]\nnetwork_mode = 'no-network'",
        solve=f"{reach} && {SOLVE}",
    )
    write(site.folder / "agents", agents({"right": {"": SOLVE}, "lazy": {}}))
    environment = site.env | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["unshare", "--net", "sh", "-ec", SURROUNDINGS],
        cwd=site.folder,
        env={name: value for name, value in environment.items() if "proxy" not in name.lower()},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    networks = {key: entry["network"] for key, entry in entries(site).items()}
    assert networks == {"fetches": "grader", "online": "all"}
    assert "Opened the network for the verifier: fetches." in done.stdout
    assert 'closed: With network = "grader", the widest that it allows' in done.stdout
    ends = {row["profile"]: row["outcome"] for row in rows(site)}
    assert ends == {"right": "passed", "lazy": "failed"}
    assert [(row["outcome"], row["reason"]) for row in rows(site, "down")] == [
        ("ungraded", "infrastructure")
    ]
