"""Logs that Inspect itself writes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from heldout import formats
from heldout.formats.reading import Reading

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inspect")
    script = shutil.copy(Path(__file__).with_name("inspect_runs.py"), folder)
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "INSPECT_DISPLAY": "none"}
    subprocess.run([sys.executable, script], cwd=folder, env=environment, check=True, timeout=300)
    return folder


def read(folder):
    return list(formats.read(folder, Reading(folder.name)))


@pytest.mark.parametrize("name", ["stopped", "carried-on"])
def test_a_log_beside_its_retry_counts_each_sample_once(logs, name):
    first, _ = sorted((logs / name).glob("*.eval"), key=lambda path: path.stat().st_mtime)
    assert [record.outcome.word for record in read(first)] == ["failed", "passed", "ungraded"]
    records = sorted(read(logs / name), key=lambda record: record.task)
    assert [record.outcome.word for record in records] == ["failed", "passed", "failed"]
    assert len({record.configuration for record in records}) == 1


@pytest.mark.parametrize(
    ("name", "is_same"), [("paced", True), ("limited", False), ("judged", False)]
)
def test_limits_and_roles_set_a_configuration_apart_and_pacing_does_not(logs, name, is_same):
    plain, other = (read(logs / each)[0].configuration for each in ("plain", name))
    assert (plain.name == other.name) == is_same
    assert is_same or plain.name in other.names


@pytest.mark.parametrize("name", ["plain", "judged"])
def test_the_graders_tokens_are_not_the_agents(logs, name):
    assert [record.total_tokens for record in read(logs / name)] == [110] * 3
