from django.conf import settings
from django.db import models
from django.utils import timezone

from runs.models.profiles import Profile
from tasks.models import Suite


class RequestStatus(models.TextChoices):
    """Where a submitter's request stands."""

    REQUESTED = "requested"
    GRANTED = "granted"
    DECLINED = "declined"


class Grant(models.Model):
    """The right to upload to one suite. It is not a given: an upload shows which keys exist."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="grants")
    suite = models.ForeignKey(Suite, models.PROTECT, related_name="grants")
    status = models.CharField(max_length=20, choices=RequestStatus, default=RequestStatus.GRANTED)
    trusted = models.BooleanField(
        default=False, help_text="Uploads skip review, unless they are to someone else's profile."
    )
    note = models.TextField("submitter's note", blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = "upload right"
        constraints = [models.UniqueConstraint(fields=["user", "suite"], name="one_grant")]

    def __str__(self) -> str:
        return f"{self.user} to {self.suite}"


class Invitation(models.Model):
    """A link that grants the right to upload, once. Only its hash is kept."""

    suite = models.ForeignKey(Suite, models.PROTECT, related_name="invitations")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    note = models.CharField("for whom", max_length=200, blank=True)
    trusted = models.BooleanField(default=False, help_text="Their uploads skip review.")
    expires_at = models.DateTimeField()
    accepted_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, blank=True, related_name="+"
    )
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"invitation to {self.suite}"


class Token(models.Model):
    """An API token. Only its hash is kept, with enough of its start to tell it from others."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    prefix = models.CharField(max_length=20, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    suites = models.ManyToManyField(Suite, related_name="tokens")
    # If so, it can claim its suites' evaluations and send their results, and nothing else.
    is_runner = models.BooleanField("for a runner", default=False)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = "API token"

    def __str__(self) -> str:
        return f"{self.prefix}…"

    @property
    def is_active(self) -> bool:
        return self.revoked_at is None and self.expires_at > timezone.now()


class ProfileRequest(models.Model):
    """A profile that a submitter asks an admin to register. It is private until then."""

    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="profile_requests"
    )
    # A ProfileSpec.
    spec = models.JSONField()
    status = models.CharField(max_length=20, choices=RequestStatus, default=RequestStatus.REQUESTED)
    reason = models.TextField("why it was declined", blank=True)
    profile = models.ForeignKey(Profile, models.PROTECT, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return str(self.spec["id"])


class ShareLink(models.Model):
    """A link that opens a suite's private boards to whoever has it. Only its hash is kept."""

    suite = models.ForeignKey(Suite, models.PROTECT, related_name="links")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    note = models.CharField("for whom", max_length=200, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = "secret link"

    def __str__(self) -> str:
        return f"link {self.pk} to {self.suite}"
