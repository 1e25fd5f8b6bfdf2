"""Works out what earlier releases did not record, and finds runs that they counted twice."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
from django.db import transaction
from django.db.models import QuerySet

from heldout.faults import Refused, counted
from heldout.formats.options import Options
from heldout.formats.run_labels import chosen_part, made_up, without_copy_mark, without_hash
from heldout.ingest.asking import Inquiry
from heldout.ingest.ledger import NEW, AttemptBatch, Holding, Ledger, Rows
from heldout.ingest.matching import content_hash
from heldout.ingest.recognising import recognise
from heldout.ingest.staging import Stage
from runs import journal
from runs.artifacts.storage import local_copy
from runs.ledger.holdings import keys_at
from runs.ledger.loading import StoredLedger, load_ledger
from runs.ledger.totals import LAYOUT
from runs.ledger.writer import set_content_hashes, store_holding, total_again
from runs.models import Entry, Run, Upload
from runs.profiles.registry import published_attribution
from tasks.lookup import terms_of


def recover_holdings(uploads: QuerySet[Upload]) -> None:
    """Rereads uploads with unknown holdings. If one cannot be read, it holds what it added."""
    for upload in uploads.filter(status=Upload.Status.PUBLISHED, holdings_known=False):
        options = Options(**upload.options)
        attribution = published_attribution(options, create=True)
        stage = Stage(upload.filename, terms_of(upload.version), options, attribution)
        stage.reading.is_published = True
        with suppress(Refused), local_copy(upload.artifact) as path, stage.read(path):
            _store(upload, stage)
        Upload.objects.filter(pk=upload.pk).update(holdings_known=True)


@transaction.atomic
def _store(upload: Upload, stage: Stage) -> None:
    version = journal.lock_version(upload.version_id)
    if not Upload.objects.filter(pk=upload.pk, holdings_known=False).update(holdings_known=True):
        return
    numbers = dict(version.suite.tasks.values_list("key", "pk"))
    in_file = np.array([numbers[key] for key in stage.checker.keys], np.int64)
    for profile_id, batch in stage.spool:
        if not (entry := version.entries.filter(profile=profile_id).defer("totals").first()):
            continue
        batch.attempts["task"] = in_file[batch.attempts["task"]]
        ledger = load_ledger(entry)
        ledger.take_former_ids(batch, stage.former_ids)
        sent, rows = _found(batch, ledger, upload)
        store_holding(entry, upload.pk, sent, keys_at(ledger.attempts.attempts, rows))


def _found(batch: AttemptBatch, ledger: StoredLedger, upload: Upload) -> tuple[AttemptBatch, Rows]:
    """The file's distinct attempts and their rows. The upload's own rows are matched first."""
    firsts = {each or row: row for row, each in reversed(list(enumerate(batch.ids.tolist())))}
    sent = batch[np.sort(list(firsts.values()))]
    by_id = ledger.rows_by_id(ledger.standing)
    rows = np.array([by_id.get(each, NEW) for each in sent.ids.tolist()], np.intp)
    own = [each for each in ledger.standing if each.upload == upload.pk]
    for holdings in (own, ledger.standing):
        rows = recognise(sent, rows, ledger, holdings, Inquiry(upload.origin)).rows
    if not np.isin([row for each in own for row in each.rows[each.rows >= 0]], rows).all():
        raise Refused("This release reads the file in another way.")
    return sent, rows


def refresh_totals() -> None:
    """Stores again the totals that have an older layout, or each read would compute them."""
    for pk, version_id in Entry.objects.values_list("pk", "version"):
        with transaction.atomic():
            version, entry = journal.lock_version(version_id), Entry.objects.get(pk=pk)
            if not bytes(entry.totals).startswith(LAYOUT):
                total_again(version, [pk], entry.revision)


def rehash_runs() -> None:
    """Gives an earlier release's runs the content hashes that new uploads are compared with."""
    for entry in Entry.objects.filter(pk__in=Run.objects.filter(content_hash="").values("entry")):
        ledger = load_ledger(entry)
        hashes = {
            (holding.upload, label): content_hash(run.sent)
            for holding in ledger.holdings
            for label, run in holding.runs().items()
        }
        set_content_hashes(
            {pk: hashes.get((run.upload_id, run.label), "") for pk, run in ledger.runs.items()}
        )


def double_counts(entry: Entry) -> Iterator[str]:
    """A message for each upload that this release would take for a copy. It changes nothing."""
    # Carried attempts are looked at in the version that they were sent to.
    sent_here = entry.runs.filter(until=None, upload__version=entry.version_id)
    if len(uploads := set(sent_here.values_list("upload", flat=True))) < 2:
        return
    ledger = load_ledger(entry)
    holdings = [
        replace(each, sent=_relabelled(each.sent))
        for each in ledger.standing
        if each.upload in uploads
    ]
    for number, later in enumerate(holdings):
        if later.origin.submitted is not None:
            continue
        held = later.where(later.rows >= 0)
        is_own = ledger.attempts.attempts["upload"][held.rows] == later.upload
        # What a later upload brought is no part of an earlier one, though that may hold it too.
        earlier = [_brought_before(each, later, ledger) for each in holdings[:number]]
        rows = np.where(is_own, NEW, held.rows)
        found = recognise(held.sent, rows, ledger, earlier, Inquiry(later.origin))
        twice = is_own & (found.rows >= 0) & ledger.counts[found.rows] & ledger.counts[held.rows]
        if twice.any():
            names = " and ".join(found.found)
            advice = f"withdraw {names if (found.rows == NEW).any() else later.name}"
            yield (
                f"{later.name} seems to repeat {counted(int(twice.sum()), 'attempt')} of {names}. "
                f"If those are no true repeats, {advice}"
            )


def _brought_before(holding: Holding, later: Holding, ledger: Ledger) -> Holding:
    return holding.where(holding.among(ledger.attempts.attempts["upload"] != later.upload))


def _relabelled(sent: AttemptBatch) -> AttemptBatch:
    """Marks as made up the labels that the first release took from a hash or a copy's name."""
    labels = {}
    for label in set(sent.labels.tolist()):
        plain = without_hash(without_copy_mark(label))
        is_doubtful = plain != chosen_part(label)
        labels[label] = f"{plain}/{made_up('0' * 8)}".lstrip("/") if is_doubtful else label
    return replace(sent, labels=np.array([labels[each] for each in sent.labels.tolist()], object))
