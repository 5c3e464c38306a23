"""What a process is connected to."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from taskp.process.tty.terminal import Terminal


class Streams(NamedTuple):
    """Where a process's output goes, and what it may read.

    The sinks `stdout` and `stderr` are called one at a time, from a thread of the runner. A sink
    that raises BrokenPipeError gives the process SIGPIPE, as in a shell. Any other exception
    stops the process, and `run_process` raises it. Once cancelled, both only lose the output.

    - `stderr`: None inherits descriptor 2. The same sink as `stdout` shares its pipe or pty, as
      `2>&1` does, which alone keeps the order between the two.
    - `stdin`: True inherits, False is /dev/null, and bytes are fed through a pipe.
    - `terminal`: without one, the process has no controlling terminal and /dev/tty won't open.
    - `pty`: stdout is a pseudo-terminal that changes no byte and has the terminal's size, so
      that colours and pagers work. Otherwise it is a pipe.
    """

    stdout: Callable[[bytes], None]
    """Takes each chunk of standard output."""
    stderr: Callable[[bytes], None] | None = None
    """Takes each chunk of standard error."""
    stdin: bool | bytes = False
    """What it reads."""
    terminal: Terminal | None = None
    """The terminal that it may use."""
    pty: bool = False
    """Whether stdout is a pseudo-terminal."""
    stderr_pty: bool = False
    """Whether stderr, if it has a sink of its own, is a pseudo-terminal."""
    await_readers: bool = False
    """Whether to wait for what is still reading its output when it ends, as `>(...)` may be."""
