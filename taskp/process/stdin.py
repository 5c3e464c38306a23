"""Whether a second process can be given the standard input that a first one was."""

from __future__ import annotations

import fcntl
import os
import select
import stat
import sys
import termios
from contextlib import suppress

from taskp.process.threads import start_thread

STDIN = 0


def unread_bytes(fd: int) -> int:
    """How much waits to be read from a pipe, socket or terminal."""
    with suppress(OSError):
        return int.from_bytes(fcntl.ioctl(fd, termios.FIONREAD, bytes(4)), sys.byteorder)
    return 0


class StdinMark:
    """Our stdin as it is now. Close it when no longer needed."""

    def __init__(self) -> None:
        mode = os.fstat(STDIN).st_mode
        self._offset = os.lseek(STDIN, 0, os.SEEK_CUR) if stat.S_ISREG(mode) else None
        self._is_stream = stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)
        self._wake: int | None = None
        self._waiting = unread_bytes(STDIN) if self._is_stream or self._offset is not None else 0
        self._has_flowed = bool(self._waiting)
        if not self._is_stream:
            return
        self._is_whole = _has_ended()
        if not (self._is_whole or self._has_flowed):
            woken, self._wake = os.pipe()
            start_thread(lambda: self._watch(woken))

    def rewind(self) -> bool:
        """Go back to the mark. False if input may have been taken that cannot be had again."""
        if self._offset is not None:
            os.lseek(STDIN, self._offset, os.SEEK_SET)
        if not self._is_stream:
            return True
        if self._is_whole:
            return unread_bytes(STDIN) == self._waiting
        return not self.has_had_input()

    def has_had_input(self, *, seen: bool = False) -> bool:
        """Whether there may have been anything to read since the mark, or there was `seen` to."""
        if not self._is_stream or self._is_whole:
            return self._has_flowed
        # A reader may beat the watcher to the data, so only silence shows that there was none.
        return bool(self._has_flowed or unread_bytes(STDIN) or (not seen and _has_ended()))

    def is_used_up(self) -> bool:
        """Whether a pipe or file has nothing more to give."""
        return (not self._is_stream or _has_ended()) and not unread_bytes(STDIN)

    def close(self) -> None:
        """Stop watching."""
        if self._wake is not None:
            os.close(self._wake)

    def _watch(self, woken: int) -> None:
        self._has_flowed = bool(dict(_poll([STDIN, woken], None)).get(STDIN, 0) & select.POLLIN)
        os.close(woken)


def _has_ended() -> bool:
    """Whether the last writer has exited."""
    return any(events & ~select.POLLIN for _, events in _poll([STDIN], 0))


def _poll(fds: list[int], milliseconds: int | None) -> list[tuple[int, int]]:
    poll = select.poll()
    for fd in fds:
        poll.register(fd, select.POLLIN | getattr(select, "POLLRDHUP", 0))
    return poll.poll(milliseconds)
