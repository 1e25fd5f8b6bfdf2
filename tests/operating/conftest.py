import os
import re
import runpy
from pathlib import Path

import pytest

from leaderboard.site.health import READINESS
from tests.factories import make_profile, make_suite, make_user

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def fresh_readiness():
    READINESS.forget()
    yield
    READINESS.forget()


@pytest.fixture
def trusted(db):
    make_suite()
    make_profile()
    return make_user("trusted", "demo", trusted=True)


@pytest.fixture
def settings_from(monkeypatch):
    """The settings that an environment gives, without starting a process."""

    def load(**variables):
        with monkeypatch.context() as patch:
            for name in {"DATABASE_URL", "AWS_REGION"} & set(os.environ):
                patch.delenv(name)
            for name, value in variables.items():
                patch.setenv(name, str(value))
            return runpy.run_path(str(ROOT / "leaderboard/site/settings.py"))

    return load


@pytest.fixture
def documented():
    """The production settings, as the manual gives them."""
    manual = (ROOT / "docs/operating.md").read_text()
    block = re.search(r"cat > \.env <<EOF\n(.*?)\nEOF", manual, re.DOTALL)[1]
    block = re.sub(r"\$\(openssl rand -hex (\d+)\)", lambda n: os.urandom(int(n[1])).hex(), block)
    return dict(line.split("=", 1) for line in block.splitlines())
