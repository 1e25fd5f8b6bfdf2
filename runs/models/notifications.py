from django.db import models
from django.utils import timezone

from runs.models.leases import Leased


class Recipient(models.Model):
    """One address of HELDOUT_NOTIFY, and how far it has been told. No backup has it."""

    # A keyed hash, since the address is a credential.
    digest = models.CharField(max_length=64, primary_key=True)
    # By suite's key, the last revision that was looked at.
    revisions = models.JSONField(default=dict)
    # By version's key, the profiles that last led its board.
    leaders = models.JSONField(default=dict)
    # To within an hour.
    swept_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.digest[:12]


class Notification(Leased):
    """One event for one recipient. The row is also the job that delivers it."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        SENDING = "sending"
        SENT = "sent"
        GIVEN_UP = "given_up"
        # It is older than its recipient.
        SKIPPED = "skipped"

    recipient = models.ForeignKey(Recipient, models.CASCADE, related_name="notifications")
    kind = models.CharField(max_length=20)
    # Tells it from the others of its kind.
    key = models.CharField(max_length=200)
    # Keys and figures. The words are chosen when it is sent, by what is public then.
    facts = models.JSONField(default=dict)
    status = models.CharField(max_length=20, choices=Status, default=Status.WAITING)

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["status", "due_at"], name="notifications_due")]
        constraints = [
            models.UniqueConstraint(fields=["recipient", "kind", "key"], name="one_notification")
        ]

    def __str__(self) -> str:
        return f"notification {self.pk}"
