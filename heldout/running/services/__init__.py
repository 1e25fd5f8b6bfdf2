"""Hidden services, such as a mock API, started fresh for each attempt.

    spec = ServiceSpec("payments", ("python3", "services/payments.py"), suite_folder, mcp="/mcp")
    check_service(spec)                        # before any model call; raises Refused

    async with running_services([spec], task=key) as services:      # inside the attempt
        agent = harness.agent(tools=services.tools, variables=services.variables)
        ...
        await end_agent_processes()
        await services.open_for_grading()      # starts the rest; the sandbox now reaches all
        await run_in_sandbox(["python3", "app.py"], variables=services.variables)
        records = await services.records()     # {name: ServiceRecord(state, requests, changes)}

`services.variables` holds `NAME_URL` for each service that the sandbox can reach at that moment.
Starting, `open_for_grading`, `records`, `check` and the tools raise `ServiceCrashed`.

A service runs from the suite folder and listens on 127.0.0.1:$PORT. It gets the task's key in
$TASK and a private folder in $STATE_DIR. There it may keep `state.json`, as
`{collection: {id: record}}`, written before it listens and after each change, and it may append
one JSON object a line to `requests.jsonl`.
"""

from heldout.running.services.attempt_services import (
    AttemptServices,
    ServiceRecord,
    running_services,
)
from heldout.running.services.spec import ServiceCrashed, ServiceSpec, check_service

__all__ = [
    "AttemptServices",
    "ServiceCrashed",
    "ServiceRecord",
    "ServiceSpec",
    "check_service",
    "running_services",
]
