"""A job is one profile, or one calibration check, at some tasks. It becomes one Inspect task."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from heldout.running.bookkeeping.output_folder import JobHistory, LoggedAttempt, Slot
from heldout.running.events import Progress
from heldout.suites.folder import RunnableTask


@dataclass
class Job:
    name: str
    # What the log says of itself.
    note: dict[str, Any]
    tasks: list[RunnableTask]
    history: JobHistory
    repeats: int = 1
    budget: float | None = None
    # What this pass has yet to do.
    waiting: set[Slot] = field(default_factory=set)
    # Why no more of its attempts start.
    stopped: str | None = None

    def stop(self, why: str) -> None:
        self.stopped = self.stopped or why
        self.waiting.clear()

    @property
    def slots(self) -> list[Slot]:
        return [(task.key, repeat + 1) for task in self.tasks for repeat in range(self.repeats)]

    @property
    def attempts(self) -> dict[Slot, LoggedAttempt]:
        held = self.history.attempts
        return {slot: held[slot] for slot in self.slots if slot in held}

    @property
    def out_of_budget(self) -> bool:
        return self.budget is not None and self.history.spent >= self.budget

    def progress(self, outcomes: Counter[str]) -> Progress:
        counts = outcomes["passed"], outcomes["failed"], outcomes["ungraded"]
        return Progress(self.name, len(self.tasks) * self.repeats, *counts, self.history.spent)

    def missing(self) -> set[Slot]:
        """An ungraded attempt is tried again, if there is money for it."""
        if self.stopped:
            return set()
        held = self.history.attempts
        return {
            slot
            for slot in self.slots
            if slot not in held or not (held[slot].is_final or self.out_of_budget)
        }
