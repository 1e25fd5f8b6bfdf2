"""Keeps a file's traces on disk while it is read, so that memory holds one at a time."""

import json
import zlib
from typing import NamedTuple

from heldout.disk import temporary_file
from heldout.traces.model import Trace


class Spooled(NamedTuple):
    offset: int
    size: int


def packed(trace: Trace) -> bytes:
    return zlib.compress(json.dumps(trace).encode(), 1)


def unpacked(content: bytes) -> Trace:
    trace: Trace = json.loads(zlib.decompress(content))
    return trace


class TraceSpool:
    def __init__(self) -> None:
        self._file = temporary_file()

    def add(self, trace: Trace) -> Spooled:
        return Spooled(self._file.seek(0, 2), self._file.write(packed(trace)))

    def read(self, place: Spooled) -> bytes:
        """The trace as `packed` gives it."""
        self._file.seek(place.offset)
        return self._file.read(place.size)

    def trace(self, place: Spooled) -> Trace:
        return unpacked(self.read(place))

    def close(self) -> None:
        self._file.close()
