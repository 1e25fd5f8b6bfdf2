"""Each task's difficulty, discrimination and flakiness. Owner only: it ignores embargoes."""

from typing import Literal, NamedTuple

import numpy as np

from heldout.boards.values import Board, known
from heldout.stats import items
from heldout.stats.arrays import TOLERANCE

Finding = Literal["backwards", "unsolved", "trivial", "unclear", "untested", "separates"]
# The most doubtful first.
FINDINGS: dict[Finding, str] = {
    "backwards": "Favours the weak",
    "unsolved": "Nobody passes",
    "trivial": "Everybody passes",
    "unclear": "No clear link to strength",
    "untested": "Too few results",
    "separates": "Separates strong from weak",
}
# A coin toss has 0.5.
FLAKY = 0.4


class TaskQuality(NamedTuple):
    """None is unknown."""

    task: str
    key: str
    category: str | None
    finding: Finding
    # Those with a value on the task.
    profiles: int
    # One minus their mean.
    difficulty: float | None
    discrimination: float | None
    flakiness: float | None
    # The profiles with two graded attempts or more.
    repeated_by: int

    @property
    def is_flaky(self) -> bool:
        return (self.flakiness or 0) >= FLAKY - TOLERANCE


def task_quality(board: Board, keys: dict[str, str]) -> list[TaskQuality]:
    """The most doubtful first. `keys` are by public ID. A task that was not run is not failed."""
    if not board.tasks:
        return []
    cells = board.evidence.matrices()
    values, outcomes = cells.value, cells.outcomes
    passed, failed = outcomes[..., 0], outcomes[..., 1]
    rates, profiles = items.task_rates(values), np.count_nonzero(~np.isnan(values), axis=0)
    correlations, chance = items.discrimination(values, board.units)
    flakiness, repeated = items.flakiness(passed, failed), (passed + failed > 1).sum(axis=0)
    found = [
        TaskQuality(
            task=task.id,
            key=keys[task.id],
            category=task.category,
            finding=_finding(int(profiles[at]), rates[at], correlations[at], chance[at]),
            profiles=int(profiles[at]),
            difficulty=known(1 - rates[at]),
            discrimination=known(correlations[at]),
            flakiness=known(flakiness[at]),
            repeated_by=int(repeated[at]),
        )
        for at, task in enumerate(board.tasks)
    ]
    places = {finding: place for place, finding in enumerate(FINDINGS)}
    return sorted(found, key=lambda it: (places[it.finding], round(it.discrimination or 0, 9)))


def _finding(profiles: int, rate: float, correlation: float, chance: float) -> Finding:
    if profiles > 1 and min(rate, 1 - rate) <= TOLERANCE:
        return "trivial" if rate > 0.5 else "unsolved"
    if profiles < items.FEWEST_PROFILES:
        return "untested"
    if correlation > chance:
        return "separates"
    return "backwards" if correlation < -chance else "unclear"
