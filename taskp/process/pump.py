"""Moving bytes between a process and its sinks, in a thread that may block on them."""

from __future__ import annotations

import os
import selectors
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress

_CHUNK = 64 * 1024
# All that a pipe can hold; more than this after the end was written by a background job.
_BACKLOG_BYTES = 1024 * 1024
# The `tee` of `exec > >(tee log)` writes its last lines just after the shell has ended.
_LINGER_SECONDS = 0.1
# Unlike epoll and kqueue, poll takes no descriptor. On macOS it cannot watch a pty.
_Selector = selectors.PollSelector if sys.platform == "linux" else selectors.DefaultSelector


class Pump:
    """Owns our ends of a process's pipes, and closes them when `run` ends."""

    def __init__(self) -> None:
        self.broken_pipe = False
        self._sinks: dict[int, Callable[[bytes], None]] = {}
        self._input: dict[int, memoryview] = {}
        self._abandoned = False
        self._selector = _Selector()

    def read_from(self, fd: int, sink: Callable[[bytes], None]) -> None:
        """Pass what arrives on `fd` to `sink`."""
        self._sinks[fd] = sink
        self._watch(fd, selectors.EVENT_READ)

    def write_to(self, fd: int, data: bytes) -> None:
        """Feed `data` to `fd`, then close it."""
        self._input[fd] = memoryview(data)
        self._watch(fd, selectors.EVENT_WRITE)

    def run(self, ended: int) -> None:
        """Copy until end of file, or until `ended` is readable and the backlog is delivered."""
        try:
            self._selector.register(ended, selectors.EVENT_READ)
            while (self._sinks or self._input) and self._copy(None):
                pass
            self._selector.unregister(ended)
            for fd in list(self._input):
                self._drop(fd)
            deadline = time.monotonic() + _LINGER_SECONDS
            for fd in list(self._sinks):
                self._receive(fd, _BACKLOG_BYTES)
            while self._sinks and (left := deadline - time.monotonic()) > 0:
                self._copy(left)
            for fd in self._sinks:
                _discard_for_ever(fd)
        finally:
            os.close(ended)
            self.close()

    def abandon(self) -> None:
        """Call no sink again. A call that is in progress cannot be interrupted."""
        self._abandoned = True

    def close(self) -> None:
        """Close every descriptor."""
        for fd in [*self._sinks, *self._input]:
            os.close(fd)
        self._selector.close()

    def _watch(self, fd: int, event: int) -> None:
        os.set_blocking(fd, False)
        self._selector.register(fd, event)

    def _copy(self, seconds: float | None) -> bool:
        for key, _ in self._selector.select(seconds):
            if key.fd in self._sinks:
                self._receive(key.fd, _CHUNK)
            elif key.fd in self._input:
                self._send(key.fd)
            else:
                return False
        return True

    def _receive(self, fd: int, limit: int) -> None:
        chunks = []
        finished = False
        while limit > 0 and not finished:
            try:
                chunk = os.read(fd, _CHUNK)
            except BlockingIOError:
                break
            except OSError:  # How Linux says that a pty has no writer left.
                chunk = b""
            chunks.append(chunk)
            limit -= len(chunk)
            finished = not chunk
        try:
            if not self._abandoned and (data := b"".join(chunks)):
                self._sinks[fd](data)
        except BrokenPipeError:
            self.broken_pipe = finished = True
        if finished:
            self._drop(fd)

    def _send(self, fd: int) -> None:
        rest = self._input[fd]
        try:
            self._input[fd] = rest[os.write(fd, rest[:_CHUNK]) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._input[fd] = rest[:0]
        if not self._input[fd]:
            self._drop(fd)

    def _drop(self, fd: int) -> None:
        self._selector.unregister(fd)
        self._sinks.pop(fd, None)
        self._input.pop(fd, None)
        os.close(fd)


def _discard_for_ever(fd: int) -> None:
    """Give a pipe that a background job still holds a reader that outlives us.

    Without one the job would die at its next write. The shell leaves the reader to init, so
    there is no child for us to collect.
    """
    os.set_blocking(fd, True)
    with suppress(OSError):
        subprocess.run(
            ["/bin/sh", "-c", "exec 3<&0; command -p cat <&3 &"],
            stdin=fd,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={},
            start_new_session=True,
        )
