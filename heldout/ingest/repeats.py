"""Counts each attempt once: by its ID where it has one, and else by its run's content."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from heldout.ingest.asking import Inquiry
from heldout.ingest.filling import differ, filled, measures_agree
from heldout.ingest.ledger import LEFT_OUT, NEW, AttemptBatch, Ledger, Rows
from heldout.ingest.recognising import Recognised, recognise
from heldout.stats.arrays import Mask
from heldout.suites.checker import AttemptResult, ProfileChecker


@dataclass
class Sifted:
    ledger: Ledger
    # The file's attempts, each once, and for each its row in the ledger, NEW or LEFT_OUT.
    sent: AttemptBatch
    rows: Rows
    known_by_id: int = 0
    by_content: Recognised | None = None
    # The ledger's attempts of which the file knows more, as they would become, and their rows.
    filled: AttemptBatch = field(default_factory=AttemptBatch.empty)
    filled_rows: Rows = field(default_factory=lambda: np.empty(0, np.intp))
    # How many known attempts come with other measures than the board has.
    disputed: int = 0

    def gained_ids(self) -> tuple[Rows, list[str]]:
        """The ledger's rows that have no ID, and the IDs that the file gives them."""
        named = np.flatnonzero((self.rows >= 0) & self.sent.has_id)
        named = named[~self.ledger.attempts.has_id[self.rows[named]]]
        return self.rows[named], self.sent.ids[named].tolist()

    def continued_rows(self) -> dict[str, int]:
        """By label, a row of the ledger that is of the same run."""
        known = np.flatnonzero(self.rows >= 0)[::-1]
        return dict(zip(self.sent.labels[known].tolist(), self.rows[known].tolist(), strict=True))


def sift(
    batch: AttemptBatch,
    left_out: Mask,
    ledger: Ledger,
    checker: ProfileChecker,
    key_of: Mapping[int, str],
    unwanted: Mask,
    inquiry: Inquiry,
) -> Sifted:
    """Set aside what the board already has, and what the file holds twice.

    The `unwanted` attempts will be left out if the board lacks them.
    """
    rows = np.where(left_out, LEFT_OUT, NEW)
    is_first, is_hidden = np.ones(len(batch), bool), np.zeros(len(batch), bool)
    known_by_id = 0
    if (has_id := batch.has_id & ~left_out).any():
        named, by_id = batch.where(has_id), ledger.rows_by_id(ledger.standing)
        ids = named.ids.tolist()
        # Nearly always, every ID is new, and no result needs to be compared.
        if len(distinct := set(ids)) < len(ids) or not distinct.isdisjoint(by_id):
            found = _by_id(named, by_id, ledger, checker, key_of)
            rows[has_id], is_first[has_id], is_hidden[has_id] = found
            known_by_id = int(((rows != NEW) | ~is_first)[has_id].sum())
    sifted = Sifted(ledger, batch.where(is_first), rows[is_first], known_by_id)
    if ledger.standing:
        found_so = recognise(
            sifted.sent, sifted.rows, ledger, ledger.standing, inquiry, unwanted[is_first]
        )
        sifted.by_content, sifted.rows = found_so, found_so.rows
        if found_so.labels:
            labels = [found_so.labels.get(label, label) for label in sifted.sent.labels.tolist()]
            sifted.sent = replace(sifted.sent, labels=np.array(labels, object))
        _fill(sifted, is_hidden[is_first])
    return sifted


def results_of(batch: AttemptBatch, key_of: Mapping[int, str]) -> list[AttemptResult]:
    scores = [None if math.isnan(score) else score for score in batch.attempts["score"].tolist()]
    keys = map(key_of.__getitem__, batch.attempts["task"].tolist())
    answers = batch.answers.copy()
    answers[np.isnan(batch.attempts["matched"])] = None
    return list(map(AttemptResult, keys, batch.attempts["outcome"].tolist(), scores, answers))


def _by_id(
    named: AttemptBatch,
    by_id: Mapping[str, int],
    ledger: Ledger,
    checker: ProfileChecker,
    key_of: Mapping[int, str],
) -> tuple[Rows, Mask, Mask]:
    """Each attempt's ledger row, whether its ID is new in the file, and whether it is embargoed."""
    ids = named.ids.tolist()
    rows = np.array([by_id.get(each, NEW) for each in ids], np.intp)
    is_open = ledger.held_by([each for each in ledger.standing if not each.is_private])
    is_hidden = np.zeros(len(rows), bool)
    if ledger.is_embargoed:
        is_hidden[rows >= 0] = ~is_open[rows[rows >= 0]]
    earlier = _results_by_id(ledger, rows[rows >= 0], key_of)
    checker.published = earlier | dict.fromkeys(named.ids[is_hidden].tolist(), (None,))
    results = results_of(named, key_of)
    for place, attempt_id, result in zip(named.places, ids, results, strict=True):
        checker.is_repeat(place, attempt_id, result)
    for row in np.flatnonzero(is_hidden).tolist():
        if not any(each is None or each.agrees_with(results[row]) for each in earlier[ids[row]]):
            rows[row] = LEFT_OUT
    is_first = np.zeros(len(ids), bool)
    is_first[list({each: row for row, each in reversed(list(enumerate(ids)))}.values())] = True
    return rows, is_first, is_hidden


def _results_by_id(
    ledger: Ledger, wanted: Rows, key_of: Mapping[int, str]
) -> dict[str, list[AttemptResult | None]]:
    """Every result that each ID has had, so that the file and its corrected form both agree."""
    found: dict[str, list[AttemptResult | None]] = defaultdict(list)
    for form, rows in [*((each.sent, each.rows) for each in ledger.standing), ledger.superseded]:
        asked = np.isin(rows, wanted)
        _add_results(found, form[asked], ledger.attempts.ids[rows[asked]].tolist(), key_of)
    now = ledger.attempts[wanted]
    _add_results(found, now, now.ids.tolist(), key_of)
    return found


def _add_results(
    found: dict[str, list[AttemptResult | None]],
    batch: AttemptBatch,
    ids: list[str],
    key_of: Mapping[int, str],
) -> None:
    is_graded = ~np.isnan(batch.attempts["matched"])
    for attempt_id, result, graded in zip(ids, results_of(batch, key_of), is_graded, strict=True):
        # A redacted answer agrees with any.
        own = None if graded and result.answer is None else result
        if own not in found[attempt_id]:
            found[attempt_id].append(own)


def _fill(sifted: Sifted, is_hidden: Mask) -> None:
    ledger = sifted.ledger
    own = np.flatnonzero((sifted.rows >= 0) & ~is_hidden)
    own = own[ledger.counts[sifted.rows[own]]]
    known, sent = ledger.attempts[sifted.rows[own]], sifted.sent.attempts[own]
    completed = filled(known.attempts, sent)
    changed = differ(known.attempts, completed)
    # With the IDs that they gain.
    ids = np.where(known.has_id, known.ids, sifted.sent.ids[own])
    sifted.filled = replace(known, attempts=completed, ids=ids)[changed]
    sifted.filled_rows = sifted.rows[own][changed]
    sifted.disputed = int((~measures_agree(known.attempts, sent)).sum())
