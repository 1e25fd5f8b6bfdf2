"""The files that a harness writes beside its results."""

from contextlib import suppress

from heldout.formats.archives.streams import gunzipped
from heldout.formats.harnesses.documents import Header, load
from heldout.formats.sources import Source, Unreadable
from heldout.traces.model import LONGEST_TEXT


def companion(source: Source, *names: str) -> Source | None:
    """The first of these relative paths that is there, gzipped or not."""
    candidates = (source.beside(name + suffix) for name in names for suffix in ("", ".gz"))
    found = next(filter(None, candidates), None)
    return found and gunzipped(found)


def text_beside(source: Source, name: str) -> str | None:
    """As much of a log as a trace holds."""
    with suppress(Unreadable):
        if file := companion(source, name):
            with file.open() as stream:
                text = stream.read(LONGEST_TEXT - 100).decode(errors="replace")
                return text + "\n[The rest is left out]" * bool(stream.read(1))
    return None


def load_beside(source: Source, shape: type[Header], name: str, *elsewhere: str) -> Header:
    """The shape's defaults if the file is not there."""
    try:
        found = companion(source, name, *elsewhere)
        return load(found, shape) if found else shape()
    except Unreadable as stop:
        raise stop.at(f"its {name}") from None
