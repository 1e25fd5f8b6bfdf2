import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0018_own_causes"),
    ]

    operations = [
        migrations.CreateModel(
            name="TraceDigest",
            fields=[
                (
                    "trace",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="digest",
                        serialize=False,
                        to="runs.storedtrace",
                    ),
                ),
                ("symptoms", models.JSONField()),
                ("words", models.TextField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
    ]
