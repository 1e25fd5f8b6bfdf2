from datetime import timedelta
from itertools import pairwise
from typing import Any

import django.db.models.deletion
from django.db import migrations, models

DESCRIPTION = {"title", "summary", "about", "grading", "contract", "source"}
OF_AN_IMPORT = ("version_mended", "carried", "marked_changed")
Line = dict[str, Any]


def first_hidden(hiding: Line, lines: list[Line]) -> int:
    """An import that hid a version did so last, so its other revisions were never public.

    The journal does not group lines by transaction. In doubt, a revision stays private.
    """
    first = hiding
    for line in (each for each in reversed(lines) if each["revision"] < hiding["revision"]):
        is_near = first["created_at"] - line["created_at"] < timedelta(seconds=10)
        is_same_import = line["action"] in OF_AN_IMPORT and line["actor"] == hiding["actor"]
        if not (is_same_import and (is_near or first["action"] == "carried")):
            break
        first = line
        if line["action"] == "version_mended":
            break
    return int(first["revision"])


def private_spans(version: Any, lines: list[Line]) -> list[tuple[int, int | None]]:
    changes = [line for line in lines if line["action"] == "visibility_changed"]
    states = [line["details"]["visibility"] for line in changes]
    spans: list[tuple[int, Any]] = []
    # Only a version that was open can be hidden. Of any other, the start is unknown.
    since = None if states[:1] == ["private"] else 0
    for line, (was, now) in zip(changes, pairwise([None, *states]), strict=True):
        if now == "private":
            since = first_hidden(line, lines)
        elif now == was:
            # Only `launch --with-history` changed nothing else.
            spans = []
        elif since is not None:
            spans.append((since, line["revision"]))
            since = None
    spans = [span for span in spans if span[1] <= version.public_since]
    return spans + ([(since or 0, None)] if version.visibility == "private" else [])


def edited_in_the_admin(lines: list[Line]) -> dict[str, list[str]]:
    """The texts that they replaced were not kept, so only an absent key leaves these alone."""
    last = {
        name: line["actor"]
        for line in lines
        if line["action"] == "version_mended"
        for name in DESCRIPTION.intersection(line["details"].get("changed", ()))
    }
    return {name: [] for name, actor in last.items() if actor}


def read_the_journal(apps: Any, schema_editor: Any) -> None:
    versions = apps.get_model("tasks", "SuiteVersion").objects
    journal = apps.get_model("runs", "JournalLine").objects.order_by("revision")
    for version in versions.all():
        own = journal.filter(version=version.pk)
        lines = list(own.values("revision", "action", "actor", "details", "created_at"))
        for since, until in private_spans(version, lines):
            version.private_spans.create(since=since, until=until)
        versions.filter(pk=version.pk).update(edited=edited_in_the_admin(lines))
    if schema_editor.connection.vendor == "postgresql":
        # It alters no table that has checks waiting.
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0011_earlier_totals"),
        ("tasks", "0004_launch"),
    ]

    operations = [
        migrations.AddField(
            model_name="suiteversion",
            name="edited",
            field=models.JSONField(default=dict, editable=False),
        ),
        migrations.CreateModel(
            name="PrivateSpan",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("since", models.PositiveIntegerField()),
                ("until", models.PositiveIntegerField(blank=True, null=True)),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="private_spans",
                        to="tasks.suiteversion",
                    ),
                ),
            ],
            options={"default_permissions": ()},
        ),
        migrations.RunPython(read_the_journal),
        migrations.RemoveField(model_name="suiteversion", name="public_since"),
    ]
