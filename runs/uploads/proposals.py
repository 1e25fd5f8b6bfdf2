"""What an unpublished upload would add, kept so that a preview need not read the file again."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from heldout.boards.totals import Attempts, CellTotals, in_counting_order, total_cells
from heldout.ingest.additions import Addition
from heldout.ingest.filling import with_replaced
from runs.holdings.stored import pack, unpack
from runs.ingest.in_review import as_arrays
from runs.models import Proposal, Upload
from runs.scoring.attempts import load_attempts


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
    packed = pack(attempts=attempts, filled=sifted.filled.attempts, **as_arrays(sifted.sent))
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
