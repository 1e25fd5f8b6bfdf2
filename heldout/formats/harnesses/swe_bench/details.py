"""SWE-bench's per-instance details: the website's leaderboards.json, or one submission's map."""

from collections import Counter
from collections.abc import Iterator

from pydantic import Field, StrictBool

from heldout.faults import counted
from heldout.formats.format import Format, one_by_one
from heldout.formats.harnesses.documents import JsonFile
from heldout.formats.harnesses.runs import OUTCOMES, compare_headline, configuration
from heldout.formats.harnesses.shapes import Amount, Count, Key, Label, Maybe, Shape
from heldout.formats.harnesses.swe_bench import submissions
from heldout.formats.harnesses.swe_bench.submissions import finish_submission, run_label
from heldout.formats.json_text import keys_of, sketch
from heldout.formats.reading import Reading
from heldout.formats.records import Configuration, Outcome, Reason, Record
from heldout.formats.sources import Source

_MODEL_TAG = "Model:"


class Detail(Shape):
    resolved: StrictBool | None
    cost: Amount = None
    api_calls: Count = None


class Entry(Shape):
    folder: Label = None
    name: Label = None
    tags: Maybe[list[Label]] = None
    version: Label = Field(None, alias="mini-swe-agent_version")
    # A percentage.
    resolved: Amount = None
    per_instance_details: dict[Key, Detail] | None = None

    def described(self, variant: object = None) -> Configuration:
        tags = [tag for tag in self.tags or () if tag and tag.startswith(_MODEL_TAG)]
        model = submissions.model_name(tag.removeprefix(_MODEL_TAG).strip() for tag in tags)
        if self.version:
            return configuration(model or self.name, "mini-SWE-agent", self.version, None, variant)
        return configuration(model, self.name, variant=variant)


class Board(Shape):
    results: list[Entry]


def _is_website(source: Source) -> bool:
    return bool(keys_of(sketch(source), "leaderboards", 0) & {"name", "results"})


def recognise(source: Source) -> bool:
    outline = sketch(source)
    keys = keys_of(outline)
    if not keys or "attempts" in keys:
        return False
    # An instance's report in a submission's logs has `resolved` too, but no usage.
    first = keys_of(outline, next(iter(outline)))
    is_map = "resolved" in first and not first.isdisjoint({"cost", "api_calls"})
    return _is_website(source) or (is_map and first.isdisjoint({"per_instance_details", "folder"}))


def read(source: Source, reading: Reading) -> Iterator[Record]:
    return _read_website(source, reading) if _is_website(source) else _read_map(source, reading)


def _read_website(source: Source, reading: Reading) -> Iterator[Record]:
    entries = list(_distinct_entries(source, reading))
    namesakes = Counter(entry.described() for _, entry in entries)
    for place, entry in entries:
        shared = namesakes[entry.described()] > 1
        described = entry.described(variant=[entry.folder, entry.name] if shared else None)
        details = entry.per_instance_details or {}
        records = [_record(place, task, detail, described) for task, detail in details.items()]
        if entry.resolved is not None:
            passed = sum(record.outcome is Outcome.PASSED for record in records)
            graded = sum(record.outcome is not Outcome.UNGRADED for record in records)
            why = f"its own details mark {passed:,} of {counted(graded, 'instance')} as resolved"
            compare_headline(reading, records, entry.resolved / 100, why)
        yield from finish_submission(records, entry.folder or _label(records))


def _distinct_entries(source: Source, reading: Reading) -> Iterator[tuple[str, Entry]]:
    """Those that have details, once each: an entry may stand on several boards."""
    seen: set[str] = set()
    without_details = attempts = 0
    for place, board in JsonFile(source, reading, Shape).rows(["leaderboards"], Board, "board"):
        for number, entry in enumerate(board.results, 1):
            details = entry.per_instance_details or {}
            outcomes = {task: detail.resolved for task, detail in details.items()}
            mark = run_label([entry.folder or entry.name, outcomes])
            without_details += not details
            if details and mark not in seen:
                seen.add(mark)
                attempts += len(details)
                reading.limit_attempts(attempts)
                yield f"{place}, entry {number}", entry
    if without_details:
        reading.warn(f"Skipped {counted(without_details, 'result')} without per-instance details.")


def _read_map(source: Source, reading: Reading) -> Iterator[Record]:
    described = submissions.described_beside(source, ".")
    found = submissions.instances(source, reading, Detail, "true or false as 'resolved'")
    records = [_record(place, task, detail, described) for place, task, detail in found]
    return finish_submission(records, _label(records))


def _label(records: list[Record]) -> str:
    return run_label(sorted(repr((r.task, r.outcome, r.cost_usd, r.turns)) for r in records))


def _record(place: str, task: str, detail: Detail, described: Configuration) -> Record:
    return Record(
        place,
        task,
        described,
        OUTCOMES[detail.resolved],
        reason=Reason.OTHER,
        cost_usd=detail.cost,
        turns=detail.api_calls,
    )


FORMAT = Format(
    "swebench-per-instance",
    "SWE-bench per-instance details",
    recognise,
    one_by_one(read),
    companions=submissions.NAMES,
)
