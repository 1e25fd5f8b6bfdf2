"""An attempt stands while any upload that holds it stands."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from runs.access.tokens import create_token
from runs.models import Attempt
from tests.admin.visiting import act, text
from tests.counting.conftest import (
    board,
    check_in_portal,
    confirm_in_portal,
    correct,
    history,
    ingest,
    last_upload,
    passes,
    run,
    saved,
    submit_in_portal,
    upload_page,
)
from tests.factories import make_profile, make_suite, make_user, outcomes, settled
from tests.formats.harnesses.samples import harbor
from tests.pages.reading import main_text

ROWS = outcomes("alpha", "PPPPPPFFFF")


def test_a_resumed_harbor_job_stays_whole_when_its_first_part_is_withdrawn(committed):
    make_suite(tasks=89)
    trials = [harbor.trial(0, f"key-{n % 89 + 1}", n % 2, id=f"trial-{n}") for n in range(445)]
    how = ("--profile", make_profile("alpha"))
    ingest(harbor.job(*trials[:200]), *how, name="job")
    first = last_upload()
    ingest(harbor.job(*trials), *how, name="job")

    said = correct("withdraw", first.public_id)
    assert f"keeps 200 attempts of this upload, also held by {last_upload()}" in said
    assert passes() == {"alpha": (222, 445)}
    assert "0 left the board, and another upload holds 200" in history()[0]
    correct("withdraw", last_upload().public_id)
    assert (passes(), passes(revision=1)) == ({}, {"alpha": (100, 200)})
    run("verify")


def test_handing_over_many_runs_takes_no_more_queries_than_a_few(version):
    queries = []
    for profile, runs in (("alpha", 2), (make_profile("beta"), 30)):
        rows = [row | {"run": f"r{n}"} for n in range(runs) for row in outcomes(profile, "PF")]
        ingest(rows[:-1])
        first = last_upload()
        ingest(rows)
        with CaptureQueriesContext(connection) as captured:
            correct("withdraw", first.public_id)
        queries.append(len(captured))
        assert passes()[profile] == (runs, 2 * runs)
    assert queries[1] <= queries[0]


@pytest.mark.parametrize(("gone", "left"), [(0, (6, 10)), (1, (6, 7))])
def test_each_uploads_page_stays_true(owner, tess, gone, left):
    uploads = [submit_in_portal(tess, ROWS[:7]), submit_in_portal(tess, ROWS)]
    act(owner, uploads[gone], "withdraw", reason="Sent by mistake.")
    assert passes() == {"alpha": left}
    assert "but for 7 that another upload held too" in main_text(upload_page(tess, uploads[gone]))
    assert "On the board" in main_text(upload_page(tess, uploads[1 - gone]))


def test_values_leave_with_the_upload_that_filled_them_in(version):
    ingest(ROWS)
    ingest([row | {"cost_usd": 0.25} for row in ROWS])
    correct("withdraw", last_upload().public_id)
    assert (passes(), board()["rows"][0]["cost_usd"]) == ({"alpha": (6, 10)}, None)


def test_corrections_stay_when_attempts_pass_to_another_upload(version):
    ingest(ROWS[:7])
    first = last_upload()
    ingest(ROWS)
    correct("void", Attempt.objects.current().get(task__key="key-1").pk)
    correct("cheat", Attempt.objects.current().get(task__key="key-2").pk)
    correct("withdraw", first.public_id)
    assert passes() == {"alpha": (4, 9)}

    correct("withdraw", last_upload().public_id)
    assert "add --republish" in ingest(ROWS)
    said = ingest(ROWS, "--republish")
    assert "Left out 1 attempt of 'alpha', which an admin has voided" in said
    assert passes() == {"alpha": (4, 9)}


@pytest.mark.parametrize(
    "again", [ROWS, [row | {"note": "again"} for row in ROWS]], ids=["same bytes", "saved again"]
)
def test_a_withdrawn_file_goes_to_review_from_the_portal(owner, tess, again):
    act(owner, submit_in_portal(tess, ROWS), "withdraw", reason="Contaminated.")
    upload = check_in_portal(tess, again)
    preview = main_text(upload_page(tess, upload))
    assert ("It will go to review" in preview, "counts once" in preview) == (True, False)
    confirm_in_portal(tess, upload)
    assert (upload.status, passes()) == ("in_review", {})

    assert "that an admin withdrew" in text(owner.get(f"/admin/runs/upload/{upload.pk}/change/"))
    act(owner, upload, "approve")
    assert (settled(upload).status, passes()) == ("published", {"alpha": (6, 10)})


def test_a_withdrawn_file_goes_to_review_from_the_command(live_server, version):
    token = create_token(make_user("tess", "demo", trusted=True), [version.suite], "test", 1)

    def submit(*options):
        command = ("submit", saved(ROWS), "--url", live_server.url, "--suite", "demo", *options)
        return run(*command, env={"HELDOUT_TOKEN": token, "NO_PROXY": "*"})

    assert "Published 10 attempts" in submit()
    correct("withdraw", last_upload().public_id)
    for options in ((), ("--raw",), ("--run", "renamed")):
        assert "In review" in submit(*options)
    assert passes() == {}
