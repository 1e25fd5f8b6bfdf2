"""Finds one profile's attempts in two versions of a suite: carried over, or sent to both."""

from collections.abc import Collection, Iterable

import numpy as np

from heldout.ingest.asking import Inquiry
from heldout.ingest.continuing import same_attempts
from heldout.ingest.ledger import NEW, Holding, Ledger
from heldout.ingest.spool import Rows


def linked_rows(one: Ledger, other: Ledger, tasks: Collection[int]) -> Rows:
    """For each attempt of `one`, its row in `other`, or NEW. `tasks` are the same in both."""
    links = np.full(len(one.attempts), NEW)
    is_taken = np.zeros(len(other.attempts), bool)

    def link(own: Rows, theirs: Rows) -> None:
        known = (own >= 0) & (theirs >= 0)
        own, theirs = own[known], theirs[known]
        free = (links[own] == NEW) & ~is_taken[theirs]
        links[own[free]], is_taken[theirs[free]] = theirs[free], True

    ours = {each.upload: each.at_tasks(tasks) for each in one.standing}
    others = {each.upload: each.at_tasks(tasks) for each in other.standing}
    for upload in sorted(ours.keys() & others.keys()):
        own, same = ours.pop(upload), others.pop(upload)
        first, second = (each.sent.attempts["position"] for each in (own, same))
        _, here, there = np.intersect1d(first, second, return_indices=True)
        link(own.rows[here], same.rows[there])
    for own in ours.values():
        link(own.rows, _copied_from(own, other, others.values()))
    for later in others.values():
        link(_copied_from(later, one, ours.values()), later.rows)
    return links


def _copied_from(later: Holding, ledger: Ledger, holdings: Iterable[Holding]) -> Rows:
    """Any doubt was settled when the later upload was sent, so nobody is asked now."""
    earlier = [each for each in holdings if each.origin.order < later.origin.order]
    inquiry = Inquiry(later.origin)
    if later.origin.submitted is not None:
        # The order of its rows would decide again what has been decided on the whole file.
        has_ids = later.sent.has_id.any()
        earlier = [each for each in earlier if has_ids or later.origin.shares_with(each.origin)]
    return same_attempts(later.sent, ledger, earlier, inquiry)
