"""The owner's commands, each as a real process."""

import json
import os
import pty
import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import click
import httpx
import pytest

from heldout.cli import heldout
from leaderboard.web.paths import RESOURCES
from tests.pages.reading import html_of, texts

EXAMPLE = RESOURCES / "examples" / "stripe-api-integration"
SLUG = "stripe-api-integration"
TABLE = "model,task,passed\nPlum 2,private-a,yes\nPlum 2,private-b,no\nQuince,private-a,no\n"


def test_the_readmes_table_becomes_a_board_by_the_readmes_commands(site):
    readme = (RESOURCES / "README.md").read_text()
    table, commands = re.search(r"```csv\n(.*?)```\s*```sh\n(.*?)```", readme, re.S).groups()
    (site.folder / "results.csv").write_text(table)
    ingest, serve = (line.split() for line in re.findall(r"^heldout (.*)", commands, re.M))
    done = site.run(*ingest, check=True)
    assert "Published 4 attempts of 2 profiles to mine, version 1, as revision 1." in done.stdout

    assert serve == ["serve"]
    url = site.serve()
    page = httpx.get(f"{url}/boards/mine/", trust_env=False).text
    assert ("made-up-large" in page, "refund-flow" in page) == (True, False)
    board = httpx.get(f"{url}/api/v1/boards/mine", trust_env=False).json()
    ranks = [(row["profile"], row["rank"]) for row in board["rows"]]
    assert ranks == [("made-up-large", 1), ("made-up-small", 2)]
    assert json.loads(site.run("export", "mine", check=True).stdout) == board


def test_with_database_url_the_owner_migrates_and_then_imports(postgres_site):
    early = postgres_site.run("suite", "import", EXAMPLE / "suite.toml")
    assert (early.returncode, "heldout migrate" in early.stderr) == (1, True)

    postgres_site.run("migrate", check=True)
    postgres_site.run("suite", "import", EXAMPLE / "suite.toml", check=True)
    postgres_site.run("profile", "import", EXAMPLE / "profiles.toml", check=True)
    postgres_site.run("ingest", EXAMPLE / "attempts.csv", "--suite", SLUG, check=True)
    board = json.loads(postgres_site.run("export", SLUG, check=True).stdout)
    assert (board["revision"], len(board["rows"])) == (1, 8)


@pytest.mark.slow
def test_commands_that_start_together_publish_once(site):
    (site.folder / "results.csv").write_text(TABLE)
    command = ("ingest", "results.csv", "--suite", "mine", "--create")
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: site.run(*command, check=True), range(3)))
    assert sorted("Published" in result.stdout for result in results) == [False, False, True]


def test_refused_input_is_exit_1_with_a_message_on_stderr(site):
    (site.folder / "bad.csv").write_text(TABLE + "Quince,private-b,perhaps\n")
    result = site.run("ingest", "bad.csv", "--suite", "mine", "--create")
    assert (result.returncode, result.stdout) == (1, "")
    assert "row 5" in result.stderr
    assert result.stderr.endswith("Nothing was published.\n")
    assert not (site.data / "artifacts").exists()


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["suite", "import", "missing.toml"], 1, "missing.toml cannot be read"),
        (["ingest", "x.csv", "--suite", "s", "--map", "no-equals-sign"], 2, "NAME=PROFILE_ID"),
        (["ingets"], 2, "No such command 'ingets'. Did you mean 'ingest'?"),
        (["comapre"], 2, "Did you mean 'compare'?"),
        (["build", "copy"], 0, "No board is public"),
    ],
)
def test_mistakes_get_a_message_and_no_traceback(site, arguments, code, message):
    result = site.run(*arguments)
    assert (result.returncode, message in result.stderr) == (code, True)
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize("command", ["backup b.zip", "verify", "build copy", "suite launch mine"])
def test_in_the_wrong_folder_no_empty_site_stands_in_for_the_real_one(site, command):
    del site.env["HELDOUT_DATA"]
    result = site.run(*command.split())
    assert result.returncode == 1
    assert f"There is no site in {site.folder.resolve() / 'heldout-data'}." in result.stderr
    assert list(site.folder.iterdir()) == []


def test_a_mistyped_command_makes_no_data_folder_and_spares_one_that_is_there(site):
    del site.env["HELDOUT_DATA"]
    assert site.run("chekc", "results.csv").returncode == 2
    assert list(site.folder.iterdir()) == []
    (key := site.folder / "heldout-data" / "secret-key").parent.mkdir()
    key.write_text("made-up")
    assert site.run("chekc", "results.csv").returncode == 2
    assert key.read_text() == "made-up"


@pytest.mark.slow
def test_a_new_site_says_once_where_it_is(site):
    del site.env["HELDOUT_DATA"]
    (site.folder / "results.csv").write_text(TABLE)
    first = site.run("ingest", "results.csv", "--suite", "mine", "--create", check=True)
    assert f"Starting a new site in {site.folder.resolve() / 'heldout-data'}." in first.stderr
    assert site.run("verify", check=True).stderr == ""


def test_a_suites_folder_stands_for_its_manifest(site):
    assert (
        "91 attempts"
        in site.run("check", EXAMPLE / "attempts.csv", "--suite-file", EXAMPLE, check=True).stdout
    )


def test_a_busy_port_is_named(site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = site.run("demo", "--port", port)
    assert result.returncode == 1
    assert f"port {port}: Address already in use" in result.stderr


@pytest.mark.slow
def test_the_demo_leaves_the_owners_database_alone(site):
    site.env["DATABASE_URL"] = f"sqlite:///{site.folder}/real.sqlite3"
    assert httpx.get(f"{site.demo()}/boards/{SLUG}/", trust_env=False).is_success
    assert not (site.folder / "real.sqlite3").exists()
    assert not site.data.exists()


@pytest.mark.slow
def test_the_demo_leads_with_the_real_board_and_has_an_overview(site):
    home = html_of(httpx.get(f"{site.demo()}/", trust_env=False))
    assert texts(home, ".board-list h2")[0] == "Stripe API Integration"
    assert len(home.css("#overview td.combined")) > 2
    assert all("made-up" in suite for suite in texts(home, "#overview thead a"))


@pytest.mark.slow
def test_the_demos_printed_sign_in_leads_to_a_trace_that_visitors_cannot_see(site):
    with httpx.Client(base_url=site.demo(), trust_env=False, follow_redirects=True) as client:
        said = re.search(
            r"sign in at (\S+)\nas (\w+), with the password (\w+)", site.processes[0].log
        )
        address, login, password = said.groups()
        assert "Scripted Magpie" in client.get("/boards/crm-replica/").text
        task = "/boards/crm-replica/tasks/01/attempts/"
        assert "/runs/" not in client.get(task).text

        client.get(address)
        csrf = {"csrfmiddlewaretoken": client.cookies["csrftoken"]}
        board = client.post(address, data={"login": login, "password": password, **csrf})
        assert board.url.path == "/boards/crm-replica/"
        # Task IDs are dealt at random, so look through them for a task that writes.
        tasks = (client.get(task.replace("01", f"0{n}")).text for n in range(1, 7))
        attempts = (url for page in tasks for url in re.findall(r"/runs/\d+/attempts/\d+/", page))
        assert any("list_contact_stages" in client.get(url).text for url in attempts)

        listed = client.get(re.search(r"one waiting, at\n(\S+)", site.processes[0].log)[1]).text
        assert sorted(re.findall(r'class="state (\w+)"', listed)) == ["finished", "requested"]
        assert "made-up-damson-70b-loom" in client.get("/boards/made-up-helpdesk/").text


def test_the_help_lists_every_command_once_under_its_job(site):
    text = site.run("--help", check=True).stdout
    listed = re.findall(r"^  (\w+)  +\w", text, re.M)
    assert sorted(listed) == heldout.list_commands(click.Context(heldout))
    assert "Publish results:\n  ingest " in text


def test_a_terminal_gets_a_progress_bar(site):
    (site.folder / "results.csv").write_text(TABLE)
    terminal, stderr = pty.openpty()
    command = [site.command, "ingest", "results.csv", "--suite", "mine", "--create"]
    environment = {**site.env, "TERM": "xterm"}
    subprocess.run(command, cwd=site.folder, env=environment, stderr=stderr, check=True)
    assert "100%" in os.read(terminal, 2**16).decode()
    os.close(terminal)
    os.close(stderr)
