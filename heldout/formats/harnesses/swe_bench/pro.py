"""SWE-bench Pro's eval_results.json: true or false for each instance, and nothing else."""

import re
from collections.abc import Iterator

from pydantic import StrictBool, TypeAdapter, ValidationError

from heldout.formats.format import Format, one_by_one
from heldout.formats.harnesses.shapes import Key
from heldout.formats.harnesses.swe_bench.submissions import finish_submission, run_label
from heldout.formats.json_text import JsonCursor, keys_of, sketch
from heldout.formats.reading import Reading
from heldout.formats.records import Outcome, Reason, Record
from heldout.formats.sources import Source

_OUTCOMES = {True: Outcome.PASSED, False: Outcome.FAILED, None: Outcome.UNGRADED}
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
    cursor = JsonCursor(source, reading.limits, plain=True)
    instance: TypeAdapter[tuple[str, bool | None]] = TypeAdapter(tuple[Key, StrictBool | None])
    found = {}
    for number, key in enumerate(cursor.members(), 1):
        reading.limit_attempts(number)
        place = f"instance {number}"
        try:
            task, resolved = instance.validate_python((key, cursor.value()[0]))
        except ValidationError:
            reading.faults.add(place, "", "needs an instance ID, and true or false")
        else:
            found[task] = Record(place, task, outcome=_OUTCOMES[resolved], reason=Reason.OTHER)
    cursor.finish()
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
