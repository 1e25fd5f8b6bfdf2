"""Loads every module in tests/fixtures, and makes property tests repeatable."""

import gc
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

FIXTURES = Path(__file__).with_name("fixtures")
pytest_plugins = [f"tests.fixtures.{path.stem}" for path in sorted(FIXTURES.glob("[a-z]*.py"))]
# Up front, since these modules import one another.
pytest.register_assert_rewrite(*pytest_plugins)

# Nothing here depends on the clock, so a busy machine gets the same result.
settings.register_profile(
    "heldout",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("heldout")

# A job that a script starts with & ignores Ctrl-C, and so would the processes that tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)


# A test that starts one of these is slow, whether or not it is marked.
SLOW_FIXTURES = {"browser", "bubblewrap", "docker", "site", "postgres_site"}
RUNNER_TESTS = [FIXTURES.with_name("running"), FIXTURES.with_name("examples")]


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the slow tests")
    parser.addoption("--slow-only", action="store_true", help="run only the slow tests")
    parser.addoption(
        "--database-only",
        action="store_true",
        help="run only the tests that use the database, but no browser and no runner",
    )


def pytest_collection_modifyitems(config, items):
    def is_wanted(test):
        if config.getoption("--database-only") and not tests_the_database(test):
            return False
        if config.getoption("--slow-only"):
            return is_slow(test)
        return config.getoption("--slow") or not is_slow(test)

    config.hook.pytest_deselected(items=[test for test in items if not is_wanted(test)])
    items[:] = filter(is_wanted, items)


def pytest_collection_finish():
    # Otherwise each garbage collection would search every module that any test imports.
    gc.freeze()


def is_slow(test):
    return bool(test.get_closest_marker("slow") or SLOW_FIXTURES.intersection(test.fixturenames))


def tests_the_database(test):
    if "browser" in test.fixturenames or any(map(test.path.is_relative_to, RUNNER_TESTS)):
        return False
    fixtures = {"django_db_setup", "live_server"}
    return test.get_closest_marker("django_db") or not fixtures.isdisjoint(test.fixturenames)
