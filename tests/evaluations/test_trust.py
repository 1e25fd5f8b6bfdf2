"""What the public learns of evaluations, and what anyone learns of who has held the tasks."""

import pytest
from django.contrib.auth.models import Permission

from runs.access.visibility import set_visibility
from runs.evaluations.requests import cancel
from runs.models import Profile, Upload
from runs.profiles.registry import set_owner
from runs.uploads.review import withdraw
from tests.admin.visiting import client_of
from tests.factories import make_profile, make_suite, make_user, outcomes, publish, submit
from tests.pages.reading import html_of, main_text, texts


def begun(evaluation, runner):
    runner.claim()
    runner.report()
    return evaluation


def counted(client):
    return texts(html_of(client.get("/profiles/alpha/")), "#evaluations li")


def has_outsiders(client, query=""):
    (line,) = texts(html_of(client.get(f"/boards/demo/{query}")), "#holders")
    return line.startswith("Outsiders")


def test_a_profile_counts_every_evaluation_that_started(client, queue, runner, outsider):
    make_profile("beta", outsider)
    set_owner(Profile.objects.get(pk="alpha"), outsider)
    cancel(queue())
    assert counted(client) == []
    evaluation = begun(queue(), runner)
    assert counted(client) == ["Demo, version 1: 1 started (1 under way)."]
    cancel(evaluation)
    for rows in ([{"task": "no-such"}], outcomes("alpha", "FFF"), outcomes("alpha", "PPP")):
        begun(queue(), runner)
        runner.send(rows)
        if rows[0].get("outcome") == "failed":
            withdraw(Upload.objects.latest("pk"), None, "Broken")
    address = "/api/v1/boards/demo/profiles/alpha/runs"
    assert client.get(address).json()["evaluations"]["by_its_owner"] == 4
    cancel(begun(queue("beta"), runner))

    (line,) = counted(client)
    assert "4 started (1 finished, 1 cancelled, 1 failed, 1 withdrawn)" in line
    assert "has started 5 on that board" in line
    assert client.get(address).json()["evaluations"]["by_its_owner"] == 5


def test_a_private_boards_evaluations_are_not_counted(client, version, queue, runner):
    make_suite("other")
    publish(outcomes("alpha", "PPP"), "other")
    cancel(begun(queue(), runner))
    assert counted(client)
    set_visibility(version, "private")
    assert counted(client) == []


def test_an_attached_agent_is_a_setting_of_its_own(client, version):
    command = {"harness": "command", "settings": {"command": "./secret-start"}}
    for name, model, digest in (("a", "m", "1"), ("b", "m", "2"), ("c", "other", "3")):
        make_profile(name, model=model, agent_archive=digest * 64, **command)
        publish(outcomes(name, "PPF"))
    page = main_text(client.get("/profiles/a/"))
    assert "1" * 64 in page
    assert "secret-start" not in page
    effects = client.get("/api/v1/boards/demo/effects").json()["effects"]
    assert [(each["setting"], len(each["pairs"])) for each in effects] == [("agent", 1)]
    assert "2" * 12 in main_text(client.get("/boards/demo/compare/?a=a&b=b"))


@pytest.mark.parametrize(
    ("keys", "has_held"), [(["key-1"], True), (["key-1", "typo"], True), (["guess"], False)]
)
def test_an_unpublished_file_counts_if_it_names_a_task(client, owner, version, keys, has_held):
    publish(outcomes("alpha", "PPF"))
    assert not has_outsiders(client)
    rows = [{"profile": "alpha", "task": key, "outcome": "passed"} for key in keys]
    submit(make_user("samira", "demo"), rows, dry_run=True)
    assert has_outsiders(client) == has_held
    assert "samira" not in client.get("/boards/demo/").text
    page = owner.get(f"/admin/tasks/suiteversion/{version.pk}/holders/")
    assert ("samira" in main_text(page)) == has_held


def test_holders_follow_the_tasks_that_have_not_changed(client, version):
    make_suite(version="2", tasks=["key-1", "new"])
    make_suite(version="3", tasks=[{"key": "key-1", "changed": True}, "new"])
    publish(outcomes("alpha", "P"), label="2", reported=True)
    make_suite(version="4", tasks=["key-1", {"key": "new", "changed": True}])
    assert [has_outsiders(client, f"?version={n}") for n in "1234"] == [True, True, True, False]


def test_the_owner_sees_providers_senders_and_staff(client, owner, version, queue, runner):
    for name in ("called", "queued"):
        make_profile(name, provider=f"{name}-inc")
    cancel(begun(queue("called"), runner))
    queue("queued")
    assert not has_outsiders(client)
    make_profile("passed-on", model="acme/large")
    publish(outcomes("passed-on", "PPF"), reported=True)
    second, clerk = make_suite(version="2"), make_user("clerk")
    clerk.is_staff = True
    clerk.save()
    clerk.user_permissions.add(Permission.objects.get(codename="view_suiteversion"))

    address = f"/admin/tasks/suiteversion/{second.pk}/"
    assert f"{address}holders/" in owner.get(f"{address}change/").text
    page = html_of(owner.get(f"{address}holders/"))
    assert texts(page, "#providers dt") == ["acme", "called-inc"]
    assert texts(page, "#senders dt") == ["Not named: passed on by the operator"]
    assert texts(page, "#staff dt") == ["admin"]
    assert client_of(clerk).get(f"{address}holders/").status_code == 403
