"""Gunicorn worker that keeps its page threads free of slow uploads, and of requests that wait.

It builds on private parts of the threaded worker, which is why gunicorn's version is pinned. No
setting or hook can move a request to another thread or limit the time for its body. More threads
do not help: enough slow senders still take them all, and each thread keeps a database connection.
"""

import contextlib
import socket
import struct
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.db import connection
from gunicorn.workers.gthread import ThreadWorker

# Bodies that one worker reads at once. Any more wait their turn, and hold no thread meanwhile.
SENDERS = 100
# Of those, how many may be at work rather than waiting for bytes. Each has a database connection.
AT_WORK = 8
# A sender is given up once it is this far behind the slowest pace.
PATIENCE_SECONDS = 20
SLOWEST_BYTES_A_SECOND = 1000
# How long the rest of a refused body is waited for: in all, and for its next piece.
DISCARD_SECONDS = 30
SILENCE_SECONDS = 2
# A visitor who takes no bytes of a response for this long is disconnected.
STALLED_READER_SECONDS = 30


@dataclass
class Waiter:
    # Once it has been put aside: done when the server should run the request again.
    turn: Future[None] | None = None
    may_wait: bool = True

    def resume(self) -> None:
        assert self.turn
        self.turn.set_result(None)


# Set by a server that can put the current request aside.
WAITER = ContextVar[Waiter | None]("waiter", default=None)


class PutAside(Exception):
    """Nothing has been sent, and the request is to be run again at its waiter's `turn`."""


class Worker(ThreadWorker):  # type: ignore[misc]
    def init_process(self) -> None:
        self._senders = ThreadPoolExecutor(SENDERS, "sender")
        self._turns = threading.Semaphore(AT_WORK)
        self._set_aside: dict[object, object] = {}
        # By connection, the request that waits for another.
        self._waiting: dict[object, tuple[object, Waiter]] = {}
        super().init_process()

    def handle_request(self, request: Any, client: Any) -> bool:
        if not _has_body(request):
            return self._serve_reader(request, client, Waiter())
        self._set_aside[client] = request
        return False

    def finish_request(self, client: Any, outcome: Future[Any]) -> None:
        """gunicorn calls this once a page thread is done with a connection."""
        if client in self._waiting:
            request, waiter = self._waiting.pop(client)
            serve = partial(self._serve_again, waiter=waiter)
            again = partial(self._run, self.tpool, serve, request, client)
            assert waiter.turn
            waiter.turn.add_done_callback(lambda _: self.method_queue.defer(again))
        elif (request := self._set_aside.pop(client, None)) is not None:
            self._run(self._senders, self._serve_sender, request, client)
        else:
            super().finish_request(client, outcome)

    def _run(self, pool: Executor, serve: Callable[..., Any], request: Any, client: Any) -> None:
        pool.submit(serve, request, client).add_done_callback(
            lambda done: self.method_queue.defer(self.finish_request, client, done)
        )

    def _serve_again(self, request: Any, client: Any, waiter: Waiter) -> bool:
        try:
            return self._serve_reader(request, client, waiter)
        except (OSError, StopIteration):
            pass  # The visitor has gone, or the response broke off and that is logged.
        except Exception as error:
            self.handle_error(request, client.sock, client.client, error)
        return False

    def _serve_reader(self, request: Any, client: Any, waiter: Waiter) -> bool:
        # Python's own timeout covers a whole response, and would cut off a slow but steady reader.
        timeout = struct.pack("ll", STALLED_READER_SECONDS, 0)
        client.sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, timeout)
        before = WAITER.set(waiter)
        try:
            return bool(super().handle_request(request, client))
        except PutAside:
            self._waiting[client] = request, waiter
        except BlockingIOError:
            _hang_up(client.sock)
        finally:
            WAITER.reset(before)
        return False

    def _serve_sender(self, request: Any, client: Any) -> None:
        request.force_close()
        try:
            self._respond(request, client)
            _discard_unread_body(client.sock)
        except OSError:
            pass  # The sender has gone.
        except Exception as error:
            self.handle_error(request, client.sock, client.client, error)
        finally:
            _hang_up(client.sock)

    def _respond(self, request: Any, client: Any) -> None:
        with self._turns:
            # gunicorn would ask for the body at once, even if its length alone gets it refused.
            expects_100, request._expected_100_continue = request._expected_100_continue, False
            request.unreader.sock = _PacedSocket(client.sock, self._turns, expects_100)
            try:
                super().handle_request(request, client)
            finally:
                request.unreader.sock = client.sock
                connection.close()


class _PacedSocket:
    """Gives up its turn and its database connection for as long as the sender keeps it waiting."""

    # Shorter pauses are a quick sender's, and not worth a new database connection.
    _GRACE_SECONDS = 0.05

    def __init__(
        self, client: socket.socket, turns: threading.Semaphore, expects_100: bool
    ) -> None:
        self._client, self._turns, self._expects_100 = client, turns, expects_100
        self._patience: float = PATIENCE_SECONDS
        self._grace = self._GRACE_SECONDS

    def recv(self, size: int) -> bytes:
        if self._expects_100:
            self._expects_100 = False
            self._client.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
        start = time.monotonic()
        try:
            data = self._within(self._grace, size)
        except TimeoutError:
            data = self._out_of_turn(size)
        waited = time.monotonic() - start
        self._grace -= waited
        earned = len(data) / SLOWEST_BYTES_A_SECOND
        self._patience = min(self._patience - waited + earned, PATIENCE_SECONDS)
        return data

    def _out_of_turn(self, size: int) -> bytes:
        if not connection.in_atomic_block:
            connection.close()
        self._turns.release()
        try:
            return self._within(self._patience, size)
        except TimeoutError:
            self._patience = 0
            raise
        finally:
            self._turns.acquire()

    def _within(self, seconds: float, size: int) -> bytes:
        self._client.settimeout(max(seconds, 0))
        try:
            return self._client.recv(size)
        except BlockingIOError:
            raise TimeoutError from None
        finally:
            self._client.settimeout(PATIENCE_SECONDS)


def _hang_up(client: socket.socket) -> None:
    """Otherwise gunicorn waits for the client to close, in the loop that accepts visitors."""
    with contextlib.suppress(OSError):
        client.shutdown(socket.SHUT_RDWR)


def _has_body(request: Any) -> bool:
    return any(
        name == "TRANSFER-ENCODING" or (name == "CONTENT-LENGTH" and value != "0")
        for name, value in request.headers
    )


def _discard_unread_body(client: socket.socket) -> None:
    """Most clients read the response only once they have sent their body, and closing on them
    sooner would show them a reset in place of the refusal."""
    client.shutdown(socket.SHUT_WR)
    client.settimeout(SILENCE_SECONDS)
    deadline = time.monotonic() + DISCARD_SECONDS
    # Past the parser, which would wait for a whole piece however slowly that came.
    while client.recv(2**16) and time.monotonic() < deadline:
        pass
