"""gunicorn, set up to run the site."""

import gc
import socket
import sys
from collections.abc import Callable
from typing import Any
from wsgiref.types import WSGIApplication

from django.db import connections
from django.urls import get_resolver
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from leaderboard.notifications.addresses import Address
from leaderboard.notifications.sweep import keep_sweeping
from leaderboard.web.turns import PLACES
from runs.uploads import jobs

# For requests without a body. Those beyond the work queue's places serve cached pages.
THREADS = PLACES + 4


class Server(BaseApplication):  # type: ignore[misc]
    def __init__(
        self,
        listener: socket.socket,
        workers: int,
        ready: Callable[[], None],
        addresses: list[Address],
    ) -> None:
        self._addresses = addresses
        self._options = {
            "bind": f"fd://{listener.detach()}",
            "workers": workers,
            "worker_class": "leaderboard.site.senders.Worker",
            "threads": THREADS,
            "preload_app": True,
            "graceful_timeout": 10,
            # Longer than clients and proxies keep an idle connection, or one that they reuse
            # just as it is closed loses its request.
            "keepalive": 130,
            "logger_class": "leaderboard.site.server.ServerLog",
            "loglevel": "warning",
            "control_socket_disable": True,
            "when_ready": lambda arbiter: ready(),
            "post_worker_init": lambda worker: self._start_background_work(),
        }
        super().__init__()

    def _start_background_work(self) -> None:
        # Takes up the uploads that a process left unfinished when it stopped.
        jobs.wake()
        keep_sweeping(self._addresses)

    def load_config(self) -> None:
        for name, value in self._options.items():
            if name in self.cfg.settings:
                self.cfg.set(name, value)

    def load(self) -> WSGIApplication:
        from leaderboard.site.wsgi import application

        # Import every view before forking, so that no visitor waits for that.
        _ = get_resolver().url_patterns
        # A connection must not be shared with the workers.
        connections.close_all()
        # What is loaded stays for good, and searching it for garbage would pause requests.
        gc.freeze()
        # A request for a cached page waits this long for the GIL, several times, so keep it short.
        sys.setswitchinterval(0.001)
        return application


class ServerLog(Logger):  # type: ignore[misc]
    """Sends gunicorn's lines to the site's own log, since they would quote URLs and exceptions."""

    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        self.error_log.handlers.clear()
        self.error_log.propagate = True
