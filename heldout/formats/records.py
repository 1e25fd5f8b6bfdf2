"""What every reader yields. Its fields are the allow-list: a reader drops all else."""

from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import Any, NamedTuple


class Term(IntEnum):
    """A word of a fixed vocabulary. Its number is stored, so numbers never change meaning."""

    @property
    def word(self) -> str:
        return self.name.lower()


class Outcome(Term):
    FAILED = 0
    PASSED = 1
    UNGRADED = 2


class Reason(Term):
    """Why an attempt is ungraded."""

    BUDGET = 1
    PROVIDER = 2
    INFRASTRUCTURE = 3
    GRADER = 4
    OTHER = 5


class Cause(Term):
    """Why an attempt failed."""

    WRONG_RESULT = 1
    STALE_KNOWLEDGE = 2
    ASKED_FIRST = 3
    TIMEOUT = 4
    TOOL_USE = 5
    GRADER_MISMATCH = 6
    OTHER = 7
    CHEATED = 8


# The causes that an owner adds to a suite are numbered from here. No file can give one.
FIRST_OWN_CAUSE = 100


class Configuration(NamedTuple):
    """A configuration as an artifact describes it. An empty field is not recorded."""

    # Unique within the artifact: a profile ID, or what `--map` maps to one.
    name: str = ""
    model: str = ""
    provider: str = ""
    harness: str = ""
    harness_version: str = ""
    # A short hash of whatever else tells the artifact's configurations apart.
    variant: str = ""
    # Of the profile that `heldout run` ran.
    fingerprint: str = ""
    # Its name in the first release, where that differs. Mappings and profiles may still use it.
    former_name: str = ""

    @property
    def names(self) -> tuple[str, ...]:
        """Those that it answers to, the most exact first."""
        if not self.former_name:
            return (self.name,)
        if self.name.startswith(self.former_name):
            return self.name, self.former_name
        return self.former_name, self.name

    @property
    def described_name(self) -> str:
        """Such as "heron via loom 1.4 (acme)"."""
        driver = f"{self.harness} {self.harness_version}".strip()
        name = " via ".join(filter(None, (self.model, driver)))
        return f"{name} ({self.provider})" if name and self.provider else name or self.provider


# Raised when `heldout run` changes how agents run, or how they are timed or graded, so that
# attempts from before and after do not compare. The first logs have no number, and count as 1.
CONDITIONS = 2

MAX_KEY_LENGTH = 500
MAX_LABEL_LENGTH = 200
# Counts stay exact as floats and their sums fit a 64-bit column.
MAX_MEASURE = 10**12
MAX_ATTEMPT_NUMBER = 10**9


@dataclass(slots=True)
class Record:
    """One attempt. None and "" mean not recorded, never zero.

    Readers guarantee that texts hold no NUL or lone surrogate and keep to the lengths above, and
    that numbers are finite, not negative and within the bounds above.
    """

    # Where a message should send the user: "row 7", or a member's name.
    place: str
    task: str
    configuration: Configuration = Configuration()  # noqa: RUF009 (a tuple)
    outcome: Outcome | None = None
    score: float | None = None
    answer: str | None = None
    reason: Reason | None = None
    cause: Cause | None = None
    summary_true: bool | None = None
    id: str | None = None
    run: str = ""
    attempt: int | None = None
    # Input includes cache reads and writes. Total is input plus output, or given alone.
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    total_tokens: int | None = None
    wall_seconds: float | None = None
    cost_usd: float | None = None
    turns: int | None = None
    tool_calls: int | None = None
    # Seconds since 1970, UTC.
    finished_at: float | None = None
    # Of the task's files and services, as `heldout run` found them.
    task_digest: str | None = None
    # The agent's last reply, beside a harness's own verdict. It is graded only where the suite has
    # answers and that verdict cannot be taken.
    final_answer: str | None = None
    # Where `Reading.traces` keeps the trace, if that is set. Another package's reader puts the
    # native field's value here.
    trace: Any = None
    cache_write_tokens: int | None = None
    # The ID under which the first release stored it, where that differs.
    former_id: str | None = None
    # Private: the category that the file gives its task.
    category: str | None = None
    # From `heldout run`: a hash of the agent's own code, and that release's `CONDITIONS`.
    agent_digest: str | None = None
    runner_conditions: int | None = None

    def outcome_at(self, pass_threshold: float) -> Outcome | None:
        """The stated outcome, else the one that the score implies. None: only an answer."""
        if self.outcome is not None or self.score is None:
            return self.outcome
        return Outcome.PASSED if self.score >= pass_threshold - 1e-9 else Outcome.FAILED


def by_total(
    sent: int, written: int, total: int, *, cache: int, thinking: int
) -> tuple[int, int] | None:
    """Input and output as a record counts them, if some reading adds up to the provider's total."""
    for more_sent, more_written in ((0, 0), (cache, 0), (0, thinking), (cache, thinking)):
        if sent + more_sent + written + more_written == total:
            return sent + more_sent, written + more_written
    return None


class Status(Enum):
    """Of one test in a test runner's report."""

    PASSED = auto()
    FAILED = auto()
    SKIPPED = auto()


# What a run shows of the stale check at a task that has no trap, and so no stale solution.
NOT_NEEDED = "not needed"
