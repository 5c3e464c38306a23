"""The calls in flight: starting them, and keeping those that outlive their request."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NamedTuple

from mcp import types

from taskp import JSON, TaskpError
from taskp.process import Cancel
from taskp_mcp_server.call import Call, Context, Form
from taskp_mcp_server.transcript import text_result

MAX_PARALLEL = 64
MAX_PARKED = MAX_PARALLEL // 2
MAX_DETACHED = 256

Answer = types.CallToolResult | types.InputRequiredResult


class _Parked(NamedTuple):
    call: Call
    form: Form
    request: tuple[str, JSON]


class Calls:
    """Starts calls, and keeps those that wait for a person or take longer than `wait_seconds`.

    From protocol 2026-07-28 on a server asks by ending the request, which the client then repeats
    with the answer. The run waits meanwhile, so that no step runs twice.
    """

    def __init__(self, wait_seconds: float) -> None:
        self._wait_seconds = wait_seconds
        self._threads = ThreadPoolExecutor(MAX_PARALLEL, "call")
        self._running: set[Call] = set()
        self._parked: dict[str, _Parked] = {}
        self._detached: dict[str, Call] = {}
        """By run ID: calls whose client was told that they are still running."""
        self._closed = False

    async def handle(
        self, ctx: Context, params: types.CallToolRequestParams, begin: Callable[[], Call]
    ) -> Answer:
        """Answer one request: follow the call that `begin` gives, or the one that it answers."""
        if self._closed:
            raise TaskpError("the server is shutting down")
        request = params.name, params.arguments or {}
        if params.request_state is None:
            call = begin()
        else:
            parked = self._parked.get(params.request_state)
            if not parked or parked.request != request:
                raise TaskpError(
                    "no such call is waiting for an answer; it may have expired."
                    " Steps before its question have run."
                )
            call, form, _ = self._parked.pop(params.request_state)
            if (response := (params.input_responses or {}).get(form.name)) is None:
                return self._park(parked)
            form.resolve(response)
        try:
            outcome = await call.follow(ctx, self._wait_seconds)
        except BaseException:
            # A client that gives up waiting for a detached run has not asked to stop it.
            if self._detached.get(call.run_id or "") is not call:
                call.stop()
            raise
        if isinstance(outcome, Form):
            return self._park(_Parked(call, outcome, request))
        return outcome or self._detach(call)

    def start(self, ctx: Context, work: Callable[[Call], types.CallToolResult]) -> Call:
        """Start `work` in a thread."""
        call = Call(ctx)

        def run() -> None:
            try:
                # If it was cancelled while it waited for a thread, not even its hooks may run.
                cancelled = text_result("error: cancelled before it started", failed=True)
                call.result.set_result(cancelled if call.cancel.is_set else work(call))
            except SystemExit:
                call.result.set_exception(TaskpError("a plugin tried to end the server"))
            except BaseException as error:
                call.result.set_exception(error)
            finally:
                self._running.discard(call)

        self._running.add(call)
        self._threads.submit(run)
        return call

    def find(self, run_id: str) -> Call:
        """The call that runs, or last ran, this run in the background."""
        running = (call for call in self._running.copy() if call.run_id == run_id)
        if not (call := next(running, None) or self._detached.get(run_id)):
            hint = "if it failed or was stopped, taskp_resume continues it."
            raise TaskpError(f'this server is not running "{run_id[:100]}"', hint=hint)
        self._detached[run_id] = call
        return call

    def forget(self, run_id: str) -> None:
        """Drop the result of an earlier attempt at a run that is about to be resumed."""
        if (call := self._detached.get(run_id)) and call.result.done():
            del self._detached[run_id]

    def close(self, stop: Cancel) -> None:
        """Stop every call and wait for its hooks, unless `stop` is set a second time."""
        self._closed = True
        running = self._running.copy()
        for call in running:
            call.stop()
        while wait([call.result for call in running], timeout=0.1).not_done:
            for call in running if stop.is_forced else ():
                call.cancel.set()

    def _detach(self, call: Call) -> types.CallToolResult:
        assert call.run_id and call.report_unfinished
        self._detached[call.run_id] = call
        if len(self._detached) > MAX_DETACHED:
            self.forget(next(id for id, each in self._detached.items() if each.result.done()))
        return call.report_unfinished()

    def _park(self, parked: _Parked) -> types.InputRequiredResult:
        # Each holds a thread, and a client need never come back.
        if len(self._parked) >= MAX_PARKED:
            self._parked.pop(next(iter(self._parked))).form.resolve()
        form, state = parked.form, secrets.token_urlsafe()
        self._parked[state] = parked
        asked = types.ElicitRequestFormParams(message=form.message, requested_schema=form.schema)
        return types.InputRequiredResult(
            input_requests={form.name: types.ElicitRequest(params=asked)}, request_state=state
        )
