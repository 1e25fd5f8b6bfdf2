"""/healthz and /readyz: the state of each service and of the queue, with no name or address."""

import contextlib
import math
import threading
import time
from typing import Any

from django.conf import settings
from django.db import Error, connection
from django.db.models import Count, Min
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.views.decorators.cache import never_cache

from leaderboard.rendering.errors import public_page
from leaderboard.site.broker import split_tls
from leaderboard.web.database import pending_migrations
from runs.artifacts.storage import store_is_usable
from runs.leases import UPLOADS

Report = dict[str, Any]

FRESH_SECONDS = 2
UNKNOWN = dict.fromkeys(["pending_migrations", "waiting_uploads", "queue_age_seconds"])


class Readiness:
    """Checks the services at most every FRESH_SECONDS, however many callers there are."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.forget()

    def forget(self) -> None:
        self._report: Report = {}
        self._made_at = -math.inf

    def report(self) -> Report:
        # While one thread waits for a slow service, the others answer with the last report.
        if self._lock.acquire(blocking=not self._report):
            try:
                if time.monotonic() - self._made_at > FRESH_SECONDS:
                    self._report = self._examine()
                    self._made_at = time.monotonic()
            finally:
                self._lock.release()
        return self._report

    def _examine(self) -> Report:
        figures = self._ask_database()
        services = {
            "database": _state(figures is not None),
            "artifact_store": _state(store_is_usable()),
            "broker": _state(_broker_answers()) if settings.REDIS_URL else "unused",
        }
        if figures is None or figures["pending_migrations"]:
            status = "unavailable"
        else:
            status = "degraded" if "down" in services.values() else "ok"
        return {"status": status, **services, **(figures or UNKNOWN)}

    def _ask_database(self) -> Report | None:
        try:
            # Loading the migrations is slow, and once applied they stay so.
            if self._report.get("pending_migrations") != 0 and (pending := pending_migrations()):
                return {**UNKNOWN, "pending_migrations": pending}
            queue = UPLOADS.unfinished().aggregate(count=Count("pk"), oldest=Min("created_at"))
        except Error:
            with contextlib.suppress(Error):
                connection.close()
            return None
        age = (timezone.now() - queue["oldest"]).total_seconds() if queue["count"] else 0
        return {
            "pending_migrations": 0,
            "waiting_uploads": queue["count"],
            "queue_age_seconds": max(0, int(age)),
        }


def _state(works: bool) -> str:
    return "ok" if works else "down"


def _broker_answers() -> bool:
    # Slow to import, and of no use to a site without a broker.
    from redis import Redis, RedisError

    limits = {"socket_timeout": 1, "socket_connect_timeout": 1}
    address, tls = split_tls(settings.REDIS_URL)
    try:
        with Redis.from_url(address, **limits, **tls) as client:
            return bool(client.ping())
    except RedisError:
        return False


READINESS = Readiness()


@never_cache
@public_page
def health(request: HttpRequest) -> HttpResponse:
    """Says that the process answers. It asks nothing of the database."""
    return HttpResponse("ok\n", "text/plain")


@never_cache
@public_page
def readiness(request: HttpRequest) -> HttpResponse:
    report = READINESS.report()
    return JsonResponse(report, status=503 if report["status"] == "unavailable" else 200)
