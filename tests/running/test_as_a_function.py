"""The runner, called from Python: a request goes in, events come out, and nothing is printed."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from heldout.running import events
from heldout.running.runner import CalibrationRequest, RunRequest, calibrate_suite, run_profiles
from heldout.suites.folder import load_suite
from tests.running.small_suites import HEADER, question, scripted, task, write

FILES = {
    "suite.toml": HEADER + question("ask") + task("make"),
    "tasks/make/grader/test.sh": "test -e made",
    "tasks/make/solution/made": "",
    "scripted.py": "def says(turn): return '42'",
    "profiles.toml": scripted("says", harness="direct"),
    "models.toml": '[[models]]\nmodel = "scripted-1"\nprice = { input = 1000, output = 1000 }',
}


@pytest.fixture
def suite(bubblewrap, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return write(tmp_path / "small", FILES)


def call(function, request):
    seen = []
    # In a thread, since Playwright may hold this one's event loop.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function, request, seen.append).result(), seen


def test_a_run_reports_progress_and_spend_and_prints_nothing(suite, tmp_path, capfd):
    request = RunRequest(
        suite=load_suite(suite),
        profiles=suite / "profiles.toml",
        models=suite / "models.toml",
        out=tmp_path / "out",
        parallel=1,
    )
    result, seen = call(run_profiles, request)

    calibration, run = (each for each in seen if isinstance(each, events.JobsStarted))
    assert calibration.is_calibration
    assert run == events.JobsStarted((events.Progress("says", 2, 0, 0, 0, 0),), False)
    own = seen[seen.index(run) + 1 :]
    kinds = [events.MoneySpent, events.AttemptEnded] * 2 + [events.JobsEnded]
    assert list(map(type, own)) == kinds
    assert 0 < own[0].progress.spent < own[2].progress.spent
    assert {it.task: it.outcome for it in own[1::2]} == {"ask": "passed", "make": "failed"}
    assert [it.progress.done for it in own[:4]] == [0, 1, 1, 2]
    (profile,) = result.profiles
    assert (profile.progress, profile.rate, profile.is_priced) == (own[3].progress, 0.5, True)

    again, seen = call(run_profiles, request)
    assert seen == [events.Notice(f"{request.out} already holds 2 attempts of this run.")]
    assert again.profiles[0].progress.spent == pytest.approx(profile.progress.spent)
    assert capfd.readouterr() == ("", "")


def test_a_calibration_returns_what_is_wrong_and_prints_nothing(suite, capfd):
    write(suite, {"tasks/make/grader/test.sh": "true"})
    request = CalibrationRequest(suite=load_suite(suite), repeats=1)
    result, seen = call(calibrate_suite, request)
    assert result.tasks["ask"]["empty"] == "failed"
    assert result.tasks["make"]["empty"] == "passed (wrong)"
    assert "passed, and should have failed" in str(result.refusal)
    ended = {each.progress.job for each in seen if isinstance(each, events.AttemptEnded)}
    assert ended == {"empty", "reference"}
    assert capfd.readouterr() == ("", "")
