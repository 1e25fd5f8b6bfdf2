"""Loads one profile's runs on a board, as the public may know them."""

from collections import defaultdict
from threading import Condition

import numpy as np
from cachetools import LRUCache, cached

from heldout.boards.analysis.runs import ProfileRuns, RunFacts, listed_run, scored_runs
from heldout.boards.analysis.view import paging_of
from heldout.boards.tasks import Tasks, in_category, open_categories
from heldout.boards.totals import BATCH, Attempts, unknown_attempts
from heldout.boards.values import OPERATOR
from leaderboard.boards.selection import Selection, SuiteState, resolve
from runs.ledger.loading import load_tasks
from runs.models import Attempt, Run
from tasks.embargo import embargo_on
from tasks.models import SuiteVersion

RUNS_A_PAGE = 20
# All that a rate depends on.
_COLUMNS = ("task", "position", "number", "outcome", "score", "turns", "finished_at")


@cached(LRUCache(1000), condition=Condition())
def runs_of(
    selection: Selection, state: SuiteState, profile_id: str, page: int
) -> ProfileRuns | None:
    """None if the profile has no attempt at the tasks in view."""
    version, revision, versions = resolve(selection, state)
    embargoed = bool(embargo_on(version, state.today, None if state.closed else versions))
    tasks = tasks_at(version, revision, state)
    tasks = in_category(tasks, selection.category, open_categories(tasks, embargoed))
    found = _load(version, revision, state, profile_id, tasks)
    if not found:
        return None
    numbered = list(enumerate(sorted(found, key=lambda run: run.date), 1))
    paging, rules = paging_of(len(found), RUNS_A_PAGE, page), version.rules
    chosen, rule = (
        [numbered[0], *numbered[::-1][paging.shown]],
        selection.attempts or rules.attempts,
    )
    first, *runs = (
        [listed_run(*each) for each in chosen]
        if embargoed
        else scored_runs(chosen, tasks, rules, rule)
    )
    return ProfileRuns(
        slug=selection.slug,
        version=version.label,
        revision=revision,
        category=selection.category,
        metric=rules.metric,
        attempts_rule=rule,
        profile=profile_id,
        embargoed=embargoed,
        first=first,
        paging=paging,
        runs=runs,
    )


@cached(LRUCache(2), condition=Condition())
def tasks_at(version: SuiteVersion, revision: int, state: SuiteState) -> Tasks:
    """Kept, since every profile of a board has the same ones."""
    return load_tasks(version, revision)


def _load(
    version: SuiteVersion, revision: int, state: SuiteState, profile_id: str, tasks: Tasks
) -> list[RunFacts]:
    """In the order of their arrival. A run that came in several uploads is one run."""
    stored = Run.objects.filter(entry__version=version, entry__profile=profile_id).at(revision)
    parts = defaultdict(list)
    for part in stored.order_by("pk").values(
        *("pk", "entry", "continues", "since", "verified_since"),
        *("upload__submitter__username", "upload__by_owner"),
    ):
        parts[part["continues"] or part["pk"]].append(part)
        entry = part["entry"]
    if not parts:
        return []
    by_part = attempts_by_part(entry, revision, tasks)
    dates = dict(version.suite.journal.values_list("revision", "created_at"))
    return [
        RunFacts(
            attempts=np.concatenate(held),
            # What came before a launch became public with it.
            published_at=dates[state.opens_at(version, own[0]["since"])],
            submitters=sorted({part["upload__submitter__username"] or OPERATOR for part in own}),
            by_owner=all(part["upload__by_owner"] for part in own),
            verified=all((part["verified_since"] or revision + 1) <= revision for part in own),
        )
        for own in parts.values()
        if (held := [by_part[part["pk"]] for part in own if part["pk"] in by_part])
    ]


def attempts_by_part(entry: int, revision: int, tasks: Tasks) -> dict[int, Attempts]:
    rows = Attempt.objects.filter(entry=entry).at(revision).values_list("run", *_COLUMNS)
    table = np.fromiter(rows.iterator(BATCH), np.dtype((float, 1 + len(_COLUMNS))))
    table = table[np.isin(table[:, 1], list(tasks))]
    table = table[np.argsort(table[:, 0], kind="stable")]
    attempts = unknown_attempts(len(table))
    # A run's parts are numbered in the order of their uploads, so they can stand for those.
    for name, column in zip(("upload", *_COLUMNS), table.T, strict=True):
        attempts[name] = column
    numbers, starts = np.unique(attempts["upload"], return_index=True)
    return dict(zip(numbers.tolist(), np.split(attempts, starts)[1:], strict=True))
