"""Handing rows to a pool, never more than it can start, and taking their reports."""

from __future__ import annotations

import signal
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import CancelledError, Executor, Future

from taskp import JSON, MASK, Request, Run, TaskpError, describe_error, is_credential, schedule
from taskp_batch.display import Display
from taskp_batch.jobs import Job, Report, unfinished
from taskp_batch.ledger import NOT_RUN, UNDER_WAY, Ledger
from taskp_batch.rows import Row, counted

LOST = "lost"


def shown_inputs(batch: Run, row: Row, secret: Collection[str]) -> JSON:
    """A row's cells for its JSON line."""
    mask = batch.secrets.mask
    return {
        name: MASK if name in secret or is_credential(name, cell) else mask(cell)
        for name, cell in row.cells.items()
    }


class Dispatcher:
    """Only the thread that calls `run` records and prints, so no line is cut by another."""

    def __init__(
        self,
        batch: Run,
        common: Request,
        display: Display,
        secret: Collection[str],
        total: int,
        max_failures: int | None,
    ) -> None:
        self.statuses: Counter[str] = Counter()
        self.halt: TaskpError | None = None
        """Why no further row was started, unless that was a signal."""
        self._batch, self._common, self._display = batch, common, display
        self._secret, self._total, self._max_failures = secret, total, max_failures
        self._ledger = Ledger(batch, secret)

    def run(
        self,
        rows: Iterable[tuple[Row, Job]],
        executor: Executor,
        jobs: int,
        work: Callable[[Job], Report],
    ) -> None:
        """Return when every row that was started has ended."""

        def submit(item: tuple[Row, Job]) -> Future[Report] | None:
            self._ledger.mark(*item, UNDER_WAY)
            try:
                return executor.submit(work, item[1])
            except Exception as error:
                self._ledger.mark(*item, NOT_RUN)
                self.halt = TaskpError(f"the pool accepts no more rows: {describe_error(error)}")
                return None

        try:
            for (row, job), future in schedule(
                rows, submit, jobs=jobs, halted=self._is_halted, waiting=self._show_progress
            ):
                self._take(row, job, future)
        finally:
            with self._display.cleared():
                pass

    def _is_halted(self) -> bool:
        return bool(self.halt or self._batch.error or self._batch.cancel.is_set)

    def _show_progress(self) -> None:
        done = self.statuses.total()
        self._display.progress(done, self._total, done - self.statuses["success"])

    def _take(self, row: Row, job: Job, future: Future[Report]) -> None:
        try:
            report = future.result()
            self._ledger.mark(row, job, report.result["status"])
        except CancelledError:
            return self._ledger.mark(row, job, NOT_RUN)
        except Exception as error:
            why = f"it may have done some or all of its work: {describe_error(error)}"
            result = unfinished(self._common, LOST, self._batch.secrets.mask(why))
            report = Report(result | {"run_id": job.run_id})
        self.statuses[report.result["status"]] += 1
        if self.statuses["failed"] + self.statuses[LOST] == self._max_failures:
            reached = f"reached the limit of {counted(self._max_failures or 0, 'failure')}"
            self.halt = self.halt or TaskpError(reached)
        try:
            self._display.row(row, report, shown_inputs(self._batch, row, self._secret))
        except BrokenPipeError:
            # The rows in progress may finish: stopping them would leave their work half done.
            self.halt = TaskpError("stdout was closed by its reader", code=128 + signal.SIGPIPE)
        except TaskpError as error:
            self.halt = error
        return None
