"""Pipes that a script inherits beside its standard streams."""

from __future__ import annotations

import fcntl
import os
import select
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from taskp.process.threads import start_thread


@contextmanager
def sending(data: bytes) -> Iterator[int]:
    """A descriptor from which a child reads `data` to its end."""
    theirs, ours = os.pipe()

    def send() -> None:
        with suppress(BrokenPipeError), open(ours, "wb") as pipe:
            pipe.write(data)

    try:
        if len(data) <= select.PIPE_BUF:
            send()
        else:
            start_thread(send)
        yield theirs
    finally:
        os.close(theirs)


@contextmanager
def receiving(data: bytearray) -> Iterator[int]:
    """A descriptor for a child to write to. After the block, `data` has all that it wrote."""
    ours, low = os.pipe()
    # Scripts open the low descriptors by number, and `{name}>` takes them from 10 up.
    theirs = fcntl.fcntl(low, fcntl.F_DUPFD_CLOEXEC, 100)
    os.close(low)
    # A background job may hold the pipe for ever, so the end is marked instead of awaited.
    end = b"\0" + os.urandom(16).hex().encode()

    def receive() -> None:
        searched = 0
        while (at := data.find(end, searched)) < 0:
            searched = max(0, len(data) - len(end))
            data.extend(os.read(ours, 1 << 16))
        del data[at:]

    thread = start_thread(receive)
    try:
        yield theirs
    finally:
        os.write(theirs, end)
        thread.join()
        os.close(theirs)
        os.close(ours)
