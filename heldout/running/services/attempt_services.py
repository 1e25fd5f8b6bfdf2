"""The services of one attempt, and what they wrote down: their state and their requests."""

import json
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any

import anyio
from inspect_ai.tool import Tool, ToolDef

from heldout.running.sandboxes.own_sandbox import own_sandbox
from heldout.running.services.in_container import ContainerService
from heldout.running.services.on_host import HostService
from heldout.running.services.spec import ServiceCrashed, ServiceSpec

STATE_FILE = "state.json"
REQUESTS_FILE = "requests.jsonl"

Collections = dict[str, dict[str, Any]]
Service = HostService | ContainerService

# A service may be rewriting a file just as it is read.
READ_TRIES = 5


@dataclass(frozen=True)
class ServiceRecord:
    """`changes` has only the collections that changed, each with all three keys:

    {"contacts": {"added": {id: record}, "removed": {id: record},
                  "updated": {id: {"before": record, "after": record}}}}
    """

    state: Collections
    requests: list[dict[str, Any]]
    changes: dict[str, Collections]


def parse_state(spec: ServiceSpec, content: bytes | None) -> Collections:
    try:
        state = {} if content is None else json.loads(content)
    except ValueError as error:
        raise spec.crashed(f"wrote a {STATE_FILE} that is not JSON: {error}") from None
    if not isinstance(state, dict) or not all(isinstance(part, dict) for part in state.values()):
        raise spec.crashed(f"wrote a {STATE_FILE} that is not {{collection: {{id: record}}}}")
    return state


def parse_requests(spec: ServiceSpec, content: bytes | None) -> list[dict[str, Any]]:
    requests = []
    for number, line in enumerate((content or b"").splitlines(), 1):
        if not line.strip():
            continue
        try:
            request = json.loads(line)
        except ValueError:
            request = None
        if not isinstance(request, dict):
            raise spec.crashed(f"wrote {REQUESTS_FILE}, and line {number} is not a JSON object")
        requests.append(request)
    return requests


def changes_between(start: Collections, end: Collections) -> dict[str, Collections]:
    changes = {}
    for collection in start | end:
        before, after = start.get(collection, {}), end.get(collection, {})
        if before != after:
            changes[collection] = {
                "added": {key: after[key] for key in after if key not in before},
                "updated": {
                    key: {"before": before[key], "after": after[key]}
                    for key in after
                    if key in before and before[key] != after[key]
                },
                "removed": {key: before[key] for key in before if key not in after},
            }
    return changes


class AttemptServices:
    def __init__(self, specs: Iterable[ServiceSpec], task: str, cleanup: AsyncExitStack) -> None:
        self.tools: list[Tool] = []
        self._specs, self._task, self._cleanup = list(specs), task, cleanup
        self._started: dict[str, Service] = {}
        self._first_states: dict[str, Collections] = {}
        self._urls: dict[str, str] = {}

    @property
    def variables(self) -> dict[str, str]:
        return dict(self._urls)

    async def _service(self, spec: ServiceSpec) -> Service:
        if spec.name not in self._started:
            service: Service
            if own := own_sandbox():
                service = HostService(spec, self._task, own)
            else:
                service = ContainerService(spec, self._task)
            self._cleanup.push_async_callback(service.stop)
            await service.start()
            state = parse_state(spec, await service.read(STATE_FILE))
            self._started[spec.name], self._first_states[spec.name] = service, state
        return self._started[spec.name]

    async def _open(self, spec: ServiceSpec) -> None:
        if spec.variable not in self._urls:
            self._urls[spec.variable] = await (await self._service(spec)).open_to_sandbox()

    async def open_for_agent(self) -> None:
        for spec in self._specs:
            if spec.agent:
                await self._open(spec)
            if spec.mcp:
                # The MCP package takes half a second to import.
                from heldout.running.services.mcp_tools import McpConnection

                connection = McpConnection(await self._service(spec))
                self._cleanup.push_async_callback(connection.close)
                offered = await connection.tools()
                taken = {ToolDef(tool).name for tool in self.tools}
                if twice := taken.intersection(ToolDef(tool).name for tool in offered):
                    raise spec.crashed(f"has the tool {min(twice)}, as another service does")
                self.tools += offered

    async def open_for_grading(self) -> None:
        """Call this only once the agent's processes have ended."""
        await self.check()
        for spec in self._specs:
            await self._open(spec)

    async def check(self) -> None:
        for service in self._started.values():
            await service.check()

    async def records(self) -> dict[str, ServiceRecord]:
        """Of the services that have started."""
        await self.check()
        return {name: await self._record(service) for name, service in self._started.items()}

    async def _record(self, service: Service, tries: int = READ_TRIES) -> ServiceRecord:
        spec = service.spec
        try:
            state = parse_state(spec, await service.read(STATE_FILE))
            requests = parse_requests(spec, await service.read(REQUESTS_FILE))
        except ServiceCrashed:
            if tries == 1:
                raise
            await anyio.sleep(0.1)
            return await self._record(service, tries - 1)
        changes = changes_between(self._first_states[spec.name], state)
        return ServiceRecord(state, requests, changes)


@asynccontextmanager
async def running_services(
    specs: Iterable[ServiceSpec], *, task: str
) -> AsyncIterator[AttemptServices]:
    """Starts those that the agent uses. A task with services needs a sandbox."""
    cleanup = AsyncExitStack()
    try:
        services = AttemptServices(specs, task, cleanup)
        await services.open_for_agent()
        yield services
    finally:
        with anyio.CancelScope(shield=True):
            await cleanup.aclose()
