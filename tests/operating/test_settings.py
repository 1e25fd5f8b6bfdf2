import subprocess
import sys

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.test import Client

from heldout.limits import Limits
from tests.operating.conftest import ROOT

HOST = "evals.example.org"
PROXIED = {"Host": HOST, "X-Forwarded-Proto": "https", "X-Forwarded-For": "192.0.2.1"}


def manage(site, *arguments):
    command = [sys.executable, ROOT / "manage.py", *arguments]
    return subprocess.run(command, env=site.env, cwd=site.folder, capture_output=True, text=True)


@pytest.fixture
def production(db, settings, settings_from, documented):
    for name, value in settings_from(**documented).items():
        if name.startswith(("SECURE_", "CSRF_", "SESSION_COOKIE_", "ALLOWED_", "ALLAUTH_")):
            setattr(settings, name, value)


def test_the_documented_settings_pass_the_deployment_check(site, documented):
    site.env.update(documented)
    result = manage(site, "check", "--deploy", "--fail-level", "WARNING")
    assert result.stdout == "System check identified no issues (0 silenced).\n", result.stderr


def test_https_is_enforced(production, client):
    plain = client.get("/methodology/?a=1", headers={"Host": HOST})
    assert (plain.status_code, plain["Location"]) == (301, f"https://{HOST}/methodology/?a=1")
    secure = client.get("/accounts/login/", headers=PROXIED)
    assert secure["Strict-Transport-Security"].startswith("max-age=31536000")
    assert secure.cookies["csrftoken"]["secure"]
    assert client.get("/", headers={**PROXIED, "Host": "other.example.org"}).status_code == 400


@pytest.mark.parametrize("host", ["127.0.0.1:8000", "192.0.2.7:8000"])
@pytest.mark.parametrize("path", ["/healthz", "/readyz"])
def test_health_checks_need_neither_https_nor_the_name(production, client, path, host):
    assert client.get(path, headers={"Host": host}).status_code == 200


@pytest.mark.parametrize(("origin", "status"), [(HOST, 200), ("other.example.org", 403)])
def test_forms_are_taken_from_the_public_address_alone(production, origin, status):
    # As behind a proxy that does not pass the Host header on.
    client = Client(enforce_csrf_checks=True, headers={**PROXIED, "Host": "127.0.0.1:8000"})
    form = {"csrfmiddlewaretoken": client.get("/accounts/login/").cookies["csrftoken"].value}
    response = client.post("/accounts/login/", form, headers={"Origin": f"https://{origin}"})
    assert response.status_code == status


def test_without_an_https_address_nothing_is_enforced_or_believed(settings_from):
    chosen = settings_from(HELDOUT_URL="http://evals.example.org")
    assert (chosen["SECURE_SSL_REDIRECT"], chosen["SECURE_HSTS_SECONDS"]) == (False, 0)
    assert "*" in chosen["ALLOWED_HOSTS"]
    assert "SECURE_PROXY_SSL_HEADER" not in chosen


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "hunter2"),
        ("DATABASE_URL", "mysql://user:hunter2@localhost/heldout"),
        ("DATABASE_URL", "postgres://user:hunter2@localhost:port/heldout"),
        ("DATABASE_URL", "postgres://user:hunter2@localhost"),
        ("REDIS_URL", "localhost:6379"),
        ("REDIS_URL", "rediss://:hunter2@localhost?ssl_cert_reqs=maybe"),
        ("REDIS_URL", "redis://:hunter2@localhost:port"),
        ("HELDOUT_URL", "https://evals.example.org/path"),
        ("HELDOUT_URL", "https://evals.example.org:99999"),
        ("HELDOUT_HOSTS", "https://evals.example.org"),
        ("HELDOUT_PROXIES", "-1"),
        ("HELDOUT_CDN_SECONDS", "soon"),
        ("HELDOUT_LEASE_SECONDS", "0"),
        ("HELDOUT_LEASE_SECONDS", "nan"),
        ("HELDOUT_DEBUG", "perhaps"),
        ("HELDOUT_LOG_FORMAT", "xml"),
        ("HELDOUT_LOGO", ROOT / "no-such-logo.png"),
        ("HELDOUT_LOGO", ROOT / "README.md"),
        ("HELDOUT_S3_ENDPOINT", "127.0.0.1:9000"),
        ("HELDOUT_S3_ENDPOINT", "http://127.0.0.1:9000"),
    ],
)
def test_a_bad_setting_is_named_and_no_password_is_repeated(settings_from, name, value):
    with pytest.raises(ImproperlyConfigured, match=name) as refusal:
        settings_from(**{name: value})
    assert "hunter2" not in str(refusal.value)


def test_a_bucket_needs_a_shared_secret_key(settings_from):
    with pytest.raises(ImproperlyConfigured, match="HELDOUT_SECRET_KEY"):
        settings_from(HELDOUT_S3_BUCKET="artifacts", HELDOUT_S3_ENDPOINT="http://127.0.0.1:9000")


@pytest.mark.parametrize("name", ["HELDOUT_CDN_SECONDS", "HELDOUT_MAX_TASKS"])
def test_commands_refuse_a_bad_setting_in_one_line(site, name):
    site.env[name] = "many"
    for result in (site.run("serve", "--port", 0), manage(site, "check")):
        assert result.returncode == 1
        assert result.stderr.startswith(f"Error: {name} must be a whole number")
        assert result.stderr.count("\n") == 1


def test_every_released_variable_sets_what_it_did(settings_from, tmp_path):
    (tmp_path / "logo.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    chosen = settings_from(
        AWS_REGION="north",
        DATABASE_URL="postgres://user:p%40ss@localhost:5433/boards?sslmode=require",
        HELDOUT_CDN_SECONDS=" 007 ",
        HELDOUT_CONTACT="owner@example.org",
        HELDOUT_DATA=tmp_path,
        HELDOUT_DEBUG="OK",
        HELDOUT_GITHUB_CLIENT_ID="1",
        HELDOUT_GITHUB_SECRET="null",
        HELDOUT_HOSTS="a.example.org, .b.example.org,",
        HELDOUT_HSTS_SUBDOMAINS="yes",
        HELDOUT_LEASE_SECONDS=".5",
        HELDOUT_LOG_FORMAT="JSON",
        HELDOUT_LOGO=tmp_path / "logo.png",
        HELDOUT_PROXIES="0",
        HELDOUT_S3_BUCKET="artifacts",
        HELDOUT_S3_ENDPOINT="http://127.0.0.1:9000/",
        HELDOUT_SECRET_KEY="[]",
        HELDOUT_SITE_NAME="Évals",
        HELDOUT_URL=f"https://{HOST}/",
        REDIS_URL="rediss://:secret@localhost:6380/2",
    )
    expected = {
        "ALLAUTH_TRUSTED_PROXY_COUNT": 0,
        "ALLOWED_HOSTS": [
            "a.example.org",
            ".b.example.org",
            "localhost",
            "127.0.0.1",
            "[::1]",
            HOST,
        ],
        "CDN_SECONDS": 7,
        "DATA_FOLDER": tmp_path,
        "DEBUG": True,
        "LEASE_SECONDS": 0.5,
        "REDIS_URL": "rediss://:secret@localhost:6380/2",
        "SECRET_KEY": "[]",
        "SECURE_HSTS_INCLUDE_SUBDOMAINS": True,
        "SITE_CONTACT": "owner@example.org",
        "SITE_NAME": "Évals",
        "SITE_URL": f"https://{HOST}",
        "SOCIALACCOUNT_PROVIDERS": {"github": {"APPS": [{"client_id": "1", "secret": "null"}]}},
    }
    assert {name: chosen[name] for name in expected} == expected
    assert chosen["SITE_LOGO"].content_type == "image/png"
    assert chosen["LOGGING"]["handlers"]["stderr"]["formatter"] == "json"
    assert chosen["STORAGES"]["default"]["OPTIONS"] == {
        "bucket_name": "artifacts",
        "endpoint_url": "http://127.0.0.1:9000",
        "region_name": "north",
    }
    database = chosen["DATABASES"]["default"]
    assert [database[key] for key in ("NAME", "PASSWORD", "PORT")] == ["boards", "p@ss", 5433]
    assert database["OPTIONS"]["sslmode"] == "require"


@pytest.mark.parametrize("blank", ["", " "])
def test_a_blank_variable_is_unset(settings_from, blank):
    names = "DATABASE_URL", "REDIS_URL", "HELDOUT_DEBUG", "HELDOUT_SITE_NAME", "HELDOUT_CDN_SECONDS"
    chosen = settings_from(**dict.fromkeys(names, blank))
    assert (chosen["DEBUG"], chosen["SITE_NAME"], chosen["CDN_SECONDS"]) == (False, "Heldout", 10)
    assert chosen["DATABASES"]["default"]["NAME"] == chosen["DATA_FOLDER"] / "heldout.sqlite3"


def test_every_released_limit_is_read(monkeypatch):
    names = ["upload_bytes", "unpacked_bytes", "archive_members", "attempts", "tasks", "nesting"]
    chosen = {name: number for number, name in enumerate([*names, "daily_uploads"])}
    for name, number in chosen.items():
        monkeypatch.setenv(f"HELDOUT_MAX_{name.upper()}", str(number))
    assert Limits.from_environment() == Limits(**chosen)
