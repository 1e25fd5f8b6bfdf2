"""Loads stored attempts as NumPy columns."""

from collections import defaultdict
from collections.abc import Collection
from itertools import islice

import numpy as np

from heldout.boards.totals import ATTEMPT, BATCH, COLUMNS, Attempts, in_counting_order
from runs.models import Attempt, Run
from tasks.models import SuiteVersion


def load_attempts(entry_id: int, revision: int) -> Attempts:
    """An entry's attempts as they stood at a revision, in counting order."""
    runs = list(Run.objects.filter(entry_id=entry_id).values_list("pk", "upload_id", "size"))
    upload_of_run = {run: upload for run, upload, _ in runs}
    stored = Attempt.objects.filter(entry_id=entry_id).at(revision)
    query = stored.values_list("run", *COLUMNS[1:])
    # A cursor bounds memory, but PostgreSQL plans one for its first rows and not for them all.
    rows = query.iterator(BATCH) if sum(size for *_, size in runs) > 5 * BATCH else iter(query)
    batches = [np.empty(0, ATTEMPT)]
    while batch := list(islice(rows, BATCH)):
        batches.append(np.array([(upload_of_run[row[0]], *row[1:]) for row in batch], ATTEMPT))
    return in_counting_order(np.concatenate(batches))


def load_attempts_at_tasks(
    version: SuiteVersion,
    revision: int,
    task_ids: list[int],
    profiles: Collection[str] | None = None,
) -> dict[str, Attempts]:
    """The attempts of these profiles, or of all, at a few tasks, in one query."""
    stored = Attempt.objects.filter(entry__version=version, task__in=task_ids).at(revision)
    if profiles is not None:
        stored = stored.filter(entry__profile__in=profiles)
    rows = defaultdict(list)
    for profile, *row in stored.values_list("entry__profile", "run__upload", *COLUMNS[1:]):
        rows[profile].append(tuple(row))
    return {profile: in_counting_order(np.array(own, ATTEMPT)) for profile, own in rows.items()}
