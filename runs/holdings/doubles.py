"""Finds runs that an earlier release counted twice. It only looks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from heldout.faults import counted
from heldout.formats.run_labels import chosen_part, made_up, without_copy_mark, without_hash
from heldout.ingest.asking import Inquiry
from heldout.ingest.continuing import recognise
from heldout.ingest.ledger import NEW, Holding, Ledger
from heldout.ingest.spool import AttemptBatch
from runs.holdings.ledger import load_ledger
from runs.models import Entry


def double_counts(entry: Entry) -> Iterator[str]:
    """Says of each upload whose own attempts would today be recognised as an earlier one's."""
    # Carried attempts are looked at in the version that they were sent to.
    sent_here = entry.runs.filter(until=None, upload__version=entry.version_id)
    if len(uploads := set(sent_here.values_list("upload", flat=True))) < 2:
        return
    ledger = load_ledger(entry)
    holdings = [
        replace(each, sent=_relabelled(each.sent))
        for each in ledger.standing
        if each.upload in uploads
    ]
    for number, later in enumerate(holdings):
        if later.origin.submitted is not None:
            continue
        held = later.where(later.rows >= 0)
        is_own = ledger.attempts.attempts["upload"][held.rows] == later.upload
        # What a later upload brought is no part of an earlier one, though that may hold it too.
        earlier = [_brought_before(each, later, ledger) for each in holdings[:number]]
        rows = np.where(is_own, NEW, held.rows)
        found = recognise(held.sent, rows, ledger, earlier, Inquiry(later.origin))
        twice = is_own & (found.rows >= 0) & ledger.counts[found.rows] & ledger.counts[held.rows]
        if twice.any():
            names = " and ".join(found.found)
            advice = f"withdraw {names if (found.rows == NEW).any() else later.name}"
            yield (
                f"{later.name} seems to repeat {counted(int(twice.sum()), 'attempt')} of {names}. "
                f"If those are no true repeats, {advice}"
            )


def _brought_before(holding: Holding, later: Holding, ledger: Ledger) -> Holding:
    return holding.where(holding.among(ledger.attempts.attempts["upload"] != later.upload))


def _relabelled(sent: AttemptBatch) -> AttemptBatch:
    """Marks as made up the labels that the first release took from a hash or a copy's name."""
    labels = {}
    for label in set(sent.labels.tolist()):
        plain = without_hash(without_copy_mark(label))
        is_doubtful = plain != chosen_part(label)
        labels[label] = f"{plain}/{made_up('0' * 8)}".lstrip("/") if is_doubtful else label
    return replace(sent, labels=np.array([labels[each] for each in sent.labels.tolist()], object))
