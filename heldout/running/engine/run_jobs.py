"""Hands jobs to Inspect, and follows them through its hooks: their results, budgets and events."""

import io
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import ClassVar

import inspect_ai
from inspect_ai.hooks import (
    BeforeModelGenerate,
    Hooks,
    ModelUsageData,
    SampleEnd,
    SampleStart,
    TaskStart,
    hooks,
)
from inspect_ai.model import get_model
from inspect_ai.util import LimitExceededError

from heldout.faults import Unavailable
from heldout.running.bookkeeping.job import Job
from heldout.running.bookkeeping.output_folder import logged
from heldout.running.events import (
    AttemptEnded,
    JobsEnded,
    JobsStarted,
    MoneySpent,
    OnEvent,
    Progress,
)
from heldout.running.host.garbage import start_collecting
from heldout.running.providers.provider_calls import CALL_WATCH


def start_inspect() -> None:
    """On its first use Inspect prints a list of its hooks, and the runner must print nothing."""
    with redirect_stdout(io.StringIO()):
        get_model("mockllm/model")


def run_jobs(
    jobs: Sequence[Job],
    task_of: Callable[[Job], inspect_ai.Task],
    logs: Path,
    parallel: int,
    on_event: OnEvent,
) -> None:
    """Runs each job's waiting attempts. Raises KeyboardInterrupt if the run was stopped."""
    if not (jobs := [job for job in jobs if job.waiting]):
        return
    tasks = [task_of(job) for job in jobs]
    followed = {job.name: _FollowedJob(job, on_event) for job in jobs}
    progress = tuple(each.progress() for each in followed.values())
    on_event(JobsStarted(progress, is_calibration="check" in jobs[0].note))
    _Follower.followed = followed
    try:
        written = inspect_ai.eval(
            tasks,
            log_dir=str(logs),
            log_format="eval",
            log_level="critical",
            display="none",
            ctl_server=False,
            fail_on_error=False,
            max_tasks=len(tasks),
            max_samples=parallel,
            max_sandboxes=parallel,
        )
    finally:
        _Follower.followed = {}
        on_event(JobsEnded())
    if error := next((log.error for log in written if log.status == "error" and log.error), None):
        raise Unavailable(f"The run stopped: {error.message}\nThe same command goes on from here.")
    if any(job.waiting for job in jobs):
        raise KeyboardInterrupt


class _FollowedJob:
    """Keeps running counts, since counting a large job again for each event would be slow."""

    def __init__(self, job: Job, on_event: OnEvent) -> None:
        self.job, self._on_event = job, on_event
        self._outcomes = Counter(
            attempt.outcome for slot, attempt in job.attempts.items() if slot not in job.waiting
        )

    def progress(self) -> Progress:
        return self.job.progress(self._outcomes)

    def add_cost(self, dollars: float | None) -> None:
        self.job.history.add_cost(dollars)
        if dollars:
            self._on_event(MoneySpent(self.progress()))

    def add_attempt(self, data: SampleEnd) -> None:
        job, slot = self.job, (str(data.sample.id), data.sample.epoch)
        if attempt := logged(data.sample):
            job.history.attempts[slot] = attempt
            job.history.add_judging(data.sample)
            job.waiting.discard(slot)
            self._outcomes[attempt.outcome] += 1
            self._on_event(AttemptEnded(*slot, attempt.outcome, self.progress()))


@hooks(name="heldout", description="Keeps the budgets and reports the progress of `heldout run`.")
class _Follower(Hooks):
    # By name. Inspect makes the one instance, so this is set on the class.
    followed: ClassVar[dict[str, _FollowedJob]] = {}

    def __init__(self) -> None:
        self._by_eval: dict[str | None, _FollowedJob] = {}

    def enabled(self) -> bool:
        return bool(self.followed)

    def needs_full_sample(self) -> bool:
        return False

    async def on_task_start(self, data: TaskStart) -> None:
        self._by_eval[data.eval_id] = self.followed[data.spec.task]

    async def on_sample_start(self, data: SampleStart) -> None:
        # Inspect's last imports are for its first sample.
        start_collecting()

    async def on_before_model_generate(self, data: BeforeModelGenerate) -> None:
        if (watch := CALL_WATCH.get()) and not watch.is_judging and watch.job.out_of_budget:
            watch.refused, job = True, watch.job
            spent, message = job.history.spent, "The profile's budget is spent."
            raise LimitExceededError("custom", value=spent, limit=job.budget or 0, message=message)

    async def on_model_usage(self, data: ModelUsageData) -> None:
        if not ((watch := CALL_WATCH.get()) and watch.is_judging):
            self._by_eval[data.eval_id].add_cost(data.usage.total_cost)

    async def on_sample_end(self, data: SampleEnd) -> None:
        self._by_eval[data.eval_id].add_attempt(data)
