"""Takes one leased upload to its next resting state: checked, in review, published or rejected."""

import logging
import traceback
from contextlib import suppress

from django.db import InterfaceError, OperationalError, transaction

from heldout.faults import Code, Refused, Unavailable
from heldout.ingest.additions import grade_ahead
from heldout.ingest.staging import Stage
from runs.artifacts.storage import ArtifactGone
from runs.leases import UPLOADS, LeaseLost
from runs.ledger.destination import destination_of
from runs.ledger.proposals import replace_proposals
from runs.ledger.publishing import NeedsReview, publish, settle
from runs.models import Upload
from runs.models.uploads import faults_of, rejection
from runs.uploads.waiting import propose, reason_for_review, staged

logger = logging.getLogger(__name__)

Status = Upload.Status
MOST_TRIES = 3
INTERRUPTIONS = (LeaseLost, Unavailable, OSError, OperationalError, InterfaceError)
CAME_BACK = "It was approved, but the board changed before it could be published."
NOT_COUNTED = "Nothing was published, and the upload does not count against your quota."


def process(upload: Upload) -> None:
    try:
        _ingest_or_reject(upload)
    except INTERRUPTIONS as interruption:
        logger.warning("%s is put back after %s", upload, type(interruption).__name__)
        UPLOADS.put_back(upload)


def _ingest_or_reject(upload: Upload) -> None:
    if upload.tries > MOST_TRIES:
        message = f"Reading this file was cut short {MOST_TRIES} times, so the site gave up."
        _give_up(upload, message)
        return
    was_approved = upload.reviewer is not None
    try:
        with UPLOADS.renewed(upload), staged(upload) as stage:
            _conclude(upload, stage)
    except Refused as refusal:
        if was_approved and not isinstance(refusal, ArtifactGone):
            _return_to_review(upload, refusal)
        else:
            _reject(upload, refusal, site_at_fault=isinstance(refusal, ArtifactGone))
    except INTERRUPTIONS:
        raise
    except Exception as error:
        # Without the error's own text, which may quote the artifact.
        frames = "".join(traceback.format_tb(error.__traceback__))
        logger.error("%s failed with %s\n%s", upload, type(error).__name__, frames)
        message = "The site failed while reading this file. The fault is ours, and is logged."
        _give_up(upload, message)


def _conclude(upload: Upload, stage: Stage) -> None:
    upload.why_review = reason_for_review(upload, stage)
    is_published = not (upload.dry_run or upload.why_review) and _publish(upload, stage)
    while not is_published:
        if upload.reviewer:
            upload.reviewer, upload.why_review = None, CAME_BACK
        proposals, counts = propose(upload, stage)
        if upload.dry_run or proposals:
            with transaction.atomic():
                UPLOADS.hold(upload)
                replace_proposals(upload, proposals)
                settle(
                    upload, Status.CHECKED if upload.dry_run else Status.IN_REVIEW, stage, counts
                )
            return
        # With nothing new in it, there is nothing to review.
        is_published = _publish(upload, stage)


def _publish(upload: Upload, stage: Stage) -> bool:
    if stage.has_answers:
        grade_ahead(stage, destination_of(upload, stage))
    with suppress(NeedsReview), transaction.atomic():
        UPLOADS.hold(upload)
        replace_proposals(upload, [])
        publish(upload, stage, actor=upload.reviewer or upload.submitter)
        return True
    return False


@transaction.atomic
def _return_to_review(upload: Upload, refusal: Refused) -> None:
    """The obstacle may pass, as when a version is opened again, so the decision is an admin's."""
    if UPLOADS.leased(upload).update(
        status=Status.IN_REVIEW,
        reviewer=None,
        why_review=CAME_BACK,
        obstacle=[refusal.message, *refusal.details()],
        checked_against={},
        **faults_of(refusal),
    ):
        replace_proposals(upload, [])


def _give_up(upload: Upload, why: str) -> None:
    _reject(upload, Refused(f"{why} {NOT_COUNTED}", code=Code.TRY_AGAIN), site_at_fault=True)


@transaction.atomic
def _reject(upload: Upload, refusal: Refused, *, site_at_fault: bool) -> None:
    if UPLOADS.leased(upload).update(
        **rejection(refusal),
        site_at_fault=site_at_fault,
        format=upload.format,
        configurations=upload.configurations,
        checked_against=upload.checked_against,
    ):
        replace_proposals(upload, [])
