import uuid
from dataclasses import asdict
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from heldout.faults import Code, Fault, Refused
from heldout.formats.options import SKIP
from heldout.ingest.asking import InDoubt
from heldout.ingest.ledger import Origin
from runs.models.leases import Leased
from runs.models.profiles import Profile
from tasks.models import SuiteVersion


class Artifact(models.Model):
    """Bytes as received, kept privately under their SHA-256."""

    sha256 = models.CharField("SHA-256", max_length=64, primary_key=True)
    size = models.PositiveBigIntegerField()
    # When an admin deleted the bytes, because they held a secret.
    purged_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.sha256[:12]


class Upload(Leased):
    """One offer of an artifact to a version. The row is also the job that reads it."""

    class Status(models.TextChoices):
        RECEIVED = "received"
        PROCESSING = "processing"
        CHECKED = "checked"
        REJECTED = "rejected"
        IN_REVIEW = "in_review"
        PUBLISHED = "published"
        WITHDRAWN = "withdrawn"

    # Names the upload in URLs, where a counter would tell how many others there are.
    public_id = models.UUIDField("ID", default=uuid.uuid4, unique=True, editable=False)
    version = models.ForeignKey(SuiteVersion, models.PROTECT, related_name="uploads")
    artifact = models.ForeignKey(Artifact, models.PROTECT, related_name="uploads")
    # None is the operator, at the command line.
    submitter = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="uploads"
    )
    filename = models.CharField(max_length=255)
    options = models.JSONField(default=dict, blank=True)
    # A hash of submitter, version, artifact and options.
    offer = models.CharField(max_length=64, editable=False)
    # Whether the site's owner ran what it holds, and did not only pass it on.
    by_owner = models.BooleanField("run by the owner", default=False)
    dry_run = models.BooleanField(default=False)
    status = models.CharField(max_length=20, choices=Status, default=Status.RECEIVED)
    format = models.CharField(max_length=100, blank=True)
    added = models.PositiveIntegerField("attempts added", default=0)
    skipped = models.PositiveIntegerField("attempts skipped", default=0)
    # How many of the skipped attempts had unknown values that this upload filled in.
    filled = models.PositiveIntegerField("attempts filled in", default=0)
    # False if it skipped attempts under a release that did not record which.
    holdings_known = models.BooleanField(default=True, editable=False)
    # Why it was rejected: as lines of text, and as the fields of each `Fault`.
    errors = models.JSONField(default=list, blank=True)
    faults = models.JSONField(default=list, blank=True)
    warnings = models.JSONField(default=list, blank=True)
    # The name, model, harness and profile, if any, of each configuration in the artifact.
    configurations = models.JSONField(default=list, blank=True)
    # By task key, where the artifact has them: the hashes of the task's files when it ran.
    task_digests = models.JSONField(default=dict, blank=True)
    # By profile, for attempts that `heldout run` made: `agent_digests` and `conditions`.
    ran_with = models.JSONField(default=dict, blank=True, editable=False)
    # Rejected through no fault of the file, and so not counted against the quota.
    site_at_fault = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    # When it stopped being a dry run. None if it was published before senders were asked whether
    # a file is a copy.
    submitted_at = models.DateTimeField(null=True, default=timezone.now, editable=False)
    # Other uploads: those with which it shares attempts, and those about which its sender is asked.
    repeats = models.JSONField(default=list, blank=True, editable=False)
    resembles = models.JSONField(default=list, blank=True, editable=False)

    # Empty for an upload that may skip review.
    why_review = models.TextField("why it needs review", blank=True)
    reviewer = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+"
    )
    # While it waits: the state of things at its last check, and why it could not be published then.
    checked_against = models.JSONField(default=dict, blank=True, editable=False)
    obstacle = models.JSONField(default=list, blank=True)
    withdrawal_request = models.TextField(blank=True)
    withdrawal_declined_at = models.DateTimeField(null=True, blank=True)
    # For the submitter, and not public.
    why_not_withdrawn = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["status", "due_at"], name="uploads_due")]
        constraints = [
            models.UniqueConstraint(
                fields=["offer"],
                condition=Q(dry_run=False) & ~Q(status__in=["rejected", "withdrawn"]),
                name="one_standing_offer",
            )
        ]

    def __str__(self) -> str:
        return f"upload {str(self.public_id)[:8]}"

    @property
    def is_unfinished(self) -> bool:
        return self.status in (self.Status.RECEIVED, self.Status.PROCESSING)

    @property
    def needs_profiles(self) -> bool:
        """A preview that waits to be told its profiles. It is not shown as rejected."""
        is_stopped = self.dry_run and self.status == self.Status.REJECTED
        return is_stopped and {fault["code"] for fault in self.faults} == {Code.NO_PROFILE}

    @property
    def needs_answer(self) -> bool:
        """Whether it waits to be told if it is a copy or a new run."""
        return bool(self.resembles) and (self.is_waiting or self.status == self.Status.REJECTED)

    @property
    def origin(self) -> Origin:
        # A dry run is later than all that has been sent, however long its preview stays open.
        sent = timezone.now() if self.dry_run else self.submitted_at
        return Origin(
            self.pk or 0,
            sent.timestamp() if sent else None,
            self.artifact_id,
            self.options.get("run", ""),
            self.options.get("same_run", False),
            self.options.get("other_than", ()),
            self.repeats,
        )

    @property
    def profile_ids(self) -> list[str]:
        return sorted({found["profile"] for found in self.configurations} - {None, SKIP})

    @property
    def state(self) -> str:
        if self.needs_answer:
            return "Needs an answer"
        return "Needs profiles" if self.needs_profiles else self.get_status_display().capitalize()

    @property
    def is_waiting(self) -> bool:
        return self.status in (self.Status.CHECKED, self.Status.IN_REVIEW)

    @property
    def is_outdated(self) -> bool:
        """Whether the board has changed since its counts were worked out."""
        revision = self.checked_against.get("revision")
        return self.is_waiting and revision != self.version.suite.revision

    @property
    def changes_board(self) -> bool:
        return bool(self.added or self.filled)

    @property
    def holds_attempts(self) -> bool:
        """Whether withdrawing it would make a difference, now or once others are withdrawn."""
        return self.status == self.Status.PUBLISHED and (
            self.added > 0 or not self.holdings_known or self.holdings.filter(size__gt=0).exists()
        )


def faults_of(refusal: Refused) -> dict[str, Any]:
    """The fields that say, as values, why an upload cannot be published."""
    faults = refusal.faults or [Fault("", "", refusal.message, refusal.code)]
    resembles = refusal.uploads if isinstance(refusal, InDoubt) else []
    return {"faults": [asdict(fault) for fault in faults], "resembles": resembles}


def rejection(refusal: Refused) -> dict[str, Any]:
    """The fields of an upload that is rejected for this reason."""
    return {
        **faults_of(refusal),
        "status": Upload.Status.REJECTED,
        "errors": [refusal.message, *refusal.details()],
        "added": 0,
        "filled": 0,
        "obstacle": [],
    }


class Proposal(models.Model):
    """The attempts that a checked or waiting upload would change in one profile. Never public."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="proposals")
    profile = models.ForeignKey(Profile, models.PROTECT, related_name="+")
    attempts = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["upload", "profile"], name="one_proposal")]

    def __str__(self) -> str:
        return self.profile_id
