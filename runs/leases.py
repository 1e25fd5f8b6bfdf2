"""The row is the job. A worker leases it, and a lease that is not renewed runs out."""

import contextlib
import threading
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar

from django.conf import settings
from django.db import Error, InterfaceError, OperationalError, connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from runs.models import Evaluation, Upload
from runs.models.leases import Leased

Job = TypeVar("Job", bound=Leased)
_MOST_TRIES_COUNTED = 10_000


class LeaseLost(Exception):
    """Another worker has taken the job over, or it was cancelled."""


def retry_seconds() -> float:
    """How soon work that an outage held up is looked at again: 5 s with the default lease."""
    return float(settings.LEASE_SECONDS / 6)


@dataclass(frozen=True)
class Queue(Generic[Job]):
    model: type[Job]
    # The values of its `status` before a worker has it, and while one does.
    waiting: str
    working: str
    # How long a lease lasts, as a multiple of the setting.
    length: int = 1

    @property
    def seconds(self) -> float:
        return float(settings.LEASE_SECONDS * self.length)

    def unfinished(self) -> QuerySet[Job]:
        rows: QuerySet[Any] = QuerySet(self.model)
        return rows.filter(status__in=[self.waiting, self.working])

    def due(self) -> QuerySet[Job]:
        """The new jobs, and those left by a worker that died."""
        return self.unfinished().filter(due_at__lte=timezone.now())

    def claim_next(self, among: QuerySet[Job] | None = None, **fields: object) -> Job | None:
        """Leases the job that has been due longest, and sets these fields on it."""
        rows = (self.due() if among is None else among).order_by("due_at", "pk")
        # A plain read first, since on SQLite a transaction takes the one write lock.
        if not rows.exists():
            return None
        with transaction.atomic():
            job = rows.select_for_update(skip_locked=True, no_key=True, of=["self"]).first()
            if job is not None:
                fields |= {"status": self.working, "lease": uuid.uuid4(), "due_at": self._expiry()}
                fields["tries"] = min(job.tries + 1, _MOST_TRIES_COUNTED)
                for name, value in fields.items():
                    setattr(job, name, value)
                job.save(update_fields=list(fields))
        return job

    def leased(self, job: Job) -> QuerySet[Job]:
        """The job's row, for as long as this worker's lease on it stands."""
        rows: QuerySet[Any] = self.unfinished()
        return rows.filter(pk=job.pk, status=self.working, lease=job.lease)

    def hold(self, job: Job) -> None:
        """Keeps other workers off the job until the transaction ends."""
        if not list(self.leased(job).select_for_update(no_key=True).values_list("pk")):
            raise LeaseLost

    def renew(self, job: Job, **fields: object) -> bool:
        """A lease that has run out is renewed too, unless another worker has taken the job."""
        return bool(self.leased(job).update(due_at=self._expiry(), **fields))

    @contextlib.contextmanager
    def renewed(self, job: Job) -> Iterator[None]:
        """Renews the lease in the background, so that only a dead worker's runs out."""
        done = threading.Event()
        threading.Thread(target=self._keep_renewing, args=(job, done), daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def put_back(self, job: Job) -> None:
        """For a try that ended through no fault of the job, and so does not count.

        Waits for the database if that is down, since a try that is left open looks like a crash.
        """
        while True:
            try:
                return self._put_back(job)
            except (OperationalError, InterfaceError):
                connection.close()
                time.sleep(retry_seconds())

    @transaction.atomic
    def _put_back(self, job: Job) -> None:
        # Even if the lease ran out meanwhile, and another worker has the job now.
        self.unfinished().filter(pk=job.pk, tries__gt=0).update(tries=F("tries") - 1)
        due_at = timezone.now() + timedelta(seconds=retry_seconds())
        self.leased(job).update(status=self.waiting, due_at=due_at)

    def _keep_renewing(self, job: Job, done: threading.Event) -> None:
        while not done.wait(self.seconds / 4):
            with contextlib.suppress(Error):
                self.renew(job)
            connection.close()

    def _expiry(self) -> datetime:
        return timezone.now() + timedelta(seconds=self.seconds)


UPLOADS = Queue(Upload, Upload.Status.RECEIVED, Upload.Status.PROCESSING)
# Long enough for a runner's machine to restart, since another runner would pay for it all again.
EVALUATIONS = Queue(Evaluation, Evaluation.Status.APPROVED, Evaluation.Status.RUNNING, length=20)
