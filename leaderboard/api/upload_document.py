"""An upload as its owner's scripts see it."""

from uuid import UUID

from ninja import Field, Schema

from heldout.faults import Code
from leaderboard.boards.preview import preview_for_submitter
from runs.models import JournalLine, Upload

Status = Upload.Status
Action = JournalLine.Action


class ProfilePreview(Schema):
    """The upload's new attempts for one profile, by themselves."""

    profile: str
    attempts: int
    tasks: int = Field(description="Tasks with an attempt that counts.")
    rate: float | None
    interval: tuple[float, float] | None


class UploadFault(Schema):
    code: Code
    place: str = Field(description="Such as `row 7`. Empty for a fault of the whole upload.")
    field: str
    message: str = Field(description="Its wording may change.")
    count: int = Field(description="How often the file has this fault.")
    also_at: list[str] = Field(description="The next few places that have it.")
    refers_to: str = Field(description="A second place that the message names, if any.")


class UploadDocument(Schema):
    id: UUID
    status: Status = Field(description="Ask again while it is `received` or `processing`.")
    errors: list[str] = Field(description="Why it was rejected.")
    faults: list[UploadFault] = Field(description="The same as values, for scripts.")
    warnings: list[str]
    suite: str
    version: str
    private: bool = Field(description="Whether that version is not yet shown to visitors.")
    format: str | None = Field(description="Null until the file has been recognised.")
    added: int = Field(description="Attempts that it added to the board, or would add.")
    skipped: int = Field(description="Attempts that were on the board already.")
    filled: int = Field(description="Of those, the ones whose unknown values it fills in.")
    dry_run: bool
    revision: int | None = Field(description="The revision that published its attempts.")
    why_review: str | None = Field(description="Why it waits for an admin, or would have to.")
    obstacle: list[str] = Field(description="Why a waiting upload could not be published now.")
    preview: list[ProfilePreview] = Field(description="Empty unless `checked` or `in_review`.")


def upload_document(upload: Upload) -> UploadDocument:
    # First, since it brings the counts up to date.
    previews = _previews(upload) if upload.is_waiting else []
    return UploadDocument(
        id=upload.public_id,
        status=Status(upload.status),
        errors=upload.errors,
        faults=upload.faults,
        warnings=upload.warnings,
        suite=upload.version.suite.slug,
        version=upload.version.label,
        private=upload.version.visibility == "private",
        format=upload.format or None,
        added=upload.added,
        skipped=upload.skipped,
        filled=upload.filled,
        dry_run=upload.dry_run,
        revision=None if upload.is_unfinished else _revision(upload),
        why_review=upload.why_review if upload.is_waiting and upload.why_review else None,
        obstacle=upload.obstacle,
        preview=previews,
    )


def _revision(upload: Upload) -> int | None:
    lines = upload.journal.filter(action__in=[Action.PUBLISHED, Action.FILLED_IN])
    return lines.values_list("revision", flat=True).first()


def _previews(upload: Upload) -> list[ProfilePreview]:
    preview = preview_for_submitter(upload)
    rows = [change.alone for change in preview.changes if change.alone] if preview else []
    return [
        ProfilePreview(
            profile=row.profile.id,
            attempts=row.attempts,
            tasks=row.tasks,
            rate=row.rate,
            interval=row.interval,
        )
        for row in rows
    ]
