"""What `rspec --format json` writes."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, NonNegativeInt

from heldout.formats.harnesses.documents import JsonFile
from heldout.formats.harnesses.reports.counts import Counts, report_format
from heldout.formats.harnesses.shapes import Amount, Label, Shape, Text
from heldout.formats.json_text import keys_of, sketch
from heldout.formats.reading import Reading
from heldout.formats.records import Status
from heldout.formats.sources import Source

_STATUSES = {"passed": Status.PASSED, "failed": Status.FAILED, "pending": Status.SKIPPED}


class Example(Shape):
    id: Label = None
    full_description: Text = None
    # Empty for an example that ended the process.
    status: Annotated[
        Literal["passed", "failed", "pending"] | None, BeforeValidator(lambda given: given or None)
    ]
    run_time: Amount = None


class Summary(Shape):
    duration: Amount = None
    failure_count: NonNegativeInt = 0
    errors_outside_of_examples_count: NonNegativeInt = 0


class Report(Shape):
    summary: Summary


def recognise(source: Source) -> bool:
    outline = sketch(source)
    keys = keys_of(outline)
    has_example = "full_description" in keys_of(outline, "examples", 0)
    return "attempts" not in keys and (has_example or {"examples", "summary_line"} <= keys)


def count(source: Source, reading: Reading) -> Counts:
    counts, document = Counts(), JsonFile(source, reading, Report)
    for _, example in document.rows(["examples"], Example, "example"):
        if example.status:
            counts.tests[_STATUSES[example.status]] += 1
            if reading.tests is not None:
                name = example.full_description or example.id or ""
                reading.tests.append((name, _STATUSES[example.status]))
        else:
            counts.interrupted = True
        counts.mark(example.id, example.status, example.run_time)
    summary = document.header.summary
    counts.mark(summary.duration)
    unlisted_failures = summary.failure_count > counts.tests[Status.FAILED]
    counts.interrupted |= unlisted_failures or summary.errors_outside_of_examples_count > 0
    return counts


FORMAT = report_format("rspec-json", "RSpec JSON", recognise, count)
