"""Keeps what an upload in review holds, so that a later one can be compared with it."""

from collections.abc import Iterator

import numpy as np
import orjson
from django.db.models import QuerySet

from heldout.ingest.ledger import Holding, Ledger
from heldout.ingest.matching import traits_of
from heldout.ingest.spool import AttemptBatch
from runs.holdings.stored import unpack
from runs.models import Proposal, Upload


def as_arrays(sent: AttemptBatch) -> dict[str, np.ndarray]:
    """For a proposal. Of an answer it has only a checksum, which no redaction need reach."""
    texts = orjson.dumps([sent.ids.tolist(), sent.labels.tolist()])
    answers = traits_of(sent)["answer"]
    return {"sent": sent.attempts, "texts": np.frombuffer(texts, np.uint8), "answers": answers}


def proposals_before(upload: Upload) -> QuerySet[Proposal]:
    """Of the suite's uploads that were sent before this one, and are not yet published."""
    others = Proposal.objects.filter(
        upload__version__suite=upload.version.suite_id, upload__dry_run=False
    ).exclude(upload=upload.pk)
    return others if upload.dry_run else others.filter(upload__submitted_at__lt=upload.submitted_at)


def ledgers_in_review(upload: Upload, proposals: QuerySet[Proposal]) -> Iterator[Ledger]:
    for proposal in proposals.select_related("upload").order_by("upload"):
        other, stored = proposal.upload, unpack(proposal.attempts)
        # Without it, the upload is read again before anyone sees it, and meets this one then.
        if "sent" in stored:
            ids, labels = (np.array(each, object) for each in orjson.loads(bytes(stored["texts"])))
            places, answers = np.full(len(ids), None, object), stored["answers"].astype(object)
            sent = AttemptBatch(stored["sent"], places, ids, labels, answers)
            # Its results are not public, so another submitter may learn only of a whole copy.
            is_private = upload.submitter_id not in (None, other.submitter_id)
            rows = np.arange(len(sent))
            yield Ledger.of(Holding(other.origin, str(other), sent, rows, is_private=is_private))
