"""A board with a long history: a new night reads little of it, and counts as if it read all."""

import pytest

from heldout.boards.growing_totals import FEWEST_SETTLED
from heldout.faults import Refused
from heldout.formats.options import Options
from heldout.formats.run_labels import made_up
from runs.backup.verification import verify
from runs.ledger import destination, loading
from runs.uploads import review
from tests.factories import (
    make_admin,
    make_profile,
    make_suite,
    make_user,
    outcomes,
    publish,
    settled,
    submit,
)

TASKS = 12
NIGHTS = FEWEST_SETTLED + 2


def night(number, letters="P" * TASKS, *, ids=True, **fields):
    rows = outcomes("alpha", letters, cost_usd=number / 7, **fields)
    return [row | {"id": f"{number}-{row['task']}"} if ids else row for row in rows]


def labelled(number, *letters, **fields):
    return publish(night(number, *letters, ids=False, **fields), options=Options(run=f"n{number}"))


def in_a_column(number, *letters, **fields):
    return publish(night(number, *letters, ids=False, run=f"n{number}", **fields))


def with_ids(number, *letters, **fields):
    return publish(night(number, *letters, **fields))


@pytest.fixture(autouse=True)
def suite(committed):
    make_suite(tasks=TASKS)
    yield
    assert verify().problems == []


@pytest.fixture
def read(monkeypatch):
    """The rows of attempts that are loaded from the database."""
    rows, real = [], loading._in_batches

    def watched(*arguments):
        for batch in real(*arguments):
            rows.extend(batch)
            yield batch

    monkeypatch.setattr(loading, "_in_batches", watched)
    return rows


@pytest.mark.parametrize("send", [with_ids, labelled])
def test_a_night_reads_only_the_attempts_at_young_tasks(read, send):
    nights = [send(number, "P" * (TASKS - 1)) for number in range(NIGHTS)]
    read.clear()
    assert (send(20).tally.total_added, len(read)) == (TASKS, 0)
    assert (send(21).tally.total_added, len(read)) == (TASKS, 1)
    review.withdraw(nights[3].upload, None, "Broken.")
    read.clear()
    assert (send(22).tally.total_added, len(read)) == (TASKS, 2)
    with pytest.raises(Refused, match="--republish"):
        send(3, "P" * (TASKS - 1), turns=2)


def test_a_label_in_the_file_spares_the_history_unless_the_run_may_be_renamed(read):
    for number in range(NIGHTS):
        in_a_column(number, total_tokens=1234567 + number)
    read.clear()
    assert (in_a_column(20, "PF").tally.total_added, len(read)) == (2, 0)
    renamed = publish(night(3, ids=False, run="other", total_tokens=1234570))
    assert "its run label differs" in "".join(renamed.upload.warnings)


@pytest.mark.parametrize("run", ["", "first"])
def test_a_label_in_the_file_may_be_given_to_a_run_that_had_none(run):
    publish(night(1, "PP", ids=False, total_tokens=1234567), options=Options(run=run))
    assert in_a_column(1, "PPP", total_tokens=1234567).tally.skipped == 2


@pytest.mark.parametrize("send", [with_ids, labelled, in_a_column])
def test_an_earlier_night_that_comes_again_counts_once(send):
    for number in range(NIGHTS):
        send(number, "P" * (TASKS - 1))
    counts = send(4, turns=2).tally
    assert (counts.total_added, counts.skipped, counts.total_filled) == (1, TASKS - 1, TASKS - 1)


def test_a_label_is_known_though_it_added_nothing():
    with_ids(1, "PP")
    publish(night(1, "PP"), options=Options(run="n1"))
    assert labelled(1, "PPP").tally.skipped == 2


def test_a_labelled_run_may_be_in_a_later_file_that_was_published_first():
    publish(night(0, ids=False))
    first = submit(
        make_user("sam", "demo"),
        night(1, ids=False, total_tokens=1234567),
        options=Options(run="n1"),
    )
    publish(night(1, ids=False, total_tokens=1234567))
    review.approve(first, make_admin())
    assert (settled(first).status, first.added) == ("published", 0)


def test_a_withdrawn_run_with_made_up_ids_is_known_by_its_measures():
    first = with_ids(1, run=made_up("0123abcd"), total_tokens=1234567)
    review.withdraw(first.upload, None, "Broken.")
    with pytest.raises(Refused, match="--republish"):
        publish([row | {"id": f"new-{row['id']}"} for row in night(1, total_tokens=1234567)])


def test_many_ids_are_looked_up_in_parts(monkeypatch):
    monkeypatch.setattr(destination, "_FEW_IDS", 5)
    for number in range(NIGHTS):
        with_ids(number)
    assert publish(night(20)[:-1] + night(4)[-1:]).tally.skipped == 1


def test_an_upload_that_is_approved_late_is_not_the_latest():
    with_ids(0)
    early = submit(make_user("sam", "demo"), night(1, "F" * TASKS))
    for number in range(2, NIGHTS + 2):
        with_ids(number)
    review.approve(early, make_admin())
    assert settled(early).added == TASKS


@pytest.mark.parametrize(("day", "falls"), [(28, True), (1, False)])
def test_a_fall_is_behind_the_runs_that_finished_before_it(day, falls):
    for number in range(NIGHTS):
        with_ids(
            number, "P" * (TASKS - 1) + "PF"[number % 2], finished_at=f"2026-03-{number + 2:02}"
        )
    warnings = with_ids(30, "F" * TASKS, finished_at=f"2026-03-{day:02}").upload.warnings
    assert any("0.0% against 95.8%, on the 12 tasks" in each for each in warnings) == falls


def bare(number, *letters, **fields):
    return night(number, *letters, ids=False, **{"total_tokens": 1234567 + number} | fields)


def test_a_night_with_no_id_or_label_reads_only_the_night_before(read):
    nights = [publish(bare(number)) for number in range(NIGHTS + 1)]
    review.withdraw(nights[3].upload, None, "Broken.")
    read.clear()
    done = publish(bare(20))
    assert (done.tally.total_added, len(read)) == (TASKS, TASKS)
    assert "already has attempts at 12 tasks" in done.upload.warnings[0]
    with pytest.raises(Refused, match="--republish"):
        publish(bare(3, turns=2))


@pytest.mark.parametrize(
    ("first", "again"),
    [
        ({}, {"cost_usd": 0.57}),
        ({}, {"total_tokens": None}),
        ({"total_tokens": None}, {}),
        ({"attempt": 1}, {"attempt": 1, "turns": 2}),
    ],
)
def test_a_night_with_no_id_or_label_is_known_in_another_form(first, again):
    def fourth(changes):
        return [row | changes for row in bare(4)]

    for number in range(NIGHTS):
        publish(fourth(first) if number == 4 else bare(number))
    assert publish(fourth(again)).tally.skipped == TASKS


def test_one_profile_that_differs_still_casts_doubt_on_another_that_does_not():
    make_profile("beta")
    same = outcomes("beta", "PFP")
    publish(bare(1) + same)
    publish(bare(2))
    with pytest.raises(Refused, match="Is this the same run"):
        publish(bare(3) + same)
