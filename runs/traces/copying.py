"""Copies an upload's traces from its artifact into the database."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, suppress
from functools import cache

from django.db import transaction
from django.db.models import QuerySet

from heldout import formats
from heldout.failures.search import searched_text
from heldout.failures.symptoms import symptoms_in
from heldout.faults import Refused
from heldout.formats.options import Options
from heldout.formats.records import Configuration
from heldout.formats.task_keys import KeyMatcher
from heldout.suites.attribution import Unattributed
from heldout.traces.cheats import signs_in
from heldout.traces.spool import Spooled, TraceSpool, unpacked
from runs.artifacts.storage import ArtifactGone, local_copy
from runs.ledger.earlier_releases import recover_holdings
from runs.ledger.loading import entries_held_by, load_ledger
from runs.models import Artifact, Holding, Run, StoredTrace, TraceDigest, TraceIndex, Upload
from runs.profiles.registry import published_attribution

# Raise it when a release reads traces, or finds signs or symptoms, in another way.
LAYOUT = 4
ANSWER_LENGTH = 2000
# Written in one transaction, so that other writers never wait long.
BATCH_BYTES = 2**22
# A profile, a task's key, and then the attempt's ID, or else its number among those with none.
Identity = tuple[str, str, str | int]
InFile = dict[Identity, Spooled | None]
Copy = tuple[StoredTrace, TraceDigest]
# Is told how much is done, from 0 to 1.
Report = Callable[[float], None]


def not_yet_copied(uploads: QuerySet[Upload]) -> list[Upload]:
    """Takes the same few queries, however many uploads there are."""
    copied = TraceIndex.objects.filter(upload__in=uploads).exclude(
        upload__status=Upload.Status.PUBLISHED, upload__holdings_known=False
    )
    left = dict(_signatures(uploads).items() - copied.values_list("upload", "signature"))
    found = Upload.objects.select_related("version", "artifact", "submitter").in_bulk(left)
    return [found[pk] for pk in sorted(found)]


def _signatures(uploads: QuerySet[Upload]) -> dict[int, str]:
    # An upload's attempts may pass to another run, or be carried into another version.
    runs: dict[int, list[int]] = defaultdict(list)
    holdings: dict[int, list[int]] = defaultdict(list)
    for found, rows in ((runs, Run.objects), (holdings, Holding.objects)):
        for pk, upload in rows.filter(upload__in=uploads).values_list("pk", "upload"):
            found[upload].append(pk)
    return {
        pk: hashlib.sha256(
            f"{LAYOUT} {canary} {[sorted(runs[pk]), sorted(holdings[pk])]}".encode()
        ).hexdigest()
        for pk, canary in uploads.values_list("pk", "version__canary")
    }


def index_traces(upload: Upload, report: Report = lambda share: None) -> None:
    """Does nothing if that has been done, or if the artifact is gone."""
    own = Upload.objects.filter(pk=upload.pk)
    recover_holdings(own)
    signature = _signatures(own)[upload.pk]
    if TraceIndex.objects.filter(upload=upload, signature=signature).exists():
        return
    with suppress(ArtifactGone), closing(TraceSpool()) as spool:
        in_file = _traces_in_file(upload, spool, lambda share: report(share / 2))
        batch, size = [], 0
        for done, (stored, digest) in enumerate(_stored_traces(upload, in_file, spool)):
            batch.append((stored, digest))
            if (size := size + len(stored.content) + len(digest.words) + 1000) > BATCH_BYTES:
                _write(upload, batch)
                report(0.5 + min(done / len(in_file), 1) / 2)
                batch, size = [], 0
        _write(upload, batch, signature)


def _stored_traces(upload: Upload, in_file: InFile, spool: TraceSpool) -> Iterator[Copy]:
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


def _traces_in_file(upload: Upload, spool: TraceSpool, report: Report) -> InFile:
    options = Options(**upload.options)
    keys = set(upload.version.tasks.values_list("task__key", flat=True))
    matcher = KeyMatcher(keys)
    attribution = published_attribution(options, create=True)

    @cache
    def profile_of(configuration: Configuration) -> str:
        with suppress(Unattributed, Refused):
            return attribution.profile_for(configuration, in_file)
        return ""

    reading = options.reading(upload.filename, keys, lambda done, of: report(done / max(of, 1)))
    reading.transcripts, reading.traces, reading.with_replaced = True, spool, True
    reading.is_published = True
    found: InFile = {}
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
        # With no holding, all its attempts are in its own runs.
        only = None if entry.holdings.filter(upload=upload).exists() else [upload.pk]
        ledger, seen = load_ledger(entry, only=only), Counter[tuple[str, str]]()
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
