"""The pipes that a script inherits beside its standard streams."""

from __future__ import annotations

import fcntl
import os
import select
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from taskp.process.threads import in_background

_CHUNK = 1 << 16


class Channel:
    """One pipe that sends a script its code and values, and one that returns its report."""

    def __init__(self) -> None:
        self.inbound, feed = os.pipe()
        self._feed: int | None = feed
        self._reports, low = os.pipe()
        # Scripts open the low descriptors by number, and `{name}>` takes them from 10 up.
        lowest = min(100, os.sysconf("SC_OPEN_MAX") // 2)
        self.outbound = fcntl.fcntl(low, fcntl.F_DUPFD_CLOEXEC, lowest)
        os.close(low)

    @property
    def fds(self) -> list[int]:
        """The script's ends."""
        return [self.inbound, self.outbound]

    def send(self, data: bytes) -> None:
        """Give the script `data`, then the end of the file."""
        feed, self._feed = self._feed, None
        assert feed is not None
        send(feed, data)

    @contextmanager
    def receiving(self, data: bytearray, *, large: bool) -> Iterator[None]:
        """After the block, `data` has what the script wrote; unless `large`, what a pipe holds."""
        if not large:
            os.set_blocking(self.outbound, False)
            os.set_blocking(self._reports, False)
            yield
            with suppress(BlockingIOError):
                data += os.read(self._reports, _CHUNK)
            return
        # A background job may hold the pipe for ever, so the end is marked instead of awaited.
        end = b"\0" + os.urandom(16).hex().encode()
        busy = threading.Lock()

        def receive() -> None:
            searched = 0
            while (at := data.find(end, searched)) < 0:
                searched = max(0, len(data) - len(end))
                data.extend(os.read(self._reports, _CHUNK))
            del data[at:]
            busy.release()

        busy.acquire()
        in_background(receive)
        try:
            yield
        finally:
            os.write(self.outbound, end)
            busy.acquire()

    def close(self) -> None:
        """Close our copies of all four ends."""
        for fd in (*self.fds, self._reports, self._feed):
            if fd is not None:
                os.close(fd)


@contextmanager
def sending(data: bytes) -> Iterator[int]:
    """A descriptor from which a child reads `data` to its end."""
    theirs, ours = os.pipe()
    try:
        send(ours, data)
        yield theirs
    finally:
        os.close(theirs)


def send(fd: int, data: bytes) -> None:
    """Write `data` to a new pipe and close it, without waiting for the reader."""

    def write() -> None:
        try:
            rest = memoryview(data)
            while rest:
                rest = rest[os.write(fd, rest) :]
        except BrokenPipeError:
            pass
        finally:
            os.close(fd)

    if len(data) <= select.PIPE_BUF:
        write()
    else:
        in_background(write)
