"""The files that back a calibration or a regrade. They are kept, but are nobody's upload."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from heldout.formats.options import Options
from heldout.formats.packing import packed
from heldout.formats.reading import Reading
from heldout.formats.records import Record
from heldout.suites.checker import FileChecker
from runs.artifacts.storage import clean_filename, describe_artifact, save_artifact, stored_ahead
from runs.journal import is_rehearsal
from runs.models import Artifact, JournalLine, SupportingFile
from tasks.lookup import terms_of
from tasks.models import SuiteVersion


@dataclass
class EvidenceFile:
    artifact: Artifact
    file: IO[bytes]
    reading: Reading
    # Each with the suite's own spelling of its key, and an outcome.
    records: list[Record]

    def keep(self, line: JournalLine, purpose: str) -> None:
        """Keep the file privately, as the grounds for a revision."""
        save_artifact(self.artifact, None if is_rehearsal() else self.file)
        name = clean_filename(self.reading.name)
        SupportingFile.objects.create(
            line=line, artifact=self.artifact, purpose=purpose, filename=name
        )


@contextmanager
def read_evidence(
    path: Path, version: SuiteVersion, options: Options, *, calibration: bool = False
) -> Iterator[EvidenceFile]:
    """Reads, grades and copies the file. Call it before the suite is locked."""
    with packed(path) as source, source.open("rb") as file:
        checker = FileChecker(source.name, terms_of(version), options.for_path(path))
        checker.reading.calibration = calibration
        records = [record for _, record in checker.read(source)]
        for record in records:
            checker.grade(record)
        artifact = describe_artifact(file)
        with nullcontext() if is_rehearsal() else stored_ahead(artifact, file):
            yield EvidenceFile(artifact, file, checker.reading, records)
