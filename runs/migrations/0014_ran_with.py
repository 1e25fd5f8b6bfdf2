"""Notes which attempts `heldout run` made before its logs stated their conditions."""

from typing import Any

from django.db import migrations, models

FIRST = {"agent_digests": [], "conditions": [1]}


def mark_earlier_runs(apps: Any, _: object) -> None:
    """Only `heldout run` gave its tasks a digest."""
    uploads = apps.get_model("runs", "Upload").objects.exclude(task_digests={})
    for upload in uploads.only("configurations").iterator(100):
        profiles = {each["profile"] for each in upload.configurations if each["profile"]}
        profiles.update(upload.runs.values_list("entry__profile", flat=True))
        uploads.filter(pk=upload.pk).update(ran_with=dict.fromkeys(sorted(profiles), FIRST))


class Migration(migrations.Migration):
    dependencies = [("runs", "0013_earlier_redactions")]

    operations = [
        migrations.AddField(
            model_name="upload",
            name="ran_with",
            field=models.JSONField(blank=True, default=dict, editable=False),
        ),
        migrations.RunPython(mark_earlier_runs, migrations.RunPython.noop),
    ]
