"""One profile's runs on a board, each scored by itself, to tell a re-run from the first."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from heldout.boards.analysis.view import BoardView, Paging
from heldout.boards.assemble import public_rules
from heldout.boards.grid import lay_out
from heldout.boards.tasks import Tasks, unit_numbers
from heldout.boards.totals import Attempts, in_counting_order, total_cells
from heldout.boards.values import known, time_of
from heldout.stats.pairs import Verdict, compare_all
from heldout.stats.rates import estimate
from heldout.suites.manifest import AttemptRule, Rules


class RunFacts(NamedTuple):
    """A run with all its parts. It has no place for the label, which is private."""

    attempts: Attempts
    published_at: datetime
    submitters: list[str]
    by_owner: bool
    verified: bool

    @property
    def finished_at(self) -> datetime | None:
        return time_of(np.fmax.reduce(self.attempts["finished_at"], initial=np.nan))

    @property
    def date(self) -> datetime:
        return self.finished_at or self.published_at


class PublicRun(BaseModel):
    """Under an embargo, all from `tasks` on is null."""

    number: int = Field(description="1 is the earliest.")
    finished_at: datetime | None = Field(description="Of its last attempt, as the run reported.")
    published_at: datetime
    submitters: list[str]
    by_owner: bool
    verified: bool
    attempts: int
    tasks: int | None = Field(None, description="Tasks with an attempt that counts.")
    ungraded: int | None = None
    rate: float | None = Field(None, description="On those tasks alone.")
    interval: tuple[float, float] | None = None
    difference: float | None = Field(None, description="From the first run, on shared tasks.")
    verdict: Verdict | None = Field(None, description="Against the first run.")


class EvaluationCounts(BaseModel, frozen=True):
    """A profile's on one version, as of now, whichever revision is asked for."""

    started: int = 0
    finished: int = 0
    under_way: int = 0
    cancelled: int = 0
    failed: int = 0
    withdrawn: int = 0
    by_its_owner: int | None = Field(
        None, description="Started there for any profile. Null with no owner, or none started."
    )

    @property
    def by_fate(self) -> dict[str, int]:
        fates = self.model_dump(exclude={"started", "by_its_owner"})
        return {name.replace("_", " "): count for name, count in fates.items() if count}


class ProfileRuns(BoardView):
    profile: str
    embargoed: bool
    first: PublicRun = Field(description="On every page.")
    paging: Paging
    runs: list[PublicRun] = Field(description="Newest first.")
    evaluations: EvaluationCounts = EvaluationCounts()


def listed_run(number: int, run: RunFacts) -> PublicRun:
    """A run without its results, for an embargo: a one-task run's rate would reveal that task."""
    return PublicRun(
        number=number,
        finished_at=run.finished_at,
        published_at=run.published_at,
        submitters=run.submitters,
        by_owner=run.by_owner,
        verified=run.verified,
        attempts=len(run.attempts),
    )


def scored_runs(
    runs: Sequence[tuple[int, RunFacts]], tasks: Tasks, rules: Rules, rule: AttemptRule
) -> list[PublicRun]:
    """The runs come with their numbers, and begin with the first."""
    totals = [total_cells(in_counting_order(run.attempts), rules) for _, run in runs]
    units = unit_numbers(tasks.values())
    cells = lay_out(totals, tasks, units, public_rules(rules, rule)).cells.matrices()
    rates = estimate(cells.value, cells.kept, units)
    pairs, scored = compare_all(rates.unit_values), []
    for at, (number, facts) in enumerate(runs):
        run = listed_run(number, facts)
        run.tasks = int(np.count_nonzero(cells.kept[at]))
        run.ungraded = int(cells.outcomes[at, :, 2].sum())
        if run.tasks:
            run.rate = float(rates.rate[at])
            run.interval = float(rates.low[at]), float(rates.high[at])
        if number > 1 and pairs.shared[at, 0]:
            run.difference, run.verdict = known(pairs.difference[at, 0]), pairs.verdict(at, 0)
        scored.append(run)
    return scored
