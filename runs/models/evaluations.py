import uuid

from django.conf import settings
from django.db import models
from django.db.models import Q

from heldout.boards.values import REDACTED
from heldout.suites.profiles import ProfileSpec
from runs.models.access import Token
from runs.models.leases import Leased
from runs.models.profiles import Profile
from runs.models.uploads import Artifact, Upload
from tasks.models import Suite, SuiteVersion


class Runner(models.Model):
    """A `heldout runner` that has been in touch."""

    # The runner makes it, and keeps it in its folder.
    own_id = models.UUIDField(editable=False)
    suite = models.ForeignKey(Suite, models.PROTECT, related_name="runners")
    token = models.ForeignKey(Token, models.PROTECT, related_name="runners")
    name = models.CharField(max_length=200)
    last_contact = models.DateTimeField()

    class Meta:
        default_permissions = ("view",)
        constraints = [models.UniqueConstraint(fields=["suite", "own_id"], name="one_runner")]

    def __str__(self) -> str:
        return self.name


class Evaluation(Leased):
    """A request to run one profile on one version. The row is also the job that a runner leases."""

    class Status(models.TextChoices):
        REQUESTED = "requested"
        APPROVED = "approved"
        RUNNING = "running"
        # Its results are in `upload`, whose status tells the rest.
        ENDED = "ended"
        DECLINED = "declined"
        CANCELLED = "cancelled"

    OPEN = (Status.REQUESTED, Status.APPROVED, Status.RUNNING)

    public_id = models.UUIDField("ID", default=uuid.uuid4, unique=True, editable=False)
    version = models.ForeignKey(SuiteVersion, models.PROTECT, related_name="evaluations")
    # None is the operator, at the command line.
    requester = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="evaluations"
    )
    # None while `new_profile`, a ProfileSpec, waits to be registered by the approval.
    profile = models.ForeignKey(
        Profile, models.PROTECT, null=True, blank=True, related_name="evaluations"
    )
    new_profile = models.JSONField(null=True, blank=True)
    # The archive that came with a new profile.
    agent = models.ForeignKey(
        Artifact, models.PROTECT, null=True, blank=True, related_name="evaluations"
    )
    repeats = models.PositiveSmallIntegerField(default=1)
    # Only the tasks at which the profile has no graded attempt.
    only_missing = models.BooleanField(default=False)
    # When it ends, the next one is queued for this many days after it began.
    every_days = models.PositiveSmallIntegerField(null=True, blank=True)
    budget = models.FloatField("budget in dollars", null=True, blank=True)
    status = models.CharField(max_length=20, choices=Status, default=Status.REQUESTED)
    # Why it was declined or cancelled. Its requester sees this.
    reason = models.TextField(blank=True)
    # Why a runner gave it back. Only for staff who may read prompts, since it can name tasks.
    obstacle = models.TextField(blank=True)

    runner = models.ForeignKey(Runner, models.PROTECT, null=True, blank=True, related_name="+")
    done = models.PositiveIntegerField("attempts made", default=0)
    total = models.PositiveIntegerField("attempts to make", default=0)
    # Dollars by runner, since one that takes over must not spend the budget again.
    spent_by = models.JSONField(default=dict, blank=True)
    upload = models.OneToOneField(
        Upload, models.PROTECT, null=True, blank=True, related_name="evaluation"
    )
    created_at = models.DateTimeField(auto_now_add=True)
    # When a runner first reported work on it.
    started_at = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["status", "due_at"], name="evaluations_due")]
        constraints = [
            models.CheckConstraint(
                condition=Q(profile__isnull=False) | Q(new_profile__isnull=False),
                name="evaluation_has_a_profile",
            )
        ]

    def __str__(self) -> str:
        return f"evaluation {str(self.public_id)[:8]}"

    @property
    def spec(self) -> ProfileSpec:
        return self.profile.spec if self.profile else ProfileSpec.model_validate(self.new_profile)

    @property
    def shown(self) -> ProfileSpec:
        """Its profile, without the texts that an admin has redacted."""
        standing = getattr(self.profile, "standing", None)
        names = {"model", "provider", "harness"}.intersection(standing.redacted if standing else ())
        return self.spec.model_copy(update=dict.fromkeys(names, REDACTED))

    @property
    def spent(self) -> float | None:
        """None until a call with a price has been reported."""
        return sum(self.spent_by.values()) if self.spent_by else None

    @property
    def is_open(self) -> bool:
        return self.status in self.OPEN

    @property
    def state(self) -> str:
        """The status as people and the API are told it, with what became of the results."""
        if self.upload is None:
            return self.status
        if self.upload.is_unfinished:
            return "publishing"
        outcomes = {Upload.Status.PUBLISHED: "finished", Upload.Status.WITHDRAWN: "withdrawn"}
        return outcomes.get(Upload.Status(self.upload.status), "failed")
