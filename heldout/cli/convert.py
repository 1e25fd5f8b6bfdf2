"""`heldout convert`: any artifact as native rows, with no server and no database."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import click

from heldout import formats
from heldout.cli import common
from heldout.disk import temporary_file, writing_to
from heldout.faults import Refused
from heldout.formats.converting import local_reading
from heldout.formats.native.fields import write_native
from heldout.formats.options import SKIP, Options
from heldout.formats.reading import Reading
from heldout.formats.records import Configuration, Record
from heldout.suites.manifest import manifest_at
from heldout.whole_files import whole_file


@click.command()
@common.artifact_argument
@click.option(
    "-o",
    "--output",
    type=common.ANY_PATH,
    metavar="FILE",
    help="Where to write the rows; by default, stdout.",
)
@common.suite_file_option
@common.reading_options
def convert(path: Path, output: Path | None, suite_file: Path | None, **given: Any) -> None:
    """Print a result file's attempts as JSON Lines, without transcripts or settings."""
    options = Options(**given).for_path(path)
    with temporary_file() as rows:
        with common.progress_bar("Reading") as progress:
            reading = local_reading(click.format_filename(path), options, progress)
            if suite_file:
                manifest = manifest_at(suite_file)
                reading.roster = [spec.key for spec in manifest.tasks]
                reading.transcripts = any(spec.answers for spec in manifest.tasks)
            write_native(_relabelled(path, options, reading), rows)
        # Only now, so that a refusal leaves no half of a file behind.
        rows.seek(0)
        if output is None:
            common.print_bytes(rows)
        elif output.exists() and output.samefile(path):
            raise Refused("The output would overwrite the file that is being converted.")
        else:
            try:
                with writing_to(f"The disk of {output}"), _replacing(output) as file:
                    shutil.copyfileobj(rows, file)
            except OSError as error:
                raise Refused(f"{output} cannot be written: {error.strerror}.") from None
    for warning in reading.warnings:
        common.warn(warning)


@contextmanager
def _replacing(output: Path) -> Iterator[IO[bytes]]:
    """A file that is there stays as it is until all of the new one is written."""
    exists = output.exists()
    if (exists and not output.is_file()) or str(output.parent) in ("/dev", "/dev/fd"):
        with output.open("wb") as stream:
            yield stream
        return
    if exists:
        # Renaming would pass over a file's being read-only.
        output.open("ab").close()
    with whole_file(Path(os.path.realpath(output)), 0o666) as file:
        if exists:
            os.fchmod(file.fileno(), stat.S_IMODE(output.stat().st_mode))
        yield file


def _relabelled(path: Path, options: Options, reading: Reading) -> Iterator[Record]:
    in_file = formats.configurations_in(path, reading)
    profiles: dict[Configuration, str | None] = {}
    parts = []
    for record in formats.read(path, reading):
        if (own := record.configuration) not in profiles:
            profiles[own] = options.mapped(own)
            if not profiles[own] and (part := options.part_naming(own, in_file)):
                profiles[own] = options.mapping[part]
                parts.append(part)
        record.run = options.run_label(record.run)
        if profile := profiles[own]:
            record.configuration = own._replace(name=profile, former_name="")
        if profile != SKIP:
            yield record
    for message in options.unused_mappings(profiles, parts):
        reading.warn(f"{message}.")
