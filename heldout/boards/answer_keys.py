"""Where tasks have several named answers: each profile's rate if each of those counted."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from heldout.boards.cells import Cells
from heldout.boards.grid import lay_out
from heldout.boards.ranking import rates_of
from heldout.boards.tasks import Tasks, unit_numbers
from heldout.boards.totals import CELL, Attempts, CellTotals, total_cells
from heldout.boards.values import PublicReading, PublicRules, known
from heldout.suites.answers import AMBIGUOUS, AnswerKeys
from heldout.suites.checker import verdict
from heldout.suites.manifest import Rules
from heldout.suites.terms import NamedAnswers

MOST_ANSWER_KEYS = 8


class AnswerKeyTotals(NamedTuple):
    name: str
    # For each task that has this answer beside another: whether it is the one that counts.
    counts_at: dict[int, bool]
    # By profile, for those tasks alone.
    cells: dict[str, CellTotals]


def totals_by_answer_key(
    answers: Mapping[int, NamedAnswers],
    attempts_at: Callable[[list[int]], Mapping[str, Attempts]],
    rules: Rules,
) -> list[AnswerKeyTotals]:
    """The most used names first. `attempts_at` gives each profile's attempts at some tasks."""
    keys: dict[str, dict[int, AnswerKeys]] = defaultdict(dict)
    counts_at: dict[str, dict[int, bool]] = defaultdict(dict)
    for task, (pairs, preferred) in answers.items():
        for name, _ in pairs if len(pairs) > 1 else ():
            keys[name][task] = AnswerKeys(pairs, name)
            counts_at[name][task] = name == AnswerKeys(pairs, preferred).counting
    found, names = [], sorted(keys, key=lambda name: -len(keys[name]))[:MOST_ANSWER_KEYS]
    tasks = sorted({task for name in names for task in keys[name]})
    by_profile = attempts_at(tasks) if tasks else {}
    for name in names:
        outcome_of = cache(partial(_outcome, keys[name]))
        cells = {
            profile: total_cells(_regraded(attempts, list(keys[name]), outcome_of), rules)
            for profile, attempts in by_profile.items()
        }
        found.append(AnswerKeyTotals(name, counts_at[name], cells))
    return found


def rates_by_answer_key(
    by_answer_key: Sequence[AnswerKeyTotals],
    tasks: Tasks,
    profiles: Sequence[str],
    cells: Cells,
    rules: PublicRules,
) -> Iterator[PublicReading]:
    """`profiles` follow the rows of `cells`. A task that lacks a name keeps its own verdicts."""
    for name, counts_at, by_profile in by_answer_key:
        affected = np.array([task in counts_at for task in tasks], bool)
        if affected.any():
            totals = [by_profile.get(profile, np.empty(0, CELL)) for profile in profiles]
            units = unit_numbers(tasks.values())
            other = lay_out(totals, tasks, units, rules).cells.stored
            # Both hold the same cells at those tasks, in the same order.
            values = cells.stored.value.copy()
            values[affected[cells.stored.task]] = other.value[affected[other.task]]
            changed = replace(cells, stored=replace(cells.stored, value=values))
            rates = rates_of(changed, units, rules).rate
            yield PublicReading(
                name=name,
                tasks=int(affected.sum()),
                counts_on=sum(counts_at.get(task, False) for task in tasks),
                rates=dict(zip(profiles, map(known, rates), strict=True)),
            )


def _outcome(keys: dict[int, AnswerKeys], task: int, matched: float) -> int:
    return verdict(keys[task], int(matched))[0]


def _regraded(
    attempts: Attempts, tasks: list[int], outcome_of: Callable[[int, float], int]
) -> Attempts:
    """The attempts at these tasks, as they would stand if another answer counted."""
    again = attempts[np.isin(attempts["task"], tasks)]
    graded = again["matched"] > AMBIGUOUS
    given = (again[column][graded].tolist() for column in ("task", "matched"))
    again["outcome"][graded] = list(map(outcome_of, *given))
    return again
