"""The evaluation's logs: RUN_ID/MODEL/INSTANCE_ID/, with a report.json if it came to a verdict."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from pydantic import StrictBool, ValidationError

from heldout.formats.format import Format, Kind, unless_half_written, within
from heldout.formats.harnesses.companions import text_beside
from heldout.formats.harnesses.documents import JsonFile
from heldout.formats.harnesses.runs import configuration
from heldout.formats.harnesses.shapes import KEY, Shape
from heldout.formats.harnesses.swe_bench.submissions import finish_submission, run_label
from heldout.formats.json_text import keys_of, sketch
from heldout.formats.reading import Reading
from heldout.formats.records import MAX_KEY_LENGTH, MAX_LABEL_LENGTH, Outcome, Reason, Record
from heldout.formats.sources import Source, Unreadable
from heldout.traces.native import changes_of
from heldout.traces.steps import trace_of

_LOG, _PATCH = "run_instance.log", "patch.diff"
# Folders that people keep the instances in, and that name no model.
_NO_MODEL = {"logs", "eval_logs", "eval_outputs", "reports", "results", "instances"}
_NOT_APPLIED = ">>>>> Patch Apply Failed"


class Report(Shape):
    resolved: StrictBool


def recognise(source: Source) -> bool:
    return _is_report(source) or (bool(source.neighbours) and source.path.name == _LOG)


def _is_report(source: Source) -> bool:
    outline = sketch(source)
    first = keys_of(outline, next(iter(outline))) if keys_of(outline) else set()
    return not first.isdisjoint({"patch_is_None", "patch_exists", "patch_successfully_applied"})


def read(sources: Sequence[Source], reading: Reading) -> Iterator[Record]:
    runs: defaultdict[PurePosixPath, dict[str, Record]] = defaultdict(dict)
    logs: defaultdict[PurePosixPath, dict[str, Source]] = defaultdict(dict)
    # Reports first, since a log alone says only that the evaluation began.
    for source in sorted(sources, key=lambda source: source.path.name == _LOG):
        found = runs[source.path.parent.parent]
        with within(source, reading), unless_half_written(source, reading):
            for task, outcome in _outcomes(source.fresh(), reading):
                if task not in found:
                    found[task] = Record(source.name, task, outcome=outcome, reason=Reason.OTHER)
                    add_trace(found[task], source, ".", reading)
                    logs[source.path.parent.parent][task] = source
    # Its log may have been left out of the archive.
    for source in sources[0].neighbours.values():
        folder, task = source.path.parent.parent, source.path.parent.name
        is_patch = source.path.name == _PATCH and folder in runs and "__" in task
        if is_patch and task not in runs[folder] and len(task) <= MAX_KEY_LENGTH:
            runs[folder][task] = Record(
                source.name, task.strip(), outcome=Outcome.UNGRADED, reason=Reason.OTHER
            )
    for folder, found in runs.items():
        model, run = _model_and_run(folder)
        records = [found[task] for task in sorted(found)]
        for record in records:
            record.configuration = configuration(model)
        label = run or run_label([(record.task, record.outcome) for record in records])
        for task, source in logs[folder].items():
            fail_if_not_applied(found[task], source, ".")
        yield from finish_submission(records, label)


def fail_if_not_applied(record: Record, source: Source, folder: str) -> None:
    """SWE-bench calls a patch that does not apply an error. Only its log tells it from an outage.

    Call this after making the run's label, on which stored attempts' IDs depend.
    """
    is_open = record.outcome is Outcome.UNGRADED and record.reason is Reason.OTHER
    if is_open and _NOT_APPLIED in (text_beside(source, f"{folder}/{_LOG}") or ""):
        record.outcome = Outcome.FAILED


def add_trace(record: Record, source: Source, folder: str, reading: Reading) -> None:
    """The agent's steps are not among the logs, but its patch and the tests' output are."""
    if reading.traces:
        names = (_PATCH, "test_output.txt", _LOG)
        patch, output, log = (text_beside(source, f"{folder}/{name}") for name in names)
        if patch or output or log:
            trace = trace_of([], grader_output=output or log, changes=changes_of(patch, None))
            record.trace = reading.keep(trace)


def _outcomes(source: Source, reading: Reading) -> list[tuple[str, Outcome]]:
    if source.path.name == _LOG:
        outcomes = [(source.path.parent.name, Outcome.UNGRADED)]
    else:
        reports = JsonFile(source, reading, Shape).entries([], Report)
        outcomes = [(task, Outcome(report.resolved)) for task, report in reports]
    try:
        if outcomes:
            return [(KEY.validate_python(task), outcome) for task, outcome in outcomes]
    except ValidationError:
        pass
    raise Unreadable("", "needs an instance ID, and true or false as 'resolved'")


def _model_and_run(folder: PurePosixPath) -> tuple[str, str]:
    if folder.name in _NO_MODEL:
        return "", ""
    model, run = (name[:MAX_LABEL_LENGTH] for name in (folder.name, folder.parent.name))
    return model.replace("__", "/").strip(), run.strip()


# The final report and a submission's results sum these up, and know of empty patches too.
FORMAT = Format(
    "swebench-logs",
    "SWE-bench evaluation logs",
    recognise,
    read,
    Kind.RUN_FOLDER,
    is_last_resort=True,
)
