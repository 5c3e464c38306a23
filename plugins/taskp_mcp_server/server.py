"""The MCP server: its handlers, whatever the transport."""

from __future__ import annotations

import asyncio
import time
from collections import deque
from collections.abc import Awaitable
from functools import partial
from importlib.metadata import version
from typing import Any, TypeVar

import anyio
from mcp import MCPError, types
from mcp.server import InitializationOptions, NotificationOptions, Server
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from taskp import JSON, Secrets, TaskpError, Tool
from taskp.process import Cancel
from taskp_mcp_server import compact
from taskp_mcp_server.calls import Answer, Call, Calls, Context
from taskp_mcp_server.catalog import Entry, ToolCatalog, UnknownToolError
from taskp_mcp_server.frontend import SkillCall, call_plugin_tool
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
        return super().create_initialization_options(NotificationOptions(tools_changed=True))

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
                for session in self._sessions.copy():
                    # A client that has stopped reading must not keep the news from the others.
                    with anyio.move_on_after(POLL_SECONDS):
                        await session.send_tool_list_changed()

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

    async def _list(self, ctx: Context, params: object) -> types.ListToolsResult:
        if self._compact:
            return types.ListToolsResult(tools=compact.TOOLS)
        try:
            entries = await self._counted(asyncio.to_thread(self._catalog.survey))
        except TaskpError as error:
            raise MCPError(types.INTERNAL_ERROR, self._explain(error)) from None
        return types.ListToolsResult(tools=[_describe(*item) for item in entries.items()])

    async def _call(self, ctx: Context, params: types.CallToolRequestParams) -> Answer:
        if self._compact and all(tool.name != params.name for tool in compact.TOOLS):
            raise MCPError(types.INVALID_PARAMS, "the tools are list, show and run")
        work = partial(self._work, params.name, params.arguments or {})
        return await self._counted(self._calls.handle(ctx, params, work))

    def _work(self, name: str, arguments: JSON, call: Call) -> types.CallToolResult:
        try:
            if self._compact:
                return compact.call_compact(
                    self._catalog, name, arguments, partial(self._run, call)
                )
            return self._run(call, name, arguments)
        except TaskpError as error:
            if isinstance(error, UnknownToolError) and not self._compact:
                raise MCPError(types.INVALID_PARAMS, self._explain(error)) from None
            return text_result(self._explain(error), failed=True)
        except SystemExit:
            return text_result("error: a plugin tried to end the server", failed=True)

    def _run(self, call: Call, name: str, arguments: JSON) -> types.CallToolResult:
        found = self._catalog.take(name)
        if isinstance(found, Tool):
            return call_plugin_tool(self._catalog, call, found, arguments)
        return SkillCall(self._catalog, call, found, arguments).run()

    def _explain(self, error: TaskpError) -> str:
        text = error_text(error, str(self._catalog.workspace.cwd))
        return sendable(self._catalog.hide_passwords(Secrets()).mask(text))


def _describe(name: str, entry: Entry) -> types.Tool:
    read_only = entry.tool and entry.tool.read_only
    return types.Tool(
        name=name,
        title=sendable(entry.ref) if entry.ref != name else None,
        description=sendable(entry.description),
        input_schema=sendable(dict(entry.schema)),
        annotations=types.ToolAnnotations(read_only_hint=True) if read_only else None,
    )
