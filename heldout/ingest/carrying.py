"""Finds one profile's attempts in two versions of a suite, and what the later one still lacks."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from heldout.boards.totals import in_counting_order
from heldout.formats.records import Cause, Outcome
from heldout.ingest.asking import Inquiry
from heldout.ingest.filling import differ, filled
from heldout.ingest.ledger import (
    LEFT_OUT,
    NEW,
    AttemptBatch,
    Holding,
    Ledger,
    Rows,
    keys_of,
    rows_with_keys,
)
from heldout.ingest.matching import places_among_equals
from heldout.ingest.recognising import same_attempts
from heldout.suites.answers import AMBIGUOUS
from heldout.suites.checker import verdict
from heldout.suites.terms import SuiteTerms


@dataclass(frozen=True)
class LaterVersion:
    """The later version, into which attempts are carried."""

    terms: SuiteTerms
    key_of: Mapping[int, str]
    # The tasks that it carries, and those of them that have the same answers in both versions.
    tasks: Collection[int]
    same_answers: Collection[int]


class Carrying:
    def __init__(self, source: Ledger, known: Ledger, later: LaterVersion) -> None:
        self._source, self._known, self._later = source, known, later
        # Of each of the source's uploads, what has not been carried yet.
        self.parts = list(self._lacking())
        # For each of the source's attempts, its row in `known`, NEW or LEFT_OUT.
        self.links = linked_rows(source, known, later.tasks)
        self._is_held = source.held_by(self.parts)
        self._link_by_id()
        self._keep_to_limits()
        # The source's rows that are new here. Voided ones come too, so that they stay known.
        self.rows = np.flatnonzero(self._is_held & (self.links == NEW))
        self.left_out = int((self._is_held & (self.links == LEFT_OUT) & source.counts).sum())
        self.fresh = self._with_uploads()[self.rows]
        self._grade()

    def holdings(self) -> Iterator[tuple[int, AttemptBatch, Rows]]:
        """Each upload, all that it now holds here, and the keys of those attempts."""
        known = np.append(keys_of(self._known.attempts.attempts), [LEFT_OUT, LEFT_OUT])
        # A negative row finds the padding.
        keys = np.append(known[self.links], [LEFT_OUT, LEFT_OUT])
        keys[self.rows] = keys_of(self.fresh.attempts)
        before = {each.upload: each for each in self._known.holdings}
        for part in self.parts:
            sent, own = part.sent, keys[part.rows]
            if had := before.get(part.upload):
                sent, own = AttemptBatch.join([had.sent, sent]), np.append(known[had.rows], own)
            order = np.argsort(sent.attempts["position"], kind="stable")
            yield part.upload, sent[order], own[order]

    def completed(self) -> tuple[AttemptBatch, Rows]:
        """The known attempts that the uploads fill in, as they would become, and their rows."""
        known = self._known.attempts
        attempts = known.attempts.copy()
        for part in self.parts:
            linked = part.where(part.among(self.links >= 0))
            rows = self.links[linked.rows]
            attempts[rows] = filled(attempts[rows], linked.sent.attempts)
        rows = np.flatnonzero(differ(known.attempts, attempts) & self._known.counts)
        return replace(known, attempts=attempts)[rows], rows

    def gained_ids(self) -> tuple[Rows, list[str]]:
        """The known rows that have no ID, and the IDs that they have in the source."""
        source, used = self._source.attempts, set(self._known.attempts.ids.tolist())
        linked = np.flatnonzero((self.links >= 0) & source.has_id)
        linked = linked[~self._known.attempts.has_id[self.links[linked]]]
        linked = linked[np.array([each not in used for each in source.ids[linked]], bool)]
        return self.links[linked], source.ids[linked].tolist()

    def _lacking(self) -> Iterator[Holding]:
        had = {each.upload: each.sent.attempts["position"] for each in self._known.holdings}
        for holding in self._source.standing:
            part = holding.at_tasks(self._later.tasks)
            part = part.where(~np.isin(part.sent.attempts["position"], had.get(part.upload, [])))
            if (part.rows >= 0).any():
                yield part

    def _link_by_id(self) -> None:
        """An ID is unique on a board. If this version has it already, that attempt is kept."""
        source, known = self._source.attempts, self._known.attempts
        if not (by_id := self._known.rows_by_id(self._known.standing)):
            return
        taken = set(self.links.tolist())
        for row in np.flatnonzero(self._is_held & (self.links == NEW) & source.has_id).tolist():
            if (other := by_id.get(source.ids[row])) is not None:
                is_same = source.attempts["task"][row] == known.attempts["task"][other]
                self.links[row] = other if is_same and other not in taken else LEFT_OUT

    def _keep_to_limits(self) -> None:
        """The first attempts at a task count, as they would have if they had been sent here."""
        if not self._later.terms.counts_attempts:
            return
        source = self._source.attempts.attempts
        new = in_counting_order(source[self._is_held & (self.links == NEW) & self._source.counts])
        there = self._known.attempts.attempts["task"][self._known.counts]
        places = places_among_equals(np.append(there, new["task"]))[len(there) :]
        most = {
            task: self._later.terms.most_attempts(self._later.key_of[task]) or np.inf
            for task in self._later.tasks
        }
        excess = new[places >= np.array([most[task] for task in new["task"].tolist()])]
        self.links[rows_with_keys(source, keys_of(excess))] = LEFT_OUT

    def _with_uploads(self) -> AttemptBatch:
        """If an attempt's upload is not carried, moves it to a carried upload that also has it."""
        source = self._source.attempts
        attempts, labels = source.attempts.copy(), source.labels.copy()
        parts = [part.where(part.rows >= 0) for part in self.parts]
        is_named = np.zeros(len(source), bool)
        for part in parts:
            is_named[part.rows] |= attempts["upload"][part.rows] == part.upload
        for part in parts:
            own = part.where(~is_named[part.rows])
            attempts["upload"][own.rows] = own.upload
            attempts["position"][own.rows] = own.sent.attempts["position"]
            labels[own.rows], is_named[own.rows] = own.sent.labels, True
        return replace(source, attempts=attempts, labels=labels)

    def _grade(self) -> None:
        """Grades by this version's answers. Rulings carry over where the answers are unchanged."""
        later, attempts = self._later, self.fresh.attempts
        graded = [task for task in later.tasks if later.key_of[task] in later.terms.answers]
        is_graded = np.isin(attempts["task"], graded)
        attempts["matched"][~is_graded] = np.nan
        for row in np.flatnonzero(is_graded & (attempts["cause"] != Cause.CHEATED)).tolist():
            attempt, answer = attempts[row], self.fresh.answers[row]
            keys = later.terms.answer_keys[later.key_of[attempt["task"]]]
            is_own = np.isnan(attempt["matched"])
            if is_own and answer is None and attempt["outcome"] != Outcome.PASSED:
                continue
            if is_own or attempt["task"] not in later.same_answers:
                # A claimed pass with no answer, or with a redacted one, can only be ruled on.
                attempt["matched"] = AMBIGUOUS if answer is None else keys.match(answer)
                attempt["score"] = np.nan
            outcome, reason = verdict(keys, int(attempt["matched"]))
            attempt["outcome"], attempt["reason"] = outcome, reason or np.nan
        attempts["cause"][attempts["outcome"] != Outcome.FAILED] = np.nan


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
    """The rows that `later` copies. Any doubt was settled when it was sent, so nobody is asked."""
    earlier = [each for each in holdings if each.origin.order < later.origin.order]
    inquiry = Inquiry(later.origin)
    if later.origin.submitted is not None:
        # Go by what was found for the whole file. One profile's row order could say otherwise.
        has_ids = later.sent.has_id.any()
        earlier = [each for each in earlier if has_ids or later.origin.shares_with(each.origin)]
    return same_attempts(later.sent, ledger, earlier, inquiry)
