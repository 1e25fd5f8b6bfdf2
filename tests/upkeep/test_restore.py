import hashlib
import json
import shutil
import sys
from types import SimpleNamespace
from zipfile import ZipFile

import pytest
from django.apps import apps
from django.contrib.auth import authenticate
from django.contrib.auth.models import Group, Permission
from django.core.management import call_command
from django.db import connection
from django.test import Client

import runs.migrations
from runs.access import tokens
from runs.backup.rows import kept_tables
from runs.corrections.redaction import purge_artifact
from runs.leases import UPLOADS
from runs.models import Artifact, Attempt, Upload
from tasks.models import Suite
from tests.factories import PASSWORD, make_profile, offer, publish, settled
from tests.routes.planting import plant, rows_of
from tests.upkeep.conftest import run, site_in, succeed

EXPORTS = ("", "/cells.csv", "/cells.json", "/attempts.csv", "/attempts.json")
AWKWARD = {"answer": "tab\t \\N \\ line\n\r é 🙂", "cost_usd": 0.1 + 0.2, "summary_true": False}


def public_record():
    revisions = range(Suite.objects.get().revision + 1)
    addresses = [f"{export}?revision={n}" for export in EXPORTS for n in revisions]
    record = {}
    for address in [*addresses, *EXPORTS, "/history"]:
        answer = Client().get(f"/api/v1/boards/demo{address}")
        assert answer.status_code == 200
        # Read at once: only a few exports may be under way together.
        record[address] = answer.getvalue()
    return record


def every_row():
    tables = kept_tables(apps)
    del tables["runs_upload"]
    found = {name: list(model.objects.order_by("pk").values()) for name, model in tables.items()}
    # An upload that is being read loses its lease.
    at_rest = Upload.objects.exclude(filename="unfinished.jsonl")
    return {**found, "runs_upload": list(at_rest.order_by("pk").values())}


@pytest.fixture(scope="module")
def saved(django_db_blocker, tmp_path_factory):
    """A backup of a site on SQLite, and what that site showed."""
    folder = tmp_path_factory.mktemp("saved")
    with django_db_blocker.unblock(), site_in(folder):
        call_command("migrate", verbosity=0)
        planted = plant()
        make_profile("gamma", settings={"temperature": 0.5, "seed": 2**70, "a": None})
        publish([row | AWKWARD for row in rows_of("gamma", "passed", "awkward")])
        purge_artifact(Artifact.objects.earliest("created_at"), None, "It held a secret.")
        group = Group.objects.create(name="Readers")
        group.permissions.add(Permission.objects.get(codename="view_prompt"))
        planted.users["rival"].groups.add(group)
        offer(planted.users["rival"], rows_of("beta", "failed", "x"), filename="unfinished.jsonl")
        UPLOADS.claim_next()
        succeed("backup", folder / "site.zip")
        shown = {"record": public_record(), "rows": every_row()}
    return SimpleNamespace(file=folder / "site.zip", planted=planted, **shown)


@pytest.mark.slow
def test_a_site_moves_from_sqlite_to_either_database_and_back(saved, database_url, tmp_path):
    with site_in(tmp_path / "new", database_url):
        succeed("restore", saved.file)
        assert every_row() == saved.rows
        assert public_record() == saved.record
        succeed("verify")
        succeed("backup", tmp_path / "again.zip")

        rival = authenticate(username="rival", password=PASSWORD)
        assert rival.get_all_permissions() == {"tasks.view_prompt"}
        assert tokens.authenticate(saved.planted.tokens["rival"]).user == rival
        resumed = settled(Upload.objects.get(filename="unfinished.jsonl"))
        assert (resumed.status, resumed.tries, resumed.added) == ("in_review", 1, 8)
        before = Attempt.objects.count()
        publish(rows_of("delta", "passed", "new")[:3])
        assert Attempt.objects.count() == before + 3

        refused = run("restore", saved.file)
        assert refused.exit_code == 1
        assert "This site is not empty" in refused.stderr
        assert Attempt.objects.count() == before + 3
    if database_url:
        with site_in(tmp_path / "back"):
            succeed("restore", tmp_path / "again.zip")
            assert every_row() == saved.rows


LATER = """
from django.db import migrations, models

def copy_slugs(apps, editor):
    for suite in apps.get_model("tasks", "Suite").objects.all():
        apps.get_model("runs", "Later").objects.create(slug=suite.slug)

class Migration(migrations.Migration):
    dependencies = [("runs", "{last}")]
    operations = [
        migrations.CreateModel("Later", [("slug", models.TextField(primary_key=True))]),
        migrations.AddField("attempt", "weight", models.IntegerField(default=7)),
        migrations.RunPython(copy_slugs),
    ]
"""


@pytest.fixture
def later_release(tmp_path, settings, monkeypatch):
    package = tmp_path / "later_migrations"
    shutil.copytree(runs.migrations.__path__[0], package)
    last = max(package.glob("0*.py")).stem
    (package / "9000_later.py").write_text(LATER.format(last=last))
    monkeypatch.syspath_prepend(tmp_path)
    settings.MIGRATION_MODULES = {"runs": package.name}
    yield
    for name in [name for name in sys.modules if name.startswith(package.name)]:
        del sys.modules[name]


@pytest.mark.slow
def test_a_later_release_migrates_what_it_restores(saved, database_url, later_release, tmp_path):
    with site_in(tmp_path / "new", database_url), connection.cursor() as cursor:
        call_command("migrate", verbosity=0)
        succeed("restore", saved.file)
        cursor.execute("SELECT DISTINCT slug, weight FROM runs_later, runs_attempt")
        assert cursor.fetchall() == [("demo", 7)]
        assert every_row()["runs_attempt"] == saved.rows["runs_attempt"]
        assert Permission.objects.filter(codename="view_later").exists()
        succeed("verify")


def rewritten(source, target, change):
    with ZipFile(source) as file:
        members = {name: file.read(name) for name in file.namelist()}
    manifest = json.loads(members["manifest.json"])
    change(members, manifest)
    members["manifest.json"] = json.dumps(manifest)
    with ZipFile(target, "w") as file:
        for name, content in members.items():
            file.writestr(name, content)
    return target


def assert_refused(file, cause, folder):
    result = run("restore", file)
    assert result.exit_code == 1
    assert cause in result.stderr
    assert connection.introspection.table_names() == []
    assert not (folder / "artifacts").exists()


def test_a_file_that_is_no_whole_backup_is_refused(saved, other_sites, tmp_path):
    whole, bad = saved.file.read_bytes(), tmp_path / "bad.zip"
    at = whole.index(b"tables/runs_attempt.jsonl") + 80
    with site_in(tmp_path):
        assert_refused(bad, "cannot be read: No such file", tmp_path)
        for content, cause in [
            (b"", "is not a Heldout backup"),
            (whole.replace(b"heldout-backup", b"something-else"), "is not a Heldout backup"),
            (whole[:-100], "is cut short"),
            (whole[:at] + bytes(9) + whole[at + 9 :], "'tables/runs_attempt.jsonl' cannot be read"),
        ]:
            bad.write_bytes(content)
            assert_refused(bad, cause, tmp_path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda _, manifest: manifest.update(format=2), "has format 2, from a newer Heldout"),
        (lambda _, manifest: manifest["migrations"].append(["runs", "9000_x"]), "'runs.9000_x'"),
        (lambda _, manifest: manifest["tables"].pop("runs_run"), "does not list the tables"),
        (lambda _, manifest: manifest["artifacts"].update({"../x": "0" * 64}), "cannot be read"),
        (lambda members, _: members.pop("tables/runs_run.jsonl"), "runs_run.jsonl' is missing"),
        (lambda members, _: members.update({"tables/runs_run.jsonl": b""}), "its checksum"),
    ],
)
def test_a_changed_or_newer_backup_is_refused(saved, other_sites, tmp_path, change, cause):
    with site_in(tmp_path):
        assert_refused(rewritten(saved.file, tmp_path / "bad.zip", change), cause, tmp_path)


def test_a_restore_that_fails_late_leaves_nothing(saved, database_url, tmp_path):
    def without_users(members, manifest):
        members["tables/auth_user.jsonl"] = b""
        manifest["tables"]["auth_user"].update(rows=0, sha256=hashlib.sha256().hexdigest())

    bad = rewritten(saved.file, tmp_path / "bad.zip", without_users)
    with site_in(tmp_path, database_url):
        assert_refused(bad, "A reference between tables cannot be loaded", tmp_path)
