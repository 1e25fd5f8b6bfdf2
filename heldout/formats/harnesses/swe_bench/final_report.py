"""The report that SWE-bench's evaluation writes at its end, as MODEL.RUN_ID.json."""

import re
from collections.abc import Iterator

from heldout.faults import counted, quoted
from heldout.formats.format import Format, one_by_one
from heldout.formats.harnesses.documents import load
from heldout.formats.harnesses.runs import compare_headline, configuration
from heldout.formats.harnesses.shapes import Count, Key, Shape
from heldout.formats.harnesses.swe_bench.logs import add_trace, fail_if_not_applied
from heldout.formats.harnesses.swe_bench.submissions import finish_submission, run_label
from heldout.formats.json_text import keys_of, sketch
from heldout.formats.reading import Reading
from heldout.formats.records import MAX_LABEL_LENGTH, Configuration, Outcome, Reason, Record
from heldout.formats.run_labels import without_copy_mark
from heldout.formats.sources import Source

_KEYS = {"total_instances", "submitted_instances", "completed_instances", "completed_ids"}
_LISTS = {
    "resolved_ids": Outcome.PASSED,
    "unresolved_ids": Outcome.FAILED,
    "empty_patch_ids": Outcome.FAILED,
    "error_ids": Outcome.UNGRADED,
    # sb-cli's, of evaluations that broke or have not ended.
    "failed_ids": Outcome.UNGRADED,
    "pending_ids": Outcome.UNGRADED,
}
_CLOUD_LISTS = ("failed_ids", "pending_ids")
# sb-cli's name for its report, SUBSET__SPLIT__RUN_ID, has no model.
_CLOUD_NAME = re.compile(r"(Subset\.\w+?|swe-bench[\w-]*?)__(dev|test)__")
# A dot between two digits belongs to a version.
_SEPARATOR = re.compile(r"(?<![0-9])\.|\.(?![0-9])")


class Report(Shape):
    total_instances: Count = None
    resolved_ids: list[Key]
    unresolved_ids: list[Key]
    empty_patch_ids: list[Key] = []
    error_ids: list[Key] = []
    failed_ids: list[Key] = []
    pending_ids: list[Key] = []
    infra_failure_ids: list[Key] = []


def recognise(source: Source) -> bool:
    keys = keys_of(sketch(source))
    marks = keys & _KEYS
    return "attempts" not in keys and len(marks) + ("resolved_ids" in keys) > 1


def read(source: Source, reading: Reading) -> Iterator[Record]:
    report = load(source, Report)
    model, run = _model_and_run(source)
    described, broken = configuration(model), {*report.infra_failure_ids, *report.failed_ids}
    if _CLOUD_NAME.match(source.path.name):
        described = Configuration(former_name=described.name)
    if report.pending_ids:
        pending = counted(len(report.pending_ids), "instance")
        reading.warn(f"The report was fetched with {pending} still to evaluate. Fetch it again.")
    found: dict[str, Record] = {}
    for name, outcome in _LISTS.items():
        for task in getattr(report, name):
            reason = Reason.INFRASTRUCTURE if task in broken else Reason.OTHER
            first = found.setdefault(task, Record(name, task, described, outcome, reason=reason))
            if first.outcome is Outcome.PASSED and outcome is Outcome.FAILED:
                reading.faults.add(name, "", f"{quoted(task)} is also in {first.place}")
    records = [found[task] for task in sorted(found)]
    # A stored attempt's ID depends on this label, which has never covered sb-cli's lists.
    label = run_label([(r.task, r.outcome) for r in records if r.place not in _CLOUD_LISTS])
    logs = f"logs/run_evaluation/{run}/{model.replace('/', '__')}"
    for record in records:
        add_trace(record, source, f"{logs}/{record.task}", reading)
        fail_if_not_applied(record, source, f"{logs}/{record.task}")
    _compare(records, report.total_instances or 0, reading)
    return finish_submission(records, run or label, model)


def _model_and_run(source: Source) -> tuple[str, str]:
    """Only the file's name has them. Where it cannot be split for sure, it all names the model."""
    name = "".join(filter(str.isprintable, source.path.name))
    stem = without_copy_mark(name.removesuffix(".json"))[:MAX_LABEL_LENGTH]
    if not name.endswith(".json") or "." not in stem:
        return "", ""
    parts = _SEPARATOR.split(stem)
    model, run = parts if len(parts) == 2 else (stem, "")
    return model.replace("__", "/").strip(), run.strip()


def _compare(records: list[Record], total: int, reading: Reading) -> None:
    ungraded = sum(record.outcome is Outcome.UNGRADED for record in records)
    left_out = {"ended in an error": ungraded, "had no evaluation": total - len(records)}
    causes = [f"{count:,} that {what}" for what, count in left_out.items() if count > 0]
    if causes and total >= len(records):
        passed = sum(record.outcome is Outcome.PASSED for record in records)
        why = f"its total of {counted(total, 'instance')} includes {' and '.join(causes)}"
        compare_headline(reading, records, passed / total, why)


def _stands_alone(source: Source) -> bool:
    """HAL saves the report beside its upload, which has the same attempts."""
    stem = source.path.name.removesuffix(".gz").removesuffix(".json")
    return not any(source.beside(f"{stem}_UPLOAD.json{suffix}") for suffix in ("", ".gz"))


FORMAT = Format(
    "swebench-report", "SWE-bench final report", recognise, one_by_one(read), is_meant=_stands_alone
)
