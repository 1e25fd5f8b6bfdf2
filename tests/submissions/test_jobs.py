import pytest
from django.core.files.storage import default_storage
from django.utils import timezone

from runs.artifacts.storage import stored_name
from runs.leases import UPLOADS
from runs.models import Attempt, Upload
from runs.uploads.processing import MOST_TRIES, process
from tests.factories import offer, outcomes, settled, submit

ROWS = outcomes("alpha", "PPF")


def let_leases_run_out():
    Upload.objects.update(due_at=timezone.now())


def test_a_leased_upload_is_left_alone_until_its_lease_runs_out(trusted):
    upload = offer(trusted, ROWS).upload
    assert UPLOADS.claim_next() == upload
    assert settled(upload).status == "processing"
    let_leases_run_out()
    assert settled(upload).status == "published"


def test_a_worker_that_lost_its_lease_publishes_nothing(trusted):
    upload = offer(trusted, ROWS).upload
    slow = UPLOADS.claim_next()
    let_leases_run_out()
    successor = UPLOADS.claim_next()
    process(slow)
    assert not Attempt.objects.exists()
    process(successor)
    assert (settled(upload).status, Attempt.objects.count()) == ("published", 3)


def test_an_upload_that_no_worker_survives_is_given_up(trusted):
    upload = offer(trusted, ROWS).upload
    for _ in range(MOST_TRIES):
        UPLOADS.claim_next()
        let_leases_run_out()
    assert (settled(upload).status, upload.site_at_fault) == ("rejected", True)


def test_a_lost_artifact_is_our_fault_and_can_be_sent_again(trusted):
    upload = offer(trusted, ROWS).upload
    default_storage.delete(stored_name(upload.artifact))
    assert (settled(upload).status, upload.site_at_fault) == ("rejected", True)
    assert submit(trusted, ROWS).status == "published"


@pytest.mark.parametrize(
    ("error", "status"), [(KeyError("key-1"), "rejected"), (OSError("key-1"), "received")]
)
def test_a_failure_while_writing_stores_nothing_and_logs_no_private_text(
    trusted, monkeypatch, caplog, error, status
):
    def fail(*arguments):
        raise error

    monkeypatch.setattr("runs.ledger.writer.pack_cells", fail)
    upload = submit(trusted, ROWS)
    assert (upload.status, Attempt.objects.count()) == (status, 0)
    assert type(error).__name__ in caplog.text
    assert "key-1" not in caplog.text + str(upload.errors)
