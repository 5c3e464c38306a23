"""An executor over a Dask client that runs each call at most once."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any
from uuid import uuid4

import dask.config
import distributed
from distributed import Client, Event, Queue

from taskp import ExitCode, TaskpError, Workspace
from taskp.process import Cancel
from taskp_dask.worker import run_once

CONNECT_SECONDS = 10
POLL_SECONDS = 0.5
FETCH_SECONDS = 60
# A step that is interrupted gets five seconds, and its hooks run after that.
STOP_SECONDS = 30


@contextmanager
def open_pool(
    workspace: Workspace, jobs: int | None, cancel: Cancel
) -> Iterator[tuple[Executor, int]]:
    """Connect to the scheduler. Without `jobs`, each thread of its workers gets one row."""
    address = (
        workspace.env.get("DASK_SCHEDULER_ADDRESS")
        or workspace.config["dask.scheduler"]
        or dask.config.get("scheduler-address", None)
    )
    if not address:
        hint = (
            'export DASK_SCHEDULER_ADDRESS, or set scheduler = "..." under [dask] in config.toml.'
        )
        raise TaskpError("--pool dask needs a scheduler", code=ExitCode.CONFIG, hint=hint)
    with ExitStack() as stack:
        # Dask logs a lost connection with tracebacks; the rows' reports say it in a line.
        for logger in map(logging.getLogger, ("distributed", "distributed.client")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False, name="taskp")
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            message = f"cannot reach the Dask scheduler at {address}: {error}"
            raise TaskpError(message, code=ExitCode.CONFIG) from None
        stack.enter_context(closing(client))
        _require_taskp(client)
        if not (threads := sum(client.nthreads().values())):
            workspace.warn("the cluster has no workers yet; waiting for one")
        jobs = jobs or threads or 1
        yield stack.enter_context(OnceExecutor(client, jobs, cancel)), jobs


def _require_taskp(client: Client) -> None:
    """A worker that cannot unpickle a row would lose every one that it is given."""

    def is_installed() -> bool:  # Nested, so that it is pickled whole.
        from importlib.util import find_spec

        return all(map(find_spec, ("taskp", "taskp_dask")))

    answers = client.run(is_installed, on_error="ignore")
    if lacking := sorted(worker for worker, has_it in answers.items() if not has_it):
        message = f"taskp-dask is not installed on {', '.join(lacking)}"
        hint = "install it and taskp where the scheduler and each worker run."
        raise TaskpError(message, code=ExitCode.CONFIG, hint=hint)


class OnceExecutor(Executor):
    """A thread of this process waits for each call that is under way on the cluster."""

    def __init__(self, client: Client, jobs: int, cancel: Cancel) -> None:
        self._client, self._cancel = client, cancel
        self._waiting = ThreadPoolExecutor(jobs, thread_name_prefix="dask-row")
        self._stop = Event(f"taskp-stop-{uuid4().hex}", client=client)
        self._shipped: dict[Callable[..., Any], distributed.Future[Any]] = {}
        self._fault: Exception | None = None

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        """Start `fn(job, cancel)` on a worker."""
        (job,) = args
        client, name = self._client, f"taskp-row-{uuid4().hex}"
        if client.status != "running":
            raise TaskpError("the connection to the Dask scheduler was lost")
        if self._fault:
            raise self._fault
        if fn not in self._shipped:
            # As a task's result the folder travels once, and outlives the worker that holds it.
            self._shipped[fn] = client.submit(_itself, fn, key=f"taskp-skill-{uuid4().hex}")
        tickets = Queue(name, client=client)
        tickets.put(True)
        task = client.submit(run_once, self._shipped[fn], job, name, self._stop.name, key=name)
        return self._waiting.submit(self._outcome, task, tickets)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Wait for the calls that are under way."""
        self._waiting.shutdown(wait, cancel_futures=cancel_futures)

    def _outcome(self, task: distributed.Future[Any], tickets: Queue) -> Any:
        try:
            reports = self._wait(task, tickets)
        except (CancelledError, OSError):
            # To the batch a cancelled future means "never began", which is not known here.
            raise TaskpError("the connection to the Dask scheduler was lost") from None
        except Exception as error:
            if not tickets.get(batch=True):
                raise
            # It failed before it began, as with another version of taskp there. So would the rest.
            self._fault, reports = error, None
        finally:
            with suppress(OSError, RuntimeError):
                tickets.close()
        if reports is None:
            raise CancelledError
        if not reports:
            raise TaskpError("its worker died")
        return reports[0]

    def _wait(self, task: distributed.Future[Any], tickets: Queue) -> list[Any] | None:
        """What `run_once` gives, or None if the row never began and never will."""
        deadline: float | None = None
        while True:
            with suppress(TimeoutError):
                reports: list[Any] = task.result(FETCH_SECONDS if task.done() else POLL_SECONDS)
                return reports
            if self._client.status != "running":
                raise ConnectionError
            if self._cancel.is_set and deadline is None:
                if tickets.get(batch=True):
                    return None
                self._stop.set()
                deadline = time.monotonic() + STOP_SECONDS
            if deadline and (self._cancel.is_forced or time.monotonic() > deadline):
                raise TaskpError("its worker was asked to stop it, and has not answered")
            # With no worker left, there is none to find that the ticket is gone.
            if not (tickets.qsize() or self._client.nthreads()):
                return []


def _itself(work: Any) -> Any:
    return work
