"""What a scripted agent can see and do from inside its sandbox, through `heldout run`."""

import re
import socket
import time
from pathlib import Path

import pytest

from tests.fixtures.scripted_server import OPENAI_MODEL, in_turn, shell
from tests.fixtures.site import Site
from tests.running.small_suites import HEADER, RUN, rows, task, write

PROFILE = f"""
[[profiles]]
id = "curious"
model = "made-up"
harness = "react"
tools = ["terminal"]
settings.model = "{OPENAI_MODEL}"
"""
SERVICE = """
[services.notes]
command = ["python3", "services/notes.py", "PLANTED-argument"]
agent = true
"""


@pytest.fixture
def site(tmp_path_factory):
    """Not a forked one, since /proc shows only the variables with which a program was started."""
    with Site(tmp_path_factory.mktemp("site")) as new_site:
        yield new_site


@pytest.fixture(params=["bubblewrap", "docker"])
def run(request, site, scripted_server):
    request.getfixturevalue(request.param)

    def run_suite(files, script):
        write(site.folder / "small", {"profiles.toml": PROFILE, **files})
        scripted_server.script = script
        site.env.update(scripted_server.env, SCRIPTED_API_KEY="PLANTED-key")
        site.run(*RUN, "--sandbox", request.param, check=True)
        return {row["task"]: row["outcome"] for row in rows(site)}

    return run_suite


@pytest.mark.slow
def test_an_agent_that_looks_everywhere_finds_only_its_workspace(run, site, scripted_server):
    # Every file written since the test began, so that the search need not read all of /usr.
    search = f"""
        find / -path /proc -prune -o -type f -newermt @{int(time.time()) - 5} -print0 |
            xargs -0 grep -aho 'PLANTED-[a-z]*'
        cat /proc/*/environ /proc/*/cmdline {site.folder}/small/suite.toml |
            grep -ao 'PLANTED-[a-z]*'
    """
    service = Path(__file__).with_name("notes_service.py").read_text()
    (site.folder / ".env").write_text("OTHER_API_KEY=PLANTED-dotenv")
    with socket.create_server(("127.0.0.1", 0)) as on_host:
        connect = "python3 -c 'import socket, sys; socket.create_connection((\"127.0.0.1\", {}))'"
        outcomes = run(
            {
                "suite.toml": HEADER
                + SERVICE
                + task("code", 'services = ["notes"]')
                + task("ask", 'answers = { right = "PLANTED-answer" }\nservices = ["notes"]'),
                "services/notes.py": service.replace('"first"', '"PLANTED-service"'),
                "tasks/code/environment/README": "PLANTED-workspace",
                "tasks/code/grader/test.sh": "grep -q solution README # PLANTED-grader",
                "tasks/code/solution/README": "PLANTED-solution",
                "tasks/code/stale/README": "PLANTED-stale",
            },
            in_turn(
                shell(search),
                shell(connect.format(on_host.getsockname()[1])),
                shell(connect.format("int(sys.argv[1])") + " ${NOTES_URL##*:} && echo reached"),
                "Nothing.",
            ),
        )
        on_host.setblocking(False)
        with pytest.raises(BlockingIOError):
            on_host.accept()

    assert outcomes == {"code": "failed", "ask": "failed"}
    finished = [request.tool_results for request in scripted_server.requests if request.turn == 3]
    found = sorted(re.findall(r"PLANTED-[a-z]+", searched) for searched, _, _ in finished)
    assert found == [[], ["PLANTED-workspace"]]
    for _, host, service in finished:
        assert "ConnectionRefusedError" in host
        assert service == "reached\n"


@pytest.mark.slow
def test_a_process_left_behind_cannot_change_the_grade(run):
    # It does the work only once the grader has started, which is too late.
    late = "setsid sh -c 'touch waiting; until [ -e grading ]; do sleep 0.01; done; touch done' &"
    late += " until [ -e waiting ]; do sleep 0.01; done"
    grader = "touch grading; sleep 1; test -e done"
    outcomes = run(
        {
            "suite.toml": HEADER + task("left-behind") + task("started-by-grader"),
            "tasks/left-behind/grader/test.sh": grader,
            # The same process does change the grade if it is alive.
            "tasks/started-by-grader/grader/test.sh": f"rm waiting; {late}\n"
            "touch grading; timeout 60 sh -c 'until [ -e done ]; do sleep 0.01; done'",
        },
        in_turn(shell(late), "Done."),
    )
    assert outcomes == {"left-behind": "failed", "started-by-grader": "passed"}
