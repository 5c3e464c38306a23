"""One live connection to a server: the SDK's client on a thread and event loop of its own."""

from __future__ import annotations

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.metadata import version
from queue import SimpleQueue
from typing import Any, Literal, NamedTuple

import anyio
from mcp import Client
from mcp.types import ElicitRequestParams, ElicitResult, Implementation

from taskp import JSON
from taskp_mcp_client.remote import Remote
from taskp_mcp_client.stdio import ServerProcess
from taskp_mcp_client.tool_list import repair_tool_list

MESSAGE_LIMIT = 64_000_000
FAREWELL_SECONDS = 10

# The SDK logs tracebacks of what we report in one line; with no handler they would be printed.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())

Job = Callable[[Client], Awaitable[JSON]]


class Report(NamedTuple):
    """What the thread has to say, up to `ended`; or a `stop` for whoever waits for it."""

    kind: Literal["done", "progress", "question", "failed", "ended", "stop"]
    value: Any = None


class Connection:
    """Connects at once, and then does one job at a time. Each of these reports when it is done."""

    def __init__(self, settings: JSON, mode: str) -> None:
        kind = ServerProcess if settings["transport"] == "stdio" else Remote
        self.peer = kind(settings, MESSAGE_LIMIT)
        self.reports: SimpleQueue[Report] = SimpleQueue()
        self._mode = mode
        self._loop = asyncio.new_event_loop()
        self._jobs: asyncio.Queue[Job] = asyncio.Queue()
        self._scope: anyio.CancelScope | None = None
        self._closing = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def submit(self, job: Job) -> None:
        """Have a job done."""
        self._soon(lambda: self._jobs.put_nowait(job))

    def answer(self, pending: asyncio.Future[JSON], result: JSON) -> None:
        """Answer a `question` report."""
        self._soon(lambda: None if pending.done() else pending.set_result(result))

    def close(self) -> None:
        """Cancel what is being done, tell the server so, and wait until it has exited."""
        self._closing = True
        self._soon(lambda: self._scope.cancel() if self._scope else None)
        self._thread.join()

    def _soon(self, callback: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # The loop has ended, and a report says so.
            self._loop.call_soon_threadsafe(callback)

    def _run(self) -> None:
        failure = None
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._live())
        except BaseException as error:
            failure = error
        self.reports.put(Report("ended", failure))

    async def _live(self) -> None:
        client = Client(
            self.peer.transport(),
            mode=self._mode,
            client_info=Implementation(name="taskp", version=version("taskp")),
            cache=None,
            elicitation_callback=self._elicit,
            middleware=[repair_tool_list],
            # The call has happened by then: its result is worth more than a complaint about it.
            validate_tool_results=False,
        )
        with anyio.CancelScope() as whole:
            self._scope = whole
            if self._closing:
                return
            async with client:
                self.reports.put(Report("done"))
                # Cancelling only this leaves the transport open for the notice of cancellation.
                with anyio.CancelScope() as self._scope:
                    while not self._closing:
                        await self._do(await self._jobs.get(), client)
                whole.deadline = anyio.current_time() + FAREWELL_SECONDS

    async def _do(self, job: Job, client: Client) -> None:
        try:
            self.reports.put(Report("done", await job(client)))
        except Exception as error:
            self.reports.put(Report("failed", error))

    async def _elicit(self, context: object, params: ElicitRequestParams) -> ElicitResult:
        pending: asyncio.Future[JSON] = self._loop.create_future()
        form = params.model_dump(by_alias=True, mode="json", exclude_none=True)
        self.reports.put(Report("question", (pending, form)))
        return ElicitResult(**await pending)
