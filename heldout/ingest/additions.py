"""What a staged artifact would add to a board, profile by profile."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from heldout.boards.totals import ATTEMPT, Attempts, in_counting_order, joined
from heldout.faults import Code, Refused
from heldout.formats.reading import MOST_WARNINGS
from heldout.ingest import notes
from heldout.ingest.asking import Inquiry
from heldout.ingest.decisions import Precedent, Redactions, find_decisions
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

    def may_have(self, batch: AttemptBatch) -> bool:
        """False if IDs alone show that every attempt is new, which spares loading the ledger."""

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
    precedents: Callable[[str], Iterable[Precedent]] = lambda profile_id: ()
    # What else a profile's new attempts could be copies of, though nothing was decided of it.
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
    # By label, of the whole run.
    content_hashes: dict[str, str]

    @property
    def changes_board(self) -> bool:
        return bool(len(self.fresh) or len(self.sifted.filled))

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
    faults = stage.reading.faults
    numbers = np.array([to.task_numbers[key] for key in stage.checker.keys], np.int64)
    key_of = {number: key for key, number in to.task_numbers.items()}
    posed = to.terms.keys or stage.checker.keys
    tasks = [number for key, number in to.task_numbers.items() if key in posed]
    stage.grades.use(to.terms, stage.size if stage.has_answers else 0)
    inquiry, tried_again = Inquiry(to.origin, counts.repeats), 0
    for profile_id, batch in stage.spool:
        batch.attempts["task"] = numbers[batch.attempts["task"]]
        published = to.published.get(profile_id)
        if published and stage.former_ids:
            published.ledger().take_former_ids(batch, stage.former_ids)
        checker = ProfileChecker(profile_id, to.terms, faults)
        decisions = find_decisions(batch, to.precedents(profile_id), tasks, inquiry)
        for other in to.other_versions(profile_id, batch):
            same_attempts(batch, other, [each.at_tasks(tasks) for each in other.standing], inquiry)
        waiting = _in_review(batch, to.in_review(profile_id), inquiry)
        ledger = published.ledger() if published and published.may_have(batch) else Ledger.empty()
        unwanted = decisions.outdated | decisions.voided
        # The task's new attempt may have the same ID.
        left_out = decisions.outdated & batch.has_id
        sifted = sift(batch, left_out, ledger, checker, key_of, unwanted, inquiry)
        outdated, voided = decisions.leave_out(batch, sifted)
        fresh = sifted.sent.where(sifted.rows == NEW)
        inquiry.end_profile(profile_id, fresh.attempts["position"])
        if decisions.verdicts:
            fresh = replace(fresh, attempts=fresh.attempts.copy())
        is_needed = published and (len(fresh) or len(sifted.filled))
        existing = published.attempts() if published and is_needed else np.empty(0, ATTEMPT)
        if len(fresh) and to.terms.counts_attempts:
            _count(checker, fresh, existing, key_of)
        if sifted.by_content and sifted.by_content.regraded:
            message = notes.on_regraded(profile_id, sifted.by_content.regraded)
            faults.add("", "", message, Code.ID_CONFLICT)
        if faults.count:
            continue
        stage.grades.apply(fresh.attempts, fresh.answers.tolist(), key_of)
        corrected = decisions.correct(fresh.attempts, to.terms, key_of)
        fresh = to.redactions.applied(fresh, key_of, decisions.redacted)
        addition = Addition(profile_id, existing, sifted, fresh, content_hashes(sifted))
        _tally(counts, addition, len(batch))
        counts.left_out += outdated + voided
        counts.withdrawn += decisions.withdrawn_among(fresh.attempts)
        tried_again += (again := notes.tasks_tried_again(sifted, to.origin))
        counts.warn(notes.on_repeats(profile_id, sifted, again))
        counts.warn(notes.on_review(profile_id, fresh, waiting))
        counts.warn(notes.on_decisions(profile_id, outdated, voided, corrected))
        counts.warn(_on_lookalikes(addition, to))
        yield addition
    # First, since copies that are taken for new attempts may be what is past a limit.
    inquiry.ask_if_in_doubt()
    faults.refuse_if_any(stage.reading.name)
    if to.origin.same_run and tried_again and not (inquiry.repeats or to.origin.repeats):
        raise Refused(notes.on_no_copy(tried_again))
    counts.warnings += notes.on_the_whole(counts.known_by_id, counts.withdrawn)


def tally(stage: Stage, to: Destination) -> AddedCounts:
    counts = AddedCounts()
    for _ in find_additions(stage, to, counts):
        pass
    return counts


def grade_ahead(stage: Stage, to: Destination) -> None:
    """Grades the new answers now, so that `find_additions` need not while it holds a lock."""
    if stage.has_answers:
        tally(stage, to)


def content_hashes(sifted: Sifted) -> dict[str, str]:
    by_label = sifted.sent.rows_by_label()
    if len(by_label) == 1:
        return dict.fromkeys(by_label, content_hash(sifted.sent))
    return {label: content_hash(sifted.sent[rows]) for label, rows in by_label.items()}


def _check_unchanged(stage: Stage, now: SuiteTerms) -> None:
    then = stage.checker.terms
    if (
        now.rules.pass_threshold != then.rules.pass_threshold
        or now.answers.keys() != then.answers.keys()
        or (now.keys is not None and any(key not in now.keys for key in stage.checker.keys))
    ):
        message = "The suite changed while the file was being read. Send it again."
        raise Refused(message, code=Code.TRY_AGAIN)


def _in_review(batch: AttemptBatch, ledgers: Iterable[Ledger], inquiry: Inquiry) -> dict[str, Rows]:
    """By the name of each waiting upload, the positions of the file's attempts that it has too."""
    return {
        ledger.holdings[0].name: batch.attempts["position"][
            same_attempts(batch, ledger, ledger.holdings, inquiry) >= 0
        ]
        for ledger in ledgers
    }


def _count(
    checker: ProfileChecker, fresh: AttemptBatch, existing: Attempts, key_of: Mapping[int, str]
) -> None:
    checker.attempts_at.update(key_of[task] for task in existing["task"].tolist())
    for place, task in zip(fresh.places, fresh.attempts["task"].tolist(), strict=True):
        checker.count(place, key_of[task])
    checker.finish()


def _tally(counts: AddedCounts, addition: Addition, size: int) -> None:
    if len(addition.fresh):
        counts.added[addition.profile_id] = len(addition.fresh)
    if len(addition.sifted.filled):
        counts.filled[addition.profile_id] = len(addition.sifted.filled)
    counts.skipped += size - len(addition.fresh)
    counts.known_by_id += addition.sifted.known_by_id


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
