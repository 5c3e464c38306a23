"""The stdio transport.

The SDK's own tells nobody the exit status, adds this process's variables to the server's, and
leaves the children of a server that has died.
"""

from __future__ import annotations

import asyncio
import json
import os
import signal
import subprocess
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from typing import Any

import anyio
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from taskp import JSON, Tail, TaskpError

GRACE_SECONDS = 2


class ServerProcess(asyncio.SubprocessProtocol):
    """A server that we start, and what became of it."""

    def __init__(self, settings: JSON, message_limit: int) -> None:
        self.stderr = Tail(2_000)
        """Its stderr, and lines on its stdout that were no messages."""
        self.fate = ""
        """How it ended, once it has."""
        self._settings, self._limit = settings, message_limit
        self._line = bytearray()
        self._watcher: subprocess.Popen[bytes] | None = None

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        """Start it. When the block ends, nothing is left of its process group."""
        self._exited, self._closed = anyio.Event(), anyio.Event()
        self._inbox, incoming = anyio.create_memory_object_stream[SessionMessage](float("inf"))
        outgoing, outbox = anyio.create_memory_object_stream[SessionMessage]()
        with ExitStack() as stack:
            for stream in (self._inbox, incoming, outgoing, outbox):
                stack.enter_context(stream)
            with anyio.CancelScope(shield=True):
                stdin = await self._start()
            try:
                stack.enter_context(self._watchdog())
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(_forward, outbox, stdin)
                    yield incoming, outgoing
                    tasks.cancel_scope.cancel()
            finally:
                with anyio.CancelScope(shield=True):
                    await self._stop(stdin)

    def connection_made(self, transport: Any) -> None:
        self._process: asyncio.SubprocessTransport = transport

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self.stderr.add(data)
            return
        *ends, rest = data.split(b"\n")
        for end in ends:
            self._deliver(bytes(self._line) + end)
            self._line.clear()
        self._line += rest
        if len(self._line) > self._limit:
            self.fate = f"sent a message larger than the limit of {self._limit // 10**6} MB"
            self._line.clear()
            self._signal(signal.SIGKILL)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self.stderr.add(bytes(self._line[-self.stderr.limit :]))
            self._inbox.close()

    def process_exited(self) -> None:
        self._signal(signal.SIGKILL)
        self.fate = self.fate or _fate(self._process.get_returncode() or 0)
        self._exited.set()
        if self._watcher:
            self._watcher.kill()  # The group's number may now be given to somebody else.
        # A child that left its group may hold the pipe open for ever.
        asyncio.get_running_loop().call_later(GRACE_SECONDS, self._inbox.close)

    def connection_lost(self, exc: Exception | None) -> None:
        self._closed.set()

    async def _start(self) -> Any:
        argv, cwd = self._settings["argv"], self._settings["cwd"]
        try:
            await asyncio.get_running_loop().subprocess_exec(
                lambda: self, *argv, cwd=cwd, env=self._settings["env"], start_new_session=True
            )
        except (OSError, ValueError) as error:
            reason = str(getattr(error, "strerror", error)).lower()
            hint = (
                "`command` is the program alone; put the rest in `args`." if " " in argv[0] else ""
            )
            raise TaskpError(f"cannot start {argv[0]}: {reason}", hint=hint or None) from None
        return self._process.get_pipe_transport(0)

    @contextmanager
    def _watchdog(self) -> Iterator[None]:
        """Have the group killed even if we are: a hung server ignores the end of its stdin."""
        script = f"read _; sleep {GRACE_SECONDS}; kill -s KILL -- -{self._process.get_pid()}"
        with subprocess.Popen(
            ["/bin/sh", "-c", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={"PATH": os.environ.get("PATH", os.defpath)},
            start_new_session=True,
        ) as self._watcher:
            try:
                yield
            finally:
                self._watcher.kill()

    async def _stop(self, stdin: Any) -> None:
        stdin.close()
        for number in (signal.SIGTERM, signal.SIGKILL, None):
            with anyio.move_on_after(GRACE_SECONDS):
                await self._exited.wait()
                break
            self.fate = self.fate or "closed its stdout"
            if number:
                self._signal(number)
        with anyio.move_on_after(GRACE_SECONDS / 4):
            await self._closed.wait()  # For the last of its stderr.
        self._process.close()

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.get_pid(), number)

    def _deliver(self, line: bytes) -> None:
        try:
            data = json.loads(line.decode(errors="replace"))
            message = jsonrpc_message_adapter.validate_python(data, by_name=False)
        except (ValueError, RecursionError):
            self.stderr.add(line[: self.stderr.limit] + b"\n")
            return
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            self._inbox.send_nowait(SessionMessage(message))


async def _forward(outbox: AsyncIterator[SessionMessage], stdin: asyncio.WriteTransport) -> None:
    async for item in outbox:
        stdin.write(
            item.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
        )


def _fate(status: int) -> str:
    return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
