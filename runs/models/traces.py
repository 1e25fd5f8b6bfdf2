"""Traces, copied from an artifact when they are first asked for. Backups leave them out."""

from django.db import models

from runs.models.results import Run
from runs.models.uploads import Upload


class TraceIndex(models.Model):
    """Says that an upload's traces have been copied."""

    upload = models.OneToOneField(
        Upload, models.CASCADE, primary_key=True, related_name="trace_index"
    )
    # A hash of all that the copies depend on. When it changes, they are made again.
    signature = models.CharField(max_length=64)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"traces of {self.upload}"


class StoredTrace(models.Model):
    # The upload whose artifact holds it. That may be a later one than the attempt's own.
    upload = models.ForeignKey(Upload, models.CASCADE, related_name="traces")
    # These two name an attempt for good, whatever corrections replace its row.
    run = models.ForeignKey(Run, models.CASCADE, db_index=False, related_name="traces")
    position = models.PositiveIntegerField()
    # The end of the final answer, for lists.
    answer = models.TextField(null=True, blank=True)  # noqa: DJ001
    # Each sign of cheating as [kind, step, detail]. Null if there is none.
    signs = models.JSONField(null=True, blank=True)
    # What `heldout run` saw of the profile's context in it, as `ContextUse`. Null is unknown.
    context_use = models.JSONField(null=True, blank=True)
    content = models.BinaryField()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["run", "position", "upload"], name="one_trace")
        ]

    def __str__(self) -> str:
        return f"trace {self.pk}"


class TraceDigest(models.Model):
    """What grouping and search need of a trace. It is kept apart, so that neither reads traces."""

    trace = models.OneToOneField(
        StoredTrace, models.CASCADE, primary_key=True, related_name="digest"
    )
    symptoms = models.JSONField()
    words = models.TextField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"digest of trace {self.pk}"
