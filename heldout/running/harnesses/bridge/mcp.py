"""The task's tools as a stateless MCP server, which answers each POST with JSON."""

import uuid
from collections.abc import Sequence
from typing import Any

from inspect_ai.model import ChatMessageAssistant, ChatMessageTool, execute_tools
from inspect_ai.tool import Tool, ToolCall, ToolDef

from heldout.running.harnesses.bridge.relay import Reply

SERVER_NAME = "task"
MCP_PATH = f"/mcp/{SERVER_NAME}"


async def mcp_reply(body: dict[str, Any], tools: Sequence[Tool]) -> Reply:
    if "id" not in body:
        return Reply(202)
    said: dict[str, Any]
    match body:
        case {"method": "initialize", "params": {"protocolVersion": version}}:
            server = {"serverInfo": {"name": SERVER_NAME, "version": "1"}}
            said = {"result": server | {"protocolVersion": version, "capabilities": {"tools": {}}}}
        case {"method": "ping"}:
            said = {"result": {}}
        case {"method": "tools/list"}:
            said = {"result": {"tools": [_described(ToolDef(tool)) for tool in tools]}}
        case {"method": "tools/call", "params": {"name": str(name)} as params} if isinstance(
            arguments := params.get("arguments") or {}, dict
        ):
            said = {"result": await _call(ToolCall(uuid.uuid4().hex, name, arguments), tools)}
        case _:
            said = {"error": {"code": -32601, "message": "Method not found"}}
    return Reply.of({"jsonrpc": "2.0", "id": body["id"]} | said)


def _described(tool: ToolDef) -> dict[str, Any]:
    schema = tool.parameters.model_dump(exclude_none=True, by_alias=True)
    return {"name": tool.name, "description": tool.description, "inputSchema": schema}


async def _call(call: ToolCall, tools: Sequence[Tool]) -> dict[str, Any]:
    ran = await execute_tools([ChatMessageAssistant(content="", tool_calls=[call])], tools)
    result = next(each for each in ran.messages if isinstance(each, ChatMessageTool))
    text = result.error.message if result.error else result.text
    return {"content": [{"type": "text", "text": text}], "isError": bool(result.error)}
