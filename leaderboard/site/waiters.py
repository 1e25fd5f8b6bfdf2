"""Requests for an address that is being answered wait their turn, and hold no thread meanwhile.

Otherwise a crowd that asks for one uncached page takes every thread, only to wait for the cache.
Each waiter is then answered on its own, so none can get another visitor's response.
"""

import threading
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication

from leaderboard.site.senders import WAITER, PutAside, Waiter
from leaderboard.site.shortcut import TRACKING, Shortcut
from leaderboard.web.middleware import HEALTH_CHECKS

Address = tuple[str, str]


class OneForEachAddress:
    """Django, behind the shortcut. What the shortcut can answer never waits."""

    def __init__(self, django: WSGIApplication) -> None:
        self._django, self._shortcut = django, Shortcut(self._in_turn)
        self._lock = threading.Lock()
        self._busy: set[Address] = set()
        self._queues: dict[Address, deque[Waiter]] = {}

    def __call__(self, environ: dict[str, Any], start_response: StartResponse) -> Iterable[bytes]:
        try:
            return self._shortcut(environ, start_response)
        finally:
            # Here, since the waiter that was resumed last may not have got as far as Django.
            if self._queues:
                self._resume_next(_address_of(environ))

    def _in_turn(self, environ: dict[str, Any], start_response: StartResponse) -> Iterable[bytes]:
        waiter = WAITER.get()
        if not (waiter and waiter.may_wait) or environ["PATH_INFO"] in HEALTH_CHECKS:
            return self._django(environ, start_response)
        self._enter(address := _address_of(environ), waiter)
        try:
            response = self._django(environ, start_response)
        finally:
            with self._lock:
                self._busy.remove(address)
        if getattr(response, "status_code", 0) >= 500:
            # In an outage, each would wait out the timeouts of all those before it.
            self._resume_all(address)
        return response

    def _enter(self, address: Address, waiter: Waiter) -> None:
        with self._lock:
            if address not in self._busy:
                self._busy.add(address)
                return
            queue = self._queues.setdefault(address, deque())
            queue.insert(0 if waiter.turn else len(queue), waiter)
            waiter.turn = Future()
        raise PutAside

    def _resume_next(self, address: Address) -> None:
        with self._lock:
            if address in self._busy or not (queue := self._queues.get(address)):
                return
            waiter = queue.popleft()
            if not queue:
                del self._queues[address]
        waiter.resume()

    def _resume_all(self, address: Address) -> None:
        with self._lock:
            queue = self._queues.pop(address, deque())
        for waiter in queue:
            waiter.may_wait = False
            waiter.resume()


def _address_of(environ: dict[str, Any]) -> Address:
    parts = environ.get("QUERY_STRING", "").split("&")
    return environ["PATH_INFO"], "&".join(it for it in parts if not TRACKING.fullmatch(it))
