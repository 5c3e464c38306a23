"""Listing a server's tools, so that one malformed tool or cursor does not hide the rest."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from mcp import Client, MCPError
from mcp.types import METHOD_NOT_FOUND

from taskp import JSON, TaskpError

TOOL_LIMIT = 10_000


async def list_tools(client: Client) -> JSON:
    """The server's catalogue: `about` itself, and its `tools` by name."""
    tools: dict[str, JSON] = {}
    cursors: set[str] = set()
    cursor = None
    try:
        while True:
            page = await client.list_tools(cursor=cursor)
            # An empty cursor is a cursor, but some servers end their list with one.
            if cursor == "" and all(tool.name in tools for tool in page.tools):
                break
            for tool in page.tools:
                tools[tool.name] = {"description": tool.description, "schema": tool.input_schema}
            if (cursor := page.next_cursor) is None or (cursor == "" and cursor in cursors):
                break
            if cursor in cursors or max(len(cursors), len(tools)) > TOOL_LIMIT:
                raise TaskpError(f"has an endless tool list, or more than {TOOL_LIMIT}")
            cursors.add(cursor)
    except MCPError as error:
        has_none = error.code == METHOD_NOT_FOUND and not client.server_capabilities.tools
        if not (has_none or (cursor == "" and type(error) is MCPError)):
            raise
    info = client.server_info
    about = info and (info.description or info.title or f"The MCP server {info.name}")
    return {"about": about, "tools": tools}


async def repair_tool_list(message: Any, call_next: Callable[[Any], Awaitable[JSON]]) -> JSON:
    """Middleware that reduces each tool to what taskp uses. The SDK would refuse the whole list."""
    result = await call_next(message)
    if message.method != "tools/list" or not isinstance(result.get("tools"), list):
        return result
    tools = []
    for tool in result["tools"]:
        with suppress(TypeError, KeyError):
            if isinstance(tool["name"], str):
                tools.append(_repaired(tool))
    cursor = result.get("nextCursor")
    return result | {"tools": tools} | ({} if cursor is None else {"nextCursor": str(cursor)})


def _repaired(tool: JSON) -> JSON:
    # PHP and Lua encode an empty object as [].
    schema = _table(tool.get("inputSchema")) | {"type": "object"}
    if "properties" in schema:
        schema["properties"] = {n: _table(part) for n, part in _table(schema["properties"]).items()}
    if "required" in schema:
        names = schema["required"] if isinstance(schema["required"], list) else ()
        schema["required"] = [name for name in names if isinstance(name, str)]
    description = str(tool.get("description") or tool.get("title") or "")
    return {"name": tool["name"], "description": description, "inputSchema": schema}


def _table(value: JSON) -> dict[str, JSON]:
    return value if isinstance(value, dict) else {}
