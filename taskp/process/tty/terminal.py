"""The controlling terminal, as a front end sees it. The job control is in `job_control`."""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from taskp.process.group import signal_group


class Terminal:
    """The controlling terminal, which a front end lends to one process at a time.

    It holds no descriptor and needs no closing.
    """

    def __init__(
        self,
        *,
        eager: bool,
        on_lend: Callable[[], object] | None = None,
        on_return: Callable[[], object] | None = None,
    ) -> None:
        self.eager = eager
        """Each process gets it at once, and not only when it first uses it."""
        self.on_lend = on_lend
        """Called before a process gets it."""
        self.on_return = on_return
        """Called after that process has ended."""
        self.interrupted = False
        """Whether a process that held the terminal took a Ctrl-C meant for our whole job.

        A script that called us has then seen nothing. A front end that ends by re-raising SIGINT
        should send it to its process group, as the terminal would have.
        """
        self.lent = threading.Lock()
        """Held while a process has it."""
        self.background: set[int] = set()
        """The running process groups that the keyboard's signals do not reach."""
        self._paused_at: float | None = None
        self._paused_for = 0.0

    @classmethod
    def open(
        cls,
        *,
        eager: bool,
        on_lend: Callable[[], object] | None = None,
        on_return: Callable[[], object] | None = None,
    ) -> Terminal | None:
        """The controlling terminal, or None if there is none.

        `eager` hands it to each process at once. Otherwise a process gets it when it first reads
        it or changes its modes, which leaves it to a pager further down a pipeline.
        It is never eager unless stdin is a terminal: an earlier command of the pipeline, or a
        script that started us with `&`, may be using it.
        `on_lend` runs before a process gets it and `on_return` after that process has ended,
        both in the thread that called `run_process`.
        """
        if (tty := open_tty()) is None:
            return None
        os.close(tty)
        return cls(eager=eager and os.isatty(0), on_lend=on_lend, on_return=on_return)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Suspend the running processes, and their timeouts, for the block.

        Ctrl-Z reaches only taskp while no process holds the terminal, so a front end's SIGTSTP
        handler stops taskp inside this block.
        """
        if self._paused_at is not None:
            yield
            return
        self._paused_at = time.monotonic()
        groups = self.background.copy()
        try:
            for group in groups:
                signal_group(group, signal.SIGTSTP)
            yield
        finally:
            self._paused_for += time.monotonic() - self._paused_at
            self._paused_at = None
            for group in groups:
                signal_group(group, signal.SIGCONT)

    def clock(self) -> float:
        """A monotonic time in seconds, which stands still while paused."""
        return (self._paused_at or time.monotonic()) - self._paused_for


def open_tty() -> int | None:
    """A new descriptor for the controlling terminal, if there is one."""
    try:
        return os.open("/dev/tty", os.O_RDWR)
    except OSError:
        return None
