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
    site, new_page, bubblewrap, scripted_server, tmp_path, assert_accessible
):
    write_suite(site.folder, [])
    site.env |= {"DJANGO_SUPERUSER_PASSWORD": PASSWORD, "HELDOUT_LEASE_SECONDS": "5"}
    site.run("suite", "import", "small", check=True)
    site.run("createsuperuser", "--noinput", "--username=admin", "--email=", check=True)
    token = site.run("token", "create", "box", "--suite", "small", "--runner", check=True).stdout
    url = site.serve()
    phone = {"width": 360, "height": 740}
    outsider, owner, visitor = (new_page(base_url=url, viewport=phone) for _ in range(3))

    outsider.goto("/submit/")
    follow(outsider, "Create an account")
    outsider.get_by_label("User name").fill("orchard-lab")
    for field in outsider.get_by_label("Password").all():
        field.fill(PASSWORD)
    press(outsider, "Create account")
    follow(outsider, "ask for an evaluation")
    typed = {"ID of the new": "wren", "Model": "wren-1", "Provider": "openai", "Name of": "Wren"}
    for label, text in typed.items():
        outsider.get_by_label(label).fill(text)
    archive = archive_of({"agent.py": AGENT}).read()
    file = {"name": "wren.zip", "mimeType": "application/zip", "buffer": archive}
    outsider.get_by_label("Archive").set_input_files(file)
    assert_accessible(outsider)
    press(outsider, "Send the request")
    expect(outsider.locator("#progress")).to_contain_text("Waiting for the owner’s approval")

    owner.goto("/admin/")
    owner.get_by_label("User name").fill("admin")
    owner.get_by_label("Password").fill(PASSWORD)
    press(owner, "Sign in")
    follow(owner, "wren, for orchard-lab")
    follow(owner, "Approve")
    owner.get_by_label("Budget in dollars").fill("10")
    assert_accessible(owner)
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
        halfway = "$2.00 spent, of a budget of $10.00."
        for page in (outsider, owner):
            expect(page.locator("#progress")).to_contain_text(halfway, timeout=PATIENCE)
        assert_accessible(outsider)
        assert_accessible(owner)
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
