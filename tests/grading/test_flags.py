import pytest

from heldout.formats.options import Options
from leaderboard.boards.build import board_and_flags
from leaderboard.boards.selection import Selection, suite_state
from runs.corrections.keys import change_keys
from runs.corrections.terms import dismiss_flag
from tests.factories import make_suite, outcomes, publish
from tests.grading.conftest import GROSS, NET, answering

pytestmark = pytest.mark.django_db


def flags(revision=None):
    board, found = board_and_flags(Selection("demo", revision=revision), suite_state("demo"))
    assert board.open_flags == len(found)
    return [(flag.task, flag.kind, sorted(flag.profiles)) for flag in found]


def test_shared_wrong_answers_and_other_keys_are_flagged_until_corrected(version):
    publish(
        answering("a", NET, "Three.")
        + answering("b", NET, "I count 3")
        + answering("c", GROSS, "9")
    )
    assert flags() == [("02", "same_wrong_answer", ["a", "b"]), ("01", "other_answer", ["a", "b"])]
    change_keys(version, None, "There are three.", answers={"key-2": {"count": 3}})
    dismiss_flag(version, "01", "other_answer", None, "The task says gross.")
    assert (flags(), len(flags(1)), len(flags(2))) == ([], 2, 1)


def test_a_task_that_only_the_weak_pass_and_a_reported_mismatch_are_flagged():
    make_suite(tasks=6)
    results = {"a": "FPPPPP", "b": "FPPPPF", "c": "PFFFPF", "d": "PFFFFF"}
    publish([row for profile, letters in results.items() for row in outcomes(profile, letters)])
    publish(outcomes("d", "--F", cause="grader_mismatch"), options=Options(run="again"))
    assert flags() == [("01", "strong_fail", ["a", "b"]), ("03", "grader_mismatch", ["d"])]
