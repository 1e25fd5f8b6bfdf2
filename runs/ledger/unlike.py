"""Tells from measures that a file with no IDs or labels copies nothing, which spares the ledger.

Every match in `heldout.ingest.recognising` starts from two attempts that `agree`. So it is enough
to show that no two do, and token counts let the database set nearly all of them aside.
"""

from collections.abc import Iterator, Mapping

import numpy as np
from django.db.models import OuterRef, Q, QuerySet, Subquery

from heldout.boards.totals import ATTEMPT, COLUMNS, Attempts
from heldout.ingest.ledger import AttemptBatch
from heldout.ingest.matching import agree, taken, traits_of, without
from heldout.ingest.staging import Stage
from runs.ledger.holdings import unpack_holding
from runs.models import Attempt, Entry, Holding, Upload
from tasks.models import Task

# A query asks about this many attempts. Past the others, comparing in full costs little more.
_AT_ONCE, _MOST_ATTEMPTS, _MOST_PAIRS = 400, 5000, 50_000


def is_unlike_all(upload: Upload, stage: Stage, task_numbers: Mapping[str, int]) -> bool:
    """Of the whole file and suite, since a difference in one profile casts doubt on another's."""
    if upload.origin.same_run or upload.origin.repeats:
        return False
    numbers = np.array([task_numbers[key] for key in stage.checker.keys], np.int64)
    for profile_id, batch in stage.spool:
        if len(batch) > _MOST_ATTEMPTS or batch.has_id.any() or any(batch.labels):
            return False
        batch.attempts["task"] = numbers[batch.attempts["task"]]
        entries = Entry.objects.filter(version__suite=upload.version.suite_id, profile=profile_id)
        for start in range(0, len(batch), _AT_ONCE):
            ours = batch.attempts[start : start + _AT_ONCE]
            if any(_may_agree(ours, theirs) for theirs in _candidates(ours, entries)):
                return False
    return True


def latest_uploads(entry: Entry, batch: AttemptBatch) -> set[int]:
    """Those with the entry's latest attempt at each task: enough to say which are tried again."""
    latest = entry.attempts.current().filter(task=OuterRef("pk")).order_by("-pk")
    tasks = Task.objects.filter(suite__versions=entry.version_id)
    found = tasks.values_list("pk", Subquery(latest.values("run__upload")[:1]))
    asked = set(batch.attempts["task"].tolist())
    return {upload for task, upload in found if upload and task in asked}


def _candidates(ours: Attempts, entries: QuerySet[Entry]) -> Iterator[Attempts]:
    """In every state that they have had, and as other files gave them."""
    unknown = np.isnan(ours["total_tokens"])
    rows = Attempt.objects.filter(
        Q(total_tokens__in=set(map(int, ours["total_tokens"][~unknown])))
        | Q(total_tokens=None)
        | Q(task__in=set(ours["task"][unknown].tolist())),
        entry__in=entries,
    )
    yield np.array(list(rows.values_list("run", *COLUMNS[1:])[: _MOST_ATTEMPTS + 1]), ATTEMPT)
    for holding in Holding.objects.filter(entry__in=entries).iterator(20):
        yield unpack_holding(holding).sent


def _may_agree(ours: Attempts, theirs: Attempts) -> bool:
    if len(theirs) > _MOST_ATTEMPTS:
        return True
    own, other = np.nonzero(ours["task"][:, None] == theirs["task"])
    if len(own) > _MOST_PAIRS:
        return True
    # Tables that are merged have their attempts numbered afresh.
    mine, known = (
        without(traits_of(AttemptBatch(side, *np.full((4, len(side)), None))), "number")
        for side in (ours, theirs)
    )
    return bool(agree(taken(mine, own), taken(known, other)).any())
