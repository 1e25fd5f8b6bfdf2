"""Django's settings, all taken from the environment."""

import logging
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.http.request import split_domain_port

from leaderboard.site.environment import database_settings, must_be, read_environment
from leaderboard.site.logo import Logo, read_logo
from leaderboard.web.paths import RESOURCES, data_folder, sqlite_file, stored_secret_key

_env = read_environment()

DATA_FOLDER = data_folder()
DATA_FOLDER.mkdir(mode=0o700, parents=True, exist_ok=True)

DEBUG = _env.HELDOUT_DEBUG

_bucket = _env.HELDOUT_S3_BUCKET
if _bucket and not _env.HELDOUT_SECRET_KEY:
    # A key of each host's own would sign visitors out whenever they reach another host.
    raise must_be("HELDOUT_SECRET_KEY", "set, the same on every host, with HELDOUT_S3_BUCKET")
SECRET_KEY = _env.HELDOUT_SECRET_KEY or stored_secret_key(DATA_FOLDER)
TASK_ID_KEY: str = _env.HELDOUT_TASK_ID_KEY

SITE_NAME: str = _env.HELDOUT_SITE_NAME
SITE_CONTACT: str = _env.HELDOUT_CONTACT
# What submitters give to pip to get the command.
PACKAGE: str = _env.HELDOUT_PACKAGE
SITE_LOGO: Logo | None = read_logo(_env.HELDOUT_LOGO) if _env.HELDOUT_LOGO else None
# The only source of absolute links, as in link previews and badges.
SITE_URL: str = _env.HELDOUT_URL
# The addresses to notify, which are credentials.
NOTIFY = _env.HELDOUT_NOTIFY
# How long a shared cache may serve a public page without asking.
CDN_SECONDS: int = _env.HELDOUT_CDN_SECONDS

_https = SITE_URL.startswith("https://")
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _https
SECURE_SSL_HOST = SITE_URL.removeprefix("https://") if _https else None
SECURE_REDIRECT_EXEMPT = [r"^healthz$", r"^readyz$"]
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if _https else 0
# The owner's choice, since it binds other sites under the same name.
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = _env.HELDOUT_HSTS_SUBDOMAINS
CSRF_TRUSTED_ORIGINS = [SITE_URL.lower()] if SITE_URL else []

# Public pages never repeat the request's Host header, so without HTTPS any name may reach the site.
ALLOWED_HOSTS = list(_env.HELDOUT_HOSTS) or ([] if _https else ["*"])
# Health checks come over loopback.
ALLOWED_HOSTS += ["localhost", "127.0.0.1", "[::1]"]
if SITE_URL:
    ALLOWED_HOSTS.append(split_domain_port(SITE_URL.partition("://")[2])[0])

INSTALLED_APPS = [
    "leaderboard",
    "runs",
    "tasks",
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    # Without autodiscovery, so that commands do not load every page.
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]

MIDDLEWARE = [
    "leaderboard.web.middleware.private_by_default",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "leaderboard.web.middleware.secure_cookies",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "leaderboard.web.middleware.Common",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "leaderboard.web.trace_progress.TraceProgress",
]

ROOT_URLCONF = "leaderboard.site.urls"
WSGI_APPLICATION = "leaderboard.site.wsgi.application"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [RESOURCES / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "django.templatetags.static",
                "leaderboard.templatetags.heldout",
                "leaderboard.templatetags.figures",
                "leaderboard.templatetags.profiles",
            ],
        },
    }
]

DATABASES = {"default": database_settings(_env.DATABASE_URL, sqlite_file())}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Without Redis, the web process reads uploads itself, in the background.
REDIS_URL: str = _env.REDIS_URL
# How long a dead worker's upload waits before another worker takes it over.
LEASE_SECONDS: float = _env.HELDOUT_LEASE_SECONDS

# Holds the counts of sign-in attempts, which all workers must share, with or without Redis.
CACHES: dict[str, dict[str, Any]] = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "heldout_cache",
        "OPTIONS": {"MAX_ENTRIES": 50_000},
    }
}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # SQLite has one writer, and signing in must not wait for a large upload or correction.
    _in_files = CACHES["default"] | {"BACKEND": "leaderboard.web.file_cache.FileCache"}
    CACHES["default"] = _in_files | {"LOCATION": DATA_FOLDER / "cache"}
    CACHES["sessions"] = _in_files | {"LOCATION": DATA_FOLDER / "sessions"}
    SESSION_ENGINE, SESSION_CACHE_ALIAS = "django.contrib.sessions.backends.cache", "sessions"

# How many reverse proxies stand before the site. Only then are their headers believed.
# The site speaks no TLS itself, so with HTTPS there is at least one.
ALLAUTH_TRUSTED_PROXY_COUNT = int(_https) if _env.HELDOUT_PROXIES is None else _env.HELDOUT_PROXIES
if ALLAUTH_TRUSTED_PROXY_COUNT:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
CSRF_FAILURE_VIEW = "leaderboard.rendering.errors.csrf_failure"

AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
_VALIDATORS = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_VALIDATORS}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": f"{_VALIDATORS}.UserAttributeSimilarityValidator"},
    {"NAME": f"{_VALIDATORS}.CommonPasswordValidator"},
    {"NAME": f"{_VALIDATORS}.NumericPasswordValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "submit"

ACCOUNT_ADAPTER = "leaderboard.portal.accounts.AccountAdapter"
ACCOUNT_FORMS = {
    "login": "leaderboard.portal.accounts.LoginForm",
    "signup": "leaderboard.portal.accounts.SignupForm",
    "change_password": "leaderboard.portal.accounts.ChangePasswordForm",
    "set_password": "leaderboard.portal.accounts.SetPasswordForm",
}
ACCOUNT_LOGIN_METHODS = {"username"}
ACCOUNT_SIGNUP_FIELDS = ["username*", "password1*", "password2*"]
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_LOGOUT_REDIRECT_URL = "submit"
ACCOUNT_USERNAME_VALIDATORS = "leaderboard.portal.accounts.USERNAME_VALIDATORS"
# On a board, these would read as the site's own word.
ACCOUNT_USERNAME_BLACKLIST = [
    *("operator", "admin", "admins", "administrator", "moderator", "staff", "root", "system"),
    *("official", "verified", "self-reported", "anonymous", "heldout", SITE_NAME),
]

_github = {
    "client_id": _env.HELDOUT_GITHUB_CLIENT_ID,
    "secret": _env.HELDOUT_GITHUB_SECRET,
}
SOCIALACCOUNT_PROVIDERS = {"github": {"APPS": [_github]}} if all(_github.values()) else {}
if SOCIALACCOUNT_PROVIDERS:
    # Only then, since it is slow to import and every command would wait for it.
    INSTALLED_APPS.append("allauth.socialaccount.providers.github")
SOCIALACCOUNT_ADAPTER = "leaderboard.portal.accounts.GitHubAdapter"
SOCIALACCOUNT_FORMS = {"signup": "leaderboard.portal.accounts.GitHubSignupForm"}
SOCIALACCOUNT_QUERY_EMAIL = False
# The user name is public, so a newcomer from GitHub chooses it too.
SOCIALACCOUNT_AUTO_SIGNUP = False

FILE_UPLOAD_HANDLERS = ["leaderboard.web.upload_handler.CountingUploadHandler"]
STORAGES: dict[str, dict[str, Any]] = {
    "default": {
        "BACKEND": "runs.artifacts.storage.AtomicFileStorage",
        "OPTIONS": {"location": DATA_FOLDER / "artifacts"},
    },
    "staticfiles": {"BACKEND": "leaderboard.web.static_files.VersionedStaticStorage"},
}
_endpoint = _env.HELDOUT_S3_ENDPOINT
if _bucket:
    if not (find_spec("storages") and find_spec("boto3")):
        raise ImproperlyConfigured("HELDOUT_S3_BUCKET needs the packages in requirements-s3.txt.")
    STORAGES["default"] = {
        "BACKEND": "runs.artifacts.bucket.BucketStorage",
        "OPTIONS": {
            "bucket_name": _bucket,
            "endpoint_url": _endpoint or None,
            "region_name": _env.AWS_REGION,
        },
    }
elif _endpoint:
    raise must_be("HELDOUT_S3_BUCKET", "set with HELDOUT_S3_ENDPOINT")

# Static files are served from where they lie, so that there is no build step.
STATIC_URL = "/static/"
# Ninja's copy of Swagger UI. As an installed app, Ninja would slow every command's start.
STATICFILES_DIRS = [
    RESOURCES / "static",
    Path(str(distribution("django-ninja").locate_file("ninja/static"))),
]
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 365 * 24 * 3600

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        # Plotly lays out its layers with inline styles, and interval bars are placed with them.
        "style-src": ["'self'", "'unsafe-inline'"],
        "img-src": ["'self'", "data:"],
        "base-uri": ["'none'"],
        "object-src": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}

TIME_ZONE = "UTC"
USE_I18N = False
FORMAT_MODULE_PATH = "leaderboard.site.dates"

_log_format = _env.HELDOUT_LOG_FORMAT
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"()": "leaderboard.web.logs.TextFormatter"},
        "json": {"()": "leaderboard.web.logs.JsonFormatter"},
    },
    "filters": {"not_yet_logged": {"()": "leaderboard.web.logs.NotYetLogged"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": _log_format}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        # Refusals such as 404 are the visitor's affair, and would drown the rest.
        "django": {"handlers": [], "level": "ERROR"},
        "django.request": {"filters": ["not_yet_logged"]},
        # Its lines quote addresses, and whatever those answer.
        "apprise": {"level": logging.CRITICAL + 1, "propagate": False},
        "runs": {"level": "INFO"},
    },
}
