"""A profile's work on one attempt: its harness, its reviewer and its limits."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from inspect_ai.agent import Agent, AgentState
from inspect_ai.event import ModelEvent
from inspect_ai.log import transcript
from inspect_ai.model import ChatMessageUser, ModelOutput
from inspect_ai.solver import TaskState
from inspect_ai.util import (
    LimitExceededError,
    apply_limits,
    cost_limit,
    time_limit,
    token_limit,
    turn_limit,
    working_limit,
)

from heldout.formats.records import Reason
from heldout.running.attempts.attempt import NotGraded, OpenAttempt, first_error, provider_failure
from heldout.running.attempts.runnable_profiles import RunnableProfile
from heldout.running.bookkeeping.attempt_record import AttemptRecord
from heldout.running.bookkeeping.job import Job
from heldout.running.harnesses import AgentFailed, HarnessCrashed, reviewer
from heldout.running.harnesses.context import Context
from heldout.running.harnesses.direct import direct_agent, with_workspace
from heldout.running.providers.provider_calls import CALL_WATCH, CallWatch
from heldout.running.providers.provider_errors import is_bad_request, status_of, words_of
from heldout.running.sandboxes import SandboxDied
from heldout.running.services import ServiceCrashed
from heldout.suites.context_folder import INSTRUCTION_FILES

_LIMIT_NAMES = {
    "turn": "turns",
    "token": "tokens",
    "cost": "spend",
    "message": "turns",
    "working": "time",
}
_NO_BUDGET = "The profile's budget is spent. A higher --budget goes on from here."


async def work_as_profile(
    job: Job, profile: RunnableProfile, state: TaskState, attempt: OpenAttempt
) -> None:
    task, services, instructions = attempt.task, attempt.services, profile.spec.instructions
    if profile.harness:
        agent = profile.harness.agent(
            instructions=instructions,
            tools=() if profile.spec.mcp is False else services.tools,
            variables=services.variables,
            context=profile.context,
        )
    else:
        agent = direct_agent(profile.direct_instructions, writes_files=bool(task.grader))
        if task.grader:
            state.user_prompt.text = with_workspace(task.spec.prompt, task.environment.files)
    seconds = task.harbor.config.agent.timeout_sec if task.harbor else None
    with within_limits(job, profile, state, attempt.result, seconds):
        await run_rounds(agent, profile, state, attempt.result, attempt.diff)


async def run_rounds(
    agent: Agent,
    profile: RunnableProfile,
    state: TaskState,
    result: AttemptRecord,
    diff: Callable[[], Awaitable[str]] | None,
) -> None:
    talk = AgentState(messages=list(state.messages))
    try:
        talk = await agent(talk)
        result.answer = own_reply(talk.output.completion)
        if profile.spec.reviewer == "default" and not provider_failure():
            changed = await diff() if diff else ""
            notes = await reviewer.review(state.input_text, result.answer, changed)
            result.reviewer_notes = own_reply(notes or "") or None
            if notes:
                talk.messages.append(ChatMessageUser(content=reviewer.follow_up(notes)))
                talk = await agent(talk)
                result.answer = own_reply(talk.output.completion)
    finally:
        state.messages, state.output = talk.messages, talk.output


class _GaveUp(Exception):
    """The agent ended on an overflow or a refusal."""


def own_reply(text: str) -> str:
    """Ends the work if the text is only what came of an overflow or a refusal."""
    if watch := CALL_WATCH.get():
        if not watch.is_reply(text):
            raise _GaveUp
        watch.trouble = None
    return text


@contextmanager
def within_limits(
    job: Job,
    profile: RunnableProfile,
    state: TaskState,
    result: AttemptRecord,
    seconds: float | None = None,
) -> Iterator[None]:
    """Work that a limit stops is graded. Work that the budget or the provider stops is not.

    `seconds` is the task's own limit, which holds beside any that the profile states.
    """
    if job.out_of_budget:
        raise NotGraded(Reason.BUDGET, _NO_BUDGET)
    if profile.files_have_changed():
        job.stop("Its files have changed during the run. Put them back to go on.")
        raise NotGraded(Reason.OTHER, str(job.stopped))
    own = profile.limits
    is_stated = "time" in own.model_fields_set
    seconds = min(seconds, own.time) if seconds and is_stated else seconds or own.time
    patience = time_limit(seconds + own.wait)
    limits = [
        *(patience, working_limit(seconds), turn_limit(own.turns)),
        *(token_limit(own.tokens), cost_limit(own.spend)),
    ]
    watch = CallWatch(job, profile.model, awaits_calls=bool(profile.spec.agent_archive))
    token = CALL_WATCH.set(watch)
    error = None
    try:
        with apply_limits(limits):
            yield
    except Exception as raised:
        error = first_error(raised)
        is_explained = watch.stopped or watch.trouble or isinstance(error, LimitExceededError)
        if profile.spec.agent_archive and not is_explained:
            _blame_attached_agent(error, watch.failure)
        if not is_explained or isinstance(error, SandboxDied | ServiceCrashed):
            raise
    finally:
        CALL_WATCH.reset(token)
        result.tool_calls = _count_tool_calls()
        if profile.context:
            _note_reading(profile.context, result)
    if watch.refused:
        raise NotGraded(Reason.BUDGET, _NO_BUDGET)
    if watch.stopped:
        raise NotGraded(Reason.PROVIDER, watch.stopped)
    reached = error if isinstance(error, LimitExceededError) else None
    if reached and reached.source is patience:
        raise NotGraded(Reason.PROVIDER, f"Waited for more than {own.wait:g} s (limits.wait).")
    # A 429 takes no time, so time that runs out just after one was the agent's.
    if watch.failure and not (reached and status_of(watch.failure) == 429):
        raise NotGraded(Reason.PROVIDER, words_of(watch.failure))
    if reached:
        result.limit = _LIMIT_NAMES.get(reached.type, reached.type)
    elif watch.trouble:
        result.limit = watch.trouble.value
    if watch.trouble:
        set_reply(state, result.answer)


def _blame_attached_agent(error: BaseException, failure: BaseException | None) -> None:
    """Otherwise it could read a hard task, and have the attempt left ungraded."""
    if failure and is_bad_request(failure):
        raise AgentFailed(f"The provider refused its request: {words_of(failure)}")
    if not failure and isinstance(error, HarnessCrashed):
        raise AgentFailed(str(error), error.answer)


def set_reply(state: TaskState, answer: str) -> None:
    """For an Inspect task's scorer, which reads the state and must not find an error there."""
    while (last := state.messages[-1]).role == "assistant" and not last.tool_calls:
        state.messages.pop()
    state.output = ModelOutput.from_content(str(state.model), answer)
    state.messages.append(state.output.message)


def _note_reading(context: Context, result: AttemptRecord) -> None:
    calls = (event for event in transcript().events if isinstance(event, ModelEvent))
    # What the model wrote itself is no sign that it read anything.
    sent = (each.text for call in calls for each in call.input if each.role != "assistant")
    read, present = set(context.was_read(sent)), set(context.files)
    if present.intersection(INSTRUCTION_FILES):
        result.context_loaded = bool(read.intersection(INSTRUCTION_FILES))
    if present.difference(INSTRUCTION_FILES):
        result.context_opened = bool(read.difference(INSTRUCTION_FILES))


def _count_tool_calls() -> int:
    outputs = (event.output for event in transcript().events if isinstance(event, ModelEvent))
    return sum(len(output.message.tool_calls or ()) for output in outputs if output.choices)
