"""Finds the traces of attempts. Each is copied from its artifact when it is first asked for."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, suppress
from functools import cache

from django.db import transaction
from django.db.models import Q, QuerySet

from heldout import formats
from heldout.failures.search import searched_text
from heldout.failures.symptoms import symptoms_in
from heldout.faults import Refused
from heldout.formats.options import Options
from heldout.formats.records import Configuration
from heldout.formats.task_keys import KeyMatcher
from heldout.suites.attribution import Unattributed
from heldout.traces.cheats import Sign, signs_in
from heldout.traces.spool import Spooled, TraceSpool, unpacked
from runs.artifacts.storage import ArtifactGone, local_copy
from runs.ledger.earlier_releases import recover_holdings
from runs.ledger.loading import entries_held_by, load_ledger
from runs.models import Artifact, Run, StoredTrace, TraceDigest, TraceIndex, Upload
from runs.profiles.registry import published_attribution

# A run's ID and a position in it.
AttemptPlace = tuple[int, int]
# Raise it when a release reads traces, or finds signs or symptoms, in another way.
LAYOUT = 4
ANSWER_LENGTH = 2000
# Written in one transaction, so that other writers never wait long.
BATCH_BYTES = 2**22
# A profile, a task's key, and then the attempt's ID, or else its number among those with none.
Identity = tuple[str, str, str | int]
Copy = tuple[StoredTrace, TraceDigest]


def traces_of(runs: QuerySet[Run]) -> QuerySet[StoredTrace]:
    """Oldest upload last, so that a dict of them keeps the trace that came first."""
    for upload in _uploads_holding(runs):
        index_traces(upload)
    return StoredTrace.objects.filter(run__in=runs).order_by("-upload")


def digests_of(runs: QuerySet[Run]) -> QuerySet[TraceDigest]:
    """In the order of `traces_of`."""
    return TraceDigest.objects.filter(trace__in=traces_of(runs)).order_by("-trace__upload")


def stored_trace(run: Run, position: int) -> StoredTrace | None:
    return traces_of(Run.objects.filter(pk=run.pk)).filter(position=position).last()


def signs_by_attempt(
    runs: QuerySet[Run], position: int | None = None
) -> dict[AttemptPlace, list[Sign]]:
    traces = traces_of(runs) if position is None else traces_of(runs).filter(position=position)
    flagged = traces.filter(signs__isnull=False).values_list("run", "position", "signs")
    return {(run, at): list(map(Sign._make, signs or ())) for run, at, signs in flagged}


def _uploads_holding(runs: QuerySet[Run]) -> Iterable[Upload]:
    own = Upload.objects.filter(runs__in=runs).values("pk")
    senders = Q(submitter__in=own.values("submitter"))
    if own.filter(submitter=None).exists():
        senders |= Q(submitter=None)
    sent_again = senders & Q(
        version__in=own.values("version"), skipped__gt=0, status=Upload.Status.PUBLISHED
    )
    uploads = Upload.objects.filter(Q(pk__in=own) | sent_again, artifact__purged_at=None)
    return uploads.select_related("version", "artifact", "submitter")


def index_traces(upload: Upload) -> None:
    """Does nothing if that has been done, or if the artifact is gone."""
    recover_holdings(Upload.objects.filter(pk=upload.pk))
    # Its attempts may pass to another run, or be carried into another version.
    places = [sorted(own.values_list("pk", flat=True)) for own in (upload.runs, upload.holdings)]
    signature = hashlib.sha256(f"{LAYOUT} {upload.version.canary} {places}".encode()).hexdigest()
    if TraceIndex.objects.filter(upload=upload, signature=signature).exists():
        return
    with suppress(ArtifactGone), closing(TraceSpool()) as spool:
        batch, size = [], 0
        for stored, digest in _stored_traces(upload, spool):
            batch.append((stored, digest))
            if (size := size + len(stored.content) + len(digest.words) + 1000) > BATCH_BYTES:
                _write(upload, batch)
                batch, size = [], 0
        _write(upload, batch, signature)


def _stored_traces(upload: Upload, spool: TraceSpool) -> Iterator[Copy]:
    in_file = _traces_in_file(upload, spool)
    for identity, run, position in _attempts_of(upload, in_file) if any(in_file.values()) else ():
        if place := in_file.get(identity):
            trace = unpacked(content := spool.read(place))
            stored = StoredTrace(
                upload=upload,
                run_id=run,
                position=position,
                answer=trace["answer"] and trace["answer"][-ANSWER_LENGTH:],
                signs=signs_in(trace, upload.version.canary) or None,
                context_use=trace.get("context_use"),
                content=content,
            )
            yield stored, TraceDigest(symptoms=symptoms_in(trace), words=searched_text(trace))


def _traces_in_file(upload: Upload, spool: TraceSpool) -> dict[Identity, Spooled | None]:
    options = Options(**upload.options)
    keys = set(upload.version.tasks.values_list("task__key", flat=True))
    matcher = KeyMatcher(keys)
    attribution = published_attribution(options, create=True)

    @cache
    def profile_of(configuration: Configuration) -> str:
        with suppress(Unattributed, Refused):
            return attribution.profile_for(configuration, in_file)
        return ""

    reading = options.reading(upload.filename, keys)
    reading.transcripts, reading.traces, reading.with_replaced = True, spool, True
    reading.is_published = True
    found: dict[Identity, Spooled | None] = {}
    seen = Counter[tuple[str, str]]()
    # A later release may find a fault in a file that an earlier one took. Its other traces stay.
    with local_copy(upload.artifact) as path, suppress(Refused):
        in_file = formats.configurations_in(path, reading)
        for record in formats.read(path, reading):
            profile, key = profile_of(record.configuration), matcher.match(record.task) or ""
            identity = _identity(profile, key, record.id, seen)
            found[identity] = found.get(identity) or record.trace
            if record.former_id:
                found[profile, key, record.former_id] = record.trace
    return found


def _attempts_of(
    upload: Upload, in_file: Collection[Identity]
) -> Iterator[tuple[Identity, int, int]]:
    """Its own, and the sender's earlier ones that it holds again, perhaps now with traces."""
    key_of = dict(upload.version.suite.tasks.values_list("pk", "key"))
    senders = Upload.objects.filter(
        version__suite=upload.version.suite_id, submitter=upload.submitter
    )
    own = set(senders.values_list("pk", flat=True))
    for entry in entries_held_by(upload):
        ledger, seen = load_ledger(entry), Counter[tuple[str, str]]()
        if (holding := ledger.holding_of(upload.pk)) is None:
            continue
        tasks, known = holding.sent.attempts["task"].tolist(), ledger.attempts.attempts
        for task, source_id, row in zip(tasks, holding.sent.ids, holding.rows, strict=True):
            # The ID may have come with another upload.
            named = (entry.profile_id, key_of[task], source_id) in in_file
            identity = _identity(entry.profile_id, key_of[task], source_id if named else None, seen)
            if row >= 0 and known["upload"][row] in own:
                yield identity, int(ledger.run_ids[row]), int(known["position"][row])


def _identity(
    profile: str, key: str, attempt_id: str | None, seen: Counter[tuple[str, str]]
) -> Identity:
    if attempt_id is not None:
        return profile, key, attempt_id
    seen[profile, key] += 1
    return profile, key, seen[profile, key]


@transaction.atomic
def _write(upload: Upload, batch: list[Copy], signature: str = "") -> None:
    # Locked, so that a purge either comes first or finds these rows.
    if Artifact.objects.select_for_update(no_key=True).get(pk=upload.artifact_id).purged_at:
        raise ArtifactGone("")
    StoredTrace.objects.bulk_create(
        [stored for stored, _ in batch],
        update_conflicts=True,
        unique_fields=["run", "position", "upload"],
        update_fields=["answer", "signs", "context_use", "content"],
    )
    for stored, digest in batch:
        digest.trace = stored
    TraceDigest.objects.bulk_create(
        [digest for _, digest in batch],
        update_conflicts=True,
        unique_fields=["trace"],
        update_fields=["symptoms", "words"],
    )
    if signature:
        TraceIndex.objects.update_or_create(upload=upload, defaults={"signature": signature})
