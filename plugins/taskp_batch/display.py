"""A batch on the console: a JSON line for each row on stdout, and all else on stderr."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import RLock

from taskp import JSON, Approval, Frontend, Question, TaskpError
from taskp.cli import duration, json_line, paint, say, show, write_out
from taskp_batch.jobs import Report
from taskp_batch.rows import Row

STDOUT, STDERR = 1, 2
BAR_WIDTH = 24
REDRAW_SECONDS = 0.1


class Display(Frontend):
    """One thing at a time reaches the screen: a row's report, a question or the bar."""

    def __init__(self, console: Frontend, *, quiet: bool, verbose: bool) -> None:
        self.inherit(console)
        self._console, self._verbose = console, verbose
        self._has_bar = not quiet and os.isatty(STDERR) and os.environ.get("TERM") != "dumb"
        self._lock = RLock()
        self._started = time.monotonic()
        self._drawn_at: float | None = None

    def ask(self, question: Question) -> str | None:
        with self.cleared():
            return self._console.ask(question)

    def approve(self, approval: Approval) -> bool | None:
        with self.cleared():
            return self._console.approve(approval)

    def row(self, row: Row, report: Report, inputs: JSON) -> None:
        """Report a row. Raises BrokenPipeError or TaskpError if stdout does not take it."""
        result = report.result
        failed = result["status"] not in ("success", "planned")
        if report.log or failed or self._verbose:
            with self.cleared():
                lines = report.log.removesuffix("\n").split("\n") if report.log else ()
                if lines:
                    say("\n".join(f"row {row.number} | {_last_drawn(line)}" for line in lines))
                if failed:
                    say(f"row {row.number} (line {row.line}): {result['error']}", "red")
                elif self._verbose:
                    say(f"row {row.number}: done in {duration(result['duration_ms'])}", "dim")
        line = json_line({"row": row.number, "inputs": inputs, **result})
        with self.cleared() if self._has_bar and os.isatty(STDOUT) else self._lock:
            show(line)

    def progress(self, done: int, total: int, failed: int) -> None:
        """Draw the bar, on a terminal, unless a question has the screen."""
        now = time.monotonic()
        is_due = self._has_bar and now - (self._drawn_at or 0) >= REDRAW_SECONDS
        if not (is_due and self._lock.acquire(blocking=False)):
            return
        try:
            filled = BAR_WIDTH * done // max(total, 1)
            text = f"{'█' * filled}{'░' * (BAR_WIDTH - filled)} {done:,}/{total:,}"
            text += f", {failed:,} failed" if failed else ""
            left = round((now - self._started) / done * (total - done)) if done else 0
            text += f", about {duration(left * 1000).replace('.0 s', ' s')} left" if left else ""
            self._draw(paint(text[: _columns() - 1], "red" if failed else "cyan"))
            self._drawn_at = now
        finally:
            self._lock.release()

    @contextmanager
    def cleared(self) -> Iterator[None]:
        """Have the screen, without the bar."""
        with self._lock:
            if self._drawn_at is not None:
                self._draw("")
                self._drawn_at = None
            yield

    def _draw(self, text: str) -> None:
        with suppress(OSError, TaskpError):  # After a hang-up the rows must still end in order.
            write_out(f"\r{text}\x1b[K".encode(), STDERR)


def _last_drawn(line: str) -> str:
    """What a terminal would show of a line that a progress meter kept redrawing."""
    return line.rstrip("\r").rpartition("\r")[2]


def _columns() -> int:
    with suppress(OSError):
        return os.get_terminal_size(STDERR).columns or 80
    return 80
