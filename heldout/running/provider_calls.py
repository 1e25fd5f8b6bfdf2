"""Stands between Inspect and a provider, so that every harness's calls are treated alike."""

from collections.abc import Awaitable, Callable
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

from heldout.running.clock import not_the_agents_time
from heldout.running.jobs import CALL_WATCH
from heldout.running.provider_errors import LIMITS, Trouble, status_of, trouble_of, words_of

# As in the SDKs whose retries these replace.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60


class Rejected(Exception):
    """An overflow or a refusal. Inspect would retry one that came with a status such as 500."""

    status_code = 400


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
