"""What the runner reports while it works. Each event is a plain value, passed to a callback.

Events name tasks and quote errors, so they are as private as the suite. Builds run in threads,
so the callback may be called from several at once.
"""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Notice:
    """A sentence for whoever watches, such as how many attempts the folder already holds."""

    text: str
    is_warning: bool = False


@dataclass(frozen=True)
class BuildStarted:
    """An environment is not in the cache."""

    # Such as "task 'fix-slugify'".
    name: str


@dataclass(frozen=True)
class BuildContinues:
    """Comes every five seconds, for each build that is under way."""

    name: str
    # Since this batch of builds began, as a multiple of five.
    seconds: int
    last_line: str


@dataclass(frozen=True)
class BuildEnded:
    """It has succeeded."""

    name: str
    seconds: float


@dataclass(frozen=True)
class Progress:
    """How far one job has come. Attempts and dollars of earlier runs into its folder count too."""

    # A profile's ID, or a calibration check such as "reference".
    job: str
    total: int
    passed: int
    failed: int
    ungraded: int
    spent: float

    @property
    def done(self) -> int:
        return self.passed + self.failed + self.ungraded


@dataclass(frozen=True)
class JobsStarted:
    """A pass begins: calibration, the profiles' attempts, or a retry of the ungraded ones."""

    jobs: tuple[Progress, ...]
    is_calibration: bool


@dataclass(frozen=True)
class MoneySpent:
    """A model call with a price has ended."""

    progress: Progress


@dataclass(frozen=True)
class AttemptEnded:
    task: str
    # From 1.
    repeat: int
    # "passed", "failed" or "ungraded".
    outcome: str
    progress: Progress


@dataclass(frozen=True)
class JobsEnded:
    """The pass is over, even if it was stopped."""


Event = (
    Notice
    | BuildStarted
    | BuildContinues
    | BuildEnded
    | JobsStarted
    | MoneySpent
    | AttemptEnded
    | JobsEnded
)
OnEvent = Callable[[Event], None]


def ignore(event: Event) -> None:
    """The callback of a caller who wants no events."""
