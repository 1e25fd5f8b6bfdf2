"""Inspect's imports make a million objects, and searching them for garbage takes seconds."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collected_late() -> Iterator[None]:
    """No garbage is collected before `start_collecting`, nor when the process exits."""
    gc.disable()
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        start_collecting()


def start_collecting() -> None:
    """Passes over all that exists by now."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()
