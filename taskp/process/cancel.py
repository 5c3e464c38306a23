"""A request to stop, which travels with a run."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from signal import SIGTERM
from typing import NamedTuple


class _Requests(NamedTuple):
    """The calls to one Cancel's `set`, of which the first `ignored` do not count."""

    signals: list[int]
    listeners: dict[object, Callable[[], object]]
    ignored: int


class Cancel:
    """A request to stop. Any thread, and a signal handler, may set it.

    `Cancel(parent)` is cancelled with its parent, and setting it leaves the parent alone.
    A `fresh` one hears only of later requests: cleanup runs after Ctrl-C, until another.
    """

    # A signal handler can interrupt the holder of a lock, so there is none: every change is one
    # atomic operation on a list or a dict. A child looks up at its parents, which know it only
    # while somebody is listening.

    def __init__(self, parent: Cancel | None = None, *, fresh: bool = False) -> None:
        self._own = _Requests([], {}, 0)
        inherited = parent._lineage if parent else []
        if fresh:
            inherited = [each._replace(ignored=len(each.signals)) for each in inherited]
        self._lineage: list[_Requests] = [self._own, *inherited]

    def set(self, signal: int = SIGTERM) -> None:
        """Ask running processes to stop with `signal`. A second call kills them."""
        self._own.signals.append(signal)
        for listener in self._own.listeners.copy().values():
            listener()

    @property
    def signal(self) -> int | None:
        """The signal of the first request, if there was one."""
        for each in self._lineage:
            if len(each.signals) > each.ignored:
                return each.signals[each.ignored]
        return None

    @property
    def is_set(self) -> bool:
        """Whether this, or a parent, has been set."""
        return self.signal is not None

    @property
    def is_forced(self) -> bool:
        """Whether this, or a parent, has been set twice: nobody wants to wait for cleanup."""
        return any(len(each.signals) > each.ignored + 1 for each in self._lineage)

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
            for each in self._lineage:
                each.listeners[key] = call_once
            if self.is_set:
                call_once()
            yield
        finally:
            unused.clear()
            for each in self._lineage:
                each.listeners.pop(key, None)
