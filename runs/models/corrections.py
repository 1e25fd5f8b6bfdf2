from django.db import models

from runs.models.journal import JournalLine
from runs.models.uploads import Artifact, Upload
from tasks.models import Spanned, Suite, SuiteVersion, Task


class Effect(models.Model):
    """What a correction did to the rates, kept so that the history builds no earlier board."""

    line = models.OneToOneField(
        JournalLine, models.PROTECT, primary_key=True, related_name="effect"
    )
    # [profile, rate before, rate after], for each profile whose rate moved. Null is no rate.
    rates = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"effect of {self.line}"


class SupportingFile(models.Model):
    """The private artifact on which a calibration or a regrade rests."""

    line = models.ForeignKey(JournalLine, models.PROTECT, related_name="files")
    artifact = models.ForeignKey(Artifact, models.PROTECT, related_name="supports")
    # A calibration check, or "regrade".
    purpose = models.CharField(max_length=20)
    filename = models.CharField(max_length=255)

    def __str__(self) -> str:
        return f"{self.purpose} file of {self.line}"


class Dismissal(models.Model):
    """An admin's finding that a flag on a task's grader is a false alarm."""

    version = models.ForeignKey(SuiteVersion, models.PROTECT, related_name="dismissals")
    task = models.ForeignKey(Task, models.PROTECT, related_name="+")
    kind = models.CharField(max_length=40)
    since = models.PositiveIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["version", "task", "kind"], name="one_dismissal")
        ]

    def __str__(self) -> str:
        return f"{self.kind} on {self.task}"


class CheatDismissal(Spanned):
    """An admin's finding that an attempt's signs of cheating are a false alarm."""

    # These two name the attempt in every version that it is carried to.
    upload = models.ForeignKey(Upload, models.PROTECT, related_name="+")
    position = models.PositiveIntegerField()
    # The kinds of flag that it had then. One of another kind is still raised.
    kinds = models.JSONField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"dismissal {self.pk}"


class OwnCause(models.Model):
    """A cause of failure that an admin has added to a suite. Its name is public."""

    LONGEST_NAME = 60

    suite = models.ForeignKey(Suite, models.PROTECT, db_index=False, related_name="own_causes")
    # What its attempts store as their cause.
    number = models.PositiveSmallIntegerField()
    name = models.CharField(max_length=LONGEST_NAME)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["suite", "number"], name="one_cause_per_number"),
            models.UniqueConstraint(fields=["suite", "name"], name="one_cause_per_name"),
        ]

    def __str__(self) -> str:
        return self.name
