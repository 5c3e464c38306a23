"""A model server on loopback that answers from a script, and refuses what real ones refuse."""

from __future__ import annotations

import json
import socket
import ssl
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from threading import Event, Thread
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

from taskp.records import JSON
from taskp.testing.protocol_rules import Rules, history, pieces_of
from taskp.testing.wire_formats import (
    Call,
    Reply,
    encoded,
    events_for,
    format_of,
    texts_in,
    turn_in,
)

if TYPE_CHECKING:
    from taskp.testing.project import Project

KEY_VARIABLE = "MOCK_API_KEY"
KEY = "mock-key-0123456789abcdef"


class Received(NamedTuple):
    """A request as it arrived. `system`, `prompt` and `tools` read only Chat requests."""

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
        return list(history(self.body))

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
        pieces = pieces_of(format_of(self.path), self.messages)
        return [piece.result for piece in pieces if piece.kind == "result"]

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
        self.context_length = 131_072
        """The model's largest window, which Ollama's `/api/show` reports."""
        self._rules, self._numbers = Rules(), count(1)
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

        `more` is TOML that follows the keys of `[ai]`: further keys, then further tables. With
        `litellm`, the provider has a name that litellm knows, `hosted_vllm`.
        """
        name = "hosted_vllm" if api_type == "litellm" else "mock"
        project.env[KEY_VARIABLE] = KEY
        project.config(
            f'[ai]\ndefault_provider = "{name}"\ndefault_model = "m"\n{more}\n\n'
            f'[ai.providers.{name}]\nbase_url = "{self.url}"\napi_type = "{api_type}"\n'
            f'api_key_env = "{KEY_VARIABLE}"\n',
            at=project.home,
        )

    def _reply_to(self, request: Received) -> Reply:
        if request.path.endswith("/api/show"):
            info = {"general.architecture": "m", "m.context_length": self.context_length}
            return Reply(body={"model_info": info})
        self.requests.append(request)
        if fault := next(self._rules.faults(format_of(request.path), request.body), None):
            error = {"type": "invalid_request_error", "message": fault}
            return Reply(status=400, body={"type": "error", "error": error})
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
        format = format_of(self.path)
        events = events_for(format, reply, next(model._numbers))
        if reply.reasoning and reply.events is None:
            model._rules.remember(format, body, turn_in(format, events := list(events)))
        media_type = "application/x-ndjson" if format == "ollama" else "text/event-stream"
        self.send_header("Content-Type", media_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in (encoded(format, each) for each in events):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))
        if reply.end == "stall":
            model._closed.wait()
        if reply.end in ("stall", "drop"):
            self.connection.shutdown(socket.SHUT_RDWR)
        self.wfile.write(b"0\r\n\r\n")
