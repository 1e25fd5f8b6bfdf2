"""What an unpublished upload would add.

It is stored so that its preview, and a later upload's search for copies, need not read its file.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import orjson
from django.db.models import QuerySet

from heldout.boards.totals import Attempts, CellTotals, in_counting_order, total_cells
from heldout.ingest.additions import Addition
from heldout.ingest.filling import with_replaced
from heldout.ingest.ledger import AttemptBatch, Holding, Ledger
from heldout.ingest.matching import traits_of
from runs.ledger.holdings import pack, unpack
from runs.ledger.loading import load_attempts
from runs.models import Proposal, Upload


class ProposedCells(NamedTuple):
    # By profile: the totals of the upload's new attempts, and of those with the board's own.
    alone: dict[str, CellTotals]
    merged: dict[str, CellTotals]
    # The profiles for which the site has graded an answer, whose outcome only admins may know.
    site_graded: set[str]


def is_site_graded(attempts: Attempts) -> bool:
    return not np.isnan(attempts["matched"]).all()


def proposal_for(upload: Upload, addition: Addition) -> Proposal:
    attempts = addition.fresh.attempts
    attempts["upload"] = upload.pk
    sifted = addition.sifted
    packed = pack(attempts=attempts, filled=sifted.filled.attempts, **_as_arrays(sifted.sent))
    return Proposal(upload=upload, profile_id=addition.profile_id, attempts=packed)


def replace_proposals(upload: Upload, proposals: Sequence[Proposal]) -> None:
    upload.proposals.all().delete()
    Proposal.objects.bulk_create(proposals, batch_size=20)


def proposed_cells(upload: Upload) -> ProposedCells:
    """Against the board as it stands now. Empty unless the upload is checked or in review."""
    rules = upload.version.rules
    cells = ProposedCells({}, {}, set())
    for proposal in upload.proposals.order_by("profile").iterator(20):
        packed = unpack(proposal.attempts)
        new, filled = packed["attempts"], packed.get("filled", packed["attempts"][:0])
        entry = upload.version.entries.filter(profile=proposal.profile_id).defer("totals").first()
        known = with_replaced(load_attempts(entry.pk, entry.revision), filled) if entry else new[:0]
        both = np.concatenate([known, new])
        if len(new):
            cells.alone[proposal.profile_id] = total_cells(in_counting_order(new), rules)
        cells.merged[proposal.profile_id] = total_cells(in_counting_order(both), rules)
        if is_site_graded(new):
            cells.site_graded.add(proposal.profile_id)
    return cells


def _as_arrays(sent: AttemptBatch) -> dict[str, np.ndarray]:
    """Keeps only a checksum of each answer, so that a redaction need not reach a proposal."""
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
        # An earlier release did not store "sent". Such an upload is read again before its review.
        if "sent" in stored:
            ids, labels = (np.array(each, object) for each in orjson.loads(bytes(stored["texts"])))
            places, answers = np.full(len(ids), None, object), stored["answers"].astype(object)
            sent = AttemptBatch(stored["sent"], places, ids, labels, answers)
            # Its results are not public, so another submitter may learn only of a whole copy.
            is_private = upload.submitter_id not in (None, other.submitter_id)
            rows = np.arange(len(sent))
            yield Ledger.of(Holding(other.origin, str(other), sent, rows, is_private=is_private))
