"""Celery and /readyz judge a Redis server's certificate alike."""

import json
import subprocess

import pytest

# Prints whether each of the two can connect.
CONNECT = """
import json
from kombu.exceptions import OperationalError
from leaderboard.site.celery import app
from leaderboard.site.health import READINESS
try:
    celery = bool(app.connection_for_write().ensure_connection(max_retries=0))
except OperationalError:
    celery = False
print(json.dumps([celery, READINESS.report()["broker"] == "ok"]))
"""


@pytest.fixture(scope="module")
def certificate(redis_server, tmp_path_factory):
    """Self-signed, for 127.0.0.1 and no other name."""
    folder = tmp_path_factory.mktemp("tls")
    files = folder / "certificate.pem", folder / "key.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=made-up".split()
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", files[0], "-keyout", files[1]]
    subprocess.run(command, check=True, capture_output=True)
    redis_server.stop()
    redis_server.start(tls=files)
    return files[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("host", "query", "connects"),
    [
        ("127.0.0.1", "", False),
        ("127.0.0.1", "?ssl_ca_certs={}", True),
        ("localhost", "?ssl_ca_certs={}", False),
        ("localhost", "?ssl_cert_reqs=CERT_NONE", True),
    ],
)
def test_the_certificate_is_verified_unless_the_address_says_not_to(
    site, redis_server, certificate, host, query, connects
):
    url = redis_server.url.replace("redis://127.0.0.1", f"rediss://{host}")
    site.env["REDIS_URL"] = url + query.format(certificate)
    printed = site.run("shell", "--no-imports", "--command", CONNECT).stdout
    assert json.loads(printed) == [connects, connects]
