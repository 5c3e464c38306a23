"""A request to stop, which travels with a run."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from signal import SIGTERM


class Cancel:
    """A request to stop. Any thread, and a signal handler, may set it.

    `Cancel(parent)` is cancelled with its parent, and setting it leaves the parent alone.
    """

    # A signal handler can interrupt the holder of a lock, so there is none: every change is one
    # atomic operation on a list or a dict. A child looks up at its parents, which know it only
    # while somebody is listening.

    def __init__(self, parent: Cancel | None = None) -> None:
        self._parent = parent
        self._signals: list[int] = []
        self._listeners: dict[object, Callable[[], object]] = {}

    def set(self, signal: int = SIGTERM) -> None:
        """Ask running processes to stop with `signal`. A second call kills them."""
        self._signals.append(signal)
        for listener in self._listeners.copy().values():
            listener()

    @property
    def signal(self) -> int | None:
        """The signal of the first request, if there was one."""
        return next((each._signals[0] for each in self._lineage() if each._signals), None)

    @property
    def is_set(self) -> bool:
        """Whether this, or a parent, has been set."""
        return self.signal is not None

    @property
    def is_forced(self) -> bool:
        """Whether this, or a parent, has been set twice: nobody wants to wait for cleanup."""
        return any(len(each._signals) > 1 for each in self._lineage())

    def wait(self, seconds: float | None = None) -> bool:
        """Sleep for `seconds` (None: for ever), or until set. Says whether it is set."""
        gate = threading.Lock()
        gate.acquire()
        limit = -1 if seconds is None else min(max(seconds, 0), threading.TIMEOUT_MAX)
        with self.on_cancel(gate.release):
            return gate.acquire(timeout=limit)

    @contextmanager
    def on_cancel(self, callback: Callable[[], object]) -> Iterator[None]:
        """Call `callback` once if this is set during the block; at once if it is set already.

        It runs wherever `set` was called, perhaps in a signal handler: keep it short, and take
        no lock that the interrupted code could hold.
        """
        unused = {"callback": callback}

        def call_once() -> None:
            if claimed := unused.pop("callback", None):
                claimed()

        key = object()
        try:
            for each in self._lineage():
                each._listeners[key] = call_once
            if self.is_set:
                call_once()
            yield
        finally:
            unused.clear()
            for each in self._lineage():
                each._listeners.pop(key, None)

    def _lineage(self) -> Iterator[Cancel]:
        each: Cancel | None = self
        while each is not None:
            yield each
            each = each._parent
