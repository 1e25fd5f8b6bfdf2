"""Verification belongs to the attempts that an upload holds, whichever upload brought them."""

import pytest

from leaderboard.admin.display import page_url
from tests.admin.visiting import act, text, texts
from tests.counting.conftest import (
    board,
    correct,
    import_suite,
    ingest,
    last_upload,
    submit_in_portal,
)
from tests.factories import outcomes

ROWS = outcomes("alpha", "PPPPPPFFFF")


def verification(**query):
    return board(**query)["rows"][0]["verification"]


@pytest.fixture
def part_and_whole(tess):
    return submit_in_portal(tess, ROWS[:6]), submit_in_portal(tess, ROWS)


def test_a_complete_upload_verifies_the_part_that_came_earlier(owner, part_and_whole):
    import_suite(version="2", carry_from="1")
    before = board()["revision"]
    assert "Marked 1 run verified" in text(act(owner, part_and_whole[1], "verify"))
    assert (verification(version="1"), verification(version="2")) == ("verified", "verified")
    assert verification(revision=before) == "self_reported"
    assert "Mark runs verified" not in texts(owner.get(page_url(part_and_whole[0])), ".act")


def test_the_first_part_verifies_only_itself_and_says_where_the_rest_is(owner, part_and_whole):
    part, whole = part_and_whole
    assert f"until you verify the rest, in {whole}" in text(act(owner, part, "verify"))
    assert verification() == "partly_verified"


def test_a_copy_that_added_nothing_can_be_verified(owner, tess):
    submit_in_portal(tess, ROWS)
    ingest(ROWS)
    act(owner, last_upload(), "verify")
    assert verification() == "verified"


@pytest.mark.parametrize("gone", [0, 1])
def test_the_mark_stays_with_the_attempts_that_stay(owner, part_and_whole, gone):
    act(owner, part_and_whole[1], "verify")
    correct("withdraw", part_and_whole[gone].public_id)
    assert verification() == "verified"


def test_it_does_not_pass_to_values_that_nobody_checked(owner, tess):
    named = [row | {"id": row["task"]} for row in ROWS]
    checked = submit_in_portal(tess, [row | {"cost_usd": 0.5} for row in named[:6]])
    submit_in_portal(tess, [row | {"cost_usd": 0.01} for row in named])
    act(owner, checked, "verify")
    correct("withdraw", checked.public_id)
    assert verification() == "self_reported"
