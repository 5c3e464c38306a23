"""Threads that serve a running process, and leave its job's signals to the main thread."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# When a stopped job is killed, any thread may take the signal, and only the main one acts on it.
# Blocking SIGTTOU lets us write for a group that holds the terminal under `stty tostop`.
JOB_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGTSTP, signal.SIGTTOU)


def start_thread(target: Callable[[], object]) -> threading.Thread:
    """Start a daemon thread that takes none of those signals, from its first instruction."""
    thread = threading.Thread(target=target, daemon=True)
    with blocked(*JOB_SIGNALS):
        thread.start()
    return thread


class _Worker:
    """A thread that waits for one piece of work after another."""

    def __init__(self) -> None:
        self._work: list[Callable[[], object]] = []
        self._given = threading.Lock()
        self._given.acquire()
        start_thread(self._serve)

    def give(self, work: Callable[[], object]) -> None:
        self._work.append(work)
        self._given.release()

    def _serve(self) -> None:
        while self._given.acquire():
            self._work.pop()()
            _idle.append(self)


_idle: list[_Worker] = []
os.register_at_fork(after_in_child=_idle.clear)


def in_background(work: Callable[[], object]) -> None:
    """Call `work` in such a thread. Idle ones are used again, since a short step needs two."""
    try:
        worker = _idle.pop()
    except IndexError:
        worker = _Worker()
    worker.give(work)


@contextmanager
def blocked(*numbers: int) -> Iterator[None]:
    """Hold these signals back from the calling thread for the block."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
