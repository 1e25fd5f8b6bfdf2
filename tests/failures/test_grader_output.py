"""Made-up output in the shapes that test runners print."""

import pytest

from heldout.failures.grader_output import GraderOutput, masked, unquoted


@pytest.mark.parametrize(
    ("output", "tests"),
    [
        ("FAILED tests/a.py::Pots::test_two[a - b] - assert 1 == 2\n1 failed", ["test_two"]),
        ("a.py::test_b FAILED [ 50%]\na.py::test_c PASSED\nFAILED a.py::test_b", ["test_b"]),
        ("\x1b[31mFAILED\x1b[0m a.py::test_red", ["test_red"]),
        ("FAIL: test_x (pots.Case.test_x)\nERROR: test_a (pots.Case)", ["test_a", "test_x"]),
        ("FAILED (failures=1)\nERROR: could not connect", []),
        ("--- FAIL: TestPots (0.00s)\n    --- FAIL: TestPots/two (0.00s)", ["TestPots"]),
        ("test pots::sums ... FAILED\ntest pots::adds ... ok", ["sums"]),
        ("ok 1 - adds\nnot ok 2 - sums up\nnot ok 3 - later # TODO", ["sums up"]),
        ("✖ sums up (1.2ms)\n✖ failing tests:", ["sums up"]),
        (" FAIL  src/a.test.ts > pots > sums", ["pots > sums"]),
        ("rspec ./spec/a_spec.rb:4 # Pots sums", ["Pots sums"]),
        ("FAILED x\n2 tests did not pass: a::t_1[x] (failed), a::t_2 (missing).", ["t_1", "t_2"]),
    ],
)
def test_failing_tests_are_named(output, tests):
    assert GraderOutput(output).failing_tests == tests


@pytest.mark.parametrize(
    ("output", "error"),
    [
        ("Traceback (most recent call last):\n  x\na.b.HTTPError: Gone", "HTTPError: Gone"),
        ("E   KeyError: 'a'\nFAILED a.py::test_a - KeyError: 'a'", "KeyError: 'a'"),
        ("E   AssertionError: 1 != 2\nFAILED a.py::test_a", None),
        # Printed by a test that passed.
        ("ValueError: as intended\nFAILED a.py::test_a - assert 1 == 2", None),
    ],
)
def test_an_error_is_told_from_a_verdict(output, error):
    assert GraderOutput(output).error == error


@pytest.mark.parametrize(
    ("lines", "title"),
    [
        (["expected 3, got -4.50", "expected 1,200, got 7"], "expected …, got …"),
        (["No /tmp/x1/a.csv here", r"No C:\out\b.csv here", "No notes.txt here"], "No … here"),
        (["No charge ch_3Nx9a", "No charge cus_AbCdEfGhi", "No charge 12345678"], "No charge …"),
        (["run deadbeef-aaaa-bbbb-cccc-abcdefabcdef died", "run 0x7f3a died"], "run … died"),
        (["GET http://127.0.0.1:41/v1?a=b at 2026-01-02T03:04:05Z"], "GET … at …"),
        (["Base64Error: No module named 'pots'"], "Base64Error: No module named 'pots'"),
    ],
)
def test_numbers_paths_and_ids_are_taken_out(lines, title):
    assert set(map(masked, lines)) == {title}


def test_quotes_can_be_taken_out_too():
    assert unquoted("It can't find 'pots' in \"shed\"") == "It can't find … in …"
