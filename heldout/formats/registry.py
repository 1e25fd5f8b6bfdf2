"""The known formats: ours, and those that other packages add by an entry point."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from heldout.faults import Refused, Unavailable
from heldout.formats.format import Format, Kind
from heldout.formats.harnesses import (
    agent_eval,
    aider,
    deepeval,
    google_adk,
    hal,
    harbor,
    inspect_ai,
    lm_eval,
    promptfoo,
    reports,
    skill_creator,
    swe_bench,
    tau2,
    tau_bench,
    terminal_bench,
    verifiers,
)
from heldout.formats.native import json_files, markdown, text_table, xlsx
from heldout.formats.native.batches import batched, object_batch
from heldout.formats.native.fields import native_row
from heldout.formats.native.rows import NativeReader
from heldout.formats.reading import Reading
from heldout.formats.records import Record
from heldout.formats.scales import UNIT
from heldout.formats.sources import Source, Unreadable

GROUP = "heldout.formats"
logger = logging.getLogger(__name__)

# The first to recognise a file reads it.
FORMATS: tuple[Format, ...] = (
    *harbor.FORMATS,
    *terminal_bench.FORMATS,
    *inspect_ai.FORMATS,
    *swe_bench.FORMATS,
    *tau2.FORMATS,
    *tau_bench.FORMATS,
    *promptfoo.FORMATS,
    *verifiers.FORMATS,
    *lm_eval.FORMATS,
    *deepeval.FORMATS,
    *hal.FORMATS,
    *aider.FORMATS,
    *agent_eval.FORMATS,
    *google_adk.FORMATS,
    *skill_creator.FORMATS,
    *reports.FORMATS,
    *xlsx.FORMATS,
    json_files.JSON_LINES,
    *markdown.FORMATS,
    json_files.JSON_DOCUMENT,
    *text_table.FORMATS,
)


@cache
def known_formats() -> tuple[Format, ...]:
    """Another package cannot take a harness's files from us. The native formats take almost
    anything, so they are last."""
    formats = [*FORMATS, *installed_formats(taken={each.name for each in FORMATS})]
    return tuple(sorted(formats, key=lambda each: each.kind is Kind.NATIVE))


def installed_formats(taken: set[str]) -> Iterator[Format]:
    """A broken package is left out with a warning, so that every other file can still be read."""
    for point in sorted(entry_points(group=GROUP), key=lambda point: point.name):
        try:
            formats = _load(point)
        except Exception as error:
            logger.warning("The reader %r cannot be loaded: %r", point.name, error)
            continue
        for each in formats:
            if each.name in taken:
                logger.warning("The reader %r is left out: its format's name is taken.", point.name)
            else:
                taken.add(each.name)
                yield _guarded(each)


def _load(point: EntryPoint) -> list[Format]:
    found = point.load()
    found = getattr(found, "FORMATS", found)
    formats = list(found) if isinstance(found, list | tuple) else [found]
    if not all(isinstance(each, Format) for each in formats):
        raise TypeError("it should name a Format, a list of them, or a module with FORMATS")
    return formats


def _guarded(theirs: Format) -> Format:
    def recognise(source: Source) -> bool:
        try:
            return theirs.recognise(source)
        except (Refused, Unavailable, Unreadable):
            raise
        except Exception as error:
            # Without the error's own text, which may quote the file.
            logger.warning("The reader %r failed with %s.", theirs.name, type(error).__name__)
            return False

    def read(sources: Sequence[Source], reading: Reading) -> Iterator[Record]:
        """Their records are held to the native format's rules, as ours are by our tests."""

        def rows() -> Iterator[tuple[str, dict[str, Any], int]]:
            for record in theirs.read(sources, reading):
                yield record.place, _as_json(record), len(str(record.answer))

        unscaled = replace(reading, scale=UNIT, columns={})
        return NativeReader(sources[0], unscaled, lambda _: batched(rows(), object_batch)).records()

    return replace(theirs, recognise=recognise, read=read)


def _as_json(record: Record) -> dict[str, Any]:
    row = native_row(record) | {"trace": record.trace}
    if isinstance(row["finished_at"], datetime):
        row["finished_at"] = row["finished_at"].isoformat()
    return row
