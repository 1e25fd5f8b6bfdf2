"""A harness that is a program in the sandbox. Its model calls leave through the bridge."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from inspect_ai.agent import Agent, AgentState, agent_with
from inspect_ai.model import Model, ModelInfo, ModelName, ModelOutput, get_model, get_model_info
from inspect_ai.tool import Tool
from inspect_ai.util import ExecResult, OutputLimitExceededError, sandbox

from heldout.running.bookkeeping.clock import not_the_agents_time
from heldout.running.harnesses.bridge.mcp import MCP_PATH
from heldout.running.harnesses.bridge.relay import run_unclocked
from heldout.running.harnesses.context import Context
from heldout.running.harnesses.context_in_sandbox import copy_context
from heldout.running.harnesses.harness import Harness, HarnessCrashed
from heldout.running.sandboxes import run_in_sandbox
from heldout.running.sandboxes.config import SandboxConfig
from heldout.running.sandboxes.sandbox_commands import own_config

if TYPE_CHECKING:
    from heldout.running.harnesses.bridge.calls import Bridge

# The bridge checks no key.
BRIDGE_KEY = "not-a-key"
FILES = "/tmp/.harness"
# Harnesses have these built in, and the bridge speaks their APIs.
NATIVE_PROVIDERS = ("anthropic", "openai")


@dataclass(frozen=True)
class ModelFacts:
    """What a harness is told of the profile's model."""

    # One of NATIVE_PROVIDERS, or None.
    provider: str | None
    id: str
    # None where Inspect does not know the model.
    context: int | None
    output: int | None
    reasoning: bool | None

    @classmethod
    def of(cls, model: Model) -> "ModelFacts":
        api, info = ModelName(model).api, get_model_info(model) or ModelInfo()
        native = api in NATIVE_PROVIDERS
        # Before the ID, Inspect's name may have a service, as in anthropic/vertex/ID.
        own = model.name.split("/", 1)[-1] if native or api == "openai-api" else model.name
        return cls(
            api if native else None, own, info.context_length, info.output_tokens, info.reasoning
        )


@dataclass(frozen=True)
class HarnessRound:
    # The task's prompt, and then one message for each later round.
    prompts: tuple[str, ...]
    instructions: str
    model: ModelFacts
    url: str
    mcp_url: str | None
    # None under Kubernetes.
    sandbox: SandboxConfig | None
    has_context: bool
    # The names of the variables that the task's services give.
    variables: tuple[str, ...]

    @property
    def is_first(self) -> bool:
        return len(self.prompts) == 1


@dataclass(frozen=True)
class Launch:
    command: list[str]
    input: str
    variables: dict[str, str] = field(default_factory=dict)
    # Written first, by their paths in the sandbox.
    files: dict[str, str] = field(default_factory=dict)


def load_bridge() -> type["Bridge"]:
    """It imports Anthropic's and OpenAI's clients, which takes seconds. Other runs do without."""
    from heldout.running.harnesses.bridge.calls import Bridge

    return Bridge


class BridgedHarness(Harness):
    @abstractmethod
    def launch(self, round: HarnessRound) -> Launch: ...

    def answer(self, result: ExecResult[str]) -> str:
        """Raises `HarnessCrashed` if the harness failed."""
        if not result.success:
            raise self.crash(result)
        return result.stdout.strip()

    def crash(self, result: ExecResult[str], answer: str = "") -> HarnessCrashed:
        said = (result.stderr.strip() or result.stdout.strip())[-2000:]
        return HarnessCrashed(f"{self.name} exited with code {result.returncode}.\n{said}", answer)

    async def prepare(self, model: ModelFacts) -> None:
        """Runs in the sandbox before the first round."""

    async def give(self, context: Context) -> None:
        await copy_context(context)

    def agent(
        self,
        *,
        instructions: str = "",
        tools: Sequence[Tool] = (),
        variables: Mapping[str, str] | None = None,
        context: Context | None = None,
    ) -> Agent:
        prompts: list[str] = []
        bridge = load_bridge()(tools)

        async def run(state: AgentState) -> ExecResult[str]:
            with not_the_agents_time():
                model = ModelFacts.of(get_model())
                if not prompts:
                    await self.prepare(model)
                    if context:
                        await self.give(context)
            prompts.append(state.messages[-1].text)
            async with bridge.open(state) as url:
                mcp_url = url + MCP_PATH if tools else None
                round = HarnessRound(
                    *((*prompts,), instructions, model, url, mcp_url, own_config()),
                    has_context=bool(context),
                    variables=tuple(variables or ()),
                )
                launch = self.launch(round)
                return await self._start(launch, variables or {})

        async def execute(state: AgentState) -> AgentState:
            try:
                result = await run(state)
            except Exception:
                # A dead sandbox shows up in the bridge as any of several errors.
                await run_in_sandbox(["true"], folder="/")
                raise
            answer = self.answer(result)
            state.output = ModelOutput.from_content(get_model().name, answer)
            last = state.messages[-1]
            if (last.role, last.text.strip()) != ("assistant", answer):
                state.messages.append(state.output.message)
            return state

        return agent_with(execute, name=self.name, description=f"The {self.name} harness")

    async def _start(self, launch: Launch, variables: Mapping[str, str]) -> ExecResult[str]:
        try:
            with not_the_agents_time():
                for path, text in launch.files.items():
                    await sandbox().write_file(path, text)
            return await run_unclocked(
                launch.command, input=launch.input, variables={**variables, **launch.variables}
            )
        except (OutputLimitExceededError, OSError) as error:
            raise HarnessCrashed(f"{self.name} was stopped: {error}") from error
