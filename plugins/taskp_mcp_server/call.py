"""One call in flight. It runs in a thread, and talks to its client through the event loop."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any, NamedTuple

from mcp import MCPError, types
from mcp.server import ServerRequestContext
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from taskp import JSON
from taskp.process import Cancel
from taskp_mcp_server.transcript import sendable

ANSWER_SECONDS = 15 * 60
"""How long a question waits for a client to come back for it."""
# Clients give up on a request that is silent for a minute or so.
HEARTBEAT_SECONDS = 10

Context = ServerRequestContext[Any, Any]


class _Progress(NamedTuple):
    done: int
    total: int | None
    message: str


class Form(NamedTuple):
    """A question with one field. Accepting it untouched gives the field's default, if any."""

    message: str
    name: str
    field: JSON
    answer: Future[JSON]

    @property
    def schema(self) -> dict[str, JSON]:
        """What the client shows."""
        required = {} if "default" in self.field else {"required": [self.name]}
        return {"type": "object", "properties": {self.name: self.field}} | required

    def resolve(self, response: object = None) -> None:
        """Give the run the answer: a value, False if declined, or None if there is none."""
        value = None
        if isinstance(response, types.ElicitResult):
            given = (response.content or {}).get(self.name, self.field.get("default", False))
            value = given if response.action == "accept" else False
        with suppress(InvalidStateError):
            self.answer.set_result(value)


class Call:
    """A call can outlive its request: the client may come back with an answer, or to wait more."""

    def __init__(self, ctx: Context) -> None:
        self.cancel = Cancel()
        self.run_id: str | None = None
        """Known once the run has started."""
        self.report_unfinished: Callable[[], types.CallToolResult] | None = None
        self.result: Future[types.CallToolResult] = Future()
        self.result.add_done_callback(lambda _: self._post(None))
        self._loop = asyncio.get_running_loop()
        self._updates: asyncio.Queue[_Progress | Form | None] = asyncio.Queue()
        self._can_elicit = _can_elicit(ctx)
        self._wants_progress = _wants_progress(ctx)
        self._progress = _Progress(0, None, "starting")
        self._reports = 0

    def started(self, run_id: str, report: Callable[[], types.CallToolResult]) -> None:
        """From the call's thread: name its run, and how to report on it before it has ended."""
        self.run_id, self.report_unfinished = run_id, report
        self._post(None)

    def report(self, done: int, total: int, message: str) -> None:
        """From the call's threads: say how many steps are done, and what is running."""
        if self._wants_progress:
            self._post(_Progress(done, total, sendable(message)))

    def elicit(self, message: str, name: str, field: JSON) -> JSON:
        """From the call's threads: the person's value; False if declined, None for no answer."""
        if self.cancel.is_set or not self._can_elicit:
            return None
        form = Form(sendable(message), name, sendable(field), Future())
        with self.cancel.on_cancel(form.resolve):
            self._post(form)
            try:
                return form.answer.result(ANSWER_SECONDS)
            except TimeoutError:
                form.resolve()
                return form.answer.result()

    def stop(self) -> None:
        """Stop the step. Only once, since a second request would stop the `after` hooks too."""
        if not self.cancel.is_set:
            self.cancel.set()

    async def follow(self, ctx: Context, seconds: float) -> types.CallToolResult | Form | None:
        """Relay progress and questions until there is a result.

        Returns a form that this request cannot carry, or None if the run outlasts `seconds`.
        """
        self._wants_progress = _wants_progress(ctx)
        deadline = self._loop.time() + seconds
        while not self.result.done():
            left = deadline - self._loop.time() if self.run_id else HEARTBEAT_SECONDS
            if left <= 0 and self._updates.empty():
                self._wants_progress = False
                return None
            try:
                async with asyncio.timeout(min(left, HEARTBEAT_SECONDS)):
                    update = await self._updates.get()
            except TimeoutError:
                update = self._progress
            if isinstance(update, _Progress):
                await self._notify(ctx, update)
            elif update and not update.answer.done():
                if ctx.protocol_version in MODERN_PROTOCOL_VERSIONS:
                    return update
                await _ask(ctx, update)
        while not self._updates.empty():
            if isinstance(update := self._updates.get_nowait(), _Progress):
                await self._notify(ctx, update)
        self._updates.put_nowait(None)  # Another request may be following too.
        return self.result.result()

    def _post(self, update: _Progress | Form | None) -> None:
        with suppress(RuntimeError):  # The loop has closed; the run is only cleaning up.
            self._loop.call_soon_threadsafe(self._updates.put_nowait, update)

    async def _notify(self, ctx: Context, progress: _Progress) -> None:
        if progress.done > self._progress.done:
            self._reports = 0
        self._progress = progress._replace(done=max(progress.done, self._progress.done))
        # Each value must be higher than the last, so within a step they creep towards the next.
        value = self._progress.done + self._reports / (self._reports + 100)
        self._reports += 1
        if _wants_progress(ctx):
            await ctx.session.report_progress(value, progress.total, progress.message)


async def _ask(ctx: Context, form: Form) -> None:
    response = None
    try:
        with suppress(MCPError, ValueError):
            response = await ctx.session.elicit_form(form.message, form.schema, ctx.request_id)
    finally:
        form.resolve(response)


def _wants_progress(ctx: Context) -> bool:
    return bool(ctx.meta and "progress_token" in ctx.meta)


def _can_elicit(ctx: Context) -> bool:
    declared = ctx.session.client_capabilities
    modes = declared and declared.elicitation
    # A client that names no mode has forms.
    return bool(modes and (modes.form is not None or modes.url is None))
