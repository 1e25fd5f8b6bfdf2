"""What a staged artifact would add to a board, profile by profile."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

from heldout.boards.totals import ATTEMPT, Attempts, in_counting_order, joined
from heldout.faults import Code, Refused
from heldout.formats.reading import MOST_WARNINGS
from heldout.ingest import notes
from heldout.ingest.asking import Inquiry
from heldout.ingest.decisions import (
    DecidedLedger,
    Decisions,
    Redactions,
    find_decisions,
    without_answers,
)
from heldout.ingest.filling import with_replaced
from heldout.ingest.ledger import NEW, AttemptBatch, Ledger, Origin, Rows
from heldout.ingest.matching import content_hash
from heldout.ingest.recognising import same_attempts
from heldout.ingest.repeats import Sifted, sift
from heldout.ingest.staging import Stage
from heldout.suites.checker import ProfileChecker
from heldout.suites.terms import SuiteTerms

# Bounds the comparisons, since on a small suite many profiles have the same outcomes.
MOST_LOOKALIKES = 5


class Published(Protocol):
    """What a board already has of one profile."""

    def attempts(self) -> Attempts: ...

    def ledger_for(self, batch: AttemptBatch) -> Ledger:
        """May leave out the uploads that have none of these attempts."""

    def ledger(self) -> Ledger: ...


@dataclass(frozen=True)
class Destination:
    """A suite version as it stands now, which may be later than when the file was read."""

    terms: SuiteTerms
    # The number under which each key's attempts are kept.
    task_numbers: Mapping[str, int]
    # Of the upload that is sent.
    origin: Origin
    published: Mapping[str, Published] = field(default_factory=dict)
    # By a run's content hash, the profiles that have such a run.
    profiles_with: Mapping[str, Sequence[str]] = field(default_factory=dict)
    decided_ledgers: Callable[[str], Iterable[DecidedLedger]] = lambda profile_id: ()
    # Other places where a profile's new attempts may have been sent before.
    in_review: Callable[[str], Iterable[Ledger]] = lambda profile_id: ()
    other_versions: Callable[[str, AttemptBatch], Iterable[Ledger]] = lambda profile_id, batch: ()
    redactions: Redactions = field(default_factory=Redactions)


@dataclass
class Addition:
    profile_id: str
    existing: Attempts
    sifted: Sifted
    # Graded, and with any corrections that these attempts have had before.
    fresh: AttemptBatch
    # Whether `fresh` differs from what the file holds: some attempts were already on the board,
    # or were left out, corrected or redacted. The file's own rows must then be stored too.
    needs_holding: bool

    @property
    def changes_board(self) -> bool:
        return bool(len(self.fresh) or len(self.sifted.filled))

    @cached_property
    def content_hashes(self) -> dict[str, str]:
        """By label, of the whole run."""
        sent = self.sifted.sent
        if len(by_label := sent.rows_by_label()) == 1:
            return dict.fromkeys(by_label, content_hash(sent))
        return {label: content_hash(sent[rows]) for label, rows in by_label.items()}

    def merged(self) -> Attempts:
        existing = with_replaced(self.existing, self.sifted.filled.attempts)
        return in_counting_order(joined([existing, self.fresh.attempts]))


@dataclass
class AddedCounts:
    """`added` counts new attempts by profile, and `filled` known ones that gain values."""

    added: dict[str, int] = field(default_factory=dict)
    filled: dict[str, int] = field(default_factory=dict)
    skipped: int = 0
    # How many of the skipped attempts were recognised by their IDs.
    known_by_id: int = 0
    left_out: int = 0
    # The new attempts that were in a withdrawn upload, by that upload.
    withdrawn: Counter[str] = field(default_factory=Counter)
    # The uploads with which the file shares attempts, on this board or elsewhere.
    repeats: set[int] = field(default_factory=set)
    # Warnings that depend on the board. The file's own are in its `Reading`.
    warnings: list[str] = field(default_factory=list)

    @property
    def total_added(self) -> int:
        return sum(self.added.values())

    @property
    def total_filled(self) -> int:
        return sum(self.filled.values())

    @property
    def changes_board(self) -> bool:
        return bool(self.added or self.filled)

    def warn(self, warnings: Iterable[str]) -> None:
        if len(self.warnings) < MOST_WARNINGS:
            self.warnings += warnings


def find_additions(stage: Stage, to: Destination, counts: AddedCounts) -> Iterator[Addition]:
    """Yields while all is well, and raises Refused at the end if there was any fault."""
    _check_unchanged(stage, to.terms)
    steps = _Steps(stage, to, counts)
    for profile_id, batch in stage.spool:
        steps.renumber(profile_id, batch)
        decisions, in_review = steps.look_elsewhere(profile_id, batch)
        checker = ProfileChecker(profile_id, to.terms, stage.reading.faults)
        sifted = steps.sift(profile_id, batch, decisions, checker)
        outdated, voided = decisions.leave_out(batch, sifted)
        addition = steps.new_attempts(profile_id, sifted, decisions)
        steps.check(addition, checker)
        if stage.reading.faults.count:
            continue
        steps.grade(addition)
        corrected = steps.correct(addition, decisions)
        steps.redact(addition, decisions)
        steps.count(addition, len(batch), outdated + voided, decisions)
        steps.warn(addition, in_review, notes.on_decisions(profile_id, outdated, voided, corrected))
        yield addition
    steps.finish()


def tally(stage: Stage, to: Destination) -> AddedCounts:
    counts = AddedCounts()
    for _ in find_additions(stage, to, counts):
        pass
    return counts


def grade_ahead(stage: Stage, to: Destination) -> None:
    """Grades the new answers now, so that `find_additions` need not while it holds a lock."""
    if stage.has_answers:
        tally(stage, to)


class _Steps:
    """The steps of `find_additions` in their order, with what they share for one file."""

    def __init__(self, stage: Stage, to: Destination, counts: AddedCounts) -> None:
        self._stage, self._to, self._counts = stage, to, counts
        self._numbers = np.array([to.task_numbers[key] for key in stage.checker.keys], np.int64)
        self._key_of = {number: key for key, number in to.task_numbers.items()}
        posed = to.terms.keys or stage.checker.keys
        self._tasks = [number for key, number in to.task_numbers.items() if key in posed]
        self._inquiry = Inquiry(to.origin, counts.repeats)
        self._tried_again = 0
        stage.grades.use(to.terms, stage.size if stage.has_answers else 0)

    def renumber(self, profile_id: str, batch: AttemptBatch) -> None:
        """Gives the attempts the task numbers and the IDs that the board uses."""
        batch.attempts["task"] = self._numbers[batch.attempts["task"]]
        if self._stage.former_ids and (published := self._to.published.get(profile_id)):
            published.ledger().take_former_ids(batch, self._stage.former_ids)

    def look_elsewhere(
        self, profile_id: str, batch: AttemptBatch
    ) -> tuple[Decisions, dict[str, Rows]]:
        """Looks for the attempts in withdrawn uploads, other versions and uploads in review.

        Returns the owner's decisions on them, and their positions by upload in review.
        """
        to, tasks, inquiry = self._to, self._tasks, self._inquiry
        decisions = find_decisions(batch, to.decided_ledgers(profile_id), tasks, inquiry)
        for other in to.other_versions(profile_id, batch):
            same_attempts(batch, other, [each.at_tasks(tasks) for each in other.standing], inquiry)
        in_review = {
            ledger.holdings[0].name: batch.attempts["position"][
                same_attempts(batch, ledger, ledger.holdings, inquiry) >= 0
            ]
            for ledger in to.in_review(profile_id)
        }
        return decisions, in_review

    def sift(
        self, profile_id: str, batch: AttemptBatch, decisions: Decisions, checker: ProfileChecker
    ) -> Sifted:
        """Finds the attempts that the board already has."""
        published = self._to.published.get(profile_id)
        ledger = published.ledger_for(batch) if published else Ledger.empty()
        # An outdated attempt is not matched by its ID, which the task's new attempt may have too.
        left_out = decisions.outdated & batch.has_id
        unwanted = decisions.outdated | decisions.voided
        return sift(batch, left_out, ledger, checker, self._key_of, unwanted, self._inquiry)

    def new_attempts(self, profile_id: str, sifted: Sifted, decisions: Decisions) -> Addition:
        is_new = sifted.rows == NEW
        needs_holding = bool(decisions.verdicts) or not is_new.all()
        # The later steps change `fresh` in place, and a holding must keep the rows as sent.
        fresh = sifted.sent[is_new] if needs_holding else sifted.sent
        self._inquiry.end_profile(profile_id, fresh.attempts["position"])
        published = self._to.published.get(profile_id)
        is_changed = len(fresh) or len(sifted.filled)
        existing = published.attempts() if published and is_changed else np.empty(0, ATTEMPT)
        return Addition(profile_id, existing, sifted, fresh, needs_holding)

    def check(self, addition: Addition, checker: ProfileChecker) -> None:
        """Adds a fault for too many attempts at a task, or for a known one with a new verdict."""
        fresh, key_of, found = addition.fresh, self._key_of, addition.sifted.by_content
        if len(fresh) and self._to.terms.counts_attempts:
            checker.attempts_at.update(key_of[task] for task in addition.existing["task"].tolist())
            for place, task in zip(fresh.places, fresh.attempts["task"].tolist(), strict=True):
                checker.count(place, key_of[task])
            checker.finish()
        if found and found.regraded:
            message = notes.on_regraded(addition.profile_id, found.regraded)
            self._stage.reading.faults.add("", "", message, Code.ID_CONFLICT)

    def grade(self, addition: Addition) -> None:
        fresh = addition.fresh
        self._stage.grades.apply(fresh.attempts, fresh.answers.tolist(), self._key_of)

    def correct(self, addition: Addition, decisions: Decisions) -> int:
        """Returns how many attempts an earlier correction changes."""
        return decisions.correct(addition.fresh.attempts, self._to.terms, self._key_of)

    def redact(self, addition: Addition, decisions: Decisions) -> None:
        rows = self._to.redactions.rows_in(addition.fresh, self._key_of, decisions.redacted)
        if rows:
            addition.fresh, addition.needs_holding = without_answers(addition.fresh, rows), True

    def count(self, addition: Addition, size: int, left_out: int, decisions: Decisions) -> None:
        counts, fresh, sifted = self._counts, addition.fresh, addition.sifted
        if len(fresh):
            counts.added[addition.profile_id] = len(fresh)
        if len(sifted.filled):
            counts.filled[addition.profile_id] = len(sifted.filled)
        counts.skipped += size - len(fresh)
        counts.known_by_id += sifted.known_by_id
        counts.left_out += left_out
        counts.withdrawn += decisions.withdrawn_among(fresh.attempts)

    def warn(
        self, addition: Addition, in_review: Mapping[str, Rows], on_decisions: Iterable[str]
    ) -> None:
        profile_id, counts = addition.profile_id, self._counts
        tried_again = notes.tasks_tried_again(addition.sifted, self._to.origin)
        self._tried_again += tried_again
        counts.warn(notes.on_repeats(profile_id, addition.sifted, tried_again))
        counts.warn(notes.on_review(profile_id, addition.fresh, in_review))
        counts.warn(on_decisions)
        counts.warn(_on_lookalikes(addition, self._to))

    def finish(self) -> None:
        """Refuses the file, or adds the warnings that concern all of it."""
        origin, counts, reading = self._to.origin, self._counts, self._stage.reading
        # The question comes first: copies that were taken for new attempts may be past a limit.
        self._inquiry.ask_if_in_doubt()
        reading.faults.refuse_if_any(reading.name)
        if origin.same_run and self._tried_again and not (self._inquiry.repeats or origin.repeats):
            raise Refused(notes.on_no_copy(self._tried_again))
        counts.warnings += notes.on_the_whole(counts.known_by_id, counts.withdrawn)


def _check_unchanged(stage: Stage, now: SuiteTerms) -> None:
    then = stage.checker.terms
    if (
        now.rules.pass_threshold != then.rules.pass_threshold
        or now.answers.keys() != then.answers.keys()
        or (now.keys is not None and any(key not in now.keys for key in stage.checker.keys))
    ):
        message = "The suite changed while the file was being read. Send it again."
        raise Refused(message, code=Code.TRY_AGAIN)


def _on_lookalikes(addition: Addition, to: Destination) -> Iterator[str]:
    sent, rows = addition.sifted.sent, addition.sifted.rows
    suspects = [
        (label, other)
        for label, digest in addition.content_hashes.items()
        for other in to.profiles_with.get(digest, ())
        if other != addition.profile_id
    ]
    for label, other in suspects[:MOST_LOOKALIKES]:
        run = sent.labels == label
        if (rows[run] == NEW).any() and notes.has_run(
            to.published[other].ledger(), sent[run], to.origin.artifact
        ):
            yield notes.on_a_second_profile(addition.profile_id, other, int(run.sum()))
