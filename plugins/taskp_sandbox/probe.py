"""Trying a back end on scratch files and sockets of our own."""

from __future__ import annotations

import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from taskp import Launch, TaskpError, Workspace
from taskp.process import Cancel, Streams, run_process
from taskp_sandbox.backends import Backend
from taskp_sandbox.rules import Access, Rules

_TIMEOUT_MS = 30_000
_ATTEMPTS = """
import _socket, subprocess, sys
attempts = {
    "run": lambda: subprocess.check_call("echo a >open/new; cat plain >/dev/null", shell=True),
    "write": lambda: open("plain", "w"),
    "create": lambda: open("new", "w"),
    "read": lambda: open("hidden/key"),
    "tcp": lambda: _socket.socket().connect(("127.0.0.1", int(sys.argv[1]))),
    "unix": lambda: _socket.socket(_socket.AF_UNIX).connect(sys.argv[2]),
    "guard-write": lambda: open("open/config", "w"),
    "guard-read": lambda: open("open/key"),
}
for name, attempt in attempts.items():
    try:
        attempt()
        print(name)
    except OSError:
        pass
"""


def probe(workspace: Workspace, backend: Backend) -> bool:
    """Whether a confined process can do what it should, and nothing that it should not."""
    with ExitStack() as stack, suppress(OSError, TaskpError, subprocess.SubprocessError):
        base = workspace.env.get("TMPDIR", "")
        # A socket's path is limited to about 100 bytes.
        scratch = tempfile.TemporaryDirectory(dir=base if 0 < len(base) < 60 else "/tmp")
        root = Path(stack.enter_context(scratch)).resolve()
        for name in "plain", "hidden/key", "open/config", "open/key":
            (root / name).parent.mkdir(exist_ok=True)
            (root / name).write_text("text")
        tcp = stack.enter_context(socket.socket())
        unix = stack.enter_context(socket.socket(socket.AF_UNIX))
        for server, address in (tcp, ("127.0.0.1", 0)), (unix, f"{root}/s"):
            server.bind(address)
            server.listen()
        paths: dict[str, Access] = {f"{root}/open": "write", f"{root}/hidden": "hide"}
        rules = Rules(paths, {f"{root}/open/config": "read", f"{root}/open/key": "hide"})
        output = bytearray()
        addresses = str(tcp.getsockname()[1]), f"{root}/s"
        launch = Launch(
            "tool",
            argv=[sys.executable, "-I", "-S", "-c", _ATTEMPTS, *addresses],
            cwd=root,
            env={"PATH": "/usr/bin:/bin:" + workspace.env.get("PATH", "")}
            | {k: v for k, v in workspace.env.items() if k == "LD_LIBRARY_PATH"},
            streams=Streams(stdout=output.extend, stderr=lambda data: None),
            cancel=Cancel(),
        )
        with backend.confining(launch, rules):
            ended = run_process(
                launch.argv,
                cwd=str(root),
                env=launch.env,
                streams=launch.streams,
                cancel=launch.cancel,
                timeout_ms=_TIMEOUT_MS,
                pass_fds=launch.pass_fds,
                preexec=launch.preexec,
            )
        expected = [b"run"] if backend.has_guards else [b"run", b"guard-write", b"guard-read"]
        return ended.code == 0 and output.split() == expected and (root / "open/new").exists()
    return False
