"""The site grades a harness's final answers, and `submit` sends no more than that needs."""

import json

import pytest
from click.testing import CliRunner
from django.contrib.auth.models import User

from heldout import read
from heldout.cli import heldout
from runs.access.tokens import create_token
from runs.artifacts.storage import open_bytes
from runs.models import Attempt, Upload
from tasks.models import Suite
from tests.factories import make_profile, make_suite, make_user, publish
from tests.formats.harnesses.samples import inspect_ai, promptfoo, tau2, tau_bench
from tests.pages.reading import main_text
from tests.traces.made_up import asks, says

TASKS = [{"key": key, "answers": {"total": 7}} for key in "ab"]


def inspect_log(*attempts):
    return inspect_ai.as_json(
        inspect_ai.log(
            *(
                inspect_ai.sample(
                    key,
                    "C" if passed else "I",
                    uuid=key,
                    messages=[asks("a-private-prompt"), says(reply)],
                    output={"completion": reply},
                )
                for key, reply, passed in attempts
            )
        )
    )


def tau_file(*attempts):
    trials = [
        tau_bench.trial(key, float(passed), traj=[says(reply)]) for key, reply, passed in attempts
    ]
    return json.dumps(trials).encode()


def tau2_file(*attempts):
    return tau2.run(
        *(
            tau2.simulation(key, float(passed), messages=[says(reply)])
            for key, reply, passed in attempts
        )
    )


def promptfoo_file(*attempts):
    return promptfoo.output(
        *(promptfoo.row(key, passed, response={"output": reply}) for key, reply, passed in attempts)
    )


def verdicts():
    attempts = Attempt.objects.current().order_by("position")
    return [(each.get_outcome_display().lower(), each.answer) for each in attempts]


@pytest.mark.parametrize("write", [inspect_log, tau_file, tau2_file, promptfoo_file])
@pytest.mark.parametrize(
    ("answers", "second_passed", "expected"),
    [
        ({"total": 7}, True, [("passed", "Seven."), ("failed", "8")]),
        # A file that claims no pass has always been accepted, with these verdicts.
        ({"total": 7}, False, [("failed", None), ("failed", None)]),
        ({}, True, [("failed", None), ("passed", None)]),
    ],
)
def test_the_sites_key_outranks_the_harness(db, tmp_path, write, answers, second_passed, expected):
    (file := tmp_path / "results").write_bytes(
        write(("a", "Seven.", False), ("b", "8", second_passed))
    )
    make_suite(tasks=[{"key": attempt.task, "answers": answers} for attempt in read(file)])
    publish(file.read_bytes())
    assert verdicts() == expected


@pytest.fixture
def submit(live_server, tmp_path, monkeypatch):
    """Sends an Inspect log as the user sam, and returns the bytes that the site received."""

    def send(*options):
        user = User.objects.filter(username="sam").first() or make_user("sam", "demo", trusted=True)
        monkeypatch.setenv("HELDOUT_TOKEN", create_token(user, Suite.objects.all(), "test", 1))
        log = tmp_path / "log.json"
        log.write_bytes(inspect_log(("a", "a-private-reply: 7", True), ("b", "8", False)))
        target = [
            "--url",
            live_server.url,
            "--suite",
            "demo",
            "--profile",
            make_profile(owner=user),
        ]
        result = CliRunner().invoke(heldout, ["submit", str(log), *target, *options])
        assert result.exit_code == 0, result.output
        with open_bytes(Upload.objects.latest("pk").artifact) as file:
            return file.read()

    return send


def test_submit_sends_final_answers_only_to_a_site_that_grades(submit):
    make_suite(tasks=TASKS)
    sent = submit()
    assert (b"a-private-reply" in sent, b"a-private-prompt" in sent) == (True, False)
    assert verdicts() == [("passed", "a-private-reply: 7"), ("failed", "8")]


def test_submit_sends_no_trace_until_asked_and_the_page_says_how(submit, client):
    make_suite(tasks=["a", "b"])
    assert b"a-private" not in submit()
    client.force_login(User.objects.get())
    address = f"/runs/{Attempt.objects.first().run_id}/attempts/0/"
    assert "heldout submit --raw" in main_text(client.get(address))

    assert b"a-private-prompt" in submit("--raw")
    assert "a-private-reply: 7" in main_text(client.get(address))
    assert len(verdicts()) == 2
