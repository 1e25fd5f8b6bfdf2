"""Tells from run labels alone that a file copies no run of an entry, which spares its ledger.

It must never say so where `heldout.ingest.recognising` would compare two runs.
"""

from datetime import UTC, datetime
from functools import cached_property

from django.db.models import Q

from heldout.formats.run_labels import chosen_part, without_hash
from heldout.ingest.ledger import AttemptBatch
from heldout.ingest.matching import content_hash
from runs.ledger.holdings import unpack_holding
from runs.models import Entry, Upload


class Reruns:
    def __init__(self, upload: Upload) -> None:
        self._origin = upload.origin
        self._others = Upload.objects.filter(
            version__suite=upload.version.suite_id,
            status__in=[Upload.Status.PUBLISHED, Upload.Status.WITHDRAWN],
        )

    def is_new(self, batch: AttemptBatch, entry: Entry) -> bool:
        ours = set(map(chosen_part, set(batch.labels.tolist())))
        if "" in ours or not self._labels_decide:
            return False
        if self._origin.run:
            return ours.isdisjoint(_forms_of(labels_in(entry, chosen_part(self._origin.run))))
        # Without --run, it may be a run that had no label, or that has been renamed.
        stored = list(entry.runs.values_list("label", "content_hash"))
        hashes = {content_hash(batch[rows]) for rows in batch.rows_by_label().values()}
        return (
            _forms_of({label for label, _ in stored}).isdisjoint({"", *ours})
            and hashes.isdisjoint(digest for _, digest in stored)
            and not entry.holdings.exists()
        )

    @cached_property
    def _labels_decide(self) -> bool:
        """A file that was sent later may have this run in it, under any label or none."""
        origin = self._origin
        if origin.submitted is None or origin.same_run:
            return False
        in_doubt = Q(submitted_at__gte=datetime.fromtimestamp(origin.submitted, UTC))
        if not origin.run:
            # Another upload's --run says nothing of the labels in its file.
            in_doubt |= Q(options__has_key="run") | Q(submitted_at=None) | Q(pk__in=origin.repeats)
        return not self._others.filter(in_doubt).exists()


def labels_in(entry: Entry, beginning: str = "") -> set[str]:
    """Of its runs and holdings. Those that begin in another way may be left out."""
    labels = set(entry.runs.filter(label__startswith=beginning).values_list("label", flat=True))
    for holding in entry.holdings.iterator(20):
        labels.update(unpack_holding(holding).labels)
    return labels


def _forms_of(labels: set[str]) -> set[str]:
    return {*map(chosen_part, labels), *map(without_hash, labels)}
