"""From an empty site to a row: an outsider, the owner, and a runner in a process of its own."""

import threading

import pytest
from playwright.sync_api import expect

from tests.evaluations.conftest import archive_of
from tests.evaluations.real_site import KEYS, Machine, a_dollar_a_call, write_suite
from tests.factories import PASSWORD
from tests.routes.test_from_sign_up_to_board import follow, press

pytestmark = pytest.mark.slow

PATIENCE = 90_000
AGENT = """
import json, os, sys, urllib.request

body = {"model": "any", "messages": [{"role": "user", "content": sys.stdin.read()}]}
request = urllib.request.Request(
    os.environ["OPENAI_BASE_URL"] + "/chat/completions",
    json.dumps(body).encode(),
    {"Content-Type": "application/json"},
)
print(json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"])
"""


def test_an_outsiders_agent_is_run_and_gets_a_row(
    site, new_page, bubblewrap, scripted_server, tmp_path, shot
):
    write_suite(site.folder, [])
    site.env |= {"DJANGO_SUPERUSER_PASSWORD": PASSWORD, "HELDOUT_LEASE_SECONDS": "5"}
    site.run("suite", "import", "small", check=True)
    site.run("createsuperuser", "--noinput", "--username=admin", "--email=", check=True)
    token = site.run("token", "create", "box", "--suite", "small", "--runner", check=True).stdout
    url = site.serve()
    outsider, owner, visitor = (new_page(base_url=url) for _ in range(3))

    outsider.goto("/submit/")
    shot(outsider, "welcome")
    follow(outsider, "Create an account")
    outsider.get_by_label("User name").fill("orchard-lab")
    for field in outsider.get_by_label("Password").all():
        field.fill(PASSWORD)
    press(outsider, "Create account")
    shot(outsider, "access")
    follow(outsider, "ask for an evaluation")
    typed = {"ID of the new": "wren", "Model": "wren-1", "Provider": "openai", "Name of": "Wren"}
    for label, text in typed.items():
        outsider.get_by_label(label).fill(text)
    archive = archive_of({"agent.py": AGENT}).read()
    file = {"name": "wren.zip", "mimeType": "application/zip", "buffer": archive}
    outsider.get_by_label("Archive").set_input_files(file)
    shot(outsider, "request")
    press(outsider, "Send the request")
    expect(outsider.locator("#progress")).to_contain_text("Waiting for the owner’s approval")

    owner.goto("/admin/")
    owner.get_by_label("User name").fill("admin")
    owner.get_by_label("Password").fill(PASSWORD)
    press(owner, "Sign in")
    shot(owner, "admin")
    follow(owner, "wren, for orchard-lab")
    shot(owner, "admin-request")
    follow(owner, "Approve")
    owner.get_by_label("Budget in dollars").fill("10")
    shot(owner, "admin-approve")
    press(owner, "Approve")
    outsider.reload()
    expect(outsider.locator("#progress")).to_contain_text("Waiting for a runner")

    may_finish = threading.Event()

    def script(request):
        if len(scripted_server.usage) == 2:
            may_finish.wait(PATIENCE / 1000)
        return "7" if KEYS[0] in request.text else "42"

    scripted_server.script, scripted_server.count_tokens = script, a_dollar_a_call
    with Machine(tmp_path / "box", url, token, scripted_server, ["wren-1"]) as machine:
        runner = machine.start(*machine.runner, "--once")
        halfway = "2 of 4 attempts made. $2.00 spent, of a budget of $10.00."
        for page in (outsider, owner):
            expect(page.locator("#progress")).to_contain_text(halfway, timeout=PATIENCE)
        shot(outsider, "running")
        shot(owner, "admin-running")
        may_finish.set()
        expect(outsider.locator("#progress")).to_contain_text("On the board", timeout=PATIENCE)
        assert runner.popen.wait(PATIENCE / 1000) == 0
        assert not machine.data.exists()

    visitor.goto("/boards/small/")
    for text in ("wren-1", "via Wren", "75.0%"):
        expect(visitor.locator("#ranking tbody tr")).to_contain_text(text)
    expect(visitor.get_by_role("main")).to_contain_text("run by the owner")
    assert {request.model for request in scripted_server.requests} == {"wren-1"}
    seen = [outsider.content(), visitor.content(), runner.log, site.processes[0].log]
    assert not [text for text in seen if "planted" in text or token.strip() in text]
    shot(outsider, "finished")
    shot(visitor, "board")
    for name, address in {
        "list": "runs/evaluation/",
        "runners": "runs/runner/",
        "version": "tasks/suiteversion/1/change/",
        "new-model": "tasks/suiteversion/1/evaluate-model/",
    }.items():
        owner.goto("/admin/" + address)
        shot(owner, "admin-" + name)
    outsider.goto("/submit/evaluations/")
    shot(outsider, "list")


@pytest.fixture
def shot():
    def shot(page, name):
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            page.screenshot(path=f"/tmp/t/shots/{name}-{width}.png", full_page=True)
        page.set_viewport_size({"width": 1280, "height": 800})

    return shot
