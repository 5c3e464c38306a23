"""The terminal's modes: the shell's, the TUI's, and those of a step that started from the TUI's.

To hide a password, a program reads the modes, turns echo off and sets them. Only the setting stops
it until it has the terminal, so what it sets, and later restores, is made from the TUI's modes.
From the usual raw modes, neither Enter nor Ctrl-C would work at its prompt. So the TUI's modes
differ from the shell's as little as they can, and in ways that `repair` can recognise and undo.
"""

from __future__ import annotations

import os
import signal
import sys
import termios
from contextlib import suppress
from typing import Any

STDIN = 0
ENTER_SCREEN, LEAVE_SCREEN = "\x1b[?1049h", "\x1b[?1049l"
"""Switch to the alternate screen, and back."""
_LOCAL, _CHARACTERS = 3, 6
_SPECIAL_KEYS = [
    getattr(termios, f"V{name}")
    for name in ("INTR", "QUIT", "SUSP", "DSUSP", "STOP", "START", "LNEXT", "DISCARD")
    if hasattr(termios, f"V{name}")
]
# With VMIN at 1 this has no effect, and a program that wants single keys replaces it.
_MARK = 113
# Linux's flag for "the other end does the echoing". Python names it only from 3.13 on.
_EXTPROC = 0o200000 if sys.platform == "linux" else 0


class Keyboard:
    """Switches the modes. On a terminal that has hung up, it does nothing."""

    def __init__(self) -> None:
        self._shell = _read(STDIN)
        self._disabled = os.fpathconf(STDIN, "PC_VDISABLE")
        self._seen: list[Any] | None = None
        self._ours = ours = _read(STDIN)
        # TOSTOP: a step that writes to /dev/tty is then given the terminal, like one that reads it.
        ours[_LOCAL] = ours[_LOCAL] & ~termios.ICANON | termios.TOSTOP | _EXTPROC
        for key in _SPECIAL_KEYS:
            ours[_CHARACTERS][key] = self._disabled
        ours[_CHARACTERS][termios.VMIN], ours[_CHARACTERS][termios.VTIME] = 1, _MARK
        # Only with ECHO left set can a step's "no echo" be told from its "as it was before".
        # Otherwise echo stays off for the rest of that step, since a guess could show a password.
        if _echoes(ours):
            ours[_LOCAL] &= ~(termios.ECHO | _EXTPROC)

    def take(self) -> None:
        """Have each key arrive at once and unseen."""
        _write(STDIN, self._ours)

    def release(self) -> None:
        """Go back to the shell's modes."""
        _write(STDIN, self._shell)

    def repair(self) -> None:
        """If a step has set modes that it made from ours, make them from the shell's instead.

        Call it often. It acts on the second sight, because `stty` checks what it has set.
        """
        try:
            modes = _read(STDIN)
        except termios.error:
            return
        before, self._seen = self._seen, modes
        keys, shell_keys = modes[_CHARACTERS], self._shell[_CHARACTERS]
        is_ours = modes[_LOCAL] & termios.TOSTOP and keys[termios.VQUIT] == self._disabled
        if modes != before or not is_ours:
            return
        modes[_LOCAL] &= ~(termios.TOSTOP | _EXTPROC)
        for key in _SPECIAL_KEYS:
            keys[key] = shell_keys[key]
        if keys[termios.VTIME] == _MARK:
            keys[termios.VTIME] = shell_keys[termios.VTIME]
            modes[_LOCAL] |= termios.ICANON
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTTOU})
        _write(STDIN, modes)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _echoes(modes: list[Any]) -> bool:
    """Whether a key would show in these modes. Some kernels ignore EXTPROC, so it is tried."""
    if not _EXTPROC:
        return True
    try:
        outside, inside = os.openpty()
    except OSError:
        return True
    with open(outside, "r+b", 0) as terminal, open(inside, "r+b", 0) as program:
        _write(inside, modes)
        terminal.write(b"k\n")
        program.read(1)
        program.write(b".")
        return terminal.read(1) != b"."


def _read(tty: int) -> list[Any]:
    modes = termios.tcgetattr(tty)
    modes[_CHARACTERS] = [key if isinstance(key, int) else ord(key) for key in modes[_CHARACTERS]]
    return modes


def _write(tty: int, modes: list[Any]) -> None:
    with suppress(termios.error):
        termios.tcsetattr(tty, termios.TCSANOW, modes)
