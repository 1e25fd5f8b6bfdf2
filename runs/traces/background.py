"""Copies many traces in a thread, so that a page can show progress instead of hanging.

The cache tells the site's other processes how far the thread is. If its process dies, that note
expires, and the next request takes up the uploads that are left.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

from django.core.cache import cache
from django.db import connection

from runs.models import Upload
from runs.traces.copying import index_traces, not_yet_copied

logger = logging.getLogger(__name__)

# Up to this much takes a second or two, which a page may as well wait for.
QUICK_UPLOADS, QUICK_ATTEMPTS, QUICK_BYTES = 20, 2000, 2**23
NOTE_SECONDS = 30
RENEW_SECONDS = 0.5

_may_wait = ContextVar("may_wait", default=True)
# More at once would be no quicker, and would take more memory.
_one_at_a_time = threading.Lock()


class StillCopying(Exception):
    def __init__(self, share_done: float) -> None:
        super().__init__("The traces are still being copied.")
        self.percent = min(int(share_done * 100), 99)


@contextmanager
def without_waiting() -> Iterator[None]:
    """In here, asking for traces that are slow to copy raises StillCopying."""
    before = _may_wait.set(False)
    try:
        yield
    finally:
        _may_wait.reset(before)


def copy_traces(uploads: list[Upload]) -> None:
    """The uploads are those of one suite."""
    if not (_may_wait.get() or _are_quick(uploads)):
        job = _Job(uploads)
        # What a thread has failed at is tried here, where the error reaches the visitor.
        failed = cache.get(job.failed_key, ())
        if not _are_quick([upload for upload in uploads if upload.pk not in failed]):
            raise StillCopying(job.start_or_ask())
    for upload in uploads:
        index_traces(upload)


def _are_quick(uploads: list[Upload]) -> bool:
    return (
        len(uploads) <= QUICK_UPLOADS
        and sum(map(_attempts_in, uploads)) <= QUICK_ATTEMPTS
        and sum(upload.artifact.size for upload in uploads) <= QUICK_BYTES
    )


def _attempts_in(upload: Upload) -> int:
    return upload.added + upload.skipped


class _Job:
    def __init__(self, uploads: list[Upload]) -> None:
        suite = uploads[0].version.suite_id
        self._key, self.failed_key = f"traces:{suite}", f"traces-failed:{suite}"
        self._uploads, self._total = uploads, max(sum(map(_attempts_in, uploads)), 1)
        self._noted_at = 0.0

    def start_or_ask(self) -> float:
        """How much is done, by this job or by one that was started before."""
        if cache.add(self._key, 0.0, NOTE_SECONDS):
            threading.Thread(target=self._run, name="traces", daemon=True).start()
        return float(cache.get(self._key, 1.0))

    def _run(self) -> None:
        try:
            while not _one_at_a_time.acquire(timeout=RENEW_SECONDS):
                self._note(0, 0, 0)
            try:
                self._copy()
            finally:
                _one_at_a_time.release()
                self._end()
        except Exception as error:
            # Without the error's own text, which may quote a trace.
            logger.warning("Copying traces stopped at %s", type(error).__name__)
        finally:
            connection.close()

    def _copy(self) -> None:
        done = 0
        for upload in self._uploads:
            index_traces(upload, partial(self._note, done, _attempts_in(upload)))
            done += _attempts_in(upload)
            self._note(done, 0, 0)

    def _end(self) -> None:
        left = not_yet_copied(Upload.objects.filter(pk__in=[each.pk for each in self._uploads]))
        failed = {*cache.get(self.failed_key, ()), *(each.pk for each in left)}
        cache.set(self.failed_key, failed, NOTE_SECONDS)
        cache.delete(self._key)

    def _note(self, before: int, size: int, share: float) -> None:
        if (now := time.monotonic()) - self._noted_at >= RENEW_SECONDS:
            self._noted_at = now
            cache.set(self._key, (before + size * share) / self._total, NOTE_SECONDS)
