import json
import zipfile

import pytest
from click.testing import CliRunner

from heldout.cli import heldout
from heldout.formats.converting import converted
from heldout.formats.options import Options
from heldout.formats.reading import Reading
from runs.models import Attempt
from runs.uploads.direct import ingest_file
from tests.factories import make_profile, make_suite
from tests.formats.bundling import as_folder

TABLE = "model,task,passed,prompt\nPlum,a,yes,a secret\n"
REPORT = b'<testsuite><testcase name="x"/></testsuite>'


def convert(*arguments):
    return CliRunner().invoke(heldout, ["convert", *map(str, arguments)], catch_exceptions=False)


def test_it_prints_only_known_fields_with_the_mapping_and_label_applied(tmp_path):
    (tmp_path / "r.csv").write_text(TABLE)
    result = convert(tmp_path / "r.csv", "--map", "Plum=plum-2", "--run", "nightly")
    expected = {"profile": "plum-2", "model": "Plum", "task": "a", "outcome": "passed"}
    assert json.loads(result.stdout) == expected | {"run": "nightly"}
    assert "Ignored column: 'prompt'" in result.stderr


def test_a_refused_file_writes_nothing(tmp_path):
    (tmp_path / "r.csv").write_text(TABLE + "Plum,b,perhaps,\n")
    assert convert(tmp_path / "r.csv", "-o", tmp_path / "out").exit_code == 1
    assert not (tmp_path / "out").exists()


def test_it_never_overwrites_its_input(tmp_path):
    (tmp_path / "r.csv").write_text(TABLE)
    assert convert(tmp_path / "r.csv", "-o", tmp_path / "r.csv").exit_code == 1
    assert (tmp_path / "r.csv").read_text() == TABLE


@pytest.mark.django_db
def test_the_same_report_in_two_folders_is_two_tasks(tmp_path):
    make_suite()
    options = Options(profile=make_profile())
    as_folder({"key-1/junit.xml": REPORT, "key-2/junit.xml": REPORT}, tmp_path)
    for task in ("key-1", "key-2"):
        assert json.loads(convert(tmp_path / task / "junit.xml").stdout)["task"] == task
        ingest_file(tmp_path / task / "junit.xml", "demo", options)
    assert sorted(Attempt.objects.values_list("task__key", flat=True)) == ["key-1", "key-2"]


def test_a_format_that_needs_the_task_list_is_sent_without_its_logs(tmp_path):
    files = {
        "entry/results/results.json": b'{"resolved": ["a"], "no_generation": [], "no_logs": []}',
        "entry/metadata.yaml": b"info: {name: Plum}",
    }
    as_folder(files | {"entry/trajs/a.traj": b"a secret"}, tmp_path)
    with (
        converted(tmp_path / "entry", Reading("entry")) as sent,
        zipfile.ZipFile(sent.file) as packed,
    ):
        assert {name: packed.read(name) for name in packed.namelist()} == files
