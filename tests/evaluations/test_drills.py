"""Faults between a site and its runners. Every attempt counts once, and is paid for once."""

import re
import signal
import threading
from collections import Counter

import httpx
import pytest

from tests.evaluations.real_site import KEYS, Machine, a_dollar_a_call, write_suite
from tests.fixtures.processes import PATIENCE_SECONDS
from tests.fixtures.site import Site
from tests.services.running import eventually

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("bubblewrap")]

PROFILES = ["killed", "outage", "shared", "frozen", "cancelled"]
PROFILE = '[[profiles]]\nid = "{0}"\nmodel = "{0}"\nprovider = "openai"\nharness = "direct"\n'


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def board(request, tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site"), HELDOUT_LEASE_SECONDS="1") as site:
        if request.param == "postgresql":
            site.env["DATABASE_URL"] = request.getfixturevalue("postgres_cluster").url
            site.run("migrate", check=True)
        write_suite(site.folder, [])
        (site.folder / "profiles.toml").write_text("".join(map(PROFILE.format, PROFILES)))
        site.shell(
            "heldout suite import small; heldout profile import profiles.toml\n"
            "heldout createsuperuser --noinput --username=admin --email=\n"
            "heldout token create admin --suite small >admin.token\n"
            "heldout token create box --suite small --runner >runner.token"
        )
        site.url = site.serve()
        yield site


class Drill:
    """One evaluation, whose model holds back its third reply until `go_on` is set."""

    def __init__(self, site, model_server, folder):
        self.site, self.model_server, self.folder = site, model_server, folder
        self.go_on, self.is_holding, self.machines = threading.Event(), threading.Event(), []
        model_server.script, model_server.count_tokens = self._reply, a_dollar_a_call
        token = (site.folder / "admin.token").read_text().strip()
        headers = {"Authorization": f"Bearer {token}"}
        self.api = httpx.Client(
            base_url=f"{site.url}/api/v1/",
            headers=headers,
            trust_env=False,
            timeout=PATIENCE_SECONDS,
        )

    def _reply(self, request):
        if len(self.model_server.requests) == 3:
            self.is_holding.set()
            self.go_on.wait(PATIENCE_SECONDS)
        return "42"

    def queue(self, profile, budget=20):
        said = self.site.run(
            "request", "small", "--profile", profile, "--budget", budget, check=True
        )
        self.profile, self.address = profile, re.search(r"evaluations/[\w-]+", said.stdout)[0]

    def start(self, name="box"):
        token = (self.site.folder / "runner.token").read_text()
        machine = Machine(self.folder / name, self.site.url, token, self.model_server, PROFILES)
        self.machines.append(machine)
        return machine.start(*machine.runner, "--once")

    def halfway(self, runner):
        runner.wait_until(lambda: self.is_holding.is_set() and self.status()["done"] == 2)
        return runner

    def status(self):
        return self.api.get(self.address).raise_for_status().json()

    def calls(self):
        """For each task, in the order in which they were first asked."""
        asked = (re.search(r"planted-key-\d", each.text)[0] for each in self.model_server.requests)
        return list(Counter(asked).values())

    def on_the_board(self):
        rows = self.api.get("boards/small").json()["rows"]
        return [(row["graded"], row["ungraded"]) for row in rows if row["profile"] == self.profile]

    def published(self):
        eventually(lambda: self.status()["status"] in ("finished", "failed"))
        return eventually(self.on_the_board)


@pytest.fixture
def drill(board, scripted_server, tmp_path):
    yield (drill := Drill(board, scripted_server, tmp_path))
    drill.go_on.set()
    for machine in drill.machines:
        machine.__exit__()
    drill.api.post(f"{drill.address}/cancel")
    drill.api.close()


def ends(runner):
    return runner.popen.wait(PATIENCE_SECONDS)


def test_a_killed_runner_goes_on_within_its_budget(drill):
    drill.queue("killed", budget=3)
    drill.halfway(drill.start()).kill()
    assert ends(drill.start()) == 0
    # Only the attempt that was under way is made again, and the last finds the budget spent.
    assert (drill.published(), drill.calls()) == ([(3, 1)], [1, 1, 2])
    assert drill.status()["spent_usd"] == 3


def test_results_wait_for_a_site_that_is_down(drill):
    drill.queue("outage", budget=50)
    runner = drill.halfway(drill.start())
    drill.site.processes[-1].kill()
    drill.go_on.set()
    runner.wait_until(
        lambda: "results" in runner.log and len(drill.model_server.usage) == len(KEYS)
    )
    drill.site.start("serve", "--port", drill.site.url.rpartition(":")[2])
    assert ends(runner) == 0
    assert (drill.published(), drill.calls()) == ([(4, 0)], [1, 1, 1, 1])


def test_two_runners_make_one_request_once(drill):
    drill.go_on.set()
    drill.queue("shared")
    assert list(map(ends, [drill.start("one"), drill.start("two")])) == [0, 0]
    assert (drill.published(), drill.calls()) == ([(4, 0)], [1, 1, 1, 1])


def test_a_runner_whose_lease_has_passed_on_publishes_nothing(drill):
    drill.queue("frozen", budget=10)
    slow = drill.halfway(drill.start("slow"))
    # Only the process that talks to the site stops, as when the network is lost.
    slow.popen.send_signal(signal.SIGSTOP)
    drill.go_on.set()
    eventually(lambda: ends(drill.start("other")) == 0 and drill.status()["status"] != "running")
    slow.popen.send_signal(signal.SIGCONT)
    ends(slow)
    assert (drill.published(), drill.calls()) == ([(4, 0)], [2, 2, 2, 2])
    assert drill.status()["spent_usd"] == 8


def test_a_cancel_stops_the_run(drill):
    drill.queue("cancelled")
    runner = drill.halfway(drill.start())
    assert drill.api.post(f"{drill.address}/cancel").json()["status"] == "cancelled"
    assert ends(runner) == 0
    assert (drill.on_the_board(), drill.calls(), drill.status()["spent_usd"]) == ([], [1, 1, 1], 2)
