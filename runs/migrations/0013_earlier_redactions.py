"""Stores what earlier releases left to be inferred."""

from typing import Any

from django.db import migrations
from django.db.models import F, Q

CHEATED = 8


def date_uploads(apps: Any, _: object) -> None:
    uploads = apps.get_model("runs", "Upload").objects
    uploads.update(submitted_at=F("created_at"))
    uploads.filter(status__in=["published", "withdrawn"]).update(submitted_at=None)


def mark_redactions(apps: Any, _: object) -> None:
    """Only an answer gave an attempt a gist. Failing it for cheating took the gist away."""
    lines = apps.get_model("runs", "JournalLine").objects.filter(action="answer_redacted")
    attempts = apps.get_model("runs", "Attempt").objects.filter(
        Q(gist__isnull=False) | Q(cause=CHEATED, matched__isnull=False),
        answer=None,
        task__suite__in=lines.values("suite"),
    )
    redaction = apps.get_model("runs", "Redaction")
    places = set(attempts.values_list("run__upload__artifact", "position", "task"))
    redaction.objects.bulk_create(
        redaction(artifact_id=artifact, position=position, task_id=task)
        for artifact, position, task in sorted(places)
    )
    attempts.update(redacted=True)


class Migration(migrations.Migration):
    dependencies = [("runs", "0012_copies_and_redactions")]

    operations = [
        migrations.RunPython(date_uploads, migrations.RunPython.noop),
        migrations.RunPython(mark_redactions, migrations.RunPython.noop),
    ]
