"""Handing rows to a pool, never more than it can start, and taking their reports."""

from __future__ import annotations

import signal
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import CancelledError, Executor, Future
from contextlib import suppress
from queue import Empty, Queue

from taskp import JSON, MASK, Request, Run, TaskpError, describe_error, new_run_id
from taskp_batch.display import Display
from taskp_batch.jobs import Job, Report, unfinished
from taskp_batch.ledger import UNDER_WAY, Ledger
from taskp_batch.rows import Row

TICK_SECONDS = 0.25
LOST = "lost"


def shown_inputs(batch: Run, row: Row, secret: Collection[str]) -> JSON:
    """A row's cells for its JSON line."""
    mask = batch.secrets.mask
    return {name: MASK if name in secret else mask(cell) for name, cell in row.cells.items()}


class Dispatcher:
    """Only the thread that calls `run` records and prints, so no line is cut by another."""

    def __init__(
        self, batch: Run, common: Request, display: Display, secret: Collection[str], total: int
    ) -> None:
        self.statuses: Counter[str] = Counter()
        self.halt: TaskpError | None = None
        """Why no further row was started, unless that was a signal."""
        self._batch, self._common, self._display = batch, common, display
        self._secret, self._total = secret, total
        self._ledger = Ledger(batch, secret)
        self._ended: Queue[Future[Report]] = Queue()
        self._under_way: dict[Future[Report], tuple[Row, Job]] = {}

    def run(
        self, rows: Iterable[Row], executor: Executor, jobs: int, work: Callable[[Job], Report]
    ) -> None:
        """Return when every row that was started has ended."""
        try:
            for row in rows:
                while len(self._under_way) >= jobs or not self._ended.empty():
                    self._collect()
                if self.halt or self._batch.cancel.is_set:
                    break
                self._submit(row, executor, work)
            while self._under_way:
                self._collect()
        finally:
            with self._display.cleared():
                pass

    def _submit(self, row: Row, executor: Executor, work: Callable[[Job], Report]) -> None:
        job = Job(row.number, new_run_id(), row.cells)
        self._ledger.mark(row, UNDER_WAY)
        try:
            future = executor.submit(work, job)
        except Exception as error:
            self._ledger.mark(row, "cancelled")
            self.halt = TaskpError(f"the pool takes no more rows: {describe_error(error)}")
            return
        self._under_way[future] = row, job
        future.add_done_callback(self._ended.put)

    def _collect(self) -> None:
        done = self.statuses.total()
        self._display.progress(done, self._total, done - self.statuses["success"])
        with suppress(Empty):
            self._take(self._ended.get(timeout=TICK_SECONDS))

    def _take(self, future: Future[Report]) -> None:
        row, job = self._under_way.pop(future)
        try:
            report = future.result()
            self._ledger.mark(row, report.result["status"])
        except CancelledError:
            return self._ledger.mark(row, "cancelled")
        except Exception as error:
            why = f"it may have done some or all of its work: {describe_error(error)}"
            result = unfinished(self._common, LOST, self._batch.secrets.mask(why))
            report = Report(result | {"run_id": job.run_id})
        self.statuses[report.result["status"]] += 1
        try:
            self._display.row(row, report, shown_inputs(self._batch, row, self._secret))
        except BrokenPipeError:
            # The rows under way may finish: stopping them would leave their work half done.
            self.halt = TaskpError("the reader of stdout has gone", code=128 + signal.SIGPIPE)
        except TaskpError as error:
            self.halt = error
        return None
