from django.db import models
from django.db.models import Q
from django.db.models.functions import Coalesce

from heldout.formats.records import FIRST_OWN_CAUSE, Cause, Outcome, Reason, Term
from runs.models.profiles import Profile
from runs.models.uploads import Artifact, Upload
from tasks.models import Spanned, SuiteVersion, Task


def _choices(terms: type[Term]) -> list[tuple[int, str]]:
    return [(term.value, term.word) for term in terms]


class Entry(models.Model):
    """One profile's place on one version's board, with its per-cell totals.

    The totals are derived from the attempts, so that a board is built without reading those.
    """

    version = models.ForeignKey(SuiteVersion, models.PROTECT, related_name="entries")
    profile = models.ForeignKey(Profile, models.PROTECT, related_name="entries")
    # The revision of the entry's last change: its totals hold from there on.
    revision = models.PositiveIntegerField()
    totals = models.BinaryField(default=b"")

    class Meta:
        verbose_name_plural = "entries"
        constraints = [models.UniqueConstraint(fields=["version", "profile"], name="one_entry")]

    def __str__(self) -> str:
        return self.profile_id


class EarlierTotals(Spanned):
    """An entry's totals as they were. Where there are none, they are computed from its attempts."""

    entry = models.ForeignKey(Entry, models.PROTECT, related_name="earlier_totals")
    totals = models.BinaryField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"earlier totals of {self.entry}"


class Run(Spanned):
    """The attempts that one upload brought to an entry under one run label."""

    entry = models.ForeignKey(Entry, models.PROTECT, related_name="runs")
    upload = models.ForeignKey(Upload, models.PROTECT, related_name="runs")
    # Private: free text from the artifact.
    label = models.CharField(max_length=200, blank=True)
    # A hash of the upload's tasks and results under this label, to find it under other profiles.
    content_hash = models.CharField(max_length=64, blank=True, editable=False)
    size = models.PositiveIntegerField("attempts")
    verified_since = models.PositiveIntegerField(null=True, blank=True)
    # For a later part of a run that came in several uploads, the first part.
    continues = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, db_index=False, related_name="+"
    )

    def __str__(self) -> str:
        return f"run {self.pk}"


class Holding(models.Model):
    """All the attempts that an upload has of an entry's, as it sent them.

    The usual upload needs none: its attempts were all new, and are stored as it sent them. No
    board is computed from a holding, so it changes in place.
    """

    entry = models.ForeignKey(Entry, models.PROTECT, db_index=False, related_name="holdings")
    upload = models.ForeignKey(Upload, models.PROTECT, related_name="holdings")
    size = models.PositiveIntegerField()
    content = models.BinaryField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["entry", "upload"], name="one_holding")]

    def __str__(self) -> str:
        return f"holding of {self.upload}"


class Attempt(Spanned):
    """One try of one profile at one task.

    Its references have no database constraint, which PostgreSQL would check row by row at more
    cost than the whole write. Nothing that they point to is ever deleted.
    """

    entry = models.ForeignKey(
        Entry, models.PROTECT, db_constraint=False, db_index=False, related_name="attempts"
    )
    run = models.ForeignKey(
        Run, models.PROTECT, db_constraint=False, db_index=False, related_name="attempts"
    )
    task = models.ForeignKey(
        Task, models.PROTECT, db_constraint=False, db_index=False, related_name="attempts"
    )
    # Its place among the upload's attempts, from 0.
    position = models.PositiveIntegerField()
    # The artifact's own ID and repeat number for it. The ID is private.
    source_id = models.CharField(max_length=200, null=True, blank=True)  # noqa: DJ001
    number = models.PositiveIntegerField(null=True, blank=True)

    outcome = models.PositiveSmallIntegerField(choices=_choices(Outcome))
    score = models.FloatField(null=True, blank=True)
    reason = models.PositiveSmallIntegerField(choices=_choices(Reason), null=True, blank=True)
    # A `Cause`, or the number of one of the suite's own.
    cause = models.PositiveSmallIntegerField(choices=_choices(Cause), null=True, blank=True)
    summary_true = models.BooleanField(null=True, blank=True)
    # Private: the agent's final text. Null is no answer, which differs from an empty one.
    answer = models.TextField(null=True, blank=True)  # noqa: DJ001
    # True where an admin has erased the answer. Its trace is then not shown either.
    redacted = models.BooleanField(null=True, blank=True)
    # Where the site graded it: the index of the task's answer that it gives, or less than 0.
    matched = models.SmallIntegerField(null=True, blank=True)
    # A hash of the value that its answer ends on, to find profiles that agree on a wrong one.
    gist = models.BigIntegerField(null=True, blank=True)

    input_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    output_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    cached_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    cache_write_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    total_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    wall_seconds = models.FloatField(null=True, blank=True)
    cost_usd = models.FloatField(null=True, blank=True)
    turns = models.PositiveBigIntegerField(null=True, blank=True)
    tool_calls = models.PositiveBigIntegerField(null=True, blank=True)
    # Seconds since 1970, UTC: a number, so that a million of them load straight into an array.
    finished_at = models.FloatField(null=True, blank=True)

    # The fields that a regrade replaces.
    VERDICT = ("outcome", "score", "reason", "cause")

    class Meta:
        indexes = [
            # Without it, a task's page would read every attempt of its profiles.
            models.Index(fields=["entry", "task"], name="attempts_by_cell"),
            # The totals have no place for a suite's own causes, so a board counts them here.
            models.Index(
                fields=["entry", "task", "cause", "since", "until"],
                condition=Q(cause__gte=FIRST_OWN_CAUSE),
                name="attempts_by_own_cause",
            ),
        ]
        constraints = [
            # Over all rows, not only current ones, so that it also serves to find an entry's.
            models.UniqueConstraint(
                "entry", "source_id", Coalesce("until", 0), name="one_attempt_per_id"
            ),
            models.CheckConstraint(condition=Q(score__range=(0, 1)), name="score_is_a_fraction"),
        ]

    def __str__(self) -> str:
        return f"attempt {self.pk}"

    def set_verdict(self, outcome: Outcome, reason: Reason | None) -> None:
        self.outcome, self.reason = outcome, reason
        if outcome is not Outcome.FAILED:
            self.cause = None


class Redaction(models.Model):
    """How a redacted answer is known if it is sent again. It holds nothing of the text."""

    # Of the text and its task, unless the text is short or was redacted by an earlier release.
    digest = models.CharField(max_length=64, blank=True)
    # Where an uploaded file has it.
    artifact = models.ForeignKey(Artifact, models.PROTECT, related_name="redactions")
    position = models.PositiveIntegerField()
    task = models.ForeignKey(Task, models.PROTECT, db_index=False, related_name="+")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"redaction {self.pk}"
