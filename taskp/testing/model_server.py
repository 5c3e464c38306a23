"""A model server on loopback that answers from a script, in four wire formats."""

from __future__ import annotations

import json
import socket
import ssl
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

from taskp.records import JSON
from taskp.testing.wire_formats import Call, Reply, events_for, texts_in

if TYPE_CHECKING:
    from taskp.testing.project import Project

KEY_VARIABLE = "MOCK_API_KEY"
KEY = "mock-key-0123456789abcdef"


class Received(NamedTuple):
    """A request as it arrived. `system`, `prompt`, `tools` and `results` read Chat requests."""

    path: str
    """The URL's path."""
    headers: Mapping[str, str]
    """Names are in lower case."""
    body: JSON
    """The request's JSON."""
    port: int
    """The client's, which tells one connection from another."""

    @property
    def messages(self) -> list[JSON]:
        """The conversation, in the request's own format."""
        return list(self.body.get("messages") or self.body.get("contents") or self.body["input"])

    @property
    def system(self) -> str:
        """The system prompt."""
        return "".join(self._texts("system"))

    @property
    def prompt(self) -> str:
        """The text of the first user message."""
        return self._texts("user")[0]

    @property
    def tools(self) -> list[str]:
        """The names of the tools on offer."""
        return [tool["function"]["name"] for tool in self.body.get("tools", ())]

    @property
    def results(self) -> list[str]:
        """The result of every tool call so far."""
        return self._texts("tool")

    def _texts(self, role: str) -> list[str]:
        return [texts_in(each["content"]) for each in self.messages if each.get("role") == role]


Turn: TypeAlias = "str | Call | Sequence[Call] | Reply | Callable[[Received], Turn]"


class ModelServer:
    """Use it in a `with` block. The path of a request chooses the format of its reply."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        self.requests: list[Received] = []
        """Every request received, in order."""
        self.always: Turn = Reply(status=400, body={"error": {"message": "the script has ended"}})
        """The reply when the script has none left."""
        self._turns: deque[Turn] = deque()
        self._closed = Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port: int = self._server.server_address[1]
        """The port that it listens on."""
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/v1"
        """The `base_url` for a provider."""

    def __enter__(self) -> Self:
        Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def script(self, *turns: Turn) -> None:
        """Queue replies: a text, a `call`, several, a `Reply`, or a function of the request."""
        self._turns.extend(turns)

    def configure(self, project: Project, api_type: str = "chat", more: str = "") -> None:
        """Make this the default model, `mock/m`, in the project's home config.

        `more` is TOML that follows the keys of `[ai]`: further keys, then further tables.
        """
        project.env[KEY_VARIABLE] = KEY
        project.config(
            f'[ai]\ndefault_provider = "mock"\ndefault_model = "m"\n{more}\n\n'
            f'[ai.providers.mock]\nbase_url = "{self.url}"\napi_type = "{api_type}"\n'
            f'api_key_env = "{KEY_VARIABLE}"\n',
            at=project.home,
        )

    def _reply_to(self, request: Received) -> Reply:
        self.requests.append(request)
        try:
            turn = self._turns.popleft()
        except IndexError:
            turn = self.always
        while callable(turn):
            turn = turn(request)
        if isinstance(turn, Reply):
            return turn
        if isinstance(turn, str):
            return Reply(text=turn)
        return Reply(calls=[turn] if isinstance(turn, Call) else turn)


class _Server(ThreadingHTTPServer):
    model: ModelServer
    request_queue_size = 128

    def server_bind(self) -> None:
        self.socket.bind(self.server_address)  # Without the base class's slow name lookup.
        self.server_address = self.socket.getsockname()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with suppress(OSError):  # Clients hang up, and some tests make them.
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        model = self.server.model
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = model._reply_to(Received(self.path, headers, body, self.client_address[1]))
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        if reply.status != 200 or reply.body is not None:
            content = json.dumps(reply.body or {"error": {"message": "scripted failure"}}).encode()
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)
            self.close_connection |= reply.end == "drop"
            return
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in events_for(self.path, reply, len(model.requests)):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))
        if reply.end == "stall":
            model._closed.wait()
        if reply.end in ("stall", "drop"):
            self.connection.shutdown(socket.SHUT_RDWR)
        self.wfile.write(b"0\r\n\r\n")
