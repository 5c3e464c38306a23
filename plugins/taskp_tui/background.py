"""Work that the screen does not wait for."""

from __future__ import annotations

import time
from collections.abc import Callable
from threading import Event, Thread
from typing import Generic, TypeVar

T = TypeVar("T")


class Work(Generic[T]):
    """A call in a thread of its own. Unlike an executor's, it never keeps taskp from exiting."""

    def __init__(self, function: Callable[[], T], delay: float = 0) -> None:
        self._done = Event()
        self._error: BaseException | None = None
        self._callbacks: list[Callable[[], object]] = []
        Thread(target=self._run, args=[function, delay], daemon=True).start()

    def wait(self, seconds: float | None = None) -> bool:
        """Whether it has ended, within `seconds`."""
        return self._done.wait(seconds)

    def result(self) -> T:
        """Wait for what the call returns or raises."""
        self.wait()
        if self._error:
            raise self._error
        return self._value

    def then(self, callback: Callable[[], object]) -> None:
        """Call `callback` when it has ended: at least once, from any thread."""
        self._callbacks.append(callback)
        if self.wait(0):
            callback()

    def _run(self, function: Callable[[], T], delay: float) -> None:
        time.sleep(delay)
        try:
            self._value = function()
        except BaseException as error:  # Even a plugin's sys.exit must not leave a waiter hanging.
            self._error = error
        self._done.set()
        for callback in self._callbacks:
            callback()
