import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0017_notifications"),
        ("tasks", "0006_task_origins"),
    ]

    operations = [
        migrations.CreateModel(
            name="CheatDismissal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("since", models.PositiveIntegerField()),
                ("until", models.PositiveIntegerField(blank=True, null=True)),
                ("position", models.PositiveIntegerField()),
                ("kinds", models.JSONField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="OwnCause",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveSmallIntegerField()),
                ("name", models.CharField(max_length=60)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(
                condition=models.Q(("cause__gte", 100)),
                fields=["entry", "task", "cause", "since", "until"],
                name="attempts_by_own_cause",
            ),
        ),
        migrations.AddField(
            model_name="cheatdismissal",
            name="upload",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="runs.upload"
            ),
        ),
        migrations.AddField(
            model_name="owncause",
            name="suite",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="own_causes",
                to="tasks.suite",
            ),
        ),
        migrations.AddConstraint(
            model_name="owncause",
            constraint=models.UniqueConstraint(
                fields=("suite", "number"), name="one_cause_per_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="owncause",
            constraint=models.UniqueConstraint(fields=("suite", "name"), name="one_cause_per_name"),
        ),
    ]
