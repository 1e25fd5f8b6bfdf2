"""A site whose commands start quickly, by forking a process that has the libraries loaded.

Importing Inspect and the providers' clients takes most of a small run's time. Each command is
still a process of its own, which imports Heldout afresh. `start` and `shell` use the real program,
as does a site with another `command`.
"""

import gc
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.fixtures.processes import PATIENCE_SECONDS
from tests.fixtures.site import HELDOUT, Site

_LIBRARIES = [
    *("inspect_ai", "acp", "anthropic", "openai", "k8s_sandbox", "mcp", "genai_prices"),
    *("scipy.special", "django.contrib.admin", "httpx", "pytest"),
]
# Before any test has added a suite's folder.
_PATH = list(sys.path)


def _heldout(arguments, folder, env, path, outputs):
    # Otherwise each search for garbage would go through all of the libraries.
    gc.freeze()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    sys.argv, sys.path[:], tempfile.tempdir = [str(HELDOUT), *arguments], path, None
    for number, output in enumerate(outputs, 1):
        with output.open("wb") as file:
            os.dup2(file.fileno(), number)
    from heldout.cli import main

    main()


class ForkedSite(Site):
    def run(self, *arguments, check=False, timeout=PATIENCE_SECONDS):
        if self.command != HELDOUT:
            return super().run(*arguments, check=check)
        arguments, context = list(map(str, arguments)), multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(_LIBRARIES)
        with tempfile.TemporaryDirectory() as scratch:
            outputs = [Path(scratch, name) for name in ("stdout", "stderr")]
            given = (arguments, self.folder, self.env, _PATH, outputs)
            (process := context.Process(target=_heldout, args=given)).start()
            try:
                process.join(timeout)
                if process.exitcode is None:
                    raise subprocess.TimeoutExpired(arguments, timeout)
            finally:
                process.kill()
                process.join()
            printed = [output.read_text() for output in outputs]
        result = subprocess.CompletedProcess(arguments, process.exitcode, *printed)
        if check:
            assert result.returncode == 0, result.stderr
        return result


@pytest.fixture
def site(tmp_path_factory):
    with ForkedSite(tmp_path_factory.mktemp("site")) as new_site:
        yield new_site


@pytest.fixture(scope="module")
def module_cache(tmp_path_factory):
    """A cache that lasts for one file's tests. Docker's part of it is cleared at the end."""
    with ForkedSite(tmp_path_factory.mktemp("cache")) as owner:
        yield owner.env["XDG_CACHE_HOME"]
        owner.run("cache", "clear", check=True)


@pytest.fixture
def shared_cache(site, module_cache):
    """The site builds and calibrates nothing that an earlier test of its file already has."""
    site.env["XDG_CACHE_HOME"] = module_cache
