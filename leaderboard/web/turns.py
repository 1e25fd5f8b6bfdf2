"""Limits uncached work, so that a crawler leaves threads free for cached pages."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import BoundedSemaphore, Semaphore

from heldout.boards.refusals import Busy

# In each process. More at once would be no quicker, since Python runs one thread at a time.
AT_WORK = 2
# Requests that work or wait to. Each holds one of the server's threads.
PLACES = 16
# A download keeps its place for as long as its reader takes, so some places are left for pages.
DOWNLOADS = PLACES - 4

_at_work = Semaphore(AT_WORK)
_places, _downloads = BoundedSemaphore(PLACES), BoundedSemaphore(DOWNLOADS)


@contextmanager
def _one_of(places: BoundedSemaphore) -> Iterator[None]:
    if not places.acquire(blocking=False):
        raise Busy("The site is busy. Try again in a moment.")
    try:
        yield
    finally:
        places.release()


@contextmanager
def turn() -> Iterator[None]:
    """Waits until fewer than AT_WORK requests are working. Raises Busy if the queue is full."""
    with _one_of(_places), _at_work:
        yield


class InTurns:
    """A download that takes a turn for each chunk, so that others work while its reader waits."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._held = chunks, ExitStack()
        with ExitStack() as held:
            held.enter_context(_one_of(_downloads))
            held.enter_context(_one_of(_places))
            self._held = held.pop_all()

    def __iter__(self) -> "InTurns":
        return self

    def __next__(self) -> bytes:
        with _at_work:
            return next(self._chunks)

    def close(self) -> None:
        self._held.close()

    __del__ = close
