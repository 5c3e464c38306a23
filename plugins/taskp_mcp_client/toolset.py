"""`mcp:server` and `mcp:server/tool` among an agent skill's tools."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from taskp import JSON, TaskpError, Tool, Workspace
from taskp.process import Cancel
from taskp.tools import Image, ToolContext, ToolResult
from taskp_mcp_client import NAME, Server
from taskp_mcp_client.client import cached_catalogue, clients_of, no_such_tool
from taskp_mcp_client.names import model_name
from taskp_mcp_client.results import result_text
from taskp_mcp_client.servers import find_server, resolve

if TYPE_CHECKING:
    from taskp import Run

MODEL_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")


@contextmanager
def open_tools(run: Run, specs: Sequence[str]) -> Iterator[Sequence[Tool]]:
    """The tools that the specs name. A server whose tools are cached starts at its first call."""
    wanted: dict[str, list[str]] = {}
    for spec in specs:
        name, slash, tool = spec.partition("/")
        if slash and not tool:
            raise TaskpError(f"{NAME}:{spec} names no tool", hint=f"{NAME}:{name} gives them all.")
        wanted.setdefault(name, []).append(tool)
    servers = [find_server(run.workspace, name) for name in wanted]
    for server in servers:
        resolve(run.workspace, server)
    cancel = Cancel(run.cancel)
    failures: list[TaskpError] = []

    def tools_of(server: Server) -> list[Tool]:
        try:
            return _tools(run, server, wanted[server.name], cancel)
        except TaskpError as error:
            failures.append(error)
            cancel.set()  # One failure ends the step, so the others need not be waited for.
            return []

    with ThreadPoolExecutor(len(servers) or 1) as pool:
        found = [tool for tools in pool.map(tools_of, servers) for tool in tools]
    if failures:
        raise failures[0]
    yield found


def check_spec(workspace: Workspace, spec: str) -> None:
    """Raise TaskpError if a spec names no server."""
    find_server(workspace, spec.partition("/")[0])


def _tools(run: Run, server: Server, names: Sequence[str], cancel: Cancel) -> list[Tool]:
    catalogue = cached_catalogue(run.workspace, server, fresh=True)
    if not catalogue or any(name and name not in catalogue["tools"] for name in names):
        with clients_of(run).use(server) as client:
            catalogue = client.list_tools(cancel)
    for name in names:
        if name and name not in catalogue["tools"]:
            raise no_such_tool(server, name, catalogue)
    # None is `read_only`, whatever its server says: that would spare it the user's approval.
    return [
        Tool(
            name=model_name(server.name, name),
            description=tool["description"],
            schema={"properties": {}} | tool["schema"],
            function=partial(_call, run, server, name),
        )
        for name, tool in catalogue["tools"].items()
        if "" in names or name in names
    ]


def _call(run: Run, server: Server, tool: str, arguments: JSON, context: ToolContext) -> ToolResult:
    with clients_of(run).use(server) as client:
        try:
            result = client.call_tool(tool, arguments, context.cancel, run=run)
        except TaskpError as error:
            # With nothing cached it would have failed the run, and no model can fix it.
            if client.failed_to_start and not context.cancel.is_set:
                run.stop(error)
                context.cancel.set()
            raise
    images: list[Image] = []

    def binary(media_type: str, data: str) -> str:
        if media_type not in MODEL_IMAGES:
            return f"[{media_type}, {len(data) * 3 // 4} bytes, which cannot be shown]"
        images.append(Image(media_type, data))
        return f"[image {len(images)}]"

    text, data = result_text(result, binary), result.get("structuredContent")
    if data is not None and not _says(text, data):
        text += f"\n{json.dumps(data, ensure_ascii=False)}"
    return ToolResult(text, images, bool(result.get("isError")), data)


def _says(text: str, data: JSON) -> bool:
    """Whether the text has every value of the data. It should, but some give only a summary."""
    pending, budget = [data], 200
    while pending and budget:
        value = pending.pop()
        if isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
            continue
        budget -= 1
        forms = (str(value), *(json.dumps(value, ensure_ascii=a).strip('"') for a in (True, False)))
        if not any(form in text for form in forms):
            return False
    return True
