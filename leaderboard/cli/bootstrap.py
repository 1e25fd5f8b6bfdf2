"""Starts Django for a command, and prepares the database where that is ours to do."""

import fcntl
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from heldout.faults import Refused, Unavailable
from heldout.limits import Limits
from leaderboard.web.paths import data_folder, discard_unused_folder, sqlite_file

if TYPE_CHECKING:
    from tasks.models import SuiteVersion

_SETTINGS = "leaderboard.site.settings"
# These inspect or change the schema themselves, or need no database.
_WITHOUT_PREPARATION = {"check", "help", "makemigrations", "migrate", "showmigrations", "version"}


def start_django(*, may_create: bool = False) -> None:
    """Load the settings and make sure that the database has today's schema."""
    if _no_site_is_here():
        # Most likely the wrong folder, where an empty site would be backed up or built.
        advice = "Run this from the folder of your site, or set HELDOUT_DATA."
        if not may_create:
            raise Refused(f"There is no site in {data_folder()}. {advice}")
        click.echo(f"Starting a new site in {data_folder()}.", err=True)
    load_settings()
    from django.core.management import call_command

    from leaderboard.web.database import pending_migrations

    if os.environ.get("DATABASE_URL"):
        if pending_migrations():
            raise Unavailable("The database is not up to date. Run `heldout migrate` first.")
        return
    with (data_folder() / "migrate.lock").open("w") as lock:
        # Commands that start together take turns.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if pending_migrations():
            call_command("migrate", verbosity=0, skip_checks=True)


def load_version(slug: str, label: str | None = None) -> "SuiteVersion":
    """Start Django, and find the named version, or else the newest."""
    start_django()
    from tasks.lookup import find_version

    return find_version(slug, label)


def _no_site_is_here() -> bool:
    """Whether nothing says where the site is, and the current folder has none."""
    places = ("HELDOUT_DATA", "DATABASE_URL")
    own_settings = os.environ.get("DJANGO_SETTINGS_MODULE", _SETTINGS) != _SETTINGS
    if own_settings or any(map(os.environ.get, places)):
        return False
    try:
        return not sqlite_file().exists()
    except OSError:
        # Loading the settings names the cause.
        return False


def is_django_command(name: str) -> bool:
    is_first = not os.path.lexists(data_folder())
    load_settings()
    from django.core.management import get_commands

    is_known = name in {*get_commands(), "help", "version"}
    if is_first and not is_known:
        # Loading the settings made a data folder, which a mistyped command must not leave.
        discard_unused_folder(data_folder())
    return is_known


def run_django_command(argv: list[str]) -> None:
    """Explains its own refusals, since manage.py calls it too."""
    try:
        with database_errors_explained():
            _run_django_command(argv)
    except (Refused, Unavailable) as problem:
        print(f"Error: {problem}", file=sys.stderr)
        sys.exit(1)


def _run_django_command(argv: list[str]) -> None:
    load_settings()
    from django.core.management import execute_from_command_line

    name = argv[1] if len(argv) > 1 else "help"
    if name not in _WITHOUT_PREPARATION and not os.environ.get("DATABASE_URL"):
        start_django(may_create=True)
    execute_from_command_line(argv)


@contextmanager
def database_errors_explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Looked up, not imported: commands that need no database never load Django.
        database = sys.modules.get("django.db")
        if database and isinstance(error, database.OperationalError):
            from leaderboard.web.database import database_is_full

            if database_is_full(error):
                place = "" if os.environ.get("DATABASE_URL") else f", in {data_folder()},"
                raise Unavailable(f"The disk of the database{place} is full.") from None
            raise Unavailable(f"The database cannot be used: {str(error).strip()}") from None
        raise


def load_settings() -> None:
    _prefer_own_packages()
    if context := click.get_current_context(silent=True):
        context.with_resource(database_errors_explained())
    import django
    from django.core.exceptions import ImproperlyConfigured

    # A bad limit is better refused now than at the first upload.
    Limits.from_environment()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", _SETTINGS)
    try:
        django.setup()
    except ImproperlyConfigured as error:
        raise Refused(str(error)) from None
    except OSError as error:
        cause = f"The data folder {data_folder()} cannot be used: {error.strerror}."
        raise Unavailable(f"{cause} Set HELDOUT_DATA to a folder that you can write to.") from None


def _prefer_own_packages() -> None:
    """A user's own tasks.py or runs.py, earlier on the path, must not stand in for the site's."""
    home = Path(__file__).parents[2]
    specs = [find_spec(name) for name in ("tasks", "runs")]
    if any(spec and Path(spec.origin or "").parent.parent != home for spec in specs):
        sys.path.insert(0, str(home))
