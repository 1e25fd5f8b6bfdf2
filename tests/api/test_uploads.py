import pytest

from runs.access.grants import decline_access, grant_access
from runs.models import Attempt, Upload
from runs.uploads.jobs import work_off
from tests.api.conftest import ROWS, client_with, send, token_for
from tests.factories import make_admin, make_suite, make_user, outcomes


def result(client, response):
    work_off()
    return client.get(response["Location"]).json()


def test_an_upload_is_accepted_then_published_and_a_repeat_is_the_same_upload(trusted):
    first = send(trusted)
    assert (first.status_code, first.json()["status"]) == (202, "received")
    assert first["Cache-Control"] == "private, no-store"
    assert result(trusted, first) == {
        "id": first.json()["id"],
        "status": "published",
        "errors": [],
        "faults": [],
        "warnings": [],
        "suite": "demo",
        "version": "1",
        "format": "jsonl",
        "added": 3,
        "skipped": 0,
        "filled": 0,
        "obstacle": [],
        "private": False,
        "dry_run": False,
        "revision": trusted.get("/api/v1/boards/demo").json()["revision"],
        "why_review": None,
        "preview": [],
    }
    again = send(trusted, name="renamed." + "é" * 300)
    assert (again.status_code, again["Location"]) == (200, first["Location"])


@pytest.mark.parametrize(("dry_run", "status"), [("true", "checked"), ("false", "in_review")])
def test_an_unpublished_upload_has_a_preview(version, dry_run, status):
    sam = client_with(token_for(make_user("sam", "demo")))
    document = result(sam, send(sam, dry_run=dry_run))
    assert (document["status"], document["revision"]) == (status, None)
    assert "reviewed" in document["why_review"]
    # Wilson's interval for 2 of 3.
    interval = pytest.approx([0.2077, 0.9385], abs=1e-4)
    sizes = {"profile": "alpha", "attempts": 3, "tasks": 3}
    assert document["preview"] == [{**sizes, "rate": pytest.approx(2 / 3), "interval": interval}]
    assert not Attempt.objects.exists()


def test_the_fields_reach_the_upload(trusted):
    make_suite(version="2")
    texts = {"run": "night", "task": "key-1", "scorer": "exact", "profile": "alpha", "scale": "10"}
    lists = {"map": ["a=alpha", "b=c=alpha"], "column": ["score=a=b", "score=c", "id="]}
    assert send(trusted, version="1", **lists, **texts).status_code == 202
    upload = Upload.objects.get()
    assert upload.version.label == "1"
    assert upload.options.pop("columns") == {"score": ["a=b", "c"], "id": [""]}
    assert upload.options == {**texts, "mapping": {"a": "alpha", "b=c": "alpha"}}


def test_a_rejection_names_no_key_that_was_not_sent(trusted):
    document = result(trusted, send(trusted, [{**ROWS[0], "task": "kez-1"}]))
    assert document["status"] == "rejected"
    assert "kez-1" in str(document["errors"])
    assert "key-" not in str(document)


def test_only_the_owner_and_admins_see_an_upload_and_only_within_the_tokens_suites(version):
    other = make_suite("other").suite
    sam = make_user("sam", "demo")
    grant_access(sam, other)
    owner = client_with(token_for(sam))
    address = send(owner, outcomes("alpha", "P"))["Location"]
    assert owner.get(address).status_code == 200
    assert client_with(token_for(make_admin())).get(address).status_code == 200
    missing = owner.get("/api/v1/uploads/nothing")
    outsiders = [token_for(make_user("rival", "demo")), token_for(sam, "other")]
    for token in outsiders:
        response = client_with(token).get(address)
        assert (response.status_code, response.content) == (404, missing.content)
    decline_access(sam.grants.get(suite=version.suite))
    assert owner.get(address).status_code == 404


def test_a_session_is_no_token(client, trusted):
    address = send(trusted)["Location"]
    client.force_login(make_admin())
    assert [client.get(address).status_code, send(client).status_code] == [401, 401]
