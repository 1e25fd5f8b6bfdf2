"""Equal verdicts do not show that a file is a copy, so its sender is asked."""

import itertools

import pytest
from django.urls import reverse
from playwright.sync_api import expect

import heldout
from heldout.formats.options import Options
from runs.access.tokens import create_token
from runs.models import Upload
from runs.uploads import review
from runs.uploads.submissions import answer, confirm
from tests.admin.visiting import act, text
from tests.counting.conftest import (
    attempt_at,
    board,
    check_in_portal,
    confirm_in_portal,
    correct,
    import_suite,
    ingest,
    passes,
    run,
    saved,
    submit_in_portal,
    upload_page,
)
from tests.factories import make_admin, make_profile, make_user, outcomes, settled, submit
from tests.pages.reading import main_text

pytestmark = pytest.mark.slow

QUESTION = "Is this the same run, or did you run it again?"
MONDAY, TUESDAY = outcomes("alpha", "FPPFPPPFPP"), outcomes("alpha", "FPFPPPPPFP")
MEASURED = [
    row | {"total_tokens": 7919 * n, "wall_seconds": 13.37 * n} for n, row in enumerate(MONDAY, 1)
]


def marked(rows, **columns):
    return [row | columns for row in rows]


def asks(rows, *options):
    before, said = passes(), ingest(rows, *options, code=1)
    return passes() == before and all(each in said for each in (QUESTION, "--same-run", "--run"))


def answer_in_portal(client, upload, said):
    assert QUESTION in main_text(upload_page(client, upload))
    client.post(reverse("upload_answer", args=[upload.public_id]), {"same_run": said})
    return settled(upload)


def test_two_days_and_then_one_table_with_an_attempt_column(version):
    ingest(MONDAY), ingest(TUESDAY)
    ingest(marked(MONDAY, attempt=1) + marked(TUESDAY, attempt=2))
    assert passes() == {"alpha": (14, 20)}


def test_two_days_and_then_one_table_with_a_column_for_each(version):
    ingest(MONDAY), ingest(TUESDAY)
    wide = [
        {"task": one["task"], "Run 1": one["outcome"], "Run 2": two["outcome"]}
        for one, two in zip(MONDAY, TUESDAY, strict=True)
    ]
    assert asks(wide, "--profile", "alpha")
    ingest(wide, "--profile", "alpha", "--same-run")
    assert passes() == {"alpha": (14, 20)}


def test_matching_measures_show_a_copy_that_has_gained_a_run_column(version):
    ingest(MEASURED)
    assert "the same run is already on the board" in ingest(marked(MEASURED, run=1)[::-1])
    assert passes() == {"alpha": (7, 10)}


@pytest.mark.parametrize(
    ("second", "as_one", "as_two"),
    [
        (MONDAY[::-1], 10, 20),
        (MONDAY[:3], 10, 13),
        (MONDAY[7:], 10, 13),
        (marked(MONDAY, run="night"), 10, 20),
        (marked(MONDAY, attempt=2), 10, 20),
        (marked(MONDAY, turns=3)[::-1], 10, 20),
        (TUESDAY + MONDAY, 20, 30),
    ],
    ids=["sorted", "start", "end", "label", "second attempts", "measures of its own", "inside"],
)
@pytest.mark.parametrize("is_same", [True, False])
def test_equal_verdicts_alone_are_asked_about(version, second, as_one, as_two, is_same):
    ingest(MONDAY)
    assert asks(second)
    ingest(second, *(["--same-run"] if is_same else ["--run", "again"]))
    assert passes()["alpha"][1] == (as_one if is_same else as_two)


@pytest.mark.parametrize(
    ("first", "second", "merged"),
    [
        ([MONDAY], [MONDAY[::-1], "--run", "tue"], marked(MONDAY, run=1) + marked(MONDAY, run=2)),
        (
            [MONDAY, "--run", "mon"],
            [TUESDAY, "--run", "tue"],
            marked(MONDAY, run="a") + marked(TUESDAY, run="b"),
        ),
        (
            [marked(MONDAY, attempt=1)],
            [marked(TUESDAY, attempt=1)],
            marked(MONDAY, attempt=1) + marked(TUESDAY, attempt=2),
        ),
    ],
    ids=["one was labelled", "both were labelled", "numbered afresh"],
)
def test_two_runs_that_are_merged_into_one_table(version, first, second, merged):
    ingest(*first), ingest(*second)
    assert asks(merged)
    ingest(merged, "--same-run")
    assert passes()["alpha"][1] == 20


def test_a_log_that_keeps_only_its_last_two_runs(version):
    ingest(MONDAY + TUESDAY)
    later = TUESDAY + outcomes("alpha", "PFFFFFFFFF")
    assert asks(later)
    ingest(later, "--same-run")
    assert passes() == {"alpha": (15, 30)}


def test_a_run_whose_ungraded_attempts_were_tried_again(version):
    ingest(MONDAY[:7] + marked(MONDAY[7:], outcome="ungraded"))
    assert asks(MONDAY)
    assert "Published 3 attempts" in ingest(MONDAY, "--same-run")
    assert passes() == {"alpha": (7, 10)}


def test_a_new_label_on_the_same_measures_counts_unless_the_sender_says_otherwise(version):
    ingest(marked(MEASURED, run="1"))
    assert "Nothing changed" in ingest(marked(MEASURED, run="monday"), "--same-run")
    assert "counts again because its run label differs" in ingest(marked(MEASURED, run="2"))


def test_prompts_of_the_same_length_are_no_evidence(version):
    rows = [row | {"input_tokens": 1234 + n} for n, row in enumerate(MONDAY)]
    ingest(rows)
    assert asks(rows[::-1])


def test_a_verdict_that_was_edited_in_the_same_run_is_refused(version):
    ingest(MEASURED)
    edited = [MEASURED[0] | {"outcome": "passed"}, *MEASURED[1:]]
    assert "an admin regrades the upload" in ingest(edited, "--same-run", code=1)
    assert passes() == {"alpha": (7, 10)}


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_two_equal_runs_and_their_merged_table_in_any_order(version, order):
    sam, admin = make_user("sam", "demo"), make_admin()
    uploads = []
    for rows, is_same in ((MONDAY, None), (MONDAY[::-1], False), (MONDAY + MONDAY[::-1], True)):
        upload = submit(sam, rows, dry_run=True)
        answer(upload, sam, same_run=is_same)
        uploads.append(settled(confirm(settled(upload), sam).upload))
    for at in order:
        review.approve(uploads[at], admin)
        assert settled(uploads[at]).status == "published"
    assert passes() == {"alpha": (14, 20)}


def test_a_few_small_numbers_are_no_evidence(version):
    rows = [row | {"turns": 2 + n % 2} for n, row in enumerate(MONDAY)]
    ingest(rows)
    assert asks(rows[::-1])


def test_one_profile_that_comes_out_as_last_night_is_not_taken_for_a_copy(version):
    make_profile("beta")
    ingest(outcomes("alpha", "PPPPPPPPPP") + marked(MONDAY, profile="beta"))
    tonight = outcomes("alpha", "PPPPPPPPPP") + marked(TUESDAY, profile="beta")
    assert asks(tonight)
    ingest(tonight, "--run", "tuesday")
    assert passes() == {"alpha": (20, 20), "beta": (14, 20)}


def test_a_run_column_that_only_counts_does_not_make_two_nights_one(version):
    ingest(marked(MONDAY, run=1) + marked(TUESDAY, run=2))
    assert asks(marked(MONDAY, run=1) + marked(outcomes("alpha", "PPPPPPPPPP"), run=2))


def test_a_growing_run_does_not_lose_rows_that_look_like_another_run(version):
    ingest(MONDAY), ingest(TUESDAY[:4])
    assert "Published 3 attempts" in ingest(TUESDAY[:7])


def test_a_file_in_which_the_failures_were_run_again_is_asked_about(version):
    ingest(MEASURED)
    again = {"outcome": "passed", "total_tokens": 11, "wall_seconds": 1}
    mended = [row | again if row["outcome"] == "failed" else row for row in MEASURED]
    assert asks(mended)
    ingest(mended, "--same-run")
    assert passes() == {"alpha": (10, 13)}


def test_a_file_that_matches_no_run_cannot_be_said_to_be_the_same(version):
    assert "Published 10 attempts" in ingest(MONDAY, "--same-run")
    assert "it matches none" in ingest(TUESDAY, "--same-run", code=1)
    assert "cannot go with --same-run" in ingest(TUESDAY, "--same-run", "--run", "x", code=1)
    assert passes() == {"alpha": (7, 10)}


def test_the_same_bytes_without_their_first_label_are_a_copy(version):
    ingest(marked(MONDAY, run="night"), "--run", "first")
    ingest(marked(MONDAY, run="night"))
    assert passes() == {"alpha": (7, 10)}


@pytest.mark.parametrize(("options", "left"), [(["--same-run"], 9), (["--run", "again"], 10)])
def test_the_answer_decides_whether_a_correction_reaches_another_version(version, options, left):
    ingest(MONDAY)
    import_suite(version="2")
    assert asks(MONDAY[::-1])
    ingest(MONDAY[::-1], *options)
    correct("void", attempt_at("key-1"))
    assert passes(version="2")["alpha"][1] == left


def test_withdrawn_attempts_do_not_come_back_in_a_file_that_has_grown(version):
    ingest(MONDAY[:5])
    correct("withdraw", Upload.objects.get().public_id)
    assert "add --republish" in ingest(MONDAY, code=1)
    assert passes() == {}


@pytest.mark.parametrize(("said", "graded"), [("yes", 10), ("no", 20)])
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_an_upload_in_review_counts_as_an_earlier_one(owner, sam, said, graded, order):
    uploads = submit_in_portal(sam, MONDAY), check_in_portal(sam, MONDAY[::-1])
    assert "has yet to say" in text(owner.get(f"/admin/runs/upload/{uploads[1].pk}/change/"))
    preview = main_text(upload_page(sam, answer_in_portal(sam, uploads[1], said)))
    assert ("Only the first to be published adds them" in preview) == (said == "yes")
    confirm_in_portal(sam, uploads[1])
    for at in order:
        act(owner, uploads[at], "approve")
        assert settled(uploads[at]).status == "published"
    assert passes()["alpha"][1] == graded
    assert Upload.objects.count() == 2


# Each file with what its sender says of it. Wednesday's run came out as Monday's.
SENT = [
    (MONDAY[:6], None),
    (TUESDAY, None),
    (MONDAY + TUESDAY, Options(same_run=True)),
    (MONDAY[::-1], Options(run="wednesday")),
]


@pytest.mark.parametrize("order", list(itertools.permutations(range(4)))[::3])
def test_the_order_of_approval_changes_no_total(version, order):
    sam, admin = make_user("sam", "demo"), make_admin()
    uploads = [submit(sam, rows, options=options) for rows, options in SENT]
    for at in order:
        review.approve(uploads[at], admin)
        assert settled(uploads[at]).status == "published"
    assert passes() == {"alpha": (21, 30)}


def test_saying_that_it_ran_again_leaves_what_is_known_to_be_a_copy(version):
    tess = make_user("tess", "demo", trusted=True)
    submit(tess, TUESDAY), submit(tess, MONDAY)
    upload = submit(tess, TUESDAY + MONDAY[::-1], dry_run=True)
    answer(upload, tess, same_run=False)
    settled(confirm(settled(upload), tess).upload)
    assert passes() == {"alpha": (21, 30)}


def test_another_submitters_waiting_results_cannot_be_probed(version):
    submit(make_user("sam", "demo"), MONDAY)
    rival = make_user("rival", "demo")
    for guess in ("P", "F"):
        upload = submit(rival, outcomes("alpha", guess), dry_run=True)
        assert (upload.status, upload.warnings) == ("checked", [])


def test_the_api_and_the_command_name_both_options(live_server, version):
    token = create_token(make_user("tess", "demo", trusted=True), [version.suite], "test", 1)

    def send(rows, *options, code=0):
        command = ("submit", saved(rows), "--url", live_server.url, "--suite", "demo", *options)
        return run(*command, env={"HELDOUT_TOKEN": token, "NO_PROXY": "*"}, code=code)

    send(MONDAY)
    said = send(MONDAY[::-1], code=1)
    assert all(each in said for each in (QUESTION, "--same-run", "--run LABEL"))
    assert [each["code"] for each in Upload.objects.latest("pk").faults] == ["same_run_or_new"]
    assert "Nothing new" in send(MONDAY[::-1], "--same-run")
    assert "Published 10 attempts" in send(MONDAY[::-1], "--run", "again")


def test_python_asks_too():
    files = [saved(rows, f"{n}.csv") for n, rows in enumerate((TUESDAY, MONDAY, MONDAY[::-1]))]
    with pytest.raises(heldout.Refused, match="same_run=True"):
        heldout.board(files[1:])
    with pytest.warns(UserWarning, match="alpha"):
        boards = [heldout.board(files, same_run=same) for same in (True, False)]
    assert [each.rows[0].graded for each in boards] == [20, 30]


def test_in_a_browser(site_page, committed, version):
    tess = make_user("tess", "demo", trusted=True)
    submit(tess, MONDAY)
    upload = submit(tess, MONDAY[::-1], dry_run=True)
    page = site_page(tess)
    page.goto(reverse("upload", args=[upload.public_id]))
    expect(page.get_by_role("heading", name=QUESTION)).to_be_visible()
    page.get_by_role("button", name="I ran it again").click()
    settled(upload)
    page.get_by_role("button", name="Confirm and submit").click()
    page.wait_for_load_state()
    settled(upload)
    assert (passes(), board()["rows"][0]["runs"]) == ({"alpha": (14, 20)}, 2)
