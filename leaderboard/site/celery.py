"""The Celery application. It is loaded only where REDIS_URL is set."""

import warnings
from collections.abc import Callable
from typing import Any

from celery import Celery, bootsteps, signals
from celery.exceptions import SecurityWarning
from django.conf import settings
from django.db import connections

from leaderboard.site.broker import split_tls
from runs.leases import retry_seconds
from runs.uploads import jobs

_address, _tls = split_tls(settings.REDIS_URL)
app = Celery("heldout", broker=_address)
app.conf.update(
    broker_use_ssl=_tls or False,
    accept_content=["json"],
    task_ignore_result=True,
    task_default_queue="heldout",
    # With Redis frozen, the defaults would hold up an upload's response for over a minute.
    task_publish_retry=False,
    broker_connection_timeout=1,
    broker_transport_options={"socket_timeout": 1, "socket_connect_timeout": 1, "max_retries": 0},
    # No task of ours is acknowledged late. Left unset, this warns at each lost connection.
    worker_cancel_long_running_tasks_on_connection_loss=True,
    # No limit. A message whose acknowledgement fails counts against a limit for good, and a
    # worker at its limit stops reading from Redis, so it would never reconnect.
    worker_prefetch_multiplier=0,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
    worker_enable_remote_control=False,
)
app.set_default()


class Sweep(bootsteps.StartStopStep):  # type: ignore[misc]
    """Finds what a lost message or a dead worker left behind. Starts anew with each connection."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    _timer: Any = None

    def start(self, consumer: Any) -> None:
        jobs.wake()
        self._timer = consumer.timer.call_repeatedly(retry_seconds(), jobs.wake)

    def stop(self, consumer: Any) -> None:
        if self._timer:
            self._timer.cancel()


def run_worker(concurrency: int, ready: Callable[[], None]) -> None:
    """A worker, unlike a web request, can wait for Redis for as long as that takes."""
    app.conf.update(
        broker_transport_options={"socket_timeout": 5, "socket_connect_timeout": 5},
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
    )
    app.steps["consumer"].add(Sweep)
    signals.worker_ready.connect(lambda **details: ready(), weak=False)
    # Celery's warning to root is about messages that run code. Ours are JSON, and empty.
    warnings.simplefilter("ignore", SecurityWarning)
    # A connection must not be shared with the child processes.
    connections.close_all()
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(["--quiet", "--skip-checks", "worker", f"--concurrency={concurrency}", *quiet])
