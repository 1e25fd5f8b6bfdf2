"""Answers a harness's calls, and stops the harness at an error that is not its to handle."""

import json
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NoReturn

import anyio
from anyio.abc import TaskStatus
from inspect_ai.agent import AgentState, agent_bridge
from inspect_ai.model import (
    ChatMessage,
    GenerateConfig,
    Model,
    ModelInfo,
    ModelName,
    ModelOutput,
    get_model_info,
)
from inspect_ai.tool import Tool, ToolChoice, ToolInfo
from inspect_ai.util import LimitExceededError, OutputLimitExceededError

from heldout.running.bookkeeping.clock import not_the_agents_time
from heldout.running.harnesses.bridge.formats import (
    ApiFormat,
    ChatCompletions,
    Messages,
    Responses,
    clients,
)
from heldout.running.harnesses.bridge.google_format import (
    GOOGLE_PATH,
    GenerateContent,
    token_estimate,
)
from heldout.running.harnesses.bridge.mcp import MCP_PATH, mcp_reply
from heldout.running.harnesses.bridge.relay import Relay, Reply, Request
from heldout.running.harnesses.harness import HarnessCrashed
from heldout.running.providers.provider_calls import CALL_WATCH
from heldout.running.providers.provider_errors import Trouble, trouble_of, words_of

MOST_AT_ONCE = 16
# How long the clock may stop for each model call or tool call. With no bound, an agent could stop
# it for good by sending requests that lead nowhere.
TRANSPORT_SECONDS = 5
_THINKING = ("reasoning_tokens", "reasoning_effort", "effort")
_LEVELS = ("minimal", "low", "medium", "high")
_LEAST_BUDGET = 1024
# Those that change how the model thinks, or how much it can read. Others could switch on
# features of the owner's account.
_BETAS = ("interleaved-thinking-", "context-1m-")


class _Overflow(Exception):
    pass


@dataclass
class _Call:
    # Holds the clock still.
    pause: ExitStack = field(default_factory=ExitStack)
    betas: list[str] = field(default_factory=list)
    body: dict[str, Any] = field(default_factory=dict)
    api: ApiFormat | None = None
    output: ModelOutput = field(default_factory=ModelOutput)


_CALL: ContextVar[_Call] = ContextVar("bridge_call")


class Bridge:
    def __init__(self, tools: Sequence[Tool]) -> None:
        self._tools = tools
        self._formats: dict[str, ApiFormat] = {
            "/v1/messages": Messages(),
            "/v1/chat/completions": ChatCompletions(),
            "/v1/responses": Responses(),
        }
        self._google = GenerateContent()
        self._free_seconds: float = 2 * TRANSPORT_SECONDS
        self._error: Exception | None = None

    @asynccontextmanager
    async def open(self, state: AgentState) -> AsyncIterator[str]:
        """Gives the URL. A provider's error or a limit cancels the block, and is raised.

        A harness that got it might retry for minutes, or report success.
        """
        self._error = None
        with ExitStack() as pause:
            pause.enter_context(not_the_agents_time())
            relay = await Relay.start()
            clients()
            async with (
                # The provider's own tools would reach the network, which the sandbox does not.
                agent_bridge(
                    state,
                    filter=self._generate,
                    forward_generation_config=True,
                    web_search=False,
                    code_execution=False,
                    client_mcp_servers=False,
                ) as inspects,
                anyio.create_task_group() as self._tasks,
            ):
                # Otherwise an image's URL could name any file or address that the runner can read.
                inspects.allow_remote_media = False
                pause.close()
                self._tasks.start_soon(self._serve, relay)
                with self._stopping_at_errors():
                    yield relay.url
                pause.enter_context(not_the_agents_time())
                self._tasks.cancel_scope.cancel()
        if self._error:
            raise self._error

    @contextmanager
    def _stopping_at_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._error = self._error or error
            self._tasks.cancel_scope.cancel()

    async def _stop(self, error: Exception) -> NoReturn:
        with self._stopping_at_errors():
            raise error
        await anyio.sleep_forever()
        raise error

    async def _serve(self, relay: Relay) -> None:
        room = anyio.Semaphore(MOST_AT_ONCE)
        with self._stopping_at_errors():
            while True:
                await room.acquire()
                self._tasks.start_soon(self._carry, relay, await relay.next_name(), room)

    async def _carry(self, relay: Relay, name: str, room: anyio.Semaphore) -> None:
        _CALL.set(call := _Call())
        with self._stopping_at_errors(), call.pause:
            call.pause.enter_context(self._in_transit())
            try:
                await relay.answer(name, await self._reply(await relay.read(name), call))
            except (OSError, ValueError, OutputLimitExceededError) as error:
                raise HarnessCrashed(f"The bridge could not carry a call: {error!r}") from error
        room.release()

    @contextmanager
    def _in_transit(self) -> Iterator[None]:
        start = time.monotonic()
        with ExitStack() as stack:
            if self._free_seconds > 0:
                stack.enter_context(not_the_agents_time())
            yield
        self._free_seconds -= time.monotonic() - start

    @asynccontextmanager
    async def _at_work(self, call: _Call) -> AsyncIterator[None]:
        """The clock runs only while the provider or the tool works, and not for Inspect's log.

        That needs the clock to be stopped from another task: see `not_the_agents_time`.
        """
        done = anyio.Event()

        async def hold_clock(task_status: TaskStatus[None]) -> None:
            with not_the_agents_time():
                task_status.started()
                await done.wait()

        try:
            await self._tasks.start(hold_clock)
            call.pause.close()
            yield
        finally:
            call.pause.enter_context(self._in_transit())
            done.set()

    async def _reply(self, request: Request, call: _Call) -> Reply:
        path = request.path.partition("?")[0]
        try:
            call.body, call.betas = dict(json.loads(request.body)), request.betas
        except (ValueError, TypeError, RecursionError):
            return Reply.of({"error": {"message": "The body must be a JSON object."}}, 400)
        if path == MCP_PATH:
            try:
                async with self._at_work(call):
                    reply = await mcp_reply(call.body, self._tools)
            except Exception as error:
                await self._stop(error)
            if call.body.get("method") == "tools/call":
                self._free_seconds += TRANSPORT_SECONDS
            return reply
        if (google := GOOGLE_PATH.fullmatch(path)) and google[1] == "countTokens":
            return token_estimate(call.body)
        if not (api := self._google if google else self._formats.get(path)):
            return Reply.of({"error": {"message": f"The bridge has no {path}."}}, 404)
        call.api = api
        try:
            whole = await api.ask(request, call.body)
        except _Overflow as overflow:
            return api.overflow(str(overflow))
        except Exception as error:
            if call.output.choices or isinstance(error, LimitExceededError):
                await self._stop(error)
            return api.error(f"The bridge cannot read this request: {error!r}"[:2000])
        api.set_reasoning_apart(whole, call.output)
        if api.is_streamed(request, call.body):
            return Reply(200, api.stream(whole), "text/event-stream")
        return Reply.of(whole)

    async def _generate(
        self,
        model: Model,
        messages: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice | None,
        config: GenerateConfig,
    ) -> ModelOutput:
        call, watch = _CALL.get(), CALL_WATCH.get()
        if call.api:
            call.api.mend(call.body, messages, tools)
        config = call_config(model, config, call.body, call.betas)
        self._free_seconds += TRANSPORT_SECONDS
        try:
            async with self._at_work(call):
                with anyio.CancelScope(shield=bool(watch and watch.awaits_calls)):
                    output = await model.generate(messages, tools, tool_choice, config)
        except Exception as error:
            if isinstance(error, LimitExceededError) or trouble_of(error) != Trouble.OVERFLOW:
                await self._stop(error)
            raise _Overflow(words_of(error)) from error
        # Inspect makes a reply of the provider's error. One that was only cut short has tokens.
        if trouble_of(output) == Trouble.OVERFLOW and not (
            output.usage and output.usage.output_tokens
        ):
            raise _Overflow(output.completion)
        call.output = output
        return output


def call_config(
    model: Model, merged: GenerateConfig, body: dict[str, Any], betas: list[str]
) -> GenerateConfig:
    """The settings of one call: the harness's own, except where the profile states others.

    In `merged`, Inspect has laid the profile's settings over those that it read in `body`.
    """
    config, own, info = merged.model_copy(), model.config, get_model_info(model) or ModelInfo()
    is_claude = ModelName(model).api == "anthropic"
    if info.output_tokens and config.max_tokens and not own.max_tokens:
        config.max_tokens = min(config.max_tokens, info.output_tokens)

    # Google's client makes a float of it.
    config.top_k = config.top_k and int(config.top_k)
    # Inspect reads only Google's thinking budget.
    thinking = (body.get("generationConfig") or {}).get("thinkingConfig") or {}
    if (level := str(thinking.get("thinkingLevel")).lower()) in _LEVELS and info.reasoning:
        config = config.model_copy(update={"reasoning_effort": level})

    if own.reasoning_tokens is not None or own.reasoning_effort:
        # Half of each would be neither, and the harness's max_tokens may leave no room.
        for name in (*_THINKING, "max_tokens"):
            setattr(config, name, getattr(own, name))
    elif (body.get("thinking") or {}).get("type") == "adaptive":
        # Inspect reads only the effort, and would leave thinking off.
        if is_claude or info.reasoning:
            is_medium = info.reasoning_effort_default == "medium"
            config.reasoning_effort = config.effort or ("medium" if is_medium else "high")
    elif config.reasoning_tokens:
        if is_claude and info.reasoning_effort_default:
            # The harness is older than the model, which takes an effort in place of a budget.
            config.reasoning_tokens, config.reasoning_effort = None, config.effort or "medium"
        elif config.max_tokens and config.reasoning_tokens >= config.max_tokens:
            room = config.max_tokens - 1
            config.reasoning_tokens = room if room >= _LEAST_BUDGET else None

    # Whether the model sees its reasoning from earlier turns. Inspect has no setting for it.
    if ModelName(model).api == "openai" and (kept := (body.get("reasoning") or {}).get("context")):
        config.extra_body = {"reasoning": {"context": kept}} | (config.extra_body or {})
    if is_claude and (passed := [beta for beta in betas if beta.startswith(_BETAS)]):
        config.extra_headers = {"anthropic-beta": ",".join(passed)} | (config.extra_headers or {})
    return config
