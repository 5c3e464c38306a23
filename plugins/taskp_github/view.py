"""A run in a job's log."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

from taskp import events
from taskp.cli import write_error
from taskp_github.commands import send
from taskp_github.summary import publish

if TYPE_CHECKING:
    from taskp import Run
    from taskp.cli import ConsoleFrontend


class JobStarted(NamedTuple):
    """A top-level run has started under GitHub Actions. This opens the view."""

    run: Run


class JobLog:
    """Puts each step in a group. Steps that overlap share the group of the first."""

    def __init__(self, frontend: ConsoleFrontend) -> None:
        self._frontend = frontend
        self._group: tuple[str, int] | None = None
        self._line_is_open = False
        self._lock = Lock()

    def show(self, event: events.Event) -> bool:
        """Write the commands for an event, and leave the rest to the console."""
        with self._lock:
            match event:
                case events.Output(data=data) if data:
                    self._line_is_open = not data.endswith(b"\n")
                case events.StepStarted(run, step) | events.UndoStarted(run, step):
                    self._open(run, step)
                case events.StepFinished(run, result) | events.UndoFinished(run, result):
                    if self._group == (run.id, result.index):
                        self.close()
                case events.RunFinished(run, result) if not run.parent:
                    self.close()
                    publish(run, result)
        return False

    def paused(self) -> AbstractContextManager[None]:
        """Nothing is redrawn."""
        return nullcontext()

    def close(self) -> None:
        """End the open group. The runner reads a command only at the start of a line."""
        if self._line_is_open:
            self._line_is_open = False
            write_error(b"\n")
        if self._group:
            self._group = None
            send("endgroup")

    def _open(self, run: Run, step: int) -> None:
        if not (self._group or self._frontend.quiet):
            self.close()
            self._group = run.id, step
            place = f"{'undo ' if run.undoing else ''}{step + 1}/{len(run.steps)}"
            send("group", run.secrets.mask(f"{run.skill.ref} [{place}] {run.steps[step].title}"))
