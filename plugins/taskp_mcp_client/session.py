"""The `mcp` service: requests to one server, which is restarted if it has exited.

A request is `{"op": "list", "restart": bool}` or `{"op": "call", "tool", "arguments",
"timeout_ms"}`. Replies hold a `warning`, `connected` or `progress`, and the last one the `result`.
If the last one is a `question` instead, `{"op": "answer", "answer", "timeout_ms"}` continues.
"""

from __future__ import annotations

import threading
from asyncio import Future
from collections.abc import Callable, Generator, Iterator
from functools import partial

from mcp import Client, MCPError
from mcp.client.oauth import AuthorizationRequiredError
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp.types import METHOD_NOT_FOUND
from pydantic import ValidationError

from taskp import JSON, ExitCode, TaskpError
from taskp.process import Cancel
from taskp_mcp_client.connection import Connection, Report
from taskp_mcp_client.servers import masked, want_scopes
from taskp_mcp_client.stdio import ServerProcess
from taskp_mcp_client.tool_list import list_tools

PROBE_MS = 5_000
STDERR_LINES = 10


class CancelledError(TaskpError):
    """The caller no longer wants the answer."""


class McpSession:
    """A session with one server. A call that may have reached it is never sent again."""

    def __init__(self, settings: JSON) -> None:
        self._settings = settings
        self._connection: Connection | None = None
        self._question: Future[JSON] | None = None

    def call(self, request: JSON, cancel: Cancel) -> Iterator[JSON]:
        """Yield the replies to one request."""
        doing, timeout_ms = "connect", self._settings["connect_timeout_ms"]
        finished = False
        try:
            question, self._question = self._question, None
            if request["op"] == "answer":
                if not (question and self._connection):
                    raise TaskpError("lost its connection while it waited for an answer")
                self._connection.answer(question, request["answer"])
            else:
                # A question that was never answered has left its call hanging.
                connection = yield from self._ready(
                    cancel, bool(question or request.get("restart"))
                )
                is_call = request["op"] == "call"
                job = partial(_call, request, connection.reports.put) if is_call else list_tools
                connection.submit(job)
            doing = "list" if request["op"] == "list" else "call"
            timeout_ms = request.get("timeout_ms") or timeout_ms
            last = yield from self._await(timeout_ms, cancel, may_ask=True)
            finished = True
            yield last
        except Exception as error:
            cause = innermost(error)
            # An answer, even a refusal, shows that the server is well.
            finished = doing != "connect" and type(cause) in (MCPError, ValidationError)
            connection_was = self._connection
            if not finished:
                self.close()
            raise self._explain(cause, connection_was, doing, timeout_ms) from None
        finally:
            if not finished:
                self.close()

    def close(self) -> None:
        """Disconnect, and stop the server if we started it."""
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def _ready(self, cancel: Cancel, restart: bool) -> Generator[JSON, None, Connection]:
        if restart:
            self.close()
        if self._connection and not self._is_alive(cancel):
            self.close()
            yield {"warning": f"MCP server {self._settings['label']} exited; restarting"}
        connection = self._connection or self._connect(cancel)
        yield {"connected": True}
        return connection

    def _connect(self, cancel: Cancel) -> Connection:
        # The handshake comes first: some older servers die of the newer probe, or ignore it.
        try:
            return self._open("legacy", cancel)
        except Exception as error:
            if type(innermost(error)) is not MCPError:
                raise
        self.close()
        return self._open("auto", cancel)

    def _open(self, mode: str, cancel: Cancel) -> Connection:
        self._connection = Connection(self._settings, mode)
        list(self._await(self._settings["connect_timeout_ms"], cancel))
        return self._connection

    def _is_alive(self, cancel: Cancel) -> bool:
        """Asked before every request, since afterwards nobody could tell whether that arrived."""
        assert self._connection
        self._connection.submit(_probe)
        try:
            list(self._await(PROBE_MS, cancel))
        except CancelledError:
            raise
        except Exception as error:
            answered = isinstance(error, MCPError) and not isinstance(error, SessionNotFoundError)
            return answered and getattr(error, "code", None) == METHOD_NOT_FOUND
        return True

    def _await(
        self, timeout_ms: int, cancel: Cancel, *, may_ask: bool = False
    ) -> Generator[JSON, None, JSON]:
        assert self._connection
        reports = self._connection.reports
        # Only a SimpleQueue may be filled by a signal handler, and its own timeout can be lost
        # to a signal in Python 3.11; so a timer sets the deadline.
        stop = Cancel(cancel)
        timer = threading.Timer(timeout_ms / 1000, stop.set)
        timer.daemon = True
        timer.start()
        try:
            with stop.on_cancel(lambda: reports.put(Report("stop", stop))):
                while True:
                    match reports.get():
                        case Report("done", value):
                            return {"result": value}
                        case Report("question", (pending, form)) if may_ask:
                            self._question = pending
                            return {"question": form}
                        case Report("question", (pending, _)):
                            self._connection.answer(pending, {"action": "cancel"})
                        case Report("progress", text):
                            yield {"progress": text}
                        case Report("stop", which) if which is stop:
                            raise CancelledError("cancelled") if cancel.is_set else TimeoutError()
                        case Report("failed" | "ended", error):
                            raise (
                                error if isinstance(error, Exception) else ConnectionError("closed")
                            )
        finally:
            timer.cancel()

    def _explain(
        self, error: BaseException, connection: Connection | None, doing: str, timeout_ms: int
    ) -> TaskpError:
        if isinstance(error, CancelledError):
            return error
        name, peer = self._settings["label"], connection and connection.peer
        status = getattr(peer, "status", None)
        unsure = "the call may or may not have run; it was not retried."
        hint, code, quote = unsure if doing == "call" else None, int(ExitCode.FAILED), True
        if isinstance(error, TaskpError):
            what, hint, code = error.message, error.hint, error.code
        elif isinstance(error, AuthorizationRequiredError) or status == 401:
            what = "requires a login" if status != 403 else "requires more scopes than you granted"
            hint = f"run `taskp mcp login {name}`."
            if (challenge := getattr(error, "challenge", None)) and challenge.insufficient_scope:
                want_scopes(self._settings, challenge.scopes)
            if self._settings["headers"]:
                what, hint = (
                    f"refused the request with HTTP {status}",
                    f"check its headers, or {hint}",
                )
        elif isinstance(error, TimeoutError):
            what = f"did not respond within {timeout_ms} ms"
            key = "timeout_ms" if doing == "call" else "connect_timeout_ms"
            hint = f"{hint or ''} To wait longer, set its `{key}`.".strip()
        elif isinstance(peer, ServerProcess) and isinstance(error, ConnectionClosedError):
            what = peer.fate or "closed the connection"
        elif isinstance(error, ValidationError):
            fault = error.errors()[0]
            what = f"sent a malformed response: {'.'.join(map(str, fault['loc']))}: {fault['msg']}"
        elif status:
            what = f"answered with HTTP {status}"
            what += f": {error}" if type(error) is MCPError and status < 500 else ""
            hint = "check its `url` and `transport`." if doing == "connect" else hint
        elif type(error) is MCPError:
            what, hint, quote = f"answered with an error: {error}", None, doing == "connect"
        else:
            verb = "cannot be reached" if doing == "connect" else "failed"
            what = f"{verb}: {str(error) or type(error).__name__}"
        message = f"MCP server {name} {what}"
        if isinstance(peer, ServerProcess) and quote:
            # Masked first, and never from the line that was cut: half a secret would not be found.
            lines = masked(self._settings, peer.stderr.text()).rstrip().splitlines()
            if lines := lines[peer.stderr.truncated :][-STDERR_LINES:]:
                message += ". The end of its stderr:" + "".join(f"\n  {line}" for line in lines)
        return TaskpError(masked(self._settings, message), code=code, hint=hint)


def innermost(error: BaseException) -> BaseException:
    """The first error inside the groups that task groups wrap it in."""
    return innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


async def _probe(client: Client) -> None:
    if client.session.discover_result:
        await client.session.send_discover(client.protocol_version)
    else:
        await client.session.send_ping()


async def _call(request: JSON, report: Callable[[Report], None], client: Client) -> JSON:
    async def progress(progress: float, total: float | None, message: str | None) -> None:
        count = f"{progress:g}/{total:g}" if total else f"{progress:g}"
        report(Report("progress", f"{request['tool']}: {count} {message or ''}".rstrip()))

    result = await client.call_tool(
        request["tool"], request["arguments"], progress_callback=progress
    )
    plain = result.model_dump(by_alias=True, exclude_none=True, include={"content", "is_error"})
    structured = result.structured_content
    return plain | ({} if structured is None else {"structuredContent": structured})
