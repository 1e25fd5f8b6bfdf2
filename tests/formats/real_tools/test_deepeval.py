"""A test run that DeepEval itself writes. It has an environment of its own: see .ci/run."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from heldout.cli import heldout
from tests.fixtures.services import service_missing

pytestmark = pytest.mark.slow


def test_deepevals_own_folder(tmp_path):
    if not (python := os.environ.get("HELDOUT_TEST_DEEPEVAL_PYTHON")):
        service_missing("Needs DeepEval: set HELDOUT_TEST_DEEPEVAL_PYTHON")
    environment = {"HOME": str(tmp_path), "DEEPEVAL_TELEMETRY_OPT_OUT": "1"}
    script = Path(__file__).with_name("deepeval_run.py")
    subprocess.run([python, script], cwd=tmp_path, env=environment, check=True, timeout=300)
    checked = CliRunner().invoke(heldout, ["check", str(tmp_path / ".deepeval"), "--json"])
    totals = json.loads(checked.stdout)
    expected = {"format": "deepeval", "passed": 1, "failed": 1, "ungraded": 1, "cost_usd": 0.75}
    assert {name: totals[name] for name in expected} == expected
