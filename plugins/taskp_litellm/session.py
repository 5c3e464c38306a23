"""The litellm service: a worker process for each session.

litellm takes its settings and keys from `os.environ`, prints, starts threads and cannot be
interrupted. In a process of its own it sees only the caller's variables, and can be killed.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from taskp import JSON, TaskpError

if TYPE_CHECKING:
    from taskp.process import Cancel

INTERPRETER_VARIABLES = ("PATH", "LANG", "LC_", "TMPDIR", "PYTHON", "LD_LIBRARY_PATH")
SWITCHES = {
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "LITELLM_MODE": "PRODUCTION",  # Any other mode loads `.env` files.
}


class WorkerSession:
    """Starts importing litellm at once. `settings["env"]` holds the variables that it may see."""

    def __init__(self, settings: JSON) -> None:
        own = {n: text for n, text in os.environ.items() if n.startswith(INTERPRETER_VARIABLES)}
        self._env = own | settings.get("env", {}) | SWITCHES
        self._worker = self._start()

    def call(self, request: JSON, cancel: Cancel) -> Iterator[JSON]:
        """Yield the worker's replies. A call that is not read to its end costs the worker."""
        if self._worker.poll() is not None:
            self.close()
            self._worker = self._start()
        worker = self._worker
        assert worker.stdin and worker.stdout
        finished = False
        try:
            with cancel.on_cancel(worker.kill), suppress(BrokenPipeError):
                worker.stdin.write(json.dumps(request).encode() + b"\n")
                worker.stdin.flush()
                while (line := worker.stdout.readline()).endswith(b"\n"):
                    if finished := line == b"\n":
                        return
                    yield json.loads(line)
        finally:
            if not finished:
                self.close()
        if cancel.is_set:
            raise TaskpError("cancelled")
        message = f"litellm's process ended with status {worker.returncode}"
        yield {"failure": "connection", "message": message}

    def close(self) -> None:
        """End the worker. It holds nothing worth the second that a tidy exit takes."""
        with suppress(BrokenPipeError), self._worker:
            self._worker.kill()
        self._worker.wait()

    def _start(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "taskp_litellm.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env=self._env,
            start_new_session=True,
        )
