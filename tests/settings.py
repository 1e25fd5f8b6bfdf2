"""The real settings, with a throwaway data folder. DATABASE_URL picks the database."""

import atexit
import os
import shutil
import tempfile

# Settings meant for a developer's own site must not reach the tests.
for name in list(os.environ):
    if name.startswith(("HELDOUT_", "REDIS_URL")) and not name.startswith("HELDOUT_TEST_"):
        del os.environ[name]

os.environ["HELDOUT_DATA"] = tempfile.mkdtemp(prefix="heldout-tests-")
atexit.register(shutil.rmtree, os.environ["HELDOUT_DATA"], ignore_errors=True)

from leaderboard.site.settings import *  # noqa: F403
from leaderboard.site.settings import DATA_FOLDER, DATABASES

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, as in production: an in-memory database locks differently.
    DATABASES["default"]["TEST"] = {"NAME": DATA_FOLDER / "test.sqlite3"}
else:
    # Runs that share a server must not share a database.
    DATABASES["default"]["TEST"] = {"NAME": f"heldout_test_{os.getpid()}"}
DATABASES["default"]["CONN_MAX_AGE"] = 0

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

# Otherwise each test client would scan all the static files.
WHITENOISE_AUTOREFRESH = True
