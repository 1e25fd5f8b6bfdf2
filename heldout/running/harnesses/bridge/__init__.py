"""Carries a harness's model calls and MCP calls out of the sandbox.

    bridge = Bridge(tools)                       # one for each attempt
    async with bridge.open(state) as url:        # once for each round
        await run_unclocked([...])               # the harness, pointed at `url`

Inspect's `sandbox_agent_bridge` looks for calls every two seconds, and that cannot be set. So a
relay of our own brings each call out, and Inspect's `agent_bridge` translates it for the model.
"""
