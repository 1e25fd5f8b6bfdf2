"""`heldout run` as two functions. A request goes in, events come out, and a result is returned.

    request = RunRequest(suite=load_suite(folder), profiles=folder / "profiles.toml", out=out)
    result = run_profiles(request, on_event=print)
    result.profiles[0].progress.passed

Both raise `Refused` for input that cannot run, and KeyboardInterrupt after Ctrl-C. The same request
then goes on from there. Inspect runs one evaluation at a time, so a process can too.
"""

from heldout.running.attempts.runnable_profiles import GivenProfile
from heldout.running.runner.run_result import CalibrationResult, ProfileResult, RunResult
from heldout.running.runner.run_suite import (
    CalibrationRequest,
    RunRequest,
    calibrate_suite,
    run_profiles,
)

__all__ = [
    "CalibrationRequest",
    "CalibrationResult",
    "GivenProfile",
    "ProfileResult",
    "RunRequest",
    "RunResult",
    "calibrate_suite",
    "run_profiles",
]
