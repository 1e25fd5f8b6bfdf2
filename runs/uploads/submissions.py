"""Receives a submitter's upload. It is stored first, and read later by a job."""

import math
from dataclasses import replace
from datetime import timedelta
from typing import IO, NamedTuple

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from heldout.boards.notation import day
from heldout.faults import Refused, counted
from heldout.formats.options import Options
from heldout.limits import Limits
from runs.access.grants import check_may_upload
from runs.artifacts.storage import check_not_purged, describe_artifact, save_artifact, stored_ahead
from runs.models import Artifact, Upload
from runs.uploads import jobs
from runs.uploads.drafts import draft_upload, earlier_upload
from tasks.lookup import check_open
from tasks.models import Suite, SuiteVersion

Status = Upload.Status
QUOTA_PERIOD = timedelta(days=1)


class OverQuota(Refused):
    def __init__(self, message: str, retry_after: int) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Received(NamedTuple):
    upload: Upload
    # Whether `upload` is an earlier one, which made the same offer.
    repeated: bool


def receive(
    user: User,
    version: SuiteVersion,
    file: IO[bytes],
    filename: str,
    options: Options,
    *,
    dry_run: bool = False,
) -> Received:
    """Once this returns, the bytes and the upload are safely stored."""
    artifact = describe_artifact(file)
    draft = draft_upload(version, artifact, filename, options, user)
    draft.dry_run = dry_run
    # Looked at twice: a refused upload stores no bytes, and no lock is held while they are stored.
    if earlier := _admit(draft, user):
        return Received(earlier, True)
    with stored_ahead(artifact, file):
        return _queue(draft, artifact, user, file)


def try_again(upload: Upload, user: User, options: Options) -> Received:
    """A dry run of the same artifact with other options, such as a mapping."""
    draft = draft_upload(upload.version, upload.artifact, upload.filename, options, user)
    draft.dry_run = True
    # Choosing profiles for the first time tells nothing new of the tasks, so it takes no quota.
    earlier = Options(**upload.options)
    is_first_choice = upload.needs_profiles and not earlier.mapping
    if is_first_choice and replace(options, profile=earlier.profile, mapping={}) == earlier:
        return _go_on(upload, draft, user)
    return _queue(draft, upload.artifact, user)


@transaction.atomic
def _go_on(upload: Upload, draft: Upload, user: User) -> Received:
    _lock_submitter(user)
    _check_target(upload, user)
    upload.refresh_from_db()
    if upload.needs_profiles:
        upload.options, upload.offer, upload.errors, upload.faults = (
            draft.options,
            draft.offer,
            [],
            [],
        )
        requeue(upload)
    return Received(upload, False)


@transaction.atomic
def answer(upload: Upload, user: User, *, same_run: bool) -> None:
    """Says whether the file is a copy of the uploads that it resembles. That takes no quota."""
    _lock_submitter(user)
    _check_target(upload, user)
    upload.refresh_from_db()
    if not upload.needs_answer:
        return
    options = Options(**upload.options)
    if same_run:
        options = replace(options, same_run=True, run="")
    else:
        options = replace(options, other_than=sorted({*options.other_than, *upload.resembles}))
    draft = draft_upload(upload.version, upload.artifact, upload.filename, options, user)
    upload.options, upload.offer = draft.options, draft.offer
    upload.errors, upload.faults, upload.obstacle, upload.resembles = [], [], [], []
    # Its sender has not seen what it would now add.
    upload.dry_run, upload.reviewer = True, None
    requeue(upload)


@transaction.atomic
def confirm(upload: Upload, user: User) -> Received:
    """Submit a dry run for real. It stays the same upload, and so counts once for the quota."""
    _lock_submitter(user)
    upload = user.uploads.get(pk=upload.pk)
    if not upload.dry_run:
        return Received(upload, True)
    if upload.status != Status.CHECKED:
        raise Refused("Only an upload that has passed its check can be submitted.")
    _check_target(upload, user)
    if earlier := earlier_upload(upload):
        return Received(earlier, True)
    if upload.obstacle:
        raise Refused(" ".join(["This upload cannot be submitted now.", *upload.obstacle]))
    upload.dry_run, upload.submitted_at = False, timezone.now()
    requeue(upload)
    return Received(upload, False)


def requeue(upload: Upload) -> None:
    upload.status, upload.tries, upload.due_at = Status.RECEIVED, 0, timezone.now()
    upload.save()
    transaction.on_commit(jobs.wake)


def ask_to_withdraw(upload: Upload, user: User, reason: str) -> None:
    """Only an admin withdraws, so that nobody can hide a bad run."""
    if not reason.strip():
        raise Refused("Say why the upload should be withdrawn.")
    published = user.uploads.filter(pk=upload.pk, status=Status.PUBLISHED)
    asked = {"withdrawal_request": reason.strip(), "withdrawal_declined_at": None}
    if not (any(each.holds_attempts for each in published) and published.update(**asked)):
        raise Refused("Only an upload of yours with attempts on the board can be withdrawn.")


@transaction.atomic
def _queue(
    draft: Upload, artifact: Artifact, user: User, file: IO[bytes] | None = None
) -> Received:
    _lock_submitter(user)
    if earlier := _admit(draft, user):
        return Received(earlier, True)
    save_artifact(artifact, file)
    draft.save()
    transaction.on_commit(jobs.wake)
    return Received(draft, False)


def _lock_submitter(user: User) -> None:
    """One submitter's uploads take turns, which keeps repeats and the quota exact."""
    User.objects.select_for_update(no_key=True).get(pk=user.pk)


def _admit(draft: Upload, user: User) -> Upload | None:
    """The earlier upload that the draft repeats, if any. Raises if it may not be made."""
    _check_target(draft, user)
    if not draft.dry_run and (earlier := earlier_upload(draft)):
        return earlier
    check_not_purged(draft.artifact_id)
    _check_quota(user, draft.version.suite)
    return None


def _check_target(upload: Upload, user: User) -> None:
    check_may_upload(user, upload.version.suite)
    check_open(upload.version)


def _check_quota(user: User, suite: Suite) -> None:
    limits, now = Limits.from_environment(), timezone.now()
    recent = user.uploads.filter(
        version__suite=suite, created_at__gt=now - QUOTA_PERIOD, site_at_fault=False
    )
    times = list(recent.order_by("-created_at").values_list("created_at", flat=True))
    if len(times) >= limits.daily_uploads:
        blocking = times[limits.daily_uploads - 1] if limits.daily_uploads else now
        free_at = blocking + QUOTA_PERIOD
        raise OverQuota(
            f"You have reached the limit of {counted(limits.daily_uploads, 'upload')} a day to "
            f"{suite}. Try again after {free_at:%H:%M} UTC on {day(free_at)}.",
            math.ceil((free_at - now).total_seconds()),
        )
