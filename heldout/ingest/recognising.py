"""Recognises other uploads' attempts in a file by their content, where IDs cannot tell.

Two runs *fit* if they have a task in common, and at each such task the one has all the attempts of
the other. Runs that fit are the same run only on evidence. Equal verdicts are none, so the
`Inquiry` then asks the sender.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from heldout.formats.records import Outcome
from heldout.formats.run_labels import chosen_part, is_made_up, without_hash
from heldout.ingest.asking import Inquiry
from heldout.ingest.ledger import (
    LEFT_OUT,
    NEW,
    AttemptBatch,
    Holding,
    Ledger,
    Origin,
    Rows,
    was_corrected,
)
from heldout.ingest.matching import (
    MEASURED,
    Traits,
    agree,
    are_telling,
    content_hash,
    end_in_the_same_second,
    pair_up,
    places_among_equals,
    share_time_and_usage,
    taken,
    traits_of,
    without,
)
from heldout.stats.arrays import Floats, Mask

# A file with more labels than this meets a run that has none as a whole, to keep the work linear.
MOST_LABELS = 50
# Fewer verdicts in a row than this are often the same by chance.
_SHORTEST_RUN = 8


class Evidence(IntEnum):
    # Equal verdicts.
    NONE = 0
    # The order of the rows, the label, or other attempts that the two uploads share.
    LIKELY = 1
    # The same bytes, matching measures, or what was settled when the later upload was sent.
    FIRM = 2


@dataclass
class Recognised:
    # For each of the file's attempts, its row in the ledger, or NEW.
    rows: Rows
    # The uploads whose attempts were found by their content, and how many of each.
    found: dict[str, int] = field(default_factory=lambda: defaultdict(int))
    # By the file's label, the label of the run that it continues.
    labels: dict[str, str] = field(default_factory=dict)
    # How many attempts are known by their measures, and yet come with another verdict.
    regraded: int = 0
    # The uploads that have the same measures under another label.
    renamed: set[str] = field(default_factory=set)


def recognise(
    batch: AttemptBatch,
    rows: Rows,
    ledger: Ledger,
    holdings: list[Holding],
    inquiry: Inquiry,
    unwanted: Mask | None = None,
) -> Recognised:
    """`rows` has the matches by ID. The `unwanted` attempts may be missing from a copy."""
    result = Recognised(rows.copy())
    if holdings and (rows == NEW).any():
        aside = (rows == NEW) & (False if unwanted is None else unwanted)
        result.rows[aside] = LEFT_OUT
        _Search(batch, result, ledger, holdings, inquiry).run()
        result.rows[aside] = NEW
        if aside.any():
            # These are left out unless the ledger has them, so nobody need be asked.
            unheard = Inquiry(inquiry.origin, inquiry.repeats, inquiry.related)
            _Search(batch, result, ledger, holdings, unheard).run()
    is_taken = np.zeros(len(ledger.attempts), bool)
    is_taken[result.rows[result.rows >= 0]] = True
    shared = [each.origin for each in holdings if each.among(is_taken).any()]
    inquiry.identify(batch.attempts["position"][result.rows >= 0], shared)
    return result


def same_attempts(
    batch: AttemptBatch,
    ledger: Ledger,
    holdings: list[Holding],
    inquiry: Inquiry,
    unwanted: Mask | None = None,
) -> Rows:
    """Each attempt's row in the ledger, or NEW. An ID is not enough: versions may reuse one."""
    if not holdings or not len(batch):
        return np.full(len(batch), NEW)
    by_id = ledger.rows_by_id(holdings)
    named = np.array([by_id.get(each, NEW) for each in batch.ids.tolist()], np.intp)
    rows, ours = np.full(len(batch), NEW), traits_of(batch)
    file_row = np.full(len(ledger.attempts), -1)
    file_row[named[named >= 0]] = np.flatnonzero(named >= 0)
    for holding in holdings:
        held = holding.where(holding.rows >= 0)
        for form in (held.sent, ledger.attempts[held.rows]):
            is_named = file_row[held.rows] >= 0
            own = file_row[held.rows[is_named]]
            own = own[agree(taken(ours, own), traits_of(form[is_named]))]
            # A private upload matches only as a whole, or a one-row file could probe a result.
            if not holding.is_private or len(own) == len(held.rows):
                rows[own] = named[own]
    return recognise(batch, rows, ledger, holdings, inquiry, unwanted).rows


@dataclass
class _Run:
    """An upload's attempts under one label, or under all."""

    label: str
    holding: Holding
    ledger: Ledger
    # Whether the upload has no other run.
    is_alone: bool = True
    # The tasks at which some of its attempts, or of the file's, are left out.
    incomplete: Rows = field(default_factory=lambda: np.empty(0, np.intp))

    @cached_property
    def forms(self) -> list[tuple[Traits, Rows]]:
        """The run as sent, and then as corrected, since the sender may have fixed the file too."""
        sent, rows = self.holding.sent, self.holding.rows
        now = self.ledger.attempts[rows]
        ids = {"id": _id_marks(now, self.label, 1)}
        as_sent, as_now = traits_of(sent) | ids, traits_of(now) | ids
        for name in MEASURED:
            as_sent[name] = np.where(np.isnan(as_sent[name]), as_now[name], as_sent[name])
        kept = ~self.ledger.voided[rows]
        regraded = was_corrected(now.attempts, sent.attempts)
        regraded |= as_sent["verdict"] != as_now["verdict"]
        if self.holding.is_private or (kept.all() and not regraded.any()):
            return [(as_sent, rows)]
        return [(as_sent, rows), (taken(as_now, kept), rows[kept])]


class _Match(NamedTuple):
    # Rows of the file, and the ledger's row of each.
    own: Rows
    rows: Rows
    evidence: Evidence
    regraded: int = 0


class _Search:
    def __init__(
        self,
        batch: AttemptBatch,
        result: Recognised,
        ledger: Ledger,
        holdings: list[Holding],
        inquiry: Inquiry,
    ) -> None:
        self._batch, self._result, self._ledger, self._inquiry = batch, result, ledger, inquiry
        self._origin = inquiry.origin
        self._traits = traits_of(batch)
        # Largest first, so that a small run cannot claim the matches of a run that contains it.
        self._holdings = sorted(holdings, key=lambda holding: -len(holding.rows))
        # For each of the ledger's attempts, the file's row that is a copy of it, or -1.
        self._copy_of = np.full(len(ledger.attempts), -1)
        self._copy_of[result.rows[result.rows >= 0]] = np.flatnonzero(result.rows >= 0)
        self._continued: dict[str, set[str]] = defaultdict(set)
        related = (each.upload for each in holdings if inquiry.is_related_to(each.origin))
        self._likely = {*related, *self._begun_with()}

    def run(self) -> None:
        """The best evidence goes first. Each match leaves fewer attempts for the next."""
        pairs = list(self._pairs_of_runs())
        for wanted in sorted(Evidence, reverse=True):
            waiting = []
            for label, own, run in pairs:
                if (match := self._match(label, own, run)) is None:
                    continue
                if match.evidence >= wanted:
                    self._conclude(label, run, match)
                else:
                    waiting.append((len(match.own), (label, own, run)))
            pairs = [pair for _, pair in sorted(waiting, key=lambda each: -each[0])]
        for label, continued in self._continued.items():
            if len(continued) == 1 and not chosen_part(label):
                self._result.labels[label] = continued.pop()

    def _pairs_of_runs(self) -> Iterator[tuple[str, Rows, _Run]]:
        """Each of the file's labels and its rows, with each run that it could be."""
        runs: list[_Run] = []
        set_aside = self._batch.attempts["task"][self._result.rows == LEFT_OUT]
        for holding in self._holdings:
            by_label = holding.runs()
            left_out = np.append(set_aside, holding.sent.attempts["task"][holding.rows < 0])
            is_alone = len(by_label) == 1
            runs += (_Run(*each, self._ledger, is_alone, left_out) for each in by_label.items())
        runs.sort(key=lambda run: -len(run.holding.rows))
        by_ending = defaultdict(list)
        for run in runs:
            # A label that is only the upload's `--run` says nothing of the labels in a file.
            is_own = chosen_part(run.label) != run.holding.origin.run
            by_ending[_ending(run.label) if is_own else ""].append(run)
        unlabelled = by_ending.pop("", [])
        counting = np.flatnonzero(self._result.rows != LEFT_OUT)
        own_runs = self._batch[counting].rows_by_label()
        if len(own_runs) > MOST_LABELS:
            label = next(iter(own_runs))
            yield from ((label, counting, run) for run in unlabelled if self._may_be(label, run))
            unlabelled = []
        by_results = defaultdict(list)
        for run in runs if any(map(chosen_part, own_runs)) else ():
            by_results[content_hash(run.holding.sent)].append(run)
        for label, rows in sorted(own_runs.items(), key=lambda each: -len(each[1])):
            own = counting[rows]
            some = [*by_ending[_ending(label)], *unlabelled] if _ending(label) else runs
            yield from ((label, own, run) for run in some if self._may_be(label, run))
            # The same results under another label may be a run that was renamed.
            same = by_results[content_hash(self._batch[own])][:MOST_LABELS] if by_results else ()
            yield from ((label, own, run) for run in same if self._may_be_renamed(label, run))

    def _may_be(self, label: str, run: _Run) -> bool:
        """False if the labels differ, or if the later upload has a `--run` of its own."""
        theirs = without_hash(run.label) if is_made_up(label) else chosen_part(run.label)
        sides = [(self._origin, chosen_part(label)), (run.holding.origin, theirs)]
        (first, old), (later, new) = sorted(sides, key=lambda side: side[0].order)
        if new == old:
            return True
        return not later.run and (not new or old in ("", first.run, f"{first.run}/{new}"))

    def _may_be_renamed(self, label: str, run: _Run) -> bool:
        later = max(self._origin, run.holding.origin, key=lambda origin: origin.order)
        return not (later.run or self._may_be(label, run))

    def _match(self, label: str, own: Rows, run: _Run) -> _Match | None:
        if not (self._result.rows[own] == NEW).any():
            return None
        ours = taken(self._traits, own) | {"id": _id_marks(self._batch[own], label, 2)}
        forms = [(*form, False) for form in run.forms]
        if not (np.isnan(ours["number"]).all() or np.isnan(forms[0][0]["number"]).all()):
            # Tables that are merged have their attempts numbered afresh.
            forms += [(without(theirs, "number"), rows, True) for theirs, rows in run.forms]
        is_renamed, holding = not self._may_be(label, run), run.holding
        overlap, differs = None, False
        for theirs, rows, is_renumbered in forms:
            mine, other = self._pair_up(own, ours, theirs, rows, holding)
            paired = taken(ours, mine), taken(theirs, other)
            is_shared = np.isin(self._copy_of[rows], own)
            lone, theirs_lone = ~np.isin(self._result.rows[own], rows), ~is_shared
            lone[mine], theirs_lone[other] = False, False
            is_whole = not theirs_lone.any()
            # An ungraded attempt is often tried again, and its row replaced.
            lone &= ours["verdict"] != Outcome.UNGRADED
            theirs_lone &= theirs["verdict"] != Outcome.UNGRADED
            tasks = np.setdiff1d(theirs["task"][theirs_lone], run.incomplete)
            clashes = lone & np.isin(ours["task"], tasks)
            if is_whole or not (clashes.any() or holding.is_private):
                evidence = self._evidence(label, run, *paired, is_whole, bool(is_shared.any()))
                if (is_renamed or is_renumbered) and not self._origin.shares_with(holding.origin):
                    if not self._is_open(run, are_telling(*paired), is_renamed):
                        return None
                    evidence = Evidence.NONE
                return _Match(own[mine], rows[other], evidence) if len(mine) else None
            differs |= bool(clashes.any())
            if not (overlap or holding.is_private or is_renamed or is_renumbered):
                overlap = self._overlap(own[mine], rows[other], *paired, clashes.sum(), holding)
                overlap = overlap and overlap._replace(
                    regraded=_count_regraded(taken(ours, clashes), taken(theirs, theirs_lone))
                )
        if not (overlap or holding.is_private or is_renamed):
            overlap = self._rolled_on(own, ours, run)
        own_label = chosen_part(label)
        if differs and (own_label == chosen_part(run.label) or (run.is_alone and not own_label)):
            self._inquiry.contradicts.add(holding.upload)
        return overlap

    def _is_open(self, run: _Run, is_telling: bool, is_renamed: bool) -> bool:
        """Whether a run that fits, but for its label or its attempt numbers, may be the same."""
        if self._is_said_to_be(run.holding.origin):
            return True
        if is_renamed and is_telling:
            self._result.renamed.add(run.holding.name)
        # A file that begins with another upload may be a merged table.
        return not is_renamed and (is_telling or bool(self._likely - {run.holding.upload}))

    def _is_said_to_be(self, other: Origin) -> bool:
        return self._origin.same_run or (other.same_run and other.order > self._origin.order)

    def _pair_up(
        self, own: Rows, ours: Traits, theirs: Traits, rows: Rows, holding: Holding
    ) -> tuple[Rows, Rows]:
        """The rows of ours and of theirs that agree, of those that have no match yet."""
        is_free = self._result.rows[own] == NEW
        if holding.is_private:
            # Match no more rows per task than they have, or sending both outcomes would probe them.
            tasks, asked = np.sort(theirs["task"]), ours["task"][is_free]
            sizes = np.searchsorted(tasks, asked, "right") - np.searchsorted(tasks, asked)
            is_free[is_free] = places_among_equals(asked) < sizes
        free, unclaimed = np.flatnonzero(is_free), np.flatnonzero(self._copy_of[rows] < 0)
        # Of equal rows, those that are copies of another run go last.
        positions = self._batch.attempts["position"][own[free]]
        free = free[
            np.argsort(self._inquiry.are_identified(positions, holding.origin), stable=True)
        ]
        mine, other = pair_up(taken(ours, free), taken(theirs, unclaimed))
        return free[mine], unclaimed[other]

    def _evidence(
        self, label: str, run: _Run, ours: Traits, theirs: Traits, is_whole: bool, shares: bool
    ) -> Evidence:
        """How sure it is that two runs which fit are one. `shares` if they share other attempts."""
        other, own_label = run.holding.origin, chosen_part(label)
        if self._origin.shares_with(other) or are_telling(ours, theirs):
            return Evidence.FIRM
        if other.artifact and other.artifact == self._origin.artifact:
            return Evidence.FIRM
        if shares or (own_label and own_label == chosen_part(run.label)):
            return Evidence.LIKELY
        if own_label and chosen_part(run.label) in ("", other.run):
            return Evidence.NONE
        if is_whole and self._origin.submitted is None:
            # The release that took this upload did not ask, and counted such a file as a copy.
            return Evidence.FIRM
        return Evidence.LIKELY if other.upload in self._likely else Evidence.NONE

    def _overlap(
        self, own: Rows, rows: Rows, ours: Traits, theirs: Traits, clashes: int, holding: Holding
    ) -> _Match | None:
        """Runs that do not fit may share attempts, as when only the failures were run again."""
        if (timed := end_in_the_same_second(ours, theirs)).any():
            return _Match(own[timed], rows[timed], Evidence.FIRM)
        alike = share_time_and_usage(ours, theirs) | (len(own) >= clashes)
        if not are_telling(taken(ours, alike), taken(theirs, alike)):
            return None
        evidence = Evidence.FIRM if self._origin.shares_with(holding.origin) else Evidence.NONE
        return _Match(own[alike], rows[alike], evidence)

    def _rolled_on(self, own: Rows, ours: Traits, run: _Run) -> _Match | None:
        """Matches a rolling log, which starts with the runs that an earlier upload ended with."""
        theirs, rows = run.forms[0]
        shortest = max(len(np.unique(theirs["task"])), _SHORTEST_RUN)
        starts = np.flatnonzero(theirs["task"][: -shortest + 1] == ours["task"][0])
        for start in starts[starts > 0][:MOST_LABELS].tolist():
            mine, tail = own[: len(rows) - start], slice(start, None)
            is_free = (self._result.rows[mine] == NEW).all() and (
                self._copy_of[rows[tail]] < 0
            ).all()
            ending = {name: column[tail] for name, column in theirs.items()}
            if is_free and _stands_at(0, ours, ending, np.zeros(len(own), bool)):
                is_settled = self._origin.shares_with(run.holding.origin)
                return _Match(mine, rows[tail], Evidence.FIRM if is_settled else Evidence.NONE)
        return None

    def _conclude(self, label: str, run: _Run, match: _Match) -> None:
        holding, other = run.holding, run.holding.origin
        positions = self._batch.attempts["position"][match.own]
        if match.evidence is not Evidence.FIRM:
            if other.upload in self._origin.other_than or self._origin.upload in other.other_than:
                return
            is_explained = self._inquiry.are_identified(positions, other).all()
            if is_explained and match.evidence is Evidence.NONE:
                return
            if not self._is_said_to_be(other):
                if match.evidence is Evidence.NONE:
                    self._inquiry.doubt(holding, positions)
                    return
                self._inquiry.presume(holding, positions)
        self._result.rows[match.own], self._copy_of[match.rows] = match.rows, match.own
        self._result.found[holding.name] += len(match.rows)
        self._result.regraded += match.regraded
        self._continued[label].add(run.label)

    def _begun_with(self) -> set[int]:
        """The earlier uploads that the file repeats row for row, one after another."""
        orders = [
            (holding.upload, rows)
            for holding in self._holdings
            if holding.origin.order < self._origin.order
            for rows in self._in_order(holding)
        ]
        found: set[int] = set()
        counting = self._result.rows != LEFT_OUT
        for ours in [self._traits] + ([] if counting.all() else [taken(self._traits, counting)]):
            # A table of second attempts does not begin with a table of first ones.
            is_later = ours["number"] > places_among_equals(ours["task"]) + 1
            start = 0
            while following := next(
                (
                    (upload, len(theirs["task"]))
                    for upload, theirs in orders
                    if upload not in found and _stands_at(start, ours, theirs, is_later)
                ),
                None,
            ):
                found.add(following[0])
                start += following[1]
        return found

    def _in_order(self, holding: Holding) -> Iterator[Traits]:
        held = holding.where(holding.rows >= 0)
        if len(held.rows) < len(holding.rows):
            yield traits_of(holding.sent)
        if 0 < len(held.rows) <= len(self._batch) + self._ledger.voided.sum():
            yield from (traits for traits, _ in _Run("", held, self._ledger).forms)


def _stands_at(start: int, ours: Traits, theirs: Traits, is_later: Mask) -> bool:
    span = slice(start, start + len(theirs["task"]))
    if not np.array_equal(ours["task"][span], theirs["task"]):
        return False
    here = {name: column[span] for name, column in ours.items()}
    return bool((agree(here, theirs) & ~(is_later[span] & np.isnan(theirs["number"]))).all())


def _count_regraded(ours: Traits, theirs: Traits) -> int:
    """Of attempts that differ, those that differ in nothing but the verdict."""
    mine, other = pair_up(*(without(side, "verdict", "score") for side in (ours, theirs)))
    paired = taken(ours, mine), taken(theirs, other)
    return int((share_time_and_usage(*paired) | end_in_the_same_second(*paired)).sum())


def _ending(label: str) -> str:
    """Without what `--run` puts before it."""
    return without_hash(label).rpartition("/")[2]


def _id_marks(run: AttemptBatch, label: str, mark: int) -> Floats:
    """Keeps two attempts apart if each has an ID. IDs under a made-up label are made up too."""
    return np.where(run.has_id & (not is_made_up(label)), mark, np.nan)
