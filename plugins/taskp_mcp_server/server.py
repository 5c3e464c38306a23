"""The MCP server: its handlers, whatever the transport."""

from __future__ import annotations

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial
from importlib.metadata import version
from typing import Any, TypeVar

import anyio
from mcp import MCPError, types
from mcp.server import InitializationOptions, NotificationOptions, Server
from mcp.server.session import ServerSession
from mcp.server.subscriptions import (
    InMemorySubscriptionBus,
    ListenHandler,
    PromptsListChanged,
    ToolsListChanged,
)
from mcp.types import INTERNAL_ERROR, INVALID_PARAMS

from taskp import JSON, Secrets, TaskpError, Tool
from taskp.process import Cancel
from taskp_mcp_server import compact, run_tools
from taskp_mcp_server.call import Call, Context
from taskp_mcp_server.calls import Answer, Calls
from taskp_mcp_server.catalog import ToolCatalog, UnknownToolError
from taskp_mcp_server.descriptions import INSTRUCTIONS, describe_tool
from taskp_mcp_server.frontend import SkillCall
from taskp_mcp_server.names import CANCEL, RESUME, RUN_TOOLS
from taskp_mcp_server.prompts import get_prompt, list_prompts
from taskp_mcp_server.resources import list_resources, read_resource
from taskp_mcp_server.transcript import error_text, sendable, text_result

T = TypeVar("T")

# Clients wait two seconds for a server to leave before they signal it.
SETTLE_SECONDS = 1.0
POLL_SECONDS = 1.0
# In a large collection, looking for changes takes at most this share of the time.
POLL_SHARE = 0.02
LULL_SECONDS = 0.25
LONGEST_DELAY_SECONDS = 10
# The SDK does not say when a session ends, so the oldest are forgotten.
MOST_SESSIONS = 256


class SkillServer(Server[Any]):
    """Offers what is on a catalog: a tool for each entry, or with `compact` three for them all."""

    def __init__(self, catalog: ToolCatalog, calls: Calls, *, compact: bool) -> None:
        self._catalog, self._calls, self._compact = catalog, calls, compact
        self._sessions: deque[ServerSession] = deque(maxlen=MOST_SESSIONS)
        self._busy = 0
        self._last_request = 0.0
        self._bus = InMemorySubscriptionBus()
        super().__init__(
            "taskp",
            version=version("taskp"),
            instructions=INSTRUCTIONS,
            on_list_prompts=self._list_prompts,
            on_get_prompt=self._get_prompt,
            on_list_resources=self._list_resources,
            on_list_resource_templates=self._list_templates,
            on_read_resource=self._read_resource,
            on_list_tools=self._list,
            on_call_tool=self._call,
            on_subscriptions_listen=ListenHandler(self._bus),
            # Without this, each call over HTTP would list all tools to look for header parameters.
            get_tool_input_schema=lambda name: None,
        )
        self.middleware.clear()  # The SDK's tracing, which costs every call and goes nowhere.
        self.add_notification_handler(
            "notifications/initialized", types.NotificationParams, self._welcome
        )

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        return super().create_initialization_options(
            NotificationOptions(tools_changed=True, prompts_changed=True)
        )

    async def watching(self, transport: Awaitable[None]) -> None:
        """Await `transport`, and meanwhile tell clients when the skills change."""
        watcher = asyncio.create_task(self._watch())
        try:
            await transport
        finally:
            watcher.cancel()

    async def settle(self, stop: Cancel) -> None:
        """Give requests a moment to be answered. After a signal, stop the calls first."""
        if stop.is_set:
            await asyncio.to_thread(self._calls.close, stop)
        with anyio.move_on_after(SETTLE_SECONDS):
            await asyncio.sleep(0.02)
            while self._busy:
                await asyncio.sleep(0.02)

    async def _counted(self, request: Awaitable[T]) -> T:
        self._busy += 1
        self._last_request = time.monotonic()
        try:
            return await request
        finally:
            self._busy -= 1

    async def _watch(self) -> None:
        pause = 0.0
        while True:
            await asyncio.sleep(pause)
            await self._lull()
            changed, seconds = await asyncio.to_thread(self._look)
            pause = (
                max(POLL_SECONDS, seconds / POLL_SHARE) if pause and not changed else POLL_SECONDS
            )
            if changed and not self._compact:
                await self._bus.publish(ToolsListChanged())
                await self._bus.publish(PromptsListChanged())
                for session in self._sessions.copy():
                    # A client that has stopped reading must not keep the news from the others.
                    with anyio.move_on_after(POLL_SECONDS):
                        await session.send_tool_list_changed()
                        await session.send_prompt_list_changed()

    async def _lull(self) -> None:
        """Wait for a gap between requests, which looking through many skills would slow down."""
        with anyio.move_on_after(LONGEST_DELAY_SECONDS):
            while time.monotonic() - self._last_request < LULL_SECONDS:
                await asyncio.sleep(LULL_SECONDS)

    def _look(self) -> tuple[bool, float]:
        started, changed = time.thread_time(), False
        try:
            changed = self._catalog.has_changed()
        except TaskpError as error:
            self._catalog.workspace.warn(str(error.problems[0]))
        return changed, time.thread_time() - started

    async def _welcome(self, ctx: Context, params: types.NotificationParams) -> None:
        self._sessions.append(ctx.session)

    async def _in_thread(self, code: int, work: Callable[..., T], *arguments: Any) -> T:
        """`work(catalog, ...)`, with a TaskpError as the protocol's error `code`."""
        try:
            return await self._counted(asyncio.to_thread(work, self._catalog, *arguments))
        except TaskpError as error:
            raise MCPError(code, self._explain(error)) from None

    async def _list(self, ctx: Context, params: object) -> types.ListToolsResult:
        def describe(catalog: ToolCatalog) -> list[types.Tool]:
            workspace = catalog.workspace
            return [describe_tool(workspace, *item) for item in catalog.survey().items()]

        own = compact.TOOLS if self._compact else await self._in_thread(INTERNAL_ERROR, describe)
        return types.ListToolsResult(tools=[*own, *run_tools.TOOLS])

    async def _list_prompts(self, ctx: Context, params: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=await self._in_thread(INTERNAL_ERROR, list_prompts))

    async def _get_prompt(
        self, ctx: Context, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        return await self._in_thread(
            INVALID_PARAMS, get_prompt, params.name, params.arguments or {}
        )

    async def _list_resources(
        self, ctx: Context, params: types.PaginatedRequestParams | None
    ) -> types.ListResourcesResult:
        return await self._in_thread(INVALID_PARAMS, list_resources, params and params.cursor)

    async def _list_templates(
        self, ctx: Context, params: object
    ) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[])

    async def _read_resource(
        self, ctx: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        return await self._in_thread(INVALID_PARAMS, read_resource, str(params.uri))

    async def _call(self, ctx: Context, params: types.CallToolRequestParams) -> Answer:
        name, arguments = params.name, params.arguments or {}
        if self._compact and name not in (*RUN_TOOLS, *(tool.name for tool in compact.TOOLS)):
            raise MCPError(INVALID_PARAMS, "the tools are list, show and run")
        begin = partial(self._begin, ctx, name, arguments)
        try:
            return await self._counted(self._calls.handle(ctx, params, begin))
        except TaskpError as error:
            if isinstance(error, UnknownToolError) and not self._compact:
                raise MCPError(INVALID_PARAMS, self._explain(error)) from None
            return text_result(self._explain(error), failed=True)

    def _begin(self, ctx: Context, name: str, arguments: JSON) -> Call:
        """The call that a request starts, or the earlier one that it names."""
        if name not in RUN_TOOLS:
            return self._calls.start(ctx, partial(self._work, name, arguments))
        tool = next(tool for tool in run_tools.TOOLS if tool.name == name)
        run_id = compact.checked_arguments(tool, arguments)["run_id"].strip()
        if name == RESUME:
            self._calls.forget(run_id)
            return self._calls.start(
                ctx, lambda call: SkillCall(self._catalog, call).resume(run_id)
            )
        call = self._calls.find(run_id)
        if name == CANCEL:
            call.stop()
        return call

    def _work(self, name: str, arguments: JSON, call: Call) -> types.CallToolResult:
        if self._compact:
            return compact.call_compact(self._catalog, name, arguments, partial(self._run, call))
        return self._run(call, name, arguments)

    def _run(self, call: Call, name: str, arguments: JSON) -> types.CallToolResult:
        found, frontend = self._catalog.take(name), SkillCall(self._catalog, call)
        if isinstance(found, Tool):
            return frontend.run_tool(found, arguments)
        return frontend.run_skill(found, arguments)

    def _explain(self, error: TaskpError) -> str:
        text = error_text(error, str(self._catalog.workspace.cwd))
        return sendable(self._catalog.hide_passwords(Secrets()).mask(text))
