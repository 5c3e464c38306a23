"""Serving a step's tools over MCP, to the one program that taskp has started.

The socket is in a private folder, takes one connection, and is then deleted. That happens before
the model's first call, so nothing that the model starts can find a server to talk to.
"""

from __future__ import annotations

import asyncio
import socket
import sys
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from typing import Any, NamedTuple, cast

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from taskp import JSON
from taskp.tools import RESULT_LIMIT, ToolResult
from taskp_coding_agents.program import SERVER

MESSAGE_LIMIT = 64_000_000
# Claude Code would save a long result to a file, which its model has no tool to read.
_META = {"anthropic/maxResultSizeChars": 2 * RESULT_LIMIT}


class Call(NamedTuple):
    """A tool call that waits for its result."""

    name: str
    arguments: JSON
    result: Future[ToolResult]


class ToolServer:
    """Lists `definitions`, which are in Chat Completions form, and passes each call on."""

    def __init__(self, definitions: Sequence[JSON], on_call: Callable[[Call], None]) -> None:
        self._definitions, self._on_call = definitions, on_call
        self.listed = Event()
        """Set once the program has asked for the tools."""

    @contextmanager
    def serving(self, path: Path) -> Iterator[list[str]]:
        """Serve at `path` during the block. Gives the command line of a stdio server for it."""
        done: Future[None] = Future()
        with socket.create_server(str(path), family=socket.AF_UNIX, backlog=1) as listener:
            thread = Thread(target=asyncio.run, args=[self._serve_until(listener, done)])
            thread.start()
            try:
                yield [sys.executable, "-I", str(Path(__file__).with_name("relay.py")), str(path)]
            finally:
                done.set_result(None)
                thread.join()

    async def _serve_until(self, listener: socket.socket, done: Future[None]) -> None:
        serving = asyncio.create_task(self._serve(listener))
        await asyncio.wrap_future(done)
        serving.cancel()
        await asyncio.gather(serving, return_exceptions=True)

    async def _serve(self, listener: socket.socket) -> None:
        listener.setblocking(False)
        connection, _ = await asyncio.get_running_loop().sock_accept(listener)
        Path(listener.getsockname()).unlink()
        listener.close()
        wire = _Wire(*await asyncio.open_unix_connection(sock=connection, limit=MESSAGE_LIMIT))
        server: Server[Any] = Server(SERVER, on_list_tools=self._list, on_call_tool=self._call)
        try:
            async with stdio_server(cast(Any, wire.lines()), cast(Any, wire)) as (reads, writes):
                await server.run(reads, writes, server.create_initialization_options())
        finally:
            wire.writer.transport.abort()

    async def _list(self, ctx: object, params: object) -> types.ListToolsResult:
        self.listed.set()
        functions = (definition["function"] for definition in self._definitions)
        tools = [
            types.Tool(
                name=each["name"],
                description=each["description"],
                input_schema=each["parameters"],
                _meta=_META,
            )
            for each in functions
        ]
        return types.ListToolsResult(tools=tools)

    async def _call(self, ctx: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        self._on_call(call := Call(params.name, params.arguments or {}, Future()))
        result = await asyncio.wrap_future(call.result)
        images = [types.ImageContent(data=i.data, mime_type=i.media_type) for i in result.images]
        return types.CallToolResult(content=[types.TextContent(text=result.text), *images])


class _Wire(NamedTuple):
    """A connection in the shape of the two text files that the SDK's stdio transport takes."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def lines(self) -> AsyncIterator[str]:
        async for line in self.reader:
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        self.writer.write(text.encode())

    async def flush(self) -> None:
        with suppress(ConnectionError):
            await self.writer.drain()
