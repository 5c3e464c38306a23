"""Serving streamable HTTP to this machine alone, to clients with the token."""

from __future__ import annotations

import os
import secrets
import shlex
import socket
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from taskp import ExitCode, TaskpError, Workspace, digest
from taskp.cli import say
from taskp.files import locked_directory, make_private_directory, read_text, write_atomically
from taskp.process import Cancel
from taskp_mcp_server.server import SkillServer

HOST = "127.0.0.1"
SHORTEST_TOKEN = 16
# Room for the largest value that an input takes.
BODY_LIMIT = 16_000_000


class Loopback:
    """A listening socket, and the token that requests must carry."""

    def __init__(self, workspace: Workspace, port: int, token: str | None) -> None:
        self.token, self._source = _token(workspace, token)
        try:
            self._socket = socket.create_server((HOST, port))
        except OSError as error:
            raise TaskpError(
                f"cannot listen on {HOST}:{port}: {os.strerror(error.errno or 0).lower()}",
                hint="choose another with --port; 0 takes any free one.",
            ) from None
        # asyncio does this only for sockets of its own making; without it a reply waits 40 ms.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    async def serve(self, server: SkillServer, stop: Cancel) -> None:
        """Serve until `stop` is set."""
        # For this host the SDK refuses any Host or Origin header that is not loopback.
        app = server.streamable_http_app(host=HOST, max_request_body_size=BODY_LIMIT)
        config = uvicorn.Config(
            _Guard(app, self.token),
            log_config=None,
            access_log=False,
            proxy_headers=False,
            ws="none",
            lifespan="off",
        )
        web = _WebServer(config, partial(server.settle, stop))
        say(f"Serving MCP at http://{HOST}:{self._socket.getsockname()[1]}/mcp")
        say(f"Send the header: Authorization: Bearer {self._source}")
        with stop.on_cancel(web.leave):
            async with server.session_manager.run():
                await web.serve([self._socket])


class _WebServer(uvicorn.Server):
    """Leaves signals to taskp, and lets calls end in order."""

    def __init__(self, config: uvicorn.Config, settle: Callable[[], Awaitable[None]]) -> None:
        super().__init__(config)
        self._settle = settle

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield

    def leave(self) -> None:
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await self._settle()
        # Streams stay open for as long as their clients like, so they are not waited for.
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await super().shutdown(sockets)


class _Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
        app = self._app
        if scheme.lower() != "bearer" or not secrets.compare_digest(token.encode(), self._token):
            app = PlainTextResponse(
                "The bearer token is missing or wrong.", 401, {"WWW-Authenticate": "Bearer"}
            )
        await app(scope, receive, send)


def _token(workspace: Workspace, given: str | None) -> tuple[str, str]:
    """The token, and how a shell names it. It is kept, so that clients outlast a restart."""
    if given is not None:
        token, source = given.strip(), "$TASKP_SERVE_TOKEN"
    else:
        path = make_private_directory(workspace.state_directory / "serve")
        path /= digest(str(workspace.cwd))[:16]
        with locked_directory(path.parent, TaskpError(f"another server has locked {path}")):
            if not path.exists():
                write_atomically(path, f"{secrets.token_hex(32)}\n".encode(), private=True)
        token, source = read_text(path).strip(), f"$(cat {shlex.quote(str(path))})"
    if len(token) < SHORTEST_TOKEN or not (token.isascii() and token.isprintable()):
        raise TaskpError(
            f"the token {source} must be {SHORTEST_TOKEN} or more ASCII characters",
            code=ExitCode.CONFIG,
            hint="remove it, and taskp creates a new one.",
        )
    return token, source
