"""Asking for an evaluation and deciding on it, by the pages, the API and the command."""

import io
import json
import os

import pytest
from click.testing import CliRunner
from django.core.files.storage import default_storage
from django.urls import reverse

from heldout.cli import heldout
from runs.artifacts.storage import stored_name
from runs.corrections.redaction import redact_profile
from runs.evaluations.standing import estimate_of
from runs.models import Artifact, Evaluation, Profile, Token
from tests.admin.visiting import client_of
from tests.evaluations.conftest import api_client, archive_of
from tests.factories import make_profile, make_suite, make_user, outcomes, publish
from tests.pages.reading import main_text

NEW = "/submit/evaluations/new/"
API = "/api/v1/boards/demo/evaluations"
AGENT = {"agent.py": "print('made up')"}


def attach(user, version, files=AGENT, **changes):
    form = {"version": version.pk, "id": "wren", "model": "wren-1", "provider": "openai"}
    form |= {"harness": "Wren", "command": "python $AGENT_FILES/agent.py", "repeats": 2}
    return client_of(user).post(NEW, form | {"agent": archive_of(files)} | changes)


def act(owner, row, action, **form):
    name = f"admin:{row._meta.app_label}_{row._meta.model_name}_{action}"
    return owner.post(reverse(name, args=[row.pk]), form)


def test_an_attached_agent_becomes_a_profile_only_when_it_is_approved(
    outsider, version, owner, runner
):
    assert attach(outsider, version).status_code == 302
    evaluation = Evaluation.objects.get()
    assert (Profile.objects.filter(pk="wren").exists(), runner.claim()) == (False, None)
    assert "Enter a budget" in act(owner, evaluation, "approve", repeats=2).text
    act(owner, evaluation, "approve", budget=3, repeats=2)
    profile = Profile.objects.get(pk="wren")
    assert (profile.standing.owner, profile.agent_archive) == (outsider, evaluation.agent_id)
    assert runner.claim()["profile"]["agent_archive"] == evaluation.agent_id
    assert (runner.job["budget"], runner.job["fingerprint"]) == (3, profile.spec.fingerprint)
    assert runner.post("agent").getvalue() == archive_of(AGENT).read()


def test_a_double_click_asks_once_and_other_code_is_another_profile(outsider, version, owner):
    first, second = attach(outsider, version), attach(outsider, version)
    assert (first.url, Evaluation.objects.count()) == (second.url, 1)
    attach(outsider, version, {"agent.py": "print('changed')"})
    one, other = Evaluation.objects.order_by("pk")
    act(owner, one, "approve", budget=1, repeats=1)
    assert "A profile never changes" in act(owner, other, "approve", budget=1, repeats=1).text


def test_a_declined_agent_is_deleted(outsider, version, owner, django_capture_on_commit_callbacks):
    page = attach(outsider, version, {"agent.py": "declined"}).url
    evaluation = Evaluation.objects.get()
    name = stored_name(evaluation.agent)
    with django_capture_on_commit_callbacks(execute=True):
        act(owner, evaluation, "decline", reason="Not <b>this</b> month.")
    assert (Artifact.objects.count(), default_storage.exists(name)) == (0, False)
    assert "Not <b>this</b> month." in main_text(client_of(outsider).get(page))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"files": {"../up.py": ""}}, "leads out of its folder"),
        ({"files": {}}, "The agent's archive"),
        ({"agent": io.BytesIO(b"print(1)")}, "should be a .zip"),
        ({"id": "alpha"}, "is taken"),
        ({"command": "API_KEY=sk-ant-api03-" + "a1B2" * 20}, "credential"),
        ({"repeats": 0}, "greater than or equal to 1"),
    ],
)
def test_a_bad_request_says_why_and_stores_nothing(outsider, version, changes, message):
    response = attach(outsider, version, **changes)
    assert message in main_text(response, 400)
    assert (Evaluation.objects.count(), Artifact.objects.count()) == (0, 0)


def test_an_outsider_may_attach_megabytes_but_not_without_limit(outsider, version, monkeypatch):
    large = {"agent.py": os.urandom(3 * 2**20)}
    assert attach(outsider, version, large).status_code == 302
    monkeypatch.setattr("leaderboard.web.upload_handler.MOST_AGENT_BYTES", 2**20)
    assert attach(outsider, version, large, id="other").status_code == 413


def test_only_so_many_requests_may_wait(outsider, version):
    answers = [attach(outsider, version, id=f"wren-{n}").status_code for n in range(6)]
    assert answers == [302] * 5 + [400]


def test_a_model_in_a_standard_harness_takes_no_setting_of_the_machine(outsider, version):
    form = {"version": version.pk, "id": "m", "model": "wren-1", "provider": "openai"}
    form |= {"harness": "react", "repeats": 1}
    browser, address = client_of(outsider), f"{NEW}?kind=model"
    refused = browser.post(address, form | {"settings": 'model_args.base_url = "http://x"'})
    assert "settings.model_args" in main_text(refused, 400)
    browser.post(address, form | {"settings": "temperature = 0.5"})
    spec = Evaluation.objects.get().spec
    assert (spec.tools, spec.settings) == (["terminal", "editor"], {"temperature": 0.5})


def test_a_private_suite_cannot_be_asked_of(outsider):
    hidden = make_suite("hush", visibility="private")
    assert "hush" not in main_text(client_of(outsider).get(f"{NEW}?suite=hush"))
    assert attach(outsider, hidden).status_code == 400


def test_the_api_asks_lists_and_cancels(outsider, version):
    api = api_client(outsider, version.suite)
    asked = api.post(API, {"profile": "alpha", "repeats": 3}, "application/json")
    again = api.post(API, {"profile": "alpha", "repeats": 3})
    assert (asked.status_code, again.status_code) == (201, 200)
    (listed,) = api.get(API).json()["evaluations"]
    assert (listed["status"], listed["waits_for"], listed["repeats"]) == (
        "requested",
        "approval",
        3,
    )
    rival = api_client(make_user("rival"), version.suite)
    assert rival.get(API).json() == {"evaluations": []}
    assert rival.post(f"{asked['Location']}/cancel").status_code == 404
    assert api.post(f"{asked['Location']}/cancel").json()["status"] == "cancelled"
    assert api.post("/api/v1/boards/demo/uploads", {"file": io.BytesIO(b"x")}).status_code == 403


def test_the_api_takes_an_agent(outsider, version):
    spec = {"id": "w", "model": "wren-1", "provider": "openai", "harness": "Wren"}
    spec["settings"] = {"command": "python agent.py"}
    form = {"new_profile": json.dumps(spec), "agent": archive_of(AGENT)}
    assert api_client(outsider, version.suite).post(API, form).status_code == 201
    assert Evaluation.objects.get().spec.agent_archive == Artifact.objects.get().sha256


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ({"profile": "nobody"}, 400, "no profile 'nobody'"),
        ({"profile": "theirs"}, 403, "belongs to someone else"),
        ({"profile": "alpha", "repeats": 101}, 400, "from 1 to 100"),
        ({"profile": "alpha", "budget": 9}, 400, "budget"),
        ({"profile": "alpha", "version": "9"}, 400, "no such version"),
        ({}, 400, "either"),
        ({"profile": "alpha", "version": "\ud800"}, 400, "version"),
        ({"new_profile": {"id": "a", "model": "m", "instructions": "\ud800"}}, 400, "instructions"),
        ({"new_profile": {"id": "a", "model": "m", "limits": {"a": "\ud800"}}}, 400, "limits"),
        ("[", 400, "not valid JSON"),
    ],
)
def test_the_api_refuses(outsider, version, body, status, message):
    make_profile("theirs", owner=make_user("rival"))
    response = api_client(outsider, version.suite).post(API, body, "application/json")
    assert (response.status_code, message in response.json()["detail"]) == (status, True)


def test_the_estimate_rests_on_the_nearest_earlier_runs(outsider, version, owner, queue):
    attach(outsider, version)
    evaluation = Evaluation.objects.get()
    assert estimate_of(evaluation) is None
    publish(outcomes("alpha", "PPF", cost_usd=2))
    assert estimate_of(evaluation) == (12, 3, "suite")
    make_profile("wren-plain", model="wren-1")
    publish(outcomes("wren-plain", "PF", cost_usd=0.5))
    assert (estimate_of(evaluation), estimate_of(queue())) == ((3, 2, "model"), (6, 3, "profile"))
    page = owner.get(reverse("admin:runs_evaluation_approve", args=[evaluation.pk]))
    assert "About $3.00, for 2 attempts at each of 3 tasks" in page.text
    assert page.context["form"]["budget"].value() == 5


def test_the_owner_starts_one_for_a_new_model(version, owner):
    make_profile("old", harness="pi", limits={"turns": 9}, settings={"model_args": {"a": 1}})
    form = {"model": "Wren-2.5", "provider": "openai", "budget": 4, "repeats": 1, "every_days": 7}
    act(owner, version, "evaluate-model", like="old", **form)
    started = Evaluation.objects.get()
    assert (started.status, started.every_days, started.profile_id) == (
        "approved",
        7,
        "wren-2-5-pi",
    )
    assert (started.spec.limits, started.spec.settings) == ({"turns": 9}, {})


def test_the_owner_starts_what_a_version_is_missing(version, owner):
    make_profile("beta")
    publish(outcomes("alpha", "PF") + outcomes("beta", "PPP"))
    page = owner.get(reverse("admin:tasks_suiteversion_evaluate-missing", args=[version.pk]))
    assert page.context["form"].fields["profiles"].choices == [("alpha", "alpha: 1 task")]
    for _ in range(2):
        act(owner, version, "evaluate-missing", profiles=["alpha"], no_budget=True, repeats=1)
    assert list(Evaluation.objects.values_list("profile", "only_missing")) == [("alpha", True)]


def test_the_commands_queue_one_and_make_a_runners_token(version):
    def run(line):
        return CliRunner().invoke(heldout, line.split(), catch_exceptions=False)

    queued = run("request demo --profile alpha --repeats 2 --budget 1.5")
    assert "6 attempts of alpha" in queued.stdout
    assert "No runner" in queued.stderr
    assert list(Evaluation.objects.values_list("status", "budget")) == [("approved", 1.5)]
    for bad in ("--budget nan", "--budget 0", "--repeats 0"):
        assert run(f"request demo --profile alpha {bad}").exit_code == 1
    assert run("token create box --suite demo --runner").exit_code == 0
    assert (Token.objects.get().is_runner, Token.objects.get().user.grants.count()) == (True, 0)


def test_an_attached_agent_cannot_signal_through_its_spending(outsider, version, owner, runner):
    page = attach(outsider, version).url
    act(owner, evaluation := Evaluation.objects.get(), "approve", budget=20, repeats=2)
    runner.claim()
    api, seen = api_client(outsider, version.suite), set()
    for done, spent in ((30, 4.001), (39, 5.987)):
        runner.report(done, 100, spent)
        (listed,) = api.get(API).json()["evaluations"]
        seen.add((listed["done"], listed["spent_usd"], main_text(client_of(outsider).get(page))))
    ((done, spent, text),) = seen
    assert (done, spent, "At least $4.00 spent" in text) == (30, 4, True)
    assert "$5.99" in owner.get(reverse("admin:runs_evaluation_change", args=[evaluation.pk])).text


def test_a_request_shows_no_redacted_text_and_no_unannounced_profile(outsider, version):
    publish(outcomes(make_profile("leaky", model="hush-hush"), "PPP"))
    redact_profile(Profile.objects.get(pk="leaky"), ["model"], None, "It was secret.")
    make_suite("draft", visibility="private")
    api = api_client(outsider, version.suite)
    page = api.post(API, {"profile": "leaky"}).json()["url"]
    assert "hush-hush" not in main_text(client_of(outsider).get(page))
    assert "no profile 'alpha'" in api.post(API, {"profile": "alpha"}).json()["detail"]
