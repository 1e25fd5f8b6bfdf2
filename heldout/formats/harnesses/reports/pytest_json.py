"""What the pytest-json-report plugin writes."""

from collections import Counter
from typing import Annotated

from pydantic import Field

from heldout.formats.harnesses.documents import JsonFile
from heldout.formats.harnesses.reports.counts import Counts, report_format
from heldout.formats.harnesses.shapes import Amount, Label, Shape, Text
from heldout.formats.json_text import keys_of, sketch
from heldout.formats.reading import Reading
from heldout.formats.records import MAX_MEASURE, Status
from heldout.formats.sources import Source

_STATUSES = {
    # The plugin leaves "rerun" on a test that passed at a later try.
    **dict.fromkeys(("passed", "xpassed", "rerun", "subtests passed"), Status.PASSED),
    **dict.fromkeys(("failed", "error", "subtests failed"), Status.FAILED),
    **dict.fromkeys(("skipped", "xfailed", "subtests skipped"), Status.SKIPPED),
}
_NOT_OUTCOMES = {"total", "collected", "deselected"}
_ALL_PASSED, _SOME_FAILED = 0, 1


class Case(Shape):
    nodeid: Text = None
    outcome: str


class Collector(Shape):
    outcome: Label = None


class Report(Shape):
    created: Amount = None
    duration: Amount = None
    exitcode: int
    summary: dict[str, Annotated[int, Field(ge=0, le=MAX_MEASURE)]]
    collectors: list[Collector] = []


def recognise(source: Source) -> bool:
    keys = keys_of(sketch(source))
    return "exitcode" in keys and "attempts" not in keys and bool(keys & {"summary", "created"})


def count(source: Source, reading: Reading) -> Counts:
    counts, document = Counts(), JsonFile(source, reading, Report)
    listed = Counter[str]()
    for _, case in document.rows(["tests"], Case, "test"):
        listed[case.outcome[:20]] += 1
        if reading.tests is not None and case.outcome in _STATUSES:
            reading.tests.append((case.nodeid or "", _STATUSES[case.outcome]))
    report = document.header
    for outcome, number in (listed or report.summary).items():
        if outcome in _STATUSES:
            counts.tests[_STATUSES[outcome]] += number
        elif outcome not in _NOT_OUTCOMES:
            cause = "has an outcome that is none of pytest's own"
            reading.faults.add("tests" if listed else "summary", "", cause)
    counts.mark(report.created, report.duration)
    ordinary = (_ALL_PASSED, _SOME_FAILED) if counts.tests[Status.FAILED] else (_ALL_PASSED,)
    uncollected = any(collector.outcome == "failed" for collector in report.collectors)
    counts.interrupted = uncollected or report.exitcode not in ordinary
    return counts


FORMAT = report_format("pytest-json", "pytest-json-report", recognise, count)
