import pytest
from django.db import IntegrityError, transaction

from heldout.faults import Refused
from heldout.formats.options import Options
from runs.models import Attempt, Upload
from runs.uploads import review
from tasks.models import Suite
from tests.factories import make_suite, outcomes, publish

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def suite(db):
    make_suite()


def board():
    return Attempt.objects.count(), Suite.objects.get().revision


def with_ids(rows):
    return [row | {"id": f"trial-{row['task']}"} for row in rows]


def test_the_same_file_twice_is_one_upload_whatever_its_name():
    first = publish(outcomes("alpha", "PPF"))
    again = publish(outcomes("alpha", "PPF"), filename="copy.jsonl")
    assert (again.repeated, again.upload) == (True, first.upload)
    assert (board(), Upload.objects.count()) == ((3, 1), 1)


def test_the_same_run_in_other_bytes_is_recognised():
    publish(outcomes("alpha", "PF", cost_usd=0.1 + 0.2))
    done = publish(b"Task;Outcome;Profile;cost_usd\nkey-1;pass;alpha;0.3\nkey-2;fail;alpha;0.3\n")
    assert board() == (2, 1)
    assert "new run label" in done.upload.warnings[-1]


def test_a_run_label_marks_a_true_repeat():
    publish(outcomes("alpha", "PPF", run="first"))
    publish(outcomes("alpha", "PPF", run="second"))
    publish(outcomes("alpha", "PPF", run="second"), options=Options(run="third"))
    assert board() == (9, 3)


def test_a_table_that_gained_a_profile_adds_only_that_profile():
    publish(outcomes("alpha", "PPF"))
    done = publish(outcomes("alpha", "PPF") + outcomes("beta", "PPF"))
    assert (done.tally.added, done.tally.skipped) == ({"beta": 3}, 3)


def test_unlabelled_repeats_are_counted_with_a_warning():
    publish(outcomes("alpha", "PP"))
    done = publish(outcomes("alpha", "FFF"))
    assert board() == (5, 2)
    assert "already has attempts at 2 tasks" in done.upload.warnings[0]


def test_a_resumed_job_adds_only_its_new_trials():
    publish(with_ids(outcomes("alpha", "PF")))
    done = publish(with_ids(outcomes("alpha", "PFP")))
    assert board() == (3, 2)
    assert done.upload.warnings == ["Skipped 2 attempts whose ID was already counted."]


def test_an_id_counts_once_in_a_file_and_once_for_each_profile():
    publish(with_ids(outcomes("alpha", "PF") * 2 + outcomes("beta", "FP")))
    assert board() == (4, 1)


@pytest.mark.parametrize("published_first", [True, False])
def test_the_same_id_with_another_result_is_a_conflict(published_first):
    first, second = with_ids(outcomes("alpha", "F")), with_ids(outcomes("alpha", "PP"))
    if published_first:
        publish(first)
    before = board()
    with pytest.raises(Refused, match=r"id: 'trial-key-1' is already .* another task or result"):
        publish(second if published_first else first + second)
    assert board() == before


def test_a_resumed_job_keeps_what_it_skipped_when_its_first_part_is_withdrawn():
    first = publish(with_ids(outcomes("alpha", "P"))).upload
    publish(with_ids(outcomes("alpha", "PF")))
    review.withdraw(first, None, "Sent by mistake.")
    assert publish(with_ids(outcomes("alpha", "PF"))).repeated
    assert Attempt.objects.current().count() == 2


def test_a_table_that_has_gained_ids_gives_them_to_its_attempts():
    publish(outcomes("alpha", "PF"))
    assert publish(with_ids(outcomes("alpha", "PF"))).upload.added == 0
    assert publish(with_ids(outcomes("alpha", "-F"))).tally.known_by_id == 1
    assert board() == (2, 1)


def test_the_database_refuses_an_id_twice_on_the_board_but_keeps_its_history():
    publish(with_ids(outcomes("alpha", "P")))
    copy = Attempt.objects.get()
    copy.pk = None
    with pytest.raises(IntegrityError), transaction.atomic():
        copy.save()
    Attempt.objects.update(until=2)
    copy.save()
    assert Attempt.objects.count() == 2


def test_a_large_resumed_job_adds_only_its_new_attempts():
    rows = [row | {"id": f"trial-{n}"} for n, row in enumerate(outcomes("alpha", "PF") * 600)]
    publish(rows[:1000])
    resumed = publish(rows).upload
    assert (resumed.added, resumed.skipped) == (200, 1000)
