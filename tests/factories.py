"""Boards for tests, made through the same services as real ones."""

import io
import json
import tempfile
from pathlib import Path

from django.contrib.auth.models import User

from heldout.formats.options import Options
from heldout.suites.manifest import Manifest
from heldout.suites.profiles import ProfileSpec
from runs.access.grants import grant_access
from runs.models import Profile
from runs.profiles.registry import register_profiles, set_owner
from runs.suites.calibration import calibrate
from runs.suites.importing import import_manifest
from runs.uploads.direct import ingest_file
from runs.uploads.jobs import BACKGROUND, work_off
from runs.uploads.submissions import receive
from tasks.lookup import version_for_upload
from tasks.models import Suite

PASSWORD = "correct-horse-battery"


def make_suite(slug="demo", tasks=3, **fields):
    """`tasks` is a count (keys key-1.., IDs 01..) or a list of keys or of manifest tables."""
    if isinstance(tasks, int):
        tasks = [{"key": f"key-{n}", "id": f"{n:02}"} for n in range(1, tasks + 1)]
    tasks = [{"key": task} if isinstance(task, str) else task for task in tasks]
    manifest = Manifest.model_validate({"slug": slug, "title": "Demo", "tasks": tasks, **fields})
    return import_manifest(manifest).version


def make_profile(profile_id="alpha", owner=None, **fields):
    spec = ProfileSpec.model_validate({"id": profile_id, "model": f"Model {profile_id}", **fields})
    register_profiles([spec], owner)
    return profile_id


def outcomes(profile, letters, **fields):
    """Rows for key-1, key-2, ...: P passed, F failed, U ungraded, and "-" not run."""
    words = {"P": "passed", "F": "failed", "U": "ungraded"}
    return [
        {"profile": profile, "task": f"key-{n}", "outcome": words[letter], **fields}
        for n, letter in enumerate(letters, 1)
        if letter != "-"
    ]


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def publish(rows, slug="demo", *, filename="results.jsonl", options=None, **how):
    """Ingest native rows, or a file's bytes, as the operator. Missing profiles are registered."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, filename)
        path.write_bytes(rows if isinstance(rows, bytes) else json_lines(rows))
        return ingest_file(path, slug, options or Options(), **{"create": True, **how})


def make_user(name="sam", suite=None, *, trusted=False):
    """A user whose password is PASSWORD, with the right to upload to `suite` if one is named.

    A trusted one gets the profiles that have no owner, so that uploads to those skip review.
    """
    user = User.objects.create_user(name, password=PASSWORD)
    for profile in Profile.objects.filter(standing__owner=None) if trusted else ():
        set_owner(profile, user)
    if suite:
        grant_access(user, Suite.objects.get(slug=suite), trusted=trusted)
    return user


def make_admin(name="admin"):
    return User.objects.create_superuser(name, password=PASSWORD)


def offer(user, rows, slug="demo", *, filename="results.jsonl", options=None, label=None, **how):
    """Hand in native rows, or a file's bytes, as a submitter. No job has run yet."""
    file = io.BytesIO(rows if isinstance(rows, bytes) else json_lines(rows))
    return receive(
        user, version_for_upload(slug, label), file, filename, options or Options(), **how
    )


def settled(upload):
    """The upload once every waiting job has run."""
    work_off()
    # Outside a test's transaction, the background thread may have taken it first.
    BACKGROUND.join()
    upload.refresh_from_db()
    return upload


def submit(user, rows, *arguments, **how):
    return settled(offer(user, rows, *arguments, **how).upload)


def calibrate_with(checks, version):
    """`checks` has native rows for each calibration check."""
    with tempfile.TemporaryDirectory() as folder:
        paths = {check: Path(folder, f"planted-{check}.jsonl") for check in checks}
        for check, rows in checks.items():
            paths[check].write_bytes(json_lines(rows))
        return calibrate(version, paths, Options())
