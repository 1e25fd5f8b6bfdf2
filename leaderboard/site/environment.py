"""Reads settings from the environment. Empty means unset, and a bad value names its variable."""

import warnings
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from leaderboard.site.broker import split_tls

_HOST = r"([\w.-]+|\[[0-9a-fA-F:]+\])"
_SQLITE = "django.db.backends.sqlite3"


def _reachable(url: str) -> str:
    parts = urlsplit(url)
    if not parts.hostname or parts.port == 0:
        raise ValueError
    return url


def _broker(url: str) -> str:
    split_tls(url)
    return _reachable(url)


def _database(url: str) -> dict[str, Any]:
    # django-environ's own complaints quote the URL.
    try:
        with warnings.catch_warnings(action="ignore"):
            found: dict[str, Any] = environ.Env.db_url_config(url)
    except ImproperlyConfigured:
        raise ValueError from None
    if found.get("ENGINE") in (_SQLITE, "django.db.backends.postgresql") and found.get("NAME"):
        return found
    raise ValueError


# A description completes the sentence "NAME must be ...".
Switch = Annotated[
    bool, BeforeValidator(lambda text: text.lower() == "ok" or text), Field(description="1 or 0")
]
Count = Annotated[int, Field(ge=0, lt=10**9)]
Origin = Annotated[
    str,
    Field(pattern=rf"^https?://{_HOST}(:[0-9]+)?/*$"),
    AfterValidator(lambda url: _reachable(url.rstrip("/"))),
]
Hosts = Annotated[
    list[Annotated[str, Field(pattern=rf"^(\*|{_HOST})$")]],
    NoDecode,
    BeforeValidator(lambda text: [host.strip() for host in text.split(",") if host.strip()]),
]
Broker = Annotated[
    str,
    Field(pattern=r"^(?i:rediss?)://[^/?#]+(/[0-9]*)?([?#].*)?$"),
    AfterValidator(_broker),
]
_WHOLE = "a whole number"
_ORIGIN = "a scheme and a host with no path, such as https://{}.example.org"


class Environment(BaseSettings):
    model_config = SettingsConfigDict(case_sensitive=True, validate_default=False)

    AWS_REGION: str | None = None
    DATABASE_URL: Annotated[Any, AfterValidator(_database)] = Field(
        default=None,
        description="such as postgres://user:password@host/database, "
        "with any sign in the password percent-encoded",
    )
    HELDOUT_CDN_SECONDS: Count = Field(default=10, description=_WHOLE)
    HELDOUT_CONTACT: str = ""
    HELDOUT_DEBUG: Switch = False
    HELDOUT_GITHUB_CLIENT_ID: str = ""
    HELDOUT_GITHUB_SECRET: str = ""
    HELDOUT_HOSTS: Hosts = Field(
        default=[], description="host names with commas between, and no scheme or port"
    )
    HELDOUT_HSTS_SUBDOMAINS: Switch = False
    HELDOUT_LEASE_SECONDS: float = Field(
        default=30, gt=0, le=86_400, description="a number of seconds, above 0 and up to a day"
    )
    HELDOUT_LOG_FORMAT: Annotated[Literal["text", "json"], BeforeValidator(str.lower)] = Field(
        default="text", description="text or json"
    )
    HELDOUT_LOGO: str = ""
    # Checked by the commands that send, since apprise is slow to import.
    HELDOUT_NOTIFY: SecretStr = SecretStr("")
    HELDOUT_PACKAGE: str = ""
    HELDOUT_PROXIES: Count | None = Field(default=None, description=_WHOLE)
    HELDOUT_S3_BUCKET: str = Field(
        default="",
        pattern=r"^[A-Za-z0-9_.-]{3,255}$",
        description="a bucket's name alone, such as heldout-artifacts",
    )
    HELDOUT_S3_ENDPOINT: Origin = Field(default="", description=_ORIGIN.format("s3"))
    HELDOUT_SECRET_KEY: str = ""
    HELDOUT_SITE_NAME: str = "Heldout"
    HELDOUT_TASK_ID_KEY: str = Field(
        default="", min_length=32, description="32 or more random characters"
    )
    HELDOUT_URL: Origin = Field(default="", description=_ORIGIN.format("evals"))
    REDIS_URL: Broker = Field(default="", description="such as redis://host:6379/0")

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, values: dict[str, str]) -> dict[str, str]:
        return {name: text.strip() for name, text in values.items() if text.strip()}


def read_environment() -> Environment:
    try:
        return Environment()
    except ValidationError as invalid:
        name = str(invalid.errors()[0]["loc"][0])
    # Outside the handler, since pydantic's error holds the values.
    raise must_be(name, str(Environment.model_fields[name].description))


def must_be(name: str, expected: str) -> ImproperlyConfigured:
    """Never repeats the value, which may hold a password."""
    return ImproperlyConfigured(f"{name} must be {expected}.")


def database_settings(found: dict[str, Any] | None, sqlite_file: Path) -> dict[str, Any]:
    found = found or {"ENGINE": _SQLITE, "NAME": sqlite_file}
    if found["ENGINE"] == _SQLITE:
        # Without IMMEDIATE, a transaction that reads and then writes fails instead of waiting.
        options = {
            "transaction_mode": "IMMEDIATE",
            "timeout": 120,
            "init_command": "PRAGMA journal_mode=WAL",
        }
    else:
        found = {**found, "ENGINE": "leaderboard.site.postgresql"}
        options = {"connect_timeout": 5, **found.get("OPTIONS", {})}
    return {**found, "OPTIONS": options, "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
