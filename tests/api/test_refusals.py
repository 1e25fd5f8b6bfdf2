import errno
import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError
from django.test import Client

from leaderboard.web.upload_handler import FORM_BYTES
from runs.access.tokens import revoke_token
from runs.models import Token, Upload
from tests.api.conftest import UPLOADS, client_with, send, token_for
from tests.factories import make_suite, make_user, outcomes


class Unread(io.BytesIO):
    def read(self, size=-1):
        pytest.fail("The body was read")


def announce(client, address=UPLOADS, length=10 * FORM_BYTES, **more):
    """A request whose body must not be touched."""
    body = {"wsgi.input": Unread(), "CONTENT_LENGTH": str(length)}
    return client.post(address, {"a": "b"}, **body, **more)


def assert_refused(response, status, words):
    assert response.status_code == status
    assert words in response.json()["detail"]
    assert response["Cache-Control"] == "private, no-store"
    assert not Upload.objects.exists()


def test_a_bad_token_is_refused_before_the_body_is_read(version):
    sam = make_user("sam", "demo")
    revoked = token_for(sam)
    revoke_token(Token.objects.get())
    for client, words in [
        (Client(), "Bearer"),
        (client_with("heldout_wrong"), "not valid"),
        (client_with(revoked), "revoked"),
        (client_with(token_for(sam, days=0)), "expired"),
    ]:
        response = announce(client)
        assert_refused(response, 401, words)
        assert response["WWW-Authenticate"] == "Bearer"


def test_the_right_and_the_size_are_checked_before_the_body_is_read(trusted):
    make_suite("other")
    assert_refused(announce(trusted, "/api/v1/boards/other/uploads"), 403, "not for the suite")
    assert_refused(announce(trusted, "/api/v1/boards/no%00ne/uploads"), 404, "no such suite")
    assert_refused(announce(trusted, length=2**31), 413, "HELDOUT_MAX_UPLOAD_BYTES")
    assert_refused(announce(trusted, length="", HTTP_TRANSFER_ENCODING="chunked"), 411, "Length")


def test_the_size_limit_is_exact(trusted, monkeypatch):
    monkeypatch.setenv("HELDOUT_MAX_UPLOAD_BYTES", "1000")
    assert_refused(send(trusted, b"x" * 1001), 413, "1,000 bytes")
    assert send(trusted, b"x" * 1000).status_code == 202


@pytest.mark.parametrize("address", ["/submit/", "/admin/login/", "/accounts/login/"])
@pytest.mark.parametrize("signed_in", [False, True])
def test_nobody_without_a_right_can_spool_a_large_body(db, address, signed_in):
    client = Client(enforce_csrf_checks=True)
    client.cookies["csrftoken"] = "a" * 32
    if signed_in:
        client.force_login(make_user())
    assert announce(client, address).status_code == 413


def test_a_signed_in_submitter_can_send_a_large_body(version, rf):
    request = rf.post("/", {"file": SimpleUploadedFile("a.csv", b"x" * 2 * FORM_BYTES)})
    request.user = make_user("sam", "demo")
    with request.FILES["file"] as file:
        assert (file.name, file.size) == ("a.csv", 2 * FORM_BYTES)


@pytest.mark.parametrize(
    ("fields", "status", "words"),
    [
        ({"dry_run": "perhaps"}, 422, "dry_run"),
        ({"file": "text"}, 422, "file"),
        ({"dryrun": "true"}, 400, "no field 'dryrun'"),
        ({"address": f"{UPLOADS}?dry_run=true"}, 400, "form fields"),
        ({"map": "alpha"}, 400, "NAME=PROFILE_ID"),
        ({"version": "9"}, 400, "no version '9'"),
        ({"run": "a\x00"}, 400, "run: holds a character"),
        ({"more": SimpleUploadedFile("b", b"b")}, 400, "one file"),
    ],
)
def test_bad_fields(trusted, fields, status, words):
    assert_refused(send(trusted, **fields), status, words)


@pytest.mark.parametrize("content_type", ["application/json", "multipart/form-data"])
def test_a_body_that_is_no_form(trusted, content_type):
    assert_refused(trusted.post(UPLOADS, "{}", content_type), 400, "multipart")


def test_past_the_quota_only_a_repeat_is_answered(trusted, monkeypatch):
    monkeypatch.setenv("HELDOUT_MAX_DAILY_UPLOADS", "1")
    assert [send(trusted).status_code, send(trusted).status_code] == [202, 200]
    response = send(trusted, outcomes("alpha", "F"))
    assert response.status_code == 429
    assert 86_000 < int(response["Retry-After"]) <= 86_400
    assert "the limit of 1 upload a day" in response.json()["detail"]


@pytest.mark.parametrize(
    ("target", "error", "status", "words"),
    [
        (
            "runs.artifacts.storage.AtomicFileStorage._save",
            OSError(errno.ENOSPC, "Full"),
            507,
            "Full",
        ),
        (
            "runs.artifacts.storage.AtomicFileStorage._save",
            OSError(errno.EIO, "Broken"),
            503,
            "Broken",
        ),
        (
            "leaderboard.web.upload_handler.CountingUploadHandler.receive_data_chunk",
            OSError(errno.ENOSPC, "Full"),
            507,
            "Full",
        ),
        ("runs.access.tokens.authenticate", OperationalError("secret host"), 503, "database"),
    ],
)
def test_an_outage(trusted, monkeypatch, target, error, status, words):
    def fail(*arguments, **options):
        raise error

    monkeypatch.setattr(target, fail)
    response = send(trusted, b"bytes that the store has never seen")
    assert_refused(response, status, words)
    assert b"secret" not in response.content
