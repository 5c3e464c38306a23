"""What runs on a worker.

Dask runs a task again when its worker dies, which a row with side effects must not allow. So the
scheduler holds one ticket for each row, and only whoever takes it may run the row.
"""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

from distributed import Event, Queue, get_client

from taskp.process import Cancel

WATCH_SECONDS = 0.5


def run_once(work: Callable[[Any, Cancel], Any], job: Any, ticket: str, stop: str) -> list[Any]:
    """The row's report, in a list; an empty list if its ticket is gone."""
    client = get_client()
    with closing(Queue(ticket, client=client)) as tickets:
        if not tickets.get(batch=True):
            return []
    cancel, ended = Cancel(), threading.Event()
    watched = [Event(stop, client=client), cancel, ended]
    threading.Thread(target=_watch, args=watched, daemon=True).start()
    try:
        return [work(job, cancel)]
    finally:
        ended.set()


def _watch(stop: Event, cancel: Cancel, ended: threading.Event) -> None:
    """Pass the user's Ctrl-C on to the row."""
    while not ended.wait(WATCH_SECONDS):
        with suppress(OSError):  # The row can finish without its scheduler.
            if stop.is_set():
                return cancel.set(signal.SIGINT)
    return None
