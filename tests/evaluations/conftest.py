"""A site with one suite, an outsider, and a runner that is played through its routes."""

import io
import uuid
import zipfile

import pytest
from django.test import Client

from runs.access.tokens import create_token
from runs.evaluations.requests import start
from runs.models import Profile
from runs.uploads.jobs import BACKGROUND, work_off
from tests.admin.visiting import client_of
from tests.factories import json_lines, make_admin, make_profile, make_suite, make_user


def archive_of(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    packed.name = "agent.zip"
    packed.seek(0)
    return packed


def api_client(user, suite, **kind):
    token = create_token(user, [suite], "test", 1, **kind)
    return Client(headers={"Authorization": f"Bearer {token}"})


class PlayedRunner:
    """Sends what `heldout runner` would. `job` is its latest assignment."""

    def __init__(self, suite, name="box"):
        self.id, self.name, self.slug, self.job = str(uuid.uuid4()), name, suite.slug, None
        self.client = api_client(make_user(name), suite, is_runner=True)

    def claim(self, **more):
        asked = {"runner": self.id, "name": self.name, "suite": self.slug, **more}
        response = self.client.post("/api/v1/runner/claim", asked, "application/json")
        assert response.status_code in (200, 204), response.text
        if response.status_code == 204:
            return None
        self.job = response.json()
        return self.job

    def post(self, step, **fields):
        address = f"/api/v1/runner/evaluations/{self.job['id']}/{step}"
        fields = {"lease": self.job["lease"], **fields}
        if step == "results":
            return self.client.post(address, fields)
        return self.client.post(address, fields, "application/json")

    def report(self, done=1, total=3, spent=None):
        fields = {"runner": self.id, "done": done, "total": total, "spent": spent}
        return self.post("progress", **fields).status_code

    def send(self, rows):
        status = self.post("results", file=io.BytesIO(json_lines(rows))).status_code
        work_off()
        # Another worker may have taken it, and the profile's next evaluation waits for that.
        BACKGROUND.join()
        return status


@pytest.fixture
def version(db):
    make_profile("alpha")
    return make_suite()


@pytest.fixture
def queue(version):
    return lambda profile="alpha", **terms: start(
        None, version, Profile.objects.get(pk=profile), **terms
    )


@pytest.fixture
def runner(version):
    return PlayedRunner(version.suite)


@pytest.fixture
def outsider(version):
    """Has an account, and no right to upload."""
    return make_user("olga")


@pytest.fixture
def owner(db):
    return client_of(make_admin())
