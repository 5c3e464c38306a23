"""Starting a process in a group of its own, and saying why it would not start."""

from __future__ import annotations

import errno
import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from taskp.errors import TaskpError
from taskp.process.streams import Streams

_TERMINAL_STOPS = (signal.SIGTTIN, signal.SIGTTOU)


class Child(NamedTuple):
    """A process that has been started, and our ends of its stdout and, unless shared, stderr."""

    process: subprocess.Popen[bytes]
    outputs: Sequence[int]


def spawn_piped(
    argv: Sequence[str],
    *,
    cwd: str,
    env: Mapping[str, str],
    streams: Streams,
    pass_fds: Sequence[int],
) -> Child:
    """Start a process for `run_process` to take over later. Its output waits in pipes."""
    with ExitStack() as theirs, ExitStack() as on_failure:
        pipes = []
        for _ in range(1 if streams.stderr == streams.stdout else 2):
            pipes.append(os.pipe())
            on_failure.callback(os.close, pipes[-1][0])
            theirs.callback(os.close, pipes[-1][1])
        process = spawn(
            argv,
            cwd=cwd,
            env=env,
            stdio=(
                None if streams.stdin is True else subprocess.DEVNULL,
                pipes[0][1],
                pipes[-1][1],
            ),
            pass_fds=pass_fds,
            keep_terminal=streams.terminal is not None,
        )
        on_failure.pop_all()
    return Child(process, [reader for reader, _ in pipes])


def spawn(
    argv: Sequence[str],
    *,
    cwd: str,
    env: Mapping[str, str],
    stdio: tuple[int | None, int, int | None],
    pass_fds: Sequence[int],
    keep_terminal: bool,
    preexec: Sequence[Callable[[], None]] = (),
) -> subprocess.Popen[bytes]:
    """Start `argv` as the leader of a new process group; without the terminal, of a session.

    Each of `preexec` runs in the new process, before the program does.
    """
    # Inside `$(...)` an interactive bash ignores these signals. A process that inherited that
    # would get an I/O error from the terminal, where it should stop and be given it.
    deaf = keep_terminal and signal.SIG_IGN in map(signal.getsignal, _TERMINAL_STOPS)

    def before_exec() -> None:
        for number in _TERMINAL_STOPS:
            signal.signal(number, signal.SIG_DFL)
        for call in preexec:
            call()

    try:
        return subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=stdio[0],
            stdout=stdio[1],
            stderr=stdio[2],
            pass_fds=pass_fds,
            process_group=0 if keep_terminal else None,
            start_new_session=not keep_terminal,
            preexec_fn=before_exec if deaf or preexec else None,
        )
    except OSError as error:
        raise _explain(error, argv, cwd, env) from error
    except ValueError as error:
        raise TaskpError(
            f'cannot run "{argv[0]}": {error}',
            hint='arguments and variables cannot contain a NUL byte, nor a variable\'s name "="',
        ) from error


def _explain(error: OSError, argv: Sequence[str], cwd: str, env: Mapping[str, str]) -> TaskpError:
    program = argv[0]
    if error.errno == errno.E2BIG:
        sizes = {f"the variable {name}": value for name, value in env.items()}
        sizes |= {f"argument {index}": value for index, value in enumerate(argv)}
        size, largest = max((len(os.fsencode(value)), what) for what, value in sizes.items())
        return TaskpError(
            f'cannot run "{program}": its arguments and environment are too large',
            hint=f"the largest is {largest}, with {size:,} bytes; pass large values in a file",
        )
    if error.filename == cwd and not (os.path.isdir(cwd) and os.access(cwd, os.X_OK)):
        return TaskpError(
            f'cannot run "{program}" in the directory {cwd}: {error.strerror}',
            hint="check that the directory exists and that you may enter it",
        )
    if error.errno == errno.ENOENT:
        if os.sep not in program:
            hint = "install it, or add its directory to PATH"
        elif os.path.exists(os.path.join(cwd, program)):
            hint = "the file exists, so check the interpreter on its #! line"
        else:
            hint = "check the path"
        return TaskpError(f'cannot run "{program}": program not found', hint=hint)
    hints: dict[int | None, str] = {
        errno.EACCES: "check that it is a file, and make it executable with chmod +x",
        errno.ENOEXEC: "a script needs a first line such as #!/bin/sh",
    }
    return TaskpError(f'cannot run "{program}": {error.strerror}', hint=hints.get(error.errno))
