"""Whether a task's grader is known to tell a right solution from a wrong one."""

from collections.abc import Mapping
from typing import Literal

from heldout.formats.records import NOT_NEEDED

Verdict = Literal["passed", "failed"]
CalibrationStatus = Literal["shown", "declared", "wrong", "unchecked"]

# What each check must give for a task to be calibrated.
EXPECTED: dict[str, Verdict] = {"empty": "failed", "reference": "passed", "stale": "failed"}
# Harbor's agents that do nothing, and that run the reference solution.
CALIBRATING_HARNESSES = {"empty": "nop", "reference": "oracle"}


def is_right(check: str, result: str) -> bool:
    return result == EXPECTED[check] or (check, result) == ("stale", NOT_NEEDED)


def calibration_status(declared: Mapping[str, str], shown: Mapping[str, str]) -> CalibrationStatus:
    """What an artifact has shown outranks what the manifest declares."""
    results = {**declared, **shown}
    if not all(is_right(check, result) for check, result in results.items()):
        return "wrong"
    if results.keys() != EXPECTED.keys():
        return "unchecked"
    return "shown" if shown.keys() == EXPECTED.keys() else "declared"


def is_calibrated(declared: Mapping[str, str], shown: Mapping[str, str]) -> bool:
    return calibration_status(declared, shown) in ("shown", "declared")
