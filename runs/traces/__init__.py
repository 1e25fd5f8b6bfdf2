"""Finds the traces of attempts. Each is copied from its artifact when it is first asked for."""

from django.db.models import Q, QuerySet

from heldout.traces.cheats import Sign
from runs.models import Run, StoredTrace, TraceDigest, Upload
from runs.traces.background import copy_traces
from runs.traces.copying import not_yet_copied

# A run's ID and a position in it.
AttemptPlace = tuple[int, int]


def traces_of(runs: QuerySet[Run]) -> QuerySet[StoredTrace]:
    """Oldest upload last, so that a dict of them keeps the trace that came first."""
    copy_traces(not_yet_copied(_uploads_holding(runs)))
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


def _uploads_holding(runs: QuerySet[Run]) -> QuerySet[Upload]:
    own = Upload.objects.filter(runs__in=runs).values("pk")
    senders = Q(submitter__in=own.values("submitter"))
    if own.filter(submitter=None).exists():
        senders |= Q(submitter=None)
    sent_again = senders & Q(
        version__in=own.values("version"), skipped__gt=0, status=Upload.Status.PUBLISHED
    )
    return Upload.objects.filter(Q(pk__in=own) | sent_again, artifact__purged_at=None)
