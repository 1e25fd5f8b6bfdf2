"""Runs waiting uploads: in a Celery worker, or without Redis in a thread of the web process.

A message carries nothing but "there is work", so one that is lost or doubled does no harm.
"""

import logging
import threading
import time

from celery import shared_task
from django.conf import settings
from django.db import connection

from runs.leases import UPLOADS
from runs.uploads.processing import process

logger = logging.getLogger(__name__)

POLL_SECONDS = 1.0


def work_off() -> None:
    """Process uploads until none is due."""
    while upload := UPLOADS.claim_next():
        process(upload)
        upload.refresh_from_db(fields=["status"])
        logger.info("%s is %s", upload, upload.status)


@shared_task(name="heldout.work_off")  # type: ignore[untyped-decorator]
def work_off_task() -> None:
    _work_is_done()


def _work_is_done() -> bool:
    """Never raises: what an outage leaves unfinished is taken up again."""
    try:
        work_off()
        return not UPLOADS.unfinished().exists()
    except Exception as error:
        logger.warning("Uploads wait after %s", type(error).__name__)
        time.sleep(POLL_SECONDS)
        return False
    finally:
        connection.close()


def wake() -> None:
    """Never raises and never waits long: the upload is already safe, and a sweep will find it."""
    if not settings.REDIS_URL:
        BACKGROUND.wake()
        return
    try:
        work_off_task.delay()
    except Exception as error:
        logger.warning("No worker could be woken: %s", type(error).__name__)


class Background:
    """A thread that lives for as long as any upload is unfinished."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._woken = False
        self._thread: threading.Thread | None = None

    def wake(self) -> None:
        with self._lock:
            self._woken = True
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="uploads", daemon=True)
                self._thread.start()

    def join(self) -> None:
        if thread := self._thread:
            thread.join()

    def _run(self) -> None:
        while self._take_call():
            while not _work_is_done() and not self._woken:
                time.sleep(POLL_SECONDS / 4)

    def _take_call(self) -> bool:
        with self._lock:
            woken, self._woken = self._woken, False
            if not woken:
                self._thread = None
            return woken


BACKGROUND = Background()
