"""Runs an existing Inspect task, which a manifest points at, under our profiles and budgets."""

import math
import traceback
from collections.abc import Iterator
from contextlib import chdir, contextmanager, nullcontext
from typing import Any, ClassVar

import inspect_ai
from inspect_ai import Task, task_with
from inspect_ai.dataset import Sample
from inspect_ai.event import ModelEvent
from inspect_ai.hooks import BeforeModelGenerate, Hooks, hooks
from inspect_ai.log import transcript
from inspect_ai.model import ChatMessageSystem, Model, ModelOutput
from inspect_ai.scorer import Target, value_to_float
from inspect_ai.solver import Generate, Solver, TaskState, chain, solver
from inspect_ai.util import LimitExceededError, SandboxEnvironmentSpec, registry_create

from heldout.faults import Faults, Refused, first_of, quoted
from heldout.formats.harnesses.inspect_ai.usage import GRADER_ROLE
from heldout.formats.records import Reason
from heldout.running.attempts.agent_rounds import own_reply, run_rounds, set_reply, within_limits
from heldout.running.attempts.attempt import blame_limit, our_faults_ungraded
from heldout.running.attempts.damage import catch_damage_to_work
from heldout.running.attempts.prepared_run import PreparedRun
from heldout.running.attempts.runnable_profiles import RunnableProfile
from heldout.running.bookkeeping.attempt_record import DIGEST_KEY, AttemptRecord
from heldout.running.bookkeeping.clock import timed
from heldout.running.bookkeeping.job import Job
from heldout.running.engine.solver_and_scorer import attempt_steps
from heldout.running.graders.verdicts import take_grade
from heldout.running.grading import Grade
from heldout.running.harnesses.direct import direct_agent
from heldout.running.host.scratch import scratch_folder
from heldout.running.providers.provider_calls import CALL_WATCH, SELF_JUDGING, CallWatch
from heldout.running.providers.provider_errors import trouble_of
from heldout.running.suite_code import load_function
from heldout.suites.folder import MANIFEST, RunnableTask, SuiteFolder

_CONTESTANT = "mockllm/contestant"


def load_task(suite: SuiteFolder) -> Task:
    run, where = suite.manifest.run, f"{suite.root / MANIFEST}, run.inspect_task"
    file, _, name = (run.inspect_task or "").rpartition("@")
    try:
        # As under `inspect eval`, a task's relative paths start from its file.
        with chdir((suite.root / file).parent if file else suite.root):
            if file:
                task = load_function(suite.root, suite.root / file, name)(**run.inspect_args)
            else:
                task = registry_create("task", name, **run.inspect_args)
    except Exception as error:
        raise Refused(f"{where}: {error}") from None
    if not isinstance(task, Task) or not task.scorer:
        raise Refused(f"{where}: {quoted(name)} should give an Inspect Task that has a scorer.")
    return task


def samples_of(suite: SuiteFolder, source: Task, tasks: list[RunnableTask]) -> list[Sample]:
    """Inspect numbers the samples that have no ID from 1."""
    by_key = {
        str(number if sample.id is None else sample.id): sample
        for number, sample in enumerate(source.dataset, 1)
    }
    faults, samples = Faults(), []
    for task in tasks:
        if sample := by_key.get(task.key):
            metadata = {**(sample.metadata or {}), DIGEST_KEY: suite.digest(task)}
            sample_id = task.key if sample.id is None else sample.id
            samples.append(sample.model_copy(update={"id": sample_id, "metadata": metadata}))
        else:
            message = f"is no sample of the Inspect task, whose IDs are {first_of(by_key, 10)}"
            faults.add(f"task {quoted(task.key)}", "key", message)
    faults.refuse_if_any(str(suite.root / MANIFEST))
    return samples


def check_inspect_task(suite: SuiteFolder, tasks: list[RunnableTask]) -> None:
    source = load_task(suite)
    for sample in samples_of(suite, source, tasks)[:1]:
        if _judges_itself(source, sample, has_judge=bool(suite.manifest.run.judge)):
            raise Refused(f"{suite.root / MANIFEST}, run.inspect_task: its scorer {SELF_JUDGING}.")


def task_for(
    prepared: PreparedRun,
    job: Job,
    profile: RunnableProfile,
    ours: SandboxEnvironmentSpec,
    common: dict[str, Any],
) -> Task:
    source = load_task(prepared.suite)
    own_solver = chain(source.solver)
    assert source.scorer
    own_scorer = source.scorer[0]

    async def work(state: TaskState, generate: Generate, result: AttemptRecord) -> None:
        instructions = profile.spec.instructions
        with timed(result), within_limits(job, profile, state, result):
            if profile.keeps_own_solver:
                if instructions:
                    state.messages.insert(0, ChatMessageSystem(content=instructions))
                solved = await own_solver(state, generate)
                state.messages, state.output = solved.messages, solved.output
                result.answer = own_reply(state.output.completion)
            else:
                agent = (
                    profile.harness.agent(instructions=instructions, context=profile.context)
                    if profile.harness
                    else direct_agent(profile.direct_instructions, writes_files=False)
                )
                await run_rounds(agent, profile, state, result, None)

    async def attempt(state: TaskState, generate: Generate) -> AttemptRecord:
        result = AttemptRecord()
        with our_faults_ungraded(result):
            async with catch_damage_to_work(result) if profile.harness else nullcontext():
                await work(state, generate, result)
        if result.damage:
            set_reply(state, result.answer)
        return result

    async def finish(state: TaskState, target: Target, result: AttemptRecord) -> None:
        with _judging(job, profile.model, result):
            await grade(state, target, result)

    async def grade(state: TaskState, target: Target, result: AttemptRecord) -> None:
        try:
            score = await own_scorer(state, target)
            value = score.value if score else math.nan
            first = next(iter(value.values())) if isinstance(value, dict) else value
            number = math.nan if first is None else value_to_float()(first)
            given = Grade(score=number, output=(score and score.explanation) or "")
        except Exception:
            result.leave_ungraded(Reason.GRADER, traceback.format_exc())
        else:
            take_grade(result, given, None, prepared.suite.manifest.rules)
            blame_limit(result)

    solver, scorer = attempt_steps(attempt, finish)
    samples = samples_of(prepared.suite, source, job.tasks)
    sandbox = source.sandbox or (ours if profile.harness else None)
    judge = {GRADER_ROLE: profile.judge} if profile.judge else {}
    # Only the profile sets limits.
    kinds = ("message", "token", "turn", "time", "working", "cost")
    unlimited: dict[str, Any] = {f"{kind}_limit": None for kind in kinds}
    return task_with(
        source,
        dataset=samples,
        solver=solver,
        scorer=scorer,
        metrics=None,
        model=profile.model,
        model_roles={**(source.model_roles or {}), **judge},
        sandbox=sandbox,
        **unlimited,
        **common,
    )


def _judges_itself(source: inspect_ai.Task, sample: Sample, *, has_judge: bool) -> bool:
    """By Inspect's default, a scorer's model is the contestant itself.

    This tries the scorer on a made-up reply, and stops it at its first model call.
    """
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
    _ScorerCalls.called = called
    try:
        with scratch_folder("heldout-") as logs:
            inspect_ai.eval(
                trial, log_dir=str(logs), log_level="critical", display="none", ctl_server=False
            )
    finally:
        _ScorerCalls.called = None
    return _CONTESTANT in called


@solver(name="heldout_made_up_reply")
def _made_up_reply() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state.output = ModelOutput.from_content(_CONTESTANT, "A made-up reply.")
        state.messages.append(state.output.message)
        return state

    return solve


@hooks(name="heldout_judge", description="Finds out which model a scorer calls.")
class _ScorerCalls(Hooks):
    called: ClassVar[list[str] | None] = None

    def enabled(self) -> bool:
        return self.called is not None

    async def on_before_model_generate(self, data: BeforeModelGenerate) -> None:
        assert self.called is not None
        self.called.append(data.model_name)
        # The one error that Inspect lets a hook raise.
        raise LimitExceededError("custom", value=1, limit=0)


@contextmanager
def _judging(job: Job, contestant: Model, result: AttemptRecord) -> Iterator[None]:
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
