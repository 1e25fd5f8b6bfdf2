"""What an admin decides about uploads, their runs and their files."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from django import forms
from django.contrib.auth.models import User
from django.core.files.uploadedfile import UploadedFile
from django.db.models import Q
from django.http import FileResponse

from heldout.faults import Refused, counted, first_of
from leaderboard.actions.action import Action, Call, Done, Preview, correct
from leaderboard.actions.fields import PrivateNote, PrivateReason, PublicNote, PublicReason, saved
from leaderboard.boards.preview import digest_of, preview_for_staff
from runs.artifacts.evidence_files import EvidenceFile
from runs.artifacts.storage import open_bytes
from runs.corrections.redaction import purge_artifact
from runs.corrections.replacement import read_replacement, regrade_upload
from runs.ledger.verifying import Verified, has_any_to_verify, verify
from runs.models import Run, SupportingFile, Upload
from runs.uploads.review import approve, decline_withdrawal, hold_board_for, reject, withdraw
from runs.uploads.waiting import refresh

Status = Upload.Status
ASKED_TO_WITHDRAW = Q(status=Status.PUBLISHED) & ~Q(withdrawal_request="")
_CHANGE = ["runs.change_upload"]
_NOT_PURGED = Q(artifact__purged_at=None)
_VERIFYING = [
    "Tells visitors that you have checked these results, for instance by reading the transcripts "
    "or running them again. The board then says “verified” instead of “self-reported”.",
    "The mark is on the attempts, whichever upload brought them first. It cannot be taken back, "
    "and stays for as long as they are on the board.",
]


def review_token(upload: Upload, reviewer: User) -> str:
    """A hash of what the review page shows. The page sends it back as `shown`."""
    return digest_of(upload, preview_for_staff(upload, reviewer))


def _can_be_published(upload: Upload) -> bool:
    if upload.status == Status.IN_REVIEW:
        refresh(upload)
    return upload.status == Status.IN_REVIEW and not upload.obstacle


@Action(
    "approve",
    "Approve",
    effect=[
        "Its attempts are published under the submitter's name. After that they can be withdrawn, "
        "but not erased."
    ],
    rights=_CHANGE,
    applies=_can_be_published,
    tone="primary",
)
def approve_upload(call: Call, upload: Upload) -> Done:
    if call.shown is not None:
        hold_board_for(upload, Status.IN_REVIEW)
        if call.shown != review_token(upload, call.user):
            raise Refused("The board has changed since you opened this page. Look at it again.")
    approve(upload, call.user)
    return Done(
        "Approved. It is published as soon as the file has been read again. If its grades or "
        "the suite's rules change before then, it returns to review."
    )


@Action(
    "reject",
    "Reject",
    effect=["Nothing becomes public. The submitter may fix the file and send it again."],
    rights=_CHANGE,
    applies=Q(status=Status.IN_REVIEW),
    form=PrivateReason,
    tone="danger",
)
def reject_upload(call: Call, upload: Upload, reason: str) -> Done:
    reject(upload, call.user, reason)
    return Done("Rejected. The submitter sees your reason on the upload's page.")


@Action(
    "verify",
    "Mark runs verified",
    effect=_VERIFYING,
    rights=_CHANGE,
    applies=has_any_to_verify,
    form=PublicNote,
)
def verify_upload(call: Call, upload: Upload, reason: str) -> Done:
    return _verified(verify(upload, call.user, reason))


@Action(
    "verify",
    "Mark verified",
    effect=_VERIFYING,
    rights=["runs.change_run"],
    applies=Q(verified_since=None, until=None),
    form=PublicNote,
)
def verify_run(call: Call, run: Run, reason: str) -> Done:
    return _verified(verify(run.upload, call.user, reason, only=run))


def _verified(done: Verified) -> Done:
    if not done.runs:
        raise Refused("No run here is left to verify.")
    if done.rest_in:
        return Done(
            f"Marked a part of {counted(done.runs, 'run')} verified. The board says “partly "
            f"verified” until you verify the rest, in {first_of(map(str, done.rest_in), 3)}."
        )
    return Done(f"Marked {counted(done.runs, 'run')} verified.")


class ReplacementForm(PublicReason):
    file = forms.FileField(label="Replacement artifact")
    scorer = forms.CharField(required=False, help_text="If another one counts than in the upload.")
    scale = forms.CharField(label="Highest score", required=False, help_text="Such as 10, or 1..5.")


@Action(
    "regrade",
    "Regrade from a file",
    effect=[
        "For a grader that was wrong. The file holds the same attempts with new verdicts, in any "
        "format that the site reads. Attempts that it leaves out, and all measures, stay."
    ],
    rights=_CHANGE,
    applies=lambda upload: upload.holds_attempts,
    form=ReplacementForm,
    is_previewed=True,
)
def regrade(
    call: Call, upload: Upload, file: UploadedFile | EvidenceFile, reason: str, **how: str
) -> Done | Preview:
    with ExitStack() as cleanup:
        if isinstance(file, UploadedFile):
            path = cleanup.enter_context(saved(file))
            file = cleanup.enter_context(read_replacement(upload, path, **how))
        change = partial(regrade_upload, upload, file, call.actor, reason)
        return correct(call, upload.version, change)


@Action(
    "withdraw",
    "Withdraw",
    effect=[
        "Takes this upload's attempts off the board, but for those that another upload holds too. "
        "Links to earlier revisions still show them, and the history says that you withdrew them "
        "and why. This cannot be undone."
    ],
    rights=_CHANGE,
    applies=lambda upload: upload.holds_attempts,
    form=PublicReason,
    tone="danger",
    is_previewed=True,
)
def withdraw_upload(call: Call, upload: Upload, reason: str) -> Done | Preview:
    return correct(call, upload.version, partial(withdraw, upload, call.actor, reason))


@Action(
    "decline_withdrawal",
    "Decline the request",
    effect=[
        "The attempts stay on the board, and the submitter is told so. Nothing is made public."
    ],
    rights=_CHANGE,
    applies=ASKED_TO_WITHDRAW,
    form=PrivateNote,
)
def keep_upload(call: Call, upload: Upload, reason: str) -> Done:
    decline_withdrawal(upload, reason)
    return Done("Declined. The upload stays on the board.")


def as_download(file: Upload | SupportingFile) -> FileResponse:
    return FileResponse(
        open_bytes(file.artifact),
        as_attachment=True,
        filename="".join(filter(str.isprintable, file.filename)),
        content_type="application/octet-stream",
    )


@Action(
    "download",
    "Download artifact",
    effect=[
        "You get the file exactly as it was sent. It may hold prompts and answers, so keep it "
        "private, and open it with the care due to a stranger's file. The download is logged."
    ],
    rights=[*_CHANGE, "tasks.view_prompt"],
    applies=_NOT_PURGED,
)
def download(call: Call, file: Upload | SupportingFile) -> Done:
    return Done(download=as_download(file))


@Action(
    "purge",
    "Purge artifact",
    effect=[
        "For a file that holds a secret. Deletes it for good, with the errors and warnings of "
        "every upload of the same bytes. Those not yet published are rejected.",
        "Published attempts stay on the board, whose history records the purge with your reason. "
        "They keep their answers until you redact those.",
        "Another upload of the same run keeps its own file and traces. Backups and earlier "
        "downloads keep this file, so replace the secret too.",
    ],
    rights=[*_CHANGE, "runs.delete_artifact"],
    applies=_NOT_PURGED,
    form=PublicReason,
    tone="danger",
)
def purge(call: Call, file: Upload | SupportingFile, reason: str) -> Done:
    purge_artifact(file.artifact, call.actor, reason)
    return Done("The artifact is purged.")


UPLOAD_CORRECTIONS = (regrade, withdraw_upload, purge)
# The same two for the file behind a calibration or a regrade, which has a permission of its own.
SUPPORTING_FILE_ACTIONS = (
    replace(download, rights=["runs.change_supportingfile", "tasks.view_prompt"]),
    replace(purge, rights=["runs.change_supportingfile", "runs.delete_artifact"]),
)
