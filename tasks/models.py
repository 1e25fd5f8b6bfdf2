from typing import TypeVar

from django.db import models
from django.db.models import Q

from heldout.suites.manifest import VISIBILITIES, Rules

AnySpanned = TypeVar("AnySpanned", bound="Spanned")


class SpannedQuerySet(models.QuerySet[AnySpanned]):
    def current(self) -> "SpannedQuerySet[AnySpanned]":
        return self.filter(until__isnull=True)

    def at(self, revision: int) -> "SpannedQuerySet[AnySpanned]":
        return self.filter(Q(until__isnull=True) | Q(until__gt=revision), since__lte=revision)


class Spanned(models.Model):
    """A row that holds from revision `since` up to, but not including, revision `until`.

    History is never edited: a row is closed, so that every earlier board can be recomputed.
    """

    since = models.PositiveIntegerField()
    until = models.PositiveIntegerField(null=True, blank=True)

    objects = SpannedQuerySet.as_manager()

    class Meta:
        abstract = True


class Suite(models.Model):
    slug = models.CharField(max_length=100, unique=True)
    # Counts every public change, across versions. A new suite is at revision 0.
    revision = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return self.slug


class SuiteVersion(models.Model):
    """One set of tasks and counting rules. Versions are ordered by creation."""

    suite = models.ForeignKey(Suite, models.PROTECT, related_name="versions")
    label = models.CharField(max_length=200)
    title = models.CharField(max_length=200)
    summary = models.TextField(blank=True)
    about = models.TextField(blank=True)
    grading = models.TextField(blank=True)
    contract = models.TextField(blank=True)
    source = models.TextField(blank=True)
    # Private.
    canary = models.TextField(blank=True)
    rules_data = models.JSONField("rules", default=dict)
    # An earlier version, whose attempts count here too, except at the tasks that have changed.
    carry_from = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="+")
    is_open = models.BooleanField("open for uploads", default=True)
    visibility = models.CharField(
        max_length=20, choices=[(name, name) for name in VISIBILITIES], default="public"
    )
    # As the last manifest had it, so that importing that again undoes no decision made since.
    declared_visibility = models.CharField(max_length=20, default="public", editable=False)
    # By name, the descriptions that an admin has edited, with hashes of the texts they replaced.
    edited = models.JSONField(default=dict, editable=False)
    since = models.PositiveIntegerField("first revision")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["suite", "label"], name="one_version_label")]

    def __str__(self) -> str:
        return f"{self.suite.slug}, version {self.label}"

    @property
    def rules(self) -> Rules:
        return Rules.model_validate(self.rules_data)

    def posed_tasks(self) -> "SpannedQuerySet[VersionTask]":
        """Those that are not retired, as they stand now. Some may wait for calibration."""
        tasks = VersionTask.objects.filter(version=self).current()
        return tasks.exclude(status=VersionTask.Status.RETIRED)


class PrivateSpan(Spanned):
    """Revisions of a version that were never public, and that a launch does not open."""

    version = models.ForeignKey(SuiteVersion, models.PROTECT, related_name="private_spans")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"private revisions of {self.version}"


class Task(models.Model):
    """Ties a private key to its opaque ID for good, across versions. Never deleted."""

    suite = models.ForeignKey(Suite, models.PROTECT, related_name="tasks")
    key = models.CharField(max_length=500)
    public_id = models.CharField("public ID", max_length=40)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["suite", "key"], name="one_task_key"),
            models.UniqueConstraint(fields=["suite", "public_id"], name="one_task_public_id"),
        ]

    def __str__(self) -> str:
        return f"task {self.public_id}"


class VersionTask(Spanned):
    """A task as one version poses it. Its prompt, its group and its answers' values are private."""

    class Status(models.TextChoices):
        ACTIVE = "active", "On the board"
        PENDING = "pending", "Waiting for calibration"
        RETIRED = "retired"

    version = models.ForeignKey(SuiteVersion, models.PROTECT, related_name="tasks")
    task = models.ForeignKey(Task, models.PROTECT, related_name="uses")
    status = models.CharField(max_length=20, choices=Status, default=Status.ACTIVE)
    prompt = models.TextField(blank=True)
    category = models.CharField(max_length=200, blank=True)
    group = models.CharField(max_length=500, blank=True)
    # Whether an attempt at it in an earlier version says nothing of it in this one.
    changed = models.BooleanField(default=False)
    # Calibration results, such as {"empty": "failed"}: as declared, and as artifacts have shown.
    calibration = models.JSONField(default=dict, blank=True)
    shown = models.JSONField(default=dict, blank=True)
    # [name, value] pairs: PostgreSQL does not keep the order of an object's keys.
    answers = models.JSONField(default=list, blank=True)
    # The rule `answer_key` while this row held.
    answer_key = models.CharField(max_length=200, blank=True)
    # Private too: when it was made, the model that wrote its prompt, and what is left to mend.
    date = models.DateField(null=True, blank=True)
    prompt_by = models.CharField(max_length=500, blank=True)
    review = models.TextField(blank=True)

    class Meta:
        verbose_name = "task"
        permissions = [("view_prompt", "Can view prompts and answers")]
        constraints = [
            models.UniqueConstraint(
                fields=["version", "task"], condition=Q(until__isnull=True), name="one_task_use"
            )
        ]

    def __str__(self) -> str:
        return str(self.task)

    @property
    def rows(self) -> "models.QuerySet[VersionTask]":
        """All that the task has had in this version, oldest first. Each change adds one."""
        same = VersionTask.objects.filter(version=self.version_id, task=self.task_id)
        return same.order_by("since", "pk")
