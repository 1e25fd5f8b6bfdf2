"""Who stands behind each row, and the journal in public."""

import pytest

from leaderboard.boards import history
from runs.corrections import redaction
from runs.ledger.verifying import verify
from runs.models import JournalLine, Profile, Upload
from runs.profiles.registry import retire_profile
from runs.uploads import review
from tests.factories import make_profile, make_suite, make_user, outcomes, publish, submit
from tests.pages.reading import main_text

pytestmark = pytest.mark.django_db


@pytest.fixture
def upload():
    """Revision 1 is the operator's run, and revision 2 this submitter's."""
    make_suite()
    make_profile(harness="Loop sk-leaked", settings={"mode": "sk-leaked"}, tools=["sk-leaked"])
    publish(outcomes("alpha", "PPF"))
    return submit(make_user("sam", "demo", trusted=True), outcomes("alpha", "PFF"))


def provenance(client, query=""):
    (row,) = client.get(f"/api/v1/boards/demo?{query}").json()["rows"]
    return row["submitters"], row["runs"], row["verification"]


def test_a_row_says_who_submitted_it_and_whether_it_is_verified(client, upload):
    assert "partly run by the owner, else self-reported, by sam" in main_text(
        client.get("/boards/demo/")
    )
    verify(upload, None)
    assert "else verified, by sam" in main_text(client.get("/boards/demo/"))
    verify(Upload.objects.earliest("pk"), None)
    review.withdraw(upload, None, "Wrong mock.")

    assert [provenance(client, f"revision={revision}") for revision in range(2, 6)] == [
        (["operator", "sam"], 2, "self_reported"),
        (["operator", "sam"], 2, "partly_verified"),
        (["operator", "sam"], 2, "verified"),
        (["operator"], 1, "verified"),
    ]


def test_the_history_puts_every_kind_of_change_into_words(client, upload):
    verify(upload, None)
    redaction.purge_artifact(upload.artifact, None, "It held a key.")
    review.withdraw(upload, None, "It ran with sk-leaked.")
    redaction.redact_reason(JournalLine.objects.last(), None, "It <b>quoted</b> a key.")
    redaction.redact_profile(Profile.objects.get(), ["harness"], None, "A key.")
    retire_profile("alpha")
    make_suite(summary="Mended.")

    text = main_text(client.get("/boards/demo/history/"))
    for sentence in (
        "Version 1 opened with 3 tasks.",
        "Published 3 attempts from the site’s owner, for Model alpha / via [redacted].",
        "Verified 1 run from sam, for Model alpha",
        "Deleted the private file behind an upload from sam.",
        "Withdrew 3 attempts from sam, for Model alpha / via [redacted]. [redacted]",
        "Redacted the reason given for revision 5. It <b>quoted</b> a key.",
        "Redacted the harness of the profile Model alpha",
        "Retired the profile Model alpha",
        "Updated the version’s summary.",
    ):
        assert sentence in text
    events = client.get("/api/v1/boards/demo/history").json()["events"]
    assert [event["revision"] for event in events] == list(range(9, -1, -1))


def test_redacted_fields_leave_every_page_and_earlier_revisions_too(client, upload):
    pages = ["/", "/profiles/alpha/", "/boards/demo/?revision=1", "/api/v1/boards/demo?revision=1"]
    assert all(b"sk-leaked" in client.get(page).content for page in pages)
    redaction.redact_profile(
        Profile.objects.get(), ["harness", "tools", "settings"], None, "A key."
    )
    assert not any(b"sk-leaked" in client.get(page).content for page in pages)
    assert main_text(client.get("/profiles/alpha/")).count("[redacted]") >= 3


def test_a_long_history_has_pages(client, upload, monkeypatch):
    monkeypatch.setattr(history, "EVENTS_PER_PAGE", 2)
    pages = [client.get(f"/api/v1/boards/demo/history?page={page}").json() for page in (1, 2)]
    assert [[event["revision"] for event in page["events"]] for page in pages] == [[2, 1], [0]]
    assert "Its last is 2" in main_text(client.get("/boards/demo/history/?page=3"), 404)
