"""Waking a thread, from another thread or from a signal handler."""

from __future__ import annotations

import threading
from collections import deque
from contextlib import suppress


class Inbox:
    """A queue of signal numbers for one reader.

    `queue.Queue` can deadlock in a signal handler, and `queue.SimpleQueue.get` in Python 3.11
    waits for ever if its timeout passes while a handler runs or the thread is descheduled.
    """

    def __init__(self) -> None:
        self._numbers: deque[int] = deque()
        self._asleep = threading.Lock()

    def wake(self) -> None:
        """End the reader's wait, or its next one."""
        with suppress(RuntimeError):  # Already awake.
            self._asleep.release()

    def put(self, number: int) -> None:
        """Leave a number for the reader."""
        self._numbers.append(number)
        self.wake()

    def get(self, seconds: float) -> int | None:
        """The next number; None after `seconds`, or sooner."""
        if not self._numbers:
            self._asleep.acquire(timeout=max(seconds, 0))
        return self._numbers.popleft() if self._numbers else None
