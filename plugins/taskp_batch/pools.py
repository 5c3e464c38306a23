"""The default pool."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

from taskp import Workspace
from taskp.process import Cancel


@contextmanager
def threads(
    workspace: Workspace, jobs: int | None, cancel: Cancel
) -> Iterator[tuple[Executor, int]]:
    """Threads of this process. Rows share a directory, so they take turns unless told otherwise."""
    with ThreadPoolExecutor(jobs or 1, thread_name_prefix="row") as executor:
        yield executor, jobs or 1
