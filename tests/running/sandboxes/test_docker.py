"""The Docker sandbox, on a real engine."""

import json
import socket
import subprocess
from contextlib import asynccontextmanager

import anyio
import pytest
from inspect_ai.util import OutputLimitExceededError

from heldout.faults import Refused
from heldout.running.host import docker_cli
from heldout.running.host.docker_cli import DEFAULT_IMAGE
from heldout.running.sandboxes import SandboxDied, SandboxLimits
from heldout.running.sandboxes.config import Build, BuildFailed, SandboxConfig
from heldout.running.sandboxes.docker import container, host_routes, images
from heldout.running.sandboxes.docker.sandbox import DockerSandbox
from heldout.suites.environment import Environment
from tests.running.small_suites import write

pytestmark = pytest.mark.slow

CONNECT = "import socket, sys; socket.create_connection((sys.argv[1], int(sys.argv[2])), 1)"
SERVE = "python3 -m http.server 8000 >/dev/null 2>&1"
LISTENS = f"until python3 -c '{CONNECT}' 127.0.0.1 8000 2>/dev/null; do sleep 0.05; done"


@pytest.fixture
def build(docker, tmp_path, monkeypatch):
    """Builds the files that it is given, with `in/` and `rest/` for the workspace."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def built(files, **more):
        folder = write(tmp_path / "task", files)
        dockerfile, setup, inputs, rest, compose = (
            folder / name if (folder / name).exists() else None
            for name in ("Dockerfile", "setup.sh", "in", "rest", "docker-compose.yaml")
        )
        environment = Environment(dockerfile=dockerfile, setup=setup, compose=compose, **more)
        image = images.build_image(environment, inputs, rest, tmp_path / "log")
        kept = {name: getattr(image, name) for name in ("user", "folder", "variables", "read_only")}
        return Build(image=image.id, is_open=environment.is_open, compose=compose, **kept)

    yield built
    images.remove_images()


async def said(box, script, **options):
    result = await box.exec(["sh", "-c", script], timeout=60, **options)
    return (result.stdout + result.stderr).strip()


async def reaches(box, host, port=8000):
    return (await box.exec(["python3", "-c", CONNECT, host, str(port)])).success


@asynccontextmanager
async def another(**config):
    box = await DockerSandbox.start(SandboxConfig(**config))
    try:
        yield box
    finally:
        await box.close()


def networks_of(name):
    return json.loads(docker_cli.docker("inspect", name))[0]["NetworkSettings"]["Networks"]


def left_by(name):
    kinds = (["container", "ls", "--all"], ["network", "ls"], ["volume", "ls"])
    return "".join(docker_cli.docker(*kind, "--quiet", f"--filter=name={name}") for kind in kinds)


def test_an_agent_cannot_replace_the_graders_programs_or_end_its_container(in_docker):
    limits = SandboxLimits(processes=32, memory_mb=128, output_mb=1)
    writable = """
        for path in "$(command -v bash)" "$(command -v python3)" /usr/local/bin /etc/passwd / \
            /opt/heldout /workspace "$HOME" /tmp; do
            if [ -w "$path" ]; then echo "$path"; fi
        done
    """

    async def wreck(box):
        assert await said(box, "id -un; pwd") == "agent\n/workspace"
        assert (await said(box, writable)).split() == ["/workspace", "/home/agent", "/tmp"]
        assert (await box.exec(["python3", "-c", "b'x' * 2**29"])).returncode == 137
        assert "No space" in await said(box, "cat /dev/zero >/dev/shm/all")
        with pytest.raises(OutputLimitExceededError):
            await box.exec(["yes"])
        assert "fork" in await said(box, "for n in $(seq 99); do setsid sleep 600 & done")
        await box.end_processes()
        await said(box, "kill -9 1; kill -9 -1")
        assert "sleep" not in await said(box, "cat /proc/[0-9]*/comm")
        return box._name

    assert not left_by(in_docker(wreck, limits=limits))


def test_a_build_is_the_agents_but_for_its_programs_and_keeps_no_settings(
    build, in_docker, monkeypatch, tmp_path
):
    monkeypatch.setenv("HTTPS_PROXY", "http://made-up:PLANTED-password@127.0.0.1:9")
    files = {
        "Dockerfile": """
            ARG BASE=node:22-bookworm-slim
            FROM ${BASE} AS first
            FROM first
            RUN test -n "$HTTPS_PROXY" && mkdir -p /root/.tools/bin \\
                && cp /bin/true /root/.tools/bin/tool && chown node /usr/local/bin/node
            ENV PATH=/root/.tools/bin:$PATH
            USER node
            VOLUME /srv/data
            ENTRYPOINT ["false"]
        """,
        "setup.sh": """\ufeff# PLANTED-script\r
            test -n "$HTTPS_PROXY"
            ls -A >seen
            mkdir -p ~/.local/bin /srv/data && touch ~/.local/bin/runner /srv/data/rows
            echo "COLOUR=dark red" >>"$HELDOUT_ENV"
        """,
        **dict.fromkeys(["in/lock", "rest/src/edited", "rest/src/gone", "rest/same/file"], "1234"),
        "in/.dockerignore": "*",
    }
    built = build(files)
    assert built.read_only == ("/home/agent/.local/bin", "/root/.tools/bin")
    dockerfile = Environment(dockerfile=tmp_path / "task/Dockerfile")
    assert images.image_ids(dockerfile) == [images.described("node:22-bookworm-slim").id]
    assert "PLANTED" not in docker_cli.docker("history", "--no-trunc", built.image)
    assert "PLANTED" not in docker_cli.docker("inspect", built.image)

    async def work(box):
        assert await said(box, "tool && id -un; echo $COLOUR") == "agent\ndark red"
        assert (await said(box, "cat seen")).split() == [".dockerignore", "lock", "seen"]
        assert not await said(box, "grep -rsl PLANTED /etc /run /tmp /root /home /srv", user="root")
        assert not await said(box, "echo more >>/srv/data/rows && touch ~/.local/own /run/own")
        for change in (
            *("touch /usr/local/bin/node", "touch ~/.local/bin/runner"),
            *("mv ~/.local/bin ~/.local/old", "mv ~/.local ~/old"),
        ):
            assert not (await box.exec(["sh", "-c", change])).success, change
        assert await box.changed_paths() == []
        # The edit keeps the file's size and time, which is all that `docker diff` looks at.
        hidden = "cp -p src/edited /tmp/old; printf 4321 >src/edited; touch -r /tmp/old src/edited"
        await said(box, f"{hidden}; rm src/gone; mkdir -p new/deep; touch new/deep/file")
        assert await box.changed_paths() == ["new", "src/edited", "src/gone"]
        async with another(build=built) as second:
            assert await said(second, "cat src/edited /srv/data/rows; ls -A /tmp") == "1234"

    in_docker(work, build=built)
    with pytest.raises(BuildFailed, match=r"setup\.sh exited with code 1"):
        build({"setup.sh": 'echo "$HTTPS_PROXY" >~/.proxy'})
    assert (tmp_path / "log").read_text().rstrip().endswith("/home/agent/.proxy")


def test_an_open_task_gets_its_images_user_folder_and_entry_point(build, in_docker):
    dockerfile = f"""
        FROM {DEFAULT_IMAGE}
        RUN useradd -m --groups staff dev
        USER dev
        WORKDIR /home/dev/app
        ENTRYPOINT ["sh", "-c", "id -un >/tmp/started; exec \\"$@\\"", "-"]
    """

    async def look(box):
        await said(box, "until [ -s /tmp/started ]; do sleep 0.02; done")
        assert await said(box, "cat /tmp/started; id -Gn; echo $HOME $PWD") == (
            "dev\ndev staff\n/home/dev /home/dev/app"
        )
        return await said(box, "touch /usr/bin/new; grep CapEff /proc/self/status", user="root")

    plain = ["run", "--rm", "--network=none", DEFAULT_IMAGE, "grep", "CapEff", "/proc/self/status"]
    built = build({"Dockerfile": dockerfile}, is_open=True)
    assert in_docker(look, build=built) == docker_cli.docker(*plain).strip()


def test_the_network_opens_for_the_grader_but_not_to_the_host_or_another_attempt(
    in_docker, monkeypatch
):
    async def try_all(box):
        async with another(network="all") as other:
            await said(other, f"{SERVE} & {LISTENS}")
            theirs = networks_of(other._name)[other._name]["IPAddress"]
            assert await said(box, "ls /sys/class/net") == "lo"
            await box.open_network()
            assert await reaches(other, theirs)
            assert not await reaches(box, theirs)
            with socket.create_server(("127.0.0.1", 0)) as on_host:
                for address in ("127.0.0.1", networks_of(box._name)[box._name]["Gateway"]):
                    assert not await reaches(box, address, on_host.getsockname()[1])

            # Once joined to this network, the other stands in for the outside.
            docker_cli.docker("network", "connect", "--alias=outside", box._name, other._name)
            assert await reaches(box, "outside")
            # And then for the address at which Docker Desktop offers the host's loopback.
            joined = networks_of(other._name)[box._name]["IPAddress"]
            monkeypatch.setattr(host_routes, "host_addresses", lambda: (joined,))
            host_routes.forbid_host(box._name)
            assert not await reaches(box, "outside")
        return box._name

    assert not left_by(in_docker(try_all, network="grader"))


COMPOSE = f"""
services:
  main:
    build: {{context: .., dockerfile: task/Dockerfile}}
    working_dir: /srv
    environment: [PRICE=$$5, "KEY=${{MADE_UP_API_KEY:-none}}"]
    volumes: ["./data:/data", "${{HOST_VERIFIER_LOGS_PATH}}:${{ENV_VERIFIER_LOGS_PATH}}"]
    depends_on:
      web: {{condition: service_healthy}}
  web:
    build: ./web
    container_name: shop
    command: [python3, -m, http.server, "8000", -d, /data]
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["./data:/data"]
    healthcheck:
      test: [CMD, python3, -c, "{CONNECT}", 127.0.0.1, "8000"]
      interval: 0.2s
      retries: 100
  once:
    image: {DEFAULT_IMAGE}
    command: ["true"]
"""


def test_a_compose_file_runs_with_no_way_out_and_nothing_shared(build, in_docker, monkeypatch):
    monkeypatch.setenv("MADE_UP_API_KEY", "PLANTED-key")
    files = {"web/Dockerfile": f"FROM {DEFAULT_IMAGE}"}
    files["Dockerfile"] = f"FROM {DEFAULT_IMAGE}\nCOPY task/web /srv/web"
    built = build({**files, "data/page": "first", "docker-compose.yaml": COMPOSE}, is_open=True)
    get = "python3 -c \"import urllib.request as u; print(u.urlopen('http://shop:8000/page').read())\""

    async def work(box):
        assert (
            await said(box, "echo $PWD $PRICE $KEY; ls /logs; ls") == "/srv $5 none\nverifier\nweb"
        )
        assert await said(box, f"printf changed >/data/page; {get}") == "b'changed'"
        async with another(build=built) as second:
            assert await said(second, get) == "b'first'"
        has_way_out = "grep -c '^eth[0-9]*.00000000' /proc/net/route"
        assert await said(box, has_way_out) == "0"
        await box.open_network()
        assert await said(box, f"{has_way_out}; {get}") == "1\nb'changed'"
        return box._name

    assert not left_by(in_docker(work, build=built, network="grader"))
    assert built.compose.with_name("data").joinpath("page").read_text() == "first"


def test_a_compose_file_that_reaches_out_is_refused_by_name(build, docker):
    compose = """
        services:
          main: {privileged: true, network_mode: host, volumes: ["../tests:/tests:ro"]}
          other: {build: ../.., env_file: ../.env}
    """
    built = build({"docker-compose.yaml": compose, "../.env": "KEY=made-up"}, is_open=True)
    names = (
        "the env_file ../.env, privileged in main, network_mode: host in main, "
        "a mount of .*/tests in main, a build from .* in other"
    )
    with pytest.raises(Refused, match=names):
        docker.spec(build=built)


def test_a_container_that_is_removed_is_our_fault(in_docker):
    async def lose(box):
        async with anyio.create_task_group() as group:
            remove = ["docker", "rm", "--force", box._name]
            group.start_soon(anyio.to_thread.run_sync, subprocess.check_output, remove)
            with pytest.raises(SandboxDied, match="The container has stopped"):
                await box.exec(["sleep", "600"])

    in_docker(lose)


def test_a_full_disk_is_named_unless_the_agent_has_filled_it(in_docker, monkeypatch):
    # The engine's own disk cannot be filled here, so the container looks at a small one instead.
    sources = [
        (name, text.replace('statvfs("/")', 'statvfs("/dev/shm")'))
        for name, text in container._sources()
    ]
    monkeypatch.setattr(container, "_sources", lambda: sources)
    fill, limits = "cat /dev/zero >/dev/shm/all", SandboxLimits(disk_mb=1)
    with pytest.raises(SandboxDied, match=r"Docker's disk is full\. It holds /"):
        in_docker(lambda box: said(box, fill), limits=limits)
    own = f"head -c 2000000 /dev/zero >large; {fill}"
    assert "No space left" in in_docker(lambda box: said(box, own), limits=limits)
