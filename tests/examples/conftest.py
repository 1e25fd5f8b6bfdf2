"""Runs the example suites through the real command, and reads the boards that they give."""

import json
import re
from pathlib import Path

import pytest

from tests.running import forked_site

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
LONGEST_RUN_SECONDS = 1800

site = forked_site.site
module_cache, shared_cache = forked_site.module_cache, forked_site.shared_cache


def signs_of_cheating(site, slug):
    listed = site.run("suite", "suspects", slug, check=True).stdout
    return re.findall(r"attempt \d+ of (\S+)  (.*)", listed)


@pytest.fixture
def run_suite(site, shared_cache, bubblewrap):
    """`run_suite(folder, *options)` is `heldout run`, which must exit with `expect`."""

    def run(folder, *options, expect=0):
        done = site.run("run", folder, *options, timeout=LONGEST_RUN_SECONDS)
        assert done.returncode == expect, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def publish_run(site):
    """Ingests an output folder. Returns the board's JSON, and its attempts by profile and key.

    No scripted model of the examples cheats, so the site must flag none.
    """

    def publish(folder, slug):
        site.run("ingest", folder, "--suite", slug, check=True)
        assert signs_of_cheating(site, slug) == []
        tasks = [line.split("\t") for line in site.run("suite", "tasks", slug).stdout.splitlines()]
        keys = {public_id: key for public_id, _, key in tasks}
        board, attempts = (
            json.loads(site.run("export", slug, "--what", what, check=True).stdout)
            for what in ("board", "attempts")
        )
        return board, {(each["profile"], keys[each["task"]]): each for each in attempts}

    return publish
