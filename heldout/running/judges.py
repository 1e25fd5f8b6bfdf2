"""The model that grades for an Inspect task's scorer. By Inspect's default it is the contestant."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.event import ModelEvent
from inspect_ai.hooks import BeforeModelGenerate, Hooks, hooks
from inspect_ai.log import transcript
from inspect_ai.model import Model, ModelOutput
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import LimitExceededError

from heldout.formats.harnesses.inspect_ai.usage import GRADER_ROLE
from heldout.formats.records import Reason
from heldout.running.jobs import CALL_WATCH, CallWatch, Job
from heldout.running.provider_errors import trouble_of
from heldout.running.record import AttemptRecord
from heldout.running.scratch import scratch_folder

_CONTESTANT = "mockllm/contestant"


def judges_itself(source: inspect_ai.Task, sample: Sample, *, has_judge: bool) -> bool:
    """Tries the scorer on a made-up reply, and stops it at its first model call."""
    assert source.scorer
    trial = inspect_ai.Task(
        [sample.model_copy(update={"sandbox": None, "files": None, "setup": None})],
        solver=_made_up_reply(),
        scorer=source.scorer[0],
        model=_CONTESTANT,
        model_roles={
            **(source.model_roles or {}),
            **({GRADER_ROLE: "mockllm/judge"} if has_judge else {}),
        },
    )
    called: list[str] = []
    _Trial.called = called
    try:
        with scratch_folder("heldout-") as logs:
            inspect_ai.eval(
                trial, log_dir=str(logs), log_level="critical", display="none", ctl_server=False
            )
    finally:
        _Trial.called = None
    return _CONTESTANT in called


@solver(name="heldout_made_up_reply")
def _made_up_reply() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state.output = ModelOutput.from_content(_CONTESTANT, "A made-up reply.")
        state.messages.append(state.output.message)
        return state

    return solve


@hooks(name="heldout_judge", description="Finds out which model a scorer calls.")
class _Trial(Hooks):
    called: ClassVar[list[str] | None] = None

    def enabled(self) -> bool:
        return self.called is not None

    async def on_before_model_generate(self, data: BeforeModelGenerate) -> None:
        assert self.called is not None
        self.called.append(data.model_name)
        # The one error that Inspect lets a hook raise.
        raise LimitExceededError("custom", value=1, limit=0)


@contextmanager
def judging(job: Job, contestant: Model, result: AttemptRecord) -> Iterator[None]:
    """Keeps the judge's tokens apart, and takes no grade from one that refused or overflowed."""
    before = len(transcript().events)
    token = CALL_WATCH.set(watch := CallWatch(job, contestant, is_judging=True))
    try:
        yield
    finally:
        CALL_WATCH.reset(token)
    outputs = [each.output for each in transcript().events[before:] if isinstance(each, ModelEvent)]
    if used := [output.usage for output in outputs if output.usage]:
        result.judge_tokens = sum(usage.total_tokens for usage in used)
        result.judge_usd = sum(usage.total_cost or 0 for usage in used) or None
    if watch.stopped:
        result.leave_ungraded(Reason.GRADER, watch.stopped)
    elif rejected := next(filter(trouble_of, outputs), None):
        result.leave_ungraded(Reason.GRADER, f"The judge gave no grade: {rejected.completion}")
