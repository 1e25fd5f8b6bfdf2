import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from runs.access.tokens import create_token
from tasks.models import Suite
from tests.factories import json_lines, make_profile, make_suite, make_user, outcomes

UPLOADS = "/api/v1/boards/demo/uploads"
ROWS = outcomes("alpha", "PPF")


def token_for(user, slug="demo", days=1):
    return create_token(user, [Suite.objects.get(slug=slug)], "test", days)


def client_with(token):
    return Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {token}"})


def send(client, rows=ROWS, address=UPLOADS, name="results.jsonl", **fields):
    content = rows if isinstance(rows, bytes) else json_lines(rows)
    return client.post(address, {"file": SimpleUploadedFile(name, content), **fields})


@pytest.fixture
def version(db):
    make_profile("alpha")
    return make_suite()


@pytest.fixture
def trusted(version):
    return client_with(token_for(make_user("trusted", "demo", trusted=True)))
