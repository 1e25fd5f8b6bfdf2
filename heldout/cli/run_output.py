"""Prints the runner's events on stderr, and its results on stdout. Needs the extra `run`."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import click
from rich import progress as bars
from rich.console import Console

from heldout.cli.common import warn
from heldout.faults import counted
from heldout.running import events
from heldout.running.providers.call_prices import dollars
from heldout.running.runner import CalibrationResult, ProfileResult, RunResult
from heldout.suites.calibration import EXPECTED

# As a shell reports a command that Ctrl-C ended.
INTERRUPTED = 130
_HEADINGS = ("Profile", "Passed", "Failed", "Ungraded", "Pass rate", "95% interval", "Cost")
# Without a terminal: the most lines for a job, and the time between two lines for a build.
_JOB_LINES, _BUILD_SECONDS = 10, 30


@contextmanager
def showing_events(*, counts_in_logs: bool = True) -> Iterator[events.OnEvent]:
    """Progress is bars on a terminal. Elsewhere it is a line now and then, if `counts_in_logs`."""
    # What a suite's own code prints goes with the progress.
    with redirect_stdout(sys.stderr):
        yield _EventPrinter(counts_in_logs).show


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        click.echo("\nStopped. The same command goes on from here.", err=True)
        raise click.exceptions.Exit(INTERRUPTED) from None


class _EventPrinter:
    def __init__(self, counts_in_logs: bool) -> None:
        self._counts_in_logs = counts_in_logs
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self._display: bars.Progress | None = None
        self._bars: dict[str, bars.TaskID] = {}

    def show(self, event: events.Event) -> None:
        say, is_terminal = self._console.print, self._console.is_terminal
        match event:
            case events.Notice(text, is_warning=True):
                warn(text)
            case events.Notice(text):
                click.echo(text, err=True)
            case events.BuildStarted(name):
                say(f"Building the environment of {name}.")
            case events.BuildContinues(name, seconds, last_line):
                if is_terminal or seconds % _BUILD_SECONDS == 0:
                    say(f"  {name}: {last_line or 'at work'}")
            case events.BuildEnded(name, seconds):
                say(f"Built that of {name} in {seconds:.0f} s.")
            case events.JobsStarted(jobs) if is_terminal:
                self._start_bars(jobs)
            case events.AttemptEnded(progress=job) if self._display:
                self._display.update(self._bars[job.job], completed=job.done, so_far=_so_far(job))
            case events.AttemptEnded(progress=job) if self._counts_in_logs:
                if job.done == job.total or job.done % max(job.total // _JOB_LINES, 10) == 0:
                    say(f"{job.job}: {job.done:,} of {job.total:,} done; {_so_far(job)}")
            case events.JobsEnded() if self._display:
                self._display.stop()

    def _start_bars(self, jobs: Sequence[events.Progress]) -> None:
        self._display = display = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(20),
            bars.MofNCompleteColumn(),
            bars.TextColumn("{task.fields[so_far]}", markup=False),
            bars.TimeRemainingColumn(),
            console=self._console,
            transient=True,
            refresh_per_second=2,
        )
        for job in jobs:
            self._bars[job.job] = display.add_task(
                job.job, total=job.total, completed=job.done, so_far=_so_far(job)
            )
        display.start()


def _so_far(job: events.Progress) -> str:
    parts = [f"{job.passed:,} passed", f"{job.failed:,} failed"]
    parts += [f"{job.ungraded:,} ungraded"] if job.ungraded else []
    return ", ".join([*parts, dollars(job.spent)] if job.spent else parts)


def columns(rows: Sequence[Sequence[str]], *, right: bool = False) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pad = str.rjust if right else str.ljust
    lines = ([first.ljust(widths[0]), *map(pad, rest, widths[1:])] for first, *rest in rows)
    return "\n".join("  ".join(cells).rstrip() for cells in lines)


def print_run(result: RunResult, slug: str, out: Path) -> None:
    if not result.profiles:
        click.echo("No profile has anything left to run.")
        return
    click.echo(columns([_HEADINGS, *map(_row, result.profiles)], right=True))
    command = shlex.join(["heldout", "ingest", str(out), "--suite", slug])
    for paragraph in (*result.notes, f"To publish: {command}"):
        click.echo(f"\n{paragraph}")


def _row(profile: ProfileResult) -> list[str]:
    job, rate, interval = profile.progress, "–", "–"
    if profile.rate is not None and profile.interval:
        rate, interval = f"{profile.rate:.1%}", "{:.1%} to {:.1%}".format(*profile.interval)
    counts = (f"{count:,}" for count in (job.passed, job.failed, job.ungraded))
    cost = dollars(job.spent) if profile.is_priced else "no price"
    return [job.job, *counts, rate, interval, cost]


def print_calibration(result: CalibrationResult, slug: str, out: Path | None) -> None:
    """Raises `Refused` after the table, if a task is wrong."""
    rows = ([key, *checks.values()] for key, checks in result.tasks.items())
    click.echo(columns([["Task", *map(str.title, EXPECTED)], *rows]))
    for warning in result.warnings:
        warn(warning)
    if result.refusal:
        raise result.refusal
    click.echo(f"\nCalibrated: {counted(len(result.tasks), 'task')}.")
    if out:
        command = shlex.join(["heldout", "suite", "calibrate", slug, str(out)])
        click.echo(f"To show that on a board: {command}")
