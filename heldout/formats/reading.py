"""One pass over an artifact: the user's options in, faults and warnings out."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from heldout.faults import Code, Faults, Refused
from heldout.formats.records import Record, Status
from heldout.formats.scales import UNIT, Scale
from heldout.limits import Limits
from heldout.traces.model import Trace
from heldout.traces.spool import Spooled, TraceSpool

# Called now and then with the work done and the work in all, in any one unit.
Progress = Callable[[int, int], None]
MOST_WARNINGS = 100


def no_progress(done: int, total: int) -> None:
    """For callers with nobody watching."""


@dataclass
class Reading:
    # What messages call the artifact: its name as the user knows it.
    name: str
    # The task of a report that names none.
    task: str = ""
    scorer: str = ""
    # The suite's task keys, for formats that list only some of their results.
    roster: Collection[str] | None = None
    limits: Limits = field(default_factory=Limits.from_environment)
    progress: Progress = no_progress
    # Whether the calibration logs of `heldout run` are wanted, in place of its attempts.
    calibration: bool = False
    # Whether transcripts are read for their final answers, which is slower; and where to keep them.
    transcripts: bool = False
    traces: TraceSpool | None = None
    # Picks tasks by their keys, where only some are wanted. A reader may then pass over the rest.
    only: Callable[[str], bool] | None = None
    # Where to keep each test of a report, if they are wanted: its name and its status.
    tests: list[tuple[str, Status]] | None = None

    format: str = ""
    faults: Faults = field(default_factory=Faults)
    warnings: list[str] = field(default_factory=list)

    scale: Scale = UNIT
    # The user's choice of a table's columns, by field.
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Whether to yield the attempts that others replace. An upload that is stored may count them.
    with_replaced: bool = False
    # Whether it was published already, so that what an earlier release chose for it stands.
    is_published: bool = False

    @property
    def scorers(self) -> list[str]:
        """The names that `scorer` gives, the most wanted first. Commas may part several."""
        names = (self.scorer, *map(str.strip, self.scorer.split(",")))
        return list(dict.fromkeys(filter(None, names)))

    def of_member(self, name: str) -> "Reading":
        return replace(self, faults=self.faults.within(name))

    def afresh(self) -> "Reading":
        """For another pass with the same options, which reports and keeps nothing."""
        quiet = replace(self, faults=Faults(), warnings=[], progress=no_progress)
        return replace(quiet, transcripts=False, traces=None)

    def wants(self, task: str) -> bool:
        return self.only is None or self.only(task)

    def attach(self, record: Record, make: Callable[..., Trace | None], *given: object) -> None:
        """Gives the record the trace `make(*given)`, which is made only if it is wanted."""
        if self.wants(record.task) and (trace := make(*given)):
            record.final_answer = trace["answer"]
            record.trace = self.keep(trace)

    def keep(self, trace: Trace | None) -> Spooled | None:
        return self.traces.add(trace) if self.traces and trace else None

    def warn(self, warning: str) -> None:
        if len(self.warnings) < MOST_WARNINGS and warning not in self.warnings:
            self.warnings.append(warning)

    def limit_attempts(self, count: int) -> None:
        if count > self.limits.attempts:
            limit = self.limits.describe("attempts")
            raise Refused(f"{self.name} has more attempts than {limit}.", code=Code.PAST_LIMIT)
