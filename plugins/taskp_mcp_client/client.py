"""Asking a server, wherever its session is, and remembering its tools. The SDK is not needed."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from threading import Timer
from typing import TYPE_CHECKING

from taskp import JSON, Frontend, TaskpError, Workspace, did_you_mean, require_trust
from taskp.services import open_service
from taskp_mcp_client import CLIENTS, NAME, Server
from taskp_mcp_client.servers import claim_of, hidden, resolve

if TYPE_CHECKING:
    from taskp import Run
    from taskp.process import Cancel

TIMEOUT_MS = 300_000
SPARE_SECONDS = 5
_spare: dict[tuple[Workspace, str], Client] = {}


class Client:
    """One session with one server, which starts at the first request."""

    def __init__(self, workspace: Workspace, server: Server, *, cwd: Path | None = None) -> None:
        _require_trust(workspace, server, Frontend())
        self._workspace, self._server = workspace, server
        self.failed_to_start = False
        """Whether the server has been asked for something, and has never been reached."""
        self._reached = False
        self._settings = resolve(workspace, server, cwd=cwd)
        self._session = open_service(
            workspace, NAME, self._settings, hosted=server.settings.get("pool", True)
        )

    def list_tools(self, cancel: Cancel, *, restart: bool = False) -> JSON:
        """Ask for the server's catalogue, and cache it. `restart` drops a warm connection first."""
        catalogue = self._ask({"op": "list", "restart": restart}, cancel) | {"at": time.time()}
        self._workspace.cache.write(*_cache_entry(self._server), catalogue)
        return catalogue

    def call_tool(
        self,
        tool: str,
        arguments: Mapping[str, JSON],
        cancel: Cancel,
        *,
        timeout_ms: int | None = None,
        run: Run,
    ) -> JSON:
        """The result of one call, as the protocol spells it. Progress and questions go to `run`."""
        try:
            json.dumps(arguments, ensure_ascii=False, allow_nan=False).encode()
        except ValueError:
            raise TaskpError("an argument is not UTF-8 text, or not a finite number") from None
        timeout_ms = timeout_ms or self._server.settings.get("timeout_ms", TIMEOUT_MS)
        request = {"op": "call", "tool": tool, "arguments": arguments, "timeout_ms": timeout_ms}
        result = self._ask(request, cancel, run)
        if result.get("isError"):  # A server that is refused a key often quotes it.
            return hidden(self._settings).mask_json(result)
        return result

    def close(self) -> None:
        """Give the session back, or stop the server."""
        self._session.close()

    def _ask(self, request: JSON, cancel: Cancel, run: Run | None = None) -> JSON:
        self.failed_to_start = not self._reached
        while True:
            last: JSON = {}
            for last in self._session.call(request, cancel):
                if "warning" in last:
                    self._workspace.warn(last["warning"])
                elif "connected" in last:
                    self._reached, self.failed_to_start = True, False
                elif run and "progress" in last:
                    run.notify(last["progress"], "detail")
            if "question" not in last:
                return last.get("result")
            from taskp_mcp_client.elicitation import ask_user

            answer = ask_user(run, self._server.name, last["question"])
            request = {"op": "answer", "answer": answer, "timeout_ms": request.get("timeout_ms")}


class RunClients:
    """The sessions that one run holds until it ends. Calls in parallel each get their own."""

    def __init__(self, run: Run) -> None:
        self._workspace, self._frontend, self._prompts = (
            run.workspace,
            run.frontend,
            run.prompt_lock,
        )
        self._free: dict[str, list[Client]] = {}
        self._opened = ExitStack()

    @contextmanager
    def use(self, server: Server) -> Iterator[Client]:
        """A client for the length of one request."""
        free = self._free.setdefault(server.name, [])
        try:
            client = free.pop()
        except IndexError:
            with self._prompts:
                _require_trust(self._workspace, server, self._frontend)
            spare = _spare.pop((self._workspace, server.name), None)
            client = spare or Client(self._workspace, server)
            self._opened.enter_context(closing(client))
        try:
            yield client
        finally:
            free.append(client)

    def close(self) -> None:
        """Close them all."""
        self._opened.close()


def clients_of(run: Run) -> RunClients:
    """The run's sessions. The plugin's run wrapper closes them."""
    return run.state.setdefault(CLIENTS, RunClients(run))


def cached_catalogue(workspace: Workspace, server: Server, *, fresh: bool = False) -> JSON:
    """What the server last said, or None: `about` itself, its `tools` by name, and `at` what time.

    With `fresh`, one that has outlived `mcp.cache_seconds` does not count.
    """
    catalogue = workspace.cache.read(*_cache_entry(server))
    if fresh and catalogue:
        age = time.time() - catalogue["at"]
        return catalogue if 0 <= age < workspace.config["mcp.cache_seconds"] else None
    return catalogue


def fetch_catalogue(
    workspace: Workspace,
    server: Server,
    cancel: Cancel | None = None,
    *,
    restart: bool = False,
    cwd: Path | None = None,
) -> JSON:
    """Ask a server for its catalogue, outside any run. The caller has seen to trust."""
    from taskp.process import Cancel

    with closing(Client(workspace, server, cwd=cwd)) as client:
        return client.list_tools(cancel or Cancel(), restart=restart)


def fetch_for_run(workspace: Workspace, server: Server) -> JSON:
    """Ask a server for its catalogue, and leave it running for the run that is about to start."""
    from taskp.process import Cancel

    key, client = (workspace, server.name), Client(workspace, server)

    def close_unused() -> None:
        if unused := _spare.pop(key, None):
            unused.close()

    with ExitStack() as on_failure:
        on_failure.callback(client.close)
        catalogue = client.list_tools(Cancel())
        if _spare.setdefault(key, client) is client:
            on_failure.pop_all()
            # The run may be refused, and then nothing else would stop the server.
            timer = Timer(SPARE_SECONDS, close_unused)
            timer.daemon = True
            timer.start()
    return catalogue


def _require_trust(workspace: Workspace, server: Server, frontend: Frontend) -> None:
    """A run has checked the other servers' trust before it started."""
    if server.imported:
        require_trust(workspace, frontend, [claim_of(server)])


def no_such_tool(server: Server, tool: str, catalogue: JSON) -> TaskpError:
    """The error for a name that is not in a catalogue."""
    hint = did_you_mean(tool, catalogue["tools"]) or f"`taskp show {server.name}` lists its tools."
    return TaskpError(f'MCP server {server.name} has no tool "{tool}"', hint=hint)


def _cache_entry(server: Server) -> tuple[str, str]:
    return f"MCP tools of {server.name} in {server.path}", claim_of(server).content
