"""Works out what earlier releases did not record of their uploads and runs."""

from contextlib import suppress

import numpy as np
from django.db import transaction
from django.db.models import QuerySet

from heldout.faults import Refused
from heldout.formats.options import Options
from heldout.ingest.asking import Inquiry
from heldout.ingest.continuing import recognise
from heldout.ingest.ledger import NEW
from heldout.ingest.matching import content_hash
from heldout.ingest.spool import AttemptBatch, Rows
from heldout.ingest.staging import Stage
from heldout.suites.attribution import Attribution
from runs import journal
from runs.artifacts.storage import local_copy
from runs.holdings.ledger import StoredLedger, load_ledger
from runs.holdings.stored import names_at, store_holding
from runs.ingest.destination import terms_of
from runs.models import Entry, Run, Upload
from runs.profiles.registry import known_profiles


def recover_holdings(uploads: QuerySet[Upload]) -> None:
    """Rereads uploads with unknown holdings. If one cannot be read, it holds what it added."""
    for upload in uploads.filter(status=Upload.Status.PUBLISHED, holdings_known=False):
        options = Options(**upload.options)
        profiles = (profile._replace(is_retired=False) for profile in known_profiles())
        attribution = Attribution(options, profiles, create=True, takes_calibration_runs=True)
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
        store_holding(entry.pk, upload.pk, sent, names_at(ledger.attempts.attempts, rows))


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


def rehash_runs() -> None:
    """Gives an earlier release's runs the content hashes that new uploads are compared with."""
    for entry in Entry.objects.filter(pk__in=Run.objects.filter(content_hash="").values("entry")):
        ledger = load_ledger(entry)
        hashes = {
            (holding.upload, label): content_hash(run.sent)
            for holding in ledger.holdings
            for label, run in holding.runs().items()
        }
        for run in ledger.runs.values():
            run.content_hash = hashes.get((run.upload_id, run.label), "")
        Run.objects.bulk_update(ledger.runs.values(), ["content_hash"], batch_size=200)
