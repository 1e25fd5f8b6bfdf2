"""Data that a release stored must open in every later one.

formats/ has backups (.zip) and data folders (.tar.xz) of small made-up sites, each beside what its
release answered. These files never change: a new format adds a pair.
"""

import csv
import gzip
import json
import tarfile
from pathlib import Path

import pytest
from django.test import Client

from runs.models import Upload
from runs.uploads import jobs
from runs.uploads.review import approve
from tests.factories import make_user, publish
from tests.routes.planting import rows_of
from tests.upkeep.conftest import site_in, succeed

BACKUPS = sorted(Path(__file__).with_name("formats").glob("*.zip"))
FIRST_FOLDER = Path(__file__).with_name("formats") / "data-1.tar.xz"


def assert_holds(now, then, place):
    """A later release may add fields, and reword the verdict."""
    if place.endswith(".verdict.text"):
        return
    if isinstance(then, dict):
        for name, value in then.items():
            assert_holds(now[name], value, f"{place}.{name}")
    elif isinstance(then, list):
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{place}[{index}]")
    else:
        assert now == (pytest.approx(then) if isinstance(then, float) else then), place


@pytest.mark.slow
@pytest.mark.parametrize("backup", BACKUPS, ids=lambda path: path.stem)
def test_it_gives_the_same_answers_and_knows_its_attempts(backup, database_url, tmp_path):
    answers = json.loads(gzip.decompress(backup.with_suffix(".json.gz").read_bytes()))
    with site_in(tmp_path / "site", database_url):
        succeed("restore", backup)
        succeed("verify")
        for address, then in answers.items():
            assert_holds(json.loads(Client().get(address).getvalue()), then, address)
        without_ids = [row | {"id": None} for row in rows_of("gamma", "failed", "plain")]
        for rows in (rows_of("alpha", "failed", "failed"), without_ids):
            assert publish(rows[::-1]).upload.added == 0


def parsed(export, command):
    return list(csv.DictReader(export.splitlines())) if "csv" in command else json.loads(export)


@pytest.mark.slow
def test_a_data_folder_gives_the_same_exports_and_its_uploads_go_on(site, other_sites):
    """`graded` has a changed answer key and an upload in review. `plain` has a voided attempt and
    a rejected upload."""
    then = json.loads(gzip.decompress(FIRST_FOLDER.with_name("data-1.json.gz").read_bytes()))
    with tarfile.open(FIRST_FOLDER) as packed:
        packed.extractall(site.folder, filter="data")
    # The real command, which must migrate the database by itself.
    site.run("verify", check=True)
    with site_in(site.data):
        for command, export in then["exports"].items():
            now = succeed(*command.split()).stdout
            assert_holds(parsed(now, command), parsed(export, command), command)
        for address, answer in then["api"].items():
            assert_holds(Client().get(address).json(), answer, address)

        rejected = Upload.objects.get(status="rejected")
        assert "row 1, task: 'no-such-task' is not a task of this suite" in rejected.errors
        approve(Upload.objects.get(status="in_review"), make_user("reviewer"))
        jobs.work_off()
        rows = json.loads(succeed("export", "graded").stdout)["rows"]
        assert [row["rate"] for row in rows if row["profile"] == "fig"] == [pytest.approx(2 / 3)]
        succeed("verify")
