"""Serving over stdin and stdout, which nothing else in the process can reach."""

from __future__ import annotations

import asyncio
import fcntl
import os
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING, Any, cast

from taskp.cli import write_out
from taskp.process import Cancel

if TYPE_CHECKING:
    from taskp_mcp_server.server import SkillServer

_LAST_WORDS_SECONDS = 2


class Wire:
    """Takes descriptors 0 and 1 for good: others then read nothing, and write to stderr.

    The SDK would give them back while `after` hooks still run, and its reader, blocked in a
    thread that the interpreter waits for, would outlast a signal.
    """

    def __init__(self) -> None:
        self._in, self._out = (fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 3) for fd in (0, 1))
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        sys.stdout.flush()
        sys.stdout = sys.stderr
        self._incoming: asyncio.Queue[bytes] = asyncio.Queue()
        self._outgoing: SimpleQueue[str] = SimpleQueue()

    async def serve(self, server: SkillServer, stop: Cancel) -> None:
        """Serve until the client closes either stream, or `stop` is set."""
        from mcp.server.stdio import stdio_server

        loop = asyncio.get_running_loop()

        def receive(line: bytes = b"") -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(self._incoming.put_nowait, line)

        Thread(target=self._read, args=[receive], daemon=True).start()
        writer = Thread(target=self._write, args=[receive], daemon=True)
        writer.start()
        with stop.on_cancel(receive):
            async with stdio_server(cast(Any, self._lines(server, stop)), cast(Any, self)) as (
                reads,
                writes,
            ):
                await server.run(reads, writes, server.create_initialization_options())
        self._outgoing.put("")
        writer.join(_LAST_WORDS_SECONDS)

    async def write(self, text: str) -> None:
        """Send a message, without waiting for a client that is slow to read."""
        self._outgoing.put(text)

    async def flush(self) -> None:
        """Nothing is buffered."""

    async def _lines(self, server: SkillServer, stop: Cancel) -> AsyncIterator[str]:
        while line := await self._incoming.get():
            if line.strip():
                yield line.decode("utf-8-sig", errors="replace")
        await server.settle(stop)

    def _read(self, receive: Callable[[bytes], None]) -> None:
        with suppress(OSError), open(self._in, "rb") as lines:
            for line in lines:
                receive(line)
        receive(b"")

    def _write(self, end: Callable[[], None]) -> None:
        with suppress(OSError):
            while text := self._outgoing.get():
                write_out(text.encode(), self._out)
        end()
