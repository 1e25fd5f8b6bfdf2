"""From a report's tests to its attempt."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator

from pydantic import ValidationError

from heldout.formats.format import Format, Kind, one_by_one, unless_half_written
from heldout.formats.harnesses.runs import attempt_id
from heldout.formats.harnesses.shapes import KEY
from heldout.formats.reading import Reading
from heldout.formats.records import MAX_KEY_LENGTH, Outcome, Reason, Record, Status
from heldout.formats.sources import Source, Unreadable


class Counts:
    def __init__(self) -> None:
        self.tests: Counter[Status] = Counter()
        # The runner met a fault outside any test, so there may be tests that never ran.
        self.interrupted = False
        # Those of `tests` that are no tests, but stand for such a fault.
        self.stand_ins: Counter[Status] = Counter()
        self._marks = hashlib.sha256()

    def mark(self, *details: object) -> None:
        """Takes in what tells this run from another of the same tests, such as its timings."""
        self._marks.update(ascii(details).encode())

    def record(self, task: str) -> Record:
        passed, failed = self.tests[Status.PASSED], self.tests[Status.FAILED]
        identity = [task, passed, failed, self.interrupted, self._marks.hexdigest()]
        record = Record("report", task, id=attempt_id(*identity))
        passed, failed = (
            passed - self.stand_ins[Status.PASSED],
            failed - self.stand_ins[Status.FAILED],
        )
        interrupted = self.interrupted or bool(self.stand_ins)
        if failed or (passed and not interrupted):
            record.score = passed / (passed + failed)
            record.outcome = Outcome.FAILED if interrupted else None
        else:
            record.outcome, record.reason = Outcome.UNGRADED, Reason.GRADER
        return record


def report_format(
    name: str,
    title: str,
    recognise: Callable[[Source], bool],
    count: Callable[[Source, Reading], Counts],
) -> Format:
    def read(source: Source, reading: Reading) -> Iterator[Record]:
        with unless_half_written(source, reading):
            yield count(source, reading).record(_task(source, reading))

    return Format(name, title, recognise, one_by_one(read), Kind.REPORT)


def _task(source: Source, reading: Reading) -> str:
    task = reading.task or (source.path.parent.name if source.neighbours else "")
    if not task:
        advice = "give --task, or send it in a folder that is named after the task"
        raise Unreadable("", f"is a test report, which names no task; {advice}")
    try:
        return KEY.validate_python(task)
    except ValidationError:
        raise Unreadable(
            "", f"should be text of 1 to {MAX_KEY_LENGTH} characters", "task"
        ) from None
