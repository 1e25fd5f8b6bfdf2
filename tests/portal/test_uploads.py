import errno

import pytest
from django.contrib.auth.models import Permission
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from heldout.faults import Code
from heldout.formats.options import Options
from leaderboard.admin.display import page_url
from leaderboard.api.upload_document import upload_document
from leaderboard.portal.advice import ADVICE
from leaderboard.web.paths import RESOURCES
from runs.artifacts.storage import AtomicFileStorage
from runs.corrections.redaction import purge_artifact
from runs.models import Upload
from runs.profiles.registry import retire_profile
from runs.uploads import jobs, review
from tests.factories import (
    json_lines,
    make_admin,
    make_profile,
    make_suite,
    make_user,
    offer,
    outcomes,
    publish,
    settled,
    submit,
)
from tests.pages.reading import html_of, main_text, texts

PASSES = outcomes("alpha", "PPF")


def url(upload, name="upload"):
    return reverse(name, args=[upload.public_id])


def send(client, version, rows, **fields):
    file = SimpleUploadedFile("run.jsonl", rows if isinstance(rows, bytes) else json_lines(rows))
    return client.post("/submit/", {"version": version.pk, "file": file, **fields})


def newest():
    return settled(Upload.objects.latest("pk"))


def test_an_upload_is_previewed_confirmed_reviewed_and_withdrawn(client, sam, version):
    sent, upload = send(client, version, PASSES), newest()
    assert sent.url == url(upload)
    page = html_of(client.get(url(upload)))
    assert texts(page, ".change tbody tr") == ["This upload 66.7% 20.8–93.9% 3 of 3 2/3"]
    assert texts(page, ".counts dd") == ["3", "0"]
    assert "It will go to review" in texts(page, ".decision")[0]

    client.post(url(upload, "upload_confirm"))
    assert "Waiting for an admin" in main_text(client.get(url(settled(upload))))
    review.approve(upload, admin := make_admin())
    page = html_of(client.get(url(settled(upload))))
    assert page.css_first("main a.primary").attributes["href"] == "/boards/demo/?version=1"

    assert "required" in main_text(client.post(url(upload, "upload_withdraw")), 400)
    asked = client.post(url(upload, "upload_withdraw"), {"reason": "Wrong model"}, follow=True)
    assert "Wrong model" in main_text(asked)
    assert settled(upload).status == "published"
    review.withdraw(upload, admin, "Mislabelled")
    assert "The public reason: Mislabelled" in main_text(client.get(url(upload)))


def test_the_preview_sets_an_upload_beside_the_board(client, sam):
    publish(outcomes("alpha", "FFF"))
    upload = submit(sam, outcomes("alpha", "PU", model="Other"), dry_run=True)
    page = html_of(client.get(url(upload)))
    assert texts(page, ".change tbody strong") == ["100.0%", "0.0%", "16.7%"]
    assert "The file's model is 'Other'" in texts(page, ".warning")[0]


def test_the_same_file_again_leads_to_the_first_upload(client, sam, version):
    first = submit(sam, PASSES)
    send(client, version, PASSES)
    again = newest()
    assert "submitted before" in main_text(client.get(url(again)))
    assert client.post(url(again, "upload_confirm")).url == url(first)


def test_configurations_are_mapped_and_the_mapping_can_be_changed(client, sam, version):
    make_profile("beta", sam)
    retire_profile(make_profile("old"))
    rows = [{"task": "key-1", "outcome": "passed", "model": "<b>Heron</b>"}, *outcomes(None, "-F")]
    send(client, version, rows, run="first")
    upload = newest()
    page = html_of(client.get(url(upload)))
    assert texts(page, "label[for^=id_profile]") == [
        "<b>Heron</b>",
        "Attempts that name no configuration",
    ]
    assert texts(page, "#id_profile_0 optgroup option") == ["beta", "alpha"]

    def retry(first, second):
        data = {"profile_0": first, "profile_1": second, "run": "first"}
        return client.post(url(newest(), "upload_retry"), data)

    assert retry("old", "alpha").status_code == 400
    retry("beta", "alpha")
    assert Options(**newest().options) == Options("alpha", {"<b>Heron</b>": "beta"}, "first")
    assert texts(html_of(client.get(url(newest()))), "option[selected]") == ["beta", "alpha"]
    retry("alpha", "beta")
    assert [found["profile"] for found in newest().configurations] == ["alpha", "beta"]
    assert newest().status == "checked"


@pytest.mark.parametrize(
    ("rows", "title"),
    [
        ([{**PASSES[0], "task": "key-x"}], "A task is unknown"),
        (outcomes("alpha", "PF", id="same"), "An ID is in conflict"),
        (outcomes("alpha", "P") * 3, "A task has too many attempts"),
        (outcomes("alpha", "PPP") * 2, "The file is past a limit"),
        ([{"profile": "alpha", "task": "key-1", "answer": "4"}], "An attempt has no verdict"),
        ([{**PASSES[0], "outcome": "maybe"}], "The file cannot be read as it is"),
        ([{**PASSES[0], "outcome": "x, profile: y"}], "The file cannot be read as it is"),
    ],
)
def test_each_kind_of_error_comes_with_advice(client, sam, monkeypatch, rows, title):
    make_suite(rules={"max_attempts": 2})
    monkeypatch.setenv("HELDOUT_MAX_ATTEMPTS", "5")
    upload = submit(sam, rows, dry_run=True)
    response = client.get(url(upload))
    assert texts(html_of(response), ".advice h3") == [title]
    assert "key-3" not in response.text
    assert "passed its check" in main_text(client.post(url(upload, "upload_confirm")), 400)


def test_every_code_has_advice_and_is_in_the_manual():
    manual = (RESOURCES / "docs/api.md").read_text()
    assert [code for code in Code if code not in ADVICE or f"| `{code}` |" not in manual] == []


def test_scripts_get_the_faults_beside_the_texts_until_a_purge(sam):
    upload = submit(sam, [{**PASSES[0], "task": "key-x"}] * 2)
    document = upload_document(upload).model_dump(mode="json")
    message = "'key-x' is not a task of this suite"
    assert document["errors"][1] == f"row 1, task: {message} (2 times, also at row 2)"
    assert document["faults"] == [
        {"code": "unknown_task", "place": "row 1", "field": "task", "message": message}
        | {"count": 2, "also_at": ["row 2"], "refers_to": ""}
    ]
    purge_artifact(upload.artifact, None, "It held a key.")
    upload.refresh_from_db()
    assert [fault["code"] for fault in upload.faults] == ["purged"]


def test_a_reviewers_reason_is_shown(client, sam):
    review.reject(upload := submit(sam, PASSES), make_admin(), "Too good")
    assert "Too good An admin declined it" in main_text(client.get(url(upload)))


def test_the_example_file_is_valid_and_says_that_it_is_made_up(client, db):
    make_suite(tasks=[f"made-up-task-{letter}" for letter in "abc"])
    content = client.get(reverse("example_file")).content
    assert b"Made-up" in content
    publish(content, filename="example.csv")
    assert (newest().added, newest().warnings) == (3, [])


def test_bad_forms_store_nothing(client, sam, version):
    assert "empty" in main_text(send(client, version, b""), 400)
    assert "no uploads from you" in main_text(send(client, make_suite("other"), PASSES), 400)
    assert "Choose a file" in main_text(client.post("/submit/", {"version": version.pk}), 400)
    assert not Upload.objects.exists()


def test_over_quota_says_when_to_come_back(client, sam, version, monkeypatch):
    monkeypatch.setenv("HELDOUT_MAX_DAILY_UPLOADS", "1")
    send(client, version, PASSES)
    retried = client.post(url(newest(), "upload_retry"), {"profile_0": "alpha"})
    for response in (send(client, version, PASSES), retried):
        assert "Try again after" in main_text(response, 429)
        assert int(response["Retry-After"]) > 0


@pytest.mark.parametrize(("code", "status"), [(errno.ENOSPC, 507), (errno.EACCES, 503)])
def test_a_broken_store_is_the_sites_fault(client, sam, version, monkeypatch, code, status):
    def fail(*_):
        raise OSError(code, "Out of order")

    monkeypatch.setattr(AtomicFileStorage, "exists", fail)
    assert "The fault is the site's" in main_text(send(client, version, PASSES), status)
    assert not Upload.objects.exists()


def test_an_artifact_is_for_its_submitter_and_admins(client, sam):
    upload = submit(sam, outcomes("alpha", "FPF"), filename='a"<b>.html', dry_run=True)
    download = url(upload, "upload_artifact")
    for user in (sam, admin := make_admin()):
        client.force_login(user)
        response = client.get(download)
        assert response.getvalue() == json_lines(outcomes("alpha", "FPF"))
        assert response["Content-Disposition"].startswith("attachment")
        assert response["Content-Type"] == "application/octet-stream"
    assert "Confirm" not in main_text(client.get(url(upload)))
    assert client.post(url(upload, "upload_confirm")).status_code == 404

    reviewer = make_user("reviewer")
    reviewer.is_staff = True
    reviewer.save()
    reviewer.user_permissions.add(Permission.objects.get(codename="change_upload"))
    client.force_login(reviewer)
    assert (client.get(url(upload)).status_code, client.get(download).status_code) == (200, 403)

    client.force_login(make_user("rival", "demo"))
    for name in ("upload", "upload_status", "upload_artifact"):
        assert client.get(url(upload, name)).status_code == 404
    client.logout()
    assert client.get(download).status_code == 404

    purge_artifact(upload.artifact, admin, "A key")
    client.force_login(sam)
    assert "held a secret" in main_text(client.get(download), 410)
    assert "The file held a secret" in main_text(client.get(url(upload)))


@pytest.mark.parametrize(("redis", "wakes"), [("", 1), ("redis://unused", 0)])
def test_watching_wakes_the_job_only_without_redis(
    client, sam, settings, monkeypatch, redis, wakes
):
    calls = []
    settings.REDIS_URL = redis
    monkeypatch.setattr(jobs, "wake", lambda: calls.append(1))
    upload = offer(sam, PASSES, dry_run=True).upload
    assert 'http-equiv="refresh"' in client.get(url(upload)).text
    assert 'http-equiv="refresh"' not in client.get(url(settled(upload))).text
    assert len(calls) == wakes


def test_the_list_is_paged_and_ones_own(client, sam, django_assert_max_num_queries):
    offer(make_user("rival", "demo"), PASSES, filename="rival")
    for n in range(27):
        offer(sam, PASSES, filename=f"file-{n}", dry_run=True)
    with django_assert_max_num_queries(4):
        first = html_of(client.get(reverse("uploads")))
    assert len(first.css("tbody tr")) == 25
    last = html_of(client.get(reverse("uploads"), {"page": 2}))
    assert texts(last, "tbody th") == ["file-1", "file-0"]


def test_a_table_with_unknown_columns_is_checked_again_with_chosen_ones(client, sam, version):
    send(client, version, b"Case,profile,Marks\nkey-1,alpha,10\nkey-2,alpha,4\n")
    rejected = newest()
    assert "Its columns are 'Case', 'profile', 'Marks'" in main_text(client.get(url(rejected)))
    client.post(
        url(rejected, "upload_retry"), {"columns": "task=Case\r\nscore=Marks", "scale": "10"}
    )
    assert texts(html_of(client.get(url(newest()))), ".change tbody tr")[0].endswith("1/2")


def test_the_form_starts_on_the_version_that_was_meant_and_assumes_no_draft(db, client):
    versions = [make_suite("plums"), make_suite("plums", version="2", visibility="private")]
    make_profile("plum")

    def options(address):
        found = html_of(client.get(address)).css("#id_version option")
        return [(each.text(), "selected" in each.attrs) for each in found]

    client.force_login(make_user("kim", "plums"))
    assert options("/submit/") == [
        ("Choose a suite and version", True),
        ("Private: Demo (plums, version 2)", False),
        ("Demo (plums, version 1)", False),
    ]
    client.force_login(make_admin("owner"))
    for version in versions:
        links = html_of(client.get(page_url(version))).css("a[href^='/submit/?']")
        (chosen,) = (name for name, is_chosen in options(links[0].attrs["href"]) if is_chosen)
        assert str(version) in chosen
