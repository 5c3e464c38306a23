"""Job control: what a shell does for its foreground job, done for one process group."""

from __future__ import annotations

import errno
import os
import signal
import termios
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from taskp.process.group import ask_to_stop, is_orphaned, members, signal_group
from taskp.process.threads import blocked
from taskp.process.tty.keyboard import KeyRelay
from taskp.process.tty.pty import Modes, Pty, read_modes, takes_single_keys
from taskp.process.tty.sentinel import Sentinel
from taskp.process.tty.terminal import Terminal

# On Ctrl-Z the step's shell stops at once, while a pager or editor under it is still tidying the
# screen through us.
_SETTLE_SECONDS = 0.1
# Linux notes a read in a terminal's access time only if that is at least 8 seconds old.
_STALE_SECONDS = 16


class JobControl:
    """One process group's dealings with the terminal.

    Any call on a terminal fails once it has hung up. Those failures are ignored, because the
    SIGHUP that comes with them ends the run.
    """

    def __init__(
        self,
        terminal: Terminal,
        tty: int,
        ptys: Sequence[Pty],
        on_interrupt: Callable[[], None],
    ) -> None:
        self.sentinel = Sentinel()
        self._terminal = terminal
        self._tty = tty
        self._group = 0  # Until `begin`.
        self._ptys = ptys
        self._relay = KeyRelay(tty)
        self._read_at: float | None = None
        self._on_interrupt = on_interrupt
        self._waiting = False  # The group has stopped for want of the terminal.
        self._acquired = False  # From on_lend to on_return; Ctrl-Z does not end it.
        self._handed_over = False
        self._ending = False
        self._our_modes: Modes | None = None
        self._their_modes: Modes | None = None
        self._modes_lock = threading.Lock()

    def reserve(self) -> Callable[[], None] | None:
        """If the terminal is to be had at once, what the new process calls to take it.

        A shell does the same. Handed over from outside, it could come after the program's first
        use of it, which `top` and its like do not survive.
        """
        if not (self._terminal.eager and self._foreground() == os.getpgrp() and self._acquire()):
            return None
        self._handed_over = True
        return lambda: self._set_foreground(os.getpid())

    def begin(self, group: int) -> None:
        """The process has started."""
        self._group = group
        if self._handed_over:
            self.sentinel.start(group)
        else:
            self._terminal.background.add(group)

    def poll(self) -> None:
        """Catch up with Ctrl-C, `fg` and resizing. Each would take a signal handler to hear."""
        if self.sentinel.was_interrupted():
            self.sentinel.start(self._group)
            self._on_interrupt()
        raw = self._raw_pty()
        if self._waiting or self._terminal.eager or raw:
            self._hand_over()
        if [pty for pty in self._ptys if pty.follow_size()]:
            signal_group(self._group, signal.SIGWINCH)
        self.mirror_modes()
        with self._modes_lock:
            self._relay.poll(raw if self._handed_over else None, self._group)

    @property
    def is_connected(self) -> bool:
        """Whether the terminal is still there, so that somebody can press Ctrl-C."""
        return self._foreground() is not None

    @property
    def takes_single_keys(self) -> bool:
        """Whether a line editor or a full-screen program has the terminal."""
        return takes_single_keys(read_modes(self._tty))

    @property
    def has_read(self) -> bool:
        """Whether something has read the keyboard since `watch_reads`."""
        with suppress(OSError):
            return self._read_at is not None and os.fstat(self._device()).st_atime > self._read_at
        return False

    def watch_reads(self) -> None:
        """Reset `has_read`."""
        self._read_at = None
        with suppress(OSError):
            fd = self._device()
            os.utime(fd, (time.time() - _STALE_SECONDS, os.fstat(fd).st_mtime))
            self._read_at = os.fstat(fd).st_atime

    def stopped(self, number: int) -> None:
        """Act on the group's having been stopped by signal `number`."""
        if number in (signal.SIGTTIN, signal.SIGTTOU):
            self._waiting = True
        elif self._foreground() == self._group:
            self._suspend()
        elif number == signal.SIGSTOP:
            # `top` and its like catch SIGTTOU, tidy up, and then stop themselves.
            self._waiting |= any(each.handles_terminal_stop for each in members({self._group}))

    def ended(self, returncode: int | None) -> None:
        """The process has ended. A Ctrl-C may have killed it before the sentinel had joined it."""
        if self._handed_over and returncode == -signal.SIGINT:
            self._on_interrupt()

    def mirror_modes(self) -> None:
        """Give the terminal the modes that the group set on its pty. Any thread may call this."""
        with self._modes_lock:
            for pty in self._ptys if self._handed_over else ():
                if modes := pty.changed_modes():
                    self._set_modes(modes)
                    if not takes_single_keys(modes):
                        self._relay.stop()

    @contextmanager
    def ending(self) -> Iterator[None]:
        """Let us ask the group to stop without taking our own signal for Ctrl-C."""
        self._ending = True
        watching = self.sentinel.pid is not None
        self._stop_sentinel()
        yield
        if watching:
            self.sentinel.start(self._group)

    def take_back(self) -> None:
        """Make our own group the foreground again."""
        self.mirror_modes()
        with self._modes_lock:
            handed_over, self._handed_over = self._handed_over, False
            self._relay.stop()
        if handed_over:
            holder = self._foreground()
            # A nested shell may have died and left it with one of its jobs. Any other holder is
            # the shell that we were started from, or a job of that shell, and keeps it.
            if holder == self._group or (holder and is_orphaned(holder)):
                self._set_foreground(os.getpgrp())
        self._stop_sentinel()

    def close(self, *, restore_modes: bool) -> None:
        """Release the terminal. As in a shell, a process that succeeds may leave its modes set."""
        self.take_back()
        self._terminal.background.discard(self._group)
        if not self._acquired:
            return
        self._acquired = False
        try:
            if restore_modes and self._foreground() == os.getpgrp():
                self._set_modes(self._our_modes)
            if self._terminal.on_return:
                self._terminal.on_return()
        finally:
            self._terminal.lent.release()

    def _hand_over(self) -> None:
        if not self._acquired and self._terminal.lent.locked():
            return
        if self._waiting and self._foreground() not in (self._group, os.getpgrp()):
            self._wait_for_foreground()
        holder = self._foreground()
        if holder == os.getpgrp() and self._acquire():
            self.sentinel.start(self._group)
            self._set_modes(self._their_modes)
            self._their_modes = None
            self._terminal.background.discard(self._group)
            self._set_foreground(self._group)
            self._handed_over = True
        elif not (self._waiting and holder == self._group):
            return
        self._waiting = False
        signal_group(self._group, signal.SIGCONT)

    def _acquire(self) -> bool:
        if not self._acquired and self._terminal.lent.acquire(blocking=False):
            self._acquired = True
            if self._terminal.on_lend:
                self._terminal.on_lend()
            self._our_modes = read_modes(self._tty)
        return self._acquired

    def _wait_for_foreground(self) -> None:
        """Stop as any background job does that needs the terminal, until `fg` or an outer taskp."""
        if self._ending:  # `kill %1` must not leave the job stopped again.
            return
        try:
            with self._terminal.paused():
                termios.tcdrain(self._tty)
        except termios.error as error:
            if error.args[0] != errno.EINTR:
                # Our shell has exited, so nobody can ever give us the terminal.
                self._waiting = False
                ask_to_stop(self._group, signal.SIGHUP)

    def _suspend(self) -> None:
        """Pass Ctrl-Z on to our own job, and carry on after `fg` or `bg`."""
        time.sleep(_SETTLE_SECONDS)
        self._their_modes = read_modes(self._tty)
        self.take_back()
        self._set_modes(self._our_modes)
        # Not killpg: another thread could take that signal while this one ran on. Ours is sent
        # first and held, so that a SIGCONT which comes before we have stopped discards it.
        with self._terminal.paused(), blocked(signal.SIGTSTP):
            signal.pthread_kill(threading.get_ident(), signal.SIGTSTP)
            for each in members({os.getpgrp()}):
                if each.pid != os.getpid():
                    with suppress(ProcessLookupError, PermissionError):
                        os.kill(each.pid, signal.SIGTSTP)
        self._terminal.background.add(self._group)
        self._hand_over()
        if not self._handed_over:
            signal_group(self._group, signal.SIGCONT)

    def _raw_pty(self) -> Pty | None:
        # A program that reads its keys from an output uses stderr, whose pty is the last.
        return next((pty for pty in reversed(self._ptys) if pty.wants_keys), None)

    def _device(self) -> int:
        """The terminal itself, where /dev/tty only stands for it."""
        return next((fd for fd in (0, 2, 1) if os.isatty(fd)), self._tty)

    def _stop_sentinel(self) -> None:
        if self.sentinel.stop():
            self._on_interrupt()

    def _foreground(self) -> int | None:
        try:
            return os.tcgetpgrp(self._tty)
        except OSError:
            return None

    def _set_foreground(self, group: int) -> None:
        with blocked(signal.SIGTTOU), suppress(OSError):
            os.tcsetpgrp(self._tty, group)

    def _set_modes(self, modes: Modes | None) -> None:
        if modes:
            with blocked(signal.SIGTTOU), suppress(termios.error):
                termios.tcsetattr(self._tty, termios.TCSANOW, modes)
