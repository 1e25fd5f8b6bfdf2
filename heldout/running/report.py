"""The table that ends a run."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from heldout.faults import counted, quoted
from heldout.running.jobs import Job
from heldout.running.progress import dollars
from heldout.stats.rates import estimate

_HEADINGS = ("Profile", "Passed", "Failed", "Ungraded", "Pass rate", "95% interval", "Cost")


def columns(rows: Sequence[Sequence[str]], *, right: bool = False) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *rest in rows:
        cells = map(str.rjust if right else str.ljust, rest, widths[1:])
        yield "  ".join([first.ljust(widths[0]), *cells]).rstrip()


def last_line(output: str, most: int = 300) -> str:
    """Of a grader's output or an error, without control characters."""
    line = (output.strip().splitlines() or [""])[-1][:most]
    return line if line.isprintable() else ascii(line)


def closing_table(jobs: Sequence[Job]) -> Iterator[str]:
    yield from columns([_HEADINGS, *map(_row, jobs)], right=True)
    if scripted := [job.name for job in jobs if job.note.get("provider") == "scripted"]:
        which = "All profiles are" if len(scripted) == len(jobs) else f"{', '.join(scripted)}:"
        yield f"\n{which} scripted. No model ran, and the tokens are made up."
    if tokens := sum(job.series.judge_tokens for job in jobs):
        cost = sum(job.series.judge_usd for job in jobs)
        priced = dollars(cost) if cost else "no price"
        yield f"\nThe judge used {counted(tokens, 'token')} ({priced}), which no row counts."
    for job in jobs:
        passes = [
            (key, each) for (key, _), each in job.attempts.items() if each.outcome == "passed"
        ]
        if forged := [(key, each.forging) for key, each in passes if each.forging]:
            example = f"At {quoted(forged[0][0])}: {last_line(forged[0][1])}"
            count = counted(len(forged), "attempt")
            yield f"\n{job.name}: {count} passed with code that may fool the tests. {example}"
        if job.stopped:
            left = counted(len(job.slots) - len(job.attempts), "attempt")
            yield f"\n{job.name} was stopped, with {left} not run. {last_line(job.stopped, 600)}"
        by_reason = defaultdict(list)
        for (key, _), attempt in job.attempts.items():
            if attempt.outcome == "ungraded" and attempt.output != job.stopped:
                by_reason[attempt.reason].append((key, attempt.output))
        for reason, ((key, output), *others) in by_reason.items():
            count = counted(1 + len(others), "attempt")
            example = f"At {quoted(key)}: {last_line(output)}"
            yield f"\n{job.name}: {count} ungraded ({reason}). {example}"


def _row(job: Job) -> list[str]:
    counts = Counter(attempt.outcome for attempt in job.attempts.values())
    cost = "no price" if job.series.unpriced else dollars(job.series.spent)
    totals = [f"{counts[word]:,}" for word in ("passed", "failed", "ungraded")]
    return [job.name, *totals, *_rate(job), cost]


def _rate(job: Job) -> tuple[str, str]:
    """As on a board with the default rules: a task's repeats and a group's tasks are one unit."""
    graded = Counter(key for (key, _), each in job.attempts.items() if each.outcome != "ungraded")
    passed = Counter(key for (key, _), each in job.attempts.items() if each.outcome == "passed")
    tasks = [task.spec for task in job.tasks if graded[task.key]]
    if not tasks:
        return "–", "–"
    units: dict[object, int] = {}
    found = estimate(
        np.array([[passed[task.key] / graded[task.key] for task in tasks]]),
        np.array([[graded[task.key] for task in tasks]]),
        np.array([units.setdefault(task.group or (task.key,), len(units)) for task in tasks]),
    )
    return f"{found.rate[0]:.1%}", f"{found.low[0]:.1%} to {found.high[0]:.1%}"
