"""Prime Intellect's verifiers: results.jsonl, and from 0.2 on also traces.jsonl."""

from heldout.formats.format import Format
from heldout.formats.harnesses.many_files import set_by_set
from heldout.formats.harnesses.verifiers import episodes, rollouts
from heldout.formats.reading import Reading
from heldout.formats.records import Record
from heldout.formats.sources import Source


def recognise(source: Source) -> bool:
    """Its rows look like a table's, so a choice of columns means that they are one."""
    return not source.columns and (episodes.recognise(source) or rollouts.recognise(source))


def read(source: Source, reading: Reading) -> tuple[str, list[Record]]:
    read_own = episodes.read if episodes.recognise(source) else rollouts.read
    return read_own(source, reading)


FORMATS = [
    Format("verifiers", "verifiers", recognise, set_by_set(read), companions=(rollouts.METADATA,))
]
