"""Addresses, failures, and the processes that sweep."""

import email
import email.policy
import sqlite3
import time
import zipfile
from contextlib import closing
from datetime import timedelta
from socketserver import StreamRequestHandler, TCPServer
from urllib.parse import quote
from uuid import uuid4

import pytest
from django.conf import settings
from django.db import connection
from django.utils import timezone

from heldout.faults import Refused
from heldout.suites.profiles import ProfileSpec
from leaderboard.notifications.addresses import read_addresses
from leaderboard.notifications.messages import KINDS
from leaderboard.notifications.outbox import MOST_TRIES
from runs.access.grants import request_access
from runs.access.visibility import set_visibility
from runs.evaluations import requests
from runs.models import Evaluation, Notification, Profile, Recipient
from runs.profiles.requests import request_profile
from runs.uploads import submissions
from tests.evaluations.conftest import PlayedRunner
from tests.factories import make_suite, make_user, outcomes, publish, submit
from tests.notifications.conftest import SECRET, serving, sweep


def test_a_comma_ends_an_address_only_before_another(notify):
    mail, hook = "mailto://127.0.0.1?from=a@example.org&to=b@example.org,c@example.org", "json://h"
    notify(mail, f" {hook}", hook, "")
    assert [each.name for each in read_addresses()] == ["address 1 (E-Mail)", "address 2 (JSON)"]


@pytest.mark.parametrize(
    ("text", "place"),
    [("{},json://h", 1), ("json://h,slak://{}", 2), ("json://h,slack:/{}", 2), ("slack://{}", 1)],
)
def test_a_bad_address_is_refused_by_its_place(notify, caplog, text, place):
    notify(text.format(SECRET))
    with pytest.raises(Refused, match=f"^HELDOUT_NOTIFY .* Address {place} is not one") as refusal:
        read_addresses()
    assert SECRET not in str(refusal.value)
    assert caplog.text == ""


def test_a_failing_address_is_tried_less_and_less_and_given_up(
    db, notify, hook, other_hook, caplog
):
    notify(hook.address, other_hook.address)
    sweep()
    hook.failures, waits = 100, []
    request_access(make_user(), make_suite().suite)
    for _ in range(MOST_TRIES + 1):
        sweep()
        sweep()
        waiting = Notification.objects.filter(status="waiting")
        waits += [row.due_at - timezone.now() for row in waiting]
        waiting.update(due_at=timezone.now())
    assert (100 - hook.failures, other_hook.titles) == (MOST_TRIES, ["an access request"])
    assert waits == sorted(waits)
    assert timedelta(hours=7) < sum(waits, timedelta()) < timedelta(hours=8)
    assert "did not reach address 1 (JSON), and is given up" in caplog.text
    assert {record.name for record in caplog.records} == {"leaderboard.notifications.outbox"}
    stored = [list(model.objects.values()) for model in (Recipient, Notification)]
    assert SECRET not in f"{caplog.text} {stored}"


def test_a_board_that_is_hidden_before_the_retry_is_not_named(told, hook):
    version, hook.failures = make_suite(), 1
    request_access(make_user(), version.suite)
    assert told() == []
    set_visibility(version, "private")
    Notification.objects.update(due_at=timezone.now())
    (message,) = told()
    assert "upload to a board that is not public." in message


class Smtp(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 hello\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.mail.append(email.message_from_bytes(data, policy=email.policy.default))
            self.wfile.write(b"250 ok\r\n")


def test_a_name_stays_text_in_an_email_and_in_markdown(db, notify, hook):
    with serving(TCPServer(("127.0.0.1", 0), Smtp)) as smtp:
        smtp.mail, port = [], smtp.server_address[1]
        mail = f"mailto://127.0.0.1:{port}?from=a@example.org&to=b@example.org&format=html"
        notify(mail, f"{hook.address}?format=markdown")
        sweep()
        request_access(make_user(), make_suite(title="<b>[a](b)").suite)
        sweep()
        sweep()
    (letter,) = smtp.mail
    assert letter["Subject"] == "Heldout: an access request"
    assert "&lt;b&gt;[a](b)" in letter.get_body(["html"]).get_content()
    assert r"\<b\>\[a\]\(b\)" in hook.take()[0]


def new_run(profile, letters):
    return [row | {"id": str(uuid4())} for row in outcomes(profile, letters)]


def own_database():
    """The test's, as DATABASE_URL."""
    found = connection.settings_dict
    if connection.vendor == "sqlite":
        return f"sqlite:///{found['NAME']}"
    user, password, host = (quote(found[key] or "", "") for key in ("USER", "PASSWORD", "HOST"))
    return f"postgres://{user}:{password}@{host}:{found['PORT'] or 5432}/{found['NAME']}"


@pytest.mark.slow
def test_two_processes_send_each_kind_once_past_addresses_that_fail(
    transactional_db, site, hook, other_hook, hanging
):
    version = make_suite(tasks=20)
    publish(new_run("alpha", "P" * 20))
    sam, runner = make_user("sam", "demo", trusted=True), PlayedRunner(version.suite)
    other_hook.failures = 3
    site.env.update(
        DATABASE_URL=own_database(),
        HELDOUT_DATA=str(settings.DATA_FOLDER),
        HELDOUT_NOTIFY=f"{hanging},{hook.address},{other_hook.address}",
        HELDOUT_LEASE_SECONDS="6",
    )
    site.serve("--workers", 2)
    (server,) = site.processes

    submissions.ask_to_withdraw(submit(sam, new_run("alpha", "P")), sam, "Please.")
    publish(new_run("beta", "P" * 19 + "F"))
    publish(new_run("alpha", "F" * 20))
    submit(make_user("rita", "demo"), new_run("beta", "-F"))
    request_access(olga := make_user("olga"), version.suite)
    request_profile(sam, ProfileSpec(id="wish", model="Wish"))
    requests.ask(olga, version, "beta")
    for rows in (new_run("beta", "F"), [{"task": "?", "outcome": "passed"}], []):
        requests.start(None, version, Profile.objects.get(pk="beta"))
        runner.claim()
        runner.send(rows) if rows else runner.post("release", obstacle="It lacks a key.")
    assert {each.state for each in Evaluation.objects.all()} >= {"finished", "failed"}

    server.wait_until(lambda: Notification.objects.filter(status="sent").count() >= 2 * len(KINDS))
    # Each process sweeps again meanwhile.
    time.sleep(2)
    assert len(server.children()) == 2
    assert hook.titles == other_hook.titles == sorted(kind.title for kind in KINDS.values())
    assert "did not reach address 3 (JSON)" in server.log
    assert SECRET not in server.log


@pytest.mark.slow
def test_commands_notify_without_a_server_and_a_restore_repeats_nothing(
    site, hook, other_hook, hanging
):
    def ingest(profile, outcome):
        (site.folder / "r.csv").write_text(f"profile,task,outcome\n{profile},t,{outcome}\n")
        return site.run("ingest", "r.csv", "--suite", "mine", "--create")

    site.env["HELDOUT_NOTIFY"] = f"slak://{SECRET}"
    refused = ingest("alpha", "failed")
    assert (refused.returncode, SECRET in refused.stderr) == (1, False)
    site.env["HELDOUT_NOTIFY"] = ""
    assert "Published 1 attempt" in ingest("alpha", "failed").stdout

    site.env["HELDOUT_NOTIFY"] = f"{hanging},{hook.address}"
    done = ingest("beta", "passed")
    assert (done.returncode, hook.titles) == (0, ["a new leader"])
    assert "Published 1 attempt" in done.stdout
    assert "Stopped waiting for address 1 (JSON)" in done.stderr

    site.env["HELDOUT_NOTIFY"] = hook.address
    with closing(sqlite3.connect(next(site.data.glob("*.sqlite3")))) as database:
        (upload,) = database.execute("SELECT public_id FROM runs_upload ORDER BY -id").fetchone()
    site.run("correct", "withdraw", upload[:8], "--reason", "Wrong.", "--yes", check=True)
    assert ["passed to alpha" in message for message in hook.take()] == [False, True]

    site.run("backup", "all.zip", check=True)
    with zipfile.ZipFile(site.folder / "all.zip") as backup:
        assert not any(SECRET.encode() in backup.read(name) for name in backup.namelist())
    # The new site has met the address before it is filled.
    other_hook.failures = 1
    site.env.update(HELDOUT_DATA="new", HELDOUT_NOTIFY=f"{hook.address},{other_hook.address}")
    tried = site.run("notify", "--test")
    assert tried.returncode == 1
    assert tried.stdout == "Sent a test to address 1 (JSON).\nCould not send to address 2 (JSON).\n"
    assert SECRET not in done.stderr + tried.stderr
    site.run("restore", "all.zip", check=True)
    site.run("notify", check=True)
    assert hook.titles == ["a test"]
