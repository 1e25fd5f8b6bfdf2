"""What an admin decides about an upload: approve, reject or withdraw."""

from itertools import groupby

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import CharField, F, Q, Sum
from django.db.models.functions import Cast
from django.utils import timezone

from heldout.faults import Code, Refused
from runs import journal
from runs.ledger.earlier_releases import recover_holdings
from runs.ledger.loading import entries_held_by
from runs.ledger.proposals import replace_proposals
from runs.ledger.withdrawing import _sent_to_other_versions, _withdraw_in
from runs.models import JournalLine, Upload
from runs.models.uploads import rejection
from runs.uploads.submissions import requeue
from runs.uploads.waiting import refresh

Status = Upload.Status


def approve(upload: Upload, reviewer: User) -> None:
    """A job then publishes it, or sends it back if its grades have changed or it is refused."""
    refresh(upload := Upload.objects.get(pk=upload.pk))
    if upload.obstacle and upload.status == Status.IN_REVIEW:
        raise Refused("\n".join(["This upload cannot be published now.", *upload.obstacle]))
    with transaction.atomic():
        upload = _locked(upload, Status.IN_REVIEW)
        upload.reviewer = reviewer
        requeue(upload)


@transaction.atomic
def reject(upload: Upload, reviewer: User, reason: str) -> None:
    """The reason is for the submitter, and is not public."""
    upload = _locked(upload, Status.IN_REVIEW)
    refusal = Refused(f"Rejected in review: {journal.required_reason(reason)}", code=Code.DECLINED)
    Upload.objects.filter(pk=upload.pk).update(reviewer=reviewer, **rejection(refusal))
    replace_proposals(upload, [])


@transaction.atomic
def withdraw(upload: Upload, actor: User | None, reason: str) -> JournalLine:
    """Take off the board the attempts that no other upload holds. Earlier revisions keep them."""
    reason = journal.required_reason(reason)
    upload = _locked(upload, Status.PUBLISHED)
    suite = journal.lock_version(upload.version_id).suite
    recover_holdings(upload.version.uploads.all())
    elsewhere = tuple(_sent_to_other_versions(upload))
    lines = [
        _withdraw_in(journal.lock_version(version), list(some), upload, actor, reason)
        for version, some in groupby(entries_held_by(upload), lambda entry: entry.version_id)
    ]
    if not lines:
        raise Refused("This upload has no attempts on the board, so there is nothing to withdraw.")
    upload.status = Status.WITHDRAWN
    upload.save(update_fields=["status"])
    _release_offers(suite.pk)
    lines[0].warnings = (*(each for line in lines for each in line.warnings), *elsewhere)
    return lines[0]


def _release_offers(suite_id: int) -> None:
    """An upload that skipped attempts which it does not hold may be sent again, to bring those."""
    published = Upload.objects.filter(version__suite=suite_id, status=Status.PUBLISHED)
    own = Q(holdings__entry__version=F("version"))
    held = published.annotate(held=Sum("holdings__size", filter=own, default=0))
    lacking = held.filter(held__lt=F("skipped")).values("pk")
    Upload.objects.filter(pk__in=lacking).update(offer=Cast("public_id", CharField()))


def decline_withdrawal(upload: Upload, reason: str = "") -> None:
    """The reason is for the submitter, and is not public."""
    Upload.objects.filter(pk=upload.pk).update(
        withdrawal_request="",
        withdrawal_declined_at=timezone.now(),
        why_not_withdrawn=reason and journal.required_reason(reason),
    )


def _locked(upload: Upload, expected: Status) -> Upload:
    upload = Upload.objects.select_for_update(no_key=True).get(pk=upload.pk)
    if upload.status != expected:
        now = upload.get_status_display().lower()
        raise Refused(f"This upload is {now}, and not {expected.label.lower()}.")
    return upload
