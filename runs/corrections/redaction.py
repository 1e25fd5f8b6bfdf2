"""The one exception to an append-only history: removing a leaked secret. The journal says so."""

from collections.abc import Collection, Iterator

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from heldout.faults import Code, Refused
from heldout.ingest.decisions import digest_of
from runs import journal
from runs.artifacts.storage import PURGED, delete_bytes
from runs.ledger.earlier_releases import recover_holdings
from runs.ledger.loading import load_ledger
from runs.ledger.writer import erase_answers
from runs.models import (
    Artifact,
    Attempt,
    Entry,
    JournalLine,
    Profile,
    ProfileStanding,
    Proposal,
    Redaction,
    Upload,
)
from runs.models.traces import StoredTrace, TraceIndex
from runs.models.uploads import rejection
from runs.profiles.registry import record_on_its_boards
from tasks.models import Task

Status = Upload.Status
PUBLIC_PROFILE_FIELDS = (
    *("model", "provider", "harness", "harness_version", "reviewer"),
    *("tools", "settings", "limits", "label"),
)


@transaction.atomic
def purge_artifact(artifact: Artifact, actor: User | None, reason: str) -> None:
    """Delete the bytes, and the traces and messages that quote them. Published attempts stay."""
    reason = journal.required_reason(reason)
    kept = Artifact.objects.filter(pk=artifact.pk, purged_at=None)
    if not kept.update(purged_at=timezone.now()):
        raise Refused("This artifact has already been purged.")
    uploads = artifact.uploads.all()
    uploads.update(
        obstacle=[],
        errors=[],
        faults=[],
        resembles=[],
        warnings=[],
        configurations=[],
        task_digests={},
    )
    unpublished = uploads.exclude(status__in=[Status.PUBLISHED, Status.WITHDRAWN])
    unpublished.update(**rejection(Refused(PURGED, code=Code.PURGED)))
    for copies in (Proposal, StoredTrace, TraceIndex):
        copies.objects.filter(upload__artifact=artifact).delete()
    for upload in uploads.filter(Q(added__gt=0) | Q(filled__gt=0)).order_by("version__suite", "pk"):
        version = journal.lock_version(upload.version_id)
        action = journal.Action.ARTIFACT_PURGED
        journal.record(version, action, actor=actor, upload=upload, reason=reason)
    for version_id in set(artifact.supports.values_list("line__version", flat=True)):
        version = journal.lock_version(version_id)
        journal.record(version, journal.Action.ARTIFACT_PURGED, actor=actor, reason=reason)
    # Last, so that a store that cannot delete leaves the artifact as it was.
    delete_bytes(artifact)


@transaction.atomic
def redact_reason(line: JournalLine, actor: User | None, reason: str) -> None:
    """Erase the reason given in a journal line, and wherever the same change repeats it."""
    reason = journal.required_reason(reason)
    version = journal.lock_version(line.version_id)
    stated = JournalLine.objects.filter(pk=line.pk).exclude(reason__in=["", JournalLine.REDACTED])
    if not (text := stated.values_list("reason", flat=True).first()):
        raise Refused("This line has no reason left to redact.")
    # A correction writes its lines in the versions that it reaches one after the other.
    reach = version.suite.versions.count() - 1
    near = (line.revision - reach, line.revision + reach)
    same = version.suite.journal.filter(action=line.action, reason=text, revision__range=near)
    same.filter(Q(pk=line.pk) | ~Q(version=version)).update(reason=JournalLine.REDACTED)
    if line.action == journal.Action.PROFILE_RETIRED:
        standing = ProfileStanding.objects.filter(profile=line.details["profile"])
        standing.update(retirement_reason=JournalLine.REDACTED)
    if line.action == journal.Action.WITHDRAWN:
        # The reason often repeats the submitter's request.
        Upload.objects.filter(journal=line).update(withdrawal_request="")
    action = journal.Action.REASON_REDACTED
    journal.record(version, action, actor=actor, reason=reason, line=line.revision)


@transaction.atomic
def redact_answer(attempt: Attempt, actor: User | None, reason: str) -> None:
    """Erase an agent's final text wherever it is, and whenever it is sent. Its verdict stands."""
    reason = journal.required_reason(reason)
    version = journal.lock_version(attempt.entry.version_id)
    text = Attempt.objects.values_list("answer", flat=True).get(pk=attempt.pk)
    if text is None:
        raise Refused("This attempt has no answer left to redact.")
    digest = digest_of(attempt.task.key, text)
    same_text = _at_the_task_of(attempt).filter(answer=text)
    own = same_text.filter(task=attempt.task_id, entry__profile=attempt.entry.profile_id)
    copies = list((same_text if digest else own).values_list("pk", flat=True))
    places = {(upload.artifact_id, at) for upload, at in _places_of(copies, attempt)}
    # The same file may have been sent under another profile.
    for artifact, position in places:
        in_file = same_text.filter(run__upload__artifact=artifact, position=position)
        copies += in_file.values_list("pk", flat=True)
    erase_answers(copies)
    Redaction.objects.bulk_create(
        Redaction(digest=digest or "", artifact_id=artifact, position=at, task_id=attempt.task_id)
        for artifact, at in places
    )
    journal.record(version, journal.Action.ANSWER_REDACTED, actor=actor, reason=reason)


def uploads_with_answer(attempt: Attempt) -> list[Upload]:
    """Those not yet purged that hold a redacted answer at its task."""
    redacted = _at_the_task_of(attempt).filter(redacted=True).values_list("pk", flat=True)
    holders = {upload.pk for upload, _ in _places_of(list(redacted), attempt)}
    return list(Upload.objects.filter(pk__in=holders, artifact__purged_at=None).order_by("pk"))


def _at_the_task_of(attempt: Attempt) -> QuerySet[Attempt]:
    """In any suite that has the key. Naming the entries lets the database use its index."""
    tasks = Task.objects.filter(key=attempt.task.key)
    entries = Entry.objects.filter(version__suite__in=tasks.values("suite"))
    return Attempt.objects.filter(entry__in=entries, task__in=tasks)


def _places_of(pks: list[int], attempt: Attempt) -> Iterator[tuple[Upload, int]]:
    """Each upload that holds one of these attempts, and its position in that file."""
    recover_holdings(Upload.objects.filter(version__suite=attempt.entry.version.suite_id))
    for entry in Entry.objects.filter(attempts__in=pks).distinct().defer("totals"):
        ledger = load_ledger(entry)
        wanted = np.isin(ledger.pks, pks)
        for holding in ledger.holdings:
            for position in holding.sent.attempts["position"][holding.among(wanted)].tolist():
                yield Upload.objects.get(pk=holding.upload), position


@transaction.atomic
def redact_profile(
    profile: Profile, fields: Collection[str], actor: User | None, reason: str
) -> None:
    """Stop showing some of a profile's fields. The row itself cannot change, so they are masked."""
    reason = journal.required_reason(reason)
    standing, _ = ProfileStanding.objects.select_for_update().get_or_create(profile=profile)
    new = [name for name in PUBLIC_PROFILE_FIELDS if name in set(fields) - set(standing.redacted)]
    if not new:
        raise Refused("Choose a public field that is not yet redacted.")
    standing.redacted = [*standing.redacted, *new]
    standing.save(update_fields=["redacted"])
    record_on_its_boards(profile, journal.Action.PROFILE_REDACTED, actor, reason, fields=new)
