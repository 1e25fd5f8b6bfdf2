"""What an admin decides about uploads, their runs and their artifacts."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.http import FileResponse

from heldout.faults import Refused, counted, first_of
from leaderboard.admin.actions import (
    Action,
    Done,
    PrivateReason,
    PublicNote,
    PublicReason,
    reason_field,
)
from leaderboard.admin.correcting import Correction, saved
from leaderboard.boards.preview import digest_of, preview_for_staff
from runs.artifacts.storage import open_bytes
from runs.corrections import redaction
from runs.corrections.replacement import read_replacement, regrade_upload
from runs.ledger.verifying import Verified, has_any_to_verify, verify
from runs.models import JournalLine, Run, SupportingFile, Upload
from runs.uploads import review
from runs.uploads.waiting import refresh
from tasks.models import SuiteVersion

Status = Upload.Status
VERIFYING = (
    "Tells visitors that you have checked these results, for instance by reading the transcripts "
    "or running them again. The board then says “verified” instead of “self-reported”.",
    "The mark is on the attempts, whichever upload brought them first. It cannot be taken back, "
    "and stays for as long as they are on the board.",
)


class ApprovalForm(forms.Form):
    shown = forms.CharField(required=False, widget=forms.HiddenInput)


class Approve(Action[Upload]):
    name, label, tone = "approve", "Approve", "primary"
    effect = (
        "Its attempts are published under the submitter's name. After that they can be withdrawn, "
        "but not erased.",
    )

    def applies(self) -> bool:
        if self.subject.status == Status.IN_REVIEW:
            refresh(self.subject)
        return self.subject.status == Status.IN_REVIEW and not self.subject.obstacle

    def make_form(self, *submitted: Any) -> forms.Form:
        """The hidden field always holds the current preview's digest, never the posted one."""
        shown = digest_of(self.subject, preview_for_staff(self.subject, self.actor))
        self.has_changed = self.request.POST.get("shown", shown) != shown
        return ApprovalForm({"shown": shown} if submitted else None, initial={"shown": shown})

    def perform(self, form: ApprovalForm) -> Done:
        if self.has_changed:
            raise Refused("The board has changed since you opened this page. Look at it again.")
        review.approve(self.subject, self.actor)
        return Done(
            "Approved. It is published as soon as the file has been read again. If its grades or "
            "the suite's rules change before then, it returns to review."
        )


class Reject(Action[Upload]):
    name, label, tone = "reject", "Reject", "danger"
    effect = ("Nothing becomes public. The submitter may fix the file and send it again.",)
    form_class = PrivateReason

    def applies(self) -> bool:
        return self.subject.status == Status.IN_REVIEW

    def perform(self, form: PrivateReason) -> Done:
        review.reject(self.subject, self.actor, form.cleaned_data["reason"])
        return Done("Rejected. The submitter sees your reason on the upload's page.")


class VerifyUpload(Action[Upload]):
    name, label, effect = "verify", "Mark runs verified", VERIFYING
    form_class = PublicNote

    def applies(self) -> bool:
        return has_any_to_verify(self.subject)

    def perform(self, form: PublicNote) -> Done:
        return _verified(verify(self.subject, self.actor, **form.cleaned_data))


class VerifyRun(Action[Run]):
    name, label, effect = "verify", "Mark verified", VERIFYING
    form_class = PublicNote

    def applies(self) -> bool:
        return self.subject.verified_since is None and self.subject.until is None

    def perform(self, form: PublicNote) -> Done:
        run = self.subject
        return _verified(verify(run.upload, self.actor, only=run, **form.cleaned_data))


class UploadCorrection(Correction[Upload]):
    @property
    def version(self) -> SuiteVersion:
        return self.subject.version

    def applies(self) -> bool:
        return self.subject.holds_attempts


class ReplacementForm(PublicReason):
    file = forms.FileField(label="Replacement artifact")
    field_order = ("file", "reason")


class Regrade(UploadCorrection):
    name, label, tone = "regrade", "Regrade from a file", "plain"
    effect = (
        "For a grader that was wrong. The file holds the same attempts with new verdicts, in any "
        "format that the site reads. Attempts that it leaves out, and all measures, stay.",
    )
    form_class = ReplacementForm

    @contextmanager
    def prepared(self, fields: dict[str, Any]) -> Iterator[dict[str, Any]]:
        with saved(fields["file"]) as path, read_replacement(self.subject, path) as source:
            yield fields | {"file": source}

    def correct(self, **given: Any) -> JournalLine:
        return regrade_upload(self.subject, given["file"], self.actor, given["reason"])


class Withdraw(UploadCorrection):
    name, label = "withdraw", "Withdraw"
    effect = (
        "Takes this upload's attempts off the board, but for those that another upload holds too. "
        "Links to earlier revisions still show them, and the history says that you withdrew them "
        "and why. This cannot be undone.",
    )

    def correct(self, **given: Any) -> JournalLine:
        return review.withdraw(self.subject, self.actor, given["reason"])


class PrivateNote(forms.Form):
    reason = reason_field(
        "Reason", "Optional. Only the submitter and the admins see it.", required=False
    )


class DeclineWithdrawal(Action[Upload]):
    name, label = "decline_withdrawal", "Decline the request"
    effect = (
        "The attempts stay on the board, and the submitter is told so. Nothing is made public.",
    )
    form_class = PrivateNote

    def applies(self) -> bool:
        return self.subject.status == Status.PUBLISHED and bool(self.subject.withdrawal_request)

    def perform(self, form: forms.Form) -> Done:
        review.decline_withdrawal(self.subject, form.cleaned_data["reason"])
        return Done("Declined. The upload stays on the board.")


class Download(Action[Upload | SupportingFile]):
    name, label = "download", "Download artifact"
    effect = (
        "You get the file exactly as it was sent. It may hold prompts and answers, so keep it "
        "private, and open it with the care due to a stranger's file. The download is logged.",
    )
    also_needs = ("tasks.view_prompt",)

    def applies(self) -> bool:
        return self.subject.artifact.purged_at is None

    def perform(self, form: forms.Form) -> Done:
        response = FileResponse(
            open_bytes(self.subject.artifact),
            as_attachment=True,
            filename="".join(filter(str.isprintable, self.subject.filename)),
            content_type="application/octet-stream",
        )
        return Done("", response=response)


class Purge(Action[Upload | SupportingFile]):
    name, label, tone = "purge", "Purge artifact", "danger"
    effect = (
        "For a file that holds a secret. Deletes it for good, with the errors and warnings of "
        "every upload of the same bytes. Those not yet published are rejected.",
        "Published attempts stay on the board, whose history records the purge with your reason. "
        "They keep their answers until you redact those.",
        "Another upload of the same run keeps its own file and traces. Backups and earlier "
        "downloads keep this file, so replace the secret too.",
    )
    form_class = PublicReason
    also_needs = ("runs.delete_artifact",)

    def applies(self) -> bool:
        return self.subject.artifact.purged_at is None

    def perform(self, form: PublicReason) -> Done:
        redaction.purge_artifact(self.subject.artifact, self.actor, form.cleaned_data["reason"])
        return Done("The artifact is purged.")


def _verified(done: Verified) -> Done:
    if not done.runs:
        raise Refused("No run here is left to verify.")
    if done.rest_in:
        return Done(
            f"Marked a part of {counted(done.runs, 'run')} verified. The board says “partly "
            f"verified” until you verify the rest, in {first_of(map(str, done.rest_in), 3)}."
        )
    return Done(f"Marked {counted(done.runs, 'run')} verified.")
