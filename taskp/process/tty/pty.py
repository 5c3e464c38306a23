"""The pseudo-terminal that stands in for the real one as a process's stdout or stderr."""

from __future__ import annotations

import os
import termios
from contextlib import suppress
from typing import Any

from taskp.process.stdin import unread_bytes

Modes = list[Any]
"""What `termios.tcgetattr` returns."""

_OUTPUT_FLAGS, _LOCAL_FLAGS = 1, 3
_DEFAULT_SIZE = (24, 80)


class Pty:
    """A pty that passes output unchanged, and looks like the terminal `tty`.

    The caller closes `reader` and `writer`.
    """

    def __init__(self, tty: int | None) -> None:
        self._tty = tty
        self.reader, self.writer = os.openpty()
        self._control = os.dup(self.reader)
        self._name = os.ttyname(self.writer)
        self._size = self._real_size() or _DEFAULT_SIZE
        termios.tcsetwinsize(self.writer, self._size)
        modes = read_modes(tty) or termios.tcgetattr(self.writer)
        self._post_processing = modes[_OUTPUT_FLAGS] & termios.OPOST
        modes[_OUTPUT_FLAGS] &= ~termios.OPOST
        termios.tcsetattr(self.writer, termios.TCSANOW, modes)
        self._modes = self._first_modes = read_modes(self._control)

    @property
    def keyboard(self) -> int:
        """What is written to this descriptor is typed on the pty."""
        return self._control

    @property
    def wants_keys(self) -> bool:
        """Whether a process has asked the pty for single keys."""
        modes = read_modes(self._control)
        return modes != self._first_modes and takes_single_keys(modes)

    def unread_keys(self) -> int:
        """How many typed bytes no process has read."""
        with suppress(OSError):
            fd = os.open(self._name, os.O_RDONLY | os.O_NOCTTY)
            count = unread_bytes(fd)
            os.close(fd)
            return count
        return 0

    def follow_size(self) -> bool:
        """Take the terminal's size. Says whether it has changed."""
        size = self._real_size()
        if size is None or size == self._size:
            return False
        self._size = size
        with suppress(termios.error):
            termios.tcsetwinsize(self._control, size)
        return True

    def changed_modes(self) -> Modes | None:
        """The modes for the real terminal, if the process has set new ones on the pty.

        curses sets the keyboard's modes through stdout, and then reads keys from stdin.
        """
        modes = read_modes(self._control)
        if modes is None or modes == self._modes:
            return None
        self._modes = modes.copy()
        modes[_OUTPUT_FLAGS] |= self._post_processing
        return modes

    def hang_up(self) -> None:
        """Let writes fail once `reader` is closed. Unlike `close`, safe from another thread."""
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), self._control, inheritable=False)

    def close(self) -> None:
        """Stop following the terminal."""
        os.close(self._control)

    def _real_size(self) -> tuple[int, int] | None:
        with suppress(termios.error):
            if self._tty is not None:
                return termios.tcgetwinsize(self._tty)
        return None


def takes_single_keys(modes: Modes | None) -> bool:
    """Whether these are the modes of a line editor or a full-screen program."""
    return modes is not None and not modes[_LOCAL_FLAGS] & termios.ICANON


def read_modes(tty: int | None) -> Modes | None:
    """A terminal's modes, or None if it has hung up."""
    with suppress(termios.error):
        if tty is not None:
            return termios.tcgetattr(tty)
    return None
