"""The programs that drive a model: react, five coding agents from npm, or any command.

Before any model call (raises `Refused`, with what to install or correct):

    harness = find_harness(
        profile.harness, choice, version=profile.harness_version, tools=profile.tools,
        settings=profile.settings, docs=suite_folder / "docs", folder=profiles_file.parent,
        private=private_parts(suite, choice.hidden),
    )
    harness.name, harness.version        # the version is None for a command that gives none
    check_in_images(harness, choice, builds, parallel)
    choice.spec(limits, programs=harness.programs)

Inside the attempt, with one agent for each attempt:

    agent = harness.agent(instructions=text, tools=services.tools, variables=services.variables)
    state = await agent(AgentState(messages=[ChatMessageUser(content=prompt)]))
    state.output.completion              # the final answer
    state.messages.append(ChatMessageUser(content=notes))
    state = await agent(state)           # a second round

The model is the task's own. Whatever its `generate` raises, be it the provider's error or
Inspect's `LimitExceededError`, the agent raises too. It also raises `HarnessCrashed`,
`SandboxDied` and `ServiceCrashed`.

A grader can use the sandbox's Chromium too: `await browse("open", url=...)`.
"""

from heldout.running.harnesses.agent_files import private_parts
from heldout.running.harnesses.context import Context
from heldout.running.harnesses.finding import (
    HARNESS_NAMES,
    attached_harness,
    check_in_images,
    find_harness,
    harness_key,
    refuse_idle_keys,
)
from heldout.running.harnesses.harness import AgentFailed, Harness, HarnessCrashed
from heldout.running.harnesses.tools import browse

__all__ = [
    "HARNESS_NAMES",
    "AgentFailed",
    "Context",
    "Harness",
    "HarnessCrashed",
    "attached_harness",
    "browse",
    "check_in_images",
    "find_harness",
    "harness_key",
    "private_parts",
    "refuse_idle_keys",
]
