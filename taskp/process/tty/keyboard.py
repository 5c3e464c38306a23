"""Keys for a program that reads them from its stderr, which is our pty and not the terminal."""

from __future__ import annotations

import os
import signal
from contextlib import suppress

from taskp.process.stdin import unread_bytes
from taskp.process.tty.pty import Pty
from taskp.process.tty.sentinel import start_cat


class KeyRelay:
    """Copies keys from the terminal to a pty while a program such as `less` waits for them there.

    A curses program also sets its modes on the pty, but reads stdin. So the copying starts only
    when a key has been left lying on the terminal, and stops if it is left lying on the pty.
    Only the foreground group may read the terminal, so a `cat` in that group does it.
    """

    def __init__(self, tty: int) -> None:
        self._tty = tty
        self._pid: int | None = None
        self._was_unread = False
        self._gave_up = False

    def poll(self, pty: Pty | None, group: int) -> None:
        """Start or stop copying. `pty` is the one on which a program has asked for single keys."""
        if pty is None:
            self.stop()
            self._was_unread = self._gave_up = False
            return
        is_unread = bool(pty.unread_keys() if self._pid else unread_bytes(self._tty))
        is_stuck, self._was_unread = is_unread and self._was_unread, is_unread
        if is_stuck and self._pid:
            self.stop()
            self._gave_up = True
        elif is_stuck and not self._gave_up:
            self._pid = start_cat(group, self._tty, pty.keyboard, signal.valid_signals())
            self._was_unread = False

    def stop(self) -> None:
        """Leave the keys on the terminal."""
        pid, self._pid = self._pid, None
        if pid:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
