"""What a run or a calibration returns."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from heldout.boards.analysis.helped import aid_pairs, what_helped
from heldout.boards.assemble import assemble_board
from heldout.faults import Refused, counted, quoted
from heldout.formats.options import Options
from heldout.ingest.local import LocalSuite
from heldout.running.bookkeeping.attempt_record import last_line
from heldout.running.bookkeeping.job import Job
from heldout.running.events import Progress
from heldout.running.providers.call_prices import dollars
from heldout.stats.rates import estimate
from heldout.suites.results_folder import read_description
from heldout.traces.context_use import how_often_read


@dataclass(frozen=True)
class ProfileResult:
    progress: Progress
    # Whether every call had a price. If not, `progress.spent` is too low.
    is_priced: bool
    # The pass rate and its 95% interval. None if no attempt was graded.
    rate: float | None = None
    interval: tuple[float, float] | None = None
    # Whether it was given up, as when its provider refuses the key. The notes say why.
    is_stopped: bool = False


@dataclass(frozen=True)
class RunResult:
    # Those that had tasks to run. Attempts from earlier runs into the folder count too.
    profiles: tuple[ProfileResult, ...]
    # Sentences on what needs attention, such as ungraded attempts. They name tasks and errors.
    notes: tuple[str, ...]


@dataclass(frozen=True)
class CalibrationResult:
    # By key and check, what the solution did: "passed", or "flaky (wrong)", for example.
    tasks: dict[str, dict[str, str]]
    warnings: tuple[str, ...]
    # What is wrong, if any task is.
    refusal: Refused | None


def result_of(jobs: Sequence[Job], out: Path) -> RunResult:
    if not (jobs := [job for job in jobs if job.tasks]):
        return RunResult((), ())
    notes = (*_attempt_notes(jobs), *_context_notes(jobs, out))
    return RunResult(tuple(map(_profile_result, jobs)), notes)


def _attempt_notes(jobs: Sequence[Job]) -> Iterator[str]:
    if scripted := [job.name for job in jobs if job.note.get("provider") == "scripted"]:
        which = "All profiles are" if len(scripted) == len(jobs) else f"{', '.join(scripted)}:"
        yield f"{which} scripted. No model ran, and the tokens are made up."
    if tokens := sum(job.history.judge_tokens for job in jobs):
        cost = sum(job.history.judge_usd for job in jobs)
        priced = dollars(cost) if cost else "no price"
        yield f"The judge used {counted(tokens, 'token')} ({priced}), which no row counts."
    for job in jobs:
        passes = [
            (key, each) for (key, _), each in job.attempts.items() if each.outcome == "passed"
        ]
        if forged := [(key, each.forging) for key, each in passes if each.forging]:
            example = f"At {quoted(forged[0][0])}: {last_line(forged[0][1])}"
            count = counted(len(forged), "attempt")
            yield f"{job.name}: {count} passed with code that may fool the tests. {example}"
        if job.stopped:
            left = counted(len(job.slots) - len(job.attempts), "attempt")
            yield f"{job.name} was stopped, with {left} not run. {last_line(job.stopped, 600)}"
        by_reason = defaultdict(list)
        for (key, _), attempt in job.attempts.items():
            if attempt.outcome == "ungraded" and attempt.output != job.stopped:
                by_reason[attempt.reason].append((key, attempt.output))
        for reason, ((key, output), *others) in by_reason.items():
            count = counted(1 + len(others), "attempt")
            example = f"At {quoted(key)}: {last_line(output)}"
            yield f"{job.name}: {count} ungraded ({reason}). {example}"


def _context_notes(jobs: Sequence[Job], out: Path) -> Iterator[str]:
    try:
        yield from _pair_sentences({job.name for job in jobs}, out)
    except Refused as refusal:
        yield f"The profiles could not be compared. {refusal}"
    for job in jobs:
        if "context_digest" in job.note["spec"] and job.attempts:
            yield f"{job.name}: {how_often_read(it.context_use for it in job.attempts.values())}"


def _pair_sentences(ran: set[str], out: Path) -> Iterator[str]:
    """As a board of this folder would have them. The other of a pair may have run earlier."""
    described = read_description(out)
    assert described
    given = {(it.context_digest, it.instructions, it.mcp) for it in described.profiles}
    if len(given) < 2:
        return
    # Every attempt that was made is compared, whatever a site would wait for or refuse.
    lifted = {"calibration": "optional", "missing": "exclude", "max_attempts": 10**9}
    rules = described.suite.rules.model_copy(update=lifted)
    suite = LocalSuite(described.suite.model_copy(update={"rules": rules}), described.profiles)
    suite.add(out, Options())
    (board, _), details = assemble_board(suite.parts()), suite.details()
    ids = {name: name for name in details}
    for answer in what_helped(board, aid_pairs(board, lambda _: details), ids):
        if ran & {answer.difference.a, answer.difference.b}:
            yield answer.text


def _profile_result(job: Job) -> ProfileResult:
    """As on a board with the default rules: a task's repeats and a group's tasks are one unit."""
    outcomes = Counter(attempt.outcome for attempt in job.attempts.values())
    result = ProfileResult(
        job.progress(outcomes), is_priced=not job.history.unpriced, is_stopped=bool(job.stopped)
    )
    graded = Counter(key for (key, _), each in job.attempts.items() if each.outcome != "ungraded")
    passed = Counter(key for (key, _), each in job.attempts.items() if each.outcome == "passed")
    tasks = [task.spec for task in job.tasks if graded[task.key]]
    if not tasks:
        return result
    units: dict[object, int] = {}
    found = estimate(
        np.array([[passed[task.key] / graded[task.key] for task in tasks]]),
        np.array([[graded[task.key] for task in tasks]]),
        np.array([units.setdefault(task.group or (task.key,), len(units)) for task in tasks]),
    )
    interval = float(found.low[0]), float(found.high[0])
    return replace(result, rate=float(found.rate[0]), interval=interval)
