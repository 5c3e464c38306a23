"""The one scheduler. Steps, needs and the rows of a batch all start through it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from heapq import heappop, heappush
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future
    from queue import SimpleQueue

T = TypeVar("T")
R = TypeVar("R")
TICK_SECONDS = 0.25


def schedule(
    items: Iterable[T],
    start: Callable[[T], Future[R] | None],
    *,
    halted: Callable[[], object],
    after: Callable[[T], Iterable[int]] = lambda item: (),
    jobs: int | None = None,
    waiting: Callable[[], object] = lambda: None,
) -> Iterator[tuple[T, Future[R]]]:
    """Start each item once its dependencies have ended, earliest first, `jobs` at a time.

    `after` gives the positions of the earlier items that one depends on. `start` returns a
    future, or None if it has done the work itself. Each future is yielded when it is done, before
    anything else starts. Once `halted` is true nothing new starts, and what runs is waited for.
    `waiting` is called a few times a second meanwhile. Items are read only as they can start, and
    every callback runs in the caller's thread.
    """
    graph = _Graph(items, after)
    running: dict[Future[R], tuple[int, T]] = {}
    ended: SimpleQueue[Future[R]] | None = None
    while True:
        has_room = jobs is None or len(running) < jobs
        if has_room and (ended is None or ended.empty()) and not halted() and graph.has_ready():
            position, item = graph.take()
            if (future := start(item)) is None:
                graph.finish(position)
                continue
            if ended is None:
                from queue import SimpleQueue

                ended = SimpleQueue()
            running[future] = position, item
            future.add_done_callback(ended.put)
        elif running and ended:
            future = _next_ended(ended, waiting)
            position, item = running.pop(future)
            yield item, future
            graph.finish(position)
        else:
            return


def _next_ended(ended: SimpleQueue[R], waiting: Callable[[], object]) -> R:
    from queue import Empty

    while True:
        waiting()
        try:
            return ended.get(timeout=TICK_SECONDS)
        except Empty:
            continue


class _Graph(Generic[T]):
    """The items that have been read and have not ended."""

    def __init__(self, items: Iterable[T], after: Callable[[T], Iterable[int]]) -> None:
        self._unread = enumerate(items)
        self._after = after
        self._ready: list[tuple[int, T]] = []
        self._blocked: dict[int, tuple[T, set[int]]] = {}
        self._dependents: dict[int, list[int]] = {}

    def has_ready(self) -> bool:
        while not self._ready and (entry := next(self._unread, None)):
            position, item = entry
            blockers = {earlier for earlier in self._after(item) if earlier in self._dependents}
            self._dependents[position] = []
            for earlier in blockers:
                self._dependents[earlier].append(position)
            if blockers:
                self._blocked[position] = item, blockers
            else:
                self._ready.append(entry)
        return bool(self._ready)

    def take(self) -> tuple[int, T]:
        return heappop(self._ready)

    def finish(self, position: int) -> None:
        for dependent in self._dependents.pop(position):
            item, blockers = self._blocked[dependent]
            blockers.remove(position)
            if not blockers:
                del self._blocked[dependent]
                heappush(self._ready, (dependent, item))
