"""Calls in flight. Each runs in a thread, and talks to its client through the event loop."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, NamedTuple

from mcp import MCPError, types
from mcp.server import ServerRequestContext
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from taskp import JSON
from taskp.process import Cancel
from taskp_mcp_server.transcript import sendable, text_result

SIDE_BY_SIDE = 64
MOST_PARKED = SIDE_BY_SIDE // 2
PARKED_SECONDS = 15 * 60
# Clients give up on a request that is silent for a minute or so.
HEARTBEAT_SECONDS = 10

Context = ServerRequestContext[Any, Any]
Answer = types.CallToolResult | types.InputRequiredResult


class _Progress(NamedTuple):
    done: int
    total: int | None
    message: str


class _Form(NamedTuple):
    message: str
    name: str
    field: JSON

    @property
    def schema(self) -> dict[str, JSON]:
        return {"type": "object", "properties": {self.name: self.field}, "required": [self.name]}

    def value(self, response: object) -> JSON:
        if not isinstance(response, types.ElicitResult):
            return None
        return (
            (response.content or {}).get(self.name, False) if response.action == "accept" else False
        )


class Call:
    """One call, which outlives a request when the client has to come back with an answer."""

    def __init__(self, params: types.CallToolRequestParams) -> None:
        self.cancel = Cancel()
        self.identity = params.name, params.arguments or {}
        self._loop = asyncio.get_running_loop()
        self._news: asyncio.Queue[_Progress | _Form | Future[types.CallToolResult]] = (
            asyncio.Queue()
        )
        self._answers: SimpleQueue[JSON] = SimpleQueue()
        self._wants_progress = bool(params.meta and "progress_token" in params.meta)
        self._progress = _Progress(0, None, "starting")
        self._reports = 0

    def report(self, done: int, total: int, message: str) -> None:
        """From the call's threads: say how many steps are done, and what is under way."""
        if self._wants_progress:
            self.post(_Progress(done, total, sendable(message)))

    def elicit(self, message: str, name: str, field: JSON) -> JSON:
        """From the call's threads: the person's value; False if declined, None for nobody."""
        if self.cancel.is_set:
            return None
        with self.cancel.on_cancel(lambda: self.answer(None)):
            self.post(_Form(sendable(message), name, sendable(field)))
            return self._answers.get()

    def post(self, news: _Progress | _Form | Future[types.CallToolResult]) -> None:
        """Hand something to `follow`, from any thread."""
        with suppress(RuntimeError):  # The loop has closed; the run is only cleaning up.
            self._loop.call_soon_threadsafe(self._news.put_nowait, news)

    def answer(self, value: JSON) -> None:
        """Let `elicit` return."""
        self._answers.put(value)

    def stop(self) -> None:
        """Stop the step. Only once, since a second request would stop the `after` hooks too."""
        if not self.cancel.is_set:
            self.cancel.set()

    async def follow(self, ctx: Context) -> types.CallToolResult | _Form:
        """Relay news until there is a result, or a form that this request cannot carry."""
        self._wants_progress = bool(ctx.meta and "progress_token" in ctx.meta)
        while True:
            try:
                async with asyncio.timeout(HEARTBEAT_SECONDS if self._wants_progress else None):
                    news = await self._news.get()
            except TimeoutError:
                news = self._progress
            if isinstance(news, Future):
                return news.result()
            if isinstance(news, _Progress):
                await self._notify(ctx, news)
            elif not _can_elicit(ctx):
                self.answer(None)
            elif ctx.protocol_version in MODERN_PROTOCOL_VERSIONS:
                return news
            else:
                response = None
                with suppress(MCPError, ValueError):
                    response = await ctx.session.elicit_form(
                        news.message, news.schema, ctx.request_id
                    )
                self.answer(news.value(response))

    async def _notify(self, ctx: Context, progress: _Progress) -> None:
        if progress.done > self._progress.done:
            self._reports = 0
        self._progress = progress._replace(done=max(progress.done, self._progress.done))
        # Each value must be higher than the last, so within a step they creep towards the next.
        value = self._progress.done + self._reports / (self._reports + 100)
        self._reports += 1
        await ctx.session.report_progress(value, progress.total, progress.message)


class _Parked(NamedTuple):
    call: Call
    form: _Form
    expiry: asyncio.TimerHandle


class Calls:
    """Starts calls, and holds those that wait for a person.

    From protocol 2026-07-28 on a server asks by ending the request, which the client then repeats
    with the answer. The run waits meanwhile, so that no step runs twice.
    """

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(SIDE_BY_SIDE, "call")
        self._running: dict[Future[types.CallToolResult], Call] = {}
        self._parked: dict[str, _Parked] = {}
        self._closed = False

    async def handle(
        self,
        ctx: Context,
        params: types.CallToolRequestParams,
        work: Callable[[Call], types.CallToolResult],
    ) -> Answer:
        """Answer one request: start `work`, or go on with the call that it belongs to."""
        if self._closed:
            return text_result("error: the server is shutting down", failed=True)
        if params.request_state is None:
            call = self._start(params, work)
        else:
            parked = self._parked.get(params.request_state)
            if not parked or parked.call.identity != (params.name, params.arguments or {}):
                return text_result(
                    "error: no such call is waiting for an answer; it may have expired."
                    " Steps before its question have run.",
                    failed=True,
                )
            call, form, _ = self._unpark(params.request_state)
            if (response := (params.input_responses or {}).get(form.name)) is None:
                return self._park(call, form)
            call.answer(form.value(response))
        try:
            outcome = await call.follow(ctx)
        except BaseException:
            call.stop()
            raise
        return self._park(call, outcome) if isinstance(outcome, _Form) else outcome

    def close(self, stop: Cancel) -> None:
        """Stop every call and wait for its hooks, unless `stop` is set a second time."""
        self._closed = True
        running = self._running.copy()
        for call in running.values():
            call.stop()
        while wait(running, timeout=0.1).not_done:
            for call in running.values() if stop.is_forced else ():
                call.cancel.set()

    def _start(
        self, params: types.CallToolRequestParams, work: Callable[[Call], types.CallToolResult]
    ) -> Call:
        call = Call(params)

        def begin() -> types.CallToolResult:
            if call.cancel.is_set:  # While it waited for a thread. Not even its hooks may run.
                return text_result("error: cancelled before it started", failed=True)
            return work(call)

        future = self._threads.submit(begin)
        self._running[future] = call
        future.add_done_callback(call.post)
        future.add_done_callback(self._running.pop)
        return call

    def _park(self, call: Call, form: _Form) -> types.InputRequiredResult:
        # Each holds a thread, and a client need never come back.
        if len(self._parked) >= MOST_PARKED:
            self._expire(next(iter(self._parked)))
        state = secrets.token_urlsafe()
        expiry = asyncio.get_running_loop().call_later(PARKED_SECONDS, self._expire, state)
        self._parked[state] = _Parked(call, form, expiry)
        asked = types.ElicitRequestFormParams(message=form.message, requested_schema=form.schema)
        return types.InputRequiredResult(
            input_requests={form.name: types.ElicitRequest(params=asked)}, request_state=state
        )

    def _unpark(self, state: str) -> _Parked:
        parked = self._parked.pop(state)
        parked.expiry.cancel()
        return parked

    def _expire(self, state: str) -> None:
        self._unpark(state).call.stop()


def _can_elicit(ctx: Context) -> bool:
    declared = ctx.session.client_capabilities
    modes = declared and declared.elicitation
    # A client that names no mode has forms.
    return bool(modes and (modes.form is not None or modes.url is None))
