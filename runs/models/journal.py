from django.conf import settings
from django.db import models

from heldout.boards import values
from runs.models.uploads import Upload
from tasks.models import Suite, SuiteVersion


class JournalLine(models.Model):
    """The public record of one revision.

    Database triggers refuse every deletion, and every change but one: `reason` may be replaced
    by `REDACTED`, in case it held a secret.
    """

    REDACTED = values.REDACTED

    class Action(models.TextChoices):
        VERSION_CREATED = "version_created"
        VERSION_MENDED = "version_mended"
        PUBLISHED = "published"
        FILLED_IN = "filled_in"
        CARRIED = "carried"
        MARKED_CHANGED = "marked_changed"
        VERIFIED = "verified"
        WITHDRAWN = "withdrawn"
        CALIBRATED = "calibrated"
        KEYS_CHANGED = "keys_changed"
        REGRADED = "regraded"
        REPLIES_REGRADED = "replies_regraded"
        RULED = "ruled"
        VOIDED = "voided"
        FAILED_AS_CHEAT = "failed_as_cheat"
        CHEAT_LIFTED = "cheat_lifted"
        CHEAT_FLAG_DISMISSED = "cheat_flag_dismissed"
        CHEAT_FLAG_REOPENED = "cheat_flag_reopened"
        LABELLED = "labelled"
        CAUSE_RENAMED = "cause_renamed"
        TASK_RETIRED = "task_retired"
        TASK_RESTORED = "task_restored"
        EMBARGO_CHANGED = "embargo_changed"
        FLAG_DISMISSED = "flag_dismissed"
        VISIBILITY_CHANGED = "visibility_changed"
        MODEL_UPDATED = "model_updated"
        PROFILE_RETIRED = "profile_retired"
        ARTIFACT_PURGED = "artifact_purged"
        REASON_REDACTED = "reason_redacted"
        ANSWER_REDACTED = "answer_redacted"
        PROFILE_REDACTED = "profile_redacted"

    # The changes that make the numbers of earlier revisions outdated, and not merely earlier.
    CORRECTIONS = (
        *(Action.WITHDRAWN, Action.KEYS_CHANGED, Action.REGRADED, Action.REPLIES_REGRADED),
        *(Action.RULED, Action.VOIDED, Action.TASK_RETIRED, Action.TASK_RESTORED),
        *(Action.FAILED_AS_CHEAT, Action.CHEAT_LIFTED, Action.LABELLED, Action.MARKED_CHANGED),
    )
    # What whoever made the change should know of it. Private, and not stored.
    warnings: tuple[str, ...] = ()

    suite = models.ForeignKey(Suite, models.PROTECT, related_name="journal")
    revision = models.PositiveIntegerField()
    version = models.ForeignKey(SuiteVersion, models.PROTECT, related_name="journal")
    # No `choices`: on SQLite, a migration that rebuilds this table would drop its triggers.
    action = models.CharField(max_length=40)
    # None is the operator, at the command line.
    actor = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+"
    )
    upload = models.ForeignKey(
        Upload, models.PROTECT, null=True, blank=True, related_name="journal"
    )
    reason = models.TextField(blank=True)
    # Public facts only: profile IDs, opaque task IDs and counts.
    details = models.JSONField(default=dict, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["suite", "revision"]
        constraints = [
            models.UniqueConstraint(fields=["suite", "revision"], name="one_line_per_revision")
        ]

    def __str__(self) -> str:
        return f"revision {self.revision}"
