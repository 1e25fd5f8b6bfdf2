"""second_release.zip is a backup that format 2 made, of made-up results.

`alpha` has a redacted answer. `beta` has two uploads in review, with the same verdicts.
"""

from pathlib import Path

import pytest
from django.contrib.auth.models import User

from heldout.faults import Refused
from runs.models import Attempt, Upload
from runs.uploads import review
from runs.uploads.submissions import answer, confirm
from tests.counting.conftest import ingest, passes, run
from tests.factories import make_admin, settled
from tests.upkeep.conftest import database_url, other_sites, site_in  # noqa: F401 (fixtures)

LEAKY = b'task,answer,outcome\nkey-1,"7, by the made-up secret plum-tree",\nkey-2,,passed\n'


@pytest.fixture(autouse=True)
def in_a_folder(database_url, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    with site_in(tmp_path / "site", database_url):
        run("restore", Path(__file__).with_name("second_release.zip"))
        yield


@pytest.mark.slow
def test_its_redaction_is_stored_and_follows_the_file():
    ingest(LEAKY, "--profile", "gamma")
    stored = Attempt.objects.order_by("pk").values_list("answer", "redacted")
    assert list(stored) == [(None, True), (None, None)] * 2
    assert passes() == {"alpha": (2, 2), "gamma": (2, 2)}


@pytest.mark.slow
def test_the_sender_of_its_waiting_uploads_is_asked():
    first, second = Upload.objects.filter(status="in_review").order_by("pk")
    review.approve(first, admin := make_admin())
    settled(first)
    with pytest.raises(Refused, match="Is this the same run"):
        review.approve(second, admin)
    answer(second, sam := User.objects.get(username="sam"), same_run=False)
    settled(confirm(settled(second), sam).upload)
    review.approve(second, admin)
    assert (settled(second).status, passes()["beta"]) == ("published", (4, 6))
