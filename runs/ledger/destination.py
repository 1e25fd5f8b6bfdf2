"""Describes a stored version to `heldout.ingest`, which compares a new file with it."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
from django.db.models import BooleanField, ExpressionWrapper, Q

from heldout.boards.totals import Attempts
from heldout.formats.run_labels import is_made_up
from heldout.ingest.additions import Destination
from heldout.ingest.decisions import DecidedLedger, Redactions
from heldout.ingest.ledger import AttemptBatch, Ledger
from heldout.ingest.staging import Stage
from heldout.stats.arrays import Mask
from heldout.suites.terms import SuiteTerms
from runs.ledger.loading import StoredLedger, load_attempts, load_ledger
from runs.ledger.proposals import ledgers_in_review, proposals_before
from runs.ledger.reruns import Reruns, labels_in
from runs.ledger.unlike import is_unlike_all, latest_uploads
from runs.models import Entry, Holding, JournalLine, Redaction, Run, Upload
from tasks.lineage import Lineage, with_same_answers
from tasks.lookup import terms_of
from tasks.models import SuiteVersion

Action = JournalLine.Action
# This many are asked for by name at once. For more, reading all of the entry's is quicker, unless
# it has several times as many.
_FEW_IDS, _TIMES_AS_MANY = 900, 3
_OF_ATTEMPTS = (
    *(Action.VOIDED, Action.FAILED_AS_CHEAT, Action.ANSWER_REDACTED),
    *(Action.RULED, Action.REGRADED, Action.LABELLED, Action.CHEAT_LIFTED),
    Action.REPLIES_REGRADED,
)


def destination_of(upload: Upload, stage: Stage) -> Destination:
    version = upload.version
    terms, numbers = terms_of(version), dict(version.suite.tasks.values_list("key", "pk"))
    # Answers are private too, and a match would confirm a guess at one.
    outsider = upload.submitter_id if terms.required or terms.answers else None
    # Not for an outsider, to whom the time taken would confirm a guess.
    is_unlike = cache(lambda: outsider is None and is_unlike_all(upload, stage, numbers))
    stored = partial(
        StoredEntry, terms=terms, outsider=outsider, reruns=Reruns(upload), is_unlike=is_unlike
    )
    published = {entry.profile_id: stored(entry) for entry in version.entries.defer("totals")}
    profiles_with = defaultdict(list)
    runs = Run.objects.filter(entry__version=version).current()
    for digest, profile in runs.values_list("content_hash", "entry__profile").distinct():
        profiles_with[digest].append(profile)
    elsewhere = _OtherVersions(version, stage, outsider, stored)
    waiting = proposals_before(upload)
    in_review = set(waiting.values_list("profile", flat=True))
    return Destination(
        terms,
        numbers,
        upload.origin,
        published,
        profiles_with,
        decided_ledgers=elsewhere.decided_ledgers,
        in_review=lambda profile: (
            ledgers_in_review(upload, waiting.filter(profile=profile))
            if profile in in_review
            else ()
        ),
        other_versions=elsewhere.undecided,
        redactions=redactions_for(upload.artifact_id),
    )


def redactions_for(artifact_id: str) -> Redactions:
    stored = list(Redaction.objects.values_list("digest", "artifact", "position", "task__key"))
    return Redactions(
        {digest for digest, *_ in stored if digest},
        {position: key for _, artifact, position, key in stored if artifact == artifact_id},
    )


@dataclass
class StoredEntry:
    entry: Entry
    terms: SuiteTerms
    # A submitter who must learn nothing of others' results.
    outsider: int | None
    reruns: Reruns
    # Whether the file's measures show that it copies nothing.
    is_unlike: Callable[[], bool]

    def attempts(self) -> Attempts:
        """Only where the checker counts them. Publishing loads those that it needs."""
        tasks = None if self.terms.counts_attempts else list[int]()
        return load_attempts(self.entry.pk, self.entry.revision, tasks)

    def may_have(self, batch: AttemptBatch) -> bool:
        if _goes_by_content(batch, self.entry) and not self.reruns.is_new(batch, self.entry):
            return True
        return self._has_any(batch.ids[batch.has_id].tolist())

    def ledger_for(self, batch: AttemptBatch) -> Ledger:
        if not self.may_have(batch):
            return Ledger.empty()
        return self.ledger(latest_uploads(self.entry, batch) if self.is_unlike() else None)

    def ledger(self, only: set[int] | None = None) -> StoredLedger:
        embargoed = bool(self.terms.required)
        return load_ledger(self.entry, self.outsider, embargoed=embargoed, only=only)

    def _has_any(self, ids: list[str]) -> bool:
        known = self.entry.attempts.all()
        if len(ids) > _FEW_IDS and not known[_TIMES_AS_MANY * len(ids) :].exists():
            return not set(ids).isdisjoint(known.values_list("source_id", flat=True))
        parts = (ids[start : start + _FEW_IDS] for start in range(0, len(ids), _FEW_IDS))
        return any(known.filter(source_id__in=part).exists() for part in parts)


def _goes_by_content(batch: AttemptBatch, entry: Entry) -> bool:
    """Whether either side lacks the IDs that would tell a copy."""
    return (
        not batch.has_id.all()
        or any(map(is_made_up, set(batch.labels.tolist())))
        or entry.attempts.filter(source_id=None).exists()
    )


class _OtherVersions:
    """Loads a profile's attempts in the suite's versions, only where they bear on a new file."""

    def __init__(
        self,
        version: SuiteVersion,
        stage: Stage,
        outsider: int | None,
        stored: Callable[[Entry], StoredEntry],
    ) -> None:
        self._version, self._stage, self._outsider, self._stored = version, stage, outsider, stored
        profiles = stage.spool.profile_ids
        lineage = Lineage(version.suite_id)
        self._changed = {
            each.pk: lineage.changed_between(each, version)
            for each in lineage.versions
            if each.pk < version.pk
        }
        corrected = version.suite.journal.filter(action__in=_OF_ATTEMPTS).exclude(version=version)
        withdrawn = Upload.objects.filter(version__suite=version.suite_id, status="withdrawn")
        decided = (
            Q(version__in=corrected.values("version"))
            | Q(version__in=[pk for pk, changed in self._changed.items() if changed])
            | Q(pk__in=Run.objects.filter(upload__in=withdrawn).values("entry"))
            | Q(pk__in=Holding.objects.filter(upload__in=withdrawn).values("entry"))
        )
        entries = Entry.objects.filter(version__suite=version.suite_id, profile__in=profiles)
        entries = entries.select_related("version").defer("totals").order_by("version")
        self._decided, self._undecided = defaultdict(list), defaultdict(list)
        for entry in entries.annotate(is_decided=ExpressionWrapper(decided, BooleanField())):
            if entry.is_decided:
                self._decided[entry.profile_id].append(entry)
            elif entry.version_id != version.pk:
                self._undecided[entry.profile_id].append(entry)

    def undecided(self, profile_id: str, batch: AttemptBatch) -> Iterator[StoredLedger]:
        """Copies in other versions are found now, while the sender can still be asked."""
        for entry in self._undecided[profile_id]:
            if _goes_by_content(batch, entry) and not self._stored(entry).is_unlike():
                yield load_ledger(entry, self._outsider)

    def decided_ledgers(self, profile_id: str) -> Iterator[DecidedLedger]:
        for entry in self._decided[profile_id]:
            if entry.pk in self._passed_over or self._stored(entry).is_unlike():
                continue
            ledger = load_ledger(entry, self._outsider)
            yield DecidedLedger(
                ledger,
                self._has_same_answers(entry.version, ledger),
                is_own=entry.version == self._version,
                changed=self._changed.get(entry.version_id, ()),
            )

    @cached_property
    def _passed_over(self) -> set[int]:
        """The decided entries whose IDs or labels show that they have nothing of the file's."""
        return {
            entry.pk
            for profile_id, batch in self._stage.spool
            for entry in self._decided[profile_id]
            if not (self._stage.former_ids or self._stored(entry).may_have(batch))
            # Attempts under a made-up label are known by their content, whatever their IDs.
            and not any(map(is_made_up, labels_in(entry)))
        }

    def _has_same_answers(self, version: SuiteVersion, ledger: StoredLedger) -> Mask:
        """An attempt that is off the board was not graded again when the answers changed."""
        tasks = ledger.attempts.attempts["task"]
        same = np.isin(tasks, list(with_same_answers(version, self._version)))
        for line in version.journal.filter(action=Action.KEYS_CHANGED):
            changed = version.suite.tasks.filter(public_id__in=line.details["tasks"])
            is_stale = ~ledger.counts & (ledger.until < line.revision)
            same &= ~(is_stale & np.isin(tasks, list(changed.values_list("pk", flat=True))))
        return same
