"""Real harnesses in environments that were not made for them. Only the model is scripted."""

import json
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from heldout.running.harnesses.coding_agents import Pi
from heldout.running.sandboxes.toolkit_script import package_of
from tests.fixtures.sandboxes import need_program
from tests.fixtures.scripted_server import OPENAI_MODEL, in_turn, shell
from tests.running.harbor.tasks import harbor_task
from tests.running.harnesses.alone import PROGRAMS
from tests.running.small_suites import HEADER, RUN, rows, samples, task, write

pytestmark = pytest.mark.slow

# With no Python, and a `node` that no harness could run on.
IMAGE = """
    FROM debian:bookworm-slim
    RUN rm -rf /usr/bin/python* /usr/lib/python*
    RUN echo 'echo its own node' >/usr/bin/node && chmod +x /usr/bin/node
"""
# pi has the package yaml.
LOOK = "(sh -c node; command -v python3; find /opt -type d -name yaml) >seen 2>/dev/null; true"
SUITE = {
    "suite.toml": HEADER + task("look"),
    "Dockerfile": IMAGE,
    "tasks/look/grader/test.sh": 'cat seen; test "$(cat seen)" = "its own node"',
}


def profile(harness, more=""):
    return (
        f'[[profiles]]\nid = "{harness}"\nmodel = "made-up"\nharness = "{harness}"\n'
        f'settings.model = "{OPENAI_MODEL}"\n{more}\n'
    )


@pytest.fixture
def run(site, shared_cache, scripted_server, docker):
    def start(files, *options):
        write(site.folder / "small", SUITE | files)
        site.env.update(scripted_server.env)
        return site.run(*RUN, *options)

    scripted_server.script = in_turn(shell(LOOK), "Done.")
    return start


@pytest.fixture
def registry(site, tmp_path):
    """Serves the pi that is installed here as npm would, with its dependencies inside."""
    package = package_of(Path(need_program("pi")).resolve())
    manifest = json.loads((package / "package.json").read_text())
    manifest["bundleDependencies"] = [*manifest["dependencies"], *manifest["optionalDependencies"]]
    (served := tmp_path / "registry" / Pi.package).parent.mkdir(parents=True)
    (tmp_path / "package.json").write_text(json.dumps(manifest))
    with tarfile.open(tmp_path / "registry/pi.tgz", "w") as archive:
        for path in package.iterdir():
            source = tmp_path / path.name if path.name == "package.json" else path
            archive.add(source, f"package/{path.name}")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "registry")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        url = site.env["npm_config_registry"] = f"http://127.0.0.1:{server.server_port}"
        versions = {manifest["version"]: manifest | {"dist": {"tarball": f"{url}/pi.tgz"}}}
        served.write_text(json.dumps({"name": Pi.package, "versions": versions}))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield manifest["version"]
        server.shutdown()


def test_under_bubblewrap_each_is_copied_from_this_machine(bubblewrap, run, site):
    for program in ("pi", "claude"):
        need_program(program)
    own = 'settings.command = ["python3", "agent.py"]\nsettings.files = ["agent.py"]'
    profiles = "".join(map(profile, ["pi", "claude-code"])) + profile("command", own)
    agent = f"import os; os.system({LOOK!r})"
    result = run({"profiles.toml": profiles, "agent.py": agent})
    assert {row["profile"]: row["outcome"] for row in rows(site)} == dict.fromkeys(
        ["pi", "claude-code", "command"], "passed"
    ), result


def test_a_context_reaches_root_in_a_harbor_task(bubblewrap, run, site, scripted_server):
    names = ["codex", "gemini-cli", "claude-code"]
    for name in names:
        need_program(PROGRAMS[name])
    harbor_task(
        site.folder / "small/tasks/own", docker="WORKDIR /root\nENV PATH=/own:$PATH SHOP_KEY=2"
    )
    files = {
        "suite.toml": HEADER + '[[tasks]]\nkey = "own"\n',
        "profiles.toml": "".join(profile(name, 'context = "ours"') for name in names),
        "ours/AGENTS.md": "OUR-RULE",
        "ours/skills/our-skill/SKILL.md": "---\nname: our-skill\ndescription: Ours.\n---\n",
    }
    work = "[[ $UID = 0 && $PATH = */own:* ]] && echo 4$SHOP_KEY >answer"
    scripted_server.script = in_turn(shell(work), "Done.")
    result = run(files)
    outcomes = {row["profile"]: row["outcome"] for row in rows(site)}
    assert outcomes == dict.fromkeys(names, "passed"), result
    logged = samples(site.folder / "out")
    for name in names:
        diff = logged[name, "own"].scores["heldout"].metadata["diff"]
        assert ("b/answer" in diff, "OUR-RULE" in diff, "our-skill" in diff) == (True, False, False)
    for request in scripted_server.requests:
        assert "OUR-RULE" in str(request.body)
        assert "our-skill" in str(request.body)


def test_under_docker_it_is_installed_from_npm(run, site, registry, scripted_server):
    refused = run({"profiles.toml": profile("pi", 'harness_version = "0.0.1"')}, "--sandbox=docker")
    assert f"{Pi.package}@0.0.1 could not be installed from npm" in refused.stderr
    assert scripted_server.requests == []

    result = run({"profiles.toml": profile("pi")}, "--sandbox=docker")
    assert result.returncode == 0, result.stderr
    ended = [(row["outcome"], row["harness_version"]) for row in rows(site)]
    assert ended == [("passed", registry)], result


def test_under_docker_an_images_own_copy_needs_no_npm(run, site, free_port):
    site.env["npm_config_registry"] = f"http://127.0.0.1:{free_port}"
    script = 'test "$1" = --version && echo 0.0.2 || sh -c node >seen'
    baked = f"{IMAGE}    RUN printf '#!/bin/sh\\n%s' '{script}' >/bin/pi && chmod +x /bin/pi"
    files = {"Dockerfile": baked, "profiles.toml": profile("pi", 'harness_version = "0.0.2"')}
    result = run(files, "--sandbox=docker")
    assert [row["outcome"] for row in rows(site)] == ["passed"], result


def test_what_an_image_lacks_is_said_before_any_model_call(bubblewrap, run, scripted_server):
    result = run({"profiles.toml": profile("react", 'tools = ["browser"]')})
    assert "task 'look': its image has no browser" in result.stderr
    assert (result.returncode, scripted_server.requests) == (1, [])
