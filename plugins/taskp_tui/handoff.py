"""Stepping aside while a step has the terminal."""

from __future__ import annotations

import re
from contextlib import suppress
from threading import Lock
from typing import TYPE_CHECKING

from taskp import Run, Tail, TaskpError, events
from taskp.cli import paint, write_out
from taskp.process import Terminal

if TYPE_CHECKING:
    from taskp_tui.app import App

REPLAY_BYTES = 64_000
_ALTERNATE_SCREEN = re.compile(rb"\x1b\[\?(?:1049|1047|47)([hl])")


class TerminalHandoff:
    """Gives a step the terminal when it reaches for it, and takes it back when the step ends.

    An `eager` one gives it before each step starts, for programs that cannot wait for it.
    """

    def __init__(self, app: App, *, eager: bool) -> None:
        self.eager = eager
        self.terminal = Terminal.open(eager=False, on_lend=self._lend, on_return=self._returned)
        self.came_late = False
        """Whether the latest step got the terminal only after it had reached for it."""
        self._app = app
        self._lock = Lock()
        self._run: Run | None = None
        self._banner = ""
        self._recent = Tail(REPLAY_BYTES)
        self._is_away = self._is_returned = self._is_full_screen = False

    def force(self) -> None:
        """Hand the terminal to the running step, although it has not reached for it."""
        if self.terminal:
            self.terminal.eager = True

    def pass_on(self, event: events.Output) -> events.Output:
        """Show output on the real terminal if the step has it. Returns what is worth keeping."""
        with self._lock:
            if not self._is_away:
                self._recent.add(event.data)
                return event
            _write(event.data)
            # What an editor or a pager draws means nothing once it has exited.
            first, *rest = _ALTERNATE_SCREEN.split(event.data)
            kept = b"" if self._is_full_screen else first
            for switch, data in zip(rest[::2], rest[1::2], strict=True):
                self._is_full_screen = switch == b"h"
                kept += b"" if self._is_full_screen else data
            return event._replace(data=kept)

    def notice(self, event: events.Event) -> None:
        """Take any event but output."""
        self.take_back()
        match event:
            case _ if event.run.parent:
                return
            case events.StepStarted(run, step):
                self.came_late = False
                self._banner = f"step {step + 1} has the terminal: {run.steps[step].title}"
            case events.UndoStarted(run, step):
                self._banner = f"the undo of step {step + 1} has the terminal"
            case events.RunStarted() | events.StepFinished() | events.UndoFinished():
                self._banner = "a hook has the terminal"
            case _:
                return
        self._run, self._recent = event.run, Tail(REPLAY_BYTES)
        if self.terminal:
            self.terminal.eager = self.eager and isinstance(event, events.StepStarted)
            if self.terminal.eager:
                self._lend()
                self._returned()  # Until a process takes it: the step may start none.

    def take_back(self) -> None:
        """Draw again, if the step that had the terminal has ended."""
        with self._lock:
            if self._is_away and self._is_returned:
                self._is_away = self._is_full_screen = False
                self._app.call(self._app.come_back())

    def _lend(self) -> None:
        with self._lock:
            self._is_returned = False
            if self._is_away:
                return
            self._is_away, self.came_late = True, not self.eager
            self._app.call(self._app.step_aside())
            # Its question came before it reached for the terminal.
            said = self._recent.bytes().decode(errors="replace")
            said = said.partition("\n")[2] or said if self._recent.truncated else said
            said = self._run.secrets.mask(said) if self._run else said
            self._is_full_screen = _ALTERNATE_SCREEN.findall(said.encode())[-1:] == [b"h"]
            banner = paint(f"taskp: {self._banner}".removesuffix(": "), "dim")
            _write(f"{banner}\n{said}".encode(errors="replace"))

    def _returned(self) -> None:
        # Its last output, which puts the screen in order, is still on its way.
        self._is_returned = True


def _write(data: bytes) -> None:
    with suppress(TaskpError):  # The terminal has hung up, and SIGHUP ends the run.
        write_out(data)
