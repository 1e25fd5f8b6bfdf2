"""A submission to SWE-bench's experiments repository, which does not list ordinary failures."""

from collections.abc import Iterator

from heldout.faults import counted
from heldout.formats.format import Format, Kind, NeedsRoster, one_by_one
from heldout.formats.harnesses.companions import companion
from heldout.formats.harnesses.documents import load
from heldout.formats.harnesses.runs import compare_headline
from heldout.formats.harnesses.shapes import Key, Shape
from heldout.formats.harnesses.swe_bench import submissions
from heldout.formats.harnesses.swe_bench.submissions import finish_submission, run_label
from heldout.formats.json_text import keys_of, sketch
from heldout.formats.reading import Reading
from heldout.formats.records import Outcome, Reason, Record
from heldout.formats.sources import Source

_RESULTS = "results/results.json"
# The roster is private, so this place is the same for every task that comes from it.
_UNLISTED = "an unlisted task"
# The lists overlap. The first that has an instance decides.
_LISTS = {
    "resolved": (Outcome.PASSED, None),
    "install_fail": (Outcome.UNGRADED, Reason.INFRASTRUCTURE),
    "reset_failed": (Outcome.UNGRADED, Reason.INFRASTRUCTURE),
    "test_errored": (Outcome.UNGRADED, Reason.GRADER),
    "test_timeout": (Outcome.UNGRADED, Reason.GRADER),
    "no_logs": (Outcome.UNGRADED, Reason.GRADER),
    "no_generation": (Outcome.FAILED, None),
}


class Results(Shape):
    resolved: list[Key]
    install_fail: list[Key] = []
    reset_failed: list[Key] = []
    test_errored: list[Key] = []
    test_timeout: list[Key] = []
    no_logs: list[Key] = []
    no_generation: list[Key] = []


def _results_of(source: Source) -> Source:
    """The metadata stands for its submission, so that logs and trajectories are left unread."""
    return (source.path.name in submissions.NAMES and companion(source, _RESULTS)) or source


def recognise(source: Source) -> bool:
    outline = sketch(_results_of(source))
    keys = keys_of(outline)
    marks = keys & {"no_generation", "no_logs"}
    return "attempts" not in keys and any(isinstance(outline[key], list) for key in marks)


def read(source: Source, reading: Reading) -> Iterator[Record]:
    results = load(_results_of(source), Results)
    if reading.roster is None:
        raise NeedsRoster(
            f"{reading.name} is a SWE-bench experiments submission, which does not list its failed "
            "tasks. Give the suite's manifest with --suite-file, or upload it to an existing suite."
        )
    described = submissions.described_beside(source, ".", "..")
    found: dict[str, Record] = {}
    for name, (outcome, reason) in _LISTS.items():
        for task in sorted(getattr(results, name)):
            found.setdefault(task, Record(name, task, described, outcome, reason=reason))
    run = run_label([(task, record.outcome) for task, record in found.items()])
    unlisted = (task for task in reading.roster if task not in found)
    records = [
        *found.values(),
        *(Record(_UNLISTED, t, described, Outcome.FAILED) for t in unlisted),
    ]
    if ungraded := sum(record.outcome is Outcome.UNGRADED for record in records):
        why = f"it counts {counted(ungraded, 'ungraded instance')} as failed"
        compare_headline(reading, records, len(set(results.resolved)) / len(records), why)
    return finish_submission(records, run)


FORMAT = Format(
    "swebench-experiments",
    "SWE-bench experiments submission",
    recognise,
    one_by_one(read),
    Kind.RUN_FOLDER,
    companions=(_RESULTS, f"{_RESULTS}.gz"),
)
