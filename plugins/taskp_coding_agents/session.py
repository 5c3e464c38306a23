"""One start of a program: its process, its tool server, and what they report."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from threading import Thread

from taskp import JSON
from taskp.files import make_private_directory
from taskp.process import Cancel, Exit, Streams, run_process
from taskp.providers import ChatRequest, ProviderError
from taskp.tools import Image
from taskp_coding_agents.program import Job, Program, Start
from taskp_coding_agents.tool_server import Call, ToolServer

STDERR_SHOWN = 1000
NOTE = """

Your tools work in the working directory given above. Ignore any other directory that you are \
told of: it is empty, and only the program that hosts you runs there."""


class Session(ExitStack):
    """Closing it ends the program."""

    def __init__(self, program: Program, request: ChatRequest) -> None:
        super().__init__()
        self.program, self._request = program, request
        self._cancel = Cancel()  # Not its child, so that the signal is always SIGTERM.
        self.enter_context(request.cancel.on_cancel(self._stop))
        self._events: SimpleQueue[Call | Exit | Exception | JSON] = SimpleQueue()
        self._server = ToolServer(request.tools, self._events.put)
        self._line, self._stderr = bytearray(), b""

    def start(
        self, command: Sequence[str], model: str | None, prompt: str, images: Sequence[Image]
    ) -> None:
        """Start the program. It is not confined: it needs the network and the user's login."""
        request, workspace = self._request, self._request.workspace
        # A socket's path can have only about 100 bytes, which TMPDIR may not leave room for.
        folder = Path(self.enter_context(TemporaryDirectory(prefix="taskp-", dir="/tmp")))
        system = request.messages[0]["content"] + (NOTE if request.tools else "")
        (system_file := folder / "system.md").write_text(system, "utf-8")
        server = self.enter_context(self._server.serving(folder / "mcp")) if request.tools else []
        # Not in the project, whose hooks, servers and settings it would load without asking.
        cwd = make_private_directory(workspace.state_directory / "coding-agents")
        env = {name: text for name, text in workspace.env.items() if name != "CLAUDECODE"}
        env["PWD"] = str(cwd)
        job = Job(command, model, system_file, prompt, images, server, cwd, env, self._cancel)
        thread = Thread(target=self._run, args=[job, self.program.start(job)])
        thread.start()
        self.callback(thread.join)
        self.callback(self._stop)

    def next_call(self) -> Call | None:
        """Wait for its next call. None once it has an answer. Raises TaskpError."""
        while not isinstance(event := self._events.get(), Exit):
            if isinstance(event, Exception):
                raise event
            if not isinstance(event, Call):
                self.program.read(event)
            elif event.result.set_running_or_notify_cancel():
                return event
        program = self.program
        if event.code or program.answer is None:
            said = self._stderr.decode(errors="replace").strip()
            raise ProviderError(
                program.error or said or f"it ended without an answer (exit status {event.code})",
                hint=f"check that `{program.name}` is signed in and up to date.",
            )
        if self._request.tools and not self._server.listed.is_set():
            message = "it answered without having loaded taskp's tools"
            raise ProviderError(message, hint="a managed policy may forbid other MCP servers.")
        return None

    def _stop(self) -> None:
        if not self._cancel.is_set:  # A second request would kill it.
            self._cancel.set()

    def _run(self, job: Job, start: Start) -> None:
        try:
            self._events.put(
                run_process(
                    [*job.command, *start.arguments],
                    cwd=str(job.cwd),
                    env={**job.env, **start.env},
                    streams=Streams(self._take_stdout, self._take_stderr, start.stdin.encode()),
                    cancel=job.cancel,
                )
            )
        except Exception as error:
            self._events.put(error)

    def _take_stdout(self, data: bytes) -> None:
        *ends, rest = data.split(b"\n")
        for end in ends:
            with suppress(ValueError):  # A wrapper script may print lines of its own.
                self._events.put(json.loads(self._line + end))
            self._line.clear()
        self._line += rest

    def _take_stderr(self, data: bytes) -> None:
        self._stderr = (self._stderr + data)[-STDERR_SHOWN:]
