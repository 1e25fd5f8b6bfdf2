"""SWE-bench Pro's eval_results.json: true or false for each instance, and nothing else."""

import re
from collections.abc import Iterator

from pydantic import StrictBool

from heldout.formats.format import Format, one_by_one
from heldout.formats.harnesses.runs import OUTCOMES
from heldout.formats.harnesses.swe_bench.submissions import finish_submission, instances, run_label
from heldout.formats.json_text import keys_of, sketch
from heldout.formats.reading import Reading
from heldout.formats.records import Reason, Record
from heldout.formats.sources import Source

_LIKE_AN_ID = re.compile(r"__|\d|^instance_")


def recognise(source: Source) -> bool:
    """A file of settings may be such a map too."""
    outline = sketch(source)
    values = list(outline.values()) if keys_of(outline) else []
    if {*map(type, values)} - {type(None)} != {bool}:
        return False
    return "eval_results" in source.path.name or all(map(_LIKE_AN_ID.search, outline))


def is_meant(source: Source) -> bool:
    return "eval_results" in source.path.name or all("__" in key for key in sketch(source))


def read(source: Source, reading: Reading) -> Iterator[Record]:
    found = {
        task: Record(place, task, outcome=OUTCOMES[resolved], reason=Reason.OTHER)
        for place, task, resolved in instances(source, reading, StrictBool | None, "true or false")
    }
    label = run_label(sorted((task, record.outcome) for task, record in found.items()))
    return finish_submission(list(found.values()), label)


FORMAT = Format(
    "swebench-pro",
    "SWE-bench Pro",
    recognise,
    one_by_one(read),
    is_meant=is_meant,
    is_last_resort=True,
)
