from django.db import models
from django.utils import timezone


class Leased(models.Model):
    """A row that is also a job. runs/leases.py hands it to one worker at a time."""

    # When a worker may next take it up: at once, after an outage, or when a lease runs out.
    due_at = models.DateTimeField(default=timezone.now)
    lease = models.UUIDField(null=True, blank=True, editable=False)
    tries = models.PositiveSmallIntegerField(default=0)

    class Meta:
        abstract = True
