"""Loads an entry's attempts into memory: as columns alone, or as a ledger with its holdings."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
from django.db.models import BooleanField, ExpressionWrapper, Q, QuerySet

from heldout.boards.tasks import TaskFacts, Tasks, public_tasks
from heldout.boards.totals import ATTEMPT, BATCH, COLUMNS, Attempts, in_counting_order
from heldout.ingest.ledger import AttemptBatch, Holding, Ledger, Rows, keys_of, rows_with_keys
from runs.ledger.holdings import UnpackedHolding, unpack_holding
from runs.models import Attempt, Entry, Run, Upload
from tasks.models import SuiteVersion, VersionTask

_OF_AN_UPLOAD = (
    *("public_id", "artifact", "status", "submitter"),
    *("dry_run", "submitted_at", "options", "repeats"),
)


@dataclass
class StoredLedger(Ledger):
    # For each attempt, the primary keys of its last row and of its run, and that row's end or 0.
    pks: Rows = field(default_factory=lambda: np.empty(0, np.intp))
    run_ids: Rows = field(default_factory=lambda: np.empty(0, np.intp))
    until: Rows = field(default_factory=lambda: np.empty(0, np.intp))
    runs: dict[int, Run] = field(default_factory=dict)

    def holding_of(self, upload_id: int) -> Holding | None:
        return next((each for each in self.holdings if each.upload == upload_id), None)

    def first_part(self, row: int) -> int:
        """The run with which the attempt's run began."""
        run = self.runs[self.run_ids[row]]
        return run.continues_id or run.pk


def load_attempts(entry_id: int, revision: int, tasks: list[int] | None = None) -> Attempts:
    """An entry's attempts as they stood at a revision, in counting order."""
    if tasks == []:
        return np.empty(0, ATTEMPT)
    runs = list(Run.objects.filter(entry_id=entry_id).values_list("pk", "upload_id", "size"))
    upload_of_run = {run: upload for run, upload, _ in runs}
    stored = Attempt.objects.filter(entry_id=entry_id).at(revision)
    if tasks:
        stored = stored.filter(task__in=tasks)
    query = stored.values_list("run", *COLUMNS[1:])
    batches = [np.empty(0, ATTEMPT)]
    for batch in _in_batches(query, sum(size for *_, size in runs)):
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


def entries_held_by(upload: Upload) -> QuerySet[Entry]:
    """In every version where its attempts count or have counted, oldest version first."""
    holdings = upload.holdings.filter(size__gt=0)
    own = Q(pk__in=upload.runs.values("entry")) | Q(pk__in=holdings.values("entry"))
    return Entry.objects.filter(own).defer("totals").order_by("version", "profile")


def load_ledger(
    entry: Entry,
    outsider: int | None = None,
    *,
    embargoed: bool = False,
    only: Collection[int] | None = None,
) -> StoredLedger:
    """`outsider` is a submitter who must learn nothing of others' results.

    `only` keeps it to some uploads, which must hold no attempt of any other.
    """
    own_runs, own_holdings, own_rows = entry.runs.all(), entry.holdings.all(), entry.attempts.all()
    if only is not None:
        own_runs = own_runs.filter(upload__in=only)
        own_holdings = own_holdings.filter(upload__in=only)
        own_rows = own_rows.filter(run__in=own_runs)
    runs = own_runs.in_bulk()
    every, facts = _every_row(own_rows, runs)
    keys = keys_of(every.attempts)
    _, first, row_of = np.unique(keys, return_index=True, return_inverse=True)
    last = np.zeros(len(first), np.intp)
    np.maximum.at(last, row_of, np.arange(len(every)))
    attempts, (pks, run_ids, until) = every[last], facts[last].T
    run_ends = np.array([runs[run].until or 0 for run in run_ids.tolist()], np.int64)
    replaced = np.setdiff1d(np.arange(len(every)), last)

    stored = {each.upload_id: each for each in own_holdings}
    holders = Q(pk__in=own_runs.values("upload")) | Q(pk__in=own_holdings.values("upload"))
    holdings = []
    for upload in Upload.objects.filter(holders).only(*_OF_AN_UPLOAD).order_by("pk"):
        if upload.pk in stored:
            sent, rows = _as_sent(unpack_holding(stored[upload.pk]), attempts)
        else:
            # The keys are in order, so an upload's own attempts stand together.
            span = np.searchsorted(attempts.attempts["upload"], [upload.pk, upload.pk + 1])
            rows = np.arange(*span)
            sent = every[first[rows]]
        holding = Holding(
            upload.origin,
            str(upload),
            sent,
            rows,
            is_withdrawn=upload.status == Upload.Status.WITHDRAWN,
            is_private=outsider not in (None, upload.submitter_id),
        )
        holdings.append(holding)
    return StoredLedger(
        attempts,
        counts=until == 0,
        voided=(until != 0) & (until != run_ends),
        holdings=holdings,
        superseded=(every[replaced], row_of[replaced]),
        is_embargoed=embargoed,
        pks=pks,
        run_ids=run_ids,
        until=until,
        runs=runs,
    )


def _in_batches(query: QuerySet[Any], size: int) -> Iterator[list[Any]]:
    # A cursor bounds memory, but PostgreSQL plans one for its first rows and not for them all.
    rows = query.iterator(BATCH) if size > 5 * BATCH else iter(query)
    while batch := list(islice(rows, BATCH)):
        yield batch


def _every_row(stored: QuerySet[Attempt], runs: dict[int, Run]) -> tuple[AttemptBatch, Rows]:
    """Oldest first. Beside each: its primary key, its run, and its end or 0."""
    query = stored.values_list("pk", "run", "until", "source_id", "answer", *COLUMNS[1:])
    batches, facts = [AttemptBatch.empty()], [np.empty((0, 3), np.int64)]
    for some in _in_batches(query, sum(run.size for run in runs.values())):
        numbers = np.array([(runs[row[1]].upload_id, *row[5:]) for row in some], ATTEMPT)
        texts = [("", row[3], runs[row[1]].label, row[4]) for row in some]
        batches.append(AttemptBatch(numbers, *np.array(texts, object).T))
        facts.append(np.array([(row[0], row[1], row[2] or 0) for row in some]))
    all_facts = np.concatenate(facts)
    order = np.argsort(all_facts[:, 0])
    return AttemptBatch.join(batches)[order], all_facts[order]


def _as_sent(held: UnpackedHolding, attempts: AttemptBatch) -> tuple[AttemptBatch, Rows]:
    rows = rows_with_keys(attempts.attempts, held.keys)
    places, ids, answers = (np.full(len(rows), None, object) for _ in range(3))
    ids[rows >= 0], answers[rows >= 0] = (
        column[rows[rows >= 0]] for column in (attempts.ids, attempts.answers)
    )
    return AttemptBatch(held.sent, places, ids, np.array(held.labels, object), answers), rows


def load_tasks(version: SuiteVersion, revision: int) -> Tasks:
    stored = VersionTask.objects.filter(version=version, status=VersionTask.Status.ACTIVE)
    rules = version.rules
    # A key that is not to be shown is not even read.
    key = "task__key" if rules.task_names == "public" else "task__public_id"
    rows = stored.at(revision).values_list(
        *("task", "task__public_id", key, "category", "group", "calibration", "shown"),
        ExpressionWrapper(~Q(answers=[]), BooleanField()),
    )
    return public_tasks(map(TaskFacts._make, rows), rules)
