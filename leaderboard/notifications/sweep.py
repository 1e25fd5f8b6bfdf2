"""Sweeps for events and delivers them. Each address has a thread, so that none holds up another."""

import logging
import threading
import time
from collections.abc import Callable

from django.db import Error, connection
from django.urls import get_resolver

from leaderboard.notifications.addresses import Address
from leaderboard.notifications.outbox import collect, deliver, due_to
from runs.leases import retry_seconds

logger = logging.getLogger(__name__)


def keep_sweeping(addresses: list[Address]) -> None:
    """In the background, for as long as the process lives."""
    for address in addresses:
        _start(_sweep_for_ever, address)


def sweep_once(addresses: list[Address], seconds: float) -> list[Address]:
    """Returns those that had not answered after so long. Their rows are left for a later sweep."""
    for address in addresses:
        _try(_prepare, address)
    threads = [_start(_deliver_once, address) for address in addresses]
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    return [
        address for address, thread in zip(addresses, threads, strict=True) if thread.is_alive()
    ]


def _prepare(address: Address) -> None:
    collect(address)
    if due_to(address).exists():
        # Links need every view, and importing those should not use up the time to deliver.
        _ = get_resolver().url_patterns


def _start(work: Callable[[Address], None], address: Address) -> threading.Thread:
    thread = threading.Thread(target=work, args=[address], name="notifications", daemon=True)
    thread.start()
    return thread


def _sweep_for_ever(address: Address) -> None:
    while True:
        _try(collect, address)
        _deliver_once(address)
        time.sleep(retry_seconds())


def _deliver_once(address: Address) -> None:
    _try(deliver, address)
    connection.close()


def _try(step: Callable[[Address], None], address: Address) -> None:
    """Never raises: the next sweep finds what this one has left."""
    try:
        step(address)
    except Exception as error:
        name, is_outage = type(error).__name__, isinstance(error, Error)
        logger.warning("Notifications wait after %s", name, exc_info=not is_outage)
