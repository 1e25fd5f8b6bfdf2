"""Converts an artifact before it is sent, so that its transcripts stay with the submitter."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from heldout import formats
from heldout.disk import temporary_folder
from heldout.faults import Fault, Refused
from heldout.formats.discovery import discover
from heldout.formats.format import Kind, NeedsRoster
from heldout.formats.native.fields import write_native
from heldout.formats.options import Options
from heldout.formats.packing import pack_sources
from heldout.formats.reading import Progress, Reading
from heldout.formats.records import Record
from heldout.formats.sources import Unreadable


@dataclass
class Converted:
    file: Path
    # Where in the artifact each of the file's rows came from.
    places: list[str] = field(default_factory=list)

    def in_original(self, fault: Fault) -> Fault:
        """The site's fault about a row, at the places that the submitter knows."""
        message = fault.message
        if fault.refers_to:
            message = self.place_of(fault.refers_to).join(message.rsplit(fault.refers_to, 1))
        also_at = tuple(map(self.place_of, fault.also_at))
        return replace(fault, place=self.place_of(fault.place), message=message, also_at=also_at)

    def place_of(self, sent: str) -> str:
        row = sent.removeprefix("row ")
        return (
            self.places[int(row) - 1]
            if row.isdecimal() and 0 < int(row) <= len(self.places)
            else sent
        )


def local_reading(name: str, options: Options, progress: Progress) -> Reading:
    """A file that is only converted is not uploaded, so it may be larger than an upload."""
    reading = options.reading(name, progress=progress)
    limits = reading.limits
    reading.limits = replace(limits, upload_bytes=max(limits.upload_bytes, limits.unpacked_bytes))
    return reading


@contextmanager
def converted(
    path: Path, reading: Reading, needs_answers: Callable[[], bool] = bool
) -> Iterator[Converted]:
    """`needs_answers` says whether to keep final answers. It is asked only if there may be some."""
    reading.transcripts = _is_a_harness_log(path, reading) and needs_answers()

    def rows() -> Iterator[Record]:
        for record in formats.read(path, reading):
            result.places.append(record.place)
            if record.final_answer is not None and not needs_answers():
                record.final_answer = None
            yield record

    with temporary_folder() as scratch:
        result = Converted(Path(scratch, path.resolve().name or "results"))
        try:
            with result.file.open("wb") as file:
                write_native(rows(), file)
        except NeedsRoster:
            result.places.clear()
            _pack_results_only(path, reading, result.file)
        yield result


def _is_a_harness_log(path: Path, reading: Reading) -> bool:
    # The pass that reads the file reports whatever is wrong with it.
    with (
        suppress(Refused, Unreadable),
        discover(path, Reading(reading.name, limits=reading.limits)) as found,
    ):
        return any(each.kind in (Kind.RESULTS, Kind.RUN_FOLDER) for each in found)
    return False


def _pack_results_only(path: Path, reading: Reading, target: Path) -> None:
    """Only the site can read a format that needs the task list. Its logs still stay here."""
    with discover(path, reading) as found:
        if len(found) > 1:
            raise Refused(f"Part of {reading.name} needs the suite's task list: send that alone.")
        ((only, sources),) = found.items()
        beside = (source.beside(name) for source in sources for name in only.companions)
        pack_sources([*sources, *filter(None, beside)], target)
