"""Whether a test report is a pass. Tasks exported to Harbor run a copy, on Python 3.9 or later."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"


class Decision(NamedTuple):
    passed: bool
    score: float
    # The deciding tests that did not pass.
    lacking: frozenset[str] = frozenset()
    # Why it fails although no test did.
    objection: str = ""


def decide(
    tests: Mapping[str, str], exit_code: int | None, standard: Mapping[str, Any], threshold: float
) -> Decision:
    """`tests` has each one's status, and `standard` has the fields of a `Standard`.

    The score is the share of the tests that had to change. Each broken one joins those.
    """
    deciding = set(standard["must_pass"])
    if standard["is_open"]:
        excused = {name for name in standard["skipped_before"] if tests.get(name) == SKIPPED}
        deciding |= tests.keys() - excused
    if not deciding:
        return Decision(False, 0, objection="The report has no test that passed.")
    lacking = frozenset(name for name in deciding if tests.get(name) != PASSED)
    to_mend = deciding - set(standard["passed_before"]) or deciding
    score = len(to_mend - lacking) / len(to_mend | lacking)
    if lacking:
        return Decision(score >= threshold - 1e-9, score, lacking)
    if exit_code != 0 and FAILED not in tests.values():
        objection = "The reported tests passed, and yet test.sh did not exit with 0."
        return Decision(False, 0, objection=objection)
    return Decision(True, score)
