"""What an admin decides about an upload: approve, reject or withdraw."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import CharField, F, Q, Sum
from django.db.models.functions import Cast
from django.utils import timezone

from heldout.faults import Code, Refused, first_of
from runs import journal
from runs.ledger.proposals import replace_proposals
from runs.ledger.withdrawing import withdraw_upload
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


def hold_board_for(upload: Upload, expected: Status) -> None:
    """Until the transaction ends, nothing else changes the rows that the upload's preview shows.

    Refuses if an upload to one of those rows is on its way, since no preview has that one yet.
    """
    _locked(upload, expected)
    suite = journal.lock_suite(upload.version.suite_id)
    unfinished = (Status.RECEIVED, Status.PROCESSING)
    for other in Upload.objects.filter(version__suite=suite, dry_run=False, status__in=unfinished):
        if shared := sorted({*other.profile_ids} & {*upload.profile_ids}):
            raise Refused(
                f"Another upload to {first_of(shared, 3)} is being published just now, which "
                "changes what this one would do. Look at it again in a moment."
            )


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
    line = withdraw_upload(upload, actor, reason)
    upload.status = Status.WITHDRAWN
    upload.save(update_fields=["status"])
    _release_offers(line.suite_id)
    return line


def _release_offers(suite_id: int) -> None:
    """Lets an upload be sent again if it skipped attempts that a withdrawal may have removed."""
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
