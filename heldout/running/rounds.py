"""A profile's work on one attempt: its harness, its reviewer and its limits."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from inspect_ai.agent import Agent, AgentState
from inspect_ai.event import ModelEvent
from inspect_ai.log import transcript
from inspect_ai.model import ChatMessageUser
from inspect_ai.solver import TaskState
from inspect_ai.util import (
    LimitExceededError,
    apply_limits,
    cost_limit,
    token_limit,
    turn_limit,
    working_limit,
)

from heldout.formats.records import Reason
from heldout.running import reviewer
from heldout.running.attempt import NotGraded, Underway, provider_failure
from heldout.running.diffs import workspace_diff
from heldout.running.direct import direct_agent, with_workspace
from heldout.running.jobs import BUDGET_WATCH, BudgetWatch, Job
from heldout.running.record import AttemptRecord
from heldout.running.setups import Setup

_LIMIT_NAMES = {
    "turn": "turns",
    "token": "tokens",
    "cost": "spend",
    "message": "turns",
    "working": "time",
}
_NO_BUDGET = "The profile's budget is spent. A higher --budget goes on from here."


async def profile_works(job: Job, setup: Setup, state: TaskState, underway: Underway) -> None:
    task, services, instructions = underway.task, underway.services, setup.spec.instructions
    environment = task.part("environment")
    if setup.harness:
        agent = setup.harness.agent(
            instructions=instructions, tools=services.tools, variables=services.variables
        )
    else:
        agent = direct_agent(instructions, writes_files=bool(task.grader))
        if task.grader:
            state.user_prompt.text = with_workspace(task.spec.prompt, environment)
    with within_limits(job, setup, underway.result):
        await run_rounds(agent, setup, state, underway.result, lambda: workspace_diff(environment))


async def run_rounds(
    agent: Agent,
    setup: Setup,
    state: TaskState,
    result: AttemptRecord,
    diff: Callable[[], Awaitable[str]] | None,
) -> None:
    talk = AgentState(messages=list(state.messages))
    try:
        talk = await agent(talk)
        result.answer = talk.output.completion
        if setup.spec.reviewer == "default" and not provider_failure():
            changed = await diff() if diff else ""
            result.reviewer_notes = await reviewer.review(state.input_text, result.answer, changed)
            if result.reviewer_notes:
                notes = reviewer.follow_up(result.reviewer_notes)
                talk.messages.append(ChatMessageUser(content=notes))
                talk = await agent(talk)
                result.answer = talk.output.completion
    finally:
        state.messages, state.output = talk.messages, talk.output


@contextmanager
def within_limits(job: Job, setup: Setup, result: AttemptRecord) -> Iterator[None]:
    """Work that a profile's limit stops is graded. Work that the budget stops is not."""
    if job.out_of_budget:
        raise NotGraded(Reason.BUDGET, _NO_BUDGET)
    own = setup.limits
    limits = [
        *(working_limit(own.time), turn_limit(own.turns)),
        *(token_limit(own.tokens), cost_limit(own.spend)),
    ]
    token = BUDGET_WATCH.set(watch := BudgetWatch(job))
    try:
        with apply_limits(limits):
            yield
    except* LimitExceededError as reached:
        error: BaseException = reached
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        assert isinstance(error, LimitExceededError)
        result.limit = _LIMIT_NAMES.get(error.type, error.type)
    finally:
        BUDGET_WATCH.reset(token)
        result.tool_calls = _count_tool_calls()
    if watch.refused:
        result.limit = None
        raise NotGraded(Reason.BUDGET, _NO_BUDGET)
    # Such as time that ran out while Inspect retried a failing provider.
    if refusal := provider_failure():
        raise NotGraded(Reason.PROVIDER, refusal)


def _count_tool_calls() -> int:
    outputs = (event.output for event in transcript().events if isinstance(event, ModelEvent))
    return sum(len(output.message.tool_calls or ()) for output in outputs if output.choices)
