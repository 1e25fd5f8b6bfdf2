"""A job is one profile, or one calibration check, at some tasks. It becomes one Inspect task."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from inspect_ai.util import EarlyStop

from heldout.running.history import cleaned_histories
from heldout.running.output import Logged, Series, Slot
from heldout.running.sandboxes import SandboxChoice
from heldout.running.standards import Standard
from heldout.suites.folder import RunnableTask, SuiteFolder


@dataclass(frozen=True)
class RunPlace:
    """What a command runs on."""

    suite: SuiteFolder
    tasks: list[RunnableTask]
    sandbox: SandboxChoice
    parallel: int
    # Gone when the command ends.
    scratch: Path
    # By key, for each task with a test.sh, once it has calibrated.
    standards: dict[str, Standard] = field(default_factory=dict)
    _histories: dict[str, dict[str, Path]] = field(default_factory=dict)

    def histories(self, task: RunnableTask) -> dict[str, Path]:
        """What stands in for each `.git` of the task's workspace, by its path there."""
        if task.key not in self._histories:
            environment = None if task.spec.whole_history else task.part("environment")
            folder = self.scratch / f"history-{len(self._histories)}"
            self._histories[task.key] = cleaned_histories(environment, folder)
        return self._histories[task.key]


@dataclass
class Job:
    name: str
    # What the log says of itself.
    note: dict[str, Any]
    tasks: list[RunnableTask]
    series: Series
    repeats: int = 1
    budget: float | None = None
    # What this pass has yet to do.
    waiting: set[Slot] = field(default_factory=set)

    @property
    def slots(self) -> list[Slot]:
        return [(task.key, repeat + 1) for task in self.tasks for repeat in range(self.repeats)]

    @property
    def attempts(self) -> dict[Slot, Logged]:
        held = self.series.attempts
        return {slot: held[slot] for slot in self.slots if slot in held}

    @property
    def out_of_budget(self) -> bool:
        return self.budget is not None and self.series.spent >= self.budget

    def missing(self) -> set[Slot]:
        """An ungraded attempt is tried again, if there is money for it."""
        held = self.series.attempts
        return {
            slot
            for slot in self.slots
            if slot not in held or not (held[slot].is_final or self.out_of_budget)
        }


@dataclass
class BudgetWatch:
    job: Job
    # Whether the attempt was refused a model call for lack of budget.
    refused: bool = False


# Set while an agent works. A borrowed scorer's own model calls are never stopped.
BUDGET_WATCH: ContextVar[BudgetWatch | None] = ContextVar("heldout_budget_watch", default=None)


class SkipFinished:
    """Inspect's `EarlyStopping`, by which it leaves out the attempts that are not waiting."""

    def __init__(self, job: Job) -> None:
        self._job = job

    async def start_task(self, task: object, samples: object, epochs: int) -> str:
        return "heldout"

    async def schedule_sample(self, id: str | int, epoch: int) -> EarlyStop | None:
        if (str(id), epoch) in self._job.waiting:
            return None
        return EarlyStop(id=id, epoch=epoch, reason="in an earlier log")

    async def complete_sample(self, id: str | int, epoch: int, scores: object) -> None:
        return None

    async def complete_task(self) -> dict[str, Any]:
        return {}
