"""Stands between Inspect and a provider, so that every harness's calls are treated alike."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any

import anyio
from inspect_ai.model import (
    ChatMessage,
    GenerateConfig,
    Model,
    ModelAPI,
    ModelOutput,
    ModelUsage,
)
from inspect_ai.tool import ToolChoice, ToolInfo
from inspect_ai.util import LimitExceededError

from heldout.running.bookkeeping.clock import not_the_agents_time
from heldout.running.bookkeeping.job import Job
from heldout.running.providers.provider_errors import (
    LIMITS,
    Trouble,
    status_of,
    trouble_of,
    words_of,
)

# As in the SDKs whose retries these replace.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60
SELF_JUDGING = (
    "would have each contestant grade itself. Name a judge, as in run.judge = "
    '"provider/model". A scorer of your own reaches it with get_model(role="grader")'
)


class Rejected(Exception):
    """An overflow or a refusal. Inspect would retry one that came with a status such as 500."""

    status_code = 400


class ProfileStopped(Exception):
    """No call of this profile's can succeed."""


@dataclass
class CallWatch:
    """How the model calls of one attempt's agent, or of its judge, have gone."""

    job: Job
    contestant: Model
    is_judging: bool = False
    # Whether a call that the agent abandons is still awaited, so that its cost counts.
    awaits_calls: bool = False
    # Whether the attempt was refused a model call for lack of budget.
    refused: bool = False
    # Why the profile was stopped, if that cut this attempt short.
    stopped: str | None = None
    # The provider's error, until a call succeeds.
    failure: BaseException | None = None
    # An overflow or a refusal, until the agent is back at work.
    trouble: Trouble | None = None
    _trouble_had_tools: bool = False
    _last_reply: str = ""

    def before_call(self, model: Model) -> None:
        if self.is_judging and model is self.contestant:
            self.job.stop(f"The task's scorer {SELF_JUDGING}.")
        if self.job.stopped and model is self.contestant:
            self.stopped = self.job.stopped
            raise ProfileStopped(self.stopped)

    def after_call(
        self, model: Model, outcome: ModelOutput | Exception, *, has_tools: bool
    ) -> None:
        trouble = trouble_of(outcome)
        self.failure = None
        if trouble in LIMITS:
            self._trouble_had_tools = has_tools or bool(self.trouble and self._trouble_had_tools)
            self.trouble = trouble
        elif isinstance(outcome, Exception):
            self.failure = outcome
            if trouble is Trouble.FATAL:
                check = "model's name and base URL" if status_of(outcome) == 404 else "API key"
                said = words_of(outcome)[:300]
                self.job.stop(f"Check the {check} for {model}. The provider said: {said}")
                self.stopped = self.job.stopped
        elif outcome.choices:
            self._last_reply = "" if outcome.message.tool_calls else outcome.completion.strip()
            # A harness's call for a summary or a title has no tools, and resumes nothing.
            if has_tools or not self._trouble_had_tools:
                self.trouble = None

    def is_reply(self, text: str) -> bool:
        """After an overflow or a refusal, a harness may print the error as its reply."""
        return not self.trouble or bool(self._last_reply and text.strip() == self._last_reply)


CALL_WATCH: ContextVar[CallWatch | None] = ContextVar("heldout_call_watch", default=None)


def watch_calls(model: Model) -> None:
    """Inspect has no hook that sees a call's error, or its usage before that is priced."""
    api, generate = model.api, model.api.generate
    retries = _take_over_retries(api)

    async def watched(
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> Any:
        watch = CALL_WATCH.get()
        if watch:
            watch.before_call(model)
        try:
            result = await _retried(
                api, partial(generate, input, tools, tool_choice, config), retries
            )
        except LimitExceededError:
            raise
        except Exception as error:
            if watch:
                watch.after_call(model, error, has_tools=bool(tools))
            if trouble_of(error) in LIMITS and (status_of(error) or 500) >= 500:
                raise Rejected(words_of(error)) from error
            raise
        outcome = result[0] if isinstance(result, tuple) else result
        if isinstance(outcome, ModelOutput) and outcome.usage:
            count_thinking(outcome.usage)
        if watch:
            watch.after_call(model, outcome, has_tools=bool(tools))
        return result

    api.generate = watched  # type: ignore[method-assign]


def _take_over_retries(api: ModelAPI) -> int:
    """OpenAI's and Anthropic's SDKs wait inside a call, where the attempt's clock would run."""
    client: Any = getattr(api, "client", None)
    if retries := getattr(client, "max_retries", 0):
        client.max_retries = 0
    return retries


async def _retried(api: ModelAPI, send: Callable[[], Awaitable[Any]], retries: int) -> Any:
    for retry in range(retries):
        try:
            return await send()
        except Exception as error:
            decision = api.should_retry(error)
            if not decision or trouble_of(error) is not Trouble.PASSING:
                raise
            asked = getattr(decision, "retry_after", None) or 0
            with not_the_agents_time():
                await anyio.sleep(asked if 0 < asked <= _LONGEST_PAUSE else _FIRST_PAUSE * 2**retry)
    return await send()


def count_thinking(usage: ModelUsage) -> None:
    """Thinking is billed as output. Gemini and xAI leave it out of `completion_tokens`."""
    cache = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
    counted = usage.input_tokens + cache + usage.output_tokens
    rest, thinking = usage.total_tokens - counted, usage.reasoning_tokens or 0
    if not thinking and 0 < rest != cache:
        thinking = usage.reasoning_tokens = rest
    if thinking and (rest >= thinking or thinking > usage.output_tokens):
        usage.output_tokens += thinking
        usage.total_tokens = max(usage.total_tokens, counted + thinking)
