from datetime import timedelta

import pytest
from django.db.models import F

from heldout.faults import Refused
from heldout.formats.options import Options
from runs.access.grants import Forbidden, decline_access
from runs.ledger.proposals import proposed_cells
from runs.ledger.totals import cells_by_profile
from runs.ledger.verifying import verify
from runs.models import Artifact, Attempt, JournalLine, Proposal, Run, Upload
from runs.uploads import review
from runs.uploads.submissions import OverQuota, ask_to_withdraw, confirm, try_again
from tests.factories import make_profile, make_user, offer, outcomes, publish, settled, submit

ROWS = outcomes("alpha", "PPF")


def history():
    return list(JournalLine.objects.values_list("action", flat=True))[1:]


def test_a_trusted_upload_is_stored_first_and_then_published(trusted):
    upload = offer(trusted, ROWS).upload
    assert (upload.status, Attempt.objects.count()) == ("received", 0)
    assert (settled(upload).status, upload.added, upload.format) == ("published", 3, "jsonl")
    assert JournalLine.objects.last().actor == trusted


def test_an_untrusted_upload_waits_for_approval(sam, reviewer):
    upload = submit(sam, ROWS)
    assert (upload.status, Attempt.objects.count(), history()) == ("in_review", 0, [])
    review.approve(upload, reviewer)
    assert (settled(upload).status, Attempt.objects.count()) == ("published", 3)
    assert not Proposal.objects.exists()
    with pytest.raises(Refused, match="is published, and not in review"):
        review.approve(upload, reviewer)


def test_an_upload_to_a_rivals_profile_is_reviewed_however_trusted(trusted, sam):
    make_profile("mine", owner=trusted)
    make_profile("theirs", owner=sam)
    assert submit(trusted, outcomes("mine", "P")).status == "published"
    upload = submit(trusted, outcomes("mine", "F") + outcomes("theirs", "F"))
    assert (upload.status, Attempt.objects.count()) == ("in_review", 1)
    assert "'theirs' belongs to someone else" in upload.why_review


def test_the_preview_follows_the_board_while_the_upload_waits(sam):
    upload = submit(sam, ROWS)
    publish(outcomes("alpha", "FFF"))
    alone, merged, _ = proposed_cells(upload)
    assert alone["alpha"]["passed"].sum() == merged["alpha"]["passed"].sum() == 2
    assert (alone["alpha"]["failed"].sum(), merged["alpha"]["failed"].sum()) == (1, 4)


def test_approval_checks_afresh_against_the_board(sam, reviewer):
    upload = submit(sam, outcomes("alpha", "P", id="x"))
    publish(outcomes("alpha", "F", id="x"))
    with pytest.raises(Refused, match="already on the board"):
        review.approve(upload, reviewer)
    assert settled(upload).status == "in_review"


def test_the_same_offer_is_the_same_upload_until_it_is_rejected(sam, reviewer):
    first = submit(sam, ROWS)
    assert offer(sam, ROWS) == (first, True)
    review.reject(first, reviewer, "Wrong harness.")
    assert settled(first).errors == ["Rejected in review: Wrong harness."]
    assert offer(sam, ROWS).upload != first


def test_a_rejected_file_can_be_sent_again_once_its_profile_exists(trusted):
    rows = outcomes("beta", "PF")
    assert submit(trusted, rows).errors[0] == "results.jsonl has 2 faults."
    make_profile("beta", trusted)
    assert submit(trusted, rows).status == "published"


def test_trust_does_not_reach_a_profile_with_no_owner(trusted, reviewer):
    upload = submit(trusted, ROWS + outcomes(make_profile("beta"), "F"))
    assert (upload.status, "'beta' has no owner" in upload.why_review) == ("in_review", True)
    assert submit(reviewer, outcomes("beta", "PP")).status == "published"


def test_a_dry_run_publishes_nothing_until_it_is_confirmed(trusted):
    upload, twin = submit(trusted, ROWS, dry_run=True), submit(trusted, ROWS, dry_run=True)
    assert (upload.status, upload.added, Attempt.objects.count()) == ("checked", 3, 0)
    assert confirm(upload, trusted) == (upload, False)
    assert confirm(upload, trusted) == confirm(twin, trusted) == (upload, True)
    assert (settled(upload).status, Attempt.objects.count()) == ("published", 3)


def test_a_files_own_names_can_be_mapped_without_sending_it_again(trusted):
    first = submit(trusted, b"model,task,outcome\nPlum,key-1,passed\n", dry_run=True)
    assert first.configurations[0].pop("as_read")["name"] == "Plum"
    assert first.configurations == [
        {"name": "Plum", "model": "Plum", "harness": "", "profile": None}
    ]
    second = settled(try_again(first, trusted, Options(mapping={"Plum": "alpha"})).upload)
    assert (second.pk, second.status) == (first.pk, "checked")
    assert "The file's model is 'Plum'" in second.warnings[0]


def test_without_a_right_nothing_is_stored(sam):
    decline_access(sam.grants.get())
    for user in (sam, make_user("stranger")):
        with pytest.raises(Forbidden):
            offer(user, ROWS)
    assert not Artifact.objects.exists()


def test_the_quota_counts_dry_runs_but_not_repeats_or_our_own_faults(sam, monkeypatch):
    monkeypatch.setenv("HELDOUT_MAX_DAILY_UPLOADS", "2")
    first = offer(sam, ROWS).upload
    offer(sam, ROWS, dry_run=True)
    Upload.objects.filter(pk=first.pk).update(created_at=F("created_at") - timedelta(hours=23))
    with pytest.raises(OverQuota, match="limit of 2") as refused:
        offer(sam, outcomes("alpha", "F"))
    assert refused.value.retry_after == pytest.approx(3600, abs=300)
    assert offer(sam, ROWS).repeated

    Upload.objects.filter(pk=first.pk).update(site_at_fault=True)
    assert not offer(sam, outcomes("alpha", "F")).repeated


def test_a_withdrawal_leaves_earlier_revisions_as_they_were(version, trusted, reviewer):
    publish(outcomes("alpha", "F"))
    upload = submit(trusted, ROWS)
    before = {revision: cells_by_profile(version, revision)["alpha"] for revision in (1, 2)}
    ask_to_withdraw(upload, trusted, "It used the wrong key.")
    assert settled(upload).status == "published"

    with pytest.raises(Refused, match="reason is required"):
        review.withdraw(upload, reviewer, " ")
    review.withdraw(upload, reviewer, "Run against an old mock.")
    assert history() == ["published", "published", "withdrawn"]
    assert cells_by_profile(version, 3)["alpha"].tobytes() == before[1].tobytes()
    assert cells_by_profile(version, 2)["alpha"].tobytes() == before[2].tobytes()
    assert submit(trusted, ROWS).status == "in_review"


def test_verifying_makes_one_revision_and_only_once(trusted, reviewer):
    make_profile("beta", trusted)
    upload = submit(trusted, ROWS + outcomes("beta", "P"))
    assert [verify(upload, reviewer).runs for _ in range(2)] == [2, 0]
    assert history() == ["published", "verified"]
    assert set(Run.objects.values_list("verified_since", flat=True)) == {2}
